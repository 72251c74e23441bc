//! Unattended runs, with a script in the place of the harness and the real hook.

mod approving_all;
mod guarding;
mod resuming;

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Laptop, Run, TEMPA};

/// With a plan `p` whose two steps may change `one` and `two`, and this `test` as its check.
fn laptop(test: Option<&str>) -> Laptop {
    let laptop = Laptop::new();
    ["sh", "cat", "sleep", "touch"].into_iter().for_each(|program| laptop.link_program(program));
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/run/claude.sh");
    std::os::unix::fs::symlink(script, laptop.root.join("bin/claude")).unwrap();
    laptop.configure(crate::USES_POLICY, &[crate::POLICY]);
    laptop.tempa(&["init", "--config", "../config", "--harness", "claude-code", "--yes"]).success();
    let step = |name: &str| json!({"description": format!("Make {name}"), "files_allowed": [name]});
    laptop.write(".tempa/plans/p.json", &json!({"steps": [step("one"), step("two")]}).to_string());
    laptop.write(".tempa/config.json", &json!({"test": test}).to_string());
    laptop.write("~/agent.sh", "");
    laptop.write("notes", "committed\n");
    laptop.git(&["add", "."]);
    laptop.git(&["commit", "-qm", "Start"]);
    laptop
}

struct Events(Vec<Value>, Run);

impl Events {
    fn of(run: Run) -> Self {
        Self(run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect(), run)
    }

    fn each(&self, kind: &str, field: &str) -> Value {
        self.0.iter().filter(|it| it["type"] == kind).map(|it| it[field].clone()).collect()
    }

    fn result(&self, field: &str) -> &Value {
        &self.0.last().unwrap()[field]
    }

    /// The path of a file in the record.
    fn kept(&self, name: &str) -> String {
        format!("{}/{name}", self.result("folder").as_str().unwrap())
    }

    /// `words` are in the error or its fix.
    #[track_caller]
    fn ended(self, status: &str, words: &str) -> Self {
        assert_eq!(self.result("status"), status, "{}", self.1);
        assert_eq!(self.1.code, i32::from(status != "success"));
        assert!(self.1.stderr.contains(words), "{}", self.1);
        self
    }
}

/// The `agent` is shell code: see `claude.sh`.
fn run(laptop: &Laptop, arguments: &[&str], agent: &str) -> Events {
    laptop.write("~/agent.sh", agent);
    Events::of(laptop.tempa(&[arguments, &["--json"]].concat()))
}

const PLAN: [&str; 3] = ["plan", "run", "p"];
const RESUME: [&str; 4] = ["plan", "run", "p", "--resume"];

#[test]
fn a_failure_is_fed_back_and_the_record_stays_out_of_git() {
    let laptop = laptop(Some("test -s one || { echo It is $((1 - 1)) bytes; exit 3; }"));
    let agent = "if prompted '2 (your'; then try 'echo 2 > two'
        elif prompted 'It is 0 bytes'; then try 'echo 1 > one'; else try 'touch one'; fi";
    let events = run(&laptop, &PLAN, agent).ended("success", "");
    assert_eq!(events.each("check", "passed"), json!([false, true, true]));
    assert_eq!(events.each("attempt", "attempt"), json!([1, 2, 1]));
    assert_eq!(events.result("files_changed"), &json!(["one", "two"]));
    assert_eq!(laptop.git_status(), "?? one\n?? two\n");

    let kept = |name| laptop.read(&events.kept(name));
    insta::assert_snapshot!(kept("step-1/attempt-2/prompt.md"));
    assert!(kept("step-1/attempt-1/errors.md").contains("It is 0 bytes"));
    assert_eq!(kept("step-2/attempt-1/reply.md").trim(), "Done.");
    assert!(kept("step-2.patch").ends_with("+++ b/two\n@@ -0,0 +1 @@\n+2\n"));
    assert_eq!(kept("events.jsonl").lines().count(), events.0.len());
    run(&laptop, &RESUME, "").ended("refused", "no unfinished run");
}

#[test]
fn a_patch_of_many_files_holds_those_and_no_others() {
    let laptop = laptop(None);
    (0..150).for_each(|number| laptop.write(&format!("mine/{number}"), "mine\n"));
    let agent = "for n in mine/*; do echo more >> $n; done; echo stray > stray";
    let events = run(&laptop, &["run", "Go", "--files-allowed", "mine"], agent)
        .ended("out_of_scope", "stray");
    for (patch, files) in
        [("uncommitted.patch", 150), ("step-1.patch", 150), ("step-1/attempt-1/outside.patch", 1)]
    {
        let found = laptop.read(&events.kept(patch)).matches("diff --git").count();
        assert_eq!(found, files, "{patch}");
    }
}

#[test]
fn a_prompt_comes_from_an_argument_a_file_or_a_pipe() {
    let laptop = laptop(Some("exit 1"));
    laptop.write("~/agent.sh", r#"printf %s "$prompt" > ~/prompt"#);
    laptop.write("~/task.md", "\u{feff}From a file\r\n");
    for (arguments, piped, task) in [
        (&["Review:"][..], "a diff\n", "Review:\n\na diff"),
        (&[], "Only piped", "Only piped"),
        (&["--prompt-file", "../task.md"], "", "From a file"),
    ] {
        let mut command = laptop.command(TEMPA, &[&["run", "--no-checks"], arguments].concat());
        assert_eq!(
            laptop.run_with_input(&mut command, piped.as_bytes()).success().stdout,
            "Done.\n"
        );
        assert!(laptop.read("~/prompt").starts_with(&format!("# Your task\n\n{task}\n\n# Rules")));
    }

    let mut command = laptop.command(TEMPA, &["run", "--no-checks", "Go"]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let _never_written = child.stdin.take();
    assert!(laptop.finished(child.wait_with_output().unwrap()).success().stderr.contains("silent"));
}

#[test]
fn each_limit_ends_the_run() {
    let laptop = laptop(None);
    let three = "try 'touch a'; try 'touch b'; try 'touch c'";
    let events = run(&laptop, &["run", "Go", "--max-turns=2"], three).ended("max_turns", "");
    assert_eq!((events.result("turns"), laptop.git_status()), (&json!(2), "?? a\n?? b\n".into()));
    run(&laptop, &["run", "--resume", "--max-turns=3"], three).ended("success", "");

    run(&laptop, &["run", "Go", "--max-time=1s"], "sleep 600").ended("max_time", "");
    laptop.write(".tempa/config.json", r#"{"test": "sleep 600"}"#);
    run(&laptop, &["run", "Go", "--max-time=1s"], "").ended("max_time", "");

    // What one attempt has cost is gone from the next one's budget.
    laptop.write(".tempa/config.json", r#"{"test": "exit 1"}"#);
    let spends = r#"echo "$*" > ~/flags; echo '{"type":"result","total_cost_usd":0.75}'"#;
    let events = run(&laptop, &["run", "Go", "--max-cost=1"], spends).ended("max_cost", "");
    assert_eq!(events.result("cost_usd"), 1.5);
    assert!(laptop.read("~/flags").contains("--max-budget-usd=0.25"));
}

#[test]
fn an_agent_that_fails_is_quoted_and_not_retried() {
    let laptop = laptop(None);
    let events = run(&laptop, &PLAN, "echo Not logged in >&2; exit 4");
    let events = events.ended("agent_failed", "(exit status: 4): Not logged in");
    assert_eq!(events.each("attempt", "step"), json!([1]));
}
