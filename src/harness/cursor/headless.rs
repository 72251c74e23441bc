//! `cursor-agent --print`, by its documentation and published output.

use serde_json::Value;

use super::Cursor;
use crate::harness::headless::{Driver, Launch, Progress, text};

const ACTING_TOOLS: [&str; 4] = ["shell", "write", "edit", "delete"];
/// Each tool and each outcome has its own name for its text.
const OUTPUT_KEYS: [&str; 7] =
    ["stdout", "stderr", "content", "message", "reason", "error", "errorMessage"];

impl Driver for Cursor {
    /// `--force` would trust the folder too, but the rehearsal fails in one that is not trusted.
    fn arguments(&self, launch: &Launch<'_>) -> Vec<String> {
        let mode = if launch.is_rehearsal { "--mode=ask" } else { "--force" };
        launch.with_model(&["--print", "--output-format=stream-json", mode])
    }

    /// Its `init` line is no sign of the hooks, since it does not wait for the one at the start.
    fn read(&self, line: &Value) -> Vec<Progress> {
        match line["type"].as_str() {
            Some("assistant") => vec![Progress::Message(text(&line["message"]["content"]))],
            Some("tool_call") => tool_call(line).unwrap_or_default(),
            Some("result") if line["is_error"] == true => {
                vec![Progress::Failed(text(&line["result"]))]
            }
            _ => Vec::new(),
        }
    }

    /// A hook's allow approves no command here.
    fn approves_all(&self) -> bool {
        true
    }
}

/// The tool is named by a key, such as `shellToolCall`, and so is its outcome.
fn tool_call(line: &Value) -> Option<Vec<Progress>> {
    let (tool, call) = line["tool_call"].as_object()?.iter().find_map(|(key, call)| {
        let name = if key == "function" { call["name"].as_str() } else { None };
        Some((name.or(key.strip_suffix("ToolCall"))?, call))
    })?;
    let (id, acts) = (text(&line["call_id"]), ACTING_TOOLS.contains(&tool));
    let mut progress = vec![Progress::ToolCalled { id: id.clone(), tool: tool.to_owned(), acts }];
    if line["subtype"] == "completed" {
        let outcomes = call["result"].as_object().into_iter().flat_map(|result| result.values());
        let texts = outcomes.flat_map(|outcome| OUTPUT_KEYS.map(|key| text(&outcome[key])));
        let output = Vec::from_iter(texts.filter(|text| !text.is_empty())).join("\n");
        let is_ok = !call["result"]["success"].is_null();
        progress.push(Progress::ToolEnded { id, is_ok, output });
    }
    Some(progress)
}
