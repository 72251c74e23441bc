#!/bin/sh
# What the packaging scripts share. Each sets $installers to this folder, and sources this file.
# shellcheck disable=SC2034 # They read these variables.
set -eu
umask 022
export LC_ALL=C

checkout=$(cd "${installers:?}/.." && pwd)
version=$(sed -n '/^version = /{s/.*"\(.*\)".*/\1/p;q;}' "$checkout/Cargo.toml")
# To dpkg and rpm, 1.0.0~rc.1 is older than 1.0.0.
package_version=$(echo "$version" | tr - '~')
gzip_level=${TEMPA_GZIP_LEVEL:-9}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  printf 'error: %s\nFix: %s\n' "$1" "$2" >&2
  exit 1
}

# Sets $from, $target and $out from a packaging script's arguments.
take_arguments() {
  [ $# = 3 ] || fail "expected three arguments" "run $0 FOLDER TARGET RELEASE_FOLDER"
  mkdir -p "$3"
  from=$(cd "$1" && pwd)
  target=$2
  out=$(cd "$3" && pwd)
}

# Prints $1 for an x86-64 target, and $2 for an arm64 one.
by_processor() {
  case $target in
    x86_64-*) echo "$1" ;;
    aarch64-*) echo "$2" ;;
    *) fail "there are no packages for $target" "name an x86_64 or aarch64 target" ;;
  esac
}
