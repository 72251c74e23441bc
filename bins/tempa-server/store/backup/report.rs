//! What a restore says that it kept and lost.

use jiff::Timestamp;
use serde::Serialize;

#[derive(Serialize)]
pub struct Report {
    pub backup_time: Timestamp,
    pub target: Target,
    pub kept: Vec<Finding>,
    pub lost: Vec<Finding>,
}

/// What the database is to the backup.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Empty,
    /// A server has started on it and made a key of its own, but it has no tenant.
    Unused,
    SameInstallation,
}

#[derive(Serialize)]
pub struct Finding {
    pub what: String,
    pub count: u64,
    /// Where they have names.
    pub names: Vec<String>,
}

impl Finding {
    /// `None` if there are none.
    pub(super) fn counted(what: &str, count: u64) -> Option<Self> {
        (count > 0).then(|| Self { what: what.to_owned(), count, names: Vec::new() })
    }
}
