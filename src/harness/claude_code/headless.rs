//! `claude --print`.

use serde_json::Value;

use super::ClaudeCode;
use crate::harness::headless::{Driver, Launch, Progress, text};

impl Driver for ClaudeCode {
    /// No tool is approved here. The hook's allow does that, so a call that it missed is refused.
    fn arguments(&self, launch: &Launch<'_>) -> Vec<String> {
        let mut arguments = launch.with_model(&[
            "--print",
            "--output-format=stream-json",
            "--verbose",
            "--permission-mode=dontAsk",
        ]);
        arguments.extend(launch.max_cost.map(|dollars| format!("--max-budget-usd={dollars}")));
        arguments
    }

    fn read(&self, line: &Value) -> Vec<Progress> {
        let blocks = line["message"]["content"].as_array().into_iter().flatten();
        match line["type"].as_str() {
            Some("system") if line["subtype"] == "init" => vec![Progress::Started],
            Some("assistant") => blocks.filter_map(from_model).collect(),
            Some("user") => blocks.filter_map(tool_result).collect(),
            Some("result") => {
                let cost = line["total_cost_usd"].as_f64().map(Progress::Cost);
                cost.into_iter().chain(failure(line)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn limits_cost(&self) -> bool {
        true
    }
}

fn from_model(block: &Value) -> Option<Progress> {
    let tool = text(&block["name"]);
    match block["type"].as_str()? {
        "text" => Some(Progress::Message(text(block))),
        "tool_use" => Some(Progress::ToolCalled {
            id: text(&block["id"]),
            acts: ["Bash", "PowerShell", "Write", "Edit", "NotebookEdit"].contains(&tool.as_str()),
            tool,
        }),
        _ => None,
    }
}

fn tool_result(block: &Value) -> Option<Progress> {
    (block["type"] == "tool_result").then(|| Progress::ToolEnded {
        id: text(&block["tool_use_id"]),
        is_ok: block["is_error"] != true,
        output: text(&block["content"]),
    })
}

fn failure(result: &Value) -> Option<Progress> {
    if result["subtype"] == "error_max_budget_usd" {
        return Some(Progress::OverBudget);
    }
    (result["is_error"] == true)
        .then(|| Progress::Failed(text(result.get("errors").unwrap_or(&result["result"]))))
}
