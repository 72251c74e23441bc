//! Translating a harness's hook payloads and answers, and the parts that several have in common.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::{
    ALL, About, Answer, CallId, Described, Event, EventKind, Harness, Payload, PayloadError,
    Prompt, Reply, SessionStart, Stop, ToolEvent,
};
use crate::config::Decision;
use crate::decide::{Action, Edit, ToolCall};
use crate::machine::Machine;
use crate::shell::{Dialect, listed};

pub trait Codec: Described {
    /// The event that a payload says it is, or looks like.
    fn kind_of(&self, payload: &Payload) -> Option<EventKind> {
        payload.event_name().map(|name| self.about().event_kind(name))
    }

    /// Whether this payload is its own, although another harness's entry started the hook.
    fn recognises(&self, _payload: &Payload) -> bool {
        false
    }

    fn decode(
        &self,
        kind: EventKind,
        payload: Payload,
        machine: &Machine,
    ) -> Result<Event, PayloadError>;

    fn encode(&self, kind: EventKind, answer: &Answer) -> Reply;

    /// Whether a shell call exited with 0, for a harness whose payloads do not tell.
    fn succeeded_in(&self, _transcript: &Path, _call_id: &str) -> Option<bool> {
        None
    }

    /// A payload of the event `name` for a shell call, for `tempa doctor` to try a hook entry with.
    fn sample(&self, name: &str, session_id: &str, cwd: &str, command: &str) -> Value;
}

/// The harness that is really calling.
pub fn receiver(entry: &'static dyn Harness, payload: &Payload) -> &'static dyn Harness {
    ALL.into_iter().find(|harness| harness.recognises(payload)).unwrap_or(entry)
}

/// What a codec finds in a tool event's payload.
pub(super) struct Tool {
    pub name: String,
    pub parameters: Value,
    pub action: Action,
    pub call_id: Option<CallId>,
    /// The call's own folder, which may be relative to the session's.
    pub dir: Option<String>,
    pub may_prompt: bool,
    pub succeeded: Option<bool>,
}

/// Where an event happens.
pub(super) struct Session {
    id: String,
    cwd: PathBuf,
    is_new_process: bool,
    model: String,
    prompt: String,
    turn: String,
    transcript: Option<PathBuf>,
    pub may_resume: bool,
}

impl Session {
    pub fn new(
        payload: &Payload,
        id: Option<&str>,
        cwd: Option<&str>,
    ) -> Result<Self, PayloadError> {
        let is_new_process = matches!(payload.text("source"), None | Some("startup" | "resume"));
        let text = |name| payload.text(name).unwrap_or_default();
        // Gemini CLI puts what hooks have added in front of the developer's words.
        let prompt =
            text("prompt").rsplit("</hook_context>").next().unwrap_or_default().trim_start();
        Ok(Self {
            model: text("model").to_owned(),
            prompt: prompt.to_owned(),
            turn: text("generation_id").to_owned(),
            id: id.unwrap_or_default().to_owned(),
            cwd: payload.folder(cwd)?,
            is_new_process,
            transcript: payload.text("transcript_path").map(PathBuf::from),
            may_resume: payload.get("stop_hook_active") != true,
        })
    }

    /// From `session_id` and `cwd`, as most harnesses name them.
    pub fn usual(payload: &Payload) -> Result<Self, PayloadError> {
        Self::new(payload, payload.text("session_id"), payload.text("cwd"))
    }

    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    /// Reads the tool only for an event that has one.
    pub fn event(
        self,
        about: &About,
        kind: EventKind,
        tool: impl FnOnce() -> Result<Tool, PayloadError>,
    ) -> Result<Event, PayloadError> {
        let wrap = match kind {
            EventKind::SessionStart | EventKind::Turn => {
                return Ok(Event::SessionStart(SessionStart {
                    session_id: self.id,
                    cwd: self.cwd,
                    is_new_process: self.is_new_process,
                    may_repeat: kind == EventKind::Turn,
                    model: self.model,
                }));
            }
            EventKind::PreTool => Event::PreTool,
            EventKind::PostTool | EventKind::ToolFailed => Event::PostTool,
            EventKind::Stop => {
                return Ok(Event::Stop(Stop {
                    session_id: self.id,
                    may_resume: self.may_resume,
                    transcript: self.transcript,
                }));
            }
            EventKind::Prompt => {
                return Ok(Event::Prompt(Prompt {
                    session_id: self.id,
                    cwd: self.cwd,
                    text: self.prompt,
                    turn: self.turn,
                }));
            }
            EventKind::SessionEnd | EventKind::Unknown => {
                return Ok(Event::Other);
            }
        };
        let Tool { name, parameters, action, call_id, dir, may_prompt, succeeded } = tool()?;
        let cwd = dir
            .filter(|dir| !dir.is_empty())
            .map_or_else(|| self.cwd.clone(), |dir| self.cwd.join(dir));
        let call = ToolCall {
            harness: about.id,
            session_id: self.id,
            tool_name: name,
            parameters,
            cwd,
            action,
        };
        Ok(wrap(ToolEvent {
            call,
            call_id,
            session_dir: self.cwd,
            may_prompt,
            succeeded,
            transcript: self.transcript,
        }))
    }
}

impl Tool {
    pub fn new(name: String, parameters: Value, action: Action) -> Self {
        Self {
            name,
            parameters,
            action,
            call_id: None,
            dir: None,
            may_prompt: true,
            succeeded: None,
        }
    }

    /// `id` is the same in every report of this call, and different in the next call.
    pub fn identified_by(self, id: &Value) -> Self {
        Self {
            call_id: (!id.is_null()).then(|| CallId { key: id.to_string(), channel: None }),
            ..self
        }
    }
}

/// A tool's argument that the call cannot be judged without, under the first of these names that is there.
pub(super) fn argument(arguments: &Value, keys: &[&'static str]) -> Result<String, PayloadError> {
    optional(arguments, keys)
        .map(str::to_owned)
        .ok_or(PayloadError::Lacks(keys.first().unwrap_or(&"argument")))
}

pub(super) fn optional<'a>(arguments: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| arguments[key].as_str())
}

/// A string, or each string of a list.
pub(super) fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str)
}

/// Arguments that may arrive as JSON inside a string.
pub(super) fn unwrapped(arguments: Value) -> Value {
    let inner = arguments
        .as_str()
        .filter(|text| text.trim_start().starts_with('{'))
        .and_then(|text| Payload::read(text.as_bytes()).ok());
    inner.map_or(arguments, Payload::into_value)
}

pub(super) fn read(path: String) -> Action {
    Action::Read { paths: vec![path] }
}

pub(super) fn create(path: String, content: Option<&str>) -> Action {
    let edit = match content {
        Some(content) => Edit::Create { path, content: content.to_owned() },
        None => Edit::Change { path, replacements: Vec::new() },
    };
    Action::Write { edits: vec![edit] }
}

/// One replacement for each item of `list`, or with no list the one in `arguments` itself.
pub(super) fn change(path: String, arguments: &Value, list: &str, [old, new]: [&str; 2]) -> Action {
    let edits = arguments[list].as_array().map_or(std::slice::from_ref(arguments), Vec::as_slice);
    let replacements = edits
        .iter()
        .filter_map(|edit| Some((edit[old].as_str()?.to_owned(), edit[new].as_str()?.to_owned())))
        .collect();
    Action::Write { edits: vec![Edit::Change { path, replacements }] }
}

/// A tool that changes a file, whose key for the path is not known. Each argument that could be a
/// path is taken for one, so that the call is neither refused nor hidden from rules on paths.
pub(super) fn change_somewhere(arguments: &Value) -> Result<Action, PayloadError> {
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
pub(super) fn mcp(name: &str, server: Option<&str>) -> Option<Action> {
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

/// An answer with `hookSpecificOutput`, the form that Claude Code began. `specific` goes inside it, `outer` beside it.
pub(super) fn nested_reply(
    event: &str,
    answer: &Answer,
    mut specific: Map<String, Value>,
    mut outer: Map<String, Value>,
) -> Reply {
    specific.extend(
        answer.context.as_ref().map(|context| ("additionalContext".into(), json!(context))),
    );
    outer.extend(answer.notice.as_ref().map(|notice| ("systemMessage".into(), json!(notice))));
    if !specific.is_empty() {
        specific.shift_insert(0, "hookEventName".into(), event.into());
        outer.insert("hookSpecificOutput".into(), specific.into());
    }
    blocking_reply(answer, outer)
}

/// Turns a stop back with the harness's word for that. Any failure of the hook lets it stop.
pub(super) fn stop_reply(answer: &Answer, word: &str) -> Reply {
    match (&answer.ruling, &answer.notice) {
        (Some(ruling), _) => Reply::json(&json!({"decision": word, "reason": ruling.reason})),
        (_, Some(notice)) => Reply::json(&json!({"systemMessage": notice})),
        _ => Reply::default(),
    }
}

/// Silence for an empty answer. A deny also exits 2 with its reason, which blocks even when
/// something else has garbled stdout.
pub(super) fn blocking_reply(answer: &Answer, fields: Map<String, Value>) -> Reply {
    match &answer.ruling {
        _ if fields.is_empty() => Reply::default(),
        Some(ruling) if ruling.decision == Decision::Deny => Reply {
            stderr: ruling.reason.clone() + "\n",
            exit_code: 2,
            ..Reply::json(&fields.into())
        },
        _ => Reply::json(&fields.into()),
    }
}

/// The ruling under a harness's own two keys, if it is at least as strict as `weakest`.
pub(super) fn ruling_fields(
    answer: &Answer,
    weakest: Decision,
    [decision, reason]: [&str; 2],
) -> Map<String, Value> {
    let ruling = answer.ruling.iter().filter(|ruling| ruling.decision >= weakest);
    ruling
        .flat_map(|ruling| {
            [
                (decision.to_owned(), json!(ruling.decision)),
                (reason.to_owned(), json!(ruling.reason)),
            ]
        })
        .collect()
}

/// The sample of a harness that names its fields as Claude Code does.
pub(super) fn usual_sample(
    event: &str,
    session_id: &str,
    cwd: &str,
    tool: &str,
    command: &str,
) -> Value {
    json!({"hook_event_name": event, "session_id": session_id, "cwd": cwd, "tool_name": tool, "tool_input": {"command": command}})
}

/// Any other tool. It is read-only if it is one of the words in `harmless`.
pub(super) fn other(tool: &str, harmless: &str) -> Action {
    Action::Other { read_only: listed(harmless, tool) }
}

/// A call to the system's own shell.
pub(super) fn native_shell(command: String) -> Action {
    Action::Shell {
        command,
        dialect: if cfg!(windows) { Dialect::PowerShell } else { Dialect::Posix },
    }
}
