#!/bin/sh
# Makes a release of a folder of archives and packages: adds VERSION, the install scripts, the formula
# and SHA256SUMS. With the address of a GitHub repository, the scripts and the formula download from
# its releases. Usage: finish.sh RELEASE_FOLDER [REPOSITORY_URL]
installers=$(dirname "$0")
. "$installers/common.sh"

out=$(cd "${1:?name the release folder}" && pwd)
repository=${2:-}
latest='' this_release=file://$out
if [ -n "$repository" ]; then
  # It goes into three languages' strings as it is.
  echo "$repository" | grep -Eqx 'https://[A-Za-z0-9._:/-]*[A-Za-z0-9_-]' ||
    fail "$repository is not a repository's address" "give it as https://HOST/OWNER/NAME"
  latest=$repository/releases/latest/download
  this_release=$repository/releases/download/v$version
fi

echo "$version" > "$out/VERSION"
sed "s|^\( *stamped=\)''|\1'$latest'|" "$installers/install.sh" > "$out/install.sh"
sed "s|^\( *[$]stamped = \)''|\1'$latest'|" "$installers/install.ps1" > "$out/install.ps1"

# Prints a system's block of the formula, with the archives that the folder has for it.
formula_block() {
  for processor in arm:aarch64 intel:x86_64; do
    archive=tempa-$version-${processor#*:}-$2.tar.gz
    [ -f "$out/$archive" ] || continue
    printf '    on_%s do\n      url "%s"\n      sha256 "%s"\n    end\n' \
      "${processor%:*}" "$this_release/$archive" "$(sha256sum < "$out/$archive" | cut -c1-64)"
  done > "$work/block"
  [ ! -s "$work/block" ] || printf '\n  on_%s do\n%s\n  end\n' "$1" "$(cat "$work/block")"
}
{
  printf '  homepage "%s"\n  version "%s"\n  license "Apache-2.0"\n' "${repository:-$this_release}" "$version"
  formula_block macos apple-darwin
  formula_block linux unknown-linux-gnu
} > "$work/downloads"
sed -e "/@DOWNLOADS@/{r $work/downloads" -e 'd;}' "$installers/macos/tempa.rb" > "$out/tempa.rb"

rm -f "$out/SHA256SUMS"
(cd "$out" && sha256sum -- *) > "$work/sums"
cp "$work/sums" "$out/SHA256SUMS"
