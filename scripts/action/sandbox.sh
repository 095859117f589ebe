#!/usr/bin/env bash
# A step of action.yml: gets bubblewrap working. Where it cannot, Lapwing uses Landlock, or refuses to run.
set -euo pipefail

works() { bwrap --unshare-all --ro-bind / / true 2>/dev/null; }

if [[ $RUNNER_OS != Linux ]] || works; then
  exit 0
fi

# GitHub's own machines last for one job. Anyone else's is not ours to change.
if [[ ${RUNNER_ENVIRONMENT:-} == github-hosted ]]; then
  if ! command -v bwrap >/dev/null; then
    sudo -n apt-get update -qq || true # one source that is down need not stop the install
    sudo -n apt-get install -y -qq bubblewrap || true
  fi
  # Ubuntu 24.04 gives user namespaces only to programs with an AppArmor profile.
  works || sudo -n sysctl -w kernel.apparmor_restrict_unprivileged_userns=0 || true
fi

works || echo "::notice::bubblewrap does not work on this runner, so Lapwing will try Landlock. Install bubblewrap, and allow user namespaces."
