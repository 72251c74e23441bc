//! Claude Code's telemetry: a block of variables in the user's settings, and a command for its headers.

use serde_json::{Map, Value};

use super::{ClaudeCode, managed};
use crate::files::{Entry, Wanted};
use crate::harness::Setup;
use crate::harness::setup::path_text;
use crate::harness::telemetry::{
    Destination, ENDPOINT_VARIABLE, Exporter, HEADERS_COMMAND, HEADERS_VARIABLE, RESOURCE_VARIABLE,
    Record, SessionVariables, Vocabulary,
};
use crate::machine::Machine;
use crate::managed::stores::Layer;
use crate::quote;
use crate::telemetry::{Happening, ModelRequest};

const SWITCH: &str = "CLAUDE_CODE_ENABLE_TELEMETRY";
const HELPER: &str = "otelHeadersHelper";

fn sending_to(endpoint: &str) -> [(&'static str, &str); 6] {
    [
        (SWITCH, "1"),
        ("OTEL_LOGS_EXPORTER", "otlp"),
        ("OTEL_METRICS_EXPORTER", "otlp"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf"),
        (ENDPOINT_VARIABLE, endpoint),
        ("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", "delta"),
    ]
}

impl ClaudeCode {
    fn in_settings(&self, machine: &Machine, entries: impl Iterator<Item = Entry>) -> Wanted {
        let (file, mut wanted) =
            (path_text(&self.config_dir(machine).join("settings.json")), Wanted::default());
        entries.for_each(|entry| wanted.entry(&file, entry));
        wanted
    }
}

impl Exporter for ClaudeCode {
    fn settings(&self, machine: &Machine, to: &Destination, binary: &str) -> Wanted {
        let resource = to.resource();
        let always =
            sending_to(to.endpoint.as_str()).into_iter().chain([(RESOURCE_VARIABLE, &*resource)]);
        let opted = [
            to.log_prompts.then_some(("OTEL_LOG_USER_PROMPTS", "1")),
            to.log_tool_details.then_some(("OTEL_LOG_TOOL_DETAILS", "1")),
        ];
        let variables = always.chain(opted.into_iter().flatten());
        // The helper is a line for `sh`, or on Windows for `cmd`.
        let program = if binary.starts_with('/') {
            quote::sh(binary)
        } else {
            format!("\"{binary}\"").into()
        };
        let helper = Entry::member(&[], HELPER, format!("{program} {HEADERS_COMMAND}"));
        let entries =
            variables.map(|(name, value)| Entry::member(&["env"], name, value)).chain([helper]);
        self.in_settings(machine, entries)
    }

    /// A running session keeps its exporter but rereads the helper, and with none would send after all.
    fn while_off(&self, machine: &Machine, own: &[Entry]) -> Wanted {
        self.in_settings(
            machine,
            own.iter().filter(|entry| entry.key.as_deref() == Some(HELPER)).cloned(),
        )
    }

    fn layers(&self, machine: &Machine) -> Vec<Layer> {
        let dir = self.config_dir(machine);
        managed::layers(&dir)
            .into_iter()
            .flatten()
            .chain(Layer::file(&dir.join("settings.json")))
            .collect()
    }

    fn routing_keys(&self) -> &'static [&'static str] {
        &[
            HELPER,
            "env.CLAUDE_CODE_ENABLE_TELEMETRY",
            "env.OTEL_LOGS_EXPORTER",
            "env.OTEL_METRICS_EXPORTER",
            "env.OTEL_TRACES_EXPORTER",
            "env.OTEL_EXPORTER_OTLP_PROTOCOL",
            "env.OTEL_EXPORTER_OTLP_HEADERS",
            "env.OTEL_EXPORTER_OTLP_ENDPOINT",
            "env.OTEL_EXPORTER_OTLP_LOGS_ENDPOINT",
            "env.OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
            "env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
        ]
    }

    fn routing_variables(&self) -> &'static [&'static str] {
        &[
            ENDPOINT_VARIABLE,
            "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT",
            "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
            HEADERS_VARIABLE,
            SWITCH,
        ]
    }

    fn session_variables(&self) -> Option<SessionVariables> {
        Some(SessionVariables { mark: "CLAUDECODE", process: "CLAUDE_PID", switch: SWITCH })
    }

    fn managed_variables(&self, endpoint: &str) -> Map<String, Value> {
        Map::from_iter(sending_to(endpoint).map(|(name, value)| (name.into(), value.into())))
    }

    fn asks_for_headers(&self) -> bool {
        true
    }

    fn vocabulary(&self) -> &'static Vocabulary {
        &Vocabulary {
            senders: &["claude-code", "com.anthropic.claude_code"],
            session: "session.id",
            labels: "canonical_model prompt.id request_id tool_use_id tool_source permission_mode query_source speed effort \
                cache_outcome start_type language",
            prompts: "prompt",
            tool_details: "tool_input tool_parameters",
            transcripts: "",
        }
    }

    fn read(&self, record: &Record<'_>) -> Option<Happening> {
        match record.text("event.name")? {
            "api_request" => Some(Happening::Requested(ModelRequest {
                model: record.owned("model"),
                input_tokens: record.count("input_tokens"),
                output_tokens: record.count("output_tokens"),
                cache_read_tokens: record.count("cache_read_tokens"),
                cache_write_tokens: record.count("cache_creation_tokens"),
                cost_usd: record.number("cost_usd"),
            })),
            "user_prompt" => Some(record.prompted()),
            "tool_result" => record.tool_used("tool_name", "tool_input"),
            _ => None,
        }
    }
}
