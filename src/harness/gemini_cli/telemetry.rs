//! The Gemini CLI's telemetry: variables from a wrapper, and prompts off in the user's settings.

use super::{GeminiCli, managed};
use crate::files::{Entry, Wanted};
use crate::harness::Setup;
use crate::harness::setup::path_text;
use crate::harness::telemetry::{Destination, Exporter, Launch, Record, Vocabulary, Wrapper};
use crate::machine::Machine;
use crate::managed::stores::Layer;
use crate::telemetry::{Happening, ModelRequest};

const SWITCH: &str = "GEMINI_TELEMETRY_ENABLED";
const TARGET: &str = "GEMINI_TELEMETRY_TARGET";
const ENDPOINT: &str = "GEMINI_TELEMETRY_OTLP_ENDPOINT";
const HEADERS: &str = "GEMINI_TELEMETRY_OTLP_HEADERS";

fn launch(to: &Destination, headers: Option<String>) -> Launch {
    let mut variables = vec![
        (SWITCH, "true".into()),
        (TARGET, "local".into()),
        ("GEMINI_TELEMETRY_OTLP_PROTOCOL", "http".into()),
        (ENDPOINT, to.endpoint.to_string()),
        ("GEMINI_TELEMETRY_LOG_PROMPTS", to.log_prompts.to_string()),
    ];
    variables.extend(headers.map(|list| (HEADERS, list)));
    Launch { variables, ..Launch::default() }
}

impl Exporter for GeminiCli {
    /// It logs prompts unless it is told not to. The wrapper's variable beats this.
    fn settings(&self, machine: &Machine, _: &Destination, _: &str) -> Wanted {
        let (mut wanted, file) =
            (Wanted::default(), self.config_dir(machine).join("settings.json"));
        wanted.entry(path_text(&file), Entry::member(&["telemetry"], "logPrompts", false));
        wanted
    }

    fn layers(&self, machine: &Machine) -> Vec<Layer> {
        let system = std::path::Path::new(managed::SETTINGS.here());
        let files = [
            system.into(),
            system.with_file_name("system-defaults.json"),
            self.config_dir(machine).join("settings.json"),
        ];
        files.iter().filter_map(|file| Layer::file(file)).collect()
    }

    fn routing_keys(&self) -> &'static [&'static str] {
        &[
            "telemetry.enabled",
            "telemetry.target",
            "telemetry.otlpEndpoint",
            "telemetry.otlpHeaders",
            "telemetry.outfile",
        ]
    }

    fn routing_variables(&self) -> &'static [&'static str] {
        &[SWITCH, TARGET, ENDPOINT, HEADERS, "GEMINI_TELEMETRY_OUTFILE"]
    }

    fn wrapper(&self) -> Option<Wrapper> {
        Some(Wrapper { file: "gemini-otel.sh", launch })
    }

    fn vocabulary(&self) -> &'static Vocabulary {
        &Vocabulary {
            senders: &["gemini-cli"],
            session: "session.id",
            labels: "prompt_id auth_type approval_mode function_name tool_type error_type finish_reasons role phase operation",
            prompts: "prompt",
            tool_details: "function_args",
            transcripts: "",
        }
    }

    /// A second record, a span and two metrics tell of the same response.
    fn read(&self, record: &Record<'_>) -> Option<Happening> {
        let sum = |one, other| record.count(one).saturating_add(record.count(other));
        match record.text("event.name")? {
            "gemini_cli.api_response" => Some(Happening::Requested(
                ModelRequest {
                    model: record.owned("model"),
                    input_tokens: sum("input_token_count", "tool_token_count"),
                    output_tokens: sum("output_token_count", "thoughts_token_count"),
                    cache_read_tokens: record.count("cached_content_token_count"),
                    ..ModelRequest::default()
                }
                .with_cache_out_of_input(),
            )),
            "gemini_cli.user_prompt" => Some(record.prompted()),
            "gemini_cli.tool_call" => record.tool_used("function_name", "function_args"),
            _ => None,
        }
    }
}
