//! Finds the variables by which a shell routes the telemetry of a harness that has no wrapper.
//!
//! Tempa's entries would override them, and the harness hides them from its hooks. So a variable
//! that was seen once is remembered until a person runs Tempa without it.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::settings::Occasion;
use crate::client::{ClientError, store};
use crate::disk;
use crate::files::Entry;
use crate::harness::Harness;
use crate::harness::telemetry::{Exporter, SessionVariables, Theirs, variable};
use crate::machine::Machine;
use crate::version::Version;

pub const FOLDER: &str = "cache/otel-variables";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Sighting {
    version: Version<1>,
    variable: String,
    seen: Seen,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Seen {
    InShell,
    /// An alias or an editor may set it for the harness alone, so a shell without it proves nothing.
    InLastSession,
    Earlier,
}

impl Sighting {
    fn blamed(self) -> Theirs {
        match self.seen {
            Seen::InLastSession => {
                Theirs::variable(&format!("{} of its last session", self.variable))
            }
            Seen::InShell | Seen::Earlier => Theirs::variable(&self.variable),
        }
    }
}

/// Whose variables this process can see.
#[derive(Clone, Copy, PartialEq)]
enum View {
    Shell,
    /// Those that the harness above it was started with.
    Session,
    /// What a hook is left with.
    Partial,
}

/// `own` are the entries that Tempa has written.
pub(super) fn theirs(
    machine: &Machine,
    harness: &dyn Harness,
    exporter: &'static dyn Exporter,
    own: &[Entry],
    occasion: Occasion,
) -> Result<Option<Theirs>, ClientError> {
    let Some(session) = exporter.session_variables() else { return Ok(None) };
    let (view, found) = look(machine, exporter, session, own, occasion);
    let path = path(machine, harness);
    let before = store::load::<Sighting>(&path).ok().flatten();
    // It may be left from entries that Tempa has since taken back.
    let lasting = found.filter(|name| view != View::Partial || *name != session.switch);
    let after = next(before.clone(), view, lasting);
    if after != before && !occasion.dry_run {
        match &after {
            Some(sighting) => store::save(&path, sighting)?,
            None => disk::remove(&path)?,
        }
    }
    Ok(found.map(Theirs::variable).or(after.map(Sighting::blamed)))
}

/// What keeps Tempa's entries out until the next sync by hand.
pub(super) fn remembered(machine: &Machine, harness: &dyn Harness) -> Option<Theirs> {
    store::load(&path(machine, harness)).ok()?.map(Sighting::blamed)
}

fn path(machine: &Machine, harness: &dyn Harness) -> PathBuf {
    machine.tempa_home.join(FOLDER).join(format!("{}.json", harness.about().id))
}

fn look(
    machine: &Machine,
    exporter: &'static dyn Exporter,
    session: SessionVariables,
    own: &[Entry],
    occasion: Occasion,
) -> (View, Option<&'static str>) {
    let here = |name: &str| variable(machine, name);
    let is_in_session = here(session.mark).is_some();
    if occasion.is_by_hand && !is_in_session {
        return (View::Shell, exporter.routing_variable(&here, own));
    }
    // Only Linux tells.
    let original = here(session.process)
        .and_then(|pid| fs::read(format!("/proc/{}/environ", pid.parse::<u32>().ok()?)).ok())
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let at_start = |name: &str| {
        let mut pairs = original.as_ref()?.split('\0').filter_map(|pair| pair.split_once('='));
        pairs.find(|(key, value)| *key == name && !value.is_empty()).map(|(_, it)| it.to_owned())
    };
    // A session that another one started has no more than that one's hooks have.
    if original.is_some() && at_start(session.mark).is_none() {
        return (View::Session, exporter.routing_variable(&at_start, own));
    }
    let not_tempas = |name: &str| here(name).filter(|_| own.is_empty() || name != session.switch);
    (View::Partial, exporter.routing_variable(&not_tempas, own))
}

fn next(before: Option<Sighting>, view: View, found: Option<&str>) -> Option<Sighting> {
    let was = before.as_ref().map(|sighting| sighting.seen);
    let seen = match (view, found, was) {
        (View::Shell, Some(_), _) | (View::Session, _, Some(Seen::InShell)) => Seen::InShell,
        (View::Session, Some(_), _) | (View::Shell, None, Some(Seen::InLastSession)) => {
            Seen::InLastSession
        }
        (View::Shell, None, _) => return None,
        (View::Session, None, _) => Seen::Earlier,
        (View::Partial, _, was) => was.unwrap_or(Seen::Earlier),
    };
    let variable = found.map(str::to_owned).or(before.map(|sighting| sighting.variable))?;
    Some(Sighting { version: Version, variable, seen })
}
