//! Whether a pack is in place, unchanged, owned correctly and in force.

use std::fmt;
use std::path::Path;

use super::record::Record;
use super::{InstallError, known_part, ownership, paths, plan, users};
use crate::files::Outcome;
use crate::harness::{self, Check, Enforced, Harness};
use crate::machine::Machine;
use crate::managed::Managed;

/// From the best to the worst. An MDM matches on these words.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Ok,
    /// Another pack than the expected one is installed.
    Outdated,
    Drifted,
    Missing,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Standing {
    pub state: State,
    pub detail: String,
}

/// With no `fingerprint`, whichever pack is installed counts.
pub fn standing(machine: &Machine, part: &str, fingerprint: Option<&str>) -> Standing {
    let (state, detail) = match examine(machine, part, fingerprint) {
        Ok(found) => found,
        Err(error) => (State::Drifted, error.to_string()),
    };
    Standing { state, detail }
}

/// The harness's managed settings. Whoever can write a file beside the pack's can overrule it.
pub fn enforced(machine: &Machine, harness: &dyn Harness) -> Enforced {
    let mut enforced = harness.enforced(machine);
    let files = enforced.origins.iter().map(Path::new);
    let exposed =
        files.filter(|file| ownership::is_below_system(file)).find_map(ownership::writable);
    let fix = "check what it holds, and let only root own and write it";
    enforced.faults.extend(exposed.map(|fault| Check::fail("Ownership", fault, fix)));
    enforced
}

fn examine(
    machine: &Machine,
    part: &str,
    fingerprint: Option<&str>,
) -> Result<(State, String), InstallError> {
    let part = known_part(part)?;
    let Some(record) = Record::load(part)? else {
        return Ok((State::Missing, format!("no pack has installed {part}")));
    };
    let wanted = record.for_system(part)?;
    let changes = plan(part, Some(&wanted))?.changes;
    let changed = changes.iter().find_map(|change| match &change.outcome {
        Outcome::Unchanged => None,
        Outcome::Created | Outcome::Restored { edited_copy: None } => {
            Some(format!("{} is gone", change.path))
        }
        Outcome::Skipped { reason } => Some(format!("{} was changed: {reason}", change.path)),
        _ => Some(format!("{} was changed", change.path)),
    });
    let overruled = || match harness::by_id(part) {
        Some(harness) => enforced(machine, harness).faults.pop().map(|fault| fault.detail),
        None => match &machine.managed {
            Ok(managed) => unpinned_key(managed.as_ref()?, &record),
            Err(error) => Some(error.to_string()),
        },
    };
    let has_user_files = paths(&record.for_user("")?).next().is_some();
    let drift = changed
        .or_else(|| paths(&wanted).chain([record.binary.as_ref()]).find_map(ownership::exposure))
        .or_else(overruled)
        .or_else(|| has_user_files.then(|| users::first_unmerged(machine))?);
    Ok(match drift {
        Some(detail) => (State::Drifted, detail),
        None if fingerprint.is_some_and(|expected| expected != record.fingerprint) => {
            (State::Outdated, format!("another pack has installed {part}"))
        }
        None => (State::Ok, "in place, unchanged, and only an administrator can write it".into()),
    })
}

/// Whoever holds a further key can sign any rules. A control plane that the company names itself,
/// beside a pack that has only a bundle, needs keys of its own.
fn unpinned_key(managed: &Managed, record: &Record) -> Option<String> {
    if managed.endpoint.is_some() && !record.names_endpoint() {
        return None;
    }
    let key = managed.signing_keys.iter().find(|key| !record.pins(key))?;
    Some(format!(
        "the pack does not pin the key {key}, so take it out of `signing_keys` in {}",
        managed.origins.join(" and ")
    ))
}
