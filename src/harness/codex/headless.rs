//! `codex exec`.

use serde_json::Value;

use super::Codex;
use crate::harness::headless::{Driver, Launch, Progress, text};

impl Driver for Codex {
    fn arguments(&self, launch: &Launch<'_>) -> Vec<String> {
        launch.with_model(match launch.is_rehearsal {
            true => &["exec", "--json", "--sandbox=read-only", "--ephemeral"],
            false => &["exec", "--json", "--sandbox=workspace-write"],
        })
    }

    fn read(&self, line: &Value) -> Vec<Progress> {
        let item = &line["item"];
        let (id, kind) = (text(&item["id"]), text(&item["type"]));
        let acts = ["command_execution", "file_change"].contains(&kind.as_str());
        let is_tool = acts || kind == "mcp_tool_call";
        match line["type"].as_str() {
            Some("item.started") if is_tool => vec![Progress::ToolCalled { id, tool: kind, acts }],
            Some("item.completed") if is_tool => vec![Progress::ToolEnded {
                id,
                is_ok: item["status"] == "completed",
                output: text(item.get("aggregated_output").unwrap_or(&item["result"]["content"])),
            }],
            Some("item.completed") if kind == "agent_message" => {
                vec![Progress::Message(text(item))]
            }
            Some("turn.failed") => vec![Progress::Failed(text(&line["error"]["message"]))],
            _ => Vec::new(),
        }
    }

    /// `turn.started` comes before the hooks, and one that Codex does not trust is skipped silently.
    fn needs_rehearsal(&self) -> bool {
        true
    }
}
