# Git commands that destroy work.
package guard

import data.helpers

# example deny: git push --force
# example deny: git -C api push -uf origin main
# example deny: git push origin +main
# example deny: timeout 60 sh -c 'git push origin main -f'
# example pass: git push origin main
# example pass: git push --force-with-lease
# example pass: git push --follow-tags origin fix/force-flag
# example pass: git commit -m "Explain why git push --force is blocked"
decisions contains {
	"id": "guard/force-push",
	"action": "deny",
	"reason": "A force push can erase other people's commits. Pull and push again, or use `git push --force-with-lease` on a branch of your own.",
} if {
	input.call.program == "git"
	input.call.operands[0] == "push"
	push_is_forced
	not git_is_rehearsal
}

# example ask: git reset --hard
# example ask: git -C api reset origin/main --hard
# example pass: git reset --soft HEAD~1
# example pass: git reset HEAD -- --hard
decisions contains {
	"id": "guard/hard-reset",
	"action": "ask",
	"reason": "`git reset --hard` discards uncommitted work for good. Use `git stash` first, or `git reset --keep`, which refuses to lose changes.",
} if {
	input.call.program == "git"
	input.call.operands[0] == "reset"
	"--hard" in input.call.flags
	not git_is_rehearsal
}

# example ask: git clean -fdx
# example ask: git clean -d --force
# example ask: git -c clean.requireForce=false clean -d
# example pass: git clean -nd
# example pass: git clean -fd --dry-run
decisions contains {
	"id": "guard/git-clean",
	"action": "ask",
	"reason": "`git clean` deletes untracked files, which git cannot bring back. List them with `git clean -n`, then remove the ones you made by name.",
} if {
	input.call.program == "git"
	input.call.operands[0] == "clean"
	helpers.has_flag({"-f", "--force", "-c"})
	not git_is_rehearsal
}

push_is_forced if helpers.has_flag({"-f", "--force", "--mirror"})

push_is_forced if {
	some refspec in input.call.operands
	startswith(refspec, "+")
}

git_is_rehearsal if helpers.has_flag({"-n", "--dry-run", "-h", "--help"})
