//! Cursor's hook payloads and answers. It reports most calls twice, under two events.

use serde_json::{Value, json};

use super::{ABOUT, Cursor, servers};
use crate::config::Decision;
use crate::decide::{Action, Edit};
use crate::harness::codec::{self, Session, Tool, argument, optional};
use crate::harness::{Answer, CallId, Codec, Event, EventKind, Payload, PayloadError, Reply};
use crate::machine::Machine;

const HARMLESS_TOOLS: &str =
    "AskQuestion Glob List LS ReadLints SemanticSearch Task TodoWrite WebSearch";
/// Published payloads have the first; its documentation names none.
const PATH_KEYS: [&str; 5] = ["file_path", "path", "target_file", "filePath", "target_notebook"];
const MCP_EVENT: &str = "beforeMCPExecution";
/// How the general events mark an MCP tool's name.
const MCP_PREFIX: &str = "MCP:";

impl Codec for Cursor {
    /// Cursor also runs the hooks in Claude Code's settings.
    fn recognises(&self, payload: &Payload) -> bool {
        payload.text("cursor_version").is_some()
    }

    fn decode(
        &self,
        kind: EventKind,
        mut payload: Payload,
        machine: &Machine,
    ) -> Result<Event, PayloadError> {
        if better_report(kind, &payload).is_some_and(|event| self.has_own_entry(machine, event)) {
            return Ok(Event::Other);
        }
        // A user's hook runs in Cursor's own folder, which is no workspace.
        payload.process_dir = Some(machine.home.clone());
        let root = payload.get("workspace_roots")[0].as_str().or(payload.text("cwd")).map(native);
        let id = payload.text("conversation_id").or(payload.text("session_id"));
        let mut session = Session::new(&payload, id, root)?;
        session.may_resume = payload.text("status") == Some("completed")
            && payload.get("loop_count").as_u64().unwrap_or(0) == 0;
        session.event(&ABOUT, kind, || {
            let event = payload.event_name().unwrap_or_default().to_owned();
            let (name, input) = tool(&event, &mut payload)?;
            let is_mcp = event == MCP_EVENT
                || name.starts_with(MCP_PREFIX)
                || payload.text("mcp_server_name").is_some();
            let action = if is_mcp {
                // An empty name stands for a server that is not known.
                let server = servers::name(&payload, machine).unwrap_or_default();
                Action::Mcp { server, tool: name.trim_start_matches(MCP_PREFIX).to_owned() }
            } else {
                action(&name, &input)?
            };
            let dir = optional(&input, &["working_directory", "cwd"])
                .filter(|dir| name == "Shell" && !dir.is_empty())
                .or(payload.text("cwd"))
                .map(|dir| native(dir).to_owned());
            // Only some events carry a call's id, so a call is known by its turn and what it does.
            let call_id = payload.text("generation_id").map(|turn| CallId {
                key: turn.to_owned(),
                channel: Some(format!("{}/{event}", payload.entry.0)),
            });
            let succeeded = match kind {
                EventKind::ToolFailed => (payload.text("failure_type")
                    != Some("permission_denied")
                    && payload.get("is_interrupt") != true)
                    .then_some(false),
                _ => codec::unwrapped(payload.take("tool_output"))["exitCode"]
                    .as_i64()
                    .map(|code| code == 0),
            };
            Ok(Tool { dir, call_id, succeeded, ..Tool::new(name, input, action) })
        })
    }

    /// Silence has blocked calls here, and an ask may run unprompted.
    fn encode(&self, kind: EventKind, answer: &Answer) -> Reply {
        Reply::json(&match (kind, &answer.ruling, answer.context_with_notice()) {
            (EventKind::Stop, Some(ruling), _) => json!({"followup_message": ruling.reason}),
            (_, Some(ruling), _) if ruling.decision > Decision::Allow => {
                json!({"permission": "deny", "user_message": ruling.reason, "agent_message": ruling.reason})
            }
            (EventKind::PreTool | EventKind::Unknown, ..) => json!({"permission": "allow"}),
            (EventKind::Prompt, ..) => json!({"continue": true}),
            (EventKind::SessionStart | EventKind::PostTool, _, Some(text)) => {
                json!({"additional_context": text})
            }
            _ => json!({}),
        })
    }

    fn sample(&self, _: &str, session_id: &str, cwd: &str, command: &str) -> Value {
        json!({"hook_event_name": "beforeShellExecution", "conversation_id": session_id, "workspace_roots": [cwd], "cwd": cwd, "command": command})
    }
}

pub(super) fn native(folder: &str) -> &str {
    if cfg!(windows) { from_drive(folder) } else { folder }
}

/// Cursor writes a Windows folder as a URI's path, `/c:/src`, which Windows does not find.
fn from_drive(folder: &str) -> &str {
    match folder.as_bytes() {
        [b'/', drive, b':', ..] if drive.is_ascii_alphabetic() => &folder[1..],
        _ => folder,
    }
}

/// The event to leave this report to, if Tempa is called for that one too.
fn better_report(kind: EventKind, payload: &Payload) -> Option<&'static str> {
    let is_nameless_mcp = || {
        payload.text("tool_name").is_some_and(|name| name.starts_with(MCP_PREFIX))
            && payload.text("mcp_server_name").is_none()
            && payload.event_name() != Some(MCP_EVENT)
    };
    match kind {
        // Both entries would hand the standards over.
        EventKind::SessionStart if payload.entry.0 != ABOUT.id => Some(ABOUT.event_name(kind)),
        // Only that event says which server it is.
        EventKind::PreTool if is_nameless_mcp() => Some(MCP_EVENT),
        _ => None,
    }
}

/// The tool's name and arguments, which only the general events give as such.
fn tool(event: &str, payload: &mut Payload) -> Result<(String, Value), PayloadError> {
    let mut fields = |name: &str, keys: &[&str]| {
        (name.to_owned(), keys.iter().map(|key| (*key, payload.take(key))).collect())
    };
    Ok(match event {
        "beforeShellExecution" => fields("Shell", &["command"]),
        "beforeReadFile" | "beforeTabFileRead" => fields("Read", &["file_path"]),
        "afterFileEdit" => fields("Edit", &["file_path", "edits"]),
        _ => (payload.required("tool_name")?, codec::unwrapped(payload.take("tool_input"))),
    })
}

fn action(tool: &str, input: &Value) -> Result<Action, PayloadError> {
    let path = || argument(input, &PATH_KEYS);
    Ok(match tool {
        "Shell" => codec::native_shell(argument(input, &["command"])?),
        "Read" => codec::read(path()?),
        "Grep" => Action::search(optional(input, &PATH_KEYS), optional(input, &["glob"])),
        "Write" | "EditNotebook" if path().is_err() => codec::change_somewhere(input)?,
        "Write" if let Some(content) = optional(input, &["content", "contents"]) => {
            codec::create(path()?, Some(content))
        }
        "Write" | "Edit" | "EditNotebook" | "StrReplace" => {
            codec::change(path()?, input, "edits", ["old_string", "new_string"])
        }
        "Delete" => Action::Write { edits: vec![Edit::Delete { path: path()? }] },
        "WebFetch" | "Fetch" => Action::fetch(argument(input, &["url"])?),
        _ => codec::mcp(tool, None).unwrap_or_else(|| codec::other(tool, HARMLESS_TOOLS)),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_slash_before_a_drive_is_dropped() {
        let folders = ["/c:/src", "/C:/", r"C:\src", "/src", "//host/share", "/é:"];
        let expected = ["c:/src", "C:/", r"C:\src", "/src", "//host/share", "/é:"];
        assert_eq!(folders.map(super::from_drive), expected);
    }
}
