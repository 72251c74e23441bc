//! `gemini` with no terminal.

use serde_json::Value;

use super::GeminiCli;
use crate::harness::headless::{Driver, Launch, Progress, text};

impl Driver for GeminiCli {
    /// Not `--yolo`, which would approve fetches and MCP tools too.
    fn arguments(&self, launch: &Launch<'_>) -> Vec<String> {
        launch.with_model(&[
            "--output-format=stream-json",
            "--approval-mode=auto_edit",
            "--allowed-tools=run_shell_command",
        ])
    }

    fn read(&self, line: &Value) -> Vec<Progress> {
        let (id, tool) = (text(&line["tool_id"]), text(&line["tool_name"]));
        let error = || text(&line["error"]["message"]);
        let is_ok = line["status"] == "success";
        vec![match line["type"].as_str() {
            Some("init") => Progress::Started,
            Some("message") if line["role"] == "assistant" => {
                Progress::Piece(text(&line["content"]))
            }
            Some("tool_use") => {
                let acts = ["run_shell_command", "write_file", "replace"].contains(&tool.as_str());
                Progress::ToolCalled { id, tool, acts }
            }
            Some("tool_result") => {
                let output = if is_ok { text(&line["output"]) } else { error() };
                Progress::ToolEnded { id, is_ok, output }
            }
            Some("result") if !is_ok => Progress::Failed(error()),
            _ => return Vec::new(),
        }]
    }

    /// In GitHub Actions, Gemini hides from its hooks nearly every variable that is not its own.
    fn run_variable(&self) -> &'static str {
        "GEMINI_CLI_TEMPA_RUN"
    }
}
