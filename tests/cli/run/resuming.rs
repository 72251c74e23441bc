//! A run that fails or is interrupted loses nothing, and goes on where it stopped.

use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{Events, PLAN, RESUME, laptop, run};
use crate::support::{Laptop, TEMPA};

fn wait_for(laptop: &Laptop, path: &str) {
    let began = Instant::now();
    while !laptop.path(path).exists() {
        assert!(began.elapsed() < Duration::from_secs(60), "{path} never came");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Sends `signal` to a run once its `agent` has made `~/busy`.
fn interrupt(laptop: &Laptop, agent: &str, signal: Signal) -> Events {
    laptop.write("~/agent.sh", agent);
    let mut command = laptop.command(TEMPA, &PLAN);
    let child =
        command.arg("--json").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_for(laptop, "~/busy");
    kill_process(Pid::from_child(&child), signal).unwrap();
    Events::of(laptop.finished(child.wait_with_output().unwrap()))
}

#[test]
fn a_failed_run_leaves_uncommitted_work_and_git_as_they_were_and_resumes() {
    let laptop = laptop(Some("test ! -e two || test -s two"));
    laptop.write("notes", "stashed\n");
    laptop.git(&["stash", "-q"]);
    laptop.write("notes", "staged\n");
    laptop.git(&["add", "notes"]);
    laptop.write("notes", "unstaged\n");
    laptop.write("one", "mine\n");
    let git = || [".git/index", ".git/refs", ".git/objects"].map(|path| laptop.snapshot(path));
    let before = git();

    let agent = "if prompted '1 (your'; then try 'echo 1 >> one'; else try 'touch two'; fi";
    let failed = run(&laptop, &PLAN, agent).ended("checks_failed", "step 2 still fails");
    assert_eq!(failed.each("attempt", "step"), json!([1, 2, 2, 2, 2]));
    assert_eq!([laptop.read("notes"), laptop.read("one")], ["unstaged\n", "mine\n1\n"]);
    assert!(laptop.read(&failed.kept("step-1.patch")).ends_with("\n mine\n+1\n"));
    assert!(laptop.read(&failed.kept("uncommitted.patch")).contains("+unstaged"));

    laptop.write("notes", "edited since\n");
    let resumed = run(&laptop, &RESUME, "prompted 'failed a check' && try 'echo 2 > two'");
    let resumed = resumed.ended("success", "");
    assert_eq!(resumed.each("attempt", "attempt"), json!([5]));
    assert_eq!(resumed.result("files_changed"), &json!(["one", "two"]));
    assert!(laptop.read(&resumed.kept("uncommitted.patch")).contains("+unstaged"));
    assert!(laptop.read(&resumed.kept("uncommitted-2.patch")).contains("+edited since"));
    assert_eq!(git(), before);
}

#[test]
fn a_file_that_git_ceases_to_ignore_is_not_taken_for_the_agents() {
    let laptop = laptop(None);
    laptop.write(".gitignore", ".env\ndata/\n");
    laptop.write(".env", "mine\n");
    laptop.write("data/deep/rows", "mine\n");
    let arguments = ["run", "Go", "--files-allowed=.gitignore"];
    let events = run(&laptop, &arguments, "try 'echo other > .gitignore'").ended("success", "");
    assert_eq!(events.result("files_changed"), &json!([".gitignore"]));
}

#[test]
fn a_file_that_git_is_told_not_to_look_at_is_compared_too() {
    for (mark, script) in [
        ("--assume-unchanged", "echo lost > settings"),
        ("--skip-worktree", "echo lost > settings"),
        ("--skip-worktree", "mv settings ../gone"),
    ] {
        let laptop = laptop(None);
        laptop.link_program("mv");
        laptop.write("settings", "shared\n");
        laptop.git(&["add", "settings"]);
        laptop.git(&["update-index", mark, "settings"]);
        laptop.write("settings", "my own\n");
        laptop.write("~/script", script);
        let stopped =
            run(&laptop, &PLAN, "try 'sh ../script'").ended("out_of_scope", ": settings.");
        let patch = laptop.path(&stopped.kept("step-1/attempt-1/outside.patch"));
        laptop.git(&["apply", "-R", patch.to_str().unwrap()]);
        assert_eq!(laptop.read("settings"), "my own\n");
    }
}

#[test]
fn a_sparse_checkout_counts_only_what_is_there() {
    let laptop = laptop(None);
    laptop.write("left/out", "committed\n");
    laptop.git(&["add", "left"]);
    laptop.git(&["commit", "-qm", "More"]);
    laptop.git(&["sparse-checkout", "set", "--sparse-index", ".tempa"]);
    run(&laptop, &PLAN, "").ended("success", "");
    laptop.write("~/script", "echo new > left/new");
    std::fs::create_dir(laptop.path("left")).unwrap();
    run(&laptop, &PLAN, "try 'sh ../script'").ended("out_of_scope", ": left/new.");
}

#[test]
fn a_run_that_cannot_record_the_working_tree_resumes_once_it_can() {
    let laptop = laptop(None);
    laptop.git(&["init", "-q", "no-commit"]);
    run(&laptop, &PLAN, "").ended("error", "go on with `--resume`");
    std::fs::remove_dir_all(laptop.path("no-commit")).unwrap();
    run(&laptop, &RESUME, "").ended("success", "");
}

#[test]
fn what_a_script_changes_outside_the_step_stops_the_run_until_it_is_undone() {
    let laptop = laptop(None);
    laptop.write("notes", "unfinished\n");
    laptop.write("~/script", "echo lost > notes; touch one");
    let stopped = run(&laptop, &PLAN, "try 'sh ../script'");
    let stopped = stopped.ended("out_of_scope", "outside the `files_allowed` of step 1: notes.");
    run(&laptop, &RESUME, "").ended("refused", "still changed: notes");

    let patch = laptop.path(&stopped.kept("step-1/attempt-1/outside.patch"));
    laptop.git(&["apply", "-R", patch.to_str().unwrap()]);
    assert_eq!(laptop.read("notes"), "unfinished\n");
    run(&laptop, &RESUME, "").ended("success", "");

    laptop.write("~/script", "git add notes");
    run(&laptop, &PLAN, "try 'sh ../script'").ended("out_of_scope", "index or stash changed");
}

#[test]
fn neither_a_script_nor_a_check_changes_the_plan_or_the_checks() {
    let laptop = laptop(Some("test ! -e one || sh one"));
    laptop.write("~/script", "echo {} > .tempa/config.json");
    run(&laptop, &PLAN, "try 'sh ../script'").ended("out_of_scope", "config.json changed");
    laptop.write("one", "echo {} > .tempa/plans/p.json; touch built");
    let events = run(&laptop, &RESUME, "").ended("out_of_scope", "p.json changed");
    assert!(events.each("note", "text").to_string().contains("The checks changed built"));
    assert_eq!(laptop.git_status(), "?? built\n?? one\n");
}

#[test]
fn an_interrupted_run_ends_its_agent_and_resumes_at_its_step() {
    let laptop = laptop(None);
    let agent =
        "prompted '1 (your' || { try 'touch two'; echo $$ > ~/pid; touch ~/busy; sleep 600; }";
    let events = interrupt(&laptop, agent, Signal::INT).ended("interrupted", "--resume");
    let agent = Pid::from_raw(laptop.read("~/pid").trim().parse().unwrap()).unwrap();
    assert!(rustix::process::test_kill_process(agent).is_err());
    assert!(laptop.read(&events.kept("step-2.patch")).contains("b/two"));
    let resumed = run(&laptop, &RESUME, "").ended("success", "");
    assert_eq!(resumed.each("step-done", "files_changed"), json!([["two"]]));
}

#[test]
fn the_agent_of_a_killed_run_is_denied_everything_and_its_diff_is_checked_on_resuming() {
    let laptop = laptop(None);
    let agent = "touch stray ~/busy; while kill -0 $PPID; do sleep 0.05; done
        try 'touch one'; touch ~/gone";
    interrupt(&laptop, agent, Signal::KILL);
    wait_for(&laptop, "~/gone");
    assert!(laptop.read("~/answers").contains("tempa/run/ended") && !laptop.path("one").exists());
    run(&laptop, &RESUME, "").ended("refused", "still changed: stray");
    run(&laptop, &[&RESUME[..], &["--accept-changes"]].concat(), "").ended("success", "");
}
