use serde_json::json;

use crate::codecs::{is_denied, send, shell_call, start_session, tool_call};
use crate::support::{Laptop, Run};
use crate::{POLICY, USES_POLICY};

fn approval_id(run: &Run) -> String {
    run.stdout.split("tempa approve ").nth(1).unwrap_or_else(|| panic!("{run}"))[..8].to_owned()
}

fn approve(laptop: &Laptop, run: &Run) -> Run {
    laptop.tempa_on_terminal(&["approve", &approval_id(run)], "y\n").success()
}

#[test]
fn that_exact_call_in_that_folder_passes_once() {
    let laptop = Laptop::with_config(USES_POLICY, &[POLICY]);
    let call = |id: &str, folder: &str, command: &str| {
        let (event, mut payload) = shell_call(&laptop, "codex", command);
        (payload["tool_use_id"], payload["cwd"]) = (json!(id), json!(laptop.path(folder)));
        send(&laptop, "codex", (event, payload))
    };
    let shown = approve(&laptop, &call("1", "a", "risky '\u{1b}[2K'")).stdout;
    assert!(shown.contains("| risky '\\u{1b}[2K'") && shown.contains("~/repo/a"), "{shown}");

    approve(&laptop, &call("2", "a", "risky"));
    let tries = [
        ("3", "b", "risky"),
        ("4", "a", "risky x"),
        ("5", "a", "risky"),
        ("5", "a", "risky"),
        ("6", "a", "risky"),
    ];
    assert_eq!(
        tries.map(|(id, folder, command)| is_denied(&call(id, folder, command))),
        [true, true, false, false, true]
    );
}

#[test]
fn only_a_yes_on_a_terminal_approves_and_only_for_ten_minutes() {
    let laptop = Laptop::with_config(USES_POLICY, &[POLICY]);
    let call = || send(&laptop, "gemini-cli", shell_call(&laptop, "gemini-cli", "risky"));
    let id = approval_id(&call());
    assert!(laptop.tempa(&["approve", &id]).stderr.contains("not a terminal"));
    assert_eq!(laptop.tempa_on_terminal(&["approve", &id], "\n").code, 1);
    assert!(laptop.tempa(&["approve", "../source"]).stderr.contains("no call is waiting"));
    assert!(is_denied(&call()));

    for (shift, is_too_far) in [(-540, false), (-600, true), (3600, true)] {
        laptop.tempa_on_terminal(&["approve", &id], "yes\n").success();
        let file = format!("~/.tempa/approvals/{id}.json");
        let mut record = laptop.read_json(&file);
        record["state"]["approved"]["at"] =
            json!(record["state"]["approved"]["at"].as_i64().unwrap() + shift);
        laptop.write(&file, &record.to_string());
        assert_eq!(is_denied(&call()), is_too_far, "{shift}");
    }
}

#[test]
fn an_approval_lifts_no_deny_and_serves_one_of_many_calls_at_once() {
    let laptop = Laptop::with_config(USES_POLICY, &[POLICY]);
    let call = || send(&laptop, "codex", shell_call(&laptop, "codex", "risky"));
    approve(&laptop, &call());
    let rules = laptop.read("~/config/policies/p/rules.rego");
    laptop.write("~/config/policies/p/rules.rego", &rules.replace("\"ask\"", "\"deny\""));
    laptop.tempa(&["sync"]).success();
    assert!(is_denied(&call()));

    laptop.write("~/config/policies/p/rules.rego", &rules);
    laptop.tempa(&["sync"]).success();
    let runs = std::thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(call)).map(|thread| thread.join().unwrap())
    });
    assert_eq!(runs.iter().filter(|run| !is_denied(run)).count(), 1);
}

#[test]
fn cursors_two_reports_share_one_approval() {
    let laptop = Laptop::with_config(USES_POLICY, &[POLICY]);
    let general = || {
        send(&laptop, "cursor", tool_call(&laptop, "cursor", "Shell", json!({"command": "risky"})))
    };
    let special = || send(&laptop, "cursor", shell_call(&laptop, "cursor", "risky"));
    approve(&laptop, &general());
    assert_eq!(
        [general(), special(), general(), special()].map(|run| is_denied(&run)),
        [false, false, true, true]
    );
}

#[test]
fn a_plain_command_is_left_to_a_prompt_rule_that_the_harness_has_loaded() {
    for harness in ["codex", "gemini-cli"] {
        let laptop = Laptop::with_config("permissions: {ask: ['Bash(git push:*)']}", &[]);
        let trust = format!("[projects.{}]\ntrust_level = \"trusted\"\n", json!(laptop.repo));
        let is_left = |command| {
            send(&laptop, harness, shell_call(&laptop, harness, command)).stdout.is_empty()
        };

        laptop.write("~/.codex/config.toml", &trust);
        start_session(&laptop, harness);
        assert!(!is_left("git push"), "{harness} has not read a file that came with this session");
        start_session(&laptop, harness);
        assert_eq!(
            ["git push origin main", "X=1 git push", "git push > log", "git -C . push"]
                .map(is_left),
            [true, false, false, false]
        );

        if harness == "codex" {
            let (event, mut without_prompts) = shell_call(&laptop, harness, "git push");
            without_prompts["permission_mode"] = json!("bypassPermissions");
            assert!(is_denied(&send(&laptop, harness, (event, without_prompts))));
            laptop.write("~/.codex/config.toml", &trust.replace("trusted", "untrusted"));
            start_session(&laptop, harness);
            assert!(!is_left("git push"));
        }
    }
}

#[test]
fn a_call_that_does_not_run_sets_no_flags_and_shows_among_the_denied() {
    let rules = r#"package p

decisions contains {"action": "ask", "flags": [{"name": "tested"}]} if input.call.program == "slow-tests"

decisions contains {"flags": [{"name": "tested"}]} if input.call.program == "tests"

decisions contains {"action": "deny"} if input.call.program == "danger"

decisions contains {"action": "deny"} if {
	input.call.program == "ship"
	not input.session_flags.tested
}
"#;
    let laptop = Laptop::with_config(USES_POLICY, &[(POLICY.0, rules)]);
    let call = |command: &str| send(&laptop, "codex", shell_call(&laptop, "codex", command));
    call("tests && danger");
    let held = call("slow-tests");
    assert!(is_denied(&call("ship")));
    assert!(
        laptop
            .tempa(&["log", "--denied"])
            .stdout
            .contains(&format!("tempa approve {}", approval_id(&held)))
    );

    approve(&laptop, &held);
    assert!(!is_denied(&call("slow-tests")) && !is_denied(&call("ship")));
}

#[test]
fn a_damaged_record_is_mended_by_making_the_call_again() {
    let laptop = Laptop::with_config("permissions: {ask: ['Bash(make:*)']}", &[]);
    let call = || send(&laptop, "cursor", shell_call(&laptop, "cursor", "make"));
    let id = approval_id(&call());
    laptop.write(&format!("~/.tempa/approvals/{id}.json"), "{");
    let run = laptop.tempa(&["approve", &id]);
    assert!(run.code == 1 && run.stderr.contains("make the call again"), "{run}");
    approve(&laptop, &call());
    assert!(!is_denied(&call()));
}

#[test]
fn antigravity_holds_an_ask_when_it_would_approve_its_own_prompt() {
    let laptop = Laptop::with_config(crate::USES_POLICY, &[crate::POLICY]);
    let call = json!({"conversationId": "s", "workspacePaths": [laptop.repo], "toolCall": {"name": "run_command", "args": {"CommandLine": "risky"}}});
    let answer = || laptop.hook_event("antigravity", "PreToolUse", &call).json();
    assert_eq!(answer()["decision"], "force_ask");
    let settings = r#"{"toolPermission": "always-proceed"}"#;
    laptop.write("~/.gemini/antigravity-cli/settings.json", settings);
    assert_eq!(answer()["decision"], "deny");
    assert!(answer()["reason"].as_str().unwrap().contains("tempa approve"));
}
