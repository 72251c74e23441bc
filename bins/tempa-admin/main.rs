//! `tempa-admin`, for administrators and CI.

#[macro_use]
#[path = "../shared/output.rs"]
mod output;
mod config;
#[path = "../shared/failure.rs"]
mod failure;
mod keys;
mod plugins;
mod policy;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Check, test and sign a company's Tempa config
#[derive(Parser)]
#[command(name = "tempa-admin", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start, check, inspect and bundle a config folder
    #[command(subcommand)]
    Config(config::Command),
    /// Make the key that signs bundles
    #[command(subcommand)]
    Keys(keys::Command),
    /// Write Tempa's hooks as a plugin for each harness
    Plugins(plugins::Args),
    /// Test a config folder's policies
    #[command(subcommand)]
    Policy(policy::Command),
}

fn main() -> ExitCode {
    failure::exit(match Cli::parse().command {
        Command::Config(command) => command.run(),
        Command::Keys(command) => command.run(),
        Command::Plugins(args) => args.run(),
        Command::Policy(command) => command.run(),
    })
}
