//! The company's approved hooks, which a pack carries since it shuts out the developer's.
//!
//! They are checked for their shape: one bad managed entry stops some harnesses from starting.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Map, Value};

use super::{PackError, Target};
use crate::disk::AtPath;
use crate::files::parse_json;
use crate::harness::{Harness, calls_tempa, handlers};

/// The keys under which some harness takes what a hook runs.
const ACTIONS: [&str; 7] = ["command", "bash", "powershell", "exec", "url", "prompt", "tool"];
const TYPES: [&str; 5] = ["command", "http", "prompt", "agent", "mcp_tool"];

type ByEvent = BTreeMap<String, Vec<Value>>;

/// By harness id.
#[derive(Debug, Default)]
pub struct KeptHooks(BTreeMap<&'static str, ByEvent>);

impl KeptHooks {
    /// Reads one harness's own hook file, or an object that holds such a file under each harness's id.
    pub fn read(file: &Path, target: Target) -> Result<Self, PackError> {
        let bytes = std::fs::read(file).at("read", file)?;
        let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
        let kept =
            if is_garbled { Err("it is not UTF-8".into()) } else { Self::parse(&text, target) };
        kept.map_err(|cause| PackError::KeptHooks { file: file.to_owned(), cause })
    }

    fn parse(text: &str, target: Target) -> Result<Self, String> {
        let root = parse_json(text)?.as_object().cloned().unwrap_or_default();
        let harness_named = |name: &str| match Target::named(name) {
            Some(Target::One(harness)) => Some(harness),
            _ => None,
        };
        let mut kept = Self::default();
        match target {
            Target::One(harness) if !root.keys().any(|key| harness_named(key).is_some()) => {
                kept.add(harness, &root)?;
            }
            _ => {
                for (key, file) in &root {
                    let (harness, file) = harness_named(key).zip(file.as_object()).ok_or_else(|| {
                        format!("`{key}` is not a harness's id with its hook file, as in {{\"claude-code\": {{\"hooks\": ...}}}}")
                    })?;
                    kept.add(harness, file).map_err(|cause| format!("under `{key}`, {cause}"))?;
                }
            }
        }
        if target.harnesses().into_iter().all(|harness| kept.count(harness) == 0) {
            return Err("it holds no hooks for this pack, other than Tempa's own".into());
        }
        Ok(kept)
    }

    fn add(&mut self, harness: &dyn Harness, file: &Map<String, Value>) -> Result<(), String> {
        let (own, tables) = (harness.hooks("/tempa"), harness.hook_tables(file));
        if tables.is_empty() {
            return Err(format!("it has no hooks where {} reads them", harness.about().name));
        }
        for (event, list) in tables.into_iter().flatten() {
            let Value::Array(entries) = list else {
                return Err(format!("`{event}` is not a list of hooks"));
            };
            if event.is_empty() || !event.chars().all(|c| c.is_ascii_alphanumeric()) {
                return Err(format!("{event:?} is not the name of an event"));
            }
            for (index, entry) in entries.into_iter().enumerate() {
                check_entry(&entry, &own)
                    .map_err(|cause| format!("entry {} of `{event}` {cause}", index + 1))?;
                if let Some(entry) = without_tempa(entry) {
                    let events = self.0.entry(harness.about().id).or_default();
                    events.entry(event.clone()).or_default().push(entry);
                }
            }
        }
        Ok(())
    }

    pub(super) fn count(&self, harness: &dyn Harness) -> usize {
        let lists = self.0.get(harness.about().id).into_iter().flat_map(BTreeMap::values);
        lists.flatten().map(|entry| handlers(entry).len()).sum()
    }

    /// Tempa's come last, so that where hooks run in turn it sees what the others rewrote.
    pub(super) fn with_tempas(&self, harness: &dyn Harness, program: &str) -> ByEvent {
        let mut events = self.0.get(harness.about().id).cloned().unwrap_or_default();
        for (event, mut list) in harness.hooks(program) {
            events.entry(event).or_default().push(list[0].take());
        }
        events
    }
}

/// Tempa's `own` entries show whether this harness groups its handlers and names their type.
fn check_entry(entry: &Value, own: &Map<String, Value>) -> Result<(), &'static str> {
    let is_grouped = |entry: &Value| entry["hooks"].is_array();
    let own = || own.values().map(|list| &list[0]);
    let has_type = |handler: &Value| TYPES.iter().any(|kind| handler["type"] == *kind);
    let has_action = |handler: &Value| {
        ACTIONS.iter().any(|key| handler[key].as_str().is_some_and(|text| !text.trim().is_empty()))
    };
    let is_timely = |handler: &Value| {
        let mut limits = ["timeout", "timeoutSec"].into_iter().filter_map(|key| handler.get(key));
        limits.all(|limit| limit.as_f64().is_some_and(|limit| limit > 0.0))
    };
    if own().all(|own| is_grouped(own) != is_grouped(entry)) {
        Err(if is_grouped(entry) {
            "is a group, which this harness does not take"
        } else {
            "is not a group such as {\"matcher\": ..., \"hooks\": [...]}"
        })
    } else if !handlers(entry).iter().all(has_action) {
        Err("has nothing to run")
    } else if own().flat_map(handlers).all(has_type) && !handlers(entry).iter().all(has_type) {
        Err("has no `type` such as \"command\"")
    } else if !is_portable(entry) {
        Err("holds null or a control character, which profiles and TOML cannot carry")
    } else if !handlers(entry).iter().all(is_timely) {
        Err("has a timeout that is not a number above 0")
    } else if entry.get("matcher").is_some_and(|matcher| !matcher.is_string()) {
        Err("has a matcher that is not a string")
    } else {
        Ok(())
    }
}

fn is_portable(value: &Value) -> bool {
    let is_text = |text: &str| !text.contains(|c: char| c.is_control() && c != '\n' && c != '\t');
    match value {
        Value::Null => false,
        Value::String(text) => is_text(text),
        Value::Array(items) => items.iter().all(is_portable),
        Value::Object(members) => {
            members.iter().all(|(key, value)| is_text(key) && is_portable(value))
        }
        Value::Bool(_) | Value::Number(_) => true,
    }
}

/// A file copied from a developer's machine names their own `tempa`.
fn without_tempa(mut entry: Value) -> Option<Value> {
    if let Some(Value::Array(handlers)) = entry.get_mut("hooks") {
        handlers.retain(|handler| !calls_tempa(handler));
        return (!handlers.is_empty()).then_some(entry);
    }
    (!calls_tempa(&entry)).then_some(entry)
}
