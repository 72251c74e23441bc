//! What a lock-down pack holds for a harness: its managed files, and their forms for an MDM.
//!
//! The files' sources are in `lockdown/<harness>/`. `crate::lockdown::pack` puts a pack together.

use std::path::PathBuf;

use serde_json::{Map, Value};

use super::McpClient;
use super::render::PrefixRule;
use crate::config::Permission;
use crate::machine::Machine;
use crate::system::SystemPath;

pub trait Lockdown: McpClient {
    fn pack(&self) -> &'static PackLayout;

    /// How its managed hooks name `binary`, or why they cannot.
    fn managed_program(&self, binary: &str) -> Result<String, &'static str> {
        self.refuses_path(binary).map_or_else(|| Ok(binary.to_owned()), Err)
    }

    /// One of the profile's deny rules as its templates take it, if its own rules can say that
    /// without denying more.
    fn managed_rule(&self, rule: &Permission) -> Option<Value> {
        serde_json::to_value(PrefixRule::of(rule)?).ok()
    }

    /// The objects in one of its hook files that map events to lists of hooks.
    fn hook_tables(&self, file: &Map<String, Value>) -> Vec<Map<String, Value>> {
        file.get("hooks").and_then(Value::as_object).into_iter().cloned().collect()
    }

    /// The same settings as macOS managed preferences.
    fn preferences(&self, _files: &[FilledFile]) -> Option<Preferences> {
        None
    }

    /// The same settings as Windows policies.
    fn registry(&self, _files: &[FilledFile]) -> Vec<RegistryValue> {
        Vec::new()
    }

    /// The folders, beside those of its managed files, from which it would load a pack's files here.
    fn live_folders(&self, machine: &Machine) -> Vec<PathBuf> {
        vec![self.config_dir(machine)]
    }
}

pub struct PackLayout {
    /// As in `tempa-admin lockdown NAME`.
    pub name: &'static str,
    pub files: &'static [ManagedFile],
    pub switches: &'static [Switch],
    /// Whether a developer who is no administrator can still switch the hook off.
    pub is_advisory: bool,
}

/// A choice that only some harnesses offer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Switch {
    AllowUserHooks,
    StrictMarketplaces,
    StrictExtensions,
    OnlyTempaMcp,
    OtelEndpoint,
    NoTelemetry,
}

impl Switch {
    pub fn flag(self) -> &'static str {
        match self {
            Self::AllowUserHooks => "--allow-user-hooks",
            Self::StrictMarketplaces => "--strict-marketplaces",
            Self::StrictExtensions => "--strict-extensions",
            Self::OnlyTempaMcp => "--only-tempa-mcp",
            Self::OtelEndpoint => "--otel-endpoint",
            Self::NoTelemetry => "--no-telemetry",
        }
    }
}

pub struct ManagedFile {
    /// In the pack, and below the harness's folder of templates.
    pub name: &'static str,
    pub place: SystemPath,
    pub placement: Placement,
}

impl ManagedFile {
    pub const fn new(name: &'static str, place: SystemPath, placement: Placement) -> Self {
        Self { name, place, placement }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Placement {
    /// The file is Tempa's.
    Whole,
    /// Others write to it too.
    Merged,
    /// Tempa adds itself to an allow-list there, if the company has one.
    Joining,
    /// It goes on no machine: an administrator enters it in a console.
    Manual,
}

pub struct FilledFile {
    pub file: &'static ManagedFile,
    pub text: String,
    /// The text parsed, be it JSON or TOML.
    pub data: Value,
}

pub struct Preferences {
    pub domain: &'static str,
    pub values: Map<String, Value>,
}

/// A string below `HKLM`.
#[derive(serde::Serialize)]
pub struct RegistryValue {
    pub key: &'static str,
    pub name: String,
    /// `None` for one that the policy template offers and the pack does not set.
    pub value: Option<String>,
}
