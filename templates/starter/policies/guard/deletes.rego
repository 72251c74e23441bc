# Deleting whole folders. These rules read `input.paths`, so they hold for `rm -r`, `find -delete`,
# `rsync --delete`, `Remove-Item -Recurse` and `shutil.rmtree` alike.
package guard

# example deny: rm -rf ~/Documents
# example deny: rm ~/Documents/*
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
# example ask: rm -rf *
# example ask: find . -delete
# example pass: cd build && rm -rf *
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
	true in {path.recursive, path.name == "*"}
	not is_container_scratch(path)
	not input.call.program in {"mv", "gmv", "move", "Move-Item", "Rename-Item", "trash", "trash-put"}
}

needs_a_look(path) if path.place == "unknown"

needs_a_look(path) if {
	some part in ["", "/.git", "/.git/objects", "/.git/refs", "/**/.git"]
	folder_lost(path) == concat("", [input.event.workspace_root, part])
}

# Deleting all that is in a folder loses as much as deleting the folder.
folder_lost(path) := trim_suffix(trim_suffix(path.path, "/*"), "/**") if {
	path.name == "*"
} else := path.path

# A running container's files are its own, but its top folders and its data are often mounted.
is_container_scratch(path) if {
	some wrapper in input.call.wrappers
	wrapper in {"docker", "podman", "nerdctl", "docker-compose", "podman-compose"}
	folder := replace(folder_lost(path), "$PWD/", "/workdir/")
	count(split(folder, "/")) > 2
	not strings.any_prefix_match(folder, ["/var/lib/", "/data/", "/mnt/"])
}
