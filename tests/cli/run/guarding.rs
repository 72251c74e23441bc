//! What the hook denies during a run, and that no run goes ahead without it.

use serde_json::json;

use super::{Events, PLAN, laptop, run};
use crate::support::TEMPA;

/// The first rule that denied each call, or nothing.
fn rules(events: &Events) -> Vec<String> {
    let rule = |reason: &serde_json::Value| {
        let (_, rules) = reason.as_str()?.rsplit_once(": tempa/run/")?;
        Some(rules.split([',', ']']).next()?.to_owned())
    };
    let reasons = events.each("tool-call", "reason");
    reasons.as_array().unwrap().iter().map(|it| rule(it).unwrap_or_default()).collect()
}

#[test]
fn the_hook_keeps_a_step_to_its_files_and_refuses_an_ask() {
    let laptop = laptop(None);
    laptop.write("src/lib/a.rs", "");
    std::os::unix::fs::symlink("../../notes", laptop.path("src/lib/link")).unwrap();
    let cases = [
        ("mkdir -p new/deep && echo a > new/deep/a.txt", ""),
        ("cd src && sed -i s/a/b/ lib/a.rs 2>/dev/null", ""),
        ("rm -r src/lib", ""),
        ("cat notes > $TMPDIR/copy", ""),
        ("git status && git --no-pager diff && git stash list && git branch -a", ""),
        ("echo a >> notes", "files-allowed"),
        ("echo a > src/lib/link", "files-allowed"),
        ("mv notes src/lib/", "files-allowed"),
        ("rm -r src", "files-allowed"),
        ("echo a > ../beside", "files-allowed"),
        ("echo a > $UNKNOWN", "files-allowed"),
        ("echo {} > .tempa/config.json", "files-allowed"),
        ("tempa plan compile wider.md --force", "own-plan"),
        ("git stash", "git"),
        ("git -C . add src/lib", "git"),
        ("git branch other", "git"),
        ("git undo", "git"),
        ("risky", "no-one-to-ask"),
    ];
    let agent = cases.map(|(command, _)| format!("ask '{command}'\n")).concat();
    let arguments = ["run", "Go", "--files-allowed=src/lib", "--files-allowed=new/**/*.txt"];
    let events = run(&laptop, &arguments, &agent).ended("success", "");
    let found = Vec::from_iter(cases.iter().map(|(command, _)| *command).zip(rules(&events)));
    assert_eq!(found, cases.map(|(command, rule)| (command, rule.to_owned())));
    assert_eq!(events.result("denied"), 13);
    assert_eq!(laptop.claude_shell("git stash; echo a >> notes").claude_decision(), "pass");
}

#[test]
fn tools_are_limited_by_kind_or_name_and_only_those_for_the_work_are_approved() {
    let laptop = laptop(None);
    let agent = r#"ask ls
        hook PreToolUse ',"tool_name":"Read","tool_input":{"file_path":"notes"}'
        hook PreToolUse ',"tool_name":"WebFetch","tool_input":{"url":"https://example.com"}'"#;
    for (flag, expected, approved) in [
        ("--max-time=1h", ["", "", ""], 2),
        ("--allowed-tools=read,fetch", ["tools", "", ""], 2),
        ("--disallowed-tools=Bash,fetch", ["tools", "", "tools"], 1),
    ] {
        laptop.write("~/answers", "");
        assert_eq!(rules(&run(&laptop, &["run", "Go", flag], agent)), expected);
        assert_eq!(laptop.read("~/answers").matches(r#":"allow""#).count(), approved, "{flag}");
    }
}

#[test]
fn no_agent_starts_unless_the_hook_is_in_place() {
    let laptop = laptop(None);
    let refused = |more: &[&str], words| {
        run(&laptop, &[&PLAN, more].concat(), "touch one").ended("refused", words);
        assert!(!laptop.path("one").exists());
    };
    refused(&["--harness=codex"], "`codex` is not on the PATH");
    laptop.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    refused(&[], "disableAllHooks");
    laptop.write("~/.claude/settings.json", "{}");
    refused(&[], "Fix: run `tempa setup --harness claude-code --yes`");
}

#[test]
fn a_harness_that_leaves_the_hook_out_is_stopped() {
    let laptop = laptop(None);
    let events = run(&laptop, &PLAN, "try 'touch one'; act true; sleep 600");
    events.ended("unguarded", "`Bash` ran although");
    laptop.write("~/no-hooks", "");
    let events = run(&laptop, &PLAN, "sleep 600").ended("unguarded", "did not report");
    assert_eq!(events.result("steps_done"), &json!(0));
}

#[test]
fn an_agent_starts_no_run_of_its_own_and_a_tree_has_one_at_a_time() {
    let laptop = laptop(None);
    let agent = format!("'{TEMPA}' run Go 2> ~/said; unset TEMPA_RUN; '{TEMPA}' run Go 2>> ~/said");
    run(&laptop, &["run", "Go"], &agent).ended("success", "");
    let said = laptop.read("~/said");
    assert!(said.contains("cannot start another run") && said.contains("under way in"), "{said}");
}
