//! How far an unfinished run has come. It is kept in Tempa's own folder, out of the agent's reach.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::RunError;
use crate::client::ClientError;
use crate::client::store;
use crate::digest::Digest;
use crate::disk::{self, AtPath, DiskError};
use crate::git::Repo;
use crate::machine::Machine;
use crate::plan::{Plan, Step};
use crate::version::Version;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct State {
    version: Version<1>,
    /// The name of its record.
    pub run: String,
    pub harness: String,
    /// The plan of a run that has no file for it.
    pub prompt: Option<Plan>,
    pub skips_checks: bool,
    pub done: Vec<Step>,
    pub current: Option<Current>,
    pub unsettled: Option<Unsettled>,
    pub files_changed: BTreeSet<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Current {
    pub step: u64,
    /// The working tree as the step found it.
    pub start: String,
    /// What the last check that failed said.
    pub failure: Option<String>,
}

/// An attempt whose diff has not been found to be within its files.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Unsettled {
    /// The working tree as the attempt found it.
    pub before: String,
    /// What was changed outside them. `None` if the run was killed before it could look.
    pub strays: Option<BTreeSet<String>>,
}

impl State {
    /// A step whose description was edited since is a new one.
    pub fn has_done(&self, step: &Step) -> bool {
        self.done.iter().any(|done| done.id == step.id && done.description == step.description)
    }
}

/// The folder for one plan in one working tree. Only one is open at a time in that tree.
pub struct Desk {
    pub folder: PathBuf,
    _lock: File,
}

impl Desk {
    /// `plan` is empty for a prompt.
    pub fn open(machine: &Machine, repo: &Repo, plan: &str) -> Result<Self, RunError> {
        let tree = Digest::of(repo.root.as_os_str().as_encoded_bytes()).short();
        let folder = machine.tempa_home.join("runs").join(tree);
        let path = folder.join("lock");
        let lock = disk::open_private(&path, |options| options.write(true))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Err(RunError::Busy),
            other => other.map_err(Into::into).at("lock", &path)?,
        }
        Ok(Self { folder: folder.join(Digest::of(plan).short()), _lock: lock })
    }

    pub fn load(&self) -> Result<State, RunError> {
        let state = store::load(&self.folder.join("state.json")).map_err(RunError::DamagedState)?;
        state.ok_or(RunError::NothingToResume)
    }

    pub fn save(&self, state: &State) -> Result<(), ClientError> {
        store::save_durably(&self.folder.join("state.json"), state)
    }

    pub fn clear(&self) -> Result<(), DiskError> {
        fs::remove_dir_all(&self.folder).optional_at("remove", &self.folder).map(drop)
    }
}
