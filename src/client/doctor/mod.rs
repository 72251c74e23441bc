//! Checks that each harness on this machine is really governed. It changes nothing.

mod hooks;
mod launch;
mod server;
mod system;

use std::collections::BTreeSet;
use std::path::Path;

pub(super) use hooks::check as check_hooks;
use jiff::Timestamp;
pub(super) use launch::PROBE_SESSION;
pub use system::examine_system;

use super::plane::status;
use super::source::Source;
use super::sync::{self, Job, Synced};
use super::{ClientError, connect, log, telemetry};
use crate::config::RepoKey;
use crate::files::{Change, Outcome, Skip};
use crate::git::Repo;
use crate::harness::{self, Check, Harness};
use crate::machine::Machine;
use crate::profile::Profile;
use crate::sandbox::{self, Unsupported};

/// The checks of one harness, or with none of Tempa itself.
pub struct Section {
    pub harness: Option<&'static dyn Harness>,
    pub checks: Vec<Check>,
    pub last_fired: Option<Timestamp>,
}

pub fn examine(machine: &Machine, dir: &Path) -> Vec<Section> {
    let (repo, connected) = (machine.repo_around(dir), connect::connected(machine));
    let rendered: Vec<_> = repo.iter().flat_map(sync::rendered_in).collect();
    let planned =
        sync::sync(machine, dir, Job { harnesses: &rendered, dry_run: true, ..Job::default() });
    let in_use: Vec<_> = harness::ALL
        .into_iter()
        .filter(|harness| connected.contains(harness) || !harness.found(machine).is_empty())
        .collect();
    let repo_key = repo.as_ref().and_then(Repo::key);
    let mut own = vec![on_path(machine), harnesses(&in_use)];
    own.extend(source(machine, repo_key.as_ref(), &planned));
    own.push(sandbox());
    let mut sections = vec![Section { harness: None, checks: own, last_fired: None }];

    let mut fired = log::last_fired(machine);
    for harness in harness::ALL {
        let last_fired = fired.remove(harness.about().id);
        let mut checks = Vec::new();
        if in_use.contains(&harness) {
            checks.extend(hooks::check(machine, harness, dir, repo.as_ref(), last_fired));
            checks.extend(telemetry::check(machine, harness, repo_key.as_ref()));
        }
        match (&repo, &planned) {
            (Some(repo), Ok(planned)) if rendered.contains(&harness) => {
                let changes: Vec<_> = planned
                    .changes
                    .iter()
                    .filter(|change| change.harness == harness.about().id)
                    .collect();
                checks.extend([rendered_files(&changes), git_exclude(repo, &changes)]);
            }
            (Some(_), Ok(_)) if in_use.contains(&harness) => {
                checks.push(Check::warn(
                    "Rendered files",
                    "nothing is rendered into this repo yet",
                    format!("run `tempa sync --harness {}`", harness.about().id),
                ));
            }
            _ => {}
        }
        sections.extend((!checks.is_empty()).then_some(Section {
            harness: Some(harness),
            checks,
            last_fired,
        }));
    }
    sections
}

fn on_path(machine: &Machine) -> Check {
    const NAME: &str = "tempa on PATH";
    let folder = || {
        (machine.binary)()
            .ok()
            .and_then(|binary| Some(binary.parent()?.display().to_string()))
            .unwrap_or_default()
    };
    match machine.on_path("tempa").first() {
        Some(path) => Check::ok(NAME, path.display().to_string()),
        None => Check::warn(
            NAME,
            "hooks do not need it there, but `tempa approve` does",
            format!("add {} to PATH", folder()),
        ),
    }
}

fn harnesses(in_use: &[&dyn Harness]) -> Check {
    match in_use.iter().map(|harness| harness.about().name).collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => Check::warn(
            "Harnesses",
            "no coding agent was found",
            "install one, then run `tempa setup --yes`",
        ),
        names => Check::ok("Harnesses", names),
    }
}

fn sandbox() -> Check {
    const NAME: &str = "Sandbox";
    match sandbox::support(false) {
        Ok(()) => Check::ok(NAME, "Landlock can limit writes and stop TCP"),
        Err(why @ Unsupported::Tcp) => {
            Check::warn(NAME, format!("it can only limit writes: {why}"), why.remedy())
        }
        Err(why) => Check::warn(NAME, format!("`tempa sandbox` cannot run: {why}"), why.remedy()),
    }
}

/// Judges the cache as the hook would find it, and not as a sync would leave it.
fn source(
    machine: &Machine,
    repo: Option<&RepoKey>,
    planned: &Result<Synced, ClientError>,
) -> Vec<Check> {
    let failed = |error: &ClientError| Check::fail("Profile", error.to_string(), error.remedy());
    let source = match Source::current(machine, repo) {
        Ok(source) => source,
        Err(error) => return vec![failed(&error)],
    };
    let mut checks =
        Vec::from_iter(source.plane().into_iter().flat_map(|plane| status::checks(machine, plane)));
    let of_profile = source.open_whole(machine).and_then(|bundle| {
        let cached = bundle.profile(repo)?;
        let own = planned.as_ref().map_or_else(failed, |synced| profile(machine, &cached, synced));
        Ok([Some(own), status::version_check(source.plane(), &cached)])
    });
    checks.extend(
        of_profile.unwrap_or_else(|error| [Some(failed(&error)), None]).into_iter().flatten(),
    );
    checks
}

fn profile(machine: &Machine, cached: &Profile<'_>, planned: &Synced) -> Check {
    const NAME: &str = "Profile";
    match planned {
        _ if cached.is_expired(machine.now.as_second()) => {
            Check::fail(NAME, "it has expired", "run `tempa sync`")
        }
        _ if planned.source.plane().is_some_and(|plane| plane.is_long_overdue(machine)) => {
            Check::warn(NAME, "it has not been checked for a long time", "run `tempa sync`")
        }
        Synced { stale: Some(cause), .. } => Check::warn(
            NAME,
            format!("the last good one is in force: {cause}"),
            "run `tempa sync` to see why",
        ),
        synced if synced.rebuilt => {
            Check::warn(NAME, "the config has changed since it was built", "run `tempa sync`")
        }
        synced => Check::ok(
            NAME,
            format!(
                "{} of {}, from {}, signature verified",
                synced.node, synced.tenant, synced.source
            ),
        ),
    }
}

fn rendered_files(changes: &[&Change]) -> Check {
    const NAME: &str = "Rendered files";
    let list = |describe: fn(&Change) -> Option<String>| {
        some_of(changes.iter().filter_map(|change| describe(change)))
    };
    let drifted = list(|change| {
        matches!(change.outcome, Outcome::Restored { .. }).then(|| change.path.clone())
    });
    let outdated = list(|change| change.outcome.writes().then(|| change.path.clone()));
    let skips = || {
        changes.iter().filter_map(|change| match &change.outcome {
            Outcome::Skipped { reason } => Some((&change.path, reason)),
            _ => None,
        })
    };
    let skipped = some_of(skips().map(|(path, reason)| format!("{path} ({reason})")));
    match (drifted, outdated, skipped) {
        (Some(paths), ..) => Check::fail(
            NAME,
            format!("missing or changed since the last sync: {paths}"),
            "run `tempa sync`",
        ),
        (_, Some(paths), _) => {
            Check::warn(NAME, format!("out of date: {paths}"), "run `tempa sync`")
        }
        (.., Some(paths)) => {
            let remedies: BTreeSet<_> = skips().map(|(_, reason)| remedy(reason)).collect();
            let fix = Vec::from_iter(remedies).join("; ") + ", then run `tempa sync`";
            Check::warn(NAME, format!("left alone: {paths}"), fix)
        }
        _ => Check::ok(NAME, format!("{} as Tempa wrote them", changes.len())),
    }
}

fn remedy(reason: &Skip) -> &'static str {
    match reason {
        Skip::Tracked => {
            "keep a tracked file that the team needs, and untrack any other with `git rm --cached`"
        }
        Skip::Unusable(_) | Skip::TheirSetting(_) => "mend the settings",
        Skip::NotOurs
        | Skip::EditedSince
        | Skip::LeavesRepo
        | Skip::NestedRepo
        | Skip::NotAFolder(_) => "move what is in Tempa's way",
    }
}

/// Asks git itself, since a `!` line in `.gitignore` overrides the exclude block.
fn git_exclude(repo: &Repo, changes: &[&Change]) -> Check {
    const NAME: &str = "Git exclude";
    let is_ours = |change: &&&Change| {
        !matches!(change.outcome, Outcome::Skipped { .. }) && Path::new(&change.path).is_relative()
    };
    let paths = || changes.iter().filter(is_ours).map(|change| change.path.as_str());
    match repo
        .not_ignored(paths())
        .map(|shown| some_of(paths().filter(|path| shown.contains(*path)).map(str::to_owned)))
    {
        Ok(None) => Check::ok(NAME, "git sees none of them"),
        Ok(Some(paths)) => Check::fail(
            NAME,
            format!("git shows {paths}"),
            "run `tempa sync`; if they still show, narrow the `!` line in .gitignore that brings them back",
        ),
        Err(error) => Check::fail(NAME, error.to_string(), "make `git status` work in this repo"),
    }
}

/// The first few, and how many more there are. `None` if there are none.
pub(super) fn some_of(items: impl Iterator<Item = String>) -> Option<String> {
    const SHOWN: usize = 3;
    let items: Vec<_> = items.collect();
    let more = if items.len() > SHOWN {
        format!(" and {} more", items.len() - SHOWN)
    } else {
        String::new()
    };
    (!items.is_empty()).then(|| items[..items.len().min(SHOWN)].join(", ") + &more)
}
