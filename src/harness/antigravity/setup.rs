//! Tempa's group in Antigravity's user-level hooks, which the CLI, the App and the IDE all read.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{ABOUT, Antigravity};
use crate::decide::HookFile;
use crate::files::Entry;
use crate::harness::setup::{path_text, read_json, usual_signs};
use crate::harness::{Check, Connection, Enforced, HookEvent, Setup, entries};
use crate::machine::Machine;
use crate::managed::stores::Layer;

const GROUP: &str = "tempa";
const LOCKDOWN_GROUP: &str = "tempa-lockdown";

impl Antigravity {
    pub(super) fn home(machine: &Machine) -> PathBuf {
        machine.folder("GEMINI_HOME", ".gemini")
    }

    pub(super) fn cli_settings(machine: &Machine) -> PathBuf {
        Self::home(machine).join("antigravity-cli/settings.json")
    }

    /// Whether its CLI is set to approve every prompt by itself.
    pub(super) fn always_proceeds(machine: &Machine) -> bool {
        read_json(&Self::cli_settings(machine))["toolPermission"] == "always-proceed"
    }
}

/// Program Files goes by its short name.
pub(super) fn without_space(binary: &str) -> String {
    binary.replacen(r"C:\Program Files\", r"C:\PROGRA~1\", 1).replacen(
        "C:/Program Files/",
        "C:/PROGRA~1/",
        1,
    )
}

impl Setup for Antigravity {
    fn config_dir(&self, machine: &Machine) -> PathBuf {
        Self::home(machine).join("config")
    }

    fn found(&self, machine: &Machine) -> Vec<String> {
        let places = match (machine.variables)("TEMPA_ANTIGRAVITY_APP") {
            Some(named) => vec![named.into()],
            None if cfg!(target_os = "macos") => vec![
                "/Applications/Antigravity.app".into(),
                machine.home.join("Applications/Antigravity.app"),
            ],
            None if cfg!(windows) => {
                vec![machine.folder("LOCALAPPDATA", "AppData/Local").join("Programs/Antigravity")]
            }
            None => machine.on_path("antigravity"),
        };
        let app = places
            .into_iter()
            .find(|place: &PathBuf| place.exists())
            .map(|place| format!("the App ({})", place.display()));
        let ide = Some(Self::home(machine).join("antigravity-ide"))
            .filter(|data| data.is_dir())
            .map(|data| format!("the IDE ({})", data.display()));
        usual_signs(machine, ABOUT.program, &self.config_dir(machine))
            .into_iter()
            .chain(app)
            .chain(ide)
            .collect()
    }

    /// Only the two tool events take matcher groups.
    fn hook_entry(&self, event: &HookEvent, binary: &str) -> Value {
        let handler = json!({"type": "command", "command": entries::command_line(&ABOUT, event, &without_space(binary)), "timeout": event.kind.timeout().as_secs()});
        if event.matcher.is_some() { entries::grouped(event, handler) } else { handler }
    }

    fn refuses_path(&self, binary: &str) -> Option<&'static str> {
        let binary = without_space(binary);
        (!binary.starts_with('/') && crate::quote::powershell_program(&binary) != binary)
            .then_some("on Windows its hooks cannot name a path that needs quotes")
    }

    fn connection(&self, machine: &Machine, binary: &str) -> Connection {
        let mut connection = Connection::default();
        connection.wanted.entry(
            path_text(&self.config_dir(machine).join("hooks.json")),
            Entry::member(&[], GROUP, self.hooks(binary)).marked(entries::MARK),
        );
        connection
    }

    fn has_plugin(&self, machine: &Machine) -> bool {
        self.plugin_hooks(machine).is_some()
    }

    fn plugin_hooks(&self, machine: &Machine) -> Option<HookFile> {
        let places = ["config", "antigravity-cli"]
            .map(|folder| Self::home(machine).join(folder).join("plugins/tempa"));
        let plugin = places.iter().find(|plugin| plugin.join("plugin.json").is_file())?;
        Some(hook_file(plugin.join("hooks.json")))
    }

    /// It has no administrator's file, so a pack's group is among the user's.
    fn enforced(&self, machine: &Machine) -> Enforced {
        let file = Layer::file(&self.config_dir(machine).join("hooks.json"));
        let group = file.and_then(|file| {
            let hooks = json!({"hooks": file.get("")?.get(LOCKDOWN_GROUP)?});
            Some(Layer { settings: Ok(hooks), ..file })
        });
        Enforced::of(group.as_slice())
    }

    fn lockdown_gap(&self) -> Option<&'static str> {
        Some("Antigravity's hooks are in a file that the developer owns")
    }

    /// The CLI, the App and the IDE are installed apart.
    fn diagnose(&self, machine: &Machine, _: &Path, _: &Enforced) -> Vec<Check> {
        let found = self.found(machine);
        Vec::from_iter((!found.is_empty()).then(|| Check::ok("Surfaces", found.join(", "))))
    }

    fn hook_files(&self, machine: &Machine) -> Vec<HookFile> {
        ["hooks.json", "plugins/tempa/hooks.json"]
            .map(|name| hook_file(self.config_dir(machine).join(name)))
            .into()
    }
}

fn hook_file(path: PathBuf) -> HookFile {
    let inspect = |text: &str| {
        entries::inspect_json(text, |groups| {
            entries::set_to(groups, false, &["/tempa/enabled", "/tempa-lockdown/enabled"])
        })
    };
    HookFile { path, switch_words: &[], inspect }
}
