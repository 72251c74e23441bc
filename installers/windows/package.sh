#!/bin/sh
# Makes the zip and the MSI on Linux, from what stage.sh laid out on Windows. Needs zip, wixl and
# msitools. Usage: package.sh STAGED_FOLDER TARGET RELEASE_FOLDER
#
# With WINDOWS_CERTIFICATE (a .pfx in base64) and WINDOWS_CERTIFICATE_PASSWORD it signs, with
# osslsigncode. WINDOWS_TIMESTAMP_URL names the issuer's timestamp service.
installers=$(cd "$(dirname "$0")/.." && pwd)
. "$installers/common.sh"
take_arguments "$@"
platform=$(by_processor x64 Arm64)
name=tempa-$version-$target

sign() {
  [ -n "${WINDOWS_CERTIFICATE:-}" ] || return 0
  printf %s "$WINDOWS_CERTIFICATE" | base64 --decode > "$work/signing.pfx"
  printf %s "${WINDOWS_CERTIFICATE_PASSWORD:?}" > "$work/password"
  osslsigncode sign -pkcs12 "$work/signing.pfx" -readpass "$work/password" -h sha256 -n Tempa \
    ${WINDOWS_TIMESTAMP_URL:+-ts "$WINDOWS_TIMESTAMP_URL"} -in "$1" -out "$work/signed"
  mv "$work/signed" "$1"
}

mkdir -p "$work/files/completions"
cd "$work/files"
cp "$from"/bin/*.exe "$checkout/LICENSE" .
cp "$from"/share/tempa/completions/*.ps1 completions/
for program in *.exe; do sign "$program"; done
zip -qrXD "-$gzip_level" "$work/$name.zip" .

# An MSI's version is three numbers.
msi=$work/$name.msi
wixl --arch x64 --define "Version=${version%%[-+]*}" --output "$msi" "$installers/windows/tempa.wxs"
printf '%s\t%s\t%s\t%s\r\n' Environment Name Value Component_ s72 l255 L255 s72 > "$work/Environment.idt"
printf 'Environment\tEnvironment\r\nPath\t=-*PATH\t[~];[INSTALLDIR]\tClient\r\n' >> "$work/Environment.idt"
msibuild "$msi" -i "$work/Environment.idt"
for step in "'RemoveEnvironmentStrings', 3300" "'WriteEnvironmentStrings', 5200"; do
  msibuild "$msi" -q "INSERT INTO InstallExecuteSequence (Action, Sequence) VALUES ($step)"
done
# wixl knows no Arm64, which differs from x64 only in this field.
msibuild "$msi" -s Tempa Tempa "$platform;1033" "{$(tr a-f A-F < /proc/sys/kernel/random/uuid)}"
sign "$msi"
mv "$work/$name.zip" "$msi" "$out/"
