//! Codex's telemetry: overrides on its command line, with the token in a variable.

use serde_json::json;

use super::{Codex, managed};
use crate::harness::Setup;
use crate::harness::telemetry::{
    Destination, Exporter, HEADERS_VARIABLE, Launch, Record, Vocabulary, Wrapper,
};
use crate::machine::Machine;
use crate::managed::stores::Layer;
use crate::telemetry::{Happening, LOGS_PATH, METRICS_PATH, ModelRequest};

fn launch(to: &Destination, headers: Option<String>) -> Launch {
    let exporter = |path| {
        format!("{{otlp-http={{endpoint={},protocol=\"binary\"}}}}", json!(to.endpoint.join(path)))
    };
    let settings = [
        format!("otel.exporter={}", exporter(LOGS_PATH)),
        // Every exporter sends the variable's headers, and this one's default address is its vendor's.
        format!("otel.metrics_exporter={}", exporter(METRICS_PATH)),
        format!("otel.log_user_prompt={}", to.log_prompts),
        // Keeps the token from the model's shell.
        format!("shell_environment_policy.set.{HEADERS_VARIABLE}=\"\""),
    ];
    Launch {
        variables: Vec::from_iter(headers.map(|list| (HEADERS_VARIABLE, list))),
        arguments: settings.into_iter().flat_map(|setting| ["-c".to_owned(), setting]).collect(),
    }
}

impl Exporter for Codex {
    fn layers(&self, machine: &Machine) -> Vec<Layer> {
        let mut layers = managed::requirements();
        layers.extend(managed::settings());
        let files = ["/etc/codex/config.toml".into(), self.config_dir(machine).join("config.toml")];
        layers.extend(files.iter().filter_map(|file: &std::path::PathBuf| Layer::file(file)));
        layers
    }

    fn routing_keys(&self) -> &'static [&'static str] {
        &["otel.exporter", "otel.trace_exporter", "otel.metrics_exporter"]
    }

    fn routing_variables(&self) -> &'static [&'static str] {
        &[HEADERS_VARIABLE, "OTEL_EXPORTER_OTLP_LOGS_HEADERS", "OTEL_EXPORTER_OTLP_METRICS_HEADERS"]
    }

    fn wrapper(&self) -> Option<Wrapper> {
        Some(Wrapper { file: "codex-otel.sh", launch })
    }

    fn vocabulary(&self) -> &'static Vocabulary {
        &Vocabulary {
            senders: &["codex"],
            session: "conversation.id",
            labels: "event.kind slug originator provider_name approval_policy sandbox_policy auth_mode reasoning_effort \
                call_id turn_id tool token_type status kind",
            prompts: "prompt",
            tool_details: "arguments",
            transcripts: "",
        }
    }

    fn read(&self, record: &Record<'_>) -> Option<Happening> {
        match record.text("event.name")? {
            // The end of a response is reported twice, and once with its tokens.
            "codex.sse_event" if record.number("input_token_count").is_some() => {
                Some(Happening::Requested(
                    ModelRequest {
                        model: record.owned("model"),
                        input_tokens: record.count("input_token_count"),
                        output_tokens: record.count("output_token_count"),
                        cache_read_tokens: record.count("cached_token_count"),
                        cache_write_tokens: record.count("cache_write_token_count"),
                        cost_usd: None,
                    }
                    .with_cache_out_of_input(),
                ))
            }
            "codex.user_prompt" => Some(record.prompted()),
            "codex.tool_result" => record.tool_used("tool_name", "arguments"),
            _ => None,
        }
    }
}
