//! What the disk adds: symlinks, and the files that a glob matches.

#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;

use tempa::config::Decision::{Allow, Ask, Deny};
use tempa::decide::Action;

use crate::support::judge;

#[test]
fn a_link_or_a_glob_hides_nothing() {
    let home = tempfile::tempdir().unwrap();
    let (home, project) = (home.path(), home.path().join("project"));
    for folder in [".ssh", "documents", "project/config"] {
        fs::create_dir_all(home.join(folder)).unwrap();
    }
    fs::write(home.join(".ssh/work"), "").unwrap();
    fs::write(project.join("config/.env.staging"), "").unwrap();
    symlink("../.ssh/work", project.join("notes.txt")).unwrap();
    symlink("../documents", project.join("shared")).unwrap();
    symlink("../documents/settings", project.join(".env")).unwrap();
    symlink("loop", project.join("loop")).unwrap();

    let read = |path: &str| Action::Read { paths: vec![path.to_owned()] };
    for (action, expected) in [
        (read("notes.txt"), Deny),
        (read(".env"), Deny),
        (read("config/**/{*.md,.env*}"), Deny),
        (read("config/**/*.md"), Allow),
        (read("loop"), Allow),
        (Action::fetch(format!("file://{}/%2essh/work", home.display())), Deny),
        (Action::shell("cat *.txt"), Deny),
        (Action::shell("cat */.*ing"), Deny),
        (Action::shell("cat ~/.s*/w*"), Deny),
        (Action::shell("cat config/*"), Allow),
        (Action::shell("cp -r config/.* out/"), Deny),
        (Action::shell("cp -r ../documents/.* out/"), Allow),
        (Action::shell("rm -rf shared"), Allow),
        (Action::shell("rm -rf shared/"), Deny),
        (Action::shell("rm -rf shared/*"), Deny),
        (Action::shell("rm -rf s*/"), Deny),
        (Action::shell("rm -rf shared/../config"), Deny),
        (Action::shell("cd shared && rm -rf old"), Deny),
    ] {
        let verdict = judge(action.clone(), project.to_str().unwrap(), home.to_str().unwrap());
        assert_eq!(verdict.decision(), expected, "{action:?}");
    }
}

#[test]
fn many_files_hide_nothing_from_a_glob() {
    let home = tempfile::tempdir().unwrap();
    let (home, project) = (home.path(), home.path().join("project"));
    for folder in ["src", "keys", "links"].map(|name| project.join(name)) {
        fs::create_dir_all(&folder).unwrap();
        let count = if folder.ends_with("src") { 5_000 } else { 300 };
        (0..count).for_each(|number| fs::write(folder.join(format!("{number}.txt")), "").unwrap());
    }
    fs::write(project.join(".env"), "").unwrap();
    fs::write(project.join("keys/id_rsa"), "").unwrap();
    (0..300).for_each(|number| fs::write(project.join(format!("keys/a{number}")), "").unwrap());
    symlink("../.env", project.join("links/notes.txt")).unwrap();

    for (command, expected) in [
        ("cat src/*".to_owned(), Allow),
        ("cat src/* .*".to_owned(), Deny),
        ("cat src/* links/1* src/*.txt".to_owned(), Ask),
        ("cat src/* links/1* src/*.txt .*".to_owned(), Deny),
        ("cat src/x*; cat .*".to_owned(), Deny),
        ("cat keys/*".to_owned(), Deny),
        ("cat links/*.txt".to_owned(), Deny),
        ((0..101).map(|number| format!("cat src/x{number}*;")).collect(), Ask),
        ((0..40).map(|number| format!("head -n {number} keys/*.txt;")).collect(), Ask),
    ] {
        let action = Action::shell(&command);
        let verdict = judge(action, project.to_str().unwrap(), home.to_str().unwrap());
        assert_eq!(verdict.decision(), expected, "{command:.40}");
    }
}
