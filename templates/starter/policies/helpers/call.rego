# Tests on the command being decided, for any bundle to use.
package helpers

# Whether any of a set of options is given, alone or in a cluster such as `-uf`.
has_flag(names) if {
	some flag in input.call.flags
	flag in names
}

# Whether the operands start with these words, as `["stash", "drop"]` does for `git stash drop`.
starts_with(words) if array.slice(input.call.operands, 0, count(words)) == words

# Whether the command only explains itself, or says what it would do.
is_rehearsal if has_flag({"--help", "-help", "--dryrun"})

is_rehearsal if {
	"--dry-run" in input.call.flags
	every value in object.get(input.call.options, "--dry-run", []) {
		not value in {"none", "false"}
	}
}
