#!/bin/sh
# A linker for `tempa` on Linux: links it, traces the hook with valgrind, and links it again with
# the functions that ran, and the constants that they read, side by side. Scattered, they cost a page
# fault each; see docs/benchmarks.md. The hook runs on a throwaway home, and its commands are only decided.
set -eu

lld="-B$(rustc --print target-libdir)/../bin/gcc-ld -fuse-ld=lld"
work=$(mktemp -d)
built=$(cd "$(dirname "$0")/../dist/bin" && pwd)
server=
trap 'rm -rf "$work"; [ -z "$server" ] || kill "$server"' EXIT
mkdir -p "$work/repo/.git"
touch "$work/repo/.git/HEAD"

link_with_symbols() {
  for argument; do
    shift
    [ "$argument" = -Wl,--strip-all ] || set -- "$@" "$argument"
  done
  # shellcheck disable=SC2086 # $lld is two options
  cc "$@" $lld -Wl,-Map="$work/map" -o "$work/tempa"
}

at_home() {
  (cd "$work/repo" && env -i HOME="$work" PATH="$PATH" TEMPA_MANAGED_CONFIG="$work/managed.json" "$@")
}

# Prints each function that runs. The hook exits 2 when it denies.
trace_command() {
  at_home valgrind -q --tool=callgrind --demangle=no --compress-strings=no --callgrind-out-file="$work/trace" \
    "$work/tempa" "$@" > /dev/null 2>&1 || [ $? = 2 ]
  sed -n "s/^fn=\([^']*\).*/\1/p" "$work/trace"
}

# Notes each low address that is read, which is where the binary lies.
trace_reads() {
  at_home valgrind -q --tool=lackey --trace-mem=yes "$work/tempa" "$@" 2>&1 > /dev/null |
    sed -n 's/^ L \(00[0-9a-f]\{6\}\),.*/\1 read/p' | sort -u >> "$work/reads"
}

trace() {
  printf '{"session_id":"s","sessionId":"s","conversationId":"s","cwd":"%s",%s}' "$work/repo" "$2" > "$work/payload"
  for tracer in trace_command trace_reads; do
    $tracer hook --harness "$1" --event PreToolUse < "$work/payload"
  done
}

trace_shell() {
  trace claude-code "\"tool_name\":\"Bash\",\"tool_use_id\":\"1\",\"tool_input\":{\"command\":\"$1\"}"
}

link_with_symbols "$@"
at_home "$work/tempa" init > /dev/null
echo '{"session_id":"s"}' | at_home "$work/tempa" hook --harness claude-code --event SessionStart > /dev/null

# Most machines get their profile from a control plane or a managed bundle, so those ways are traced too.
env -i HOME="$work" "$built/tempa-server" --listen 127.0.0.1:0 > "$work/announced" 2> /dev/null &
server=$!
until [ -s "$work/announced" ]; do kill -0 "$server" && sleep 0.1; done
endpoint=$(sed -n '1s/.* as //p' "$work/announced")
token() { at_home "$built/tempa-server" token create --tenant my-company --kind "$1"; }
at_home "$built/tempa-server" tenant create my-company --owner owner@example.com > /dev/null
at_home env TEMPA_CONFIG_TOKEN="$(token config)" "$built/tempa-admin" config push --endpoint "$endpoint" ../.tempa/local > /dev/null

trace_other_sources() {
  sed 's|.*\("[0-9a-f]\{64\}"\).*|{"version":1,"bundle":".tempa/cache/local.bundle","signing_keys":[\1]}|' \
    "$work/.tempa/source.json" > "$work/managed.json"
  trace_shell "ls"
  rm "$work/managed.json"
  at_home env TEMPA_ENROL_TOKEN="$(token enrol)" "$work/tempa" login --endpoint "$endpoint" > /dev/null
  trace_shell "ls"
  at_home "$work/tempa" logout > /dev/null
}

# The commonest calls come first, so that they touch the fewest pages.
{
  # Valgrind's processor lacks the instructions that these are chosen for.
  nm "$work/tempa" | grep -oE '__(mem(move|cpy|set|cmp|chr|rchr)|str(len|nlen|chr|chrnul|cmp|ncmp|rchr))_(evex|avx512).*|_[^ ]*sha2[^ ]*x86[^ ]*' || true
  trace_shell "ls"
  trace_other_sources
  trace_shell "git push -f"
  trace_shell "cd src && cargo test -q 2>&1 | grep -n 'error' | head -5; git diff --stat > out.txt"
  trace_shell "npm run build && git add . && git commit -m 'Fix it' && tail -n 5 build.log"
  trace claude-code '"tool_name":"Read","tool_input":{"file_path":"a.txt"}'
  trace claude-code '"tool_name":"Edit","tool_input":{"file_path":"a.txt","old_string":"a","new_string":"b"}'
  trace codex '"tool_name":"Bash","tool_input":{"command":"ls"}'
  trace gemini-cli '"tool_name":"run_shell_command","tool_input":{"command":"ls"}'
  trace copilot '"toolName":"bash","toolArgs":{"command":"ls"}'
  trace antigravity '"toolCall":{"name":"run_command","args":{"CommandLine":"ls"}}'
  trace cursor '"hook_event_name":"beforeShellExecution","command":"ls"'
  trace_shell "X=1 timeout 5 bash -c 'rm -rf build/*'; git commit -m \\\"\$(cat <<'EOF'\\nfix\\nEOF\\n)\\\""
  # What a session start runs comes next.
  at_home "$work/tempa" sync --harness all > /dev/null
  trace_command sync
} | awk '!seen[$0]++' > "$work/order"

# Sorted by address, each read follows the line of the map that names its section.
{
  echo 'SECTIONS { .rodata.hook : {'
  awk '$5 ~ /:\(/ { print substr("00000000", length($1) + 1) $1, "holds", $5 }' "$work/map" |
    LC_ALL=C sort - "$work/reads" | awk '$2 == "holds" { section = $3 } $2 == "read" && !seen[section]++ { print section }' |
    sed -n 's/.*(\(.*\.o\)):(\.rodata)$/*\1(.rodata)/p; s/.*:(\(\.rodata\..*\))$/*(\1)/p'
  echo '} } INSERT BEFORE .eh_frame;'
} > "$work/constants"

# shellcheck disable=SC2086
cc "$@" $lld -Wl,-T,"$work/constants" -Wl,--symbol-ordering-file="$work/order" -Wl,--no-warn-symbol-ordering
