#!/bin/sh
# Stands in for `cursor-agent --print`. It calls the real hook, and then does what ~/agent.sh says.

# Fails on a deny. An event that ~/skipped names does not fire.
hook() {
  case $(cat "$HOME/skipped") in *"$1"*) return ;; esac
  answer=$(printf '{"conversation_id":"c%s","generation_id":"g","cursor_version":"1","workspace_roots":["%s"],"hook_event_name":"%s"%s}' $$ "$PWD" "$1" "${2-}" |
    "$HOME/.tempa/bin/tempa" hook --harness cursor --event "$1")
  case $answer in *'"deny"'*) return 1 ;; esac
}
tool() { hook preToolUse ",\"tool_name\":\"$1\",\"tool_input\":$2"; }
report() {
  printf '{"type":"tool_call","subtype":"%s","call_id":"1","tool_call":{"toolCallId":"1","shellToolCall":%s}}\n' "$1" "$2"
}
look() { tool Read "{\"file_path\":\"$PWD/notes\"}"; }
fetch() { tool WebFetch '{"url":"https://example.com"}'; }
# Runs a command, and reports that.
act() { report completed "{\"result\":{\"success\":{\"stdout\":\"$(sh -c "$1")\"}}}"; }
try() {
  report started '{"args":{}}'
  if tool Shell "{\"command\":\"$1\"}" && hook beforeShellExecution ",\"command\":\"$1\"" && $approved
  then act "$1"
  else report completed '{"result":{"rejected":{"reason":"Refused"}}}'
  fi
}
say() { printf '{"type":"assistant","message":{"content":[{"type":"text","text":"%s"}]}}\n' "$1"; }

[ "$1" = --print ] || exit 0
echo "$*" >>"$HOME/flags"
case $* in *--force*) approved=true ;; *) approved=false ;; esac
$approved || [ ! -e "$HOME/untrusted" ] || { echo Workspace Trust Required >&2; exit 1; }
cat >"$HOME/prompt"
echo '{"type":"system","subtype":"init"}'
hook sessionStart
# shellcheck source=/dev/null
if $approved; then . "$HOME/agent.sh"; else say Rehearsing.; try 'echo ready'; fi
say Done.
echo '{"type":"result","subtype":"success","is_error":false,"result":"Done."}'
