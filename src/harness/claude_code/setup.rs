//! Tempa's entries in Claude Code's settings, and the settings that would silence them.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::render::LOCAL_SETTINGS;
use super::{ABOUT, ClaudeCode, managed};
use crate::decide::HookFile;
use crate::harness::{Accounts, Check, Connection, Enforced, HookEvent, Setup, entries, installed};
use crate::machine::Machine;

/// Older versions ignore `onFailure`.
const OLDEST_SAFE_VERSION: [u32; 3] = [2, 1, 295];

impl Setup for ClaudeCode {
    fn config_dir(&self, machine: &Machine) -> PathBuf {
        machine.folder("CLAUDE_CONFIG_DIR", ".claude")
    }

    /// With `args` there is no shell, so nothing needs quoting and no shell prefix can wrap the hook.
    fn hook_entry(&self, event: &HookEvent, binary: &str) -> Value {
        let handler = json!({"type": "command", "command": binary, "args": entries::arguments(&ABOUT, event), "timeout": event.kind.timeout().as_secs()});
        entries::grouped(event, entries::failing_closed(handler, event, "onFailure", "block"))
    }

    fn connection(&self, machine: &Machine, binary: &str) -> Connection {
        Connection::merged_into(&self.config_dir(machine).join("settings.json"), self.hooks(binary))
    }

    fn has_plugin(&self, machine: &Machine) -> bool {
        installed::is_enabled(&self.config_dir(machine))
    }

    fn plugin_hooks(&self, machine: &Machine) -> Option<HookFile> {
        let dir = self.config_dir(machine);
        let plugin =
            installed::enabled_in(&dir, |marketplace| installed::cached(&dir, marketplace))?;
        Some(installed::hook_file(plugin.join("hooks/hooks.json")))
    }

    fn hook_files(&self, machine: &Machine) -> Vec<HookFile> {
        let settings = |path| HookFile {
            path,
            switch_words: &["disableAllHooks", "TEMPA_", "tempa@", "CLAUDE_CODE_SIMPLE"],
            inspect: |text| entries::inspect_json(text, switches),
        };
        let paths = [
            self.config_dir(machine).join("settings.json"),
            ".claude/settings.json".into(),
            LOCAL_SETTINGS.into(),
        ];
        paths.map(settings).into()
    }

    fn managed_hook_files(&self) -> Vec<HookFile> {
        [managed::SETTINGS, managed::DROP_IN].map(entries::managed_settings).into()
    }

    fn enforced(&self, machine: &Machine) -> Enforced {
        managed::enforced(&self.config_dir(machine))
    }

    fn switches_hooks_off(&self, arguments: &[String]) -> bool {
        let is_switch = |word: &String| {
            matches!(word.as_str(), "--bare" | "--safe-mode")
                || (word.contains('{') && word.contains("disableAllHooks"))
        };
        let mut words = arguments
            .iter()
            .flat_map(|word| word.splitn(2, '='))
            .skip_while(|word| *word != "--setting-sources");
        let skips_user_settings = words.nth(1).is_some_and(|sources| !sources.contains("user"));
        arguments.iter().any(is_switch) || skips_user_settings || entries::removes_plugin(arguments)
    }

    fn hook_variables(&self) -> &'static [&'static str] {
        &["CLAUDE_CONFIG_DIR", "CLAUDE_CODE_SIMPLE"]
    }

    fn accounts(&self) -> Option<&dyn Accounts> {
        Some(self)
    }

    fn diagnose(&self, machine: &Machine, _: &Path, enforced: &Enforced) -> Vec<Check> {
        let is_set = (machine.variables)("CLAUDE_CODE_SIMPLE")
            .is_some_and(|value| !value.is_empty() && value != "0");
        let simple = (is_set && !enforced.has_hooks()).then(|| {
            Check::fail(
                "Environment",
                "CLAUDE_CODE_SIMPLE is set, which turns hooks off",
                "unset it",
            )
        });
        machine
            .on_path(ABOUT.program)
            .first()
            .map(|program| check_version(program))
            .into_iter()
            .chain(simple)
            .collect()
    }
}

fn switches(settings: &Value) -> Vec<String> {
    let mut switches = entries::set_to(settings, true, &["/disableAllHooks"]);
    // A settings file's `env` reaches the hook, and could point it at another profile.
    let redirects =
        |name: &str| name.starts_with("TEMPA_") || ["HOME", "CLAUDE_CODE_SIMPLE"].contains(&name);
    let variables = settings["env"].as_object().into_iter().flatten();
    switches.extend(
        variables.filter(|(name, _)| redirects(name)).map(|(name, _)| format!("env.{name}")),
    );
    switches.extend(
        (entries::plugin_enabled(settings) == Some(false))
            .then(|| "enabledPlugins.tempa = false".into()),
    );
    switches
}

fn check_version(program: &Path) -> Check {
    let version =
        crate::process::version_of(program, std::time::Duration::from_secs(60)).unwrap_or_default();
    let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
    match numbers.len() {
        3 if numbers[..] >= OLDEST_SAFE_VERSION[..] => Check::ok("Version", version),
        3 => Check::fail(
            "Version",
            format!("{version} runs a call when its hook fails"),
            "run `claude update`",
        ),
        _ => Check::warn(
            "Version",
            format!("{} does not tell its version", program.display()),
            "check that it starts",
        ),
    }
}
