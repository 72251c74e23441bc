//! A harness's own OpenTelemetry: what sends it to a control plane, and what its records mean there.

mod record;

use std::collections::BTreeMap;

pub use record::{Record, Vocabulary};
use serde_json::{Map, Value, json};

use super::templates::{self, RenderError};
use crate::api::Endpoint;
use crate::files::{Entry, Wanted};
use crate::machine::Machine;
use crate::managed::stores::Layer;
use crate::telemetry::Happening;

/// The `tempa` command that harnesses ask for their headers.
pub const HEADERS_COMMAND: &str = "otel-headers";
pub(crate) const RESOURCE_VARIABLE: &str = "OTEL_RESOURCE_ATTRIBUTES";
pub(crate) const ENDPOINT_VARIABLE: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
pub(super) const HEADERS_VARIABLE: &str = "OTEL_EXPORTER_OTLP_HEADERS";
const DEVICE_ATTRIBUTE: &str = "tempa.device=";

pub trait Exporter: Sync {
    /// What it needs in the user's settings.
    fn settings(&self, _machine: &Machine, _to: &Destination, _binary: &str) -> Wanted {
        Wanted::default()
    }

    /// Those of Tempa's `own` entries that must stay for as long as there is a login.
    fn while_off(&self, _machine: &Machine, _own: &[Entry]) -> Wanted {
        Wanted::default()
    }

    /// Its settings as they are: an administrator's, then the user's.
    fn layers(&self, machine: &Machine) -> Vec<Layer>;

    /// The dotted keys in those that say where its telemetry goes, or that it goes nowhere. The
    /// one for a command that gives headers comes first.
    fn routing_keys(&self) -> &'static [&'static str];

    /// The environment variables that do.
    fn routing_variables(&self) -> &'static [&'static str];

    /// For one whose settings override those variables.
    fn session_variables(&self) -> Option<SessionVariables> {
        None
    }

    /// The variables that its lock-down pack sets to send its telemetry to `endpoint`.
    fn managed_variables(&self, _endpoint: &str) -> Map<String, Value> {
        Map::new()
    }

    /// Whether it can ask [`HEADERS_COMMAND`] for new headers while it runs.
    fn asks_for_headers(&self) -> bool {
        false
    }

    /// For one that settings alone cannot point at a control plane.
    fn wrapper(&self) -> Option<Wrapper> {
        None
    }

    fn vocabulary(&self) -> &'static Vocabulary;

    /// What a log record or a span stands for. Of the signals that report one request, only one may give it.
    fn read(&self, record: &Record<'_>) -> Option<Happening>;
}

/// The names of variables that a harness gives its hooks and its shell.
#[derive(Clone, Copy)]
pub struct SessionVariables {
    /// Set in every session.
    pub mark: &'static str,
    /// The harness's process id.
    pub process: &'static str,
    /// The one routing variable of Tempa's entries that it hands on.
    pub switch: &'static str,
}

/// Where one repo's telemetry goes, and how much it may say.
pub struct Destination {
    pub endpoint: Endpoint,
    pub device: String,
    pub log_prompts: bool,
    pub log_tool_details: bool,
}

impl Destination {
    pub(super) fn resource(&self) -> String {
        format!("{DEVICE_ATTRIBUTE}{}", self.device)
    }
}

/// A shell function that takes the program's place, and starts it with what `launch` gives.
pub struct Wrapper {
    /// In Tempa's folder.
    pub file: &'static str,
    pub launch: fn(&Destination, headers: Option<String>) -> Launch,
}

pub fn wrapper_script(about: &super::About, binary: &str) -> Result<String, RenderError> {
    let values =
        json!({"program": about.program, "id": about.id, "name": about.name, "binary": binary});
    templates::fill_json("otel-wrapper.sh", &values)
}

#[derive(Default)]
pub struct Launch {
    pub variables: Vec<(&'static str, String)>,
    /// They go before the developer's own, and hold no secret.
    pub arguments: Vec<String>,
}

impl Launch {
    /// For `eval` in a POSIX shell.
    pub fn script(mut self, machine: &Machine, to: &Destination) -> String {
        let others = variable(machine, RESOURCE_VARIABLE).unwrap_or_default();
        let others = others
            .split(',')
            .filter(|pair| !pair.is_empty() && !pair.starts_with(DEVICE_ATTRIBUTE));
        let own = to.resource();
        self.variables.push((RESOURCE_VARIABLE, Vec::from_iter(others.chain([&*own])).join(",")));
        let exports = self
            .variables
            .iter()
            .map(|(name, value)| format!("export {name}={}", crate::quote::sh(value)));
        let words = Vec::from_iter(self.arguments.iter().map(|word| crate::quote::sh(word)));
        let arguments = (!words.is_empty()).then(|| format!("set -- {} \"$@\"", words.join(" ")));
        Vec::from_iter(exports.chain(arguments)).join("\n")
    }
}

/// In the form of OpenTelemetry's variables.
pub fn header_list(headers: &BTreeMap<String, String>) -> String {
    let encoded = |text: &str| {
        String::from_iter(url::form_urlencoded::byte_serialize(text.as_bytes())).replace('+', "%20")
    };
    Vec::from_iter(headers.iter().map(|(name, value)| format!("{name}={}", encoded(value))))
        .join(",")
}

/// Telemetry settings that Tempa did not write, and so leaves alone.
pub struct Theirs {
    /// The setting and where it is.
    pub place: String,
    /// They take their headers from Tempa, as a lock-down pack's do.
    pub use_tempa: bool,
}

impl Theirs {
    pub fn variable(name: &str) -> Self {
        Self { place: format!("the variable {name}"), use_tempa: false }
    }
}

impl dyn Exporter {
    /// `own` are the entries that Tempa has written.
    pub fn their_setting(&self, machine: &Machine, own: &[Entry]) -> Option<Theirs> {
        let layers = self.layers(machine);
        let keys = self.routing_keys().iter();
        let mut places = keys.flat_map(|key| layers.iter().map(move |layer| (layer, key)));
        places.find_map(|(layer, key)| {
            let path = Vec::from_iter(key.split('.'));
            let (value, (last, within)) =
                (layer.get(&format!("/{}", path.join("/")))?, path.split_last()?);
            let found = Entry::member(within, last, value.clone());
            let is_users = layers.last().is_some_and(|users| std::ptr::eq(users, layer));
            let theirs = Theirs {
                place: format!("`{key}` in {}", layer.origin),
                use_tempa: value.to_string().contains(HEADERS_COMMAND),
            };
            (!(is_users && own.contains(&found))).then_some(theirs)
        })
    }

    pub fn their_variable(&self, machine: &Machine, own: &[Entry]) -> Option<Theirs> {
        self.routing_variable(&|name| variable(machine, name), own).map(Theirs::variable)
    }

    /// What a wrapper further up or Tempa's `own` entries have set does not count. Neither sets a
    /// single signal's address.
    pub fn routing_variable(
        &self,
        variable: &dyn Fn(&str) -> Option<String>,
        own: &[Entry],
    ) -> Option<&'static str> {
        let is_own = |address| own.contains(&Entry::member(&["env"], ENDPOINT_VARIABLE, address));
        let is_inherited = variable(ENDPOINT_VARIABLE).is_some_and(is_own)
            || variable(RESOURCE_VARIABLE).is_some_and(|list| list.contains(DEVICE_ATTRIBUTE));
        let is_for_one_signal = |name: &str| {
            ["_LOGS_ENDPOINT", "_METRICS_ENDPOINT", "_TRACES_ENDPOINT"]
                .iter()
                .any(|ending| name.ends_with(*ending))
        };
        let mut names = self.routing_variables().iter().copied();
        names.find(|&name| variable(name).is_some() && (!is_inherited || is_for_one_signal(name)))
    }
}

pub(crate) fn variable(machine: &Machine, name: &str) -> Option<String> {
    (machine.variables)(name)?.into_string().ok().filter(|value| !value.is_empty())
}
