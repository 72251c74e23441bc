//! Tempa's own managed config: what an administrator has fixed for every user of a machine.
//!
//! Once there is one, no variable, flag or file of the user's can take its place, and a broken one
//! is an error, never a fall-back.

pub mod stores;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use self::stores::Layer;
use crate::api::{Endpoint, Network};
use crate::config::{Decision, closest};
use crate::profile::PublicKey;
use crate::system::SystemPath;
use crate::version::Version;

/// Holds `config.json`, and what a lock-down pack adds.
pub const FOLDER: SystemPath = SystemPath {
    linux: "/etc/tempa",
    macos: "/Library/Application Support/Tempa",
    windows: "C:/Program Files/Tempa",
};
pub const CONFIG_FILE: &str = "config.json";
/// The macOS managed preference domain.
pub const DOMAIN: &str = "dev.tempa.client";
/// Below `HKLM`. Each key is a string value, and `signing_keys` has commas between its keys.
pub const REGISTRY_KEY: &str = r"SOFTWARE\Policies\Tempa";

/// Besides `version`.
pub const KEYS: [&str; 8] = [
    "endpoint",
    "tenant",
    "signing_keys",
    "bundle",
    "enrol_token",
    "when_unenrolled",
    "ca_file",
    "proxy",
];

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the managed config in {origin} is broken: {cause}")]
pub struct ManagedError {
    origin: String,
    cause: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Managed {
    /// The files or policy stores that it was read from.
    pub origins: Vec<String>,
    pub endpoint: Option<Endpoint>,
    pub tenant: Option<String>,
    pub signing_keys: Vec<PublicKey>,
    pub bundle: Option<PathBuf>,
    pub enrol_token: Option<String>,
    pub when_unenrolled: Decision,
    pub network: Network,
}

impl Managed {
    /// What the MDM sets wins over the file, key by key.
    pub fn of_this_machine() -> Result<Option<Self>, ManagedError> {
        let folder = Path::new(FOLDER.here());
        let layers = [
            Layer::preferences(DOMAIN),
            Layer::registry(REGISTRY_KEY),
            Layer::file(&folder.join(CONFIG_FILE)),
        ];
        Self::from_layers(layers.into_iter().flatten(), folder)
    }

    /// Stands in on a machine that has none, for tests and for the Copilot cloud agent.
    pub fn from_file(path: &Path) -> Result<Option<Self>, ManagedError> {
        Self::from_layers(Layer::file(path).into_iter(), path.parent().unwrap_or(path))
    }

    /// Whether it says where profiles come from. One that only sets a proxy does not.
    pub fn names_a_source(&self) -> bool {
        self.endpoint.is_some() || self.bundle.is_some()
    }

    /// `layers` go from the highest down. Relative paths start in `folder`.
    fn from_layers(
        layers: impl DoubleEndedIterator<Item = Layer>,
        folder: &Path,
    ) -> Result<Option<Self>, ManagedError> {
        let (mut settings, mut origins) = (Map::new(), Vec::new());
        for Layer { origin, settings: found } in layers.rev() {
            let found = found.and_then(known_keys);
            settings.extend(found.map_err(|cause| ManagedError { origin: origin.clone(), cause })?);
            origins.insert(0, origin);
        }
        if origins.is_empty() {
            return Ok(None);
        }
        match Self::from_settings(&settings, folder) {
            Ok(managed) => Ok(Some(Self { origins, ..managed })),
            Err(cause) => Err(ManagedError { origin: origins.join(" and "), cause }),
        }
    }

    fn from_settings(settings: &Map<String, Value>, folder: &Path) -> Result<Self, String> {
        let path = |key| match get::<String>(settings, key)? {
            // JSON reads the `\t` of `C:\tempa` as a tab.
            Some(path) if path.contains(char::is_control) => {
                Err(format!("`{key}` holds a control character: write each `\\` as `/`"))
            }
            Some(path) if path.contains(char::REPLACEMENT_CHARACTER) => {
                Err(format!("`{key}` is not UTF-8 text: save the file with that encoding"))
            }
            path => Ok(path.map(|path| folder.join(path))),
        };
        if settings.get("version").is_none_or(|version| version != "1") {
            get::<Version<1>>(settings, "version")?;
        }
        let keys: Vec<String> = match settings.get("signing_keys") {
            Some(Value::String(list)) => list.split(',').map(str::to_owned).collect(),
            _ => get(settings, "signing_keys")?.unwrap_or_default(),
        };
        let keys = keys.iter().map(|key| key.parse()).collect::<Result<_, _>>();
        let managed = Self {
            origins: Vec::new(),
            endpoint: get(settings, "endpoint")?,
            tenant: get(settings, "tenant")?,
            signing_keys: keys.map_err(|cause| format!("`signing_keys`: {cause}"))?,
            bundle: path("bundle")?,
            enrol_token: get(settings, "enrol_token")?,
            when_unenrolled: get(settings, "when_unenrolled")?.unwrap_or(Decision::Ask),
            network: Network { ca_file: path("ca_file")?, proxy: get(settings, "proxy")? },
        };
        if managed.bundle.is_some() && managed.signing_keys.is_empty() {
            return Err("`bundle` needs `signing_keys`".into());
        }
        match ["tenant", "enrol_token", "signing_keys"]
            .iter()
            .find(|key| settings.contains_key(**key))
        {
            Some(key) if !managed.names_a_source() => {
                Err(format!("`{key}` needs `endpoint` or `bundle`"))
            }
            _ => Ok(managed),
        }
    }
}

/// A misspelt `bundle`, or a file that was cut to nothing, must not leave the machine ungoverned.
fn known_keys(settings: Value) -> Result<Map<String, Value>, String> {
    let Value::Object(mut settings) = settings else { return Err("it holds no settings".into()) };
    // A value that was pasted, or read from a file, brings spaces and line ends with it.
    for value in settings.values_mut() {
        if let Value::String(text) = value {
            *text = text.trim().to_owned();
        }
    }
    // An MDM adds its own keys, and leaves a field that nobody filled in empty.
    settings.retain(|key, value| !key.starts_with("Payload") && !value.is_null() && value != "");
    match settings.keys().find(|key| *key != "version" && !KEYS.contains(&key.as_str())) {
        Some(key) => Err(match closest(key, KEYS.into_iter().chain(["version"])) {
            Some(meant) => format!("`{key}` is not a setting; `{meant}` is"),
            None => format!("`{key}` is not a setting"),
        }),
        None if settings.is_empty() => Err("it holds no settings".into()),
        None => Ok(settings),
    }
}

fn get<T: DeserializeOwned>(settings: &Map<String, Value>, key: &str) -> Result<Option<T>, String> {
    let value = settings.get(key).map(T::deserialize).transpose();
    value.map_err(|error| format!("`{key}`: {error}"))
}
