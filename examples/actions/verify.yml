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
        with: {fetch-depth: 0, persist-credentials: false} # the range needs the base's history

      - uses: actions/setup-go@v5
        with: {go-version: "1.26", cache: false}
      - name: Install Lapwing and its sandbox # and here, whatever your gate needs
        env: {LAPWING_CLONE: "${{ vars.LAPWING_CLONE }}"} # a git URL
        run: |
          git clone --depth 1 "$LAPWING_CLONE" "$RUNNER_TEMP/lapwing"
          go install -C "$RUNNER_TEMP/lapwing" ./cmd/lapwing
          sudo apt-get install -y bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      - run: lapwing verify "origin/$GITHUB_BASE_REF..HEAD" --until "pytest -q" --markdown "$GITHUB_STEP_SUMMARY"
