//! Whether a harness's own telemetry would reach the control plane.

use std::fs;

use super::settings::{self, Occasion, Routes};
use super::{MARGIN_SECONDS, Route, Withheld};
use crate::client::connect;
use crate::config::RepoKey;
use crate::files::{Outcome, Skip};
use crate::harness::telemetry::{Exporter, RESOURCE_VARIABLE};
use crate::harness::{Check, Harness};
use crate::machine::Machine;

const NAME: &str = "Telemetry";
const SHELL_PROFILES: [&str; 6] =
    [".bashrc", ".bash_profile", ".profile", ".zshrc", ".zprofile", ".zshenv"];

/// `None` where there is nothing to send, or nobody to send it to.
pub fn check(
    machine: &Machine,
    harness: &'static dyn Harness,
    repo: Option<&RepoKey>,
) -> Option<Check> {
    let exporter = harness.about().exporter?;
    match examine(machine, harness, exporter, repo) {
        Ok(check) => check,
        Err(Withheld::NoLogin) => None,
        Err(why @ Withheld::Off) => Some(Check::ok(NAME, why.to_string())),
        Err(why @ Withheld::OtherPlane) => Some(Check::warn(
            NAME,
            why.to_string(),
            "make that one the default with `tempa login --default`",
        )),
        Err(why @ Withheld::Theirs(_)) => Some(Check::warn(
            NAME,
            format!("it does not go to the control plane: {why}"),
            "remove that setting and run `tempa sync`; the control plane can forward to another collector",
        )),
        Err(Withheld::Failed(error)) => {
            Some(Check::fail(NAME, format!("there is no token for it: {error}"), error.remedy()))
        }
    }
}

fn examine(
    machine: &Machine,
    harness: &'static dyn Harness,
    exporter: &'static dyn Exporter,
    repo: Option<&RepoKey>,
) -> Result<Option<Check>, Withheld> {
    let wrapper = exporter.wrapper();
    let route = if wrapper.is_some() {
        Route::of(machine, repo)
    } else {
        Route::for_settings(machine, repo)
    }?;
    if !connect::connected(machine).contains(&harness) {
        return Ok(None);
    }
    let routes = Routes::of(machine, repo)?;
    let occasion = Occasion { is_by_hand: true, dry_run: true };
    let (changes, theirs) =
        settings::align_one(machine, harness, exporter, routes.for_exporter(exporter), occasion)?;
    // A wrapper looks at the variables itself, in the shell that matters.
    let in_variables = || exporter.their_variable(machine, &settings::written(machine, harness));
    let theirs = theirs.or_else(|| in_variables().filter(|_| wrapper.is_some()));
    let theirs = theirs.or_else(|| super::variables::remembered(machine, harness));
    let by_whom = match theirs {
        Some(theirs) if !theirs.use_tempa => return Err(Withheld::Theirs(theirs.place)),
        theirs => theirs.map(|theirs| theirs.place),
    };
    if let Some(change) = changes
        .iter()
        .find(|change| change.outcome.writes() && !change.path.ends_with(settings::BACKUP_ENDING))
    {
        return Ok(Some(Check::fail(
            NAME,
            format!("Tempa's part of {} is missing or out of date", change.path),
            "run `tempa sync`",
        )));
    }
    route.token(machine, MARGIN_SECONDS)?;
    let skipped = changes.iter().find_map(|change| match &change.outcome {
        // The control plane takes the device from the token.
        Outcome::Skipped { reason: Skip::TheirSetting(key) }
            if key.ends_with(RESOURCE_VARIABLE) =>
        {
            None
        }
        Outcome::Skipped { reason } => {
            Some(format!("{} was left alone, since {reason}", change.path))
        }
        _ => None,
    });
    let is_loaded = |file| {
        SHELL_PROFILES.iter().any(|name| {
            fs::read_to_string(machine.home.join(name)).is_ok_and(|text| text.contains(file))
        })
    };
    Ok(Some(match (skipped, by_whom, wrapper) {
        (Some(detail), ..) => Check::warn(NAME, detail, "mend that file, then run `tempa sync`"),
        (_, Some(place), _) => Check::ok(NAME, format!("{place} gets its token from Tempa")),
        (.., Some(wrapper)) if !is_loaded(wrapper.file) => Check::warn(
            NAME,
            format!("no shell profile in your home folder names {}", wrapper.file),
            settings::how_to_load(machine, &wrapper),
        ),
        _ => Check::ok(NAME, format!("it goes to {}", route.destination().endpoint)),
    }))
}
