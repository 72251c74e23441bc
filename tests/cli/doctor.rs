use serde_json::Value;

use crate::codecs::{HARNESSES, send, shell_call};
use crate::support::Laptop;

/// Connected to all but Codex, whose hooks only its own program can trust.
fn healthy() -> Laptop {
    let laptop = Laptop::with_home("dév's \"home\" $x");
    laptop.configure("standards: {add: [a]}", &[("standards/a.md", "A")]);
    laptop.write(
        "~/.gemini/trustedFolders.json",
        &serde_json::json!({laptop.repo.to_str().unwrap(): "TRUST_FOLDER"}).to_string(),
    );
    laptop
        .tempa(&[
            "init",
            "--config",
            "../config",
            "--harness",
            "claude-code,gemini-cli,copilot,antigravity,cursor",
            "--yes",
        ])
        .success();
    laptop
}

/// `harness/check` for each check with this status.
fn with_status(laptop: &Laptop, status: &str) -> Vec<String> {
    let run = laptop.tempa(&["doctor", "--json"]);
    let checks = run.json()["checks"].as_array().unwrap().clone();
    assert_eq!(run.code, i32::from(checks.iter().any(|check| check["status"] == "fail")));
    assert!(checks.iter().all(|check| (check["status"] == "ok") == check["fix"].is_null()));
    let name = |check: &Value| {
        format!(
            "{}/{}",
            check["harness"].as_str().unwrap_or("tempa"),
            check["name"].as_str().unwrap()
        )
    };
    checks.iter().filter(|check| check["status"] == status).map(name).collect()
}

#[test]
fn it_starts_every_entry_changes_nothing_and_takes_no_try_for_a_real_call() {
    let laptop = healthy();
    let before = laptop.snapshot("~/");
    assert_eq!(
        with_status(&laptop, "ok").iter().filter(|check| check.ends_with("/Launch")).count(),
        5
    );
    assert_eq!(with_status(&laptop, "fail"), [""; 0]);
    assert_eq!(laptop.snapshot("~/"), before);

    assert_eq!(
        with_status(&laptop, "warn").iter().filter(|check| check.ends_with("/Last fired")).count(),
        5
    );
    for harness in HARNESSES {
        send(&laptop, harness, shell_call(&laptop, harness, "ls"));
    }
    let mut expected = vec!["tempa/tempa on PATH"];
    expected.extend((!tempa::sandbox::is_available(false)).then_some("tempa/Sandbox"));
    assert_eq!(with_status(&laptop, "warn"), expected);
}

#[test]
fn it_finds_each_way_in_which_a_hook_is_silently_off() {
    let laptop = healthy();
    let replaced = |path, old, new| (path, laptop.read(path).replace(old, new));
    let whole = |path, text: &str| (path, text.to_owned());
    for ((path, text), expected) in [
        (
            whole(".claude/settings.json", r#"{"disableAllHooks": true}"#),
            &["claude-code/Switches", "copilot/Switches"][..],
        ),
        (
            whole(".claude/settings.local.json", r#"{"env": {"TEMPA_HOME": "/x"}}"#),
            &["claude-code/Switches"],
        ),
        (
            whole(".github/copilot/settings.json", r#"{"disableAllHooks": true}"#),
            &["copilot/Switches"],
        ),
        (
            whole("~/.gemini/trustedFolders.json", r#"{"/": "DO_NOT_TRUST"}"#),
            &["gemini-cli/Folder trust"],
        ),
        (
            replaced(
                ".gemini/settings.json",
                "\"context\"",
                r#""hooksConfig": {"disabled": ["tempa"]}, "context""#,
            ),
            &["gemini-cli/Switches"],
        ),
        (
            replaced(
                "~/.gemini/config/hooks.json",
                "\"SessionStart\"",
                r#""enabled": false, "SessionStart""#,
            ),
            &["antigravity/Switches"],
        ),
        (
            replaced("~/.gemini/config/hooks.json", "\"*\"", "\"view_file\""),
            &["antigravity/Hook entries"],
        ),
        (replaced("~/.cursor/hooks.json", "bin/tempa", "bin/tempa-gone"), &["cursor/Launch"]),
        (
            replaced("~/.copilot/hooks/tempa.json", "bin/tempa", "bin/tempa-gone"),
            &["copilot/Launch"],
        ),
        (whole("~/.claude/settings.json", "{}"), &["claude-code/Hook entries"]),
        (
            whole("~/.claude/settings.json", "{"),
            &["claude-code/Settings", "claude-code/Hook entries"],
        ),
        (whole("~/.tempa/cache/local.bundle", "damaged"), &["tempa/Profile"]),
        (whole(".cursor/rules/tempa-a.mdc", "edited"), &["cursor/Rendered files"]),
        (whole(".gitignore", "!/.cursor/**"), &["cursor/Git exclude"]),
    ] {
        let original = std::fs::read(laptop.path(path));
        laptop.write(path, &text);
        assert_eq!(with_status(&laptop, "fail"), expected, "{path}");
        original
            .map_or_else(
                |_| std::fs::remove_file(laptop.path(path)),
                |bytes| std::fs::write(laptop.path(path), bytes),
            )
            .unwrap();
    }
}

#[test]
fn it_reads_as_one_line_for_each_check_with_its_fix() {
    let laptop = Laptop::with_config("", &[]);
    laptop.tempa(&["setup", "--harness", "codex", "--yes"]).success();
    laptop.write(".codex/config.toml", "[features]\nhooks = false\n");
    let binary_folder =
        std::path::Path::new(crate::support::TEMPA).parent().unwrap().to_str().unwrap();
    let report = laptop.tempa(&["doctor"]).to_string().replace(binary_folder, "BIN");
    // The sandbox's check, and with it the number of warnings, depends on the kernel.
    let start = report[..report.find("] Sandbox: ").unwrap()].rfind('\n').unwrap();
    let end = start + report[start..].find("\n\n").unwrap();
    let warnings = format!("{} warnings", report.matches("[warn]").count());
    let shown = [&report[..start], &report[end..]].concat();
    insta::assert_snapshot!(shown.replace(&warnings, "N warnings"));
}

#[test]
fn its_advice_for_a_file_that_was_left_alone_depends_on_whether_git_tracks_it() {
    let laptop = Laptop::with_config("standards: {add: [a]}", &[("standards/a.md", "A")]);
    laptop.write(".cursor/rules/tempa-a.mdc", "Ours");
    laptop.tempa(&["sync", "--harness", "cursor"]).success();
    assert!(laptop.tempa(&["doctor"]).stdout.contains("Fix: move what is in Tempa's way"));
    laptop.git(&["add", "-f", ".cursor"]);
    let report = laptop.tempa(&["doctor"]).stdout;
    assert!(report.contains("`git rm --cached`") && !report.contains("Fix: move"), "{report}");
}
