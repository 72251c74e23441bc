//! What every harness's hook calls and answers come down to.

use std::path::PathBuf;

use crate::config::Decision;
use crate::decide::ToolCall;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EventKind {
    SessionStart,
    Prompt,
    PreTool,
    PostTool,
    Stop,
    SessionEnd,
    /// Never an error, so that a harness upgrade locks no one out.
    Unknown,
}

impl EventKind {
    /// Reads `PreToolUse`, `pre-tool-use` and `pre-tool` alike.
    pub fn named(name: &str) -> Self {
        match name.replace(['-', '_'], "").to_ascii_lowercase().as_str() {
            "sessionstart" => Self::SessionStart,
            "prompt" | "userpromptsubmit" => Self::Prompt,
            "pretool" | "pretooluse" => Self::PreTool,
            "posttool" | "posttooluse" => Self::PostTool,
            "stop" => Self::Stop,
            "sessionend" => Self::SessionEnd,
            _ => Self::Unknown,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    SessionStart {
        session_id: String,
        cwd: PathBuf,
    },
    PreTool(ToolEvent),
    PostTool(ToolEvent),
    /// Needs no answer.
    Other,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ToolEvent {
    pub call: ToolCall,
    /// The same in every report of one call, and different in the next call.
    pub call_id: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Answer {
    /// `None` leaves the call to the harness's own permission check.
    pub ruling: Option<Ruling>,
    /// Text for the model.
    pub context: Option<String>,
    /// Text for the developer.
    pub notice: Option<String>,
    /// Rendered files changed just now.
    pub rendered: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ruling {
    pub decision: Decision,
    pub reason: String,
}

impl Answer {
    pub fn ruling(decision: Decision, reason: impl Into<String>) -> Self {
        Self { ruling: Some(Ruling { decision, reason: reason.into() }), ..Self::default() }
    }

    /// The answer when Tempa itself failed: a tool call is denied, and nothing else is held up.
    pub fn failure(kind: EventKind, cause: &str) -> Self {
        match kind {
            EventKind::PreTool => Self::ruling(
                Decision::Deny,
                format!("Tempa could not check this call, so it did not run: {cause}."),
            ),
            EventKind::SessionStart => Self {
                notice: Some(format!("Tempa could not prepare this session: {cause}.")),
                ..Self::default()
            },
            _ => Self::default(),
        }
    }
}

/// Everything that the hook process puts out.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reply {
    pub stdout: String,
    pub stderr: String,
    pub exit_code: u8,
}

impl Reply {
    pub fn json(answer: &serde_json::Value) -> Self {
        Self { stdout: answer.to_string() + "\n", ..Self::default() }
    }
}
