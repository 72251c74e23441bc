//! One config gives the same verdicts in every harness, each in the form that it obeys.
//! Antigravity's and Cursor's payloads here follow their documentation, not the real programs.

use serde_json::{Value, json};

use crate::support::{Laptop, Run, TEMPA};
use crate::{POLICY, USES_POLICY};

pub const HARNESSES: [&str; 6] =
    ["claude-code", "codex", "gemini-cli", "copilot", "antigravity", "cursor"];

/// The event's name and the payload with which `harness` reports a call to `tool`.
pub fn tool_call(
    laptop: &Laptop,
    harness: &str,
    tool: &str,
    input: Value,
) -> (&'static str, Value) {
    let cwd = &laptop.repo;
    let usual = |event| {
        (
            event,
            json!({"hook_event_name": event, "session_id": "s1", "cwd": cwd, "tool_name": tool, "tool_input": input}),
        )
    };
    match harness {
        "claude-code" | "codex" => usual("PreToolUse"),
        "gemini-cli" => usual("BeforeTool"),
        "copilot" => (
            "preToolUse",
            json!({"sessionId": "s1", "cwd": cwd, "toolName": tool, "toolArgs": input}),
        ),
        "antigravity" => (
            "PreToolUse",
            json!({"conversationId": "s1", "workspacePaths": [cwd], "toolCall": {"name": tool, "args": input}}),
        ),
        _ => cursor(
            laptop,
            "preToolUse",
            json!({"tool_name": tool, "tool_input": input, "cwd": cwd}),
        ),
    }
}

pub fn cursor(laptop: &Laptop, event: &'static str, fields: Value) -> (&'static str, Value) {
    let common = json!({"hook_event_name": event, "conversation_id": "s1", "generation_id": "g1", "cursor_version": "3.0", "workspace_roots": [laptop.repo]});
    (
        event,
        common
            .as_object()
            .into_iter()
            .chain(fields.as_object())
            .flatten()
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect(),
    )
}

pub fn shell_call(laptop: &Laptop, harness: &str, command: &str) -> (&'static str, Value) {
    match harness {
        "antigravity" => tool_call(
            laptop,
            harness,
            "run_command",
            json!({"CommandLine": command, "Cwd": laptop.repo}),
        ),
        "cursor" => {
            cursor(laptop, "beforeShellExecution", json!({"command": command, "cwd": laptop.repo}))
        }
        "gemini-cli" => {
            tool_call(laptop, harness, "run_shell_command", json!({"command": command}))
        }
        "copilot" => tool_call(laptop, harness, "bash", json!({"command": command})),
        _ => tool_call(laptop, harness, "Bash", json!({"command": command})),
    }
}

pub fn start_session(laptop: &Laptop, harness: &str) -> Run {
    let payload = json!({"session_id": "s1", "sessionId": "s1", "conversationId": "s1", "cwd": laptop.repo, "workspacePaths": [laptop.repo], "source": "startup"});
    laptop.hook_event(harness, "SessionStart", &payload).success()
}

pub fn send(laptop: &Laptop, harness: &str, (event, payload): (&str, Value)) -> Run {
    laptop.hook_event(harness, event, &payload)
}

pub fn is_denied(run: &Run) -> bool {
    run.stdout.contains("\"deny\"")
}

#[test]
fn each_answer_has_the_form_that_its_harness_obeys() {
    let laptop =
        Laptop::with_config(&format!("{USES_POLICY}, approve_allowed: {{value: true}}"), &[POLICY]);
    let mut answers = String::new();
    for harness in HARNESSES {
        let unreadable = laptop
            .run_with_input(&mut laptop.command(TEMPA, &["hook", "--harness", harness]), b"{");
        let runs = ["other", "fine", "risky", "danger"].map(|command| {
            (command, send(&laptop, harness, shell_call(&laptop, harness, command)))
        });
        for (command, run) in runs.into_iter().chain([("unreadable", unreadable)]) {
            // An approval's id depends on the laptop's folder.
            let id = run.stdout.split("tempa approve ").nth(1).map_or("ID", |rest| &rest[..8]);
            let stderr = if run.stderr.is_empty() { "" } else { ", reason on stderr" };
            answers += &format!(
                "{harness} {command}: exit {}{stderr}\n{}",
                run.code,
                run.stdout.replace(id, "ID")
            );
        }
    }
    insta::assert_snapshot!(answers);
}

#[test]
fn every_kind_of_tool_meets_the_same_rules() {
    let rules = "permissions: {deny: ['Read(secret.*)', 'Edit(locked/**)', 'WebFetch(domain:bad.test)', 'mcp__my-db__drop-*', 'Bash(danger:*)']}";
    let laptop = Laptop::with_config(rules, &[]);
    laptop.write("~/.copilot/mcp-config.json", r#"{"mcpServers": {"my": {}, "my-db": {}}}"#);
    let patch =
        "*** Begin Patch\n*** Add File: a\n+x\n*** Update File: locked/a\n-x\n*** End Patch";
    let calls = [
        ("claude-code", "Grep", json!({"pattern": "x", "glob": "secret.*"})),
        ("claude-code", "MultiEdit", json!({"file_path": "locked/a", "edits": []})),
        ("claude-code", "PowerShell", json!({"command": "Get-Content secret.txt"})),
        ("codex", "apply_patch", json!({"command": patch})),
        ("codex", "view_image", json!({"path": "secret.png"})),
        ("codex", "mcp__my-db__drop-table", json!({})),
        ("gemini-cli", "read_file", json!({"file_path": "secret.txt"})),
        ("gemini-cli", "read_many_files", json!({"include": ["a", "secret.txt"]})),
        (
            "gemini-cli",
            "replace",
            json!({"file_path": "locked/a", "old_string": "a", "new_string": "b"}),
        ),
        ("gemini-cli", "run_shell_command", json!({"command": "touch a", "dir_path": "locked"})),
        (
            "gemini-cli",
            "web_fetch",
            json!({"prompt": "Compare https://a.test with (https://bad.test/x)."}),
        ),
        ("copilot", "view", json!({"path": "secret.txt"})),
        ("copilot", "grep", json!({"pattern": "x", "paths": ["src", "secret.txt"]})),
        ("copilot", "create", json!({"path": "locked/a", "file_text": ""})),
        ("copilot", "apply_patch", json!(patch)),
        ("copilot", "bash", json!(r#"{"command": "danger"}"#)),
        ("copilot", "my-db-drop-table", json!({})),
        ("antigravity", "view_file", json!({"AbsolutePath": laptop.path("secret.txt")})),
        (
            "antigravity",
            "multi_replace_file_content",
            json!({"TargetFile": laptop.path("locked/a"), "ReplacementChunks": []}),
        ),
        ("antigravity", "read_url_content", json!({"Url": "https://bad.test"})),
        ("antigravity", "manage_task", json!({"Action": "send_input", "Input": "danger\n"})),
        (
            "antigravity",
            "call_mcp_tool",
            json!({"ServerName": "my-db", "ToolName": "drop-table", "Arguments": "{}"}),
        ),
        ("cursor", "Shell", json!({"command": "danger"})),
        ("cursor", "Write", json!({"file_path": "locked/a", "content": ""})),
        ("cursor", "Delete", json!({"path": "locked/a"})),
    ];
    let mut payloads: Vec<_> = calls
        .into_iter()
        .map(|(harness, tool, input)| (harness, tool_call(&laptop, harness, tool, input)))
        .collect();
    let (event, mut gemini_mcp) =
        tool_call(&laptop, "gemini-cli", "mcp_my_db_drop_table", json!({}));
    gemini_mcp["mcp_context"] = json!({"server_name": "my-db", "tool_name": "drop-table"});
    payloads.extend([
        ("gemini-cli", (event, gemini_mcp)),
        ("cursor", cursor(&laptop, "beforeReadFile", json!({"file_path": "secret.txt", "content": "x"}))),
        ("cursor", cursor(&laptop, "beforeMCPExecution", json!({"tool_name": "drop-table", "tool_input": "{}", "mcp_server_name": "my-db", "command": "serve"}))),
    ]);
    for (harness, (event, payload)) in payloads {
        let run = laptop.hook_event(harness, event, &payload);
        assert!(
            is_denied(&run) && run.stdout.contains("Your company does not allow"),
            "{harness} {payload}: {run}"
        );
        let harmless = ["secret", "locked", "bad.", "drop", "danger"]
            .iter()
            .fold(payload.to_string(), |text, word| text.replace(word, "plain"));
        let run =
            laptop.hook_event(harness, event, &serde_json::from_str(&harmless).unwrap()).success();
        assert!(
            ["", "{\"permission\":\"allow\"}\n"].contains(&run.stdout.as_str()),
            "{harness} {harmless}: {run}"
        );
    }
}

#[test]
fn events_that_decide_nothing_get_their_neutral_answer_with_or_without_a_name() {
    let laptop = Laptop::new();
    for (harness, payload, expected) in [
        ("codex", json!({"hook_event_name": "UserPromptSubmit", "prompt": "x"}), ""),
        ("codex", json!({"hook_event_name": "SessionEnd"}), ""),
        ("gemini-cli", json!({"hook_event_name": "AfterAgent"}), ""),
        ("copilot", json!({"stopReason": "end_turn"}), ""),
        (
            "copilot",
            json!({"toolName": "bash", "toolArgs": {"command": "x"}, "toolResult": {}}),
            "",
        ),
        ("antigravity", json!({"conversationId": "s", "invocationNum": 3}), "{}\n"),
        ("antigravity", json!({"conversationId": "s", "stepIdx": 1, "error": ""}), "{}\n"),
        (
            "antigravity",
            json!({"conversationId": "s", "terminationReason": "NO_TOOL_CALL", "error": ""}),
            "{}\n",
        ),
        ("cursor", json!({"hook_event_name": "beforeSubmitPrompt"}), "{\"continue\":true}\n"),
        ("cursor", json!({"hook_event_name": "subagentStart"}), "{\"permission\":\"allow\"}\n"),
        ("cursor", json!({"hook_event_name": "stop"}), "{}\n"),
    ] {
        assert_eq!(
            laptop.hook(harness, &payload).success().stdout,
            expected,
            "{harness} {payload}"
        );
    }
}

#[test]
fn cursor_gets_its_own_answer_from_claude_codes_entry_and_each_call_counts_once() {
    let laptop = Laptop::with_config(USES_POLICY, &[POLICY]);
    for _call in 0..2 {
        let general = || tool_call(&laptop, "cursor", "Shell", json!({"command": "fine"}));
        let through_claude = laptop.hook_event("claude-code", "PreToolUse", &general().1);
        assert_eq!(through_claude.success().json(), json!({"permission": "allow"}));
        send(&laptop, "cursor", general()).success();
        send(&laptop, "cursor", shell_call(&laptop, "cursor", "fine")).success();
    }
    assert_eq!(
        laptop.tempa(&["log", "--json"]).stdout.matches("\"harness\":\"cursor\"").count(),
        2
    );

    let mut without_arguments = laptop.command(TEMPA, &[]);
    without_arguments
        .env("CURSOR_PROJECT_DIR", &laptop.repo)
        .env("CLAUDE_PROJECT_DIR", &laptop.repo);
    let marked = format!("\u{feff}{}", shell_call(&laptop, "cursor", "danger").1);
    assert_eq!(
        laptop.run_with_input(&mut without_arguments, marked.as_bytes()).success().json()["permission"],
        "deny"
    );
}

#[test]
fn standards_are_handed_over_only_when_their_files_came_too_late() {
    for harness in &HARNESSES[1..] {
        let laptop = Laptop::with_config("standards: {add: [a]}", &[("standards/a.md", "Rule A")]);
        laptop.tempa(&["clean"]).success();
        assert!(start_session(&laptop, harness).stdout.contains("Rule A"), "{harness}");
        assert!(!start_session(&laptop, harness).stdout.contains("Rule A"), "{harness}");
        laptop.write("~/config/standards/a.md", "Rule B");
        assert!(start_session(&laptop, harness).stdout.contains("Rule B"), "{harness}");
        assert_eq!(laptop.git_status(), "");
    }
}

#[test]
fn antigravitys_first_turn_stands_in_for_a_session_start_once() {
    let laptop = Laptop::with_config("standards: {add: [a]}", &[("standards/a.md", "Rule A")]);
    let turn = || {
        laptop
            .hook_event(
                "antigravity",
                "PreInvocation",
                &json!({"conversationId": "c", "workspacePaths": [], "invocationNum": 0}),
            )
            .success()
            .json()
    };
    assert!(
        turn()["injectSteps"][0]["systemMessage"]["systemMessage"]
            .as_str()
            .unwrap()
            .contains("Rule A")
    );
    assert_eq!(turn(), json!({}));
}
