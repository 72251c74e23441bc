//! Codex skips a hook silently unless its config holds the hook's current hash under its position.

use std::path::Path;

use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item};

use super::setup::{flag, members};
use crate::decide::HookState;
use crate::digest::Digest;
use crate::disk::RealPath;
use crate::files;
use crate::harness::{Check, entries, setup};

const NAME: &str = "Hook trust";
const FIX: &str = "start `codex` and accept its review of the hooks, or trust Tempa's in /hooks";
const GUARDING_EVENT: &str = "pre_tool_use";

/// One of Tempa's handlers, as Codex knows it.
struct Hook {
    /// `event:group:handler`.
    position: String,
    hash: String,
    group: Value,
}

fn hooks_in(file: &Value) -> Vec<Hook> {
    let mut hooks = Vec::new();
    for (event, groups) in file["hooks"].as_object().into_iter().flatten() {
        let words = event.chars().flat_map(|c| {
            c.is_ascii_uppercase().then_some('_').into_iter().chain([c.to_ascii_lowercase()])
        });
        let event: String = words.skip(1).collect();
        for (group_index, group) in groups.as_array().into_iter().flatten().enumerate() {
            for (index, handler) in entries::handlers(group)
                .iter()
                .enumerate()
                .filter(|(_, handler)| handler.is_object() && entries::calls_tempa(handler))
            {
                let mut identity = json!({"event_name": event, "hooks": [handler]});
                identity["hooks"][0]["async"] = handler["async"].as_bool().unwrap_or(false).into();
                if let Some(matcher) = group["matcher"].as_str() {
                    identity["matcher"] = matcher.into();
                }
                identity.sort_all_objects();
                hooks.push(Hook {
                    position: format!("{event}:{group_index}:{index}"),
                    hash: format!("sha256:{}", Digest::of(identity.to_string())),
                    group: identity,
                });
            }
        }
    }
    hooks
}

/// An entry that moves loses its trust, so its position is part of it.
pub fn inspect_hooks(text: &str) -> Option<HookState> {
    let hooks = hooks_in(&files::parse_json(text).ok()?);
    Some(HookState {
        entries: hooks.into_iter().map(|hook| (hook.position, hook.group)).collect(),
        switches: Vec::new(),
    })
}

pub fn records(config: &DocumentMut) -> impl Iterator<Item = (&str, &Item)> {
    members(config.get("hooks").and_then(|hooks| hooks.get("state")))
}

pub fn nothing_trusted() -> Check {
    Check::fail(NAME, "no hook of Tempa's is trusted, so no guardrail runs", FIX)
}

/// `None` if the file holds no hook of Tempa's. `is_source` knows the file by the name that records give it.
pub fn check(
    hooks_file: &Path,
    config: &DocumentMut,
    is_source: impl Fn(&str) -> bool,
) -> Option<Check> {
    let is_on = |state: &Item| flag(state.get("enabled")) != Some(false);
    let hooks = Some(hooks_in(&setup::read_json(hooks_file))).filter(|hooks| !hooks.is_empty())?;
    let problem = |hook: &Hook| {
        let is_this =
            |key: &str| key.strip_suffix(&format!(":{}", hook.position)).is_some_and(&is_source);
        let problem = match records(config)
            .find(|(key, _)| is_this(key))
            .map(|(_, state)| (is_on(state), state.get("trusted_hash").and_then(Item::as_str)))
        {
            Some((false, _)) => "is disabled",
            Some((_, Some(hash))) if hash == hook.hash => return None,
            Some((_, Some(_))) => "has changed since it was trusted",
            _ => "is not trusted",
        };
        Some(format!("{} {problem}", hook.position.split(':').next().unwrap_or_default()))
    };
    Some(match hooks.iter().filter_map(problem).collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => Check::ok(NAME, "Codex trusts Tempa's hooks"),
        problems if problems.contains(GUARDING_EVENT) => {
            Check::fail(NAME, format!("no guardrail runs: {problems}"), FIX)
        }
        problems => Check::warn(NAME, problems, FIX),
    })
}

pub fn same_file(one: &Path, other: &Path) -> bool {
    one == other || one.real().is_ok_and(|real| other.real().is_ok_and(|other| other == real))
}
