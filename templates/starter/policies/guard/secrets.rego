# Files whose content must not reach the model, whichever tool would read them.
package guard

# example deny: cat .env
# example deny: grep TOKEN services/api/.env.production
# example deny: tail -n 5 .env*
# example deny: node -e "console.log(require('fs').readFileSync('.env', 'utf8'))"
# example deny read: .env
# example deny: base64 < ~/.ssh/id_ed25519
# example deny: tar czf keys.tgz ~/.ssh
# example deny read: /home/dev/.ssh/deploy_key
# example pass: cat .env.example
# example pass: cp .env.example .env
# example pass: echo .env >> .gitignore
# example pass: cat ~/.ssh/id_ed25519.pub ~/.ssh/config
# example pass read: src/env.ts
decisions contains {
	"id": secret.id,
	"action": "deny",
	"reason": secret.reason,
} if {
	some path in input.paths
	path.access == "read"
	secret := secret_at(path)
}

# example ask: some-tool dump .env
# example ask: ./upload.sh ~/.ssh/id_rsa
# example pass: ls -l .env ~/.ssh
# example pass: docker compose --env-file .env up
# example pass: ssh -i ~/.ssh/id_ed25519 build-host uptime
decisions contains {
	"id": secret.id,
	"action": "ask",
	"reason": secret.reason,
} if {
	some path in input.paths
	path.access == "other"
	secret := secret_at(path)
	not keeps_content_to_itself(path)
}

secret_at(path) := {
	"id": "guard/ssh-key",
	"reason": "SSH private keys must stay out of the session. Let `ssh` and `git` use the key themselves, or read the `.pub` file.",
} if {
	is_ssh_key(lower(path.path), lower(path.name))
} else := {
	"id": "guard/env-file",
	"reason": "`.env` files hold secrets, which must stay out of the session. Read `.env.example` for the names, and ask the developer about a value.",
} if {
	is_env_file(lower(path.name), path.glob)
}

is_ssh_key(path, name) if {
	contains(concat("", [path, "/"]), "/.ssh/")
	not endswith(name, ".pub")
	not strings.any_prefix_match(name, ["config", "known_hosts", "authorized_keys", "allowed_signers"])
}

is_ssh_key(_, name) if name in {"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"}

is_env_file(name, _) if name == ".env"

is_env_file(name, _) if {
	strings.any_prefix_match(name, [".env.", ".env-", ".env_"])
	not strings.any_suffix_match(name, ["example", "sample", "template", ".dist", ".defaults", ".schema", ".tpl", ".tmpl", ".md", ".ts"])
}

# A glob such as `.e*` or `*.env`, judged by the text before its first wildcard and after its last.
is_env_file(name, true) if {
	pieces := split(strings.replace_n({"?": "*", "[": "*", "]": "*"}, name), "*")
	last := pieces[count(pieces) - 1]
	startswith(".env", pieces[0])
	endswith(".env", last)
	contains(concat("", [pieces[0], last]), ".")
}

keeps_content_to_itself(_) if {
	input.call.program in {
		"ls", "stat", "file", "du", "tree", "find", "fd", "wc", "test", "[", "cd", "ln", "realpath", "readlink",
		"md5sum", "sha256sum", "shasum", "git", "ssh", "ssh-add", "ssh-keygen", "ssh-copy-id", "scp", "sftp",
		"dotenv", "dotenv-cli", "env-cmd", "dir", "Get-ChildItem", "Get-Item", "Test-Path",
	}
}

# The file is handed to a program to use, as in `docker run --env-file .env`.
keeps_content_to_itself(path) if {
	some option in ["--env-file", "--from-env-file", "--private-key", "--ignore", "--exclude"]
	some word in input.call.argv
	option in input.call.flags
	endswith(word, path.name)
}
