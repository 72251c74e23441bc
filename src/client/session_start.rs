//! Prepares a session: pins it to its repo, syncs, and makes sure that the standards reach the model.

use super::events::{Reporter, Who};
use super::plane::Plane;
use super::session::{self, SessionFile};
use super::source::Source;
use super::sync::{self, Job, Synced};
use super::work::{self, Sign};
use super::{ClientError, Workspace, account, approvals, log, tiers};
use crate::config::Asset;
use crate::disk::RealPath;
use crate::files::Outcome;
use crate::harness::{Answer, Content, Harness, SessionStart};
use crate::machine::Machine;

pub fn answer(machine: &Machine, harness: &'static dyn Harness, start: &SessionStart) -> Answer {
    super::run::hook::note_start(machine, harness);
    let file = SessionFile::open(machine, &start.session_id);
    if start.may_repeat && file.session.started_in.is_some() {
        tiers::new_turn(&file, None);
        return Answer::default();
    }
    // A session that is resumed or compacted keeps the repo that it began in.
    let workspace = file.update(|session| {
        session.started_in.get_or_insert_with(|| Workspace::around(machine, &start.cwd)).clone()
    });
    // The sync says what is wrong with a profile; only the fetch knows why there is none.
    let fetched = Source::open_for_hook(machine, workspace.repo.as_ref(), true);
    let unfetched = fetched.err().filter(|error| matches!(error, ClientError::FetchFailed(_)));
    let synced =
        sync::sync(machine, workspace.root.as_deref().unwrap_or(&start.cwd), Job::of(&[harness]));
    if start.is_new_process {
        let prompts = synced
            .as_ref()
            .ok()
            .and_then(|synced| loaded_prompts(machine, harness, synced))
            .unwrap_or_default();
        file.update(|session| prompts.clone_into(&mut session.prompts));
    }
    let who = Who { harness: harness.about().id, id: &start.session_id };
    work::follow(machine, &workspace, who, &file, Sign::Prompt(""));
    if synced.as_ref().is_ok_and(|synced| synced.has_tiers) {
        tiers::start(&file, &workspace);
    }
    if harness.about().exporter.is_none()
        && let Some(reporter) = Reporter::open(machine, &workspace)
    {
        reporter.started(machine, who, &start.model);
    }
    log::note_session_start(machine, harness.about().id);
    session::prune(machine);
    approvals::prune(machine);
    let mut answer =
        synced.and_then(|synced| report(harness, &synced, start)).unwrap_or_else(|error| Answer {
            context: cached_standards(machine, &workspace),
            notice: Some(format!(
                "Tempa could not sync: {}",
                unfetched.unwrap_or(error).with_fix()
            )),
            ..Answer::default()
        });
    if start.is_new_process
        && let Some(warning) = account::check(machine, harness)
    {
        answer.notice =
            Some(answer.notice.map(|notice| notice + "\n").unwrap_or_default() + &warning);
    }
    answer
}

/// After a failed sync nothing is known about the files, so the model is told everything.
fn cached_standards(machine: &Machine, workspace: &Workspace) -> Option<String> {
    let bundle = Source::current(machine, workspace.repo.as_ref())
        .and_then(|source| source.open(machine))
        .ok()?;
    Content::of(&bundle.profile(workspace.repo.as_ref()).ok()?, machine.now.as_second())
        .ok()?
        .standards_text(|_| true)
        .ok()?
}

/// The harness read its rules before this hook ran, so only a file that the sync left as it was counts.
fn loaded_prompts(
    machine: &Machine,
    harness: &'static dyn Harness,
    synced: &Synced,
) -> Option<Vec<Vec<String>>> {
    let (path, prompts) = synced.rendered_for(harness)?.prompts.as_ref()?;
    let was_there = synced
        .changes
        .iter()
        .any(|change| change.path == *path && change.outcome == Outcome::Unchanged);
    (was_there && harness.loads_prompt_rules(machine, &synced.repo.as_ref()?.root))
        .then(|| prompts.clone())
}

fn report(
    harness: &'static dyn Harness,
    synced: &Synced,
    start: &SessionStart,
) -> Result<Answer, ClientError> {
    let is_at_root = || {
        synced.repo.as_ref().is_some_and(|repo| start.cwd.real().is_ok_and(|cwd| cwd == repo.root))
    };
    let rendered =
        synced.rendered_for(harness).filter(|rendered| !rendered.root_only || is_at_root());
    let misses_the_model = |standard: &Asset| {
        let Some(paths) = rendered.and_then(|rendered| rendered.carriers.get(&standard.name))
        else {
            return true;
        };
        paths.iter().any(|path| {
            synced.change_at(path).is_none_or(|change| match change.outcome {
                Outcome::Unchanged => false,
                Outcome::Skipped { .. } => !synced.holds_what_is_wanted(path),
                // The harness read the file as it was before, which may have held this standard already.
                _ => {
                    !harness.about().reads_late_files
                        && memchr::memmem::find(&change.replaced, standard.body.as_bytes())
                            .is_none()
                }
            })
        })
    };
    let stale = synced
        .stale
        .iter()
        .map(|cause| format!("Tempa keeps to its last good profile: {}", cause.with_fix()));
    let restored = synced.changes.iter().filter_map(|change| match &change.outcome {
        Outcome::Restored { edited_copy: Some(copy) } => Some(format!(
            "Tempa restored {}. Your edited version is in {}.",
            change.path,
            copy.display()
        )),
        _ => None,
    });
    let ended = synced.source.plane().and_then(Plane::ended);
    let ended = ended
        .map(|ended| format!("Tempa: {}. Fix: run `tempa login` in a terminal.", ended.reason));
    let notices: Vec<_> =
        stale.chain(ended).chain(synced.notices.clone()).chain(restored).collect();
    Ok(Answer {
        context: synced.content.standards_text(misses_the_model)?,
        notice: (!notices.is_empty()).then(|| notices.join("\n")),
        rendered: synced.changes.iter().any(|change| change.outcome.writes()),
        ruling: None,
    })
}
