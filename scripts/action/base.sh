#!/usr/bin/env bash
# A step of action.yml: finds the commit that HEAD is compared with, and fetches what a shallow checkout lacks.
set -euo pipefail

fail() {
  echo "::error::$1"
  exit 2
}

# The token is in no argument and no file. The empty header drops one that the checkout left, since two are refused.
fetch() {
  local key=http.$GITHUB_SERVER_URL/.extraheader headers=0 login
  login=$(printf 'x-access-token:%s' "$TOKEN" | base64 | tr -d '\n')
  [[ -z $TOKEN ]] || headers=2
  GIT_CONFIG_COUNT=$headers GIT_CONFIG_KEY_0=$key GIT_CONFIG_VALUE_0='' GIT_CONFIG_KEY_1=$key GIT_CONFIG_VALUE_1="Authorization: Basic $login" \
    git fetch --quiet --no-tags --no-recurse-submodules "$@" ||
    fail "Could not fetch the base. Check its name, or give actions/checkout fetch-depth: 0."
}

commit_of() { git rev-parse --quiet --verify --end-of-options "$1^{commit}"; }

head=$(commit_of HEAD) || fail "There is no checkout here. Run actions/checkout first."
shallow=$(git rev-parse --is-shallow-repository)
# In a shallow checkout, only the commit's own text names its parents.
read -r first_parent second_parent _ <<<"$(git cat-file commit HEAD | sed -n '1,/^$/s/^parent //p' | tr '\n' ' ')"

if [[ -z $BASE && -n $PULL_HEAD && $second_parent == "$PULL_HEAD" ]]; then
  # This is GitHub's trial merge. The event's base can be older, and would add other people's work to the change.
  commit=$first_parent
  if ! commit_of HEAD^ >/dev/null; then
    fetch --depth=2 origin "$head"
  fi
else
  name=${BASE:-$EVENT_BASE}
  [[ $name == *[!0]* ]] || fail "This event has no base. Set the input base to a branch or a commit."
  if [[ $shallow == true ]]; then # the two may have forked any time ago
    fetch --unshallow origin "$head"
  fi
  if [[ -n $PULL_HEAD ]] && ! git merge-base --is-ancestor "$PULL_HEAD" HEAD 2>/dev/null; then
    fail "The checkout lacks the pull request's head, so other commits would be judged. Use the event pull_request, and not pull_request_target."
  fi
  if ! commit=$(commit_of "$name" || commit_of "origin/$name"); then
    [[ $name != *[:*]* ]] || fail "The input base must be a branch or a commit."
    fetch -- origin "${name#origin/}"
    commit=$(commit_of FETCH_HEAD)
  fi
fi
echo "commit=$commit" >>"$GITHUB_OUTPUT"
