#!/bin/sh
# Builds the binaries that are shipped, into dist/bin/.
#
# On Linux the client is linked statically at a fixed address: most of a hook's time is the start of
# its process, and this spares it the loader and every relocation. docs/benchmarks.md has the trade.
set -eu
cd "$(dirname "$0")/.."

target=$(rustc -vV | sed -n 's/^host: //p')
case $target in
  *-linux-*) RUSTFLAGS="-C target-feature=+crt-static -C relocation-model=static" ;;
  *) RUSTFLAGS="" ;;
esac
export RUSTFLAGS

# Naming the target keeps these flags away from build scripts and macros.
cargo build --locked --profile dist --target "$target" --bins
mkdir -p dist/bin
for binary in tempa tempa-admin; do
  install "${CARGO_TARGET_DIR:-target}/$target/dist/$binary" dist/bin/
done
