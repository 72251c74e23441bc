//! Risk tiers: the bundled pack, and what the hooks make of it.

use serde_json::{Value, json};

use crate::support::{Laptop, Run};

const PACK: &str = "library: {add: [tempa/risk@1.0.0]}";

fn session(settings: &str) -> Laptop {
    let laptop = Laptop::with_config(settings, &[]);
    event(&laptop, "SessionStart", json!({"source": "startup"}));
    laptop
}

fn tiered() -> Laptop {
    session(&format!(
        "{PACK}, tier_checks: {{value: [make test, make lint]}}, risky_paths: {{value: [src/auth]}}"
    ))
}

fn event(laptop: &Laptop, name: &str, fields: Value) -> Run {
    laptop.hook("claude-code", &laptop.claude_payload(name, fields)).success()
}

fn edit(laptop: &Laptop, path: &str) -> Run {
    laptop.claude_tool("Write", json!({"file_path": laptop.path(path), "content": ""}))
}

fn end(laptop: &Laptop, command: &str, passes: bool) -> String {
    let name = if passes { "PostToolUse" } else { "PostToolUseFailure" };
    event(laptop, name, json!({"tool_name": "Bash", "tool_input": {"command": command}})).stdout
}

/// Gives what the agent is told afterwards.
fn run(laptop: &Laptop, command: &str, passes: bool) -> String {
    laptop.claude_shell(command).success();
    end(laptop, command, passes)
}

fn is_turned_back(laptop: &Laptop) -> bool {
    event(laptop, "Stop", json!({})).stdout.contains(r#""decision":"block""#)
}

fn shown(laptop: &Laptop, field: &str) -> Value {
    laptop.tempa(&["tier", "--json"]).success().json()[field].take()
}

#[test]
fn the_pack_needs_no_server_and_without_it_nothing_is_kept_or_held_up() {
    let laptop = tiered();
    assert!(laptop.read(".claude/rules/tempa-risk-routing.md").contains("tempa tier set N"));
    for skill in ["triage", "tier-0", "tier-1", "tier-2"] {
        assert!(
            laptop.read(&format!(".claude/skills/tempa-risk-{skill}/SKILL.md")).lines().count()
                < 50
        );
    }

    let laptop = session("risky_paths: {value: [src]}");
    let before = laptop.snapshot("~/.tempa/sessions");
    edit(&laptop, "src/a.rs");
    run(&laptop, "tempa tier set 2", true);
    assert!(!is_turned_back(&laptop));
    assert_eq!(laptop.snapshot("~/.tempa/sessions"), before);
    assert!(laptop.tempa(&["tier"]).stderr.contains("tempa/risk@1.0.0"));
    laptop.write(
        "~/other/tenant.yaml",
        "id: acme\nsettings: {risky_paths: {value: [src]}, tier_checks: {value: ['a && b']}}",
    );
    let said = laptop.admin(&["config", "validate", "../other"]).stdout;
    assert!(
        said.contains("`risky_paths` does nothing") && said.contains("one simple command"),
        "{said}"
    );
}

#[test]
fn an_agent_only_raises_the_tier_and_a_person_lowers_it() {
    let laptop = tiered();
    laptop.claude_shell("tempa tier set 1").success();
    assert_eq!(laptop.tempa(&["tier", "set", "1"]).success().stdout, "Tier 1.\n");
    let told = edit(&laptop, "src/auth/login.rs").success().stdout;
    assert!(told.contains("`src/auth` as risky") && told.contains("tier 2"), "{told}");
    assert_eq!(laptop.claude_shell("bash -c 'tempa tier --json set 0'").claude_decision(), "deny");
    assert_eq!(laptop.tempa(&["tier", "set", "0"]).code, 1);
    assert_eq!(laptop.tempa(&["tier", "set", "3"]).code, 2);
    assert_eq!(shown(&laptop, "tier"), 2);
    laptop.tempa_on_terminal(&["tier", "set", "0"], "").success();
    assert!(!is_turned_back(&laptop));
    laptop.claude_shell("echo x >> src/auth/login.rs").success();
    assert_eq!(shown(&laptop, "tier"), 2);
}

#[test]
fn failures_of_one_check_promote_and_then_stop_for_a_person() {
    let laptop = tiered();
    for (command, passes) in [
        ("make test", false),
        ("make lint", false),
        ("make test", true),
        ("make test A=1", false),
        ("make", false),
    ] {
        assert_eq!(run(&laptop, command, passes), "", "{command}");
    }
    // A second hook reports the same failure.
    assert_eq!(end(&laptop, "make test A=1", false), "");
    for expected in ["tier 1", "", "tier 2", "", "Stop here"] {
        let told = run(&laptop, "make test", false);
        assert!(
            told.contains(expected) && told.is_empty() == expected.is_empty(),
            "{expected}: {told}"
        );
    }
    assert_eq!(edit(&laptop, "a.rs").claude_decision(), "deny");
    laptop.claude_tool("Read", json!({"file_path": laptop.path("a.rs")})).success();
    assert_eq!(shown(&laptop, "stopped_by"), "make test");
    event(&laptop, "UserPromptSubmit", json!({"prompt": "Try the other way."}));
    edit(&laptop, "a.rs").success();
    assert_eq!(shown(&laptop, "tier"), 2);
}

#[test]
fn only_a_check_that_passed_after_the_last_edit_counts() {
    let laptop = tiered();
    laptop.tempa(&["tier", "set", "1"]).success();
    edit(&laptop, "docs/plans/one.md");
    edit(&laptop, "~/elsewhere.txt");
    assert_eq!(shown(&laptop, "checked"), true);
    edit(&laptop, "a.rs");
    assert!(laptop.claude_shell("make test | tail").stdout.contains("does not count"));
    for command in [
        "make test | tail",
        "make test --help",
        "echo make test",
        "make test && echo >a.rs",
        "cargo test",
    ] {
        run(&laptop, command, true);
    }
    laptop.claude_shell("make lint");
    edit(&laptop, "b.rs");
    end(&laptop, "make lint", true);
    laptop.claude_shell("make test");
    let response = json!({"backgroundTaskId": "b1"});
    event(
        &laptop,
        "PostToolUse",
        json!({"tool_name": "Bash", "tool_input": {"command": "make test"}, "tool_response": response}),
    );
    assert_eq!(shown(&laptop, "checked"), false);
    run(&laptop, "cd . && timeout 60 make test >log 2>&1", true);
    assert!(!is_turned_back(&laptop));
}

#[test]
fn a_patch_is_an_edit_and_asking_for_help_sets_no_tier() {
    let laptop = tiered();
    run(&laptop, "tempa tier set 2 --help", true);
    assert_eq!(shown(&laptop, "tier"), 0);
    run(&laptop, "tempa tier set 1 && git apply --check fix.diff && git stash list", true);
    assert!(!is_turned_back(&laptop));
    for command in [
        "git apply --check --apply fix.diff",
        "git merge --stat other",
        "git stash pop",
        "patch -p1 < fix.diff",
    ] {
        run(&laptop, command, true);
        assert!(is_turned_back(&laptop), "{command}");
        run(&laptop, "make test", true);
    }
}

#[test]
fn everyday_checks_count_and_a_list_of_tests_does_not() {
    let laptop = session(PACK);
    for (command, counts) in [
        ("go test ./... -run 'TestA|TestB'", true),
        ("set -euo pipefail; cargo test 2>&1 | tee test.log", true),
        ("cargo test && mkdir -p docs/plans", true),
        ("go test ./... -run 'TestA|TestB' | tail", false),
        ("cargo test -- --list", false),
        ("npm test -- --help", false),
        ("jest --listTests", false),
    ] {
        edit(&laptop, "a.rs");
        run(&laptop, command, true);
        assert_eq!(shown(&laptop, "checked"), counts, "{command}");
    }
}

#[test]
fn a_pass_in_a_chain_and_a_scratch_file_promote_nothing() {
    let laptop = session(&format!(
        "{PACK}, tier_checks: {{value: [make test, make lint]}}, risky_paths: {{value: ['*.sql']}}"
    ));
    run(&laptop, "make lint", false);
    run(&laptop, "make lint && make test", true);
    run(&laptop, "make lint", false);
    run(&laptop, "echo >/tmp/query.sql", true);
    assert_eq!(shown(&laptop, "tier"), 0);
}

#[test]
fn the_pack_needs_no_copy_and_a_negated_path_is_refused() {
    let laptop = Laptop::new();
    let validate = |path: &str| {
        let settings = format!("{PACK}, risky_paths: {{value: ['{path}']}}");
        laptop.write("config/tenant.yaml", &format!("id: acme\nsettings: {{{settings}}}"));
        laptop.admin(&["config", "validate", "config"])
    };
    let said = validate("src/auth").success().stdout;
    assert!(!said.contains("vendored"), "{said}");
    assert_eq!(validate("!src/auth/tests").code, 1);
}

#[test]
fn a_stop_is_turned_back_once_in_a_turn_and_never_in_observe_mode() {
    let laptop = session(PACK);
    edit(&laptop, "a.rs");
    assert!(!is_turned_back(&laptop), "tier 0");
    laptop.tempa(&["tier", "set", "1"]).success();
    let reason = event(&laptop, "Stop", json!({})).json()["reason"].take();
    // As the harnesses do that make a prompt of it.
    event(&laptop, "UserPromptSubmit", json!({"prompt": reason}));
    edit(&laptop, "a.rs");
    let second = event(&laptop, "Stop", json!({})).json();
    assert!(second["decision"].is_null() && second["systemMessage"].is_string(), "{second}");
    event(&laptop, "UserPromptSubmit", json!({"prompt": "What did you change?"}));
    assert!(!is_turned_back(&laptop));
    edit(&laptop, "a.rs");
    assert!(is_turned_back(&laptop));
    run(&laptop, "python -m pytest", true);
    assert_eq!(shown(&laptop, "checked"), true);

    let laptop = session(&format!("{PACK}, enforcement: {{value: observe}}"));
    laptop.tempa(&["tier", "set", "2"]).success();
    (0..3).for_each(|_| drop(run(&laptop, "pytest", false)));
    edit(&laptop, "a.rs").success();
    assert!(!is_turned_back(&laptop));
}

#[test]
fn cursor_and_antigravity_report_checks_and_are_turned_back_in_their_own_forms() {
    let laptop = Laptop::with_config(PACK, &[]);
    let cursor = |event: &str, command: &str, mut fields: Value| {
        let common = json!({"conversation_id": "c", "workspace_roots": [laptop.path("")], "tool_name": "Shell", "tool_input": {"command": command}});
        fields.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        laptop.hook_event("cursor", event, &fields).success().json()
    };
    cursor("preToolUse", "tempa tier set 1 && touch a.rs && echo >a.rs", json!({}));
    assert_eq!(cursor("stop", "", json!({"status": "aborted"})), json!({}));
    assert!(
        cursor("stop", "", json!({"status": "completed", "loop_count": 0}))["followup_message"]
            .is_string()
    );
    for (event, code, checked) in
        [("postToolUseFailure", 0, false), ("postToolUse", 1, false), ("postToolUse", 0, true)]
    {
        cursor("preToolUse", "pytest", json!({}));
        cursor(event, "pytest", json!({"tool_output": json!({"exitCode": code}).to_string()}));
        assert_eq!(shown(&laptop, "checked"), checked);
    }
    assert_eq!(shown(&laptop, "tier"), 2);

    let antigravity = |event: &str, command: &str, error: Option<&str>| {
        let call = json!({"name": "run_command", "args": {"CommandLine": command}});
        let payload = json!({"conversationId": "a", "workspacePaths": [laptop.path("")], "toolCall": call, "error": error});
        laptop.hook_event("antigravity", event, &payload).success().stdout
    };
    antigravity("PreToolUse", "tempa tier set 1 && echo >a.rs", None);
    assert!(antigravity("Stop", "", Some("")).contains(r#""decision":"continue""#));
    let turn =
        json!({"conversationId": "a", "workspacePaths": [laptop.path("")], "invocationNum": 0});
    laptop.hook_event("antigravity", "PreInvocation", &turn).success();
    antigravity("PreToolUse", "echo >a.rs", None);
    assert_eq!(antigravity("Stop", "", Some("")), "{}\n");
    for (error, checked) in [("exit status 1", false), ("", true)] {
        antigravity("PreToolUse", "pytest", None);
        antigravity("PostToolUse", "pytest", Some(error));
        assert_eq!(shown(&laptop, "checked"), checked);
    }
}

#[test]
fn a_diff_calls_fewer_risky_paths_and_other_checks_a_loosening() {
    let laptop = Laptop::new();
    for (folder, paths, checks) in [("old", "[a, b]", "[make test]"), ("new", "[a]", "['true']")] {
        let settings =
            format!("{PACK}, risky_paths: {{value: {paths}}}, tier_checks: {{value: {checks}}}");
        laptop.write(
            &format!("{folder}/tenant.yaml"),
            &format!("id: acme\nsettings: {{{settings}}}"),
        );
    }
    let said = laptop
        .admin(&["config", "diff", "new", "--against", "old"])
        .success()
        .stdout
        .to_lowercase();
    for change in ["`b` is no longer risky", "`tier_checks` goes from"] {
        assert!(
            said.lines().any(|line| line.contains(change) && line.contains("loosened")),
            "{said}"
        );
    }
}
