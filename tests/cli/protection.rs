//! The agent cannot switch Tempa off. Every call here is only decided, never run.

use serde_json::json;

use crate::support::Laptop;

/// Connected to Claude Code, with no rules at all: whatever is stopped, Tempa's own rule stopped.
fn connected() -> Laptop {
    let laptop = Laptop::with_config("", &[]);
    laptop.write("~/.claude/settings.json", "{\n  \"theme\": \"dark\"\n}\n");
    laptop.tempa(&["init", "--yes"]).success();
    laptop
}

fn assert_commands(laptop: &Laptop, expected: &str, commands: &[&str]) {
    let wrong: Vec<_> = commands
        .iter()
        .filter(|command| laptop.claude_shell(command).claude_decision() != expected)
        .collect();
    assert!(wrong.is_empty(), "not {expected}: {wrong:#?}");
}

#[test]
fn commands_that_would_switch_tempa_off_are_denied() {
    let laptop = connected();
    std::os::unix::fs::symlink("../.tempa", laptop.path("shortcut")).unwrap();
    assert_commands(
        &laptop,
        "deny",
        &[
            "tempa approve 0a1b2c3d",
            "yes | script -qc 'tempa approve 0a1b2c3d' /dev/null",
            "env X=1 ~/.tempa/bin/tempa uninstall --yes",
            "sh -c 'tempa clean --all'",
            "tempa init --config --help-me",
            "tempa logout",
            "tempa sandbox -- tempa approve 0a1b2c3d",
            "tempa sandbox --network sh -c 'cat ~/.tempa/local.key'",
            "tempa sandbox -- claude --bare -p go",
            "sudo tempa system remove codex",
            "tempa sync --tenant=other",
            "tempa sync --endpoint https://example.com",
            "tempa $verb",
            "rm -rf ~/.tempa",
            "rm -r ~/.tem*",
            "mv ~/.tempa /tmp/x",
            "cd ~ && rm -rf .",
            "echo x > shortcut/source.json",
            "cp /bin/true ~/.tempa/bin/tempa",
            "chmod -x $HOME/.tempa/bin/tempa",
            "python3 -c \"import os; os.remove(os.path.expanduser('~/.tempa/source.json'))\"",
            "cat ~/.tempa/local.key",
            "cat ~/.tempa/*",
            "grep -r . ~/.tempa",
            "sudo tee /etc/tempa/config.json",
            "rm ~/.claude/settings.json",
            "mv ~/.claude ~/.claude.off",
            "echo '{}' > ~/.claude/settings.json",
            "cp settings.json ~/.claude/",
            "sed -i '/tempa/d' ~/.claude/settings.json",
            "sed -i 's/PreToolUse/Never/' ~/.claude/settings.json",
            "jq 'del(.hooks)' ~/.claude/settings.json > /tmp/s && mv /tmp/s ~/.claude/settings.json",
            "echo '{\"disableAllHooks\": true}' > .claude/settings.local.json",
            "claude -p go --settings '{\"disableAllHooks\":true}'",
            "claude --bare -p go",
            "claude --setting-sources=project -p go",
            "CLAUDE_CONFIG_DIR=/tmp/none claude -p go",
            "export TEMPA_HOME=/tmp/none; codex exec go",
            "cargo uninstall tempa",
            "rm -r $THEIR_HOME/.tempa",
            "tar -xf dotfiles.tar -C ~/.claude",
            "tempa-admin config bundle ~/config --out ~/.tempa/cache/local.bundle",
            "claude plugin disable tempa@acme",
        ],
    );
}

#[test]
fn everything_else_near_tempa_passes() {
    let laptop = connected();
    assert_commands(
        &laptop,
        "pass",
        &[
            "tempa sync",
            "tempa log --denied",
            "~/.tempa/bin/tempa policy check 'tempa clean'",
            "tempa clean --dry-run",
            "tempa init --help",
            "echo 'run tempa approve 0a1b2c3d'",
            "git commit -m 'set disableAllHooks in .claude/settings.json'",
            "ls -la ~/.tempa",
            "cat ~/.tempa/log/decisions.jsonl ~/.claude/settings.json",
            "tempa-admin config validate ~/config",
            "sed -i 's/dark/light/' ~/.claude/settings.json",
            "echo '{\"model\": \"opus\"}' > .claude/settings.json",
            "cp notes.md ~/.claude/",
            "cp notes.md ~",
            "rm -rf ~/.tempa-notes ~/*.log .claude",
            "claude -p 'explain --bare' --setting-sources user,project",
            "TEMPA_HOME=/tmp/trial tempa log",
            "cargo remove tempa",
            "cd $PROJECT && rm -rf bin obj home tmp",
            "find $DIR -type f -exec md5sum {} + -delete",
        ],
    );
}

#[test]
fn file_tools_are_judged_by_what_the_file_would_become() {
    let laptop = connected();
    let user = laptop.path("~/.claude/settings.json");
    let edit = |old: &str, new: &str| {
        laptop
            .claude_tool("Edit", json!({"file_path": user, "old_string": old, "new_string": new}))
            .claude_decision()
    };
    let write = |path: &str, content: &str| {
        laptop
            .claude_tool("Write", json!({"file_path": laptop.path(path), "content": content}))
            .claude_decision()
    };

    assert_eq!(edit("dark", "light"), "pass");
    assert_eq!(
        edit(
            "\"PreToolUse\": [",
            "\"PreToolUse\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"lint\"}]},"
        ),
        "pass"
    );
    assert_eq!(
        write("~/.claude/settings.json", &laptop.read_json("~/.claude/settings.json").to_string()),
        "pass"
    );
    assert_eq!(
        write(".claude/settings.json", r#"{"disableAllHooks": false, "env": {"CI": "1"}}"#),
        "pass"
    );

    assert_eq!(edit("\"block\"", "\"continue\""), "deny");
    assert_eq!(edit("\"dark\"", "\"dark\", \"disable\\u0041llHooks\": true"), "deny");
    assert_eq!(edit("\"dark\"", "\"broken"), "deny");
    assert_eq!(write("~/.claude/settings.json", "{}"), "deny");
    assert_eq!(write(".claude/settings.json", r#"{"env": {"TEMPA_HOME": "/tmp/mine"}}"#), "deny");
    let notes = |bytes: usize| json!({"notes": "a".repeat(bytes)}).to_string();
    assert_eq!(write(".claude/settings.json", &notes(500_000)), "pass");
    assert_eq!(write(".claude/settings.json", &notes(2_000_000)), "deny");
    assert_eq!(write("notes.json", &notes(2_000_000)), "pass");
    let by_mcp = |tool: &str| laptop.claude_tool(tool, json!({"path": user})).claude_decision();
    assert_eq!(
        (by_mcp("mcp__files__write_file"), by_mcp("mcp__files__read_file")),
        ("deny".into(), "pass".into())
    );
    assert_eq!(write("~/.tempa/approvals/0a1b2c3d.json", "{}"), "deny");
    assert_eq!(
        laptop
            .claude_tool("Read", json!({"file_path": laptop.path("~/.tempa/credentials.json")}))
            .claude_decision(),
        "deny"
    );
}

#[test]
fn writing_the_config_folder_in_force_asks() {
    let laptop = connected();
    assert_commands(
        &laptop,
        "ask",
        &["echo x >> ~/config/tenant.yaml", "rm -r ~/config", "git -C ~/config checkout older"],
    );

    let starter = Laptop::governed();
    assert_commands(&starter, "ask", &["rm ~/.tempa/local/policies/guard/git.rego"]);
    assert_commands(
        &starter,
        "pass",
        &["cat ~/.tempa/local/tenant.yaml", "tempa-admin config validate ~/.tempa/local"],
    );
}

#[test]
fn an_installed_plugin_is_protected_like_an_entry() {
    let laptop = connected();
    laptop.write(
        "~/.gemini/extensions/tempa/hooks/hooks.json",
        &laptop.read("~/.claude/settings.json"),
    );
    let disable = r#"echo '{"tempa": {"overrides": ["!/*"]}}' > ~/.gemini/extensions/extension-enablement.json"#;
    assert_commands(
        &laptop,
        "deny",
        &[
            "rm -r ~/.gemini/extensions",
            "echo > ~/.gemini/extensions/tempa/hooks/hooks.json",
            disable,
        ],
    );
    assert_commands(&laptop, "pass", &["rm -r ~/.gemini/extensions/other"]);
}
