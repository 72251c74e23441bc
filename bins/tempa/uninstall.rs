//! `tempa uninstall`.

use std::process::ExitCode;

use serde_json::json;
use tempa::client::uninstall::{self, Uninstalled};
use tempa::machine::Machine;

use crate::failure::Failure;
use crate::{changes, machine, output, prompt};

#[derive(clap::Args)]
pub struct Args {
    /// Do it without asking
    #[arg(long, short)]
    yes: bool,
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
        let dir = std::env::current_dir().unwrap_or_default();
        let plan = || uninstall::uninstall(&machine, &dir, true);
        if !machine.tempa_home.exists()
            && plan()?.repos.is_empty()
            && uninstall::remaining_hooks(&machine).is_empty()
            && !self.json
        {
            say!("Nothing of Tempa's is on this machine.");
            return Ok(ExitCode::SUCCESS);
        }
        if self.dry_run || !self.yes {
            self.print(&machine, &plan()?, true);
            if self.dry_run {
                return Ok(ExitCode::SUCCESS);
            }
            if !(prompt::is_interactive() && prompt::confirm("Remove all of this?")) {
                return Err(Failure::new(
                    "nothing was removed, since nobody confirmed it",
                    "run `tempa uninstall --yes`",
                ));
            }
        }
        let done = uninstall::uninstall(&machine, &dir, false)?;
        self.print(&machine, &done, false);
        if !done.is_incomplete {
            return Ok(ExitCode::SUCCESS);
        }
        let still_hooked = uninstall::remaining_hooks(&machine)
            .into_iter()
            .map(|file| format!("take Tempa's hooks out of {} by hand", file.display()));
        let fix = still_hooked
            .chain(["mend any file that was skipped".to_owned()])
            .collect::<Vec<_>>()
            .join(", ");
        Err(Failure::new(
            "not everything could be taken back, so Tempa's binary and records stay",
            fix + ", then run this again",
        ))
    }

    fn print(&self, machine: &Machine, done: &Uninstalled, dry_run: bool) {
        if self.json {
            let repos = changes::repos_json(&done.repos);
            let kept: Vec<_> = done.kept.iter().map(|path| path.to_string_lossy()).collect();
            let gone: Vec<_> = done.gone.iter().map(|path| path.to_string_lossy()).collect();
            let failed: Vec<_> = done.failed.iter().map(|(root, error)| json!({"root": root.to_string_lossy(), "error": error.to_string()})).collect();
            return output::json(
                &json!({"dry_run": dry_run, "complete": !done.is_incomplete, "repos": repos, "gone": gone, "failed": failed, "settings": done.settings, "kept": kept}),
            );
        }
        changes::print_repos(&done.repos, dry_run);
        for (root, error) in &done.failed {
            say!("{}:\n  skipped: {error}", root.display());
        }
        for root in &done.gone {
            say!(
                "{}:\n  no longer there; if you moved it, run `tempa clean --all` in its new place",
                root.display()
            );
        }
        say!("This machine:");
        changes::print(&done.settings, dry_run);
        if !done.is_incomplete {
            say!(
                "  {} Tempa's own files in {}",
                if dry_run { "would remove" } else { "removed" },
                machine.tempa_home.display()
            );
        }
        done.kept.iter().for_each(|path| {
            say!(
                "  {} {} (it holds your changes)",
                if dry_run { "would keep" } else { "kept" },
                path.display()
            )
        });
    }
}
