//! Tells the control plane which versions are here, and whether each harness is really governed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Connection, Plane};
use crate::api::Http;
use crate::api::device::{HarnessReport, Heartbeat};
use crate::client::{ClientError, account, log, store};
use crate::config::RepoKey;
use crate::disk::Stamp;
use crate::harness::{self, Harness};
use crate::lockdown::machine::{State, standing};
use crate::machine::Machine;
use crate::process;
use crate::version::Version;

pub const VERSIONS_FILE: &str = "cache/versions.json";

/// Asking a harness takes up to seconds, so it is done once for each program file.
#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
struct Versions {
    version: Version<1>,
    harnesses: BTreeMap<String, (Stamp, Option<String>)>,
}

pub fn send(
    machine: &Machine,
    connection: &Connection<'_>,
    repo: Option<&RepoKey>,
) -> Result<(), ClientError> {
    let mut report = Heartbeat {
        cli_version: env!("CARGO_PKG_VERSION").into(),
        claude_account: account::kind(machine),
        attestation: account::attestation(machine).unwrap_or_default(),
        ..Heartbeat::default()
    };
    if let Some(bundle) = Plane::for_repo(machine, repo)?.and_then(|plane| plane.open(machine).ok())
    {
        report.config_version =
            bundle.header.claims.served.as_ref().map(|served| served.config_version);
        report.node = Some(bundle.profile(None)?.node()?);
    }
    let known: Versions = super::load(machine, VERSIONS_FILE).unwrap_or_default();
    let (mut versions, mut last_fired) = (known.clone(), log::last_fired(machine));
    for harness in harness::ALL {
        let last_fired = last_fired.remove(harness.about().id);
        if last_fired.is_some() || !harness.found(machine).is_empty() {
            // Only of one that is in use: some do a lot at their first start.
            let version = last_fired.and_then(|_| versions.of(machine, harness));
            let lockdown = lockdown(machine, harness).to_string();
            report
                .harnesses
                .insert(harness.about().id.into(), HarnessReport { version, last_fired, lockdown });
        }
    }
    if versions != known {
        store::save(&machine.tempa_home.join(VERSIONS_FILE), &versions)?;
    }
    connection.send(|http| http.post("/v1/heartbeat").timeout(Http::QUICK).json(&report)).map(drop)
}

fn lockdown(machine: &Machine, harness: &dyn Harness) -> State {
    match (standing(machine, harness.about().id, None).state, harness.enforced(machine)) {
        // An MDM has deployed the settings without the scripts.
        (State::Missing, enforced) if enforced.has_hooks() && enforced.faults.is_empty() => {
            State::Ok
        }
        (state, _) => state,
    }
}

impl Versions {
    fn of(&mut self, machine: &Machine, harness: &dyn Harness) -> Option<String> {
        let (id, program) =
            (harness.about().id, machine.on_path(harness.about().program).into_iter().next()?);
        let stamp = Stamp::of(&program.metadata().ok()?);
        if self.harnesses.get(id).is_none_or(|(known, _)| *known != stamp) {
            let version = process::version_of(&program, std::time::Duration::from_secs(5));
            self.harnesses.insert(id.to_owned(), (stamp, version));
        }
        self.harnesses.get(id)?.1.clone()
    }
}
