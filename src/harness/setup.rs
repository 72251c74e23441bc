//! Finding a harness, connecting it, and knowing the ways in which its hooks can be off.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::{Accounts, Check, Described, Enforced, HookEvent, entries};
use crate::decide::HookFile;
use crate::files::{self, Entry, Wanted};
use crate::machine::Machine;
use crate::managed::stores::Layer;

pub trait Setup: Described {
    /// Its folder of user-level settings.
    fn config_dir(&self, machine: &Machine) -> PathBuf;

    /// The signs that it is on this machine, in words.
    fn found(&self, machine: &Machine) -> Vec<String> {
        usual_signs(machine, self.about().program, &self.config_dir(machine))
    }

    /// What goes into its list of hooks for `event`.
    fn hook_entry(&self, event: &HookEvent, binary: &str) -> Value;

    /// Each event's list of hooks: the one definition behind settings and plugins alike.
    fn hooks(&self, binary: &str) -> Map<String, Value> {
        let events = self.about().events.iter().filter(|event| event.registered);
        events
            .map(|event| (event.name.to_owned(), [self.hook_entry(event, binary)].into()))
            .collect()
    }

    /// Why it could not start `binary`, if it could not.
    fn refuses_path(&self, _binary: &str) -> Option<&'static str> {
        None
    }

    /// The user-level settings that make it call `binary`.
    fn connection(&self, machine: &Machine, binary: &str) -> Connection;

    /// Whether Tempa is installed in it as a plugin, which brings its own hooks.
    fn has_plugin(&self, machine: &Machine) -> bool;

    /// The file from which it runs that plugin's hooks, if its settings say where that is.
    fn plugin_hooks(&self, machine: &Machine) -> Option<HookFile>;

    /// The user's and repos' files that hold its hooks or can switch them off.
    fn hook_files(&self, machine: &Machine) -> Vec<HookFile>;

    /// The same among an administrator's files.
    fn managed_hook_files(&self) -> Vec<HookFile> {
        Vec::new()
    }

    /// What an administrator's settings come down to.
    fn enforced(&self, machine: &Machine) -> Enforced;

    /// Where the user and the repo at `root` may have hooks of their own.
    fn others_hooks(&self, machine: &Machine, root: &Path) -> Vec<Layer> {
        let files = self.hook_files(machine).into_iter();
        files.filter_map(|file| Layer::file(&root.join(file.path))).collect()
    }

    /// What a developer can do about its managed hooks, and no setting prevents.
    fn lockdown_gap(&self) -> Option<&'static str> {
        None
    }

    /// Whether its program, given these arguments, would run without hooks or switch Tempa's off.
    fn switches_hooks_off(&self, arguments: &[String]) -> bool {
        entries::removes_plugin(arguments)
    }

    /// The environment variables with which it starts without the user's hooks.
    fn hook_variables(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether it would load the prompt rules that are rendered for this repo.
    fn loads_prompt_rules(&self, _machine: &Machine, _root: &Path) -> bool {
        true
    }

    /// How to tell the kind of account that it uses, if a session start checks that.
    fn accounts(&self) -> Option<&dyn Accounts> {
        None
    }

    /// The checks of `tempa doctor` that only this harness needs.
    fn diagnose(&self, _machine: &Machine, _dir: &Path, _enforced: &Enforced) -> Vec<Check> {
        Vec::new()
    }
}

pub(super) fn usual_signs(machine: &Machine, program: &str, config_dir: &Path) -> Vec<String> {
    let signs = machine
        .on_path(program)
        .into_iter()
        .take(1)
        .chain(config_dir.is_dir().then(|| config_dir.to_owned()));
    signs.map(|path| path.display().to_string()).collect()
}

#[derive(Debug, Default)]
pub struct Connection {
    pub wanted: Wanted,
    /// What the developer still has to do or know.
    pub notes: Vec<String>,
}

impl Connection {
    /// Adds `hooks` to the lists under `hooks` in a file that is the user's.
    pub(super) fn merged_into(file: &Path, hooks: Map<String, Value>) -> Self {
        let mut connection = Self::default();
        for (event, mut list) in hooks {
            connection.wanted.entry(
                path_text(file),
                Entry::item(&["hooks", &event], list[0].take()).marked(entries::MARK),
            );
        }
        connection
    }

    pub(super) fn with_note(mut self, note: &str) -> Self {
        self.notes.push(note.to_owned());
        self
    }
}

pub(super) fn path_text(path: &Path) -> String {
    crate::disk::slashed(path).unwrap_or_else(|| path.to_string_lossy().into_owned())
}

/// A settings file's content, or null if it is missing or broken.
pub(super) fn read_json(path: &Path) -> Value {
    let text = path.is_file().then(|| std::fs::read_to_string(path).ok()).flatten();
    text.and_then(|text| files::parse_json(&text).ok()).unwrap_or_default()
}
