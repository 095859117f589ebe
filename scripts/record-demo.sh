#!/usr/bin/env bash
# Records `lapwing demo`, as this checkout builds it, to docs/images/demo.svg. It needs Go, Python 3 and npm.
#
#   scripts/record-demo.sh [PROGRAM]    PROGRAM is a lapwing that is built already
set -euo pipefail
program=${1:+$(realpath "$1")}
cd "$(dirname "$0")/.."

columns=120 rows=25 # no line wraps

# Paths that the demo prints lie in here, so the recording has none of yours.
work=$(mktemp -d /tmp/demo.XXX)
trap 'rm -rf "$work"' EXIT
mkdir "$work/bin"

if [[ -n $program ]]; then
  cp "$program" "$work/bin/lapwing"
else
  go build -o "$work/bin/lapwing" ./cmd/lapwing
fi
python3 -m pip install --quiet --disable-pip-version-check --target "$work/recorder" asciinema==2.4.0

# The last prompt keeps the ending on screen before the picture starts again.
session="echo '\$ lapwing demo' && lapwing demo && touch '$work/succeeded' && printf '\$ ' && sleep 6 && printf ' '"
env -i HOME="$work" LAPWING_HOME="$work/state" PATH="$work/bin:/usr/bin:/bin" PYTHONPATH="$work/recorder" TERM=xterm-256color LANG=C.UTF-8 \
  python3 -m asciinema rec --quiet --cols "$columns" --rows "$rows" --command "$session" "$work/demo.cast" </dev/null
if [[ ! -e $work/succeeded ]]; then
  echo "The demo failed, so the recording was left as it is." >&2
  exit 1
fi

npx --yes svg-term-cli@2.1.1 --in "$work/demo.cast" --out docs/images/demo.svg --window --no-cursor --padding 12
