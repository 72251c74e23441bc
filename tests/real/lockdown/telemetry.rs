//! A pack's `--otel-endpoint`, on a machine where nobody logs in or loads a wrapper.

use serde_json::json;

use super::pack::BINARY;
use super::system::{System, on_a_throwaway_system};
use crate::agent::{self, Agent};
use crate::claude_code::ClaudeCode;
use crate::copilot::Copilot;
use crate::server::Server;
use crate::support::TEMPA;

/// The server takes nothing without a token, and books usage to the repo that the token names.
fn reports_its_usage<A: Agent>(system: &System) {
    let team = ("nodes/web/node.yaml", "repos: [git.test/acme/web]");
    let (server, admin) = (Server::with_config("", &[team]), agent::laptop());
    system.write(BINARY, std::fs::read(TEMPA).unwrap(), 0o755);
    let plane = ["--endpoint", &server.url, "--tenant", "acme", "--otel-endpoint", &server.url];
    let pack = ["lockdown", A::ID, "--tempa-path", BINARY, "--out", "pack"];
    admin.admin(&[&pack[..], &plane].concat()).success();
    let mut install = agent::start(&admin, "sh", &["pack/install.sh"]);
    install.env("TEMPA_ENROL_TOKEN", server.token("acme", "enrol")).env_remove("HOME");
    admin.run(&mut install).success();

    let (laptop, fleet) = (agent::laptop(), server.token("acme", "fleet"));
    laptop.git(&["config", "remote.origin.url", "git@git.test:acme/web.git"]);
    // The first session also enrols the device.
    for sessions in 1..=2 {
        agent::run_shell::<A>(&laptop, "echo hello");
        for (by, name) in [("harness", A::ID), ("team", "web")] {
            let report = ["report", "usage", "--by", by, "--json"];
            let row = &server.admin(&admin, &fleet, &report).success().json()[0];
            assert_eq!(
                json!(["name", "sessions", "output_tokens"].map(|field| &row[field])),
                json!([name, sessions, 40 * sessions]),
                "{}",
                server.log()
            );
        }
    }
}

#[test]
fn claude_code_reports_its_usage() {
    on_a_throwaway_system(reports_its_usage::<ClaudeCode>);
}

#[test]
fn copilot_reports_its_usage() {
    on_a_throwaway_system(reports_its_usage::<Copilot>);
}
