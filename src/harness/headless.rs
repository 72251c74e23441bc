//! Starting a harness with nobody at the terminal, and reading what it prints.

use serde_json::Value;

/// Names the attempt that a harness's process belongs to. Its hooks inherit it.
pub const RUN_VARIABLE: &str = "TEMPA_RUN";

pub trait Driver {
    /// With these it reads a prompt from standard input, prints JSON Lines, and may edit files and
    /// run commands that the hook lets through. They never trust a folder for the developer.
    fn arguments(&self, launch: &Launch<'_>) -> Vec<String>;

    /// What to send in the prompt's place, if it takes no plain text.
    fn wrap_prompt(&self, _prompt: &str) -> Option<Value> {
        None
    }

    /// What one line of its output tells.
    fn read(&self, line: &Value) -> Vec<Progress>;

    /// Whether it reports cost, and stops at `Launch::max_cost`.
    fn limits_cost(&self) -> bool {
        false
    }

    /// Whether its arguments approve every tool, for want of a narrower flag. The hook is then the
    /// only guard, so the rehearsal, which goes without that flag, lasts until it hears of a call.
    fn approves_all(&self) -> bool {
        false
    }

    /// Whether its first sign of life after the hooks have run is already the model's work. It is
    /// then started once beforehand, only to see the hook fire.
    fn needs_rehearsal(&self) -> bool {
        self.approves_all()
    }

    /// The name under which [`RUN_VARIABLE`] reaches its hooks.
    fn run_variable(&self) -> &'static str {
        RUN_VARIABLE
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Launch<'a> {
    /// Of the repo, where it is also started.
    pub root: &'a str,
    pub model: Option<&'a str>,
    /// In US dollars.
    pub max_cost: Option<f64>,
    /// Nothing may be changed.
    pub is_rehearsal: bool,
}

impl Launch<'_> {
    /// `words`, and the model under the flag that every harness has for it.
    pub(super) fn with_model(&self, words: &[&str]) -> Vec<String> {
        let model = self.model.map(|model| format!("--model={model}"));
        words.iter().map(|word| (*word).to_owned()).chain(model).collect()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Progress {
    /// Its hooks have had the start of the session.
    Started,
    /// A whole message of the model's.
    Message(String),
    /// A part of one, which ends with whatever else comes next.
    Piece(String),
    /// `acts` for a command or an edit, which the hook must hear of before it runs.
    ToolCalled {
        id: String,
        tool: String,
        acts: bool,
    },
    ToolEnded {
        id: String,
        is_ok: bool,
        output: String,
    },
    /// In US dollars, since the process started.
    Cost(f64),
    OverBudget,
    Failed(String),
}

/// A string as it is, the text in a list of content blocks, or nothing.
pub(super) fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => Vec::from_iter(blocks.iter().map(text)).join("\n"),
        Value::Object(block) => block.get("text").map(text).unwrap_or_default(),
        _ => String::new(),
    }
}
