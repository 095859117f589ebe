# Judges each pull request with `lapwing verify`, and puts the evidence in the job's summary.
# Copy this to .github/workflows/verify.yml. It needs no key. The job fails if the gate is
# red (exit 1) or a person must look (exit 4). A pull request can edit this file, so review that.
name: verify
on: pull_request

permissions: {contents: read}

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-python@v5
        with: {python-version: "3.13"}
      - run: pip install pytest -e . # whatever your gate needs

      - uses: lapwing/lapwing@main # pin this to a release's tag or commit
        with:
          until: pytest -q
