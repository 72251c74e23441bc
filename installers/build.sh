#!/bin/sh
# Builds the binaries that are shipped, into dist/bin/.
#
# Most of a hook's time is the start of its process. So on Linux the client is linked statically at
# a fixed address, with the hook's functions together. docs/benchmarks.md has the trade.
set -eu
cd "$(dirname "$0")/.."

target=$(rustc -vV | sed -n 's/^host: //p')
built=${CARGO_TARGET_DIR:-target}
exe=
case $target in
  # A new Windows machine lacks the Visual C++ runtime, so each binary carries it.
  *-windows-*) exe=.exe && export RUSTFLAGS="-C target-feature=+crt-static" ;;
esac

# The server and the administrator's tool start seldom, so they are built the usual way.
cargo build --locked --release --bin tempa-server --bin tempa-admin
mkdir -p dist/bin
install "$built/release/tempa-server$exe" "$built/release/tempa-admin$exe" dist/bin/

[ -n "$exe" ] || export RUSTFLAGS=""
set --
case $target in
  *-linux-*)
    RUSTFLAGS="-C target-feature=+crt-static -C relocation-model=static -C symbol-mangling-version=v0"
    if command -v valgrind > /dev/null; then
      set -- -C linker="$PWD/installers/link-hook-first.sh"
    else
      echo "warning: without valgrind the hook's functions stay scattered, and it is slower" >&2
    fi
    ;;
esac

# Naming the target keeps these flags away from build scripts and macros.
cargo rustc --locked --profile dist --no-default-features --target "$target" --bin tempa -- ${1+"$@"}
install "$built/$target/dist/tempa$exe" dist/bin/
