//! `tempa`, the developer's client.

#[macro_use]
#[path = "../shared/output.rs"]
mod output;
mod admin;
mod approve;
mod args;
mod attest;
mod changes;
mod clean;
mod copilot;
mod doctor;
#[path = "../shared/failure.rs"]
mod failure;
mod fetch;
mod hook;
mod hook_server;
mod init;
#[path = "../shared/listing.rs"]
mod listing;
mod log;
mod login;
#[path = "../shared/machine.rs"]
mod machine;
#[path = "../shared/manual.rs"]
mod manual;
mod mcp;
mod otel;
mod plan;
mod policy;
#[path = "../shared/prompt.rs"]
mod prompt;
mod run;
mod sandbox;
mod setup;
mod status;
mod sync;
mod system;
mod tier;
mod uninstall;
mod update;
mod usage;
#[path = "../shared/usage_report.rs"]
mod usage_report;
mod watchdog;
mod work;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Your company's standards, skills and guardrails, in every coding agent
#[derive(Parser)]
#[command(name = "tempa", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Connect this machine to your company's control plane
    Login(login::Args),
    /// Show the logins, and where the profile comes from
    Status(status::Args),
    /// Forget logins and their profiles: all, or those named
    Logout(args::PlaneArgs),
    /// Govern this machine from a config folder, or from the starter config
    Init(init::Args),
    /// Find the coding agents on this machine, and connect them
    Setup(setup::Args),
    /// Check that each coding agent is really governed
    Doctor(doctor::Args),
    /// Bring the profile and a repo's rendered files up to date
    Sync(sync::Args),
    /// Take back what Tempa rendered into a repo
    Clean(clean::Args),
    /// Take back everything that Tempa put on this machine
    Uninstall(uninstall::Args),
    /// Say whether a newer release exists, and how to install it
    Update(update::Args),
    #[command(flatten)]
    Manual(manual::Command),
    /// Try a command against the rules, without running it
    #[command(subcommand)]
    Policy(policy::Command),
    /// Show this machine's recent decisions
    Log(log::Args),
    /// Show or set the issue that you work on in a repo
    Work(work::Args),
    /// Show or record the risk tier of the task that an agent is on here
    Tier(tier::Args),
    /// Show your own sessions, tokens and cost
    Usage(usage::Args),
    /// Write a plan of steps, and have an agent do them unattended
    #[command(subcommand)]
    Plan(plan::Command),
    /// Have an agent do one task, unattended
    Run(run::Args),
    /// Let one call through that a harness could not ask you about
    Approve(approve::Args),
    /// Run a command that can write only in the workspace, and cannot use TCP
    Sandbox(sandbox::Args),
    /// Show your kind of Claude account, or state that model training is off for it
    Attest(attest::Args),
    /// Set up what is particular to GitHub Copilot
    #[command(subcommand)]
    Copilot(copilot::Command),
    /// Serve Tempa's tools and your company's over MCP; harnesses run this, not people
    Mcp(mcp::Args),
    /// Answer a harness's hook; harnesses run this, not people
    Hook(hook::Args),
    /// Print the headers for a harness's own telemetry; its settings run this
    OtelHeaders(otel::HeadersArgs),
    /// Print the shell lines that send a harness's own telemetry to the control plane; its wrapper runs this
    OtelEnv(otel::EnvArgs),
    #[command(hide = true, name = tempa::client::plane::background::COMMAND)]
    Fetch(fetch::Args),
    /// Answer hooks over MCP, which starts no shell; Codex's lock-down pack runs this
    HookServer(hook_server::Args),
    /// Install, check or remove a lock-down pack; its scripts run this
    #[command(subcommand)]
    System(system::Command),
    /// Run `tempa-admin config`
    Config(admin::Args),
    /// Run `tempa-admin library`
    Library(admin::Args),
    /// Run `tempa-admin audit`
    Audit(admin::Args),
    /// Run `tempa-admin lockdown`
    Lockdown(admin::Args),
}

fn main() -> ExitCode {
    // The hook runs on every tool call, so it does not wait for the parser to be built.
    if let Some(hook) = hook::Args::from_plain() {
        return hook.run().into();
    }
    failure::exit(match Cli::parse().command {
        Command::Login(args) => args.run(),
        Command::Status(args) => args.run(),
        Command::Logout(which) => login::logout(which),
        Command::Fetch(args) => args.run(),
        Command::Init(args) => args.run(),
        Command::Setup(args) => args.run(),
        Command::Doctor(args) => args.run(),
        Command::Uninstall(args) => args.run(),
        Command::Update(args) => args.run(),
        Command::Manual(command) => command.run(Cli::command()),
        Command::Sync(args) => args.run(),
        Command::Clean(args) => args.run(),
        Command::Policy(command) => command.run(),
        Command::Log(args) => args.run(),
        Command::Work(args) => args.run(),
        Command::Tier(args) => args.run(),
        Command::Usage(args) => args.run(),
        Command::Plan(command) => command.run(),
        Command::Run(args) => args.run(),
        Command::Approve(args) => args.run(),
        Command::Sandbox(args) => args.run(),
        Command::Attest(args) => args.run(),
        Command::Copilot(command) => command.run(),
        Command::Mcp(args) => args.run(),
        Command::Hook(args) => Ok(args.run().into()),
        Command::OtelHeaders(args) => args.run(),
        Command::OtelEnv(args) => args.run(),
        Command::HookServer(args) => Ok(args.run()),
        Command::System(command) => command.run(),
        Command::Config(args) => args.run("config"),
        Command::Library(args) => args.run("library"),
        Command::Audit(args) => args.run("audit"),
        Command::Lockdown(args) => args.run("lockdown"),
    })
}
