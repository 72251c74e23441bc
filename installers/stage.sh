#!/bin/sh
# Lays programs out as below a prefix, with their completions and man pages. It runs them, so they
# must be this machine's kind. Usage: stage.sh BIN_FOLDER PREFIX PROGRAM...
installers=$(dirname "$0")
. "$installers/common.sh"

from=$1 prefix=$2
shift 2
share=$prefix/share
mkdir -p "$prefix/bin" "$share/man/man1" "$share/bash-completion/completions" "$share/zsh/site-functions" \
  "$share/fish/vendor_completions.d" "$share/tempa/completions"
for name; do
  program=$from/$name
  [ ! -f "$program.exe" ] || program=$program.exe
  said=$("$program" --version)
  [ "$said" = "$name $version" ] || fail "$program is $said, and Cargo.toml has $version" "run installers/build.sh"
  install -m 755 "$program" "$prefix/bin/"
  "$program" man-pages "$share/man/man1" > /dev/null
  "$program" completions bash > "$share/bash-completion/completions/$name"
  "$program" completions zsh > "$share/zsh/site-functions/_$name"
  "$program" completions fish > "$share/fish/vendor_completions.d/$name.fish"
  "$program" completions powershell > "$share/tempa/completions/$name.ps1"
  "$program" completions elvish > "$share/tempa/completions/$name.elv"
done
