//! `tempa attest`, and the account check at Claude Code's session start.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Laptop, TEMPA};

const WARNING: &str = "is using a personal account";

/// A `claude` that runs the shell line `first`, and then tells this plan.
fn sign_in(laptop: &Laptop, plan: &str, first: &str) {
    let status = json!({"loggedIn": true, "email": "zoe@example.com", "subscriptionType": plan});
    let (claude, new) = (laptop.root.join("bin/claude"), laptop.root.join("bin/new"));
    let script =
        format!("#!/bin/sh\n[ \"$*\" = 'auth status' ] || exit\n{first}\necho '{status}'\n");
    fs::write(&new, script).unwrap();
    fs::set_permissions(&new, PermissionsExt::from_mode(0o755)).unwrap();
    fs::rename(new, claude).unwrap();
}

/// What the person is shown.
fn start(laptop: &Laptop, variables: &[(&str, &str)]) -> String {
    let payload = laptop.claude_payload("SessionStart", json!({"source": "startup"}));
    let mut hook = laptop.command(TEMPA, &["hook", "--harness", "claude-code"]);
    let run =
        laptop.run_with_input(hook.envs(variables.iter().copied()), payload.to_string().as_bytes());
    let answer: Value = serde_json::from_str(&run.success().stdout).unwrap_or_default();
    answer["systemMessage"].as_str().unwrap_or_default().to_owned()
}

fn kind(laptop: &Laptop) -> Value {
    laptop.tempa(&["attest", "--json"]).success().json()["claude_account"].take()
}

fn await_kind(laptop: &Laptop, expected: &str) {
    let started = Instant::now();
    while kind(laptop) != expected {
        assert!(started.elapsed() < Duration::from_secs(30), "still {}", kind(laptop));
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_personal_account_is_warned_about_until_it_is_attested() {
    let laptop = Laptop::governed();
    assert!(laptop.tempa(&["attest"]).success().stdout.contains("not seen yet"));
    sign_in(&laptop, "max", "");
    assert!(start(&laptop, &[]).contains(WARNING));
    assert!(!laptop.read("~/.tempa/cache/account.json").contains("zoe"));

    let shown = laptop.tempa(&["attest", "--no-training"]).success().stdout;
    assert!(
        shown.contains("session: personal") && shown.contains("model training is off"),
        "{shown}"
    );
    let attestation = &laptop.tempa(&["attest", "--json"]).json()["attestation"];
    assert_eq!(attestation["cli_version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(start(&laptop, &[]), "");

    assert_eq!(laptop.tempa(&["attest", "--no-training", "--withdraw"]).code, 2);
    for _ in 0..2 {
        assert!(
            laptop.tempa(&["attest", "--withdraw"]).success().stdout.contains("Attestation: none")
        );
    }
    assert!(start(&laptop, &[]).contains(WARNING));
}

#[test]
fn a_claude_that_hangs_holds_no_session_up_and_its_answer_counts_next_time() {
    let laptop = Laptop::governed();
    laptop.link_program("sleep");
    sign_in(&laptop, "pro", "for _ in 1 2 3 4 5 6 7 8 9; do [ -e \"$HOME/go\" ] || sleep 1; done");
    assert_eq!((start(&laptop, &[]).as_str(), kind(&laptop)), ("", Value::Null));
    laptop.write("~/go", "");
    await_kind(&laptop, "personal");

    sign_in(&laptop, "team", "");
    assert_eq!(start(&laptop, &[]), "", "no warning about an account that was left");
    sign_in(&laptop, "pro", "");
    start(&laptop, &[]);
    await_kind(&laptop, "personal");
}

#[test]
fn the_variables_and_a_forced_login_keep_claude_from_being_asked() {
    let laptop = Laptop::governed();
    sign_in(&laptop, "max", ": > \"$HOME/asked\"");
    assert_eq!(start(&laptop, &[("TEMPA_SKIP_CLAUDE_AUTH_STATUS", "1")]), "");
    assert_eq!(kind(&laptop), "unknown");

    let file = laptop.path("~/managed.json");
    let under = |settings: Value| {
        laptop.write("~/managed.json", &settings.to_string());
        start(&laptop, &[("TEMPA_CLAUDE_MANAGED_SETTINGS", file.to_str().unwrap())])
    };
    for settings in [json!({"forceLoginOrgUUID": ["1-2"]}), json!({"forceLoginMethod": "console"})]
    {
        assert_eq!((under(settings).as_str(), kind(&laptop)), ("", json!("managed")));
    }
    assert!(!laptop.path("~/asked").exists());
    under(json!({"forceLoginMethod": "claudeai", "forceLoginOrgUUID": ""}));
    await_kind(&laptop, "personal");
}

#[test]
fn a_damaged_attestation_counts_as_none_and_can_be_replaced() {
    let laptop = Laptop::governed();
    sign_in(&laptop, "free", "");
    laptop.write("~/.tempa/attestation.json", "{");
    assert!(start(&laptop, &[]).contains(WARNING));
    let run = laptop.tempa(&["attest"]);
    assert!(run.code == 1 && run.stderr.contains("attestation.json"), "{run}");
    assert!(run.stderr.contains("Fix: run `tempa attest --no-training`"), "{run}");
    laptop.tempa(&["attest", "--no-training"]).success();
    laptop.tempa(&["uninstall", "--yes"]).success();
    assert!(!laptop.path("~/.tempa").exists());
}

#[test]
fn an_agent_may_look_but_not_attest() {
    let laptop = Laptop::governed();
    for (command, expected) in [
        ("tempa attest", "allow"),
        ("tempa attest --json", "allow"),
        ("tempa attest --help", "allow"),
        ("tempa attest --no-training", "deny"),
        ("~/.tempa/bin/tempa attest --json --withdraw", "deny"),
        ("tempa attest --look claude-code", "deny"),
        ("tempa attest $FLAG", "deny"),
        ("echo --no-training | xargs tempa attest", "deny"),
        ("echo {} > ~/.tempa/attestation.json", "deny"),
    ] {
        assert_eq!(laptop.check(command), expected, "{command}");
    }
}
