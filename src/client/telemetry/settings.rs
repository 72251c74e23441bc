//! Keeps the telemetry entries in the user's settings, and the wrappers, in line with the profile.

use std::path::{Path, PathBuf};

use super::{Route, Withheld, variables};
use crate::client::store::Lock;
use crate::client::{ClientError, Workspace, connect};
use crate::config::RepoKey;
use crate::disk;
use crate::files::{Change, Entry, Outcome, Owner, Plan, Request, Scope, Wanted};
use crate::harness::telemetry::{self, Exporter, Theirs, Wrapper};
use crate::harness::{self, Harness};
use crate::machine::Machine;

pub(super) const BACKUP_ENDING: &str = ".tempa-backup";

#[derive(Default)]
pub struct Aligned {
    pub changes: Vec<Change>,
    /// What the developer still has to do or know.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Occasion {
    /// A person gave the command, so its variables are those of their shell.
    pub is_by_hand: bool,
    pub dry_run: bool,
}

/// Of the entries and the wrapper, and of the backup, which outlasts a logout.
pub fn owners(harness: &dyn Harness) -> [Owner; 2] {
    let id = harness.about().id;
    ["telemetry", "backup"].map(|label| Owner { id, labels: [Some(id), Some(label)] })
}

pub(super) fn written(machine: &Machine, harness: &dyn Harness) -> Vec<Entry> {
    Scope::User(&connect::manifests_dir(machine)).entries_of(owners(harness)[0])
}

/// After a login, a logout or a new connection. The profile is that of the repo around `dir`.
pub fn align(machine: &Machine, dir: &Path) -> Result<Aligned, ClientError> {
    if !machine.tempa_home.exists() {
        return Ok(Aligned::default());
    }
    align_locked(
        machine,
        Workspace::around(machine, dir).repo.as_ref(),
        &Lock::files(machine)?,
        Occasion { is_by_hand: true, dry_run: false },
    )
}

pub fn align_locked(
    machine: &Machine,
    repo: Option<&RepoKey>,
    _held: &Lock,
    occasion: Occasion,
) -> Result<Aligned, ClientError> {
    let (routes, manifests) = (Routes::of(machine, repo)?, connect::manifests_dir(machine));
    let connected =
        if routes.for_wrappers().is_some() { connect::connected(machine) } else { Vec::new() };
    let mut aligned = Aligned::default();
    for harness in harness::ALL {
        let Some(exporter) = harness.about().exporter else { continue };
        let route = routes.for_exporter(exporter).filter(|_| connected.contains(&harness));
        if route.is_some() || Scope::User(&manifests).has(owners(harness)[0]) {
            let (changes, theirs) = align_one(machine, harness, exporter, route, occasion)?;
            let name = harness.about().name;
            let left = theirs.filter(|theirs| !theirs.use_tempa);
            aligned.notes.extend(left.map(|theirs| {
                format!(
                    "{name}'s telemetry does not go to the control plane: {}.",
                    Withheld::Theirs(theirs.place)
                )
            }));
            let is_new = |wrapper: &Wrapper| {
                changes.iter().any(|change| {
                    change.outcome == Outcome::Created && change.path.ends_with(wrapper.file)
                })
            };
            let wrapper = exporter.wrapper().filter(is_new);
            aligned.notes.extend(wrapper.map(|wrapper| {
                format!("For {name}'s telemetry, {}", how_to_load(machine, &wrapper))
            }));
            aligned.changes.extend(changes);
        }
    }
    Ok(aligned)
}

/// The routes that settings follow, where telemetry is on.
pub(super) struct Routes {
    here: Option<Route>,
    default: Option<Route>,
}

impl Routes {
    pub fn of(machine: &Machine, repo: Option<&RepoKey>) -> Result<Self, ClientError> {
        let on = |route| match route {
            Err(Withheld::Failed(error)) if !error.is_lack_of_profile() => Err(error),
            route => Ok(Result::ok(route)),
        };
        let here = match Route::for_settings(machine, repo) {
            Ok(route) => return Ok(Self { here: Some(route), default: None }),
            Err(Withheld::NoLogin) if repo.is_none() => {
                return Ok(Self { here: None, default: None });
            }
            Err(Withheld::OtherPlane) => Route::of(machine, None),
            here => here,
        };
        Ok(Self { here: on(here)?, default: on(Route::of(machine, None))? })
    }

    /// A wrapper asks each time that it runs, so one repo without telemetry need not take it from the others.
    fn for_wrappers(&self) -> Option<&Route> {
        self.here.as_ref().or(self.default.as_ref())
    }

    pub fn for_exporter(&self, exporter: &dyn Exporter) -> Option<&Route> {
        if exporter.wrapper().is_some() { self.for_wrappers() } else { self.here.as_ref() }
    }
}

/// With no `route` it takes back what Tempa set.
pub(super) fn align_one(
    machine: &Machine,
    harness: &dyn Harness,
    exporter: &'static dyn Exporter,
    route: Option<&Route>,
    occasion: Occasion,
) -> Result<(Vec<Change>, Option<Theirs>), ClientError> {
    let (own, wrapper) = (written(machine, harness), exporter.wrapper());
    let is_off = route.is_none() && !matches!(Route::of(machine, None), Err(Withheld::NoLogin));
    let theirs = match exporter.their_setting(machine, &own) {
        _ if route.is_none() && !is_off => None,
        None => variables::theirs(machine, harness, exporter, &own, occasion)?,
        theirs => theirs,
    };
    let is_free = theirs.as_ref().is_none_or(|theirs| theirs.use_tempa);
    // A helper that gives no token would hold back their telemetry too.
    let mut wanted =
        if is_off && is_free { exporter.while_off(machine, &own) } else { Wanted::default() };
    if let Some(route) = route.filter(|_| is_free) {
        let binary = connect::binary_for_entries(machine, occasion.dry_run)?;
        if theirs.is_none() {
            wanted = exporter.settings(machine, &route.destination(), &binary);
        }
        if let Some(wrapper) = &wrapper {
            wanted.file(
                connect::as_text(wrapper_path(machine, wrapper))?,
                telemetry::wrapper_script(harness.about(), &binary)?,
            );
        }
    }

    let manifests = connect::manifests_dir(machine);
    let (scope, [owner, keeper]) = (Scope::User(&manifests), owners(harness));
    let backups =
        (!scope.has(keeper) && !wanted.entries.is_empty()).then(|| backups(&wanted)).transpose()?;
    let mut requests = vec![Request {
        owner,
        wanted: Some(&wanted).filter(|wanted| **wanted != Wanted::default()),
    }];
    requests
        .extend(backups.as_ref().map(|backups| Request { owner: keeper, wanted: Some(backups) }));
    let plan = Plan::new(scope, "", &requests)?;
    if !occasion.dry_run {
        plan.apply()?;
    }
    Ok((plan.changes, route.and(theirs)))
}

/// A copy of each file that gets entries. A plan writes whole files before it edits any.
fn backups(wanted: &Wanted) -> Result<Wanted, ClientError> {
    let mut backups = Wanted::default();
    for (file, copy) in
        wanted.entries.keys().map(|file| (Path::new(file), format!("{file}{BACKUP_ENDING}")))
    {
        if file.is_file() && !Path::new(&copy).exists() {
            backups.file(copy, disk::read(file)?.unwrap_or_default());
        }
    }
    Ok(backups)
}

fn wrapper_path(machine: &Machine, wrapper: &Wrapper) -> PathBuf {
    machine.tempa_home.join(wrapper.file)
}

/// The line tests for the file, since that goes when telemetry is switched off.
pub(super) fn how_to_load(machine: &Machine, wrapper: &Wrapper) -> String {
    let path = wrapper_path(machine, wrapper);
    let file = crate::quote::sh(&path.to_string_lossy()).into_owned();
    format!("add this line to your shell's profile: [ ! -f {file} ] || . {file}")
}
