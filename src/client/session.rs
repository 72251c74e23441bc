//! What Tempa remembers about one agent session: where it started, and the flags that policies set.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::store::{self, Version};
use super::{ClientError, Workspace};
use crate::decide::Flags;
use crate::digest::Digest;
use crate::machine::Machine;

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Session {
    version: Version<1>,
    /// `None` if the session's start was not seen.
    pub started_in: Option<Workspace>,
    pub flags: Flags,
    /// The latest calls that changed the flags, each with the flags that it met. A second report
    /// of one is judged on those, and changes nothing.
    pub recent: Vec<(Digest, Flags)>,
}

/// Names a session's file. The id comes from outside, so only its hash is used.
pub struct SessionFile(Option<PathBuf>);

impl SessionFile {
    pub fn new(machine: &Machine, session_id: &str) -> Self {
        Self(
            (!session_id.is_empty())
                .then(|| folder(machine).join(Digest::of(session_id).short() + ".json")),
        )
    }

    /// A record that cannot be read is no record: each call then uses the repo that it runs in.
    pub fn load(&self) -> Session {
        self.0.as_deref().and_then(|path| store::load(path).ok()?).unwrap_or_default()
    }

    pub fn save(&self, session: &Session) -> Result<(), ClientError> {
        self.0.as_deref().map_or(Ok(()), |path| store::save(path, session))
    }
}

pub fn prune(machine: &Machine) {
    store::prune(&folder(machine), machine.now, KEPT_FOR);
}

fn folder(machine: &Machine) -> PathBuf {
    machine.tempa_home.join("sessions")
}
