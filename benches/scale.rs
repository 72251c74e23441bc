//! Large inputs beside ones a tenth of their size: a repo, a hook's payload, hooks at once and a
//! tree of nodes. The commands are only decided, never run. `tempa-admin` is the one beside `tempa`.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a benchmark that cannot run should stop")]

mod race;
#[path = "../tests/support/server.rs"]
mod server;
#[path = "../tests/support/mod.rs"]
mod support;
#[path = "../tests/support/web.rs"]
mod web;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use race::{Targets, median, medians, ms, peak_mib};
use serde_json::{Value, json};
use server::Server;
use support::Laptop;

const HOOK: [&str; 3] = ["hook", "--harness", "claude-code"];
/// For ten times the job. The rest is for the processor's caches, which hold only the smaller one.
const GROWTH: f64 = 15.0;

fn main() -> ExitCode {
    let (tempa, mut targets) = (race::binary(support::TEMPA), Targets::default());
    large_repo(&tempa, &mut targets);
    large_payloads(&tempa, &mut targets);
    hooks_at_once(&tempa, &mut targets);
    many_nodes(&tempa.with_file_name("tempa-admin"), &mut targets);
    targets.exit_code()
}

fn growth(targets: &mut Targets, what: &str, [small, large]: [Duration; 2]) {
    let what = format!("{what}, {} / {}", ms(large), ms(small));
    targets.at_most(&what, large.div_duration_f64(small), GROWTH);
}

fn large_repo(tempa: &Path, targets: &mut Targets) {
    println!("100,000 files beside 10,000");
    let [small, large] = [10_000, 100_000].map(|files| repo(tempa, files));
    let past_all_files = ["policy", "check", "cat src/*/*.txt .*"];
    let is_seen = large.run(&mut large.command(tempa, &past_all_files)).stdout.starts_with("deny");
    targets.at_least("`.env` is found behind all the files", is_seen.into(), 1.0);
    for (arguments, rounds) in [
        (&["sync"][..], 9),
        (&["clean", "--dry-run"], 9),
        (&["doctor"], 9),
        (&["sandbox", "true"], 9),
        (&past_all_files, 9),
        (&["run", "Nothing"], 3),
    ] {
        let [small, large] =
            [&small, &large].map(|laptop| move || laptop.command(tempa, arguments));
        assert!(large().output().unwrap().status.success(), "{arguments:?}");
        growth(targets, &arguments.join(" "), medians(rounds, [&small, &large]));
    }
}

/// A hundredth of the files are edited, and a script stands in for the agent.
fn repo(tempa: &Path, files: usize) -> Laptop {
    let laptop = Laptop::new();
    let file = |number: usize| format!("src/{}/{number}.txt", number / 50);
    (0..files).for_each(|number| laptop.write(&file(number), "committed\n"));
    // Git reads a file again and again if it is no older than the index.
    std::thread::sleep(Duration::from_secs(1));
    laptop.git(&["add", "."]);
    laptop.git(&["-c", "gc.auto=0", "commit", "-qm", "Start"]);
    (0..files).step_by(100).for_each(|number| laptop.write(&file(number), "edited\n"));
    laptop.write(".env", "");

    ["sh", "cat", "true"].into_iter().for_each(|program| laptop.link_program(program));
    let agent = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/run/claude.sh");
    fs::copy(agent, laptop.root.join("bin/claude")).unwrap();
    laptop.write("~/agent.sh", "");
    fs::create_dir_all(laptop.path("~/.tempa/bin")).unwrap();
    let tempa = race::fresh_copy(tempa, &laptop.path("~/.tempa/bin"));
    laptop.run(&mut laptop.command(tempa, &["init", "--harness", "claude-code", "-y"])).success();
    laptop
}

fn large_payloads(tempa: &Path, targets: &mut Targets) {
    println!("A payload of 30 MiB beside one of 3");
    let laptop = Laptop::new();
    laptop.run(&mut laptop.command(tempa, &["init"])).success();
    let fed = |program: &Path, arguments: &[&str], file: &str| {
        let mut command = laptop.command(program, arguments);
        command.stdin(File::open(laptop.path(file)).unwrap());
        command
    };
    for (small, large) in payloads(&laptop, 3 << 20).into_iter().zip(payloads(&laptop, 30 << 20)) {
        let (name, expected, _) = large;
        laptop.write("~/small", &small.2.to_string());
        laptop.write("~/large", &large.2.to_string());
        let [small, large] = ["~/small", "~/large"].map(|file| move || fed(tempa, &HOOK, file));
        assert_eq!(laptop.run(&mut large()).claude_decision(), expected, "{name}");
        growth(targets, name, medians(5, [&small, &large]));
        let peak = peak_mib(tempa, &HOOK, |time, words| fed(time, words, "~/large"));
        targets.at_most("  peak memory / 30 MiB", peak / 30.0, 5.0);
    }
}

/// Each with its name and its decision.
fn payloads(laptop: &Laptop, bytes: usize) -> [(&'static str, &'static str, Value); 6] {
    let line = "let total = price * count; // In whole cents, as ABC-123 asks.\n";
    let text = line.repeat(bytes / (line.len() + 1));
    let rows = Vec::from_iter((0..bytes / 420).map(|id| json!({"id": id, "a": "b".repeat(400)})));
    // A command may have 1 MiB.
    let files = (0..bytes / 32 / 56).map(|number| format!(" {}/{number:05}.rs", "h".repeat(44)));
    let settings = format!(r#"{{"a": [{}0]}}"#, "0, ".repeat(bytes / 3));
    let call = |tool: &str, input: Value| {
        laptop.claude_payload("PreToolUse", json!({"tool_name": tool, "tool_input": input}))
    };
    let write = |path: &str, text: &str| call("Write", json!({"file_path": path, "content": text}));
    let shell = |command: String| call("Bash", json!({"command": command}));
    [
        ("a new file", "pass", write("a.rs", &text)),
        ("a settings file", "deny", write(".claude/settings.json", &settings)),
        ("MCP arguments", "pass", call("mcp__db__insert", json!({"rows": rows}))),
        ("a prompt", "pass", laptop.claude_payload("UserPromptSubmit", json!({"prompt": text}))),
        ("a command over its limit", "ask", shell(text.clone())),
        ("a command within it", "pass", shell(format!("prettier{}", String::from_iter(files)))),
    ]
}

const MARKS: &str = r#"package p
decisions contains {"action": "deny"} if input.call.program == "danger"
decisions contains {"action": "allow", "flags": [{"name": input.call.operands[0]}]} if input.call.program == "mark"
"#;

/// Every other call sets a flag of its own, and the rest are denied. The events stay in the spool.
fn hooks_at_once(tempa: &Path, targets: &mut Targets) {
    const ROUNDS: usize = 15;
    println!("50 hooks at once beside 5");
    let mut server =
        Server::with_config("policies: {bundles: [p]}", &[("policies/p/p.rego", MARKS)]);
    let laptop = Laptop::new();
    server.enrol(&laptop, "acme").success();
    laptop.run(&mut laptop.command(tempa, &["sync"])).success();
    server.kill();

    let mut times = [Vec::new(), Vec::new()];
    for round in 0..ROUNDS {
        for (times, calls) in times.iter_mut().zip([5, 50]) {
            times.push(burst(&laptop, tempa, &format!("{round}-{calls}"), calls));
        }
    }
    growth(targets, "all answered", times.map(median));

    let files = |folder: &str| {
        let entries = fs::read_dir(laptop.path(folder)).unwrap();
        Vec::from_iter(entries.filter_map(|file| fs::read_to_string(file.unwrap().path()).ok()))
    };
    let flags = files("~/.tempa/sessions").into_iter().map(|text| {
        let session: Value = serde_json::from_str(&text).unwrap();
        session["flags"]["p"].as_object().unwrap().len()
    });
    let spool = files("~/.tempa/spool").join("\n");
    let events = BTreeSet::from_iter(spool.lines().filter(|line| line.contains("policy.decision")));
    let log = laptop.run(&mut laptop.command(tempa, &["log", "--json"])).success().stdout;
    for (what, found, each_round) in [
        ("flags", flags.sum(), 3 + 25),
        ("log lines", log.lines().count(), 55),
        ("events", events.len(), 55),
    ] {
        targets.at_most(&format!("{what} lost"), found.abs_diff(ROUNDS * each_round) as f64, 0.0);
    }
}

/// All are started before any gets its payload.
fn burst(laptop: &Laptop, tempa: &Path, session: &str, calls: usize) -> Duration {
    let started = Instant::now();
    let start = |mut hook: Command| {
        hook.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let mut hooks = Vec::from_iter((0..calls).map(|_| start(laptop.command(tempa, &HOOK))));
    for (number, hook) in hooks.iter_mut().enumerate() {
        let command = format!("{} n{number}", ["mark", "danger"][number % 2]);
        let call = json!({"session_id": session, "tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": number});
        let payload = laptop.claude_payload("PreToolUse", call).to_string();
        hook.stdin.take().unwrap().write_all(payload.as_bytes()).unwrap();
    }
    for (number, hook) in hooks.into_iter().enumerate() {
        let answer = laptop.finished(hook.wait_with_output().unwrap());
        assert_eq!(answer.claude_decision(), ["pass", "deny"][number % 2]);
    }
    started.elapsed()
}

fn many_nodes(admin: &Path, targets: &mut Targets) {
    const VALIDATE: [&str; 3] = ["config", "validate", "../config"];
    println!("2,000 nodes beside 200, each with a rule and an exception");
    let [small, large, plain] =
        [(200, 300), (2000, 300), (2000, 0)].map(|(nodes, rules)| organisation(nodes, rules));
    let validate = |laptop: &Laptop| laptop.command(admin, &VALIDATE);
    large.run(&mut validate(&large)).success();
    growth(targets, "validate", medians(3, [&|| validate(&small), &|| validate(&large)]));
    let [large, plain] = [large, plain]
        .map(|laptop| peak_mib(admin, &VALIDATE, |time, words| laptop.command(time, words)));
    targets.at_most("peak memory with 300 inherited rules / with none", large / plain, 2.0);
}

fn organisation(nodes: usize, inherited_rules: usize) -> Laptop {
    let laptop = Laptop::new();
    let rules = Vec::from_iter((0..inherited_rules).map(|rule| format!("Bash(tool-{rule}:*)")));
    laptop.configure(&format!("permissions: {{ask: {}}}", json!(rules)), &[]);
    for node in 0..nodes {
        let rule = format!("Bash(deploy-{node}:*)");
        let exception = json!({"rule": rule, "scope": {"node": format!("n{node}")}, "reason": "A trial", "expires": "2100-01-01"});
        let settings = json!({"settings": {"permissions": {"ask": [rule]}}});
        laptop.write(&format!("~/config/nodes/n{node}/node.yaml"), &settings.to_string());
        laptop.write(&format!("~/config/exceptions/e{node}.yaml"), &exception.to_string());
    }
    laptop
}
