//! Keeps each repo's last verified profile, so that hooks can decide offline.
//!
//! The signed bytes are stored as served and verified on every read, so an edited file is unusable.
//! This module never fetches.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Account, pins};
use crate::api::device::CliUpdate;
use crate::client::{ClientError, store};
use crate::config::RepoKey;
use crate::digest::Digest;
use crate::disk::{Access, AtPath, Replace};
use crate::machine::Machine;
use crate::profile::{Bundle, ProfileError};
use crate::version::Version;

pub const FOLDER: &str = "cache/profiles";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub version: Version<1>,
    /// The highest that was accepted. It outlasts the profile's expiry, and damage to its file.
    pub sequence: u64,
    pub etag: Option<String>,
    pub checked_at: i64,
    /// Seconds from then until the next check.
    pub interval: i64,
    pub cli_update: CliUpdate,
}

impl State {
    /// Also when the clock has been set back, so that no jump puts a check off.
    pub fn is_due(&self, now: Timestamp) -> bool {
        !(0..self.interval).contains(&now.as_second().saturating_sub(self.checked_at))
    }
}

pub struct Entry<'a> {
    machine: &'a Machine,
    account: &'a Account,
    repo: Option<&'a RepoKey>,
    path: PathBuf,
}

impl<'a> Entry<'a> {
    pub fn new(machine: &'a Machine, account: &'a Account, repo: Option<&'a RepoKey>) -> Self {
        Self {
            machine,
            account,
            repo,
            path: folder(machine, account).join(name(repo) + ".profile"),
        }
    }

    pub fn state(&self) -> Option<State> {
        store::load(&self.path.with_extension("json")).ok()?
    }

    /// `None` if it was never fetched.
    pub fn open(&self, state: Option<&State>) -> Result<Option<Bundle>, ClientError> {
        // Most profiles are signed with a key that managed config names itself, which needs no endorsements checked.
        let pinned = pins::undisputed(self.machine, &self.account.endpoint);
        let found = match pinned.map(|keys| Bundle::open(&self.path, &keys)) {
            None | Some(Err(ProfileError::UnpinnedKey(_))) => {
                Bundle::open(&self.path, &pins::trust(self.machine, &self.account.endpoint)?.keys)
            }
            Some(found) => found,
        };
        match (found?, state) {
            (Some(bundle), _) => self.check(&bundle, state).map(|()| Some(bundle)),
            (None, Some(_)) => Err(ClientError::CacheMissing),
            (None, None) => Ok(None),
        }
    }

    /// Refuses a profile that is genuine, but is not for this place or is older than one seen before.
    pub fn check(&self, bundle: &Bundle, state: Option<&State>) -> Result<(), ClientError> {
        let claims = &bundle.header.claims;
        let wrong = if claims.issuer != self.account.endpoint.as_str() {
            format!("it was issued by {}", claims.issuer)
        } else if claims.tenant != self.account.tenant {
            format!("it is for the tenant {}", claims.tenant)
        } else if claims.served.as_ref().is_none_or(|served| served.repo.as_ref() != self.repo) {
            "it is for another repo".into()
        } else if state.is_some_and(|state| claims.sequence < state.sequence) {
            "it is older than one that this machine has had".into()
        } else {
            return Ok(());
        };
        Err(ClientError::WrongProfile(wrong))
    }

    /// The profile goes first, so a hook that reads in between finds a newer one, never an older.
    pub fn save(&self, profile: Option<&[u8]>, state: &State) -> Result<(), ClientError> {
        if let Some(bytes) = profile {
            Replace { access: Access::Private, precious: true }.write(&self.path, bytes)?;
        }
        store::save(&self.path.with_extension("json"), state)
    }
}

pub fn name(repo: Option<&RepoKey>) -> String {
    repo.map_or("default".into(), |repo| Digest::of(repo.as_str()).short())
}

pub fn forget(machine: &Machine, account: &Account) -> Result<(), ClientError> {
    remove(&folder(machine, account))
}

pub fn forget_all(machine: &Machine) -> Result<(), ClientError> {
    remove(&machine.tempa_home.join(FOLDER))
}

fn remove(folder: &Path) -> Result<(), ClientError> {
    Ok(std::fs::remove_dir_all(folder).optional_at("remove", folder).map(drop)?)
}

fn folder(machine: &Machine, account: &Account) -> PathBuf {
    machine.tempa_home.join(FOLDER).join(account.file_name())
}
