//! How each login stands, and what a developer should be told about it.

use std::time::Duration;

use super::{Connection, Login, Logins, Plane, routing};
use crate::api::Discovery;
use crate::api::device::{CliUpdate, Me};
use crate::client::ClientError;
use crate::harness::Check;
use crate::machine::Machine;
use crate::profile::Profile;

const PATIENCE: Duration = Duration::from_secs(5);

pub enum Standing {
    Confirmed(Me),
    NotAsked,
    Unknown(ClientError),
    Ended(String),
}

/// The default login first.
pub fn logins(machine: &Machine) -> Result<Vec<Login>, ClientError> {
    let logins = Logins::load(machine)?;
    let default = routing::find(machine, &logins, None, None)?.map(|login| &login.account.endpoint);
    let mut all: Vec<_> = logins.usable(machine).cloned().collect();
    all.sort_by_key(|Login { account, is_default, .. }| {
        (
            Some(&account.endpoint) != default,
            account.endpoint.clone(),
            !is_default,
            account.tenant.clone(),
        )
    });
    Ok(all)
}

pub fn standing(machine: &Machine, login: &Login, may_ask: bool) -> Standing {
    let ask = || {
        let connection = Connection::with_login(machine, login.clone())?;
        Ok(connection.send(|http| http.get("/v1/me").timeout(PATIENCE))?.json()?)
    };
    match &login.ended {
        Some(ended) => Standing::Ended(ended.reason.clone()),
        None if !may_ask => Standing::NotAsked,
        None => match ask() {
            Ok(me) => Standing::Confirmed(me),
            Err(ClientError::LoginEnded(reason)) => Standing::Ended(reason),
            Err(error) => Standing::Unknown(error),
        },
    }
}

/// The lines of `tempa doctor` about the control plane.
pub(in crate::client) fn checks(machine: &Machine, plane: &Plane) -> [Check; 2] {
    let discovery = super::connection::http(machine, &plane.endpoint)
        .and_then(|http| Ok(Discovery::fetch_within(&http, PATIENCE)?));
    let endpoint = match &discovery {
        Ok(_) => Check::ok("Endpoint", plane.endpoint.as_str()),
        Err(error) => {
            Check::fail("Endpoint", error.to_string(), "check your network and your proxy")
        }
    };
    const NAME: &str = "Login";
    let Some(login) = &plane.login else {
        return [
            endpoint,
            Check::fail(NAME, format!("there is none for {}", plane.endpoint), "run `tempa login`"),
        ];
    };
    let who = format!(
        "{} in {}",
        login.user.as_deref().unwrap_or("an unverified device"),
        login.account.tenant
    );
    let again = "run this again when the control plane can be reached";
    let login = match standing(machine, login, discovery.is_ok()) {
        Standing::Confirmed(_) => Check::ok(NAME, who),
        Standing::NotAsked => Check::warn(NAME, format!("{who}, not checked"), again),
        Standing::Unknown(error) => {
            Check::warn(NAME, format!("{who}, not checked: {error}"), again)
        }
        Standing::Ended(reason) => Check::fail(NAME, reason, "run `tempa login`"),
    };
    [endpoint, login]
}

/// What the default control plane says now. `None` without one.
pub fn wanted_versions(machine: &Machine) -> Result<Option<CliUpdate>, ClientError> {
    super::sync(machine, None)?;
    Ok(Plane::for_repo(machine, None)?.map(|plane| plane.cli_update()))
}

/// What it said at the last sync.
pub fn required_version(machine: &Machine) -> Option<semver::Version> {
    Plane::for_repo(machine, None).ok()??.cli_update().minimum
}

/// `None` if there is nobody to say which version is wanted. A control plane is silent about one that is current.
pub(in crate::client) fn version_check(
    plane: Option<&Plane>,
    profile: &Profile<'_>,
) -> Option<Check> {
    const NAME: &str = "Version";
    let own = crate::version::of_this_build();
    let told = plane.map(Plane::cli_update).unwrap_or_default();
    let of_profile =
        profile.preferences().ok()?.min_cli_version.and_then(|version| version.parse().ok());
    match (told.minimum.max(of_profile), told.latest) {
        (Some(minimum), _) if own < minimum => {
            let detail =
                format!("tempa {own} is older than the {minimum} that your company requires");
            Some(Check::fail(NAME, detail, "see `tempa update`; until then it guards as before"))
        }
        (_, Some(latest)) if own < latest => Some(Check::warn(
            NAME,
            format!("this is {own}, and there is {latest}"),
            "see `tempa update`",
        )),
        (None, None) if plane.is_none() => None,
        _ => Some(Check::ok(NAME, own.to_string())),
    }
}

/// What a sync and a session's start have to say, although they went through.
pub(in crate::client) fn notices(
    machine: &Machine,
    plane: Option<&Plane>,
    profile: &Profile<'_>,
) -> Vec<String> {
    let too_old =
        version_check(plane, profile).filter(|check| check.status == crate::harness::Status::Fail);
    let mut notices =
        Vec::from_iter(too_old.map(|check| format!("{}. Please update it.", check.detail)));
    if let Some(plane) = plane {
        notices.extend(plane.repo.as_ref().and_then(|repo| routing::ambiguity(machine, repo)));
        let is_expired = profile.is_expired(machine.now.as_second());
        let advice =
            "Tempa's profile has expired. Check this machine's clock, and run `tempa sync`.";
        notices.extend(is_expired.then(|| advice.to_owned()));
    }
    notices
}
