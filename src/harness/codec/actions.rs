//! Reads a tool's arguments as the action that it takes.

use serde_json::Value;

use crate::decide::{Action, Edit};
use crate::harness::{Payload, PayloadError};
use crate::shell::{Dialect, listed};

/// A tool's argument that the call cannot be judged without, under the first of these names that is there.
pub fn argument(arguments: &Value, keys: &[&'static str]) -> Result<String, PayloadError> {
    optional(arguments, keys)
        .map(str::to_owned)
        .ok_or(PayloadError::Lacks(keys.first().unwrap_or(&"argument")))
}

pub fn optional<'a>(arguments: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| arguments[key].as_str())
}

/// A string, or each string of a list.
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str)
}

/// Arguments that may arrive as JSON inside a string.
pub fn unwrapped(arguments: Value) -> Value {
    let inner = arguments
        .as_str()
        .filter(|text| text.trim_start().starts_with('{'))
        .and_then(|text| Payload::read(text.as_bytes()).ok());
    inner.map_or(arguments, Payload::into_value)
}

pub fn read(path: String) -> Action {
    Action::Read { paths: vec![path] }
}

pub fn create(path: String, content: Option<&str>) -> Action {
    let edit = match content {
        Some(content) => Edit::Create { path, content: content.to_owned() },
        None => Edit::Change { path, replacements: Vec::new() },
    };
    Action::Write { edits: vec![edit] }
}

/// One replacement for each item of `list`, or with no list the one in `arguments` itself.
pub fn change(path: String, arguments: &Value, list: &str, [old, new]: [&str; 2]) -> Action {
    let edits = arguments[list].as_array().map_or(std::slice::from_ref(arguments), Vec::as_slice);
    let replacements = edits
        .iter()
        .filter_map(|edit| Some((edit[old].as_str()?.to_owned(), edit[new].as_str()?.to_owned())))
        .collect();
    Action::Write { edits: vec![Edit::Change { path, replacements }] }
}

/// A tool that changes a file, whose key for the path is not known. Each argument that could be a
/// path is taken for one, so that the call is neither refused nor hidden from rules on paths.
pub fn change_somewhere(arguments: &Value) -> Result<Action, PayloadError> {
    const MAX_PATH_BYTES: usize = 4096;
    let members = arguments.as_object().into_iter().flatten();
    let edits: Vec<_> = members
        .filter(|(key, _)| !key.to_ascii_lowercase().contains("content"))
        .flat_map(|(_, value)| strings(value))
        .filter(|text| (1..MAX_PATH_BYTES).contains(&text.len()) && !text.contains('\n'))
        .map(|path| Edit::Change { path: path.to_owned(), replacements: Vec::new() })
        .collect();
    if edits.is_empty() { Err(PayloadError::Lacks("path")) } else { Ok(Action::Write { edits }) }
}

/// `mcp__server__tool`. A server's name may itself hold `__`, so one that the payload gives is trusted over splitting.
pub fn mcp(name: &str, server: Option<&str>) -> Option<Action> {
    let name = name.strip_prefix("mcp__")?;
    let after_server = server.and_then(|server| name.get(server.len()..)?.strip_prefix("__"));
    let (split_server, split_tool) = name.split_once("__").unwrap_or((name, ""));
    // A plugin's server is named `plugin:<plugin>:<server>`.
    let server = server.and_then(|server| server.rsplit(':').next()).unwrap_or(split_server);
    Some(Action::Mcp {
        server: server.to_owned(),
        tool: after_server.unwrap_or(split_tool).to_owned(),
    })
}

/// Any other tool. It is read-only if it is one of the words in `harmless`.
pub fn other(tool: &str, harmless: &str) -> Action {
    Action::Other { read_only: listed(harmless, tool) }
}

/// A call to the system's own shell.
pub fn native_shell(command: String) -> Action {
    Action::Shell {
        command,
        dialect: if cfg!(windows) { Dialect::PowerShell } else { Dialect::Posix },
    }
}
