//! Claude Code's hook payloads and answers.

use serde_json::{Map, Value, json};

use super::ABOUT;
use crate::config::Decision;
use crate::decide::{Action, Edit, ToolCall};
use crate::harness::payload::argument;
use crate::harness::{Answer, Event, EventKind, Payload, PayloadError, Reply, ToolEvent};
use crate::shell::Dialect;

/// Tools that change nothing and show no file's content. What a subagent or skill does is checked call by call.
const HARMLESS_TOOLS: [&str; 18] = [
    "Agent",
    "AskUserQuestion",
    "BashOutput",
    "EnterPlanMode",
    "ExitPlanMode",
    "Glob",
    "LS",
    "LSP",
    "Skill",
    "Task",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskOutput",
    "TaskUpdate",
    "TodoWrite",
    "ToolSearch",
    "WebSearch",
];

pub fn decode(kind: EventKind, mut payload: Payload) -> Result<Event, PayloadError> {
    let session_id = payload.text("session_id").unwrap_or_default().to_owned();
    let wrap = match kind {
        EventKind::SessionStart => {
            return Ok(Event::SessionStart {
                session_id,
                cwd: payload.folder(payload.text("cwd"))?,
            });
        }
        EventKind::PreTool => Event::PreTool,
        EventKind::PostTool => Event::PostTool,
        _ => return Ok(Event::Other),
    };
    let (tool_name, parameters) = (payload.required("tool_name")?, payload.take("tool_input"));
    let action = action(&tool_name, &parameters, payload.get("mcp_server")["name"].as_str())?;
    let call = ToolCall {
        harness: ABOUT.id,
        session_id,
        tool_name,
        parameters,
        cwd: payload.folder(payload.text("cwd"))?,
        action,
    };
    Ok(wrap(ToolEvent { call, call_id: payload.text("tool_use_id").map(str::to_owned) }))
}

fn action(tool: &str, input: &Value, mcp_server: Option<&str>) -> Result<Action, PayloadError> {
    let shell = |dialect| Ok(Action::Shell { command: argument(input, "command")?, dialect });
    let write = |edit| Ok(Action::Write { edits: vec![edit] });
    let replacement = |edit: &Value| {
        Some((argument(edit, "old_string").ok()?, argument(edit, "new_string").ok()?))
    };
    match tool {
        "Bash" => shell(Dialect::Posix),
        "Monitor" if input["command"].is_string() => shell(Dialect::Posix),
        "PowerShell" => shell(Dialect::PowerShell),
        "Read" => Ok(Action::Read { paths: vec![argument(input, "file_path")?] }),
        "NotebookRead" => Ok(Action::Read { paths: vec![argument(input, "notebook_path")?] }),
        "Grep" => Ok(Action::search(input["path"].as_str(), input["glob"].as_str())),
        "Write" => write(Edit::Create {
            path: argument(input, "file_path")?,
            content: argument(input, "content").unwrap_or_default(),
        }),
        "Edit" | "MultiEdit" => {
            let edits =
                input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
            write(Edit::Change {
                path: argument(input, "file_path")?,
                replacements: edits.iter().filter_map(replacement).collect(),
            })
        }
        "NotebookEdit" => write(Edit::Change {
            path: argument(input, "notebook_path")?,
            replacements: Vec::new(),
        }),
        "WebFetch" => Ok(Action::Fetch { url: argument(input, "url")? }),
        _ => Ok(match tool.strip_prefix("mcp__") {
            Some(name) => mcp(name, mcp_server),
            None => Action::Other { read_only: HARMLESS_TOOLS.contains(&tool) },
        }),
    }
}

/// A server's name may itself hold `__`, so the one in the payload is trusted over splitting.
fn mcp(name: &str, server: Option<&str>) -> Action {
    let after_server = server.and_then(|server| name.get(server.len()..)?.strip_prefix("__"));
    let (split_server, split_tool) = name.split_once("__").unwrap_or((name, ""));
    // A plugin's server is named `plugin:<plugin>:<server>`.
    let server = server.and_then(|server| server.rsplit(':').next()).unwrap_or(split_server);
    Action::Mcp { server: server.to_owned(), tool: after_server.unwrap_or(split_tool).to_owned() }
}

pub fn encode(kind: EventKind, answer: &Answer) -> Reply {
    let Some(event) = ABOUT.events.iter().find(|event| event.kind == kind) else {
        return Reply::default();
    };
    let mut specific = Map::new();
    if let Some(ruling) = &answer.ruling {
        specific.insert("permissionDecision".into(), json!(ruling.decision));
        specific.insert("permissionDecisionReason".into(), json!(ruling.reason));
    }
    specific.extend(
        answer.context.as_ref().map(|context| ("additionalContext".into(), json!(context))),
    );
    specific.extend(answer.rendered.then(|| ("reloadSkills".into(), json!(true))));

    let mut output = Map::from_iter(
        answer.notice.as_ref().map(|notice| ("systemMessage".into(), json!(notice))),
    );
    if !specific.is_empty() {
        specific.shift_insert(0, "hookEventName".into(), event.name.into());
        output.insert("hookSpecificOutput".into(), specific.into());
    }
    match &answer.ruling {
        _ if output.is_empty() => Reply::default(),
        // Exit code 2 blocks even when something else has garbled stdout.
        Some(ruling) if ruling.decision == Decision::Deny => Reply {
            stderr: ruling.reason.clone() + "\n",
            exit_code: 2,
            ..Reply::json(&output.into())
        },
        _ => Reply::json(&output.into()),
    }
}
