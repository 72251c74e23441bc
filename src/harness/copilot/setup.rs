//! Tempa's hook file for GitHub Copilot, and the settings that would silence it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{ABOUT, Copilot, managed};
use crate::decide::HookFile;
use crate::harness::setup::path_text;
use crate::harness::{Connection, Enforced, HookEvent, Setup, entries, installed};
use crate::machine::Machine;
use crate::managed::stores::Layer;

const HOOK_FILE: &str = "hooks/tempa.json";

/// Copilot obeys Claude Code's files in a repo too.
const REPO_SETTINGS: [&str; 4] = [
    ".github/copilot/settings.json",
    ".github/copilot/settings.local.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
];

impl Setup for Copilot {
    fn config_dir(&self, machine: &Machine) -> PathBuf {
        machine.folder("COPILOT_HOME", ".copilot")
    }

    /// `exec` starts no shell, so `BASH_ENV` cannot end the hook early.
    fn hook_entry(&self, event: &HookEvent, binary: &str) -> Value {
        json!({"type": "command", "exec": binary, "args": entries::arguments(&ABOUT, event), "timeoutSec": event.kind.timeout().as_secs()})
    }

    fn connection(&self, machine: &Machine, binary: &str) -> Connection {
        let mut connection = Connection::default();
        connection.wanted.file(
            path_text(&self.config_dir(machine).join(HOOK_FILE)),
            format!("{:#}\n", json!({"version": 1, "hooks": self.hooks(binary)})),
        );
        connection
    }

    fn hook_variables(&self) -> &'static [&'static str] {
        &["COPILOT_HOME"]
    }

    fn has_plugin(&self, machine: &Machine) -> bool {
        installed::is_enabled(&self.config_dir(machine))
    }

    fn plugin_hooks(&self, machine: &Machine) -> Option<HookFile> {
        let dir = self.config_dir(machine);
        let copied = |marketplace: &str| {
            Some(dir.join("installed-plugins").join(marketplace).join("tempa"))
                .filter(|copy| copy.is_dir())
        };
        Some(installed::hook_file(installed::enabled_in(&dir, copied)?.join("hooks.json")))
    }

    fn hook_files(&self, machine: &Machine) -> Vec<HookFile> {
        let user = [HOOK_FILE, "settings.json", "config.json"]
            .map(|name| self.config_dir(machine).join(name));
        let file = |path| HookFile {
            path,
            switch_words: &["disableAllHooks"],
            inspect: |text| {
                entries::inspect_json(text, |settings| {
                    entries::set_to(settings, true, &["/disableAllHooks"])
                })
            },
        };
        let settings = user.into_iter().chain(REPO_SETTINGS.map(PathBuf::from)).map(file);
        settings.chain([super::cloud::guarded_hook_file(machine)]).collect()
    }

    fn managed_hook_files(&self) -> Vec<HookFile> {
        [managed::SETTINGS, managed::POLICY].map(entries::managed_settings).into()
    }

    fn enforced(&self, _: &Machine) -> Enforced {
        managed::enforced()
    }

    fn others_hooks(&self, machine: &Machine, root: &Path) -> Vec<Layer> {
        let dir = self.config_dir(machine);
        let settings = REPO_SETTINGS
            .map(|name| root.join(name))
            .into_iter()
            .chain([dir.join("settings.json")]);
        let folders = [dir.join("hooks"), root.join(".github/hooks")];
        let in_folders = folders.iter().flat_map(|folder| Layer::drop_ins(folder));
        in_folders.chain(settings.filter_map(|file| Layer::file(&file))).collect()
    }
}
