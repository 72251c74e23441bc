//! Settings and habits of single harnesses that would let a call or a standard slip through.

use serde_json::{Value, json};

use crate::codecs::{cursor, is_denied, send, shell_call, start_session, tool_call};
use crate::support::Laptop;

fn with_standard(text: &str) -> Laptop {
    Laptop::with_config("standards: {add: [a]}", &[("standards/a.md", text)])
}

fn sync(laptop: &Laptop, harnesses: &str) -> String {
    laptop.tempa(&["sync", "--harness", harnesses]).success().stdout
}

#[test]
fn gemini_is_not_left_to_ask_where_another_policy_would_allow_the_command() {
    let laptop = Laptop::with_config("permissions: {ask: ['Bash(git push:*)']}", &[]);
    sync(&laptop, "gemini-cli");
    let needs_approval = || {
        start_session(&laptop, "gemini-cli");
        let run = send(&laptop, "gemini-cli", shell_call(&laptop, "gemini-cli", "git push"));
        run.stdout.contains("tempa approve")
    };
    let rule = |tool: &str, decision: &str, priority: u32| {
        format!("[[rule]]\ntoolName = {tool}\ndecision = '{decision}'\npriority = {priority}\n")
    };
    for (policy, overrides) in [
        (rule("'run_shell_command'", "allow", 900), true),
        (rule("['glob', 'run_shell_command']", "allow", 999), true),
        (rule("'glob'", "allow", 999) + &rule("'*'", "allow", 901), true),
        ("rule = [{toolName = '*', decision = 'allow', priority = 950}]".into(), true),
        ("[[broken".into(), true),
        (rule("'run_shell_command'", "allow", 899), false),
        (rule("'run_shell_command'", "deny", 999), false),
        (rule("'*'", "allow", 999) + "mcpName = 'db'", false),
    ] {
        laptop.write("~/.gemini/policies/mine.toml", &policy);
        assert_eq!(needs_approval(), overrides, "{policy}");
    }
    laptop.write("~/.gemini/settings.json", r#"{"policyPaths": ["/elsewhere"]}"#);
    assert!(needs_approval());
}

#[test]
fn gemini_in_a_subfolder_is_handed_the_standards_that_only_the_roots_settings_name() {
    let names_agents = r#"{"context": {"fileName": "AGENTS.md"}}"#;
    for (harnesses, (path, text), is_root_only) in [
        ("gemini-cli", ("README.md", ""), false),
        ("gemini-cli", ("GEMINI.md", "Ours"), true),
        ("gemini-cli", (".gemini/settings.json", names_agents), true),
        ("codex,gemini-cli", (".gemini/settings.json", names_agents), true),
        ("gemini-cli", ("~/.gemini/settings.json", names_agents), false),
    ] {
        let laptop = with_standard("Rule A");
        laptop.tempa(&["clean"]).success();
        laptop.write(path, text);
        laptop.write("sub/file", "");
        sync(&laptop, harnesses);
        let hands_over = |folder: &str| {
            let start = json!({"session_id": folder, "cwd": laptop.path(folder)});
            laptop.hook_event("gemini-cli", "SessionStart", &start).stdout.contains("Rule A")
        };
        assert_eq!([".", "sub"].map(hands_over), [false, is_root_only], "{harnesses} {path}");
    }
}

#[test]
fn only_geminis_context_file_has_its_at_words_quoted() {
    let laptop = with_standard("Use @Test, not `@Ignore`.");
    sync(&laptop, "claude-code,gemini-cli");
    assert!(laptop.read("GEMINI.md").contains("Use `@Test`, not `@Ignore`."));
    assert!(laptop.read(".claude/rules/tempa-a.md").contains("Use @Test, not `@Ignore`."));
}

#[test]
fn a_single_context_file_name_is_left_as_it_is_and_the_note_says_what_follows() {
    let laptop = with_standard("Rule A");
    laptop.write("GEMINI.md", "Ours");
    laptop.write(".gemini/settings.json", r#"{"context": {"fileName": "GEMINI.md"}}"#);
    let report = sync(&laptop, "gemini-cli");
    assert!(report.contains("is not a list, so TEMPA.md cannot be added"), "{report}");
    assert!(!report.contains("the standards are in") && !laptop.path("TEMPA.md").exists());
    assert!(start_session(&laptop, "gemini-cli").stdout.contains("Rule A"));

    laptop.write(".gemini/settings.json", r#"{"context": {"fileName": "TEMPA.md"}}"#);
    sync(&laptop, "gemini-cli");
    assert!(laptop.read("TEMPA.md").contains("Rule A"));
    assert!(!start_session(&laptop, "gemini-cli").stdout.contains("Rule A"));
}

#[test]
fn a_gemini_folder_that_only_tempa_or_antigravity_made_is_no_sign_of_gemini() {
    let laptop = Laptop::with_config("permissions: {ask: ['Bash(git push:*)']}", &[]);
    let found = || {
        let report = laptop.tempa(&["setup", "--harness", "gemini-cli", "--json"]).json();
        report["harnesses"][0]["found"].clone()
    };
    laptop.write("~/.gemini/antigravity-ide/state", "");
    laptop.tempa(&["setup", "--harness", "gemini-cli,antigravity", "--yes"]).success();
    sync(&laptop, "all");
    assert_eq!(found(), json!([]));
    laptop.write("~/.gemini/installation_id", "");
    assert_eq!(found(), json!(["~/.gemini"]));
}

#[test]
fn codex_is_handed_the_standards_when_its_config_keeps_the_file_from_the_model() {
    let laptop = with_standard("Rule A");
    let level = |level| format!("[projects.{}]\ntrust_level = '{level}'\n", json!(laptop.repo));
    let limit = |bytes: u32| format!("project_doc_max_bytes = {bytes}\n");
    laptop.tempa(&["clean"]).success();
    for (user, project, hands_over) in [
        (level("trusted"), String::new(), false),
        (level("untrusted"), String::new(), true),
        (limit(50), String::new(), true),
        (limit(5000), String::new(), false),
        (level("trusted"), limit(50), true),
        (limit(50) + &level("trusted"), limit(5000), false),
        (limit(50), limit(5000), true),
    ] {
        laptop.write("~/.codex/config.toml", &user);
        laptop.write(".codex/config.toml", &project);
        sync(&laptop, "codex,cursor");
        let handed_over = start_session(&laptop, "codex").stdout.contains("Rule A");
        assert_eq!(handed_over, hands_over, "{user} {project}");
        let read_by_cursor = ["AGENTS.md", ".cursor/rules/tempa-a.mdc"];
        assert_eq!(read_by_cursor.iter().filter(|path| laptop.path(path).exists()).count(), 1);
    }
}

#[test]
fn a_command_stays_manual_as_a_skill_and_its_inline_shell_is_noted() {
    let manual = "---\ndisable-model-invocation: true\n---\nStatus: !`git status`";
    let files = [("commands/go.md", manual), ("commands/plain.md", "Say `hi!` or `ho`")];
    for (harness, skills) in [
        ("codex", Some(".agents")),
        ("copilot", Some(".github")),
        ("antigravity", Some(".agents")),
        ("gemini-cli", None),
        ("cursor", None),
    ] {
        let laptop = Laptop::with_config("commands: {add: [go, plain]}", &files);
        assert!(!sync(&laptop, "claude-code").contains("is not run here"));
        let report = sync(&laptop, harness);
        assert!(report.contains("command go: !`...` is not run here"), "{report}");
        assert!(!report.contains("command plain:"), "{report}");
        assert_eq!(report.contains("dropped disable-model-invocation"), skills.is_none());
        if let Some(folder) = skills {
            let skill = laptop.read(&format!("{folder}/skills/tempa-go/SKILL.md"));
            assert!(skill.contains("\ndisable-model-invocation: true\n"), "{skill}");
        }
    }
}

/// The rule of each finding shows which server the call was taken for.
#[test]
fn cursors_mcp_server_is_known_by_its_address_or_launch_line() {
    let laptop = Laptop::with_config("permissions: {deny: [mcp__db, mcp__web, mcp__docs]}", &[]);
    let servers = |servers: Value| json!({"mcpServers": servers}).to_string();
    laptop.write(
        "~/.cursor/mcp.json",
        &servers(json!({
            "db": {"command": "npx", "args": ["-y", "db-server"]},
            "web": {"url": "https://mcp.example.com/"},
        })),
    );
    laptop.write(
        ".cursor/mcp.json",
        &servers(json!({"docs": {"command": "npx", "args": ["${workspaceFolder}/docs.js"]}})),
    );
    for (key, value, expected) in [
        ("command", "npx -y db-server".to_owned(), Some("db")),
        ("url", "https://mcp.example.com".to_owned(), Some("web")),
        ("command", format!("npx {}", laptop.path("docs.js").display()), Some("docs")),
        ("command", "npx".to_owned(), None),
        ("url", "https://other.example.com".to_owned(), None),
    ] {
        let call = json!({"tool_name": "query", "tool_input": "{}", key: value});
        let answer = send(&laptop, "cursor", cursor(&laptop, "beforeMCPExecution", call)).stdout;
        let is_named = |name: &&str| answer.contains(&format!("match mcp__{name}"));
        assert_eq!(["db", "web", "docs"].into_iter().find(is_named), expected, "{value}: {answer}");
    }
}

#[test]
fn claude_codes_entry_stands_back_in_cursor_only_for_an_entry_that_is_there() {
    let laptop = Laptop::with_config(
        "standards: {add: [a]}, permissions: {deny: ['mcp__db__drop']}",
        &[("standards/a.md", "Rule A")],
    );
    let through = |entry: &str, event, fields| {
        laptop.hook_event(entry, event, &cursor(&laptop, event, fields).1).success()
    };
    let judges = |entry| {
        is_denied(&through(entry, "preToolUse", json!({"tool_name": "MCP:drop", "tool_input": {}})))
    };
    let hands_over = |entry| {
        laptop.tempa(&["clean"]).success();
        through(entry, "sessionStart", json!({})).stdout.contains("Rule A")
    };
    laptop
        .write("~/.cursor/hooks.json", r#"{"hooks": {"beforeMCPExecution": [{"command": "x"}]}}"#);
    assert!(judges("claude-code") && judges("cursor") && hands_over("claude-code"));

    laptop.tempa(&["setup", "--harness", "cursor", "--yes"]).success();
    assert!(!judges("claude-code") && !judges("cursor"));
    assert!(!hands_over("claude-code") && hands_over("cursor"));
}

#[test]
fn a_file_tool_with_undocumented_arguments_meets_the_rules_on_paths() {
    let laptop = Laptop::with_config("permissions: {deny: ['Edit(./locked.txt)']}", &[]);
    for (harness, tool, key) in [
        ("cursor", "Write", "destination"),
        ("cursor", "EditNotebook", "target_notebook"),
        ("antigravity", "write_file", "TargetFile"),
        ("antigravity", "write_file", "destination"),
        ("antigravity", "sed_file", "TargetFile"),
        ("antigravity", "delete_file", "AbsolutePath"),
    ] {
        let denies =
            |input| is_denied(&send(&laptop, harness, tool_call(&laptop, harness, tool, input)));
        let at = |path: &str| denies(json!({key: laptop.path(path), "content": "locked.txt"}));
        let paths = ["a.txt", "locked.txt", "~/.tempa/source.json"];
        assert_eq!(paths.map(at), [false, true, true], "{harness} {tool} {key}");
        assert!(denies(Value::Null));
    }
}

#[test]
fn an_agents_md_that_leads_out_of_the_repo_or_is_private_is_not_copied() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let set_mode = |path, mode| std::fs::set_permissions(path, PermissionsExt::from_mode(mode));
    for (target, mode, is_copied) in [
        ("notes.md", 0o644, true),
        ("notes.md", 0o600, false),
        ("~/notes.md", 0o644, false),
        (".git/notes.md", 0o644, false),
    ] {
        let laptop = with_standard("Rule A");
        laptop.write(target, "Private");
        set_mode(laptop.path(target), mode).unwrap();
        set_mode(laptop.repo.clone(), 0o755).unwrap();
        symlink(laptop.path(target), laptop.path("AGENTS.md")).unwrap();
        sync(&laptop, "codex");
        assert_eq!(laptop.path("AGENTS.override.md").exists(), is_copied, "{target} {mode:o}");
        assert_eq!(start_session(&laptop, "codex").stdout.contains("Rule A"), !is_copied);
    }
}

#[test]
fn an_agents_disallowed_tools_are_withheld_wherever_tools_can_be_listed() {
    let files = [
        ("agents/a.md", "---\ndisallowedTools: Write, Edit, NotebookEdit, Bash\n---\nRead."),
        ("agents/b.md", "---\ntools: Read, Bash\ndisallowedTools: [Bash]\n---\nRead."),
    ];
    for (harness, path, kept, withheld) in [
        ("gemini-cli", ".gemini/agents/tempa-*.md", "read_file", ["replace", "run_shell"]),
        ("antigravity", ".agents/agents/tempa-*.md", "view_file", ["replace", "run_command"]),
        ("copilot", ".github/agents/tempa-*.agent.md", "\"Read\"", ["Edit", "Bash"]),
        ("cursor", ".cursor/agents/tempa-*.md", "readonly: true", ["Edit", "Bash"]),
    ] {
        let laptop = Laptop::with_config("agents: {add: [a, b]}", &files);
        laptop.tempa(&["clean"]).success();
        sync(&laptop, harness);
        for agent in ["a", "b"].map(|name| laptop.read(&path.replace('*', name))) {
            assert!(agent.contains(kept), "{agent}");
            assert!(!withheld.iter().any(|tool| agent.contains(tool)), "{agent}");
        }
    }
}

#[test]
fn a_skills_description_is_cut_to_what_copilot_loads() {
    let text = |length| format!("---\ndescription: {}\n---\nGo.", "é".repeat(length));
    let (skill, command) = (text(1100), text(1000));
    let laptop = Laptop::with_config(
        "skills: {add: [a]}, commands: {add: [b]}",
        &[("skills/a/SKILL.md", &skill), ("commands/b.md", &command)],
    );
    assert!(sync(&laptop, "copilot").contains("skill a: its description is cut"));
    for name in ["a", "b"] {
        let skill = laptop.read(&format!(".github/skills/tempa-{name}/SKILL.md"));
        let description = skill.lines().find_map(|line| line.strip_prefix("description: "));
        assert_eq!(description.unwrap().chars().count(), 1024, "{skill}");
    }
}

#[test]
fn a_standard_with_only_apply_to_keeps_its_scope_in_claude_code() {
    let laptop = with_standard("---\napplyTo: '**/*.ts,*.js'\n---\nRule A");
    sync(&laptop, "claude-code");
    assert!(laptop.read(".claude/rules/tempa-a.md").contains(r#"paths: ["**/*.ts","*.js"]"#));
}
