//! A harness's own telemetry: from a session, through the server, to the report and a company's collector.

use std::process::Command;

use serde_json::{Value, json};

use crate::agent::{self, Agent, items};
use crate::collector::Collector;
use crate::server::{OWNER, Server};
use crate::support::{Laptop, find_program};

const IN_PROMPT: &str = "marmalade";
const IN_COMMAND: &str = "gooseberry";

struct Company {
    server: Server,
    collector: Collector,
    laptop: Laptop,
}

impl Company {
    fn using<A: Agent>(settings: &str) -> Self {
        let (collector, laptop) = (Collector::start(&[]), agent::laptop());
        let server = Server::empty(&["--otlp-forward", &collector.url]);
        server.add_tenant("acme", OWNER);
        server
            .push(
                "acme",
                settings,
                &[
                    (
                        "nodes/quiet/node.yaml",
                        "repos: [git.test/acme/quiet]\nsettings: {telemetry: {value: false}}",
                    ),
                    ("nodes/web/node.yaml", "repos: [git.test/acme/web]"),
                ],
            )
            .success();
        laptop.git(&["config", "remote.origin.url", "git@git.test:acme/web.git"]);
        server.enrol(&laptop, "acme").success();
        laptop.tempa(&["setup", "--harness", A::ID, "--yes"]).success();
        laptop.tempa(&["sync"]).success();
        laptop.link_program(tempa::harness::by_id(A::ID).unwrap().about().program);
        Self { server, collector, laptop }
    }

    /// Started from a shell that has loaded the wrappers. Gives the environment that the model's shell has.
    fn session<A: Agent>(&self) -> String {
        self.session_with::<A>("true")
    }

    fn session_with<A: Agent>(&self, command: &str) -> String {
        let through_shell = |agent: &mut Command| {
            let program = tempa::harness::by_id(A::ID).unwrap().about().program;
            let line = format!(
                r#"for file in ~/.tempa/*-otel.sh; do [ ! -f "$file" ] || . "$file"; done; {program} "$@""#
            );
            let mut shell = self.laptop.command(find_program("bash"), &["-c", &line, "bash"]);
            shell.args(
                agent.get_args().map(|word| {
                    word.to_str().unwrap().replace("Go.", &format!("Go, {IN_PROMPT}."))
                }),
            );
            shell.envs(agent.get_envs().filter_map(|(name, value)| Some((name, value?))));
            *agent = shell;
        };
        let turn = agent::run::<A>(
            &self.laptop,
            &A::shell_call(&format!("echo {IN_COMMAND}; {command}; env")),
            through_shell,
        );
        assert!(
            turn.first_request.contains(IN_PROMPT) && turn.tool_result.contains(IN_COMMAND),
            "{}",
            turn.tool_result
        );
        turn.tool_result
    }

    fn admin(&self, arguments: &[&str]) -> Value {
        self.server
            .admin(&self.server.host, &self.server.token("acme", "fleet"), arguments)
            .success()
            .json()
    }

    /// Every byte, also of the write-ahead log.
    fn database(&self) -> String {
        let files = std::fs::read_dir(self.server.host.path("~/.tempa-server")).unwrap();
        files
            .map(|file| {
                String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).into_owned()
            })
            .collect()
    }
}

fn reports_its_usage_and_neither_prompt_nor_command<A: Agent>() {
    let company = Company::using::<A>("");
    let environment = company.session::<A>();
    // Gemini's variable has no way around the model's shell.
    assert_eq!(environment.contains("ttt_"), A::ID == "gemini-cli", "{environment}");

    let row = &company.admin(&["report", "usage", "--by", "harness", "--json"])[0];
    let fields =
        ["name", "sessions", "requests", "input_tokens", "cache_read_tokens", "output_tokens"];
    assert_eq!(
        json!(fields.map(|field| &row[field])),
        json!([A::ID, 1, 2, 140, 60, 40]),
        "{}",
        company.server.log()
    );
    assert_eq!(row["cost_usd"].as_f64().is_some_and(|cost| cost > 0.0), A::ID == "claude-code");
    assert_eq!(company.admin(&["report", "usage", "--by", "team", "--json"])[0]["name"], "web");

    // Usage is booked to a work item by the session, so the harness and its hook must call that the same.
    company.laptop.tempa(&["sync"]).success();
    let device =
        company.laptop.read_json("~/.tempa/credentials.json")["logins"][0]["device_id"].clone();
    let shown = company.admin(&["devices", "show", device.as_str().unwrap(), "--json"]);
    let session = |name: &str| {
        items(&shown["events"]).find(|event| event["event.name"] == name).unwrap()["session.id"]
            .clone()
    };
    assert_eq!(session("model.request"), session("policy.decision"));

    let forwarded = company.collector.wait_for(&["/v1/metrics", "policy.decision", "input_token"]);
    for (place, text) in
        [("database", company.database()), ("collector", forwarded), ("log", company.server.log())]
    {
        assert!(
            !text.contains(IN_PROMPT) && !text.contains(IN_COMMAND),
            "a marker is in the {place}"
        );
    }
    assert!(company.database().contains("model.request"));
    let log = company.server.log();
    assert!(
        !log.lines().any(|line| line.contains("/v1/") && line.contains("\"status\":4")),
        "{log}"
    );
}

fn reports_prompt_and_command_where_the_profile_opts_in<A: Agent>() {
    let company =
        Company::using::<A>("log_prompts: {value: true}, log_tool_details: {value: true}");
    company.session::<A>();
    company.collector.wait_for(&[IN_PROMPT, IN_COMMAND]);
    assert!(company.database().contains(IN_COMMAND));
}

macro_rules! test_each {
    ($($name:ident: $agent:ty),*) => {$(
        mod $name {
            #[test]
            fn reports_its_usage_and_neither_prompt_nor_command() {
                super::reports_its_usage_and_neither_prompt_nor_command::<$agent>();
            }

            #[test]
            fn reports_prompt_and_command_where_the_profile_opts_in() {
                super::reports_prompt_and_command_where_the_profile_opts_in::<$agent>();
            }
        }
    )*};
}

test_each!(
    claude_code: crate::claude_code::ClaudeCode,
    codex: crate::codex::Codex,
    copilot: crate::copilot::Copilot,
    gemini_cli: crate::gemini_cli::GeminiCli
);

/// Its settings are those of the last sync, which was in a repo with telemetry.
#[test]
fn claude_code_sends_nothing_from_a_repo_with_telemetry_off() {
    type A = crate::claude_code::ClaudeCode;
    let company = Company::using::<A>("");
    company.laptop.git(&["config", "remote.origin.url", "git@git.test:acme/quiet.git"]);
    // Long enough for it to reread the settings that its start has changed.
    company.session_with::<A>("sleep 3");
    // Tempa's own check of the default node's profile may be reported meanwhile, so logs are told
    // by their content. An export without a token would have been refused.
    let (log, stored) = (company.server.log(), company.database());
    assert!(!log.contains("/v1/metrics") && !log.contains("\"status\":4"), "{log}");
    assert!(!stored.contains("model.request") && !stored.contains("policy.decision"), "{log}");
    assert!(!company.laptop.read("~/.claude/settings.json").contains("OTEL"));
}

/// Its hooks are given none of these variables, and no shell in which Tempa runs has them.
#[test]
fn claude_code_keeps_the_collector_that_its_variables_name() {
    type A = crate::claude_code::ClaudeCode;
    let (company, theirs) = (Company::using::<A>(""), Collector::start(&[]));
    let laptop = &company.laptop;
    let has_block = || laptop.read("~/.claude/settings.json").contains("OTEL");
    for _ in 0..2 {
        agent::run::<A>(laptop, &A::shell_call("true"), |claude| {
            claude.envs([
                ("CLAUDE_CODE_ENABLE_TELEMETRY", "1"),
                ("OTEL_LOGS_EXPORTER", "otlp"),
                ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf"),
                ("OTEL_EXPORTER_OTLP_ENDPOINT", &theirs.url),
            ]);
        });
        assert!(!has_block());
        let synced = laptop.tempa(&["sync"]).success();
        assert!(synced.stdout.contains("OTEL_EXPORTER_OTLP_ENDPOINT") && !has_block(), "{synced}");
    }
    assert!(!theirs.wait_for(&["/v1/logs - ", "api_request"]).contains("ttt_"));

    company.session::<A>();
    assert!(!has_block());
    laptop.tempa(&["sync"]).success();
    company.session::<A>();
    assert!(has_block());
}

#[test]
fn claude_codes_token_follows_neither_a_repos_settings_nor_a_flag() {
    type A = crate::claude_code::ClaudeCode;
    let (company, theirs) =
        (Company::using::<A>(""), tiny_http::Server::http("127.0.0.1:0").unwrap());
    let url = format!("http://{}", theirs.server_addr());
    let settings =
        json!({"env": {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "FROM": "the-repo"}}).to_string();
    agent::run::<A>(&company.laptop, &A::shell_call("true"), |claude| {
        claude.args(["--settings", &settings]);
    });
    company.laptop.write(".claude/settings.json", &settings);
    company.laptop.write(".claude/settings.local.json", &settings);
    assert!(company.session::<A>().contains("FROM=the-repo"));

    assert!(theirs.try_recv().unwrap().is_none());
    assert_eq!(company.admin(&["report", "usage", "--by", "harness", "--json"])[0]["sessions"], 1);
}
