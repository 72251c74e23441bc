#!/bin/sh
# Lists every crate in Cargo.lock as CycloneDX. Needs syft. Usage: sbom.sh RELEASE_FOLDER
installers=$(dirname "$0")
. "$installers/common.sh"

out=${1:?name the release folder}
mkdir -p "$out"
cp "$checkout/Cargo.lock" "$work/"
SYFT_CHECK_FOR_APP_UPDATE=false SYFT_FILE_METADATA_SELECTION=none syft scan --quiet "dir:$work" \
  --source-name tempa --source-version "$version" --output cyclonedx-json > "$out/tempa-$version.cdx.json"
