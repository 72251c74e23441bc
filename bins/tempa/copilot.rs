//! `tempa copilot cloud-agent enable`.

use std::path::PathBuf;
use std::process::ExitCode;

use tempa::client::cloud_agent::{self, Enabled, PullRequest, Request, Status};
use tempa::quote;

use crate::args::RepoArg;
use crate::failure::Failure;
use crate::{machine, output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Govern the agent that runs on GitHub's machines
    #[command(subcommand)]
    CloudAgent(CloudAgent),
}

#[derive(clap::Subcommand)]
pub enum CloudAgent {
    /// Open a pull request that puts Tempa's hook and this repo's profile into the repo, or refreshes them
    Enable(Args),
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    repo: RepoArg,
    /// The branch to merge into [default: the remote's default branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// The branch to commit on
    #[arg(long, value_name = "NAME", default_value = cloud_agent::DEFAULT_BRANCH)]
    branch: String,
    /// The tempa binary for Linux to commit [default: this one]
    #[arg(long, value_name = "PATH")]
    cli: Option<PathBuf>,
    /// Only commit, without contacting the remote
    #[arg(long)]
    no_push: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Command {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let Self::CloudAgent(CloudAgent::Enable(args)) = self;
        let request = Request {
            dir: &args.repo.dir()?,
            base: args.base.as_deref(),
            branch: &args.branch,
            cli: args.cli.as_deref(),
            push: !args.no_push,
        };
        let enabled = cloud_agent::enable(&machine::machine()?, &request)?;
        enabled.warnings.iter().for_each(|warning| warn!("warning: {warning}"));
        if args.json {
            output::json(&enabled)
        } else {
            print(&enabled)
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn print(
    Enabled { status, profile, remote, base, branch, pull_request, compare_url, .. }: &Enabled,
) {
    let what = format!("this binary and the profile {profile}");
    match status {
        Status::UpToDate => return say!("Nothing to do: {base} has {what}."),
        Status::Unchanged => say!("Nothing to do: {branch} has {what}, and is not merged yet."),
        Status::Committed => say!(
            "Committed {what} on {branch}.\nTo push it: git push {} {}",
            quote::sh(remote),
            quote::sh(branch)
        ),
        Status::Pushed => say!("Pushed {what} to {branch}."),
    }
    match pull_request {
        Some(PullRequest { url, created: true }) => say!("Opened {url}"),
        Some(PullRequest { url, created: false }) => say!("Updated {url}"),
        None => say!("Pull request: {compare_url}"),
    }
    say!("It applies to the cloud agent once a person has merged it into the default branch.");
}
