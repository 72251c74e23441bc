//! Puts packs on this machine, tells whether they are still there, and takes them out.
//!
//! Everything goes through one [`Plan`], so a company's own settings stay as they are. An install
//! that cannot be done whole is refused before anything is written.

mod ownership;
mod record;
mod standing;
mod users;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

pub use ownership::exposure;
pub use standing::{Standing, State, enforced, standing};
pub use users::{merge_every_user, merge_user};

use self::record::Record;
use super::{Deployment, DeploymentError, OWN_PART};
use crate::disk::{self, AtPath, DiskError, RealPath, Replace};
use crate::files::{Change, Outcome, Owner, Plan, PlanError, Request, Scope, Skip, Wanted};
use crate::harness;
use crate::managed::stores::Layer;
use crate::managed::{CONFIG_FILE, FOLDER};

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("this version of Tempa knows no harness `{0}`")]
    UnknownPart(String),
    #[error("the record {} cannot be read: {cause}", path.display())]
    DamagedRecord { path: PathBuf, cause: String },
    #[error("Tempa's part cannot go into {path}: {reason}")]
    InTheWay { path: String, reason: Skip },
    #[error("Tempa's part cannot be taken out of {path}: {reason}")]
    Stuck { path: String, reason: Skip },
    /// Says which file, and what is wrong with its owner or mode.
    #[error("{0}")]
    Exposed(String),
    #[error("an enrolment token needs a pack that was made with `--endpoint`")]
    TokenWithoutEndpoint,
    #[error(transparent)]
    Deployment(#[from] DeploymentError),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    Disk(#[from] DiskError),
}

/// Holds the records of what is installed.
fn state_dir() -> PathBuf {
    Path::new(FOLDER.here()).join("lockdown")
}

fn config_path() -> String {
    format!("{}/{CONFIG_FILE}", FOLDER.here())
}

/// Tempa's own part comes first, so that no hook ever runs before its profile is there.
pub fn all_parts() -> impl DoubleEndedIterator<Item = &'static str> {
    [OWN_PART].into_iter().chain(harness::ALL.map(|harness| harness.about().id))
}

fn known_part(name: &str) -> Result<&'static str, InstallError> {
    all_parts().find(|part| *part == name).ok_or_else(|| InstallError::UnknownPart(name.into()))
}

/// With no `wanted`, the plan takes the part out.
fn plan<'a>(part: &'static str, wanted: Option<&'a Wanted>) -> Result<Plan<'a>, PlanError> {
    let owner = Owner { id: part, labels: [Some(part), None] };
    Plan::new(Scope::System(&state_dir()), "", &[Request { owner, wanted }])
}

fn skipped(plan: &Plan<'_>) -> Option<(String, Skip)> {
    plan.changes.iter().find_map(|change| match &change.outcome {
        Outcome::Skipped { reason } => Some((change.path.clone(), reason.clone())),
        _ => None,
    })
}

/// An enrolment token from an earlier install stays until another is given.
pub fn install(
    deployment: &Deployment,
    enrol_token: Option<&str>,
) -> Result<Vec<Change>, InstallError> {
    deployment.parts.keys().try_for_each(|name| known_part(name).map(drop))?;
    if let Some(fault) = exposure(deployment.binary.as_ref()) {
        return Err(InstallError::Exposed(fault));
    }
    let mends_config = deployment.parts.contains_key(OWN_PART) && has_garbled_config();
    let mut records = BTreeMap::new();
    for part in all_parts().filter(|part| deployment.parts.contains_key(*part)) {
        let mut record = Record::of(deployment, part);
        if record.names_endpoint() {
            let earlier = || Record::load(part).ok()??.enrol_token;
            record.enrol_token = enrol_token.map(str::to_owned).or_else(earlier);
        }
        let wanted = record.for_system(part)?;
        if !(part == OWN_PART && mends_config) {
            check_can_install(part, &wanted)?;
        }
        records.insert(part, (record, wanted));
    }
    if enrol_token.is_some() && !records.values().any(|(record, _)| record.names_endpoint()) {
        return Err(InstallError::TokenWithoutEndpoint);
    }

    let (_lock, mut changes) = (lock()?, Vec::new());
    if mends_config {
        changes.push(set_config_aside()?);
    }
    for part in all_parts() {
        let Some((record, wanted)) = records.get(part) else { continue };
        let installing = plan(part, Some(wanted))?;
        installing.apply()?;
        paths(wanted).try_for_each(ownership::secure)?;
        record.save(part)?;
        record::save_undo(part, &plan(part, None)?)?;
        changes.extend(installing.changes);
    }
    Ok(changes)
}

/// Whether a pack wrote the managed config and it no longer parses, so that every call is denied.
fn has_garbled_config() -> bool {
    let config = Layer::file(config_path().as_ref());
    Record::exists(OWN_PART) && config.is_some_and(|layer| layer.settings.is_err())
}

/// Empties it. With no file, the machine would be unmanaged for a moment.
fn set_config_aside() -> Result<Change, DiskError> {
    let (config, copy) = (config_path(), state_dir().join("garbled-config"));
    Replace::SHARED.write(&copy, &disk::read(config.as_ref())?.unwrap_or_default())?;
    Replace::SHARED.write(config.as_ref(), b"")?;
    let path = copy.display().to_string();
    Ok(Change { harness: OWN_PART, path, outcome: Outcome::Created, replaced: Vec::new() })
}

/// Whether an earlier pack's managed config is there, though `deployment` has none.
pub fn keeps_earlier_config(deployment: &Deployment) -> bool {
    !deployment.parts.contains_key(OWN_PART) && Record::exists(OWN_PART)
}

fn paths(wanted: &Wanted) -> impl Iterator<Item = &Path> {
    wanted.files.keys().chain(wanted.entries.keys()).map(Path::new)
}

/// A file of the company's that users could write may hold anything, and one that they cannot read
/// may hold a secret. Neither is Tempa's to put right.
fn check_can_install(part: &'static str, wanted: &Wanted) -> Result<(), InstallError> {
    if let Some((path, reason)) = skipped(&plan(part, Some(wanted))?) {
        return Err(InstallError::InTheWay { path, reason });
    }
    let removal = plan(part, None)?;
    for path in wanted.entries.keys().map(Path::new).filter(|path| path.exists()) {
        let real = path.real().at("read", path)?;
        let on_removal = removal.changes.iter().find(|change| real == Path::new(&change.path));
        let fault = match on_removal.map(|change| &change.outcome) {
            Some(Outcome::Removed) => None,
            Some(_) => ownership::unreadable(path),
            None => ownership::unreadable(path).or_else(|| ownership::writable(&real)),
        };
        fault.map_or(Ok(()), |fault| Err(InstallError::Exposed(fault)))?;
    }
    Ok(())
}

/// Tempa's own part goes with the last harness's.
pub fn remove(names: &[String]) -> Result<Vec<Change>, InstallError> {
    let named = names.iter().map(|name| known_part(name)).collect::<Result<Vec<_>, _>>()?;
    if !state_dir().exists() {
        return Ok(Vec::new());
    }
    let (lock, mut changes) = (lock()?, Vec::new());
    let none_is_left = || all_parts().skip(1).all(|part| !Record::exists(part));
    for part in all_parts().rev() {
        if named.contains(&part) || (part == OWN_PART && none_is_left()) {
            let removal = plan(part, None)?;
            removal.apply()?;
            if let Some((path, reason)) = skipped(&removal) {
                return Err(InstallError::Stuck { path, reason });
            }
            record::forget(part)?;
            changes.extend(removal.changes);
        }
    }
    if none_is_left() {
        drop(lock);
        fs::remove_dir_all(state_dir()).at("remove", &state_dir())?;
        let _ = fs::remove_dir(FOLDER.here());
    }
    Ok(changes)
}

/// Only an administrator can open it, so no user can hold an install up.
fn lock() -> Result<fs::File, DiskError> {
    let path = state_dir().join("lock");
    disk::make_parent(&path, disk::Access::Shared).at("create", &path)?;
    let file = disk::open_private(&path, |options| options.write(true))?;
    file.lock().at("lock", &path)?;
    Ok(file)
}
