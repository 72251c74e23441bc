//! Runs the quick starts as they are printed.
//!
//! In a `console` block each `$` line must succeed, and print the lines that follow it. A block
//! with `file=PATH` is saved there. Each command inherits the variables of those before it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::server::{SERVER, Server};
use crate::support::{ADMIN, Laptop, TEMPA};

const EXAMPLE_ENDPOINT: &str = "https://tempa.example.com";

struct Reader {
    laptop: Laptop,
    in_background: Vec<Child>,
}

impl Reader {
    fn new() -> Self {
        let laptop = Laptop::new();
        ["sh", "bash", "claude"].into_iter().for_each(|program| laptop.link_program(program));
        for binary in [TEMPA, ADMIN, SERVER].map(std::path::Path::new) {
            let installed = laptop.root.join("bin").join(binary.file_name().unwrap());
            std::fs::hard_link(binary, installed).unwrap();
        }
        laptop.write("~/variables", "");
        laptop.git(&["checkout", "-qb", "main"]);
        laptop.git(&["commit", "-qm", "Start", "--allow-empty"]);
        Self { laptop, in_background: Vec::new() }
    }

    fn follow(&mut self, page: &str) {
        for block in page.split("```").skip(1).step_by(2) {
            let (kind, text) = block.split_once('\n').unwrap();
            if let Some((_, path)) = kind.split_once(" file=") {
                self.laptop.write(path, text);
                continue;
            }
            assert_eq!(kind, "console", "a block that is neither run nor saved");
            let mut printed = String::new();
            for line in text.lines() {
                match line.strip_prefix("$ ") {
                    Some(command) => printed = self.enter(command),
                    None => assert!(printed.contains(line), "expected `{line}` in:\n{printed}"),
                }
            }
        }
    }

    fn enter(&mut self, command: &str) -> String {
        let shell = |script: String| self.laptop.command("bash", &["-ec", &script]);
        let Some(command) = command.strip_suffix(" &") else {
            let script = format!(". ~/variables\nset -a\n{command}\nexport -p > ~/variables");
            let run = self.laptop.run(&mut shell(script));
            assert_eq!(run.code, 0, "{command}\n{run}");
            return run.stdout;
        };
        let mut started = shell(format!("exec {command}"));
        let mut child = started.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut first = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut first).unwrap();
        self.in_background.push(child);
        first
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        for child in &mut self.in_background {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

fn page(reader: &str) -> String {
    let file = format!("{}/docs/quickstart-{reader}.md", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(file).unwrap()
}

/// A control plane with the starter config, which is also the reader's repo.
fn company(reader: &mut Reader) -> Server {
    let server = Server::empty(&[]);
    server.add_tenant("acme", crate::server::OWNER);
    reader.enter("tempa-admin config init . --tenant acme && git add . && git commit -qm Config");
    server.admin(&reader.laptop, &server.token("acme", "config"), &["config", "push"]).success();
    server
}

#[test]
fn the_developer_is_governed_and_then_leaves_no_trace() {
    let page = page("developer");
    let mut reader = Reader::new();
    let server = company(&mut reader);
    // This stands in for the person at the browser.
    reader.enter(&format!("TEMPA_ENROL_TOKEN={}", server.token("acme", "enrol")));
    let (using, leaving) = page.split_once("## Leave").unwrap();
    reader.follow(&using.replace(EXAMPLE_ENDPOINT, &server.url));
    assert!(reader.laptop.read("~/.claude/settings.json").contains("PreToolUse"));
    reader.follow(leaving);
    assert_eq!(reader.laptop.git(&["status", "--porcelain", "--ignored"]), "");
    assert!(!reader.laptop.path("~/.tempa").exists());
}

#[test]
fn the_developer_without_a_control_plane_gets_the_same_answers() {
    let page = page("developer");
    let mut reader = Reader::new();
    assert!(page.contains("`tempa init --yes`"));
    reader.enter("tempa init --yes");
    reader.follow(page.split("\n## ").find(|part| part.starts_with("See that it works")).unwrap());
}

#[test]
fn the_administrator_ends_with_a_pack_and_an_enrolled_machine() {
    let mut reader = Reader::new();
    reader.follow(&page("admin"));
    assert!(reader.laptop.read("pack/README.md").contains("Jamf"));
    assert!(reader.enter("tempa status").contains("http://127.0.0.1:7420"));
}

#[test]
fn the_pipeline_comments_publishes_and_rolls_back() {
    let page = page("pipeline");
    let mut reader = Reader::new();
    let server = company(&mut reader);
    server.log_in(&reader.laptop).success();
    reader.laptop.git(&["checkout", "-qb", "change"]);
    reader.laptop.write("standards/new.md", "Name things well.\n");
    reader.enter("git add . && git commit -qm 'Add a standard'");
    reader.follow(&page.replace(EXAMPLE_ENDPOINT, &server.url));
    assert!(reader.laptop.read("~/comment.md").contains("standards/new.md"));
    let history = reader.enter("tempa-admin config history");
    assert!(history.contains("Add a standard") && history.lines().count() == 4, "{history}");
}
