//! Translating a harness's hook payloads and answers, and the parts that several have in common.

mod actions;
mod replies;
mod session;

use std::path::Path;

pub(super) use actions::{
    argument, change, change_somewhere, create, mcp, native_shell, optional, other, read, strings,
    unwrapped,
};
pub(super) use replies::{blocking_reply, nested_reply, ruling_fields, stop_reply};
use serde_json::{Value, json};
pub(super) use session::{Session, Tool};

use super::{ALL, Answer, Described, Event, EventKind, Harness, Payload, PayloadError, Reply};
use crate::machine::Machine;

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
