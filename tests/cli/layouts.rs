//! What each harness gets in a repo, alone and beside the others.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::codecs::{HARNESSES, start_session};
use crate::support::Laptop;

fn unrendered(settings: &str, files: &[(&str, &str)]) -> Laptop {
    let laptop = Laptop::new();
    laptop.configure(settings, files);
    laptop.tempa(&["init", "--config", "../config", "--repo", ".."]).success();
    laptop
}

fn with_one_standard() -> Laptop {
    unrendered("standards: {add: [a]}", &[("standards/a.md", "# A\nRule A")])
}

fn rendered_files(laptop: &Laptop) -> Vec<String> {
    laptop
        .git(&["ls-files", "--others", "--ignored", "--exclude-standard"])
        .lines()
        .map(str::to_owned)
        .collect()
}

#[test]
fn every_kind_of_asset_is_translated_and_what_is_dropped_is_reported() {
    let settings = "standards: {add: [web, base]}, skills: {add: [ship]}, commands: {add: [go, ship]}, agents: {add: [code-scout]}, \
        permissions: {ask: ['Bash(git push:*)', 'Bash(make deploy)'], deny: ['Bash(rm -rf *)', 'Bash(reboot)', 'Read(.env)']}";
    let files = [
        ("standards/base.md", "# Base\nBe kind."),
        (
            "standards/web.md",
            "---\ndescription: \"Web: pages\"\npaths: [\"**/*.{ts,tsx}\"]\n---\nUse {{ braces }}.",
        ),
        ("skills/ship/SKILL.md", "---\ndescription: Ship it\n---\nSee notes.md"),
        ("skills/ship/notes.md", "Notes\n"),
        (
            "commands/go.md",
            "---\ndescription: Go.\nargument-hint: [place]\nmodel: opus\n---\nGo to $1, \"\"\"quoting\\ $ARGUMENTS",
        ),
        ("commands/ship.md", "Ship"),
        (
            "agents/code-scout.md",
            "---\ndescription: Scouts\ntools: Read, Grep, mcp__x__y\nmodel: haiku\ncolor: red\n---\nLook.\nReport.",
        ),
    ];
    for harness in &HARNESSES[1..] {
        let laptop = unrendered(settings, &files);
        let report = laptop.tempa(&["sync", "--harness", harness]).success().stdout;
        let notes = report
            .lines()
            .filter(|line| line.contains("note:"))
            .map(|line| format!("{}\n", line.trim()));
        let user_level = [
            "~/.gemini/policies/tempa-permissions.toml",
            "~/.gemini/antigravity-cli/settings.json",
        ]
        .map(str::to_owned);
        let paths = rendered_files(&laptop)
            .into_iter()
            .chain(user_level)
            .filter(|path| laptop.path(path).exists());
        insta::assert_snapshot!(
            *harness,
            notes
                .chain(paths.map(|path| format!("== {path}\n{}", laptop.read(&path))))
                .collect::<String>()
        );
        assert_eq!(laptop.git_status(), "");
    }
}

/// How many copies of the standard `harness` would load, going by what it is known to read.
fn copies_read_by(laptop: &Laptop, harness: &str) -> usize {
    let exists = |path: &str| laptop.path(path).exists();
    let names_own_file = exists(".gemini/settings.json")
        && laptop.read(".gemini/settings.json").contains("TEMPA.md");
    let read: &[&str] = match harness {
        "claude-code" => &[".claude/rules/tempa-a.md", "AGENTS.md"],
        "codex" if exists("AGENTS.override.md") => &["AGENTS.override.md"],
        "codex" => &["AGENTS.md"],
        "gemini-cli" if names_own_file => &["GEMINI.md", "TEMPA.md"],
        "gemini-cli" => &["GEMINI.md"],
        "copilot" => &[
            ".github/instructions/tempa-a.instructions.md",
            ".claude/rules/tempa-a.md",
            "AGENTS.md",
            "GEMINI.md",
        ],
        "antigravity" => &[".agents/rules/tempa-a.md", "AGENTS.md", "GEMINI.md"],
        _ => &[".cursor/rules/tempa-a.mdc", "AGENTS.md"],
    };
    read.iter()
        .filter(|path| exists(path))
        .map(|path| laptop.read(path).matches("Rule A").count())
        .sum()
}

#[test]
fn in_every_mix_of_harnesses_each_reads_a_standard_exactly_once() {
    let laptop = with_one_standard();
    let before = laptop.snapshot(".");
    // A Gray code: each step adds or cleans one harness, and all 63 mixes come by.
    for step in 1..64_usize {
        let (mix, changed) = (step ^ (step >> 1), step.trailing_zeros() as usize);
        laptop
            .tempa(&[
                if mix >> changed & 1 == 1 { "sync" } else { "clean" },
                "--harness",
                HARNESSES[changed],
            ])
            .success();
        for (_, harness) in HARNESSES.iter().enumerate().filter(|(index, _)| mix >> index & 1 == 1)
        {
            assert_eq!(
                copies_read_by(&laptop, harness),
                1,
                "{harness} among {:?}",
                rendered_files(&laptop)
            );
        }
        assert_eq!(laptop.git_status(), "");
    }
    laptop.tempa(&["clean"]).success();
    assert_eq!(laptop.snapshot("."), before);
}

#[test]
fn a_shared_skill_stays_when_the_harness_that_wrote_it_is_cleaned() {
    let laptop = unrendered("skills: {add: [s]}", &[("skills/s/SKILL.md", "S")]);
    laptop
        .tempa(&[
            "sync",
            "--harness",
            "codex,antigravity",
            "--harness",
            "gemini-cli",
            "--harness",
            "cursor",
        ])
        .success();
    assert_eq!(rendered_files(&laptop), [".agents/skills/tempa-s/SKILL.md"]);
    laptop.tempa(&["clean", "--harness", "codex"]).success();
    assert_eq!(
        rendered_files(&laptop),
        [".agents/skills/tempa-s/SKILL.md", ".gemini/skills/tempa-s/SKILL.md"]
    );
}

#[test]
fn hand_written_instructions_are_never_changed_committed_or_not() {
    for commit in [false, true] {
        let laptop = with_one_standard();
        laptop.write("AGENTS.md", "\u{feff}Our own words.\r\n");
        symlink("AGENTS.md", laptop.path("GEMINI.md")).unwrap();
        laptop.write(
            ".gemini/settings.json",
            "{\n  // ours\n  \"context\": {\"fileName\": [\"GEMINI.md\"]}\n}",
        );
        if commit {
            laptop.git(&["add", "AGENTS.md", "GEMINI.md"]);
        }
        let before = laptop.snapshot(".");
        let report = laptop.tempa(&["sync", "--harness", "all"]).success().stdout;
        assert!(report.contains("AGENTS.md is the repo's own and is left alone"), "{report}");
        assert!(
            laptop
                .read("AGENTS.override.md")
                .starts_with("Our own words.\n\n<!-- Managed by Tempa")
        );
        assert_eq!(HARNESSES.map(|harness| copies_read_by(&laptop, harness)), [1; 6]);
        assert_eq!(laptop.tempa(&["sync"]).success().stdout.matches("up to date").count(), 6);
        laptop.tempa(&["clean"]).success();
        assert_eq!(laptop.snapshot("."), before);
    }
}

#[test]
fn gemini_follows_its_configured_name_and_gets_context_when_no_file_can_reach_it() {
    let laptop = with_one_standard();
    laptop.write("~/.gemini/settings.json", r#"{"context": {"fileName": "AGENTS.md"}}"#);
    laptop.tempa(&["sync", "--harness", "gemini-cli"]).success();
    assert_eq!(rendered_files(&laptop), ["AGENTS.md"]);
    laptop.tempa(&["sync", "--harness", "codex"]).success();
    assert_eq!(rendered_files(&laptop), ["AGENTS.md"]);

    let committed = with_one_standard();
    committed.write("GEMINI.md", "Ours");
    committed.write(".gemini/settings.json", "{}");
    committed.git(&["add", "."]);
    assert!(
        committed
            .tempa(&["sync", "--harness", "gemini-cli"])
            .success()
            .stdout
            .contains("skipped .gemini/settings.json (git tracks it)")
    );
    assert!(start_session(&committed, "gemini-cli").stdout.contains("Rule A"));
}

#[test]
fn size_caps_keep_locked_standards_whole_and_point_to_the_rest() {
    let text = |mark: &str, size: usize| format!("# {mark}\n{}END-{mark}", "é ".repeat(size / 3));
    let (first, huge, small, locked) =
        (text("first", 9000), text("huge", 30_000), text("small", 100), text("locked", 14_000));
    let laptop = unrendered(
        "standards: {mode: extendable, add: [locked]}",
        &[
            (
                "nodes/team/node.yaml",
                "repos: [example.com/r]\nsettings: {standards: {mode: open, add: [first, huge, small]}}",
            ),
            ("standards/first.md", &first),
            ("standards/huge.md", &huge),
            ("standards/small.md", &small),
            ("standards/locked.md", &locked),
        ],
    );
    laptop.git(&["remote", "add", "origin", "https://example.com/r"]);
    laptop.tempa(&["sync", "--harness", "codex"]).success();
    let packed = laptop.read("AGENTS.md");
    assert!(
        packed.len() <= 24 << 10
            && packed.find("END-locked") < packed.find("END-first")
            && packed.contains("END-locked")
    );
    for name in ["huge", "small"] {
        assert!(
            packed.contains(&format!("read `.codex/tempa-standards/{name}.md`"))
                && !packed.contains(&format!("END-{name}"))
        );
        assert!(
            laptop
                .read(&format!(".codex/tempa-standards/{name}.md"))
                .contains(&format!("END-{name}"))
        );
    }

    // Antigravity can have more in full than Codex's file holds, so they stop sharing it.
    let report = laptop.tempa(&["sync", "--harness", "antigravity", "--json"]).success().json();
    assert_eq!(
        report["harnesses"][1]["notes"],
        json!([
            "standard huge: over 24000 bytes, so its rule points to .agents/tempa-standards/huge.md"
        ])
    );
    assert!(
        !laptop.path("AGENTS.md").exists()
            && laptop.read(".agents/rules/tempa-small.md").contains("END-small")
    );

    laptop.write("AGENTS.md", &"x".repeat(40_000));
    assert!(laptop.tempa(&["sync"]).success().stdout.contains("over its budget"));
    assert!(start_session(&laptop, "codex").stdout.contains("END-locked"));
}
