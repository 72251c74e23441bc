//! Points the harnesses' own telemetry at the control plane, unless someone has pointed it elsewhere.

mod doctor;
mod launches;
mod settings;
mod variables;

use std::collections::BTreeMap;
use std::path::Path;

pub(super) use doctor::check;
pub(super) use launches::FOLDER as LAUNCHES_FOLDER;
pub use settings::{Aligned, align};
pub(super) use settings::{Occasion, align_locked, owners};
pub(super) use variables::FOLDER as VARIABLES_FOLDER;

use super::plane::{Login, tokens};
use super::source::Source;
use super::{ClientError, Workspace};
use crate::api::device::TelemetryToken;
use crate::config::{Preferences, RepoKey};
use crate::harness::Harness;
use crate::harness::telemetry::{self, Destination, ENDPOINT_VARIABLE, Theirs};
use crate::machine::Machine;

/// A harness that can ask for headers does so every 29 minutes.
const MARGIN_SECONDS: i64 = 30 * 60;
/// One that cannot keeps its token for as long as it runs.
const SESSION_SECONDS: i64 = 20 * 60 * 60;

/// Why a harness gets no token from Tempa.
#[derive(Debug, thiserror::Error)]
pub enum Withheld {
    #[error("this machine is not logged in to a control plane")]
    NoLogin,
    #[error("the profile switches telemetry off here")]
    Off,
    #[error("this repo uses another control plane than the one that its settings name")]
    OtherPlane,
    #[error("Tempa leaves it as {0} sets it")]
    Theirs(String),
    #[error(transparent)]
    Failed(#[from] ClientError),
}

/// One repo's way to its control plane.
struct Route {
    login: Login,
    repo: Option<RepoKey>,
    preferences: Preferences,
}

impl Route {
    /// By the cached profile, with no network.
    fn of(machine: &Machine, repo: Option<&RepoKey>) -> Result<Self, Withheld> {
        let source = match Source::current(machine, repo) {
            Err(ClientError::NoProfile) => return Err(Withheld::NoLogin),
            source => source?,
        };
        let login = source.plane().and_then(|plane| plane.login.clone());
        let login = login.filter(|login| login.ended.is_none()).ok_or(Withheld::NoLogin)?;
        let preferences = source
            .open(machine)?
            .profile(repo)
            .and_then(|profile| profile.preferences())
            .map_err(ClientError::from)?;
        preferences
            .telemetry
            .then(|| Self { login, repo: repo.cloned(), preferences })
            .ok_or(Withheld::Off)
    }

    /// The user's settings name one address for all repos: the default login's. No other's token may go there.
    fn for_settings(machine: &Machine, repo: Option<&RepoKey>) -> Result<Self, Withheld> {
        let (route, default) =
            (Self::of(machine, repo)?, super::plane::Plane::for_repo(machine, None)?);
        let is_default =
            default.is_some_and(|plane| plane.endpoint == route.login.account.endpoint);
        is_default.then_some(route).ok_or(Withheld::OtherPlane)
    }

    fn destination(&self) -> Destination {
        Destination {
            endpoint: self.login.otel_endpoint().clone(),
            device: self.login.device_id.clone(),
            log_prompts: self.preferences.log_prompts,
            log_tool_details: self.preferences.log_tool_details,
        }
    }

    fn token(&self, machine: &Machine, margin: i64) -> Result<TelemetryToken, Withheld> {
        let token =
            tokens::get(machine, &self.login, self.repo.as_ref(), &self.preferences, margin)?;
        token.enabled.then_some(token).ok_or(Withheld::Off)
    }
}

/// What `harness` asks for while it runs, in `dir`. After an error it sends nothing.
pub fn headers(
    machine: &Machine,
    harness: &dyn Harness,
    dir: &Path,
) -> Result<BTreeMap<String, String>, Withheld> {
    let repo_at = |dir: &Path| Workspace::around(machine, dir).repo;
    let Some(exporter) = harness.about().exporter else { return Ok(BTreeMap::new()) };
    let own = settings::written(machine, harness);
    // A variable for one signal beats the address in Tempa's entries, and the token would follow it.
    // A session keeps its helper after its own start has taken those entries back.
    let in_variables =
        || exporter.their_variable(machine, &own).filter(|_| exporter.wrapper().is_none());
    let theirs = exporter.their_setting(machine, &own).or_else(in_variables);
    let launched = || {
        (machine.variables)("TEMPA_REPO_DIR")
            .map(|dir| repo_at(dir.as_ref()))
            .or_else(|| launches::repo_of_caller(machine))
    };
    // A pack's harness asks before its first hook has enrolled the device, and not again for 29 minutes.
    let is_packs = theirs.as_ref().is_some_and(|theirs| theirs.use_tempa);
    let fetched = |repo: Option<RepoKey>| {
        if is_packs {
            let _ = Source::open_for_hook(machine, repo.as_ref(), false);
        }
        repo
    };
    let route = match theirs {
        Some(theirs) if !theirs.use_tempa && exporter.wrapper().is_none() => {
            Err(Withheld::Theirs(theirs.place))
        }
        None if exporter.wrapper().is_none() => {
            // The helper is given the address in force, which a flag or a repo's settings may have set.
            let route = Route::for_settings(machine, repo_at(dir).as_ref())?;
            let is_tempas = telemetry::variable(machine, ENDPOINT_VARIABLE)
                .is_none_or(|address| address == route.login.otel_endpoint().as_str());
            is_tempas
                .then_some(route)
                .ok_or(Withheld::Theirs(Theirs::variable(ENDPOINT_VARIABLE).place))
        }
        _ if exporter.wrapper().is_none() => {
            Route::for_settings(machine, fetched(repo_at(dir)).as_ref())
        }
        // The others run this in the home folder.
        _ if let Some(repo) = launched() => Route::of(machine, fetched(repo).as_ref()),
        _ if is_packs => Route::for_settings(
            machine,
            fetched(launches::folder_of_caller().and_then(|dir| repo_at(&dir))).as_ref(),
        ),
        // No wrapper has pointed it at Tempa, so whatever it exports is for someone else's collector.
        _ => return Ok(BTreeMap::new()),
    };
    Ok(route?.token(machine, MARGIN_SECONDS)?.headers)
}

/// The shell lines after which `harness`, started in `dir` as the process `pid`, sends its telemetry.
/// `None` for a harness that takes no wrapper.
pub fn environment(
    machine: &Machine,
    harness: &dyn Harness,
    dir: &Path,
    pid: Option<u32>,
) -> Result<Option<String>, Withheld> {
    let Some((exporter, wrapper)) =
        harness.about().exporter.and_then(|exporter| Some((exporter, exporter.wrapper()?)))
    else {
        return Ok(None);
    };
    let (repo, own) = (Workspace::around(machine, dir).repo, settings::written(machine, harness));
    let theirs =
        exporter.their_setting(machine, &own).or_else(|| exporter.their_variable(machine, &own));
    if let Some(theirs) = theirs {
        // A pack's settings send it, and its provider only has to learn the repo.
        pid.filter(|_| theirs.use_tempa)
            .map(|pid| launches::record(machine, pid, repo.as_ref()))
            .transpose()?;
        return Err(Withheld::Theirs(theirs.place));
    }
    let route = Route::of(machine, repo.as_ref())?;
    let pid = pid.filter(|_| exporter.asks_for_headers() && !own.is_empty());
    pid.map(|pid| launches::record(machine, pid, repo.as_ref())).transpose()?;
    let token =
        route.token(machine, if pid.is_some() { MARGIN_SECONDS } else { SESSION_SECONDS })?;
    let mut to = route.destination();
    to.log_prompts &= token.log_prompts;
    to.log_tool_details &= token.log_tool_details;
    let headers = pid.is_none().then(|| telemetry::header_list(&token.headers));
    Ok(Some((wrapper.launch)(&to, headers).script(machine, &to)))
}
