//! Which work item a repo and each session in it are on, and at which step.
//!
//! An item that someone chose holds until they stop. Otherwise a session's last prompt that named
//! one decides, and else the branch.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::events::{Reporter, Who};
use super::guard::Guard;
use super::session::SessionFile;
use super::store::{self, Lock};
use super::{ClientError, Workspace};
use crate::config::RepoKey;
use crate::digest::Digest;
use crate::git::Repo;
use crate::machine::Machine;
use crate::version::Version;
use crate::work::{Finder, Reference, Step};

pub const FOLDER: &str = "work";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    #[serde(flatten)]
    pub item: Reference,
    pub source: Source,
    pub step: Step,
    /// It never leaves the machine.
    pub title: Option<String>,
}

/// From the weakest to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Branch,
    Prompt,
    Chosen,
}

#[derive(Debug, thiserror::Error)]
pub enum WorkError {
    #[error("`{0}` names no issue")]
    NoReference(String),
    #[error("there is no work item here")]
    NoItem,
    #[error("a work item belongs to a repo or a project folder, and this is neither")]
    NoWorkspace,
    #[error(transparent)]
    Client(#[from] ClientError),
}

impl WorkError {
    pub fn remedy(&self) -> String {
        match self {
            Self::NoReference(_) => {
                "give an issue's address, a key such as ABC-123, or in a repo with a remote '#123'"
                    .into()
            }
            Self::NoItem => "name one with `tempa work start`".into(),
            Self::NoWorkspace => "run this in a repo, or give `--repo`".into(),
            Self::Client(error) => error.remedy().to_string(),
        }
    }
}

/// A repo's latest work, whichever session or command it came from.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    version: Version<1>,
    work: Option<Work>,
    /// The one that was checked out then.
    branch: Option<String>,
    /// Counts the commands that set it. Sessions follow when it rises.
    edition: u64,
}

/// What a session knows of its work.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct SessionWork {
    work: Option<Work>,
    branch: Option<String>,
    edition: u64,
}

/// What a hook has seen.
#[derive(Clone, Copy)]
pub(super) enum Sign<'a> {
    /// A prompt, or at a session's start none.
    Prompt(&'a str),
    /// With the step that it belongs to, which is only worked out if there is an item.
    Call(&'a dyn Fn() -> Option<Step>),
}

fn path(machine: &Machine, workspace: &Workspace) -> Option<PathBuf> {
    let folder =
        || workspace.root.as_ref().map(|root| Digest::of(root.as_os_str().as_encoded_bytes()));
    let name = workspace.repo.as_ref().map(RepoKey::as_str).map(Digest::of).or_else(folder)?;
    Some(machine.tempa_home.join(FOLDER).join(format!("{name}.json")))
}

/// One that cannot be read is no record.
fn load(path: Option<&PathBuf>) -> Record {
    path.and_then(|path| store::load(path).ok()?).unwrap_or_default()
}

fn branch(workspace: &Workspace) -> Option<String> {
    Repo::at(workspace.root.as_ref()?)?.branch()
}

fn finder<'a>(machine: &Machine, workspace: &'a Workspace) -> Finder<'a> {
    let preferences =
        Guard::open(machine, workspace).and_then(|guard| guard.preferences(workspace));
    Finder::new(workspace.repo.as_ref(), &preferences.unwrap_or_default().work_references)
}

/// The same item keeps its step and title.
fn moved_to(item: Reference, source: Source, before: Option<&Work>) -> Work {
    match before.filter(|before| before.item.key == item.key) {
        Some(same) => {
            let item = Reference { url: item.url.or(same.item.url.clone()), ..item };
            Work { item, source: source.max(same.source), ..same.clone() }
        }
        None => Work { item, source, step: Step::Explore, title: None },
    }
}

pub fn current(machine: &Machine, workspace: &Workspace) -> Option<Work> {
    let (record, branch) = (load(path(machine, workspace).as_ref()), branch(workspace));
    let kept = record.work.filter(|work| work.source == Source::Chosen || record.branch == branch);
    kept.or_else(|| {
        Some(moved_to(finder(machine, workspace).in_branch(&branch?)?, Source::Branch, None))
    })
}

pub fn start(
    machine: &Machine,
    workspace: &Workspace,
    reference: &str,
    title: Option<&str>,
) -> Result<Work, WorkError> {
    let shown = || reference.chars().take(80).collect();
    let item = finder(machine, workspace)
        .given(reference)
        .ok_or_else(|| WorkError::NoReference(shown()))?;
    let mut work = moved_to(item, Source::Chosen, current(machine, workspace).as_ref());
    work.title = title.map(|title| title.chars().take(300).collect()).or(work.title);
    set(machine, workspace, Some(&work)).map(|()| work)
}

pub fn set_step(machine: &Machine, workspace: &Workspace, step: Step) -> Result<Work, WorkError> {
    let work = Work { step, ..current(machine, workspace).ok_or(WorkError::NoItem)? };
    set(machine, workspace, Some(&work)).map(|()| work)
}

/// Returns what was stopped. An item that the branch names holds again.
pub fn stop(machine: &Machine, workspace: &Workspace) -> Result<Option<Work>, WorkError> {
    let stopped = current(machine, workspace);
    set(machine, workspace, None).map(|()| stopped)
}

fn set(machine: &Machine, workspace: &Workspace, work: Option<&Work>) -> Result<(), WorkError> {
    let path = path(machine, workspace).ok_or(WorkError::NoWorkspace)?;
    let lock = Lock::hooks(machine).map_err(ClientError::from)?;
    let edition = load(Some(&path)).edition + 1;
    store::save(
        &path,
        &Record { version: Version, work: work.cloned(), branch: branch(workspace), edition },
    )?;
    drop(lock);
    if let Some(reporter) = Reporter::open(machine, workspace).filter(|_| work.is_some()) {
        reporter.worked(machine, Who::default(), work);
    }
    Ok(())
}

/// Brings a session's work up to date. It costs a tool call one look at a file, unless something changes.
pub(super) fn follow(
    machine: &Machine,
    workspace: &Workspace,
    session: Who<'_>,
    file: &SessionFile<'_>,
    sign: Sign<'_>,
) {
    if session.id.is_empty() {
        return;
    }
    let (path, before) = (path(machine, workspace), &file.session.work);
    let (record, mut now) = (load(path.as_ref()), before.clone());
    if record.edition != now.edition {
        // A new session takes up no prompt of an old one. A step that is set holds for the sessions on its item.
        let is_theirs = |work: &Work| {
            work.source == Source::Chosen
                || now.work.as_ref().is_some_and(|own| {
                    own.source == Source::Chosen || own.item.key == work.item.key
                })
        };
        if record.work.as_ref().is_none_or(is_theirs) {
            (now.work, now.branch) = (record.work.clone(), None);
        }
        now.edition = record.edition;
    }
    match sign {
        Sign::Call(step) => {
            if let Some(work) = &mut now.work {
                work.step = step().map_or(work.step, |step| work.step.followed_by(step));
            }
        }
        Sign::Prompt(text)
            if now.work.as_ref().is_none_or(|work| work.source != Source::Chosen) =>
        {
            let (finder, branch) = (finder(machine, workspace), branch(workspace));
            let named = finder.in_prompt(text).map(|item| (item, Source::Prompt));
            let of_branch = || {
                Some((
                    finder.in_branch(branch.as_ref().filter(|_| branch != now.branch)?)?,
                    Source::Branch,
                ))
            };
            match named.or_else(of_branch) {
                Some((item, source)) => {
                    now.work =
                        Some(moved_to(item, source, now.work.as_ref().or(record.work.as_ref())))
                }
                None => drop(
                    now.work.take_if(|work| work.source == Source::Branch && branch != now.branch),
                ),
            }
            now.branch = branch;
        }
        Sign::Prompt(_) => {}
    }
    if now == *before {
        return;
    }
    file.update(|session| session.work.clone_from(&now));
    if now.work != before.work {
        if let Some(path) = path.filter(|_| now.work.is_some())
            && let Ok(_lock) = Lock::hooks(machine)
            && load(Some(&path)).edition == now.edition
        {
            let _ = store::save(
                &path,
                &Record { work: now.work.clone(), branch: branch(workspace), ..record },
            );
        }
        if let Some(reporter) = Reporter::open(machine, workspace) {
            reporter.worked(machine, session, now.work.as_ref());
            // Usage is booked as it arrives, so the control plane must hear of another item soon.
            if before
                .work
                .as_ref()
                .is_some_and(|was| now.work.as_ref().is_none_or(|is| is.item.key != was.item.key))
            {
                super::plane::background::start(machine, workspace.repo.as_ref(), None);
            }
        }
    }
}
