//! Puts Tempa's hook and MCP server into a harness's user-level settings.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use super::ClientError;
use super::store::Lock;
use crate::disk::{self, Access, AtPath, RealPath, Replace};
use crate::files::{Change, Owner, Plan, Request, Scope, Wanted};
use crate::harness::{self, Harness};
use crate::machine::Machine;

pub struct Connected {
    pub changes: Vec<Change>,
    /// What the developer still has to do or know.
    pub notes: Vec<String>,
}

/// The harnesses whose settings Tempa has put its hook into, or that have its plugin. A pack covers
/// harnesses that are not installed too, and those do not count.
pub fn connected(machine: &Machine) -> Vec<&'static dyn Harness> {
    let manifests = manifests_dir(machine);
    harness::ALL
        .into_iter()
        .filter(|harness| {
            Scope::User(&manifests).has(harness.owner())
                || harness.has_plugin(machine)
                || (harness.enforced(machine).has_hooks() && !harness.found(machine).is_empty())
        })
        .collect()
}

/// Adds the hooks, unless a pack or the plugin brings them.
pub fn connect(
    machine: &Machine,
    harness: &dyn Harness,
    dry_run: bool,
) -> Result<Connected, ClientError> {
    let brought_by = match harness.enforced(machine).hooks.first() {
        Some((origin, _)) => Some(format!("The administrator's {origin}")),
        None => harness.has_plugin(machine).then(|| "Tempa's plugin".into()),
    };
    if let Some(source) = brought_by {
        let notes = vec![format!("{source} brings the hooks, so none are added.")];
        return Ok(Connected { changes: Vec::new(), notes });
    }
    let _lock = (!dry_run).then(|| Lock::files(machine)).transpose()?;
    let binary = as_text(stable_binary(machine, dry_run)?)?;
    if let Some(cause) = harness.refuses_path(&binary) {
        return Err(ClientError::UnusableBinaryPath {
            harness: harness.about().name,
            binary,
            cause,
        });
    }
    let connection = harness.connection(machine, &binary);
    let changes = change(machine, harness.owner(), Some(&connection.wanted), dry_run)?;
    Ok(Connected { changes, notes: connection.notes })
}

/// Adds the MCP server. Where a pack or the plugin brings it, an earlier entry is taken back,
/// since the model would be offered each tool twice.
pub fn register(
    machine: &Machine,
    harness: &dyn Harness,
    dry_run: bool,
) -> Result<Vec<Change>, ClientError> {
    let (owner, managed) = (harness.server_owner(), harness.managed_server(machine));
    let is_brought = managed.is_some() || harness.has_plugin(machine);
    let is_the_packs =
        managed.is_some_and(|server| Path::new(&server.origin) == harness.servers_file(machine));
    if is_the_packs || (is_brought && !Scope::User(&manifests_dir(machine)).has(owner)) {
        return Ok(Vec::new());
    }
    let _lock = (!dry_run).then(|| Lock::files(machine)).transpose()?;
    let binary = (!is_brought).then(|| binary_for_entries(machine, dry_run)).transpose()?;
    let wanted = binary.map(|binary| harness.registration(machine, &binary));
    change(machine, owner, wanted.as_ref(), dry_run)
}

fn change(
    machine: &Machine,
    owner: Owner,
    wanted: Option<&Wanted>,
    dry_run: bool,
) -> Result<Vec<Change>, ClientError> {
    let plan = Plan::new(Scope::User(&manifests_dir(machine)), "", &[Request { owner, wanted }])?;
    if !dry_run {
        plan.apply()?;
    }
    Ok(plan.changes)
}

pub(super) fn manifests_dir(machine: &Machine) -> PathBuf {
    machine.tempa_home.join("connections")
}

/// The same as in the hook entries. Each sync asks, so a copy that is there is not compared.
pub(super) fn binary_for_entries(machine: &Machine, dry_run: bool) -> Result<String, ClientError> {
    let path = stable_binary(machine, true)?;
    as_text(if path.exists() { path } else { stable_binary(machine, dry_run)? })
}

pub(super) fn as_text(path: PathBuf) -> Result<String, ClientError> {
    disk::slashed(&path).ok_or(ClientError::NotUnicode(path))
}

/// A path to the running binary that outlives an upgrade or a `cargo clean`.
fn stable_binary(machine: &Machine, dry_run: bool) -> Result<PathBuf, ClientError> {
    let running = (machine.binary)()
        .and_then(|path| path.real())
        .at("find", Path::new("the tempa binary"))?;
    let folder = running.parent().unwrap_or(&running);
    let is_cargo_output = folder.join(".fingerprint").is_dir();
    // A package manager's link stays when the versioned folder behind it goes.
    let homebrew = running.ancestors().find(|folder| folder.ends_with("Cellar"));
    let link = machine
        .on_path("tempa")
        .into_iter()
        .chain(homebrew.map(|cellar| cellar.with_file_name("bin").join("tempa")))
        .find(|link| link.real().is_ok_and(|target| target == running));
    match link {
        Some(link) if !is_cargo_output => Ok(link),
        _ if is_cargo_output
            || running.starts_with(&machine.temp)
            || machine.repo_around(folder).is_some() =>
        {
            install(machine, &running, dry_run)
        }
        _ => Ok(running),
    }
}

/// Copies the binary to `~/.tempa/bin`, with the `tempa-admin` that it hands commands to.
fn install(machine: &Machine, running: &Path, dry_run: bool) -> Result<PathBuf, ClientError> {
    let installed = machine.tempa_home.join("bin").join(format!("tempa{EXE_SUFFIX}"));
    let admin = format!("tempa-admin{EXE_SUFFIX}");
    for (from, to) in [
        (running.to_owned(), installed.clone()),
        (running.with_file_name(&admin), installed.with_file_name(&admin)),
    ] {
        if !dry_run
            && let Some(bytes) = disk::read(&from)?
            && disk::read(&to)?.as_ref() != Some(&bytes)
        {
            Replace { access: Access::Executable, precious: false }.write(&to, &bytes)?;
        }
    }
    Ok(installed)
}
