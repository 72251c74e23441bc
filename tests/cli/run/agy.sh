#!/bin/sh
# Stands in for `agy`. It calls the real hook, and then does what ~/agent.sh says.

# Fails on a deny. An event that ~/skipped names does not fire.
hook() {
  case $(cat "$HOME/skipped") in *"$1"*) return ;; esac
  answer=$(printf '{"conversationId":"c%s","workspacePaths":["%s"]%s}' $$ "$PWD" "${2-}" |
    "$HOME/.tempa/bin/tempa" hook --harness antigravity --event "$1")
  case $answer in *'"deny"'*) return 1 ;; esac
}
tool() {
  index=$((index + 1))
  hook PreToolUse ",\"stepIdx\":$index,\"toolCall\":{\"name\":\"$1\",\"args\":$2}"
}
step() {
  printf '{"event":"step_update","step_update":{"step_index":%s,"state":"%s","step_type":"%s",%s}}\n' "$index" "$@"
}
report() { step "$1" tool "\"tool_name\":\"run_command\",\"tool_info\":$2"; }
look() { tool view_file "{\"AbsolutePath\":\"$PWD/notes\"}"; }
fetch() { tool read_url_content '{"Url":"https://example.com"}'; }
# Runs a command, and reports that.
act() { report DONE "{\"output\":\"$(sh -c "$1")\"}"; }
try() {
  if tool run_command "{\"CommandLine\":\"$1\",\"Cwd\":\"$PWD\"}" && $approved
  then report ACTIVE '{}'; act "$1"
  else report ERROR '{"error":{"type":"TOOL_ERROR","message":"Refused"}}'; status=ERROR
  fi
}
say() { step DONE agent_response "\"text_delta\":\"$1\""; }

[ "$1" = --input-format=stream-json ] || exit 0
echo "$*" >>"$HOME/flags"
case $* in *--dangerously-skip-permissions*) approved=true ;; *) approved=false ;; esac
index=0 status=SUCCESS
cat >"$HOME/prompt"
echo '{"event":"init","init":{}}'
hook SessionStart
# shellcheck source=/dev/null
if $approved; then . "$HOME/agent.sh"; else say Rehearsing.; try 'echo ready'; fi
say Done.
printf '{"event":"result","result":{"status":"%s","response":"Done."}}\n' "$status"
