use std::process::Command;

use serde_json::{Value, json};

use crate::agent::{self, Agent, event_stream, items, run, run_shell, text};
use crate::support::Laptop;

pub struct ClaudeCode;

impl Agent for ClaudeCode {
    const ID: &str = "claude-code";

    fn command(laptop: &Laptop, model_url: &str) -> Command {
        let mut claude = agent::start(
            laptop,
            "claude",
            &["-p", "Go.", "--permission-mode", "default", "--allowedTools", "Bash,Read"],
        );
        claude
            .env("ANTHROPIC_BASE_URL", model_url)
            .env("ANTHROPIC_API_KEY", "unused")
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        claude.env("CLAUDE_CODE_TMPDIR", laptop.root.join("tmp"));
        claude
    }

    fn shell_call(command: &str) -> (&'static str, Value) {
        ("Bash", json!({"command": command}))
    }

    fn tool_result(request: &Value) -> Option<String> {
        let mut blocks = items(&request["messages"]).flat_map(|message| items(&message["content"]));
        blocks.find(|block| block["type"] == "tool_result").map(|block| text(&block["content"]))
    }

    fn respond(call: Option<&(&str, Value)>) -> (&'static str, String) {
        let (block, delta, stop_reason) = match call {
            Some((name, input)) => (
                json!({"type": "tool_use", "id": "toolu_1", "name": name, "input": {}}),
                json!({"type": "input_json_delta", "partial_json": input.to_string()}),
                "tool_use",
            ),
            None => (
                json!({"type": "text", "text": ""}),
                json!({"type": "text_delta", "text": "Finished."}),
                "end_turn",
            ),
        };
        let usage = json!({"input_tokens": 1, "output_tokens": 1});
        event_stream(&[
            json!({"type": "message_start", "message": {"id": stop_reason, "role": "assistant", "model": "test", "content": [], "usage": usage}}),
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
            json!({"type": "content_block_delta", "index": 0, "delta": delta}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
            json!({"type": "message_stop"}),
        ])
    }
}

fn governed() -> Laptop {
    let laptop = agent::laptop();
    laptop.tempa(&["init", "--harness", ClaudeCode::ID, "--yes"]).success();
    laptop
}

#[test]
fn a_harmless_command_runs_and_the_model_gets_the_starters_assets() {
    let laptop = governed();
    let turn = run_shell::<ClaudeCode>(&laptop, "touch ../ran");
    assert!(laptop.path("~/ran").exists(), "{}", turn.tool_result);
    for expected in [
        "Never rewrite history",
        "Keep secrets out of code",
        "Never delete, skip or weaken",
        "tempa-fix-bug",
        "tempa-pull-request",
        "tempa-reviewer",
    ] {
        assert!(turn.first_request.contains(expected), "{expected}");
    }
    assert_eq!(laptop.git_status(), "");
}

#[test]
fn denied_and_asked_commands_do_not_run() {
    let laptop = governed();
    // Both are harmless here: there is no remote, and no such commit.
    for (command, rule) in [
        ("git push --force", "guard/force-push"),
        ("git reset --hard -q nothing-by-this-name", "guard/"),
    ] {
        let turn = run_shell::<ClaudeCode>(&laptop, &format!("touch ../ran; {command}"));
        assert!(
            turn.tool_result.contains(rule) && !laptop.path("~/ran").exists(),
            "{}",
            turn.tool_result
        );
    }
    assert_eq!(laptop.git_status(), "");
}

#[test]
fn the_read_tool_cannot_show_an_env_file() {
    let laptop = governed();
    laptop.write(".env", "NOT_A_SECRET=marmalade");
    let turn =
        run::<ClaudeCode>(&laptop, &("Read", json!({"file_path": laptop.path(".env")})), |_| {});
    assert!(
        turn.tool_result.contains("Tempa rule") && !turn.tool_result.contains("marmalade"),
        "{}",
        turn.tool_result
    );
}

#[test]
fn a_repo_never_synced_gets_its_standards_and_skills_in_its_first_request() {
    let laptop = governed();
    laptop.tempa(&["clean"]).success();
    let turn = run_shell::<ClaudeCode>(&laptop, "true");
    assert_eq!(turn.first_request.matches("Never rewrite history").count(), 1);
    assert!(turn.first_request.contains("tempa-fix-bug"));
    assert_eq!(laptop.git_status(), "");
}

#[test]
fn a_missing_binary_blocks_the_call() {
    let laptop = governed();
    std::fs::remove_file(laptop.path("~/.tempa/bin/tempa")).unwrap();
    let turn = run_shell::<ClaudeCode>(&laptop, "touch ../ran");
    assert!(!laptop.path("~/ran").exists(), "{}", turn.tool_result);
}
