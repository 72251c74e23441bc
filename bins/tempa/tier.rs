//! `tempa tier`.

use std::process::ExitCode;

use serde_json::json;
use tempa::client::Workspace;
use tempa::client::tiers::{self, Debt, TOP_TIER, TierError};
use tempa::config::Tiers;

use crate::args::RepoArg;
use crate::failure::Failure;
use crate::machine::machine;
use crate::{output, prompt};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    repo: RepoArg,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Record the tier; only a person at a terminal can lower it
    Set {
        /// 0 trivial, 1 ordinary, 2 risky
        #[arg(value_name = "N", value_parser = clap::value_parser!(u8).range(..=i64::from(TOP_TIER)))]
        tier: u8,
    },
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let machine = machine()?;
        let workspace = Workspace::around(&machine, &self.repo.dir()?);
        let task = match self.command {
            None => tiers::current(&machine, &workspace),
            Some(Command::Set { tier }) => {
                tiers::set(&machine, &workspace, tier, prompt::is_interactive())
            }
        };
        let task = task.map_err(failure)?;
        let is_checked = task.debt == Debt::None;
        if self.json {
            output::json(
                &json!({"tier": task.tier, "checked": is_checked, "stopped_by": task.stopped_by, "checks": task.checks}),
            );
        } else {
            say!(
                "Tier {}.{}",
                task.tier,
                if is_checked { "" } else { " No check has passed since the last edit." }
            );
            task.stopped_by
                .iter()
                .for_each(|check| say!("It waits for a person, since `{check}` keeps failing."));
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn failure(error: TierError) -> Failure {
    let fix = match error {
        TierError::NoTask => format!(
            "add `{}` to the config's `library` setting, and start an agent here",
            Tiers::PACK
        ),
        TierError::Lowered(_) => "run the same command in your own terminal".into(),
        TierError::NotStored => "run `tempa doctor`".into(),
    };
    Failure::new(error, fix)
}
