#!/bin/sh
# Has an installed tempa do its main job, in an empty home that ends with this script. The command
# in it is only decided. Usage: try.sh PATH_TO_TEMPA
installers=$(dirname "$0")
. "$installers/common.sh"

tempa=${1:?name the installed tempa}
mkdir -p "$work/home/repo"
cd "$work/home"
# In Git Bash, -W gives the path that Windows programs know.
home=$(pwd -W 2> /dev/null || pwd)
export HOME="$home" USERPROFILE="$home" TEMPA_HOME="$home/.tempa"
cd repo
git init --quiet

expect() {
  case $2 in
    *"$1"*) ;;
    *) fail "expected $1 in: $2" "do not ship this build" ;;
  esac
}

expect "tempa $version" "$("$tempa" --version)"
"$tempa" init < /dev/null
# This one is handed to tempa-admin.
"$tempa" config validate "$TEMPA_HOME/local"
expect deny: "$("$tempa" policy check 'git push --force')"
call='{"session_id":"s","hook_event_name":"PreToolUse","cwd":"%s","tool_name":"Bash","tool_input":{"command":"git push --force"}}'
# shellcheck disable=SC2059 # $call is the format.
expect '"permissionDecision":"deny"' "$(printf "$call" "$home/repo" | "$tempa" hook --harness claude-code)"
echo "$tempa denies a forced push"
