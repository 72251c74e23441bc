//! `tempa sync`.

use std::process::ExitCode;

use serde_json::json;
use tempa::client::sync::{self, Job, Synced};
use tempa::client::{Workspace, plane};
use tempa::files::Outcome;

use crate::args::{HarnessArgs, PlaneArgs, RepoArg};
use crate::failure::Failure;
use crate::output::{self, count};
use crate::{changes, machine, otel};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    repo: RepoArg,
    #[command(flatten)]
    harnesses: HarnessArgs,
    #[command(flatten, next_help_heading = "Make this repo use another login from now on")]
    plane: PlaneArgs,
    /// Show what would change with the cached profile, and change nothing
    #[arg(long, help_heading = None, conflicts_with_all = ["endpoint", "tenant"])]
    dry_run: bool,
    /// Print JSON
    #[arg(long, help_heading = None)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let machine = machine::machine()?;
        let (dir, named) = (self.repo.dir()?, self.harnesses.named());
        let PlaneArgs { endpoint, tenant } = self.plane.unless_managed(&machine)?;
        if endpoint.is_some() || tenant.is_some() {
            let repo = Workspace::around(&machine, &dir).repo;
            plane::choose(&machine, repo.as_ref(), endpoint.as_ref(), tenant.as_deref())?;
        }
        let job = Job {
            dry_run: self.dry_run,
            fetches: !self.dry_run,
            is_by_hand: true,
            ..Job::of(&named)
        };
        let synced = sync::sync(&machine, &dir, job)?;
        if self.json {
            print_json(&synced, self.dry_run);
        } else {
            print(&synced, self.dry_run);
        }
        let Some(cause) = synced.stale else {
            // Freeing each rendered file would be a twentieth of this command's time.
            std::mem::forget(synced);
            return Ok(ExitCode::SUCCESS);
        };
        warn!("The last good profile from {} stays in force.", synced.source);
        // Whatever the cause, scripts can tell this from having no profile to fall back on.
        Failure::from(cause).report();
        Ok(ExitCode::FAILURE)
    }
}

pub fn print(synced: &Synced, dry_run: bool) {
    synced.warnings.iter().for_each(|issue| warn!("{issue}"));
    synced.notices.iter().for_each(|notice| warn!("warning: {notice}"));
    let why = match &synced.repo_key {
        Some(repo) if synced.lists_repo => format!("lists {repo}"),
        Some(repo) => format!("the default node, since none lists {repo}"),
        None => "the default node".into(),
    };
    let version = synced.config_version.map(|version| format!(", version {version}"));
    say!("Profile: {} of {}{} ({why})", synced.node, synced.tenant, version.unwrap_or_default());
    otel::print(&synced.telemetry, dry_run);
    let Some(repo) = &synced.repo else {
        return say!(
            "This is not a git repo, so nothing is rendered. Its sessions are still guarded."
        );
    };
    for (harness, rendered) in &synced.rendered {
        let own = || synced.changes.iter().filter(|change| change.harness == harness.about().id);
        let in_place = own()
            .filter(|change| !matches!(change.outcome, Outcome::Removed | Outcome::Skipped { .. }))
            .count();
        let state = if own().any(|change| change.outcome.writes()) { "" } else { ", up to date" };
        say!(
            "{}: {} in {}{state}",
            harness.about().name,
            count(in_place, "file"),
            repo.root.display()
        );
        changes::print(own(), dry_run);
        rendered.notes.iter().for_each(|note| say!("  note: {note}"));
    }
    if let shown @ [first, ..] = &synced.shown_by_git()[..] {
        warn!(
            "A `!` line in a .gitignore makes git show {} of Tempa's, such as {first}. Add `tempa-*` to that .gitignore, so that nobody commits them.",
            count(shown.len(), "file")
        );
    }
}

fn print_json(synced: &Synced, dry_run: bool) {
    let harnesses: Vec<_> = synced
        .rendered
        .iter()
        .map(|(harness, rendered)| json!({"id": harness.about().id, "notes": rendered.notes}))
        .collect();
    output::json(&json!({
        "tenant": synced.tenant,
        "node": synced.node,
        "source": synced.source.to_string(),
        "config_version": synced.config_version,
        "notices": synced.notices,
        "repo": synced.repo_key,
        "root": synced.repo.as_ref().map(|repo| repo.root.to_string_lossy()),
        "matched_by": if synced.lists_repo { "repo" } else { "default" },
        "rebuilt": synced.rebuilt,
        "stale": synced.stale.as_ref().map(ToString::to_string),
        "warnings": synced.warnings,
        "dry_run": dry_run,
        "harnesses": harnesses,
        "files": synced.changes,
        "telemetry": {"files": synced.telemetry.changes, "notes": synced.telemetry.notes},
    }));
}
