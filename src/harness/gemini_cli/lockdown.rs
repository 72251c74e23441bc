//! The Gemini CLI's pack: system settings and admin policies. It reads no profile or registry key.

use std::path::PathBuf;

use super::{GeminiCli, managed};
use crate::harness::Setup;
use crate::harness::lockdown::{Lockdown, ManagedFile, PackLayout, Placement, Switch};
use crate::machine::Machine;

static LAYOUT: PackLayout = PackLayout {
    name: "gemini",
    files: &[
        ManagedFile::new("settings.json", managed::SETTINGS, Placement::Merged),
        ManagedFile::new("policies/tempa-lockdown.toml", managed::POLICY, Placement::Whole),
    ],
    switches: &[Switch::StrictExtensions, Switch::OnlyTempaMcp, Switch::NoTelemetry],
    is_advisory: true,
};

impl Lockdown for GeminiCli {
    fn pack(&self) -> &'static PackLayout {
        &LAYOUT
    }

    fn managed_program(&self, binary: &str) -> Result<String, &'static str> {
        let starts_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        if binary.split('$').skip(1).any(|rest| rest.starts_with(starts_name)) {
            return Err("it fills in `$NAME` in its settings from the developer's environment");
        }
        Ok(binary.to_owned())
    }

    fn live_folders(&self, machine: &Machine) -> Vec<PathBuf> {
        let named = (machine.variables)(managed::SYSTEM_SETTINGS_VARIABLE).map(PathBuf::from);
        let system = named.and_then(|file| Some(std::path::absolute(file).ok()?.parent()?.into()));
        system.into_iter().chain([self.config_dir(machine)]).collect()
    }
}
