//! Antigravity's pack. It has no administrator's hook file, so the pack is merged into each home.

use std::path::PathBuf;

use serde_json::{Map, Value};

use super::Antigravity;
use crate::harness::Setup;
use crate::harness::lockdown::{Lockdown, ManagedFile, PackLayout, Placement, Switch};
use crate::machine::Machine;
use crate::system::SystemPath;

const FILES: [ManagedFile; 4] = [
    in_home("hooks.json", "~/.gemini/config/hooks.json"),
    in_home("settings.json", "~/.gemini/antigravity-cli/settings.json"),
    in_home("mcp_config.json", "~/.gemini/config/mcp_config.json"),
    ManagedFile { placement: Placement::Manual, ..in_home("mcp-allow-list.json", "") },
];

const fn in_home(name: &'static str, path: &'static str) -> ManagedFile {
    let place = SystemPath { linux: path, macos: path, windows: path };
    ManagedFile::new(name, place, Placement::Merged)
}

impl Lockdown for Antigravity {
    fn pack(&self) -> &'static PackLayout {
        &PackLayout {
            name: "antigravity",
            files: &FILES,
            switches: &[Switch::OnlyTempaMcp],
            is_advisory: true,
        }
    }

    /// The install script checks that a short name exists.
    fn managed_program(&self, binary: &str) -> Result<String, &'static str> {
        if binary.starts_with('/') && crate::quote::sh(binary) != binary {
            return Err("its hooks cannot name a path with spaces, quotes or shell characters");
        }
        self.refuses_path(binary).map_or_else(|| Ok(super::setup::without_space(binary)), Err)
    }

    /// Each top-level key is a group, which may be switched off.
    fn hook_tables(&self, file: &Map<String, Value>) -> Vec<Map<String, Value>> {
        let groups = file.values().filter_map(Value::as_object).cloned();
        groups
            .filter_map(|mut group| {
                (group.remove("enabled") != Some(false.into())).then_some(group)
            })
            .collect()
    }

    fn live_folders(&self, machine: &Machine) -> Vec<PathBuf> {
        vec![Self::home(machine), machine.home.join(".gemini")]
    }
}
