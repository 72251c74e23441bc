use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::disk::Replace;
use crate::git::Repo;

const FIRST: Owner = Owner { id: "first", labels: [None, None] };
const SECOND: Owner = Owner { id: "second", labels: [Some("second"), None] };
const RULE: &str = ".agent/rules/tempa-a.md";
const SETTINGS: &str = ".agent/settings.json";

struct Tree {
    dir: TempDir,
    repo: Repo,
}

impl Tree {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        git(dir.path(), "init -q repo");
        let repo = Repo::at(&dir.path().canonicalize().unwrap().join("repo")).unwrap();
        Self { dir, repo }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.repo.root.join(path)
    }

    fn write(&self, path: &str, text: &str) {
        Replace::SHARED.write(&self.path(path), text.as_bytes()).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn sync(&self, wanted: &Wanted) -> Vec<String> {
        run(&self.repo, &[Request { owner: FIRST, wanted: Some(wanted) }])
    }

    fn clean(&self) -> Vec<String> {
        run(
            &self.repo,
            &[Request { owner: FIRST, wanted: None }, Request { owner: SECOND, wanted: None }],
        )
    }

    fn status(&self) -> String {
        git(&self.repo.root, "status --porcelain -uall")
    }

    /// Every file, folder and link in and around the repo.
    fn snapshot(&self) -> BTreeMap<PathBuf, Option<crate::digest::Digest>> {
        let entries = walkdir::WalkDir::new(self.dir.path())
            .into_iter()
            .map(Result::unwrap)
            .filter(|entry| entry.file_name() != "index");
        entries
            .map(|entry| {
                (
                    entry.path().strip_prefix(self.dir.path()).unwrap().to_owned(),
                    fs::read(entry.path()).ok().map(crate::digest::Digest::of),
                )
            })
            .collect()
    }
}

fn git(dir: &Path, arguments: &str) -> String {
    let mut git = Command::new("git");
    git.env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .current_dir(dir);
    let output = git
        .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
        .args(arguments.split(' '))
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "git {arguments}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Applies a plan, checks that a second one would do nothing, and lists what was not unchanged.
fn run(repo: &Repo, requests: &[Request<'_>]) -> Vec<String> {
    let plan = Plan::new(Scope::Repo(repo), "test", requests).unwrap();
    plan.apply().unwrap();
    let again = Plan::new(Scope::Repo(repo), "test", requests).unwrap();
    assert_eq!(again.steps.len(), 0, "{:?}", again.changes);
    let describe = |change: &Change| match &change.outcome {
        Outcome::Unchanged => None,
        Outcome::Skipped { reason } => Some(format!("{}: {reason}", change.path)),
        outcome => Some(format!("{}: {}", change.path, json!(outcome)["change"].as_str().unwrap())),
    };
    plan.changes.iter().filter_map(describe).collect()
}

fn wanted(files: &[(&str, &str)], denied: &[&str]) -> Wanted {
    let mut wanted = Wanted::default();
    files.iter().for_each(|(path, text)| wanted.file(*path, *text));
    denied
        .iter()
        .for_each(|rule| wanted.entry(SETTINGS, Entry::item(&["permissions", "deny"], *rule)));
    wanted
}

#[test]
fn a_repo_without_commits_stays_clean_and_is_restored_exactly() {
    for exclude in [None, Some("*.log"), Some("\u{feff}*.log\r\n"), Some("# mine\n")] {
        let tree = Tree::new();
        fs::remove_dir_all(tree.path(".git/info")).unwrap();
        exclude.inspect(|text| tree.write(".git/info/exclude", text));
        let before = tree.snapshot();
        tree.sync(&wanted(&[(RULE, "a"), (".agent/skills/tempa-b/odd [name]* .md ", "b")], &["x"]));
        assert_eq!(tree.status(), "");
        tree.clean();
        assert_eq!(tree.snapshot(), before);
    }
}

#[test]
fn a_file_that_is_no_longer_wanted_goes_with_its_folder() {
    let tree = Tree::new();
    tree.sync(&wanted(&[(RULE, "a"), (".agent/skills/b/extra.md", "b")], &[]));
    assert_eq!(
        tree.sync(&wanted(&[(RULE, "new")], &[])),
        [format!("{RULE}: updated"), ".agent/skills/b/extra.md: removed".into()]
    );
    assert!(!tree.path(".agent/skills").exists());
}

#[test]
fn the_users_own_files_are_never_changed_or_hidden() {
    let tree = Tree::new();
    tree.write(RULE, "mine");
    tree.write(".agent/rules/beside.md", "mine");
    let wanted = wanted(
        &[(RULE, "a"), (".agent/rules/tempa-b.md", "b"), (".agent/rules/beside.md/x", "c")],
        &[],
    );
    let expected = [
        ".agent/rules/beside.md/x: .agent/rules/beside.md is not a folder",
        ".agent/rules/tempa-a.md: Tempa did not write it",
        ".agent/rules/tempa-b.md: created",
    ];
    assert_eq!(tree.sync(&wanted), expected);
    assert_eq!(tree.status(), format!("?? .agent/rules/beside.md\n?? {RULE}\n"));
    tree.clean();
    assert_eq!(tree.read(RULE), "mine");
}

#[test]
fn a_rendered_file_that_was_committed_is_left_alone() {
    let tree = Tree::new();
    tree.sync(&wanted(&[(RULE, "a")], &["x"]));
    git(&tree.repo.root, "add -f .agent");
    git(&tree.repo.root, "commit -qm keep");
    assert_eq!(
        tree.sync(&wanted(&[(RULE, "new")], &["y"])),
        [format!("{RULE}: git tracks it"), format!("{SETTINGS}: git tracks it")]
    );
    tree.clean();
    assert_eq!(tree.status(), "");
}

#[test]
fn an_edited_file_is_restored_and_the_edit_set_aside() {
    let (tree, wanted) = (Tree::new(), wanted(&[(RULE, "a")], &[]));
    tree.sync(&wanted);
    tree.write(RULE, "my notes");
    assert_eq!(tree.sync(&wanted), [format!("{RULE}: restored")]);
    assert_eq!(tree.read(RULE), "a");
    let copy = fs::read_dir(tree.path(".git/tempa-edited")).unwrap().next().unwrap().unwrap();
    assert_eq!(fs::read_to_string(copy.path()).unwrap(), "my notes");
}

#[test]
fn an_edited_file_outlives_its_profile_and_shows_after_clean() {
    let tree = Tree::new();
    tree.sync(&wanted(&[(RULE, "a")], &[]));
    tree.write(RULE, "my notes");
    let kept = [format!("{RULE}: changed since Tempa wrote it")];
    assert_eq!(tree.sync(&Wanted::default()), kept);
    assert_eq!(tree.status(), "");
    assert_eq!(tree.clean(), kept);
    assert_eq!(tree.status(), format!("?? {RULE}\n"));
}

#[test]
fn a_file_passes_from_one_owner_to_another_untouched() {
    let (tree, wanted) = (Tree::new(), wanted(&[(RULE, "a")], &[]));
    let before = tree.snapshot();
    tree.sync(&wanted);
    assert!(
        run(
            &tree.repo,
            &[
                Request { owner: FIRST, wanted: None },
                Request { owner: SECOND, wanted: Some(&wanted) }
            ]
        )
        .is_empty()
    );
    assert_eq!((tree.read(RULE).as_str(), tree.status().as_str()), ("a", ""));
    tree.clean();
    assert_eq!(tree.snapshot(), before);
}

#[test]
fn cleaning_one_worktree_does_not_expose_anothers_files() {
    let tree = Tree::new();
    git(&tree.repo.root, "commit -q --allow-empty -m start");
    git(&tree.repo.root, "worktree add -q ../linked");
    let linked = Repo::at(&tree.repo.root.with_file_name("linked")).unwrap();
    run(
        &linked,
        &[Request {
            owner: FIRST,
            wanted: Some(&wanted(&[(RULE, "a"), ("only-here.md", "b")], &[])),
        }],
    );
    tree.sync(&wanted(&[(RULE, "a")], &[]));
    tree.clean();
    assert_eq!(git(&linked.root, "status --porcelain -uall"), "");
    run(&linked, &[Request { owner: FIRST, wanted: None }]);
    assert!(!tree.read(".git/info/exclude").contains("tempa"));
}

#[test]
fn a_submodule_is_its_own_repo() {
    let tree = Tree::new();
    git(&tree.repo.root, "commit -q --allow-empty -m start");
    git(&tree.repo.root, "-c protocol.file.allow=always submodule add -q ../repo .agent");
    git(&tree.repo.root, "commit -qm submodule");
    assert_eq!(
        tree.sync(&wanted(&[(RULE, "a")], &[])),
        [format!("{RULE}: it is inside another repo")]
    );
    let inner = Repo::around(&tree.path(".agent")).unwrap();
    assert_eq!(
        run(&inner, &[Request { owner: FIRST, wanted: Some(&wanted(&[(RULE, "a")], &[])) }]),
        [format!("{RULE}: created")]
    );
    assert_eq!(tree.status(), "");
}

#[cfg(unix)]
#[test]
fn links_stay_links_and_nothing_is_written_outside_the_repo() {
    let tree = Tree::new();
    tree.write("../outside/settings.json", "{}");
    tree.write("shared/keep", "");
    for (target, link) in [
        ("../outside", ".agent"),
        ("shared", "inside"),
        (".git", "into-git"),
        ("nowhere", "dangling"),
        ("shared/keep", "file.md"),
    ] {
        std::os::unix::fs::symlink(target, tree.path(link)).unwrap();
    }
    git(&tree.repo.root, "add .");
    git(&tree.repo.root, "commit -qm links");
    let before = tree.snapshot();
    let files = [RULE, "inside/a.md", "into-git/a.md", "dangling/a.md", "file.md", "../escape.md"]
        .map(|path| (path, "a"));
    let report = tree.sync(&wanted(&files, &["x"]));
    assert_eq!(
        report
            .iter()
            .filter(|line| line.ends_with("a link leads out of the repo, or nowhere"))
            .count(),
        5,
        "{report:#?}"
    );
    assert_eq!((tree.read("shared/a.md").as_str(), tree.status().as_str()), ("a", ""));
    tree.clean();
    assert_eq!(tree.snapshot(), before);
}

#[cfg(unix)]
#[test]
fn a_linked_user_settings_file_keeps_its_link_and_mode() {
    use std::os::unix::fs::PermissionsExt;
    let tree = Tree::new();
    tree.write("dotfiles/settings.json", "{}");
    fs::set_permissions(tree.path("dotfiles/settings.json"), fs::Permissions::from_mode(0o640))
        .unwrap();
    std::os::unix::fs::symlink("dotfiles/settings.json", tree.path("settings.json")).unwrap();
    let mut wanted = Wanted::default();
    wanted.entry(tree.path("settings.json").to_str().unwrap(), Entry::member(&[], "hooks", true));

    for (wanted, expected) in [(Some(&wanted), "{\n  \"hooks\": true\n}"), (None, "{}")] {
        Plan::new(Scope::User(&tree.path("state")), "", &[Request { owner: FIRST, wanted }])
            .unwrap()
            .apply()
            .unwrap();
        assert!(tree.path("settings.json").is_symlink());
        assert_eq!(tree.read("settings.json"), expected);
        assert_eq!(
            fs::metadata(tree.path("settings.json")).unwrap().permissions().mode() & 0o777,
            0o640
        );
    }
}

#[test]
fn a_kill_between_any_two_writes_is_repaired_whatever_runs_next() {
    let old = wanted(&[(RULE, "old"), (".agent/gone/x.md", "x")], &["old"]);
    let new = wanted(&[(RULE, "new"), (".agent/added/y.md", "y")], &["new"]);
    let later = wanted(&[(RULE, "later"), (".agent/added/y.md", "later")], &["later"]);
    for (start, interrupted) in [(None, Some(&new)), (Some(&old), Some(&new)), (Some(&old), None)] {
        for next in [None, Some(&later)] {
            let tree = Tree::new();
            let before = tree.snapshot();
            for done in 0.. {
                start.map(|start| tree.sync(start));
                let plan = Plan::new(
                    Scope::Repo(&tree.repo),
                    "test",
                    &[Request { owner: FIRST, wanted: interrupted }],
                )
                .unwrap();
                plan.steps[..done].iter().for_each(|step| step.run().unwrap());
                assert_eq!(tree.status(), "", "after {done} steps");
                if let Some(apply::Step::Write { path, .. }) = plan.steps.get(done) {
                    Replace::SHARED.write(&apply::temporary(path), b"cut sh").unwrap();
                }

                if let Some(later) = next {
                    tree.sync(later);
                    assert_eq!(
                        (
                            tree.read(RULE).as_str(),
                            tree.read(".agent/added/y.md").as_str(),
                            tree.status().as_str()
                        ),
                        ("later", "later", "")
                    );
                    assert_eq!(
                        parse_json(&tree.read(SETTINGS)).unwrap(),
                        json!({"permissions": {"deny": ["later"]}})
                    );
                }
                tree.clean();
                let mut after = tree.snapshot();
                after.retain(|path, _| {
                    !(path.starts_with("repo/.git")
                        && path.to_string_lossy().ends_with(".tempa-tmp"))
                });
                assert_eq!(after, before, "after {done} steps");
                if done == plan.steps.len() {
                    break;
                }
            }
        }
    }
}

#[test]
fn broken_settings_are_left_alone_and_named_until_they_are_mended() {
    let (tree, wanted) = (Tree::new(), wanted(&[], &["x"]));
    tree.sync(&wanted);
    let good = tree.read(SETTINGS);
    for (broken, cause) in [
        ("{\"a\": }", "it is not valid JSON"),
        ("{\"permissions\": {\"deny\": 1}}", "`permissions.deny` is not a list"),
    ] {
        tree.write(SETTINGS, broken);
        for report in [tree.sync(&wanted), tree.clean()] {
            assert!(report[0].starts_with(SETTINGS) && report[0].contains(cause), "{report:?}");
        }
        assert_eq!(tree.read(SETTINGS), broken);
    }
    tree.write(SETTINGS, &good);
    assert_eq!(tree.clean(), [format!("{SETTINGS}: removed")]);
}

#[test]
fn a_file_in_utf_16_gets_no_block() {
    let (tree, mut wanted) = (Tree::new(), Wanted::default());
    wanted.blocks.insert(".geminiignore".into(), "!a\n".into());
    tree.write(".geminiignore", "b\0\n\0");
    let report = tree.sync(&wanted);
    assert!(report[0].contains("it is not UTF-8 text"), "{report:?}");
    assert_eq!(tree.read(".geminiignore"), "b\0\n\0");
}
