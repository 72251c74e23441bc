//! Tempa puts a company's standards, skills and guardrails into every coding agent.
//!
//! The library neither prints nor reads the environment: each binary gathers paths, variables and
//! the time, and passes them in. `docs/architecture.md` shows how the modules fit together.

#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod api;
pub mod audit;
pub mod client;
pub mod config;
pub mod decide;
pub mod digest;
pub mod disk;
pub mod files;
pub mod git;
pub mod harness;
pub mod lockdown;
pub mod machine;
pub mod managed;
pub mod plan;
pub mod policy;
mod process;
pub mod profile;
pub mod publish;
pub mod quote;
pub mod sandbox;
pub mod shell;
pub mod spreadsheet;
pub mod system;
pub mod telemetry;
#[cfg(test)]
mod testing;
mod threads;
pub mod version;
pub mod work;
