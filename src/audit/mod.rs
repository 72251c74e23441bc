//! The audit log: one hash chain for each tenant, over every administrative change.
//!
//! `docs/audit.md` describes the hash and the files, so that an auditor needs none of this code.

mod chain;
mod checkpoint;
mod export;
#[cfg(test)]
mod tests;
mod verify;

pub use chain::{Broken, Chain, Expected, Verified};
pub use checkpoint::Checkpoint;
pub use export::Format;
use serde::{Deserialize, Serialize};
pub use verify::verify;

use crate::digest::Digest;

/// The `prev` of a chain's first row.
pub const START: &str = "0000000000000000000000000000000000000000000000000000000000000000";
pub const HEAD_HEADER: &str = "x-tempa-chain-head";
pub const CHECKPOINT_HEADER: &str = "x-tempa-checkpoint";

/// Every field is text or a whole number, so no two programs can spell it differently.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Row<Text = String> {
    /// Counts from 1.
    pub seq: u64,
    /// RFC 3339, in UTC.
    pub time: Text,
    pub tenant: Text,
    pub actor: Text,
    pub action: Text,
    pub target: Text,
    /// A JSON object, as text.
    pub details: Text,
    pub prev: Text,
    pub hash: Text,
}

impl<Text: AsRef<str>> Row<Text> {
    /// All but `seq` and `hash`, in order.
    fn texts(&self) -> [&str; 7] {
        [
            &self.time,
            &self.tenant,
            &self.actor,
            &self.action,
            &self.target,
            &self.details,
            &self.prev,
        ]
        .map(Text::as_ref)
    }

    /// What `hash` must be. Each other field goes in as its length in bytes, a colon, its text and
    /// a comma. `scratch` spares a million rows a million allocations.
    pub fn digest(&self, scratch: &mut Vec<u8>) -> Digest {
        scratch.clear();
        let (mut seq, mut length) = (itoa::Buffer::new(), itoa::Buffer::new());
        for field in [seq.format(self.seq)].into_iter().chain(self.texts()) {
            scratch.extend_from_slice(length.format(field.len()).as_bytes());
            scratch.push(b':');
            scratch.extend_from_slice(field.as_bytes());
            scratch.push(b',');
        }
        Digest::of(scratch)
    }
}
