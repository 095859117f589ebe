#!/bin/sh
# Installs lapwing and its type checker, tsgo, from a release archive. It needs no sudo.
#
#   LAPWING_VERSION      a release, such as v1.2.0 (default: latest)
#   LAPWING_INSTALL_DIR  where the two programs go (default: ~/.local/bin)
#   LAPWING_BASE_URL     a mirror, which has download/VERSION/ and latest/download/ as GitHub does
#
# Nothing runs before the last line, so a download of this script that is cut short does nothing.

fail() {
  printf 'install.sh: %s\n' "$1" >&2
  exit 1
}

# The names are those of .goreleaser.yaml.
platform() {
  case $(uname -s) in
    Linux) os=linux ;;
    Darwin) os=darwin ;;
    *) fail "there is no archive for $(uname -s), only for Linux and macOS" ;;
  esac
  case $(uname -m) in
    x86_64 | amd64) arch=amd64 ;;
    aarch64 | arm64) arch=arm64 ;;
    *) fail "there is no archive for $(uname -m), only for amd64 and arm64; build Lapwing from a clone" ;;
  esac
  echo "${os}_$arch"
}

# release_url BASE VERSION prints the folder of a release's files.
release_url() {
  # Whoever could change an archive on its way could change its checksum too.
  printf '%s\n' "$1" | grep -Eq '^(https://|file:///|http://(127\.0\.0\.1|localhost)(:[0-9]+)?(/|$))' ||
    fail "LAPWING_BASE_URL must begin with https:// or file:///, unless it is on this machine"
  case $2 in
    latest) echo "$1/latest/download" ;;
    *[!A-Za-z0-9.+-]*) fail "LAPWING_VERSION must be a release such as v1.2.0, or latest" ;;
    *) echo "$1/download/v${2#v}" ;;
  esac
}

download() {
  curl --fail --silent --show-error --location --proto-redir =https --retry 2 --output "$2" "$1" ||
    fail "could not download $1"
}

sha256() {
  if command -v sha256sum >/dev/null; then
    sha256sum
  else
    shasum -a 256
  fi
}

# fetch URL PLATFORM VERSION DIR leaves the two programs in DIR, from an archive whose checksum is right.
fetch() {
  download "$1/checksums.txt" "$4/checksums.txt"
  entry=$(tr -d '\r' <"$4/checksums.txt" | grep -E "^[0-9a-f]{64} [ *]lapwing_[A-Za-z0-9.+-]+_$2\.tar\.gz\$") ||
    fail "$1/checksums.txt lists no archive for $2"
  [ "$(echo "$entry" | wc -l)" -eq 1 ] || fail "$1/checksums.txt lists several archives for $2"
  archive=lapwing_${entry#*lapwing_}
  [ "$3" = latest ] || [ "$archive" = "lapwing_${3#v}_$2.tar.gz" ] || fail "$1 has $archive, which is not $3"

  download "$1/$archive" "$4/archive.tar.gz"
  sum=$(sha256 <"$4/archive.tar.gz") || fail "sha256sum or shasum is needed to check the archive"
  [ "${sum%% *}" = "${entry%% *}" ] || fail "$archive does not match its checksum, so nothing was installed"

  folder=${archive%.tar.gz}
  tar -xzof "$4/archive.tar.gz" -C "$4" --strip-components=1 "$folder/lapwing" "$folder/tsgo" ||
    fail "could not unpack lapwing and tsgo from $archive"
}

main() {
  set -eu
  [ $# -eq 0 ] || fail "it takes no arguments; set LAPWING_VERSION, LAPWING_INSTALL_DIR or LAPWING_BASE_URL"
  command -v curl >/dev/null || fail "curl is needed"
  version=${LAPWING_VERSION:-latest}
  base=${LAPWING_BASE_URL:-https://github.com/lapwing/lapwing/releases}
  dir=${LAPWING_INSTALL_DIR:-$HOME/.local/bin}
  case $dir in
    /*) ;;
    *) dir=$PWD/$dir ;;
  esac
  platform=$(platform)
  url=$(release_url "${base%/}" "$version")

  # Beside their last place, the programs can replace older ones by a rename, which cannot be left half done.
  cannot_write="cannot write to $dir; set LAPWING_INSTALL_DIR to a folder of yours"
  mkdir -p "$dir" || fail "$cannot_write"
  stage=$(mktemp -d "$dir/.lapwing-install.XXXXXX") || fail "$cannot_write"
  trap 'rm -rf "$stage"' EXIT
  trap 'exit 1' HUP INT TERM

  fetch "$url" "$platform" "$version" "$stage"
  for program in tsgo lapwing; do
    [ ! -d "$dir/$program" ] || fail "$dir/$program is a folder; move it, or set LAPWING_INSTALL_DIR"
    chmod 755 "$stage/$program"
  done
  installed=$("$stage/lapwing" --version </dev/null) || fail "the new lapwing does not run here, so nothing was installed"
  mv -f "$stage/tsgo" "$stage/lapwing" "$dir"

  printf 'Installed %s in %s\n' "$installed" "$dir"
  found=$(command -v lapwing) || found=
  if [ "$found" != "${dir%/}/lapwing" ]; then
    printf 'Put %s first on your PATH.\n' "$dir"
  fi
  echo "Next: lapwing demo"
}

# The braces keep a line that is cut short from being a command.
{ main "$@"; }
