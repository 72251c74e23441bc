//! The record of what Tempa wrote for one harness, and so may change or remove.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::json_edit::Made;
use super::{Entry, File, PlanError, Wanted};
use crate::digest::Digest;
use crate::disk::{self, Stamp};

const VERSION: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    /// The node and profile that the files came from.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub profile: String,
    /// The hash of what was written.
    pub files: BTreeMap<String, Digest>,
    /// The hash of what is about to be written. Left over only after a kill.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pending: BTreeMap<String, Digest>,
    pub settings: BTreeMap<String, OwnedEntries>,
    /// Folders that Tempa made, and removes once they are empty.
    pub folders: BTreeSet<String>,
    /// Covers what `stat` said of `files` once they were in place. While it holds they need no reading.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stamp: Option<Digest>,
    /// Git's index at that time, when it tracked none of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index_stamp: Option<Stamp>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct OwnedEntries {
    pub entries: Vec<Entry>,
    /// The file holds a marked block instead of entries.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub block: bool,
    pub made: Made,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    manifest: T,
}

#[derive(Deserialize)]
struct VersionOnly {
    version: u32,
}

impl Manifest {
    pub fn load(path: &Path) -> Result<Option<Self>, PlanError> {
        let Some(bytes) = disk::read(path)? else { return Ok(None) };
        let unreadable = |cause: String| PlanError::Manifest { path: path.to_owned(), cause };
        match serde_json::from_slice(&bytes).map_err(|error| unreadable(error.to_string()))? {
            VersionOnly { version: VERSION } => {
                serde_json::from_slice(&bytes).map_err(|error| unreadable(error.to_string()))
            }
            VersionOnly { version } => {
                Err(unreadable(format!("it has version {version}, from another release of Tempa")))
            }
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        // Strings, lists and maps with string keys always serialise.
        serde_json::to_vec_pretty(&Versioned { version: VERSION, manifest: self })
            .unwrap_or_default()
    }

    /// Every file that holds something of Tempa's.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().chain(self.pending.keys()).chain(self.settings.keys()).map(String::as_str)
    }

    /// Those to keep from git: not a file of the user's that showed before Tempa added to it, unless
    /// its name marks it as one that is never committed.
    pub fn hidden_paths(&self) -> impl Iterator<Item = &str> {
        self.paths().filter(|path| {
            self.settings
                .get(*path)
                .is_none_or(|owned| owned.made.get("") == Some(&None) || path.contains(".local."))
        })
    }
}

/// `None` unless each wanted file is there, with its size and mode.
pub fn stamp(root: &Path, wanted: &Wanted) -> Option<Digest> {
    let of_file = |(path, file): (&String, &File)| {
        let found = root.join(path).symlink_metadata().ok()?;
        let has_its_mode = disk::is_executable(&found) == file.executable || cfg!(windows);
        (found.len() == file.bytes.len() as u64 && has_its_mode)
            .then(|| Stamp::of(&found).to_bytes())
    };
    wanted.files.iter().map(of_file).collect::<Option<Vec<_>>>().map(Digest::of_all)
}

impl OwnedEntries {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && !self.block
    }

    /// Covers both, for the time in which the file may be in either state.
    pub fn absorb(&mut self, other: &Self) {
        let own = std::collections::HashSet::<&Entry>::from_iter(&self.entries);
        let added = Vec::from_iter(other.entries.iter().filter(|it| !own.contains(it)).cloned());
        self.entries.extend(added);
        self.block |= other.block;
        self.made.extend(other.made.clone());
    }
}
