//! What the harnesses' hook entries have in common.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::EventKind;
use crate::files::Wanted;

/// An event that Tempa listens to, under a harness's own name.
#[derive(Debug, Clone, Copy)]
pub struct HookEvent {
    pub name: &'static str,
    pub kind: EventKind,
    /// Limits it to some tools, in the harness's own notation.
    pub matcher: Option<&'static str>,
}

impl HookEvent {
    pub const fn new(name: &'static str, kind: EventKind) -> Self {
        Self { name, kind, matcher: None }
    }

    pub const fn matching(self, matcher: &'static str) -> Self {
        Self { matcher: Some(matcher), ..self }
    }

    /// Names the event, so that even an unreadable payload gets the right kind of answer.
    pub fn arguments(&self, harness: &'static str) -> [&'static str; 5] {
        ["hook", "--harness", harness, "--event", self.name]
    }
}

impl EventKind {
    /// How long the harness is told to wait.
    pub fn timeout(self) -> Duration {
        Duration::from_secs(if self == Self::SessionStart { 30 } else { 10 })
    }

    /// When the hook gives up by itself. Several harnesses run the tool once their own time is up.
    pub fn deadline(self) -> Duration {
        self.timeout() / 2
    }
}

#[derive(Debug, Default)]
pub struct Connection {
    pub wanted: Wanted,
    /// What the developer still has to do or know.
    pub notes: Vec<String>,
}

pub fn path_text(path: &Path) -> String {
    crate::disk::slashed(path).unwrap_or_else(|| path.to_string_lossy().into_owned())
}

/// Whether these arguments, such as `plugin disable tempa`, take Tempa's plugin away.
pub fn removes_plugin(arguments: &[String]) -> bool {
    let has = |words: &[&str]| {
        arguments.iter().any(|word| words.contains(&word.split('@').next().unwrap_or_default()))
    };
    has(&["plugin", "plugins", "extension", "extensions"])
        && has(&["disable", "remove", "uninstall"])
        && has(&["tempa", "--all"])
}

/// The items of hook lists that call `tempa hook`, each with the keys that lead to it.
pub fn tempa_entries(settings: &Value) -> Vec<(String, Value)> {
    fn collect(value: &Value, path: &str, found: &mut Vec<(String, Value)>) {
        match value {
            Value::Object(members) => members
                .iter()
                .for_each(|(key, value)| collect(value, &format!("{path}/{key}"), found)),
            Value::Array(items) => found
                .extend(items.iter().filter_map(|item| Some((path.to_owned(), tempa_part(item)?)))),
            _ => {}
        }
    }
    let mut found = Vec::new();
    collect(settings, "", &mut found);
    found
}

/// A hook entry without the handlers in it that are not Tempa's.
fn tempa_part(entry: &Value) -> Option<Value> {
    let calls_tempa = |handler: &Value| {
        let text = handler.to_string();
        text.contains("tempa") && text.contains("hook") && text.contains("--harness")
    };
    let mut entry = Some(entry).filter(|entry| entry.is_object() && calls_tempa(entry))?.clone();
    if let Some(Value::Array(handlers)) = entry.get_mut("hooks") {
        handlers.retain(calls_tempa);
    }
    Some(entry)
}
