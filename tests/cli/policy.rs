use serde_json::json;

use crate::support::Laptop;
use crate::{POLICY, USES_POLICY};

#[test]
fn check_exits_0_with_any_decision_and_logs_nothing() {
    let laptop = Laptop::with_config(USES_POLICY, &[POLICY]);
    let check = |words: &[&str]| {
        laptop.tempa(&[&["policy", "check", "--json"], words].concat()).success().json()
    };
    assert_eq!(
        check(&["danger --now"]),
        json!({"decision": "deny", "reason": "Use fine instead.", "rules": ["p/danger"]})
    );
    assert_eq!(check(&["--", "risky", "--now"])["rules"], json!(["p/rules.rego:5"]));
    assert_eq!(
        check(&["echo", "a; danger"]),
        json!({"decision": "allow", "reason": "No rule objects.", "rules": []})
    );
    assert!(!laptop.path("~/.tempa/log").exists());
    assert_eq!(Laptop::new().tempa(&["policy", "check", "ls"]).code, 1);
}

#[test]
fn explain_shows_each_part_and_each_rule_with_its_place() {
    let laptop = Laptop::with_config(
        "policies: {bundles: [p]}, default_decision: {value: ask}, permissions: {ask: ['Bash(fine --all:*)']}",
        &[POLICY],
    );
    insta::assert_snapshot!(laptop.tempa(&[
        "policy",
        "check",
        "--explain",
        "fine --all | timeout 5 danger \"$(fine)\""
    ]));
}

#[test]
fn check_says_when_the_config_has_changed_since_the_profile() {
    let laptop = Laptop::with_config("", &[]);
    laptop.configure(USES_POLICY, &[POLICY]);
    let run = laptop.tempa(&["policy", "check", "danger"]).success();
    assert!(run.stdout.starts_with("allow") && run.stderr.contains("tempa sync"), "{run}");
}

#[test]
fn parse_prints_what_policies_read_and_fails_on_what_it_cannot_account_for() {
    let laptop = Laptop::with_config("wrappers: {value: [{program: with-db, operands: 1}]}", &[]);
    let parsed = laptop.tempa(&["policy", "parse", "with-db staging git push -f"]).success().json();
    let programs: Vec<_> = parsed
        .as_array()
        .unwrap()
        .iter()
        .map(|part| part["call"]["program"].as_str().unwrap())
        .collect();
    assert_eq!(programs, ["with-db", "git"]);

    let unclosed = Laptop::new().tempa(&["policy", "parse", "echo 'unclosed"]);
    assert!(unclosed.code == 1 && unclosed.stderr.contains("cannot be analysed"), "{unclosed}");
}
