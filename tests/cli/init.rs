use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::Laptop;
use crate::{POLICY, USES_POLICY};

#[test]
fn one_command_governs_a_repo_and_git_sees_nothing() {
    let laptop = Laptop::new();
    insta::assert_snapshot!(laptop.tempa(&["init", "--harness", "claude-code", "--yes"]));
    assert_eq!(laptop.git_status(), "");
    assert_eq!(laptop.path("~/.tempa").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(
        laptop.path("~/.tempa/local.key").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
}

#[test]
fn without_consent_no_harness_settings_change() {
    let laptop = Laptop::new();
    laptop.write("~/.claude/settings.json", "{}");
    let before = laptop.snapshot("~/.claude");
    for arguments in [&["init"][..], &["init", "--harness", "claude-code"]] {
        assert!(laptop.tempa(arguments).success().stdout.contains("Claude Code is not connected"));
        assert_eq!(laptop.snapshot("~/.claude"), before);
    }
}

#[test]
fn yes_connects_only_what_is_found() {
    let laptop = Laptop::new();
    assert!(
        laptop.tempa(&["init", "--yes"]).success().stdout.contains("No coding agent was found")
    );
    assert!(!laptop.path("~/.claude").exists());

    laptop.write("~/elsewhere/settings.json", "{\"theme\": \"dark\"}");
    laptop
        .run(
            laptop
                .command(crate::support::TEMPA, &["init", "--yes"])
                .env("CLAUDE_CONFIG_DIR", laptop.path("~/elsewhere")),
        )
        .success();
    let settings = laptop.read_json("~/elsewhere/settings.json");
    assert_eq!(
        (&settings["theme"], settings["hooks"]["PreToolUse"].as_array().unwrap().len()),
        (&json!("dark"), 1)
    );
}

#[test]
fn the_installed_entry_runs_from_an_awkward_home_and_is_added_once() {
    let laptop = Laptop::with_home("dév's \"home\" $x");
    for _ in 0..2 {
        laptop.tempa(&["init", "--harness", "claude-code", "--yes"]).success();
        // Even with its records gone, Tempa knows its own entries.
        std::fs::remove_dir_all(laptop.path("~/.tempa/connections")).unwrap();
    }
    let groups = laptop.read_json("~/.claude/settings.json")["hooks"]["PreToolUse"].clone();
    assert_eq!(groups.as_array().unwrap().len(), 1);
    let entry = &groups[0]["hooks"][0];
    assert_eq!(
        (&entry["command"], &entry["onFailure"]),
        (&json!(laptop.path("~/.tempa/bin/tempa")), &json!("block"))
    );

    let arguments: Vec<_> =
        entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
    let payload = laptop.claude_payload(
        "PreToolUse",
        json!({"tool_name": "Bash", "tool_input": {"command": "git push -f"}}),
    );
    let answer = laptop.run_with_input(
        &mut laptop.command(entry["command"].as_str().unwrap(), &arguments),
        payload.to_string().as_bytes(),
    );
    assert_eq!(answer.claude_decision(), "deny");
}

#[test]
fn broken_settings_are_named_and_left_alone() {
    let laptop = Laptop::new();
    laptop.write("~/.claude/settings.json", "{\"theme\": ");
    let run = laptop.tempa(&["init", "--yes"]);
    assert_eq!(run.code, 1);
    assert!(
        run.stderr.contains("~/.claude/settings.json was left alone, since it is not valid JSON"),
        "{run}"
    );
    assert_eq!(laptop.read("~/.claude/settings.json"), "{\"theme\": ");
}

#[test]
fn running_it_again_keeps_the_config_in_force_and_its_edits() {
    let laptop = Laptop::governed();
    laptop.write("~/.tempa/local/standards/git.md", "Our own rules.");
    laptop.tempa(&["init"]).success();
    assert!(laptop.read(".claude/rules/tempa-git.md").contains("Our own rules."));

    laptop.configure(USES_POLICY, &[POLICY]);
    laptop.tempa(&["init", "--config", "../config"]).success();
    laptop.tempa(&["init"]).success();
    assert_eq!(laptop.check("danger"), "deny");
}

#[test]
fn a_config_with_errors_changes_nothing() {
    let laptop = Laptop::governed();
    laptop.configure("standards: {add: [missing]}", &[]);
    let before = laptop.snapshot("~/");
    let run = laptop.tempa(&["init", "--config", "../config", "--yes"]);
    assert!(
        run.code == 1
            && run.stderr.contains("tenant.yaml:2:30: error: there is no standard `missing`"),
        "{run}"
    );
    assert_eq!(laptop.tempa(&["init", "--config", "../nowhere"]).code, 2);
    assert_eq!(laptop.snapshot("~/"), before);
}

#[test]
fn a_config_that_is_out_of_reach_is_never_swapped_for_the_starter() {
    let laptop = Laptop::with_config("", &[]);
    std::fs::rename(laptop.path("~/config"), laptop.path("~/unmounted")).unwrap();
    assert!(laptop.tempa(&["init"]).stderr.contains("~/config"));
    laptop.write("~/.tempa/source.json", "{");
    assert!(laptop.tempa(&["init"]).stderr.contains("tempa init --config DIR"));
    assert!(!laptop.path("~/.tempa/local").exists());
    laptop.tempa(&["init", "--config", "../unmounted"]).success();
}
