//! Cursor's hook payloads and answers. It reports most calls twice, under two events.

use serde_json::{Value, json};

use super::{ABOUT, Cursor};
use crate::config::Decision;
use crate::decide::{Action, Edit};
use crate::harness::codec::{self, Session, Tool, argument, optional};
use crate::harness::{Answer, CallId, Codec, Event, EventKind, Payload, PayloadError, Reply};
use crate::machine::Machine;

const HARMLESS_TOOLS: &str =
    "AskQuestion Glob List LS ReadLints SemanticSearch Task TodoWrite WebSearch";
/// Its documentation does not say which of these a file tool uses.
const PATH_KEYS: [&str; 4] = ["file_path", "path", "target_file", "filePath"];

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
        // This report of an MCP call names no server. `beforeMCPExecution` follows, and decides.
        if payload.text("tool_name").is_some_and(|name| name.starts_with("MCP:"))
            && payload.text("mcp_server_name").is_none()
            && payload.event_name() != Some("beforeMCPExecution")
        {
            return Ok(Event::Other);
        }
        // A user's hook runs in Cursor's own folder, which is no workspace.
        payload.process_dir = Some(machine.home.clone());
        let root = payload.get("workspace_roots")[0].as_str().or(payload.text("cwd"));
        Session::new(
            &payload,
            payload.text("conversation_id").or(payload.text("session_id")),
            root,
        )?
        .event(&ABOUT, kind, || {
            let event = payload.event_name().unwrap_or_default().to_owned();
            let (name, input) = tool(&event, &mut payload)?;
            let action = match (event.as_str(), payload.text("mcp_server_name")) {
                (_, Some(server)) => Action::Mcp {
                    server: server.to_owned(),
                    tool: name.trim_start_matches("MCP:").to_owned(),
                },
                // With no name, only its address or launch line says which server this is.
                ("beforeMCPExecution", None) => {
                    Action::Mcp { server: "unnamed".into(), tool: name.clone() }
                }
                _ => action(&name, &input)?,
            };
            let dir = optional(&input, &["working_directory", "cwd"])
                .filter(|dir| name == "Shell" && !dir.is_empty())
                .or(payload.text("cwd"))
                .map(str::to_owned);
            // Only some events carry a call's id, so a call is known by its turn and what it does.
            let call_id = payload.text("generation_id").map(|turn| CallId {
                key: turn.to_owned(),
                channel: Some(format!("{}/{event}", payload.entry.0)),
            });
            Ok(Tool { dir, call_id, ..Tool::new(name, input, action) })
        })
    }

    /// Silence has blocked calls here, and an ask may run unprompted.
    fn encode(&self, kind: EventKind, answer: &Answer) -> Reply {
        Reply::json(&match (kind, &answer.ruling, answer.context_with_notice()) {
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
        "Write" if let Some(content) = optional(input, &["content", "contents"]) => {
            codec::create(path()?, Some(content))
        }
        "Write" | "Edit" | "StrReplace" => {
            codec::change(path()?, input, "edits", ["old_string", "new_string"])
        }
        "Delete" => Action::Write { edits: vec![Edit::Delete { path: path()? }] },
        "WebFetch" | "Fetch" => Action::fetch(argument(input, &["url"])?),
        _ => codec::other(tool, HARMLESS_TOOLS),
    })
}
