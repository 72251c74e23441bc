//! What Tempa remembers about one agent session: where it started, and the flags that policies set.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Workspace;
use super::report::{Report, Reports};
use super::store::{self, Lock};
use super::tiers::Task;
use super::work::SessionWork;
use crate::decide::{Flags, Verdict};
use crate::digest::Digest;
use crate::machine::Machine;
use crate::version::Version;

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// How many calls may be under way at once and still be recognised when reported again.
const RECENT_CALLS: usize = 16;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Session {
    version: Version<1>,
    /// `None` if the session's start was not seen.
    pub started_in: Option<Workspace>,
    /// The words that start a command which the harness's own rules prompt for.
    pub prompts: Vec<Vec<String>>,
    #[serde(default)]
    pub(super) work: SessionWork,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) task: Option<Task>,
    flags: Flags,
    /// The latest calls that changed the flags, each with the flags that it met.
    recent: Vec<(Reports, Flags)>,
}

impl Session {
    /// Judges on the flags, and keeps what that does to them. A second report of a call is judged
    /// on the flags that the first one met, and leaves them alone.
    pub fn judge(&mut self, report: Option<&Report>, judge: impl Fn(&Flags) -> Verdict) -> Verdict {
        if let Some(report) = report
            && let Some(index) =
                self.recent.iter().position(|(reports, _)| reports.is_about(report))
        {
            let (reports, flags_then) = &mut self.recent[index];
            if reports.absorb(report) {
                return judge(flags_then);
            }
            self.recent.remove(index);
        }
        let mut verdict = judge(&self.flags);
        if let Some(flags) = verdict.flags.take() {
            let before = std::mem::replace(&mut self.flags, flags);
            self.recent.splice(0..0, report.map(|report| (Reports::first(Some(report)), before)));
            self.recent.truncate(RECENT_CALLS);
        }
        verdict
    }

    /// Whether the harness itself will ask: its rules see only a command of plain words.
    pub fn prompts_for(&self, command: &str) -> bool {
        let is_plain =
            command.chars().all(|c| c.is_ascii_alphanumeric() || " -_./:@%+,".contains(c));
        is_plain
            && self.prompts.iter().any(|words| {
                command
                    .strip_prefix(&words.join(" "))
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
            })
    }
}

/// A session's file, and what it held when it was opened.
pub struct SessionFile<'a> {
    machine: &'a Machine,
    /// Named by a hash, since the id comes from outside. `None` for a session without an id.
    path: Option<PathBuf>,
    pub session: Session,
}

impl<'a> SessionFile<'a> {
    /// A record that cannot be read is no record: each call then uses the repo that it runs in.
    pub fn open(machine: &'a Machine, session_id: &str) -> Self {
        let path = (!session_id.is_empty())
            .then(|| folder(machine).join(Digest::of(session_id).short() + ".json"));
        Self { machine, session: load(path.as_ref()), path }
    }

    /// By when each last changed.
    pub fn newest_first(machine: &'a Machine) -> impl Iterator<Item = Self> {
        let entries = std::fs::read_dir(folder(machine)).into_iter().flatten().flatten();
        let mut files = Vec::from_iter(
            entries
                .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()))),
        );
        files.sort();
        files.into_iter().rev().map(move |(_, path)| Self {
            machine,
            session: load(Some(&path)),
            path: Some(path),
        })
    }

    /// Most calls change nothing, and take no lock. If another hook got in between, `change` runs
    /// again on its result. A record that cannot be stored does not alter what `change` returns.
    pub fn update<T>(&self, change: impl Fn(&mut Session) -> T) -> T {
        let mut changed = self.session.clone();
        let mut result = change(&mut changed);
        if let Some(path) = self.path.as_ref().filter(|_| changed != self.session)
            && let Ok(_lock) = Lock::hooks(self.machine)
        {
            let latest = load(Some(path));
            if latest != self.session {
                changed = latest;
                result = change(&mut changed);
            }
            let _ = store::save(path, &changed);
        }
        result
    }
}

fn load(path: Option<&PathBuf>) -> Session {
    path.and_then(|path| store::load(path).ok()?).unwrap_or_default()
}

pub fn prune(machine: &Machine) {
    store::prune(&folder(machine), machine.now, KEPT_FOR);
}

fn folder(machine: &Machine) -> PathBuf {
    machine.tempa_home.join("sessions")
}
