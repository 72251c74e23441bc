//! The binaries as users call them, each test on its own throwaway laptop.

#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests")]

mod admin;
mod approve;
mod attest;
mod cloud_agent;
mod codecs;
mod doctor;
mod exceptions;
mod generated;
mod hook;
mod init;
mod layouts;
mod lockdown;
mod log;
mod managed;
mod manual;
mod mcp;
#[path = "../support/mcp.rs"]
mod mcp_client;
mod plan;
mod plugins;
mod policy;
mod protection;
mod quirks;
mod registration;
mod run;
#[cfg(target_os = "linux")]
mod sandbox;
mod setup;
#[path = "../support/mod.rs"]
mod support;
mod sync;
mod tiers;
mod update;
mod work;

/// A bundle `p` for tests: denies `danger`, asks for `risky` and allows `fine`.
const POLICY: (&str, &str) = (
    "policies/p/rules.rego",
    r#"package p

decisions contains {"action": "deny", "id": "p/danger", "reason": "Use fine instead."} if input.call.program == "danger"

decisions contains {"action": "ask"} if input.call.program == "risky"

decisions contains {"action": "allow"} if input.call.program == "fine"
"#,
);
const USES_POLICY: &str = "policies: {bundles: [p]}";
