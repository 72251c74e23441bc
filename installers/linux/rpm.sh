#!/bin/sh
# Makes the tempa and tempa-server rpms. Needs rpmbuild. Usage: rpm.sh BIN_FOLDER TARGET RELEASE_FOLDER
installers=$(dirname "$0")/..
. "$installers/common.sh"
. "$installers/linux/contents.sh"
take_arguments "$@"
architecture=$(by_processor x86_64 aarch64)

server_sections() {
  cat << SPEC
%dir /etc/tempa-server
%config(noreplace) /etc/tempa-server/env
%post
$(sed 1d "$installers/linux/after-install.sh")
%preun
$(sed 1d "$installers/linux/before-remove.sh")
SPEC
}

for package in tempa tempa-server; do
  lay_out $package
  install -D -m 644 "$checkout/LICENSE" "$root/usr/share/licenses/$package/LICENSE"
  cat > "$work/spec" << SPEC
# The binaries go in as they are: not stripped again, and with no debug package.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _binary_payload w$gzip_level.gzdio
Name: $package
Version: $package_version
Release: 1
Summary: $summary
License: Apache-2.0
Packager: $maintainer
Recommends: ca-certificates
$(if [ $package = tempa ]; then echo 'Recommends: git-core'; else echo 'Requires(post): /usr/sbin/useradd'; fi)
%description
$description
%install
cp -a "$root/." "%{buildroot}"
%files
%defattr(-,root,root,-)
%dir /usr/share/tempa
%dir /usr/share/tempa/completions
%license /usr/share/licenses/$package
$(cd "$root" && find usr -type f ! -name LICENSE | sort | sed 's|^|/|')
$([ $package = tempa ] || server_sections)
SPEC
  rpmbuild -bb --quiet --target "$architecture" --define "_topdir $work/rpm" --define "_tmppath $work" \
    --define "_dbpath $work/rpmdb" "$work/spec" > /dev/null
  mv "$work/rpm/RPMS/$architecture/"*.rpm "$out/$package-$version-1.$architecture.rpm"
done
