//! How a run and its hooks talk: a brief that the run writes for one attempt, and a journal that
//! the hooks append to. Both are in Tempa's own folder, which no tool call may write.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Call;
use crate::client::ClientError;
use crate::client::report::Report;
use crate::client::store;
use crate::digest::Digest;
use crate::disk::{self, AtPath, DiskError};
use crate::machine::Machine;
use crate::plan::FilesAllowed;
use crate::version::Version;

/// For those that a killed run left.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Debug, Serialize, Deserialize)]
pub struct Brief {
    /// Of the journal too.
    pub version: Version<1>,
    pub root: PathBuf,
    pub files_allowed: FilesAllowed,
    pub tools: Tools,
    pub turns_left: Option<u32>,
}

/// Each entry is a kind of tool, such as `shell`, or a harness's own name for one.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Tools {
    /// If there are any, no other tool may be used.
    pub allowed: Vec<String>,
    pub disallowed: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Started,
    Called { call: Call, report: Option<Report>, is_repeat: bool, is_over_limit: bool },
}

/// The run's side. Once it is dropped or its process is killed, the hook denies every call.
pub struct Posted {
    pub id: String,
    paths: [PathBuf; 2],
    pub journal: Lines,
    _held: File,
}

impl Posted {
    pub fn new(machine: &Machine, brief: &Brief) -> Result<Self, ClientError> {
        store::prune(&folder(machine), machine.now, KEPT_FOR);
        let id = Digest::of(format!("{} {:?}", std::process::id(), std::time::Instant::now()));
        let id = id.short();
        let paths @ [posted, journal] = &paths(machine, &id);
        store::save(posted, brief)?;
        let held = File::open(posted).at("open", posted)?;
        held.lock_shared().at("lock", posted)?;
        disk::Replace::PRIVATE.write(journal, b"")?;
        Ok(Self { id, paths: paths.clone(), journal: Lines::open(journal)?, _held: held })
    }
}

impl Drop for Posted {
    fn drop(&mut self) {
        self.paths.iter().for_each(|path| drop(disk::remove(path)));
    }
}

/// The hook's side. It has the journal to itself, so that parallel calls are counted right.
pub struct Briefed {
    pub brief: Brief,
    pub earlier: Vec<Entry>,
    journal: File,
    _turn: store::Lock,
}

impl Briefed {
    /// `None` unless `id` names an attempt that is under way.
    pub fn open(machine: &Machine, id: &str) -> Option<Self> {
        let [posted, journal] = &paths(machine, id);
        let turn = store::Lock::named(machine, "runs/journal.lock").ok()?;
        let is_held = matches!(File::open(posted).ok()?.try_lock(), Err(TryLockError::WouldBlock));
        Some(Self {
            brief: store::load(posted).ok()?.filter(|_| is_held)?,
            earlier: Lines::open(journal).ok()?.read().ok()?,
            journal: File::options().append(true).open(journal).ok()?,
            _turn: turn,
        })
    }

    pub fn append(&self, entry: &Entry) -> io::Result<()> {
        (&self.journal).write_all((serde_json::to_string(entry)? + "\n").as_bytes())
    }
}

/// Follows a file of JSON Lines that others write.
pub struct Lines {
    path: PathBuf,
    file: File,
    unfinished: Vec<u8>,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self, DiskError> {
        Ok(Self { path: path.into(), file: File::open(path).at("open", path)?, unfinished: vec![] })
    }

    /// The whole lines since the last call, without those that are something else.
    pub fn read<T: DeserializeOwned>(&mut self) -> Result<Vec<T>, DiskError> {
        self.file.read_to_end(&mut self.unfinished).at("read", &self.path)?;
        let end = memchr::memrchr(b'\n', &self.unfinished).map_or(0, |last| last + 1);
        let lines = self.unfinished[..end].split(|byte| *byte == b'\n');
        let values = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        self.unfinished.drain(..end);
        Ok(values)
    }
}

fn folder(machine: &Machine) -> PathBuf {
    machine.tempa_home.join("runs/attempts")
}

/// Named by a hash, since the hook gets the id from outside.
fn paths(machine: &Machine, id: &str) -> [PathBuf; 2] {
    ["json", "jsonl"].map(|it| folder(machine).join(Digest::of(id).short()).with_extension(it))
}
