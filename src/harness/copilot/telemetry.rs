//! Copilot's telemetry: variables from a wrapper, and a command for its headers in the user's settings.

use serde_json::json;

use super::{ABOUT, Copilot, managed};
use crate::files::{Entry, Wanted};
use crate::harness::setup::path_text;
use crate::harness::telemetry::{
    Destination, ENDPOINT_VARIABLE, Exporter, HEADERS_COMMAND, HEADERS_VARIABLE, Launch, Record,
    Vocabulary, Wrapper,
};
use crate::harness::{Setup, entries};
use crate::machine::Machine;
use crate::managed::stores::Layer;
use crate::telemetry::{Happening, ModelRequest};

fn launch(to: &Destination, headers: Option<String>) -> Launch {
    // One switch covers prompts and tool calls alike.
    let captures = to.log_prompts && to.log_tool_details;
    let mut variables = vec![
        (ENDPOINT_VARIABLE, to.endpoint.to_string()),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf".into()),
        ("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", captures.to_string()),
    ];
    variables.extend(headers.map(|list| (HEADERS_VARIABLE, list)));
    Launch { variables, ..Launch::default() }
}

impl Exporter for Copilot {
    fn settings(&self, machine: &Machine, _: &Destination, binary: &str) -> Wanted {
        let mut wanted = Wanted::default();
        // The provider gets a bare environment, and would look for Tempa's folder in the usual place.
        if machine.tempa_home == machine.home.join(".tempa") {
            let provider =
                json!({"path": binary, "args": [HEADERS_COMMAND, entries::MARK, ABOUT.id]});
            let file = path_text(&self.config_dir(machine).join("settings.json"));
            wanted.entry(file, Entry::member(&["telemetry"], "headersProvider", provider));
        }
        wanted
    }

    fn layers(&self, machine: &Machine) -> Vec<Layer> {
        managed::settings()
            .into_iter()
            .chain(Layer::file(&self.config_dir(machine).join("settings.json")))
            .collect()
    }

    fn routing_keys(&self) -> &'static [&'static str] {
        &[
            "telemetry.headersProvider",
            "telemetry.enabled",
            "telemetry.endpoint",
            "telemetry.headers",
        ]
    }

    fn routing_variables(&self) -> &'static [&'static str] {
        &[
            "COPILOT_OTEL_ENABLED",
            "COPILOT_OTEL_FILE_EXPORTER_PATH",
            ENDPOINT_VARIABLE,
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
            "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
            HEADERS_VARIABLE,
        ]
    }

    fn asks_for_headers(&self) -> bool {
        true
    }

    fn wrapper(&self) -> Option<Wrapper> {
        Some(Wrapper { file: "copilot-otel.sh", launch })
    }

    fn vocabulary(&self) -> &'static Vocabulary {
        &Vocabulary {
            senders: &["github-copilot", "github.copilot"],
            session: "gen_ai.conversation.id",
            labels: "github.copilot.initiator github.copilot.turn_id github.copilot.interaction_id github.copilot.agent.type \
                github.copilot.sandbox.control github.copilot.sandbox.decision_kind github.copilot.sandbox.outcome \
                github.copilot.sandbox.enforcement_point",
            prompts: "",
            tool_details: "gen_ai.tool.call.arguments",
            transcripts: "gen_ai.input.messages",
        }
    }

    /// The span of a whole turn repeats the sums of its `chat` spans. Its "cost" is not in dollars.
    fn read(&self, record: &Record<'_>) -> Option<Happening> {
        match record.text("gen_ai.operation.name")? {
            "chat" if record.number("gen_ai.usage.input_tokens").is_some() => {
                Some(Happening::Requested(
                    ModelRequest {
                        model: record
                            .text("gen_ai.response.model")
                            .map_or_else(|| record.owned("gen_ai.request.model"), str::to_owned),
                        input_tokens: record.count("gen_ai.usage.input_tokens"),
                        output_tokens: record.count("gen_ai.usage.output_tokens"),
                        cache_read_tokens: record.count("gen_ai.usage.cache_read.input_tokens"),
                        // The conventions have renamed it.
                        cache_write_tokens: record
                            .count("gen_ai.usage.cache_write.input_tokens")
                            .max(record.count("gen_ai.usage.cache_creation.input_tokens")),
                        cost_usd: None,
                    }
                    .with_cache_out_of_input(),
                ))
            }
            "execute_tool" => record.tool_used("gen_ai.tool.name", "gen_ai.tool.call.arguments"),
            _ => None,
        }
    }
}
