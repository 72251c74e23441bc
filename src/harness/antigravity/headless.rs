//! `agy` with a stream on standard input, by its documentation and published output.

use serde_json::{Value, json};

use super::Antigravity;
use crate::harness::headless::{Driver, Launch, Progress, text};

const ACTING_TOOLS: [&str; 5] = [
    "run_command",
    "write_to_file",
    "write_file",
    "replace_file_content",
    "multi_replace_file_content",
];

impl Driver for Antigravity {
    /// Not `--print`, which takes the prompt as its value.
    fn arguments(&self, launch: &Launch<'_>) -> Vec<String> {
        let mut arguments = launch.with_model(&[
            "--input-format=stream-json",
            "--output-format=stream-json",
            // Some builds give up after five minutes, and call that a success.
            "--print-timeout=720h",
        ]);
        // Or it may work in a scratch folder of its own.
        arguments.push(format!("--add-dir={}", launch.root));
        if !launch.is_rehearsal {
            arguments.push("--dangerously-skip-permissions".to_owned());
        }
        arguments
    }

    fn wrap_prompt(&self, prompt: &str) -> Option<Value> {
        Some(json!({"event": "user", "message": {"content": prompt}}))
    }

    /// Nothing says that its `init` line comes after the hooks.
    fn read(&self, line: &Value) -> Vec<Progress> {
        let step = &line["step_update"];
        match (line["event"].as_str(), step["step_type"].as_str()) {
            (Some("step_update"), Some("agent_response")) => {
                vec![Progress::Piece(text(&step["text_delta"]))]
            }
            (Some("step_update"), Some("tool")) => tool_step(step),
            (Some("result"), _) => Vec::from_iter(failure(&line["result"])),
            _ => Vec::new(),
        }
    }

    /// A hook's allow approves no command here.
    fn approves_all(&self) -> bool {
        true
    }
}

/// A quick call is reported only once, when it has ended.
fn tool_step(step: &Value) -> Vec<Progress> {
    let (id, tool) = (step["step_index"].to_string(), text(&step["tool_name"]));
    let acts = ACTING_TOOLS.contains(&tool.as_str());
    let mut progress = vec![Progress::ToolCalled { id: id.clone(), tool, acts }];
    if step["state"] == "DONE" || step["state"] == "ERROR" {
        let info = &step["tool_info"];
        let is_ok = step["state"] == "DONE" && info["error"].is_null();
        let output = text(if is_ok { &info["output"] } else { &info["error"]["message"] });
        progress.push(Progress::ToolEnded { id, is_ok, output });
    }
    progress
}

/// One denied call can make the status `ERROR` although the model went on to answer. The exit
/// code tells that from a real failure.
fn failure(result: &Value) -> Option<Progress> {
    let has_answered = !text(&result["response"]).trim().is_empty();
    let is_ok = result["status"] == "SUCCESS" || (result["status"] == "ERROR" && has_answered);
    (!is_ok).then(|| Progress::Failed(text(result.get("error").unwrap_or(&result["status"]))))
}
