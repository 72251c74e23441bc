# Deleting whole folders. These rules read `input.paths`, so they hold for `rm -r`, `find -delete`,
# `rsync --delete`, `Remove-Item -Recurse` and `shutil.rmtree` alike.
package guard

# example deny: rm -rf ~/Documents
# example deny: cd .. && rm -r other-project
# example deny: find /var/log -name '*.gz' -delete
# example deny: for d in dist /opt/app; do rm -rf "$d"; done
# example deny: python3 -c "import shutil; shutil.rmtree('/srv/data')"
# example pass: rm -rf node_modules dist
# example pass: rm -rf /tmp/scratch
# example pass: d=$(mktemp -d); rm -rf "$d"
# example pass: rm ~/.cache/tool/lock
# example pass: mv ~/Downloads/assets .
decisions contains {
	"id": "guard/delete-outside",
	"action": "deny",
	"reason": "This deletes a whole folder outside the workspace and the temp folders. Delete only inside those, or ask the developer to remove it.",
} if {
	some path in input.paths
	path.access == "delete"
	path.place in {"home", "outside"}
	deletes_tree(path)
}

# example ask: rm -rf "$BUILD_DIR"/*
# example ask: cd "$1" && rm -rf build
# example ask: rm -rf .git
# example ask: rm -rf ~/project
# example pass: rm -rf "build/$TARGET"
# example pass: BUILD_DIR=out; rm -rf "$BUILD_DIR"/*
decisions contains {
	"id": "guard/delete-unsure",
	"action": "ask",
	"reason": "This deletes the workspace, its history, or a folder that is only known at run time. Name the folders to delete with literal paths.",
} if {
	some path in input.paths
	path.access == "delete"
	needs_a_look(path)
	deletes_tree(path)
}

# Moving a folder takes it from where it was, but loses nothing.
deletes_tree(path) if {
	path.recursive
	not input.call.program in {"mv", "gmv", "move", "Move-Item", "Rename-Item", "trash", "trash-put"}
}

needs_a_look(path) if path.place == "unknown"

needs_a_look(path) if trim_suffix(path.path, "/.git") == input.event.workspace_root
