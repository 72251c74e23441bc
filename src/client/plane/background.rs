//! How a hook gets a profile fetched: by one detached process, whose outcome is in a file.

use std::fs::TryLockError;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{Plane, cache, default_endpoint, delivery, fetch, heartbeat, login, settings};
use crate::client::ClientError;
use crate::client::store::{self, Lock};
use crate::config::RepoKey;
use crate::disk;
use crate::machine::Machine;
use crate::process;
use crate::version::Version;

pub const FOLDER: &str = "cache/attempts";
/// The `tempa` command that runs [`run`].
pub const COMMAND: &str = "fetch";
const BACK_OFF_SECONDS: i64 = 60;

/// A fetch that is under way or has failed. One that succeeds deletes its record.
#[derive(Serialize, Deserialize)]
struct Attempt {
    version: Version<1>,
    started_ms: i64,
    /// With its fix.
    failure: Option<String>,
}

impl Attempt {
    fn age_ms(&self, machine: &Machine) -> i64 {
        machine.now.as_millisecond().saturating_sub(self.started_ms)
    }
}

fn path(machine: &Machine, repo: Option<&RepoKey>) -> PathBuf {
    machine.tempa_home.join(FOLDER).join(cache::name(repo) + ".json")
}

fn load(machine: &Machine, repo: Option<&RepoKey>) -> Option<Attempt> {
    store::load(&path(machine, repo)).ok()?
}

pub(super) fn has_failed(machine: &Machine, repo: Option<&RepoKey>) -> bool {
    load(machine, repo).is_some_and(|attempt| attempt.failure.is_some())
}

/// Whether a fetch could bring this machine a profile: it has a working login, or can enrol.
pub(in crate::client) fn could_help(machine: &Machine, plane: Option<&Plane>) -> bool {
    let can_enrol = || {
        login::enrol_token(machine).is_some() && matches!(default_endpoint(machine), Ok(Some(_)))
    };
    match plane.and_then(|plane| plane.login.as_ref()) {
        Some(login) => login
            .ended
            .as_ref()
            .is_none_or(|ended| !ended.revoked && login.user.is_none() && can_enrol()),
        None => can_enrol(),
    }
}

/// Starts a fetch, unless one was started within the last minute or sync interval.
pub(in crate::client) fn start(machine: &Machine, repo: Option<&RepoKey>, plane: Option<&Plane>) {
    let interval =
        plane.and_then(|plane| plane.state.as_ref()).map_or(i64::MAX, |state| state.interval);
    let (pause_ms, now_ms) =
        (interval.clamp(1, BACK_OFF_SECONDS) * 1000, machine.now.as_millisecond());
    // A hook that began a moment after this one may have been first to the record.
    let is_recent = || {
        load(machine, repo)
            .is_some_and(|attempt| (-5000..pause_ms).contains(&attempt.age_ms(machine)))
    };
    if is_recent() {
        return;
    }
    let Ok(lock) = Lock::hooks(machine) else { return };
    let attempt = Attempt { version: Version, started_ms: now_ms, failure: None };
    // Where nothing can be written nothing could be cached either, and every call would start one.
    if is_recent() || store::save(&path(machine, repo), &attempt).is_err() {
        return;
    }
    drop(lock);
    let spawned =
        process::detach(machine, [COMMAND, "--"].into_iter().chain(repo.map(RepoKey::as_str)));
    if let Err(error) = spawned {
        finish(
            machine,
            repo,
            Some(format!("tempa cannot start itself: {error}. Fix: run `tempa sync`.")),
        );
    }
}

/// Waits for the fetch that is under way, until `decide_timeout_ms` after it began. Says why it brought nothing.
pub(in crate::client) fn wait(machine: &Machine, repo: Option<&RepoKey>) -> Result<(), String> {
    let (waiting, timeout) = (Instant::now(), settings::decide_timeout(machine));
    while let Some(attempt) = load(machine, repo) {
        let head_start = u64::try_from(attempt.age_ms(machine)).unwrap_or(0);
        attempt.failure.map_or(Ok(()), Err)?;
        if waiting.elapsed() + Duration::from_millis(head_start) >= timeout {
            return Err("the control plane has not answered yet. Fix: run `tempa sync`.".into());
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

/// What the detached process does.
pub fn run(machine: &Machine, repo: Option<&RepoKey>) -> Result<(), ClientError> {
    // Behind a server that does not answer, they would otherwise queue up faster than they time out.
    let running = path(machine, repo).with_extension("lock");
    let running = disk::open_private(&running, |options| options.write(true))?;
    if matches!(running.try_lock(), Err(TryLockError::WouldBlock)) {
        return Ok(());
    }
    let fetched = fetch::fetch(machine, repo, false);
    drop(running);
    finish(machine, repo, fetched.as_ref().err().map(ClientError::with_fix));
    let connection = fetched?;
    heartbeat::send(machine, &connection, repo).and(delivery::send(machine, &connection))
}

fn finish(machine: &Machine, repo: Option<&RepoKey>, failure: Option<String>) {
    let (path, started_ms) = (path(machine, repo), machine.now.as_millisecond());
    let _ = match failure {
        Some(_) => store::save(&path, &Attempt { version: Version, started_ms, failure }),
        None => disk::remove(&path).map_err(Into::into),
    };
}

/// After a login or a sync, old failures say nothing about the next try.
pub(super) fn forget_failures(machine: &Machine) {
    let _ = std::fs::remove_dir_all(machine.tempa_home.join(FOLDER));
}
