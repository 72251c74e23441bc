//! `tempa clean`.

use std::process::ExitCode;

use serde_json::json;
use tempa::client::{sync, uninstall};
use tempa::git::Repo;

use crate::args::{HarnessArgs, RepoArg};
use crate::failure::Failure;
use crate::{changes, machine, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    repo: RepoArg,
    #[command(flatten)]
    harnesses: HarnessArgs,
    /// Clean every repo that Tempa has rendered into, and take its telemetry entries out of Claude Code's settings
    #[arg(long)]
    all: bool,
    /// Show what would be removed, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let machine = machine::machine()?;
        let mut repos = if self.all {
            sync::rendered_repos(&machine).iter().filter_map(|root| Repo::at(root)).collect()
        } else {
            Vec::new()
        };
        repos.extend(machine.repo_around(&self.repo.dir()?).filter(|here| !repos.contains(here)));

        let harnesses = self.harnesses.named_or(|_| true);

        // One repo that cannot be cleaned does not keep the others from it.
        let (mut cleaned, mut code) = (Vec::new(), ExitCode::SUCCESS);
        for repo in repos {
            match sync::clean(&machine, &repo, &harnesses, self.dry_run) {
                Ok(changes) if changes.is_empty() => {}
                Ok(changes) => cleaned.push((repo.root, changes)),
                Err(error) => code = Failure::from(error).report(),
            }
        }
        let of_user = if self.all { &harnesses[..] } else { &[] };
        let settings =
            uninstall::clean_telemetry(&machine, of_user, self.dry_run).unwrap_or_else(|error| {
                code = Failure::from(error).report();
                Vec::new()
            });
        if self.json {
            let repos = changes::repos_json(&cleaned);
            output::json(&json!({"dry_run": self.dry_run, "repos": repos, "settings": settings}));
        } else if cleaned.is_empty() && settings.is_empty() && code == ExitCode::SUCCESS {
            say!("Nothing to clean.");
        } else {
            changes::print_repos(&cleaned, self.dry_run);
            if !settings.is_empty() {
                say!("This machine:");
                changes::print(&settings, self.dry_run);
            }
        }
        Ok(code)
    }
}
