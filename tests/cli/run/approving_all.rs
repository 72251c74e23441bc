//! Cursor and Antigravity, whose flags approve every tool. Scripts print their documented events.

use serde_json::json;

use super::{Events, run};
use crate::support::Laptop;

/// Each one's id, its program, and the flag that approves its tools.
const CURSOR: [&str; 3] = ["cursor", "cursor-agent", "--force"];
const ANTIGRAVITY: [&str; 3] = ["antigravity", "agy", "--dangerously-skip-permissions"];

/// With no other harness on the `PATH`.
fn laptop([id, program, _]: [&str; 3]) -> Laptop {
    let laptop = super::laptop(None);
    let script = format!("{}/tests/cli/run/{program}.sh", env!("CARGO_MANIFEST_DIR"));
    std::os::unix::fs::symlink(script, laptop.root.join("bin").join(program)).unwrap();
    laptop.write("~/skipped", "");
    laptop.tempa(&["setup", "--harness", id, "--yes"]).success();
    std::fs::remove_file(laptop.root.join("bin/claude")).unwrap();
    laptop
}

fn go(laptop: &Laptop, agent: &str) -> Events {
    run(laptop, &["run", "Go", "--files-allowed=one"], agent)
}

/// For each start of the program, whether it had the `flag`.
fn starts_with_flag(laptop: &Laptop, flag: &str) -> Vec<bool> {
    laptop.read("~/flags").lines().map(|flags| flags.contains(flag)).collect()
}

#[test]
fn a_run_is_rehearsed_and_then_kept_to_its_files() {
    for harness @ [id, _, flag] in [CURSOR, ANTIGRAVITY] {
        let laptop = laptop(harness);
        let agent = "try 'touch two'; try 'touch one'; try 'echo hi'; try 'echo hi'";
        let events = go(&laptop, agent).ended("success", "");
        assert_eq!(events.each("session", "harness"), json!([id]));
        assert_eq!(events.each("tool-result", "ok"), json!([false, true, true, true]));
        assert_eq!(events.each("tool-result", "output"), json!(["Refused", "", "hi", "hi"]));
        assert_eq!(events.each("message", "text"), json!(["Done."]));
        assert_eq!((events.result("turns"), events.result("denied")), (&json!(4), &json!(1)));
        assert_eq!(events.result("files_changed"), &json!(["one"]));
        assert_eq!(starts_with_flag(&laptop, flag), [false, true]);
    }
}

#[test]
fn no_tool_is_approved_until_the_hook_has_heard_of_a_call() {
    for harness @ [_, _, flag] in [CURSOR, ANTIGRAVITY] {
        let laptop = laptop(harness);
        laptop.write("~/skipped", "preToolUse beforeShellExecution PreToolUse");
        go(&laptop, "try 'touch one'").ended("unguarded", "heard of no tool call");
        laptop.write("~/skipped", &(laptop.read("~/skipped") + " sessionStart SessionStart"));
        go(&laptop, "try 'touch one'").ended("unguarded", "did not report");
        assert_eq!(starts_with_flag(&laptop, flag), [false, false]);
    }
}

#[test]
fn a_read_or_a_second_report_does_not_cover_for_a_command_that_the_hook_missed() {
    for harness in [CURSOR, ANTIGRAVITY] {
        let agent = "look; try 'touch one'; act true; sleep 600";
        go(&laptop(harness), agent).ended("unguarded", "ran although");
    }
}

#[test]
fn a_fetch_has_to_be_named() {
    for harness in [CURSOR, ANTIGRAVITY] {
        let laptop = laptop(harness);
        assert_eq!(go(&laptop, "fetch").each("tool-call", "decision"), json!(["deny"]));
        let events = run(&laptop, &["run", "Go", "--allowed-tools=fetch"], "fetch");
        assert_eq!(events.each("tool-call", "decision"), json!(["allow"]));
    }
}

#[test]
fn cursor_is_not_forced_in_a_folder_that_it_does_not_trust() {
    let laptop = laptop(CURSOR);
    laptop.write("~/untrusted", "");
    go(&laptop, "try 'touch one'").ended("agent_failed", "Workspace Trust Required");
    assert_eq!(starts_with_flag(&laptop, "--force"), [false]);
}

#[test]
fn antigravity_gets_its_prompt_as_an_event_and_can_fail_with_exit_code_0() {
    let laptop = laptop(ANTIGRAVITY);
    let agent = r#"echo '{"event":"result","result":{"status":"ERROR","error":"No quota"}}'; exit"#;
    let events = go(&laptop, agent).ended("agent_failed", "No quota");
    let prompt = laptop.read(&events.kept("step-1/attempt-1/prompt.md"));
    let sent = json!({"event": "user", "message": {"content": prompt}});
    assert_eq!(laptop.read_json("~/prompt"), sent);
    assert!(laptop.read("~/flags").contains(&format!("--add-dir={}", laptop.repo.display())));
}
