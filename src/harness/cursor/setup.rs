//! Tempa's entries in Cursor's `hooks.json`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{ABOUT, Cursor};
use crate::decide::HookFile;
use crate::files::Entry;
use crate::harness::setup::{path_text, usual_signs};
use crate::harness::{Connection, HookEvent, Setup, entries};
use crate::machine::Machine;

impl Setup for Cursor {
    fn config_dir(&self, machine: &Machine) -> PathBuf {
        machine.home.join(".cursor")
    }

    fn found(&self, machine: &Machine) -> Vec<String> {
        let editor =
            machine.on_path("cursor").into_iter().take(1).map(|path| path.display().to_string());
        editor.chain(usual_signs(machine, ABOUT.program, &self.config_dir(machine))).collect()
    }

    fn hook_entry(&self, event: &HookEvent, binary: &str) -> Value {
        let handler = json!({"command": entries::command_line(&ABOUT, event, binary), "timeout": event.kind.timeout().as_secs()});
        entries::failing_closed(handler, event, "failClosed", true)
    }

    fn connection(&self, machine: &Machine, binary: &str) -> Connection {
        let file = self.config_dir(machine).join("hooks.json");
        let mut connection = Connection::merged_into(&file, self.hooks(binary));
        connection.wanted.entry(path_text(&file), Entry::member(&[], "version", 1));
        connection
    }

    fn has_plugin(&self, machine: &Machine) -> bool {
        self.config_dir(machine).join("plugins/local/tempa/.cursor-plugin/plugin.json").is_file()
    }

    fn hook_files(&self, machine: &Machine) -> Vec<HookFile> {
        let inspect = |text: &str| entries::inspect_json(text, |_| Vec::new());
        ["hooks.json", "plugins/local/tempa/hooks/hooks.json"]
            .map(|name| HookFile {
                path: self.config_dir(machine).join(name),
                switch_words: &[],
                inspect,
            })
            .into()
    }
}
