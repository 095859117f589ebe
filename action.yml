name: Lapwing verify
description: Judge a pull request by its tests, and put the evidence in the job's summary. It needs no key.
branding: {icon: check-circle, color: green}

inputs:
  until:
    description: The gate's commands, one a line. By default, those of lapwing.yaml as the base has it.
  base:
    description: The branch or commit to compare with. By default, the base of the pull request or merge group, or the commit before a push.
  known-failures:
    description: If true, tests that fail at the base may go on failing.
    default: "false"
  protect:
    description: Globs, one a line, whose change a person must look at.
  editable:
    description: Globs, one a line, whose change needs no person.
  working-directory:
    description: The project's folder in the checkout.
    default: .
  version:
    description: The release of Lapwing to install, such as v1.2.0, or latest. By default, the release whose tag the Action is pinned to, or else the latest.
  base-url:
    description: A mirror of Lapwing's releases.
  token:
    description: For fetching the history that a shallow checkout lacks. The gate never sees it.
    default: ${{ github.token }}

outputs:
  exit-code:
    description: 0 if the change passes or is all outside the folder, 1 if the gate is red, 2 for bad input, and 4 if a person must look.
    value: ${{ steps.verify.outputs.exit-code }}
  state:
    description: succeeded, failed or needs_human. It is empty if there is no verdict.
    value: ${{ steps.verify.outputs.state }}
  cause:
    description: The state's cause, such as verified or no_regression.
    value: ${{ steps.verify.outputs.cause }}
  json:
    description: The path of a file with the verdict and its evidence, as --json prints them.
    value: ${{ steps.verify.outputs.json }}

# Inputs reach the scripts only as variables, so none is ever read as code.
runs:
  using: composite
  steps:
    - name: Install Lapwing
      shell: bash
      env:
        LAPWING_VERSION: ${{ inputs.version }}
        ACTION_REF: ${{ github.action_ref }}
        LAPWING_BASE_URL: ${{ inputs.base-url }}
        LAPWING_INSTALL_DIR: ${{ runner.temp }}/lapwing/bin
      run: |
        if [[ -z $LAPWING_VERSION && $ACTION_REF =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]]; then
          export LAPWING_VERSION=$ACTION_REF
        fi
        sh "$GITHUB_ACTION_PATH/install.sh"
        echo "$LAPWING_INSTALL_DIR" >>"$GITHUB_PATH"

    - name: Set up the sandbox
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action/sandbox.sh"

    - name: Find the base
      id: base
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action/base.sh"

    - name: Verify
      id: verify
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_BASE: ${{ steps.base.outputs.commit }}
        INPUT_UNTIL: ${{ inputs.until }}
        INPUT_KNOWN_FAILURES: ${{ inputs.known-failures }}
        INPUT_PROTECT: ${{ inputs.protect }}
        INPUT_EDITABLE: ${{ inputs.editable }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action/verify.sh"
