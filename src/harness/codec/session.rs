//! Puts an event together from the session and the tool that a codec finds in a payload.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::decide::{Action, ToolCall};
use crate::harness::{
    About, CallId, Event, EventKind, Payload, PayloadError, Prompt, SessionStart, Stop, ToolEvent,
};

/// What a codec finds in a tool event's payload.
pub struct Tool {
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
pub struct Session {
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
