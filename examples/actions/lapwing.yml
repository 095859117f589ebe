# One lap of task.md a job. Copy this to .github/workflows/lapwing.yml, and start it with
#   gh workflow run lapwing.yml
# Each job hands the state folder and the workspace to the next as an artifact, so the
# budget holds across them. The artifact has the journal and the key that signs decisions:
# anyone who can read the repository can download it.
name: lapwing
on:
  workflow_dispatch:
    inputs:
      from:
        description: The workflow run to go on from. Leave it blank to start.

permissions: {contents: read, actions: write}
concurrency: lapwing

jobs:
  lap:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        if: inputs.from == ''
        with: {path: project, persist-credentials: false}
      - uses: actions/download-artifact@v4
        if: inputs.from != ''
        with: {name: lapwing, run-id: "${{ inputs.from }}", github-token: "${{ github.token }}"}
      - run: tar -xf lapwing.tar # an artifact alone would lose modes and links
        if: inputs.from != ''

      - name: Install Lapwing and its sandbox # and here, whatever your gate needs
        shell: bash # which fails a pipeline if any part does
        run: |
          curl -fsSL https://raw.githubusercontent.com/lapwing/lapwing/main/install.sh | sh
          echo "$HOME/.local/bin" >>"$GITHUB_PATH"
          sudo apt-get update
          sudo apt-get install -y bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      - id: lap
        working-directory: project
        env:
          LAPWING_HOME: ${{ github.workspace }}/state
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          code=0
          lapwing lap task.md --id ci || code=$?
          echo "code=$code" >>"$GITHUB_OUTPUT"
          [ "$code" = 75 ] || cat "$LAPWING_HOME/handoffs/ci.md" >>"$GITHUB_STEP_SUMMARY"
          [ "$code" = 75 ] || exit "$code"

      - run: tar -cf lapwing.tar project state
        if: always()
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: lapwing, path: lapwing.tar, retention-days: 7}

      - name: Summon the next lap
        if: steps.lap.outputs.code == '75'
        env: {GH_TOKEN: "${{ github.token }}"}
        run: gh workflow run lapwing.yml --repo "$GITHUB_REPOSITORY" --ref "$GITHUB_REF_NAME" -f from="$GITHUB_RUN_ID"
