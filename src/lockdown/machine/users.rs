//! A pack's share of each user's own files, for a harness that reads no administrator's.
//!
//! That work is always done as the user: root would follow their links into files that are not theirs.

use std::fs;
use std::path::{Path, PathBuf};

use super::{InstallError, record};
use crate::disk;
use crate::files::{Change, Outcome, Owner, Plan, Request, Scope, Wanted};
use crate::machine::Machine;

/// Makes this user's files match the installed packs, which takes out what a removed pack left.
pub fn merge_user(machine: &Machine, dry_run: bool) -> Result<Vec<Change>, InstallError> {
    let home = disk::slashed(&machine.home).unwrap_or_default();
    let manifests = machine.home.join(".tempa/lockdown");
    let mut wanted = Vec::new();
    for (part, record) in record::of_harnesses() {
        let files = record?.map(|record| record.for_user(&home)).transpose()?;
        wanted.push((part, files.filter(|files| *files != Wanted::default())));
    }
    let requests: Vec<_> = wanted
        .iter()
        .map(|(id, wanted)| Request {
            owner: Owner { id, labels: [Some(id), None] },
            wanted: wanted.as_ref(),
        })
        .collect();
    let plan = Plan::new(Scope::User(&manifests), "", &requests)?;
    if !dry_run {
        plan.apply()?;
        if fs::remove_dir(&manifests).is_ok() {
            let _ = fs::remove_dir(machine.home.join(".tempa"));
        }
    }
    Ok(plan.changes)
}

/// Returns what went wrong for each user that it failed for.
pub fn merge_every_user(machine: &Machine) -> Vec<String> {
    let has_user_files = record::of_harnesses().any(|(_, record)| {
        let wanted = record.ok().flatten().and_then(|record| record.for_user("").ok());
        wanted.is_some_and(|wanted| wanted != Wanted::default())
    });
    let homes = homes().filter(|home| has_user_files || home.join(".tempa/lockdown").exists());
    homes.filter_map(|home| run_as_owner(machine, &home, &[])).collect()
}

/// Root looks at every user, and anyone else at themselves.
pub(super) fn first_unmerged(machine: &Machine) -> Option<String> {
    if machine.is_root() {
        return homes().find_map(|home| run_as_owner(machine, &home, &["--check"]));
    }
    // On Windows the MDM merges and checks in each user's own context.
    match merge_user(machine, true) {
        _ if cfg!(windows) => None,
        Err(error) => Some(error.to_string()),
        Ok(changes) => changes
            .iter()
            .find(|change| change.outcome != Outcome::Unchanged)
            .map(|change| format!("{} lacks the pack's part", change.path)),
    }
}

/// By folder, since the users of a directory service are in no local list.
fn homes() -> impl Iterator<Item = PathBuf> {
    let parent = if cfg!(target_os = "macos") { "/Users" } else { "/home" };
    let is_home = |name: &str| {
        !name.starts_with('.') && !["lost+found", "linuxbrew", "Shared", "Guest"].contains(&name)
    };
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    let mut homes: Vec<_> = entries
        .filter(|entry| cfg!(unix) && is_home(&entry.file_name().to_string_lossy()))
        .map(|entry| entry.path())
        // One that an earlier merge wrote into must still be kept current, and be cleaned.
        .filter(|home| is_a_users_folder(home) || home.join(".tempa/lockdown").is_dir())
        .collect();
    homes.sort();
    homes.into_iter()
}

/// Root's folders there are backups, mounts, or homes that are not handed over yet.
fn is_a_users_folder(path: &Path) -> bool {
    let Ok(found) = path.metadata() else { return false };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&found) == 0 {
        return false;
    }
    found.is_dir()
}

/// Returns what went wrong, if anything did.
fn run_as_owner(machine: &Machine, home: &Path, flags: &[&str]) -> Option<String> {
    let run = || {
        let mut command = std::process::Command::new((machine.binary)()?);
        command.args(["system", "merge-user"]).args(flags);
        command.env_clear().env("HOME", home).current_dir("/");
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            use std::os::unix::process::CommandExt;
            let owner = home.metadata()?;
            command.uid(owner.uid()).gid(owner.gid());
        }
        crate::process::output_within(&mut command, b"", std::time::Duration::from_secs(20))
    };
    let cause = match run() {
        Ok(output) if output.status.success() => return None,
        Ok(output) => {
            let said = String::from_utf8_lossy(&output.stderr);
            said.lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned()
        }
        Err(error) => error.to_string(),
    };
    Some(format!("for {}: {cause}", home.display()))
}
