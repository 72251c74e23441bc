#!/bin/sh
# Makes the archive and the pkg, on a Mac. Usage: package.sh BIN_FOLDER TARGET RELEASE_FOLDER
#
# With MACOS_CERTIFICATES (a .p12 in base64, holding the Developer ID Application and Installer
# identities) and MACOS_CERTIFICATES_PASSWORD it signs. With NOTARY_KEY (an App Store Connect .p8),
# NOTARY_KEY_ID and NOTARY_ISSUER it notarizes too.
installers=$(dirname "$0")/..
. "$installers/common.sh"
take_arguments "$@"
pkg=$out/tempa-$version-$target.pkg
cp -R "$from" "$work/bin"

set --
if [ -n "${MACOS_CERTIFICATES:-}" ]; then
  keychain=$work/signing.keychain-db password=$(openssl rand -hex 16)
  security create-keychain -p "$password" "$keychain"
  trap 'security delete-keychain "$keychain"; rm -rf "$work"' EXIT
  security set-keychain-settings "$keychain"
  security unlock-keychain -p "$password" "$keychain"
  # codesign looks for the certificate's chain only in the search list.
  security list-keychains -d user | xargs security list-keychains -d user -s "$keychain"
  printf %s "$MACOS_CERTIFICATES" | base64 --decode > "$work/signing.p12"
  security import "$work/signing.p12" -k "$keychain" -P "${MACOS_CERTIFICATES_PASSWORD:?}" \
    -T /usr/bin/codesign -T /usr/bin/productbuild
  security set-key-partition-list -S apple-tool:,apple: -s -k "$password" "$keychain" > /dev/null
  codesign --force --timestamp --options runtime --keychain "$keychain" --sign "Developer ID Application" "$work"/bin/*
  set -- --timestamp --keychain "$keychain" --sign "Developer ID Installer"
fi

"$installers/archive.sh" "$work/bin" "$target" "$out"

# Not into /usr/local: a pkg resets the owners of its folders, and on Intel Macs those are Homebrew's.
"$installers/stage.sh" "$work/bin" "$work/root" tempa tempa-admin
install -m 644 "$checkout/LICENSE" "$work/root/"
mkdir "$work/scripts"
install -m 755 "$installers/macos/postinstall" "$work/scripts/"
pkgbuild --root "$work/root" --install-location /opt/tempa --ownership recommended --scripts "$work/scripts" \
  --identifier dev.tempa.client --version "$version" "$work/tempa.pkg"
# MDMs take only a product archive. Without the processor, Installer would ask for Rosetta.
plutil -create xml1 "$work/requirements.plist"
plutil -insert arch -json "[\"$(by_processor x86_64 arm64)\"]" "$work/requirements.plist"
productbuild --product "$work/requirements.plist" --identifier dev.tempa.client --version "$version" \
  --package "$work/tempa.pkg" ${1+"$@"} "$pkg"

if [ -n "${NOTARY_KEY:-}" ]; then
  printf '%s\n' "$NOTARY_KEY" > "$work/notary.p8"
  xcrun notarytool submit "$pkg" --wait --key "$work/notary.p8" --key-id "${NOTARY_KEY_ID:?}" --issuer "${NOTARY_ISSUER:?}"
  # Fails unless it was accepted.
  xcrun stapler staple "$pkg"
fi
