#!/bin/sh
# Makes the tempa and tempa-server debs. Needs dpkg-dev. Usage: deb.sh BIN_FOLDER TARGET RELEASE_FOLDER
installers=$(dirname "$0")/..
. "$installers/common.sh"
. "$installers/linux/contents.sh"
take_arguments "$@"
architecture=$(by_processor amd64 arm64)

# dpkg-shlibdeps expects to be in a source package.
mkdir "$work/debian"
touch "$work/debian/control"

for package in tempa tempa-server; do
  lay_out $package
  # Debian's zsh looks only here.
  mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
  docs=$root/usr/share/doc/$package
  mkdir -p "$docs" "$root/DEBIAN" "$root/usr/share/lintian/overrides"
  printf 'Copyright %s The Tempa authors\n\nLicensed under the Apache License 2.0, which is in /usr/share/common-licenses/Apache-2.0.\n' \
    "$(date -u +%Y)" > "$docs/copyright"
  printf '%s (%s) stable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' \
    $package "$package_version" "$version" "$maintainer" "$(date -uR)" | gzip -9n > "$docs/changelog.gz"
  cp "$installers/linux/$package.lintian" "$root/usr/share/lintian/overrides/$package"

  depends=$(cd "$work" && dpkg-shlibdeps -O "$root"/usr/bin/* 2> log | sed 's/^shlibs:Depends=//')
  [ -n "$depends" ] || fail "dpkg-shlibdeps found no libraries: $(cat "$work/log")" "install dpkg-dev, and build on Debian"
  if [ $package = tempa ]; then
    section=devel recommends="ca-certificates, git"
  else
    section=net recommends=ca-certificates depends="$depends, passwd"
    echo /etc/tempa-server/env > "$root/DEBIAN/conffiles"
    install -m 755 "$installers/linux/after-install.sh" "$root/DEBIAN/postinst"
    install -m 755 "$installers/linux/before-remove.sh" "$root/DEBIAN/prerm"
  fi
  cat > "$root/DEBIAN/control" << CONTROL
Package: $package
Version: $package_version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: $depends
Recommends: $recommends
Section: $section
Priority: optional
Description: $summary
$(echo "$description" | sed 's/^/ /')
CONTROL
  (cd "$root" && find usr -type f -exec md5sum {} + | sort -k2 > DEBIAN/md5sums)
  dpkg-deb --root-owner-group -Zgzip "-z$gzip_level" --build "$root" "$out/${package}_${version}_$architecture.deb" > /dev/null
done
