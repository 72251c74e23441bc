//! Prepares a session: pins it to its repo, syncs, and makes sure that the standards reach the model.

use std::path::Path;

use super::session::{self, SessionFile};
use super::store::Lock;
use super::sync::{self, Synced};
use super::{ClientError, Workspace, approvals, hook};
use crate::config::Asset;
use crate::files::{Outcome, Skip};
use crate::harness::{Answer, Harness};
use crate::machine::Machine;

pub fn answer(
    machine: &Machine,
    harness: &'static dyn Harness,
    session_id: &str,
    cwd: &Path,
) -> Answer {
    let workspace = pin(machine, session_id, cwd);
    let prepared = sync::sync(machine, workspace.root.as_deref().unwrap_or(cwd), &[harness], false)
        .and_then(|synced| report(harness, &synced));
    session::prune(machine);
    approvals::prune(machine);
    prepared.unwrap_or_else(|error| Answer {
        notice: Some(format!("Tempa could not sync: {}", hook::with_fix(&error))),
        ..Answer::default()
    })
}

/// A session that is resumed or compacted keeps the repo that it began in.
fn pin(machine: &Machine, session_id: &str, cwd: &Path) -> Workspace {
    let file = SessionFile::new(machine, session_id);
    let _lock = Lock::hooks(machine);
    let mut session = file.load();
    let workspace =
        session.started_in.get_or_insert_with(|| Workspace::around(machine, cwd)).clone();
    // Without its record the session is still guarded, call by call.
    let _ = file.save(&session);
    workspace
}

fn report(harness: &'static dyn Harness, synced: &Synced) -> Result<Answer, ClientError> {
    let carriers = synced
        .rendered
        .iter()
        .find(|(other, _)| *other == harness)
        .map(|(_, rendered)| &rendered.carriers);
    let misses_the_model = |standard: &Asset| {
        let Some(path) = carriers.and_then(|carriers| carriers.get(&standard.name)) else {
            return true;
        };
        synced.changes.iter().filter(|change| change.path == *path).any(|change| {
            match &change.outcome {
                Outcome::Skipped { reason } => *reason != Skip::Tracked,
                outcome => outcome.writes() && !harness.about().reads_late_files,
            }
        })
    };
    Ok(Answer {
        context: synced.content.standards_text(misses_the_model)?,
        notice: synced.stale.as_ref().map(|cause| {
            format!("Tempa keeps to its last good profile: {}", hook::with_fix(cause))
        }),
        rendered: synced.changes.iter().any(|change| change.outcome.writes()),
        ruling: None,
    })
}
