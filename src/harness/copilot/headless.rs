//! `copilot` with a piped prompt.

use serde_json::Value;

use super::Copilot;
use crate::harness::headless::{Driver, Launch, Progress, text};

impl Driver for Copilot {
    /// No tool is approved here. The hook's allow does that, so a call that it missed is refused.
    fn arguments(&self, launch: &Launch<'_>) -> Vec<String> {
        launch.with_model(&[
            "--output-format=json",
            "--stream=off",
            "--no-ask-user",
            "--no-auto-update",
        ])
    }

    fn read(&self, line: &Value) -> Vec<Progress> {
        let data = &line["data"];
        let (id, tool) = (text(&data["toolCallId"]), text(&data["toolName"]));
        vec![match line["type"].as_str() {
            Some("assistant.turn_start") => Progress::Started,
            Some("assistant.message") => Progress::Message(text(&data["content"])),
            Some("tool.execution_start") => {
                let acting = ["bash", "powershell", "create", "edit", "apply_patch"];
                Progress::ToolCalled { id, acts: acting.contains(&tool.as_str()), tool }
            }
            Some("tool.execution_complete") => {
                let is_ok = data["success"] == true;
                let output =
                    if is_ok { &data["result"]["content"] } else { &data["error"]["message"] };
                Progress::ToolEnded { id, is_ok, output: text(output) }
            }
            Some("session.error") => Progress::Failed(text(&data["message"])),
            _ => return Vec::new(),
        }]
    }
}
