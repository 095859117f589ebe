#!/usr/bin/env bash
# A step of action.yml: runs `lapwing verify`, and sets the outputs.
set -euo pipefail

# A range with no commits is left for Lapwing to refuse, since it means that the base is wrong.
if ! git merge-base --is-ancestor HEAD "$INPUT_BASE" && git diff --quiet "$INPUT_BASE...HEAD" -- .; then
  printf '## Lapwing: nothing to verify\n\nThe change touches no file in the working directory, so the gate was not run.\n' | tee -a "$GITHUB_STEP_SUMMARY"
  echo "exit-code=0" >>"$GITHUB_OUTPUT"
  exit 0
fi

arguments=("$INPUT_BASE..HEAD" --json --markdown "$GITHUB_STEP_SUMMARY")

# add_each FLAG LINES gives the flag once for each line that is not blank.
add_each() {
  local line
  while IFS= read -r line; do
    if [[ $line == *[![:space:]]* ]]; then
      arguments+=("$1=${line%$'\r'}")
    fi
  done <<<"$2"
}
add_each --until "$INPUT_UNTIL"
add_each --protect "$INPUT_PROTECT"
add_each --editable "$INPUT_EDITABLE"
if [[ $INPUT_KNOWN_FAILURES != false ]]; then # which leaves it to lapwing.yaml
  add_each --known-failures "$INPUT_KNOWN_FAILURES"
fi

json=$(mktemp "$RUNNER_TEMP/lapwing-verdict.XXXXXX")

# What the pull request's tests print must not be taken for commands to the runner.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$resume"
code=0
{ lapwing verify "${arguments[@]}" >"$json"; } 2>&1 || code=$? # one stream keeps the order
echo "::$resume::"

# field NAME prints the first field of that name. The verdict's own come before any text of the project's.
field() { grep -o "\"$1\":\"[a-z_]*\"" "$json" | sed -n '1s/.*:"\(.*\)"/\1/p' || true; }

{
  echo "exit-code=$code"
  echo "state=$(field state)"
  echo "cause=$(field cause)"
  echo "json=$json"
} >>"$GITHUB_OUTPUT"

if [[ ! -s $json ]]; then
  printf '## Lapwing: no verdict\n\nThe log of this job says why.\n' >>"$GITHUB_STEP_SUMMARY"
fi
exit "$code"
