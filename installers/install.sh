#!/bin/sh
# Installs or upgrades Tempa on Linux and macOS.
# The shell runs nothing until it has read the closing brace, so a copy that is cut short is harmless.
{
  set -eu
  umask 022
  export LC_ALL=C

  # Where this copy's releases are. Making a release fills it in.
  stamped=''
  # Below the prefix: what was installed, for the next upgrade and for removing it.
  record=share/tempa/installed-files

  usage() {
    cat << 'USAGE'
Installs or upgrades tempa, tempa-admin and tempa-server, with completions and man pages.

Usage: sh install.sh [--from URL|FOLDER] [--system] [--prefix FOLDER]

  --from URL|FOLDER  The release, or a mirror of it [env: TEMPA_RELEASES_URL]
  --system           For every user and owned by root, as lock-down packs need
  --prefix FOLDER    Where bin/ and share/ go [default: ~/.local, or with --system /usr/local]
USAGE
  }

  fail() {
    printf 'error: %s\nFix: %s\n' "$1" "$2" >&2
    exit "${3:-1}"
  }

  has() { command -v "$1" > /dev/null; }

  read_arguments() {
    from=${TEMPA_RELEASES_URL:-$stamped} prefix='' system=''
    while [ $# != 0 ]; do
      case $1 in
        --from=*) from=${1#*=} ;;
        --prefix=*) prefix=${1#*=} ;;
        --from | --prefix)
          [ -n "${2:-}" ] || fail "$1 needs a value" "see --help" 2
          if [ "$1" = --from ]; then from=$2; else prefix=$2; fi
          shift
          ;;
        --system) system=yes ;;
        -h | --help) usage && exit ;;
        *) fail "there is no option $1" "use --from, --system or --prefix; see --help" 2 ;;
      esac
      shift
    done
    [ -n "$from" ] || fail "this copy does not know where the release is" "give its address or folder with --from" 2
    if [ -n "$system" ]; then
      prefix=${prefix:-/usr/local}
    elif [ -z "$prefix" ]; then
      [ -n "${HOME:-}" ] || fail "HOME is not set" "give --prefix, or --system" 2
      [ -z "${SUDO_USER:-}" ] || [ "$(id -u)" != 0 ] ||
        fail "under sudo this would install for root alone" "add --system, or leave out sudo" 2
      prefix=$HOME/.local
    fi
    case $prefix in /*) prefix=${prefix%/} ;; *) prefix=$PWD/${prefix%/} ;; esac
  }

  # Sets $way to folder, https or loopback.
  choose_way() {
    case $from in
      https://*) way=https ;;
      file://*) way=folder from=$(printf '%s\n' "${from#file://}" | sed 's/%20/ /g') ;;
      *://*)
        printf '%s\n' "$from" | grep -Eq '^http://(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?(/|$)' ||
          fail "$from is not an https:// address" "use https://, or copy the release to a folder and name that" 2
        way=loopback
        export no_proxy='*,127.0.0.1,localhost,::1'
        unset http_proxy all_proxy ALL_PROXY
        ;;
      *) way=folder ;;
    esac
    from=${from%/}
    [ $way = folder ] || has curl || has wget || fail "there is neither curl nor wget" "install one of them"
  }

  choose_target() {
    processor=$(uname -m)
    case $(uname -s) in
      Linux) target=unknown-linux-gnu ;;
      Darwin)
        target=apple-darwin
        # Under Rosetta, uname reports an Intel processor.
        [ "$(/usr/sbin/sysctl -n hw.optional.arm64 2> /dev/null)" != 1 ] || processor=arm64
        ;;
      *) fail "this script is for Linux and macOS" "on Windows run install.ps1; elsewhere build Tempa with cargo" ;;
    esac
    case $processor in
      x86_64 | amd64) target=x86_64-$target ;;
      aarch64 | arm64) target=aarch64-$target ;;
      *) fail "there is no release for $processor processors" "build Tempa with cargo" ;;
    esac
  }

  # A pack refuses a tempa that a user could replace, so it is better not to put one there.
  check_only_root_changes() {
    [ -e "$1" ] || return 0
    [ -n "$(find -H "$1" -prune -user 0 \( -perm -1000 -o ! -perm -020 ! -perm -002 \))" ] ||
      fail "a user other than root can change $1, so lock-down packs would refuse this tempa" \
        "add --prefix /opt/tempa, and make packs with --tempa-path /opt/tempa/bin/tempa"
  }

  check_system() {
    [ "$(id -u)" = 0 ] || fail "only root can install with --system" "run this with sudo"
    folder=$prefix/bin
    while [ "$folder" != / ]; do
      check_only_root_changes "$folder"
      folder=$(dirname "$folder")
    done
  }

  download() {
    if [ $way = folder ]; then
      cp -- "$1" "$2"
    elif has curl; then
      curl --fail --silent --show-error --location --globoff --proto-redir =https --retry 2 \
        --connect-timeout 30 --speed-limit 1 --speed-time 60 --output "$2" "$1"
    elif ! wget -S -T 60 -t 3 -O "$2" "$1" 2> "$work/log"; then
      grep . "$work/log" | tail -n 1 >&2 && return 1
    elif grep -Eiq '^ *location: *(http|ftp):' "$work/log"; then
      # wget has no option that refuses this.
      echo "it was redirected to an address that is not https://" >&2 && return 1
    fi
  }

  fetch() {
    download "$from/$1" "$work/$1" < /dev/null ||
      fail "cannot get $1 from $from; nothing was installed" "check the network, and that --from names a whole release"
  }

  sha256() {
    if has sha256sum; then sha256sum; else shasum -a 256; fi | cut -c1-64
  }

  fetch_and_verify() {
    has sha256sum || has shasum || fail "there is neither sha256sum nor shasum" "install one of them"
    fetch VERSION
    version=$(head -n 1 "$work/VERSION" | tr -d '\r')
    printf '%s\n' "$version" | grep -Eqx '[0-9]+\.[0-9]+\.[0-9]+[0-9A-Za-z.+-]*' ||
      fail "$from/VERSION holds no version" "check that --from names a release, and that no sign-in page answers for it"
    name=tempa-$version-$target
    fetch SHA256SUMS
    wanted=$(tr -d '\r*' < "$work/SHA256SUMS" | awk -v file="$name.tar.gz" '$2 == file { print tolower($1) }')
    [ -n "$wanted" ] ||
      fail "SHA256SUMS does not list $name.tar.gz; nothing was installed" "if this is a mirror, copy the whole release again"
    fetch "$name.tar.gz"
    [ "$(sha256 < "$work/$name.tar.gz")" = "$wanted" ] ||
      fail "$name.tar.gz does not match its checksum; nothing was installed" \
        "run this again; if it fails again, tell whoever runs $from"
  }

  unpack() {
    { tar -xzof "$work/$name.tar.gz" -C "$work" && [ -f "$work/$name/bin/tempa" ]; } ||
      fail "cannot unpack $name.tar.gz; nothing was installed" "check that there is room in ${TMPDIR:-/tmp}"
    files=$( (cd "$work/$name" && find bin share -type f && echo $record) | sort)
    printf '%s\n' "$files" > "$work/$name/$record"
  }

  # Beside the file that it replaces, because only a rename within a file system is atomic.
  draft() { printf '%s\n' "$prefix/${1%/*}/.${1##*/}.$$"; }

  write_drafts() {
    for file in $files; do
      case $file in bin/*) mode=755 ;; *) mode=644 ;; esac
      path=$(draft "$file")
      { [ ! -d "$prefix/$file" ] && mkdir -p "${path%/*}" && cp "$work/$name/$file" "$path" && chmod $mode "$path"; } ||
        fail "cannot write $prefix/$file; nothing was installed" "check its folder's owner and free room, or give --prefix"
    done
    for program in tempa tempa-admin; do
      "$(draft bin/$program)" --version < /dev/null > /dev/null ||
        fail "$program does not run on this machine; nothing was installed" \
          "on Linux it needs glibc 2.34 and a prefix that is not mounted noexec; or build Tempa with cargo"
    done
  }

  replace() {
    earlier=$(cat "$prefix/$record" 2> /dev/null) || true
    # From here on, stopping would leave a mix of two versions.
    trap '' HUP INT TERM
    for file in $files; do
      mv -f "$(draft "$file")" "$prefix/$file" || fail "cannot replace $prefix/$file" "remove it, and run this again"
    done
    for file in $earlier; do
      case $file in
        *..*) ;;
        share/*tempa*) grep -Fqx "$file" "$prefix/$record" || rm -f "$prefix/$file" ;;
      esac
    done
  }

  clean_up() {
    for file in $files; do rm -f "$(draft "$file")" 2> /dev/null || true; done
    rm -rf "$work"
  }

  report() {
    printf 'Installed Tempa %s in %s/bin.\n' "$version" "$prefix"
    case :$PATH: in
      *":$prefix/bin:"* | *":$prefix/bin/:"*)
        first=$(command -v tempa) || true
        [ "$(dirname "$first")" = "$prefix/bin" ] || printf 'warning: %s comes first on your PATH.\n' "$first" >&2
        ;;
      *) printf "Add it to your shell's profile: export PATH=\"%s/bin:\$PATH\"\n" "$prefix" ;;
    esac
    [ -n "$system$earlier" ] || echo "Next, in a repo: tempa init, or tempa login if your company runs a server."
  }

  read_arguments ${1+"$@"}
  choose_way
  choose_target
  [ -z "$system" ] || check_system
  files=
  work=$(mktemp -d) || fail "cannot make a temporary folder" "set TMPDIR to one that you can write"
  trap clean_up EXIT
  trap 'exit 1' HUP INT TERM
  fetch_and_verify
  unpack
  write_drafts
  replace
  report
}
