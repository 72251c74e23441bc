//! The second tier: Tempa with the real programs that it has to work with. Run by `.ci/test-real`.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "helpers of tests")]

mod agent;
mod auditor;
mod claude_code;
mod cloud_agent;
mod codex;
#[path = "../support/collector.rs"]
mod collector;
mod control_plane;
mod copilot;
mod every_harness;
mod gemini_cli;
mod installers;
mod lockdown;
mod opa;
mod pipelines;
mod quick_starts;
mod readers;
mod runs;
#[path = "../support/server.rs"]
mod server;
mod sign_in;
#[path = "../support/mod.rs"]
mod support;
mod telemetry;
mod tiers;
#[path = "../support/web.rs"]
mod web;
