#!/bin/sh
# Makes the archive that install.sh and Homebrew unpack. Usage: archive.sh BIN_FOLDER TARGET RELEASE_FOLDER
installers=$(dirname "$0")
. "$installers/common.sh"
take_arguments "$@"

name=tempa-$version-$target
"$installers/stage.sh" "$from" "$work/$name" tempa tempa-admin tempa-server
install -m 644 "$checkout/LICENSE" "$work/$name/"
# Without this variable, the tar of macOS adds a ._ file for each one with extended attributes.
COPYFILE_DISABLE=1 tar -cf "$work/$name.tar" -C "$work" "$name"
gzip -nc "-$gzip_level" "$work/$name.tar" > "$out/$name.tar.gz"
