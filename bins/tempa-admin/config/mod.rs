//! `tempa-admin config`.

mod bundle;
mod diff;
mod init;
mod pull;
mod push;
mod rollout;
mod show;
mod token;
mod validate;
mod versions;

use std::process::ExitCode;

use crate::failure::Failure;
use crate::plane::Request;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the starter config into a folder
    Init(init::Args),
    /// Report every issue in a config folder: offline, and with a credential on the control plane too
    Validate(validate::Args),
    /// Show the settings that a repo or node gets, and which file set each
    Show(show::Args),
    /// Show what would change: each file, and what each node gains, loses or has loosened
    Diff(diff::Args),
    /// Sign every node's profile into one file
    Bundle(bundle::Args),
    /// Publish a config folder on the control plane, with TEMPA_CONFIG_TOKEN or your login
    Push(push::Args),
    /// Write a published version into a folder
    Pull(pull::Args),
    /// List the published versions, the newest first
    History(Request),
    /// Publish an earlier version again, as a new one
    Rollback {
        version: u64,
        #[command(flatten)]
        request: Request,
    },
    /// Widen or withdraw the version that `push --rollout` gave to some devices
    #[command(subcommand)]
    Rollout(rollout::Command),
    /// List, publish and discard drafts
    #[command(subcommand, alias = "drafts")]
    Draft(versions::DraftCommand),
    /// Create, list and revoke tokens for pipelines, with an owner's login
    #[command(subcommand)]
    Token(token::Command),
}

impl Command {
    pub fn run(self) -> Result<ExitCode, Failure> {
        match self {
            Self::Init(args) => args.run(),
            Self::Validate(args) => args.run(),
            Self::Show(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Bundle(args) => args.run(),
            Self::Push(args) => args.run(),
            Self::Pull(args) => args.run(),
            Self::History(request) => versions::history(&request),
            Self::Rollback { version, request } => versions::roll_back(version, &request),
            Self::Rollout(command) => command.run(),
            Self::Draft(command) => command.run(),
            Self::Token(command) => command.run(),
        }
    }
}
