//! Reads what a harness has sent to the control plane.

use serde_json::{Map, Value};

use crate::telemetry::Happening;

/// The names in a harness's records. A list has spaces between its names.
pub struct Vocabulary {
    /// How the name of its service or of its instrumentation scope begins.
    pub senders: &'static [&'static str],
    pub session: &'static str,
    /// Attributes whose text is a name, an id or one of a few fixed words.
    pub labels: &'static str,
    pub prompts: &'static str,
    pub tool_details: &'static str,
    /// Attributes that hold prompts and tool calls together.
    pub transcripts: &'static str,
}

/// The attributes of a log record or a span, once the control plane has scrubbed them.
pub struct Record<'a>(pub &'a Map<String, Value>);

impl Record<'_> {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.as_str()
    }

    /// Some harnesses send their numbers as text.
    pub(in crate::harness) fn number(&self, key: &str) -> Option<f64> {
        let value = self.0.get(key)?;
        value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|number| number.is_finite())
    }

    pub(in crate::harness) fn count(&self, key: &str) -> u32 {
        self.number(key).unwrap_or_default() as u32
    }

    pub(in crate::harness) fn owned(&self, key: &str) -> String {
        self.text(key).unwrap_or_default().to_owned()
    }

    /// Three harnesses name these alike.
    pub(in crate::harness) fn prompted(&self) -> Happening {
        Happening::Prompted {
            prompt_length: self.count("prompt_length").into(),
            prompt: self.text("prompt").map(str::to_owned),
        }
    }

    pub(in crate::harness) fn tool_used(&self, name: &str, arguments: &str) -> Option<Happening> {
        Some(Happening::ToolUsed {
            tool_name: self.owned(name),
            arguments: self.text(arguments)?.to_owned(),
        })
    }
}
