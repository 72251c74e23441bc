//! Takes back everything that Tempa put on this machine, and nothing that a person made.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::source::{self, KEY_FILE};
use super::store::Lock;
use super::{ClientError, account, connect, mcp, plane, sync, telemetry, work};
use crate::config::starter;
use crate::decide::HookFile;
use crate::disk::{self, AtPath};
use crate::files::{Change, Outcome, Plan, Request, Scope, Skip};
use crate::git::Repo;
use crate::harness::{self, Harness};
use crate::machine::Machine;

/// `TEMPA_HOME` may name a folder that holds other things too, so only these go.
const OWN_ENTRIES: [&str; 19] = [
    account::ATTESTATION_FILE,
    account::KIND_FILE,
    "approvals",
    "bin/tempa",
    "bin/tempa.exe",
    "bin/tempa-admin",
    "bin/tempa-admin.exe",
    source::BUNDLE_FILE,
    "log",
    mcp::FOLDER,
    "runs",
    "sessions",
    work::FOLDER,
    telemetry::LAUNCHES_FOLDER,
    telemetry::VARIABLES_FOLDER,
    KEY_FILE,
    sync::REPOS_FILE,
    source::STATE_FILE,
    "hooks.lock",
];

#[derive(Default)]
pub struct Uninstalled {
    pub repos: Vec<(PathBuf, Vec<Change>)>,
    pub failed: Vec<(PathBuf, ClientError)>,
    /// Repos that were moved or deleted since Tempa rendered into them.
    pub gone: Vec<PathBuf>,
    pub settings: Vec<Change>,
    /// What a person made or edited inside Tempa's folder.
    pub kept: Vec<PathBuf>,
    /// Something could not be taken back, so Tempa's records and binary stay for another try.
    pub is_incomplete: bool,
}

/// Hooks go before the binary: one whose binary is missing blocks every call in some harnesses.
/// The repo around `dir` is cleaned too, even if it was moved there or Tempa has forgotten it.
pub fn uninstall(machine: &Machine, dir: &Path, dry_run: bool) -> Result<Uninstalled, ClientError> {
    let mut done = Uninstalled::default();
    let here = machine.repo_around(dir).filter(|repo| sync::rendered_in(repo).next().is_some());
    for root in sync::rendered_repos(machine)
        .into_iter()
        .chain(here.map(|repo| repo.root))
        .collect::<BTreeSet<_>>()
    {
        match Repo::at(&root).map(|repo| sync::clean(machine, &repo, &harness::ALL, dry_run)) {
            Some(Ok(changes)) => done.repos.push((root, changes)),
            Some(Err(error)) => done.failed.push((root, error)),
            None => done.gone.push(root),
        }
    }

    let lock =
        (!dry_run && machine.tempa_home.exists()).then(|| Lock::files(machine)).transpose()?;
    let manifests = connect::manifests_dir(machine);
    let owners = harness::ALL
        .into_iter()
        .flat_map(|harness| [harness.owner(), harness.server_owner(), harness.rules_owner()]);
    let owners = owners.chain(harness::ALL.into_iter().flat_map(telemetry::owners));
    let plan = Plan::new(
        Scope::User(&manifests),
        "",
        &owners.map(|owner| Request { owner, wanted: None }).collect::<Vec<_>>(),
    )?;
    let is_stuck =
        |change: &Change| matches!(change.outcome, Outcome::Skipped { reason: Skip::Unusable(_) });
    done.is_incomplete = !done.failed.is_empty()
        || plan
            .changes
            .iter()
            .chain(done.repos.iter().flat_map(|(_, changes)| changes))
            .any(is_stuck);
    let config = source::starter_dir(machine);
    done.kept = [config.clone(), Scope::User(&manifests).edited_copies()]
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

/// Takes the telemetry entries out of the user's settings, with the backup made for them. Wrappers
/// stay, since a shell profile loads them.
pub fn clean_telemetry(
    machine: &Machine,
    harnesses: &[&'static dyn Harness],
    dry_run: bool,
) -> Result<Vec<Change>, ClientError> {
    let _lock =
        (!dry_run && machine.tempa_home.exists()).then(|| Lock::files(machine)).transpose()?;
    let requests: Vec<_> = harnesses
        .iter()
        .filter(|harness| {
            harness.about().exporter.is_some_and(|exporter| exporter.wrapper().is_none())
        })
        .flat_map(|harness| telemetry::owners(*harness))
        .map(|owner| Request { owner, wanted: None })
        .collect();
    let plan = Plan::new(Scope::User(&connect::manifests_dir(machine)), "", &requests)?;
    if !dry_run {
        plan.apply()?;
    }
    Ok(plan.changes)
}

/// The user's settings files that still call Tempa, through entries that it has no record of or cannot take out.
pub fn remaining_hooks(machine: &Machine) -> Vec<PathBuf> {
    let is_locked_down = |harness: &dyn Harness, file: &HookFile| {
        harness.enforced(machine).hooks.iter().any(|(origin, _)| file.path == Path::new(origin))
    };
    let files = harness::ALL.into_iter().flat_map(|harness| {
        harness.hook_files(machine).into_iter().filter(move |file| !is_locked_down(harness, file))
    });
    let calls_tempa = |file: &HookFile| {
        fs::read_to_string(&file.path).is_ok_and(|text| {
            (file.inspect)(&text)
                .map_or(text.contains(harness::ENTRY_MARK), |state| !state.entries.is_empty())
        })
    };
    files
        .filter(|file| file.path.starts_with(&machine.home) && calls_tempa(file))
        .map(|file| file.path)
        .collect()
}

fn remove_own_folder(
    machine: &Machine,
    starter: Option<PathBuf>,
    lock: Option<Lock>,
) -> Result<(), ClientError> {
    let home = &machine.tempa_home;
    for path in
        OWN_ENTRIES.iter().chain(&plane::OWN_ENTRIES).map(|name| home.join(name)).chain(starter)
    {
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
