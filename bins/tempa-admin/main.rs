//! `tempa-admin`, for administrators and CI.

#[macro_use]
#[path = "../shared/output.rs"]
mod output;
mod archives;
mod audit;
mod config;
mod devices;
#[path = "../shared/failure.rs"]
mod failure;
mod findings;
mod folder;
mod keys;
mod library;
#[path = "../shared/listing.rs"]
mod listing;
mod lockdown;
#[path = "../shared/machine.rs"]
mod machine;
#[path = "../shared/manual.rs"]
mod manual;
mod markdown;
mod plane;
mod plugins;
mod policy;
mod report;
#[path = "../shared/usage_report.rs"]
mod usage_report;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Check, test and sign a company's Tempa config
#[derive(Parser)]
#[command(name = "tempa-admin", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start, check, inspect, bundle and publish a config folder
    #[command(subcommand)]
    Config(config::Command),
    /// Make, publish and look at library packs
    #[command(subcommand)]
    Library(library::Command),
    /// Export and verify the audit log
    #[command(subcommand)]
    Audit(audit::Command),
    /// List, show and revoke devices, with TEMPA_FLEET_TOKEN or your login
    #[command(subcommand)]
    Devices(devices::Command),
    /// Show coverage, usage, and which rules fire or would, with TEMPA_FLEET_TOKEN or your login
    Report(report::Args),
    /// Make the key that signs bundles, and manage a control plane's
    #[command(subcommand)]
    Keys(keys::Command),
    /// Write the files and scripts that keep developers from switching Tempa off
    Lockdown(Box<lockdown::Args>),
    /// Write Tempa's hooks and MCP server as a plugin for each harness
    Plugins(plugins::Args),
    /// Test a config folder's policies
    #[command(subcommand)]
    Policy(policy::Command),
    #[command(flatten)]
    Manual(manual::Command),
}

fn main() -> ExitCode {
    failure::exit(match Cli::parse().command {
        Command::Config(command) => command.run(),
        Command::Library(command) => command.run(),
        Command::Audit(command) => command.run(),
        Command::Devices(command) => command.run(),
        Command::Report(args) => args.run(),
        Command::Keys(command) => command.run(),
        Command::Lockdown(args) => args.run(),
        Command::Plugins(args) => args.run(),
        Command::Policy(command) => command.run(),
        Command::Manual(command) => command.run(Cli::command()),
    })
}
