//! Tempa's own small JSON files, each with a format version, and its locks.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::ClientError;
use crate::disk::{self, AtPath, DiskError, Replace};
use crate::machine::Machine;

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, ClientError> {
    disk::read(path)?
        .map(|bytes| serde_json::from_slice(&bytes).map_err(|error| damaged(path, &error)))
        .transpose()
}

pub fn save(path: &Path, value: &impl Serialize) -> Result<(), ClientError> {
    write(Replace::PRIVATE, path, value)
}

/// For what cannot be made again.
pub fn save_durably(path: &Path, value: &impl Serialize) -> Result<(), ClientError> {
    write(Replace { precious: true, ..Replace::PRIVATE }, path, value)
}

fn write(how: Replace, path: &Path, value: &impl Serialize) -> Result<(), ClientError> {
    let json = serde_json::to_vec(value).map_err(|_| ClientError::NotUnicode(path.to_owned()))?;
    Ok(how.write(path, &json)?)
}

fn damaged(path: &Path, error: &serde_json::Error) -> ClientError {
    ClientError::DamagedState { path: path.to_owned(), cause: error.to_string() }
}

/// Held until it is dropped. The system releases it when its holder is killed.
#[must_use]
pub struct Lock(#[expect(dead_code, reason = "held for its effect")] File);

impl Lock {
    /// Around everything that builds a profile or changes files.
    pub fn files(machine: &Machine) -> Result<Self, DiskError> {
        Self::named(machine, "files.lock")
    }

    /// Around the short updates that hooks make. Apart from `files`, so that no hook waits for a sync.
    pub fn hooks(machine: &Machine) -> Result<Self, DiskError> {
        Self::named(machine, "hooks.lock")
    }

    pub fn named(machine: &Machine, name: &str) -> Result<Self, DiskError> {
        let path = &machine.tempa_home.join(name);
        let file = disk::open_private(path, |options| options.write(true))?;
        file.lock().at("lock", path)?;
        Ok(Self(file))
    }
}

/// Removes the files in `folder` that were last written more than `age` ago.
pub fn prune(folder: &Path, now: Timestamp, age: Duration) {
    let is_old = |entry: &fs::DirEntry| {
        entry
            .metadata()
            .and_then(|metadata| metadata.modified())
            .is_ok_and(|written| Timestamp::try_from(written + age).is_ok_and(|end| end < now))
    };
    for entry in fs::read_dir(folder).into_iter().flatten().flatten().filter(is_old) {
        let _ = fs::remove_file(entry.path());
    }
}
