# Files whose content must not reach the model, whichever tool would read them.
package guard

import data.helpers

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
# example pass: grep -q '^API_KEY=' .env
# example pass read: src/env.ts
decisions contains {
	"id": secret.id,
	"action": "deny",
	"reason": secret.reason,
} if {
	some path in input.paths
	path.access == "read"
	secret := secret_at(path)
	not only_counts_matches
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
	"reason": "`.env` files hold secrets, which must stay out of the session. Read `.env.example` for the names, and ask the developer about a value. To give a program the values, use `dotenv -e .env -- COMMAND` or its `--env-file` option.",
} if {
	is_env_file(lower(path.name), path)
}

is_ssh_key(path, name) if {
	contains(concat("", [path, "/"]), "/.ssh/")
	not endswith(name, ".pub")
	not strings.any_prefix_match(name, ["config", "known_hosts", "authorized_keys", "allowed_signers"])
}

is_ssh_key(_, name) if {
	strings.any_prefix_match(name, ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "ssh_host_"])
	not contains(name, ".pub")
	is_key_or_copy(name)
}

# `ssh_host_keys.py` is source code.
is_key_or_copy(name) if not contains(name, ".")

is_key_or_copy(name) if strings.any_suffix_match(name, [".bak", ".backup", ".old", ".orig", ".pem", ".key", ".txt", "*"])

is_env_file(name, _) if name == ".env"

is_env_file(name, _) if {
	strings.any_prefix_match(name, [".env.", ".env-", ".env_"])
	not is_env_template(name)
}

# `prod.env` counts only where it is surely a file, since `process.env` is a common word.
is_env_file(name, path) if {
	endswith(name, ".env")
	path.access == "read"
	not name in {"process.env", "import.meta.env"}
	not is_env_template(name)
}

# A glob such as `.e*` or `*.env`, judged by the text before its first wildcard and after its last.
is_env_file(name, path) if {
	path.glob
	pieces := split(strings.replace_n({"?": "*", "[": "*", "]": "*"}, name), "*")
	last := pieces[count(pieces) - 1]
	startswith(".env", pieces[0])
	endswith(".env", last)
	aims_at_env(concat("", [pieces[0], last]), path)
}

aims_at_env(literal, _) if {
	contains(literal, ".")
	literal != "."
}

# `.*` and `.[dev]` are judged by the files that they match, unless those cannot be listed.
aims_at_env(".", path) if {
	contains(path.name, "*")
	true in {path.unknown, contains(path.path, "**")}
}

is_env_template(name) if {
	some word in ["example", "sample", "template"]
	contains(name, word)
}

is_env_template(name) if strings.any_suffix_match(name, [".dist", ".defaults", ".schema", ".tpl", ".tmpl", ".md", ".rst", ".ts"])

only_counts_matches if {
	input.call.program in {"grep", "egrep", "fgrep", "ggrep", "rg"}
	helpers.has_flag({"-q", "--quiet", "--silent", "-c", "--count", "-l", "--files-with-matches", "--files-without-match"})
}

keeps_content_to_itself(_) if {
	input.call.program in {
		"ls", "stat", "file", "du", "tree", "find", "fd", "wc", "test", "[", "cd", "ln", "realpath", "readlink",
		"md5sum", "sha256sum", "shasum", "ssh", "autossh", "mosh", "ssh-add", "ssh-keygen", "ssh-copy-id", "scp", "sftp",
		"eza", "exa", "lsd", "dotenv", "dotenv-cli", "env-cmd", "dir", "Get-ChildItem", "Get-Item", "Test-Path",
	}
}

keeps_content_to_itself(_) if {
	input.call.program == "git"
	not helpers.has_flag({"-p", "--patch"})
}

# The file is handed to a program to use, as in `docker run --env-file .env`.
keeps_content_to_itself(path) if {
	some at, option in input.call.argv
	split(option, "=")[0] in {
		"--env-file", "--envfile", "--from-env-file", "--secret-file", "--private-key", "--key-file",
		"--identity-file", "--ssh-key-file", "--ignore", "--exclude",
	}
	some word in array.slice(input.call.argv, at, at + 2)
	endswith(word, path.name)
}
