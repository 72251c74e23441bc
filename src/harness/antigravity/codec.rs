//! Antigravity's hook payloads and answers. It denies a call on any exit code but 0.

use serde_json::{Value, json};

use super::{ABOUT, Antigravity, PLUGIN_SERVER};
use crate::config::Decision;
use crate::decide::{Action, Edit, OWN_MCP_SERVER};
use crate::harness::codec::{self, Session, Tool, argument, optional};
use crate::harness::{Answer, Codec, Event, EventKind, Payload, PayloadError, Reply};
use crate::machine::Machine;

const HARMLESS_TOOLS: &str =
    "ask_question define_subagent find_by_name invoke_subagent list_dir search_web";
/// Seen in the program's output, with no documentation of their arguments.
const UNDOCUMENTED_WRITERS: [&str; 6] =
    ["create_file", "edit_file", "edit_notebook", "notebook_edit", "sed_file", "write_file"];
const PATH_KEYS: [&str; 4] = ["TargetFile", "AbsolutePath", "Path", "DirectoryPath"];

impl Codec for Antigravity {
    /// Its payloads do not name their event, so one that the entry does not name either goes by its fields.
    fn kind_of(&self, payload: &Payload) -> Option<EventKind> {
        let has = |field| !payload.get(field).is_null();
        let by_fields = match (has("toolCall") || has("stepIdx"), has("error")) {
            (true, true) => Some(EventKind::PostTool),
            (true, false) => Some(EventKind::PreTool),
            _ if has("terminationReason") => Some(EventKind::Stop),
            _ if has("invocationNum") => Some(EventKind::Turn),
            _ => has("conversationId").then_some(EventKind::SessionStart),
        };
        match payload.event_name().map(|name| ABOUT.event_kind(name)).or(by_fields) {
            Some(EventKind::Turn) if payload.get("invocationNum") != 0 => Some(EventKind::Unknown),
            kind => kind,
        }
    }

    fn decode(
        &self,
        kind: EventKind,
        mut payload: Payload,
        machine: &Machine,
    ) -> Result<Event, PayloadError> {
        // The hook itself runs in the folder of its hooks file, which is no workspace.
        payload.process_dir = Some(machine.home.clone());
        let mut call = payload.take("toolCall");
        let workspace =
            payload.get("workspacePaths")[0].as_str().or(optional(&call["args"], &["Cwd"]));
        let mut session = Session::new(&payload, payload.text("conversationId"), workspace)?;
        session.may_resume = payload.text("error").is_none();
        let succeeded = (kind == EventKind::PostTool).then_some(session.may_resume);
        session.event(&ABOUT, kind, || {
            let (name, input) = (
                argument(&call, &["name"])?,
                call.get_mut("args").map(Value::take).unwrap_or_default(),
            );
            let (action, dir) =
                (action(&name, &input)?, optional(&input, &["Cwd"]).map(str::to_owned));
            let input = if matches!(action, Action::Mcp { .. }) {
                codec::unwrapped(input["Arguments"].clone())
            } else {
                input
            };
            Ok(Tool {
                dir,
                succeeded,
                may_prompt: kind != EventKind::PreTool || !Self::always_proceeds(machine),
                ..Tool::new(name, input, action).identified_by(payload.get("stepIdx"))
            })
        })
    }

    fn encode(&self, kind: EventKind, answer: &Answer) -> Reply {
        match (kind, &answer.ruling, answer.context_with_notice()) {
            (EventKind::PreTool, Some(ruling), _) if ruling.decision > Decision::Allow => {
                // A plain `ask` is skipped after an earlier "always allow".
                Reply::json(
                    &json!({"decision": if ruling.decision == Decision::Deny { "deny" } else { "force_ask" }, "reason": ruling.reason}),
                )
            }
            (EventKind::Stop, Some(ruling), _) => {
                Reply::json(&json!({"decision": "continue", "reason": ruling.reason}))
            }
            // Silence is the one answer that leaves its own permissions alone: `{}` would deny.
            (EventKind::PreTool, ..) => Reply::default(),
            (EventKind::SessionStart | EventKind::Turn, _, Some(text)) => {
                Reply::json(&json!({"injectSteps": [{"systemMessage": {"systemMessage": text}}]}))
            }
            _ => Reply::json(&json!({})),
        }
    }

    fn sample(&self, _: &str, session_id: &str, cwd: &str, command: &str) -> Value {
        json!({"conversationId": session_id, "workspacePaths": [cwd], "toolCall": {"name": "run_command", "args": {"CommandLine": command, "Cwd": cwd}}})
    }
}

fn action(tool: &str, input: &Value) -> Result<Action, PayloadError> {
    let target = || argument(input, &["TargetFile"]);
    Ok(match tool {
        "run_command" => codec::native_shell(argument(input, &["CommandLine"])?),
        "manage_task" | "send_command_input" if let Some(typed) = optional(input, &["Input"]) => {
            codec::native_shell(typed.to_owned())
        }
        "view_file" | "read_file" => codec::read(argument(input, &["AbsolutePath", "Path"])?),
        "grep_search" => {
            Action::search(optional(input, &["SearchPath"]), codec::strings(&input["Includes"]))
        }
        "write_to_file" => codec::create(target()?, optional(input, &["CodeContent"])),
        "replace_file_content" | "multi_replace_file_content" => codec::change(
            target()?,
            input,
            "ReplacementChunks",
            ["TargetContent", "ReplacementContent"],
        ),
        _ if UNDOCUMENTED_WRITERS.contains(&tool) => match optional(input, &PATH_KEYS) {
            Some(path) => codec::create(path.to_owned(), optional(input, &["CodeContent"])),
            None => codec::change_somewhere(input)?,
        },
        "delete_file" | "delete_directory" => match optional(input, &PATH_KEYS) {
            Some(path) => Action::Write { edits: vec![Edit::Delete { path: path.to_owned() }] },
            None => codec::change_somewhere(input)?,
        },
        "read_url_content" => Action::fetch(argument(input, &["Url"])?),
        "call_mcp_tool" => {
            let server = argument(input, &["ServerName"])?;
            Action::Mcp {
                server: if server == PLUGIN_SERVER { OWN_MCP_SERVER.into() } else { server },
                tool: argument(input, &["ToolName"])?,
            }
        }
        _ => codec::other(tool, HARMLESS_TOOLS),
    })
}
