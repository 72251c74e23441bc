//! Takes back everything that Tempa put on this machine, and nothing that a person made.

use std::fs;
use std::path::PathBuf;

use super::source::{self, KEY_FILE};
use super::store::Lock;
use super::{ClientError, connect, sync};
use crate::config::starter;
use crate::disk::{self, AtPath};
use crate::files::{Change, Outcome, Plan, Request, Scope, Skip};
use crate::harness;
use crate::machine::Machine;

/// `TEMPA_HOME` may name a folder that holds other things too, so only these go.
const OWN_ENTRIES: [&str; 12] = [
    "approvals",
    "bin/tempa",
    "bin/tempa.exe",
    "bin/tempa-admin",
    "bin/tempa-admin.exe",
    "cache/local.bundle",
    "log",
    "sessions",
    KEY_FILE,
    "rendered-repos.json",
    "source.json",
    "hooks.lock",
];

#[derive(Default)]
pub struct Uninstalled {
    pub repos: Vec<(PathBuf, Vec<Change>)>,
    pub settings: Vec<Change>,
    /// What a person made or edited inside Tempa's folder.
    pub kept: Vec<PathBuf>,
    /// Something could not be taken back, so Tempa's records and binary stay for another try.
    pub is_incomplete: bool,
}

/// Hooks go before the binary: one whose binary is missing blocks every call in some harnesses.
pub fn uninstall(machine: &Machine, dry_run: bool) -> Result<Uninstalled, ClientError> {
    let mut done = Uninstalled::default();
    if !machine.tempa_home.exists() {
        return Ok(done);
    }
    for repo in sync::rendered_repos(machine)? {
        done.repos.push((repo.root.clone(), sync::clean(machine, &repo, &harness::ALL, dry_run)?));
    }

    let lock = (!dry_run).then(|| Lock::files(machine)).transpose()?;
    let manifests = connect::manifests_dir(machine);
    let owners =
        harness::ALL.into_iter().flat_map(|harness| [harness.owner(), harness.rules_owner()]);
    let plan = Plan::new(
        Scope::User(&manifests),
        "",
        &owners.map(|owner| Request { owner, wanted: None }).collect::<Vec<_>>(),
    )?;
    let is_stuck =
        |change: &Change| matches!(change.outcome, Outcome::Skipped { reason: Skip::Unusable(_) });
    done.is_incomplete =
        plan.changes.iter().chain(done.repos.iter().flat_map(|(_, changes)| changes)).any(is_stuck);
    let config = source::starter_dir(machine);
    done.kept = [config.clone(), manifests.join("tempa-edited")]
        .into_iter()
        .filter(|dir| dir.exists() && !starter::is_untouched(dir))
        .collect();
    if !dry_run {
        plan.apply()?;
        done.is_incomplete |= !remaining_hooks(machine).is_empty();
        if !done.is_incomplete {
            remove_own_folder(machine, (!done.kept.contains(&config)).then_some(config), lock)?;
        }
    }
    done.settings = plan.changes;
    Ok(done)
}

/// The settings files that still call the binary in Tempa's own folder, through an entry that someone edited.
pub fn remaining_hooks(machine: &Machine) -> Vec<PathBuf> {
    let binary = machine.tempa_home.join("bin");
    let files = harness::ALL
        .into_iter()
        .flat_map(|harness| harness.hook_files(machine))
        .filter(|file| file.path.has_root() && binary.exists());
    let calls_tempa = |text: &str| {
        text.contains("--harness")
            && text.contains("bin/tempa")
            && machine
                .tempa_home
                .file_name()
                .is_some_and(|name| text.contains(&*name.to_string_lossy()))
    };
    files
        .map(|file| file.path)
        .filter(|path| fs::read_to_string(path).is_ok_and(|text| calls_tempa(&text)))
        .collect()
}

fn remove_own_folder(
    machine: &Machine,
    starter: Option<PathBuf>,
    lock: Option<Lock>,
) -> Result<(), ClientError> {
    let home = &machine.tempa_home;
    for path in OWN_ENTRIES.iter().map(|name| home.join(name)).chain(starter) {
        if path.is_dir() {
            fs::remove_dir_all(&path).at("remove", &path)
        } else {
            disk::remove(&path)
        }?;
    }
    drop(lock);
    disk::remove(&home.join("files.lock"))?;
    for folder in
        [home.join("bin"), home.join("cache"), connect::manifests_dir(machine), home.clone()]
    {
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}
