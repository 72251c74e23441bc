//! Which keys each control plane may sign with.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::api::{Discovery, Endpoint};
use crate::client::{ClientError, store};
use crate::machine::Machine;
use crate::profile::{PublicKey, Trust};
use crate::version::Version;

pub const FILE: &str = "pinned-keys.json";

#[derive(Default, Serialize, Deserialize)]
struct Pins {
    version: Version<1>,
    endpoints: BTreeMap<String, Trust>,
}

/// Those that managed config pins, if it pins any.
pub fn managed(machine: &Machine) -> Option<&[PublicKey]> {
    Some(&machine.binding_config().ok()??.signing_keys[..]).filter(|keys| !keys.is_empty())
}

/// Those of them that no endorsement claims to retire. `trust` finds out whether a claim is genuine.
pub fn undisputed(machine: &Machine, endpoint: &Endpoint) -> Option<Vec<PublicKey>> {
    let mut keys = managed(machine)?.to_vec();
    let pins: Pins = super::load(machine, FILE).unwrap_or_default();
    for known in pins.endpoints.get(endpoint.as_str()).iter().flat_map(|trust| &trust.endorsements)
    {
        keys.retain(|key| !known.retires.contains(key));
    }
    Some(keys)
}

/// The user can write the file, so under managed config only the signed endorsements in it count.
pub fn trust(machine: &Machine, endpoint: &Endpoint) -> Result<Trust, ClientError> {
    let stored =
        super::load::<Pins>(machine, FILE).map(|mut pins| pins.endpoints.remove(endpoint.as_str()));
    match managed(machine) {
        Some(keys) => {
            Ok(Trust::pinning(keys)
                .following(&stored.ok().flatten().unwrap_or_default().endorsements))
        }
        None => stored?.ok_or_else(|| ClientError::DamagedLogin {
            path: machine.tempa_home.join(FILE),
            cause: format!("it has no key for {endpoint}"),
        }),
    }
}

/// Takes in the rotations and retirements that a trusted key vouches for.
pub fn follow(machine: &Machine, discovery: &Discovery) -> Result<Vec<PublicKey>, ClientError> {
    let before = trust(machine, &discovery.issuer)?;
    let after = before.clone().following(&discovery.endorsements);
    if after != before {
        save(machine, &discovery.issuer, Some(after.clone()))?;
    }
    Ok(after.keys)
}

/// Takes the control plane's word, which only a login may do. Returns whether that replaced keys
/// that do not lead to these.
pub fn pin(machine: &Machine, discovery: &Discovery) -> Result<bool, ClientError> {
    let Discovery { issuer, signing_keys, endorsements, .. } = discovery;
    let known = trust(machine, issuer).ok().map(|trust| trust.following(endorsements));
    match known {
        Some(trust) if trust.keys.contains(&signing_keys[0]) => {
            save(machine, issuer, Some(trust)).map(|()| false)
        }
        _ if managed(machine).is_some() => Err(ClientError::UnendorsedKey(signing_keys[0])),
        known => {
            let trust = Trust { keys: signing_keys.clone(), endorsements: endorsements.clone() };
            save(machine, issuer, Some(trust)).map(|()| known.is_some())
        }
    }
}

pub fn save(
    machine: &Machine,
    endpoint: &Endpoint,
    trust: Option<Trust>,
) -> Result<(), ClientError> {
    let mut pins: Pins = super::load(machine, FILE).unwrap_or_default();
    match trust {
        Some(trust) => pins.endpoints.insert(endpoint.to_string(), trust),
        None => pins.endpoints.remove(endpoint.as_str()),
    };
    store::save_durably(&machine.tempa_home.join(FILE), &pins)
}
