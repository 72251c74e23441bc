//! Tempa's entries in the Gemini CLI's settings, and the settings that would silence them.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::managed::SYSTEM_SETTINGS_VARIABLE;
use super::render::{POLICY_FILE, SETTINGS};
use super::{ABOUT, GeminiCli, extension, managed, policies};
use crate::decide::{HookFile, OWN_MCP_SERVER};
use crate::harness::setup::{read_json, usual_signs};
use crate::harness::{Check, Connection, Enforced, HookEvent, Setup, codec, entries, installed};
use crate::machine::Machine;

/// What `hooksConfig.disabled` knows the hooks by.
const HOOK_NAME: &str = "tempa";

const SYSTEM_SETTINGS: &str = managed::SETTINGS.here();

impl Setup for GeminiCli {
    fn config_dir(&self, machine: &Machine) -> PathBuf {
        machine.folder("GEMINI_CLI_HOME", "").join(".gemini")
    }

    /// Antigravity and Tempa make its folder too.
    fn found(&self, machine: &Machine) -> Vec<String> {
        let dir = self.config_dir(machine);
        let mut signs = usual_signs(machine, ABOUT.program, &dir);
        if !names_in(&dir).any(|name| is_geminis_own(&dir, &name)) {
            signs.retain(|sign| Path::new(sign) != dir);
        }
        signs
    }

    fn hook_entry(&self, event: &HookEvent, binary: &str) -> Value {
        let milliseconds = event.kind.timeout().as_secs() * 1000;
        entries::grouped(
            event,
            json!({"name": HOOK_NAME, "type": "command", "command": entries::command_line(&ABOUT, event, binary), "timeout": milliseconds}),
        )
    }

    fn connection(&self, machine: &Machine, binary: &str) -> Connection {
        let connection = Connection::merged_into(
            &self.config_dir(machine).join("settings.json"),
            self.hooks(binary),
        );
        connection.with_note("Gemini runs hooks only in folders that you have told it to trust.")
    }

    fn hook_variables(&self) -> &'static [&'static str] {
        &["GEMINI_CLI_HOME", SYSTEM_SETTINGS_VARIABLE]
    }

    fn has_plugin(&self, machine: &Machine) -> bool {
        self.config_dir(machine).join(extension::FOLDER).join("gemini-extension.json").is_file()
    }

    fn plugin_hooks(&self, machine: &Machine) -> Option<HookFile> {
        Some(installed::hook_file(
            self.config_dir(machine).join(extension::FOLDER).join("hooks/hooks.json"),
        ))
    }

    fn hook_files(&self, machine: &Machine) -> Vec<HookFile> {
        let dir = self.config_dir(machine);
        let settings = [dir.join("settings.json"), SETTINGS.into()].map(settings_file);
        settings.into_iter().chain([extension::enablement_file(&dir)]).collect()
    }

    fn managed_hook_files(&self) -> Vec<HookFile> {
        vec![settings_file(SYSTEM_SETTINGS.into())]
    }

    fn enforced(&self, _: &Machine) -> Enforced {
        managed::enforced()
    }

    fn lockdown_gap(&self) -> Option<&'static str> {
        Some("a developer or a repo can switch Gemini's system hooks off; its admin policies stay")
    }

    /// `policyPaths` takes the place of the user's policies, and any rule of an administrator's beats them.
    fn loads_prompt_rules(&self, machine: &Machine, root: &Path) -> bool {
        let (dir, system) = (self.config_dir(machine), Path::new(SYSTEM_SETTINGS));
        let names_other_policies = |file: &Path| {
            let settings = read_json(file);
            ["policyPaths", "adminPolicyPaths"]
                .iter()
                .any(|key| codec::strings(&settings[key]).next().is_some())
        };
        !([&dir.join("settings.json"), &root.join(SETTINGS), system]
            .into_iter()
            .any(names_other_policies)
            || policies::allow_shell(&dir.join("policies"), policies::ASK_PRIORITY)
            || policies::allow_shell(&system.with_file_name("policies"), 0))
    }

    fn diagnose(&self, machine: &Machine, dir: &Path, enforced: &Enforced) -> Vec<Check> {
        const NAME: &str = "Folder trust";
        let moved = (machine.variables)(SYSTEM_SETTINGS_VARIABLE);
        if enforced.has_hooks()
            && moved.is_some_and(|path| !path.is_empty() && path != SYSTEM_SETTINGS)
        {
            let detail =
                format!("{SYSTEM_SETTINGS_VARIABLE} hides the system's settings, and their hooks");
            return vec![Check::fail("Environment", detail, "unset it")];
        }
        let config_dir = self.config_dir(machine);
        let settings = [SYSTEM_SETTINGS.into(), config_dir.join("settings.json")]
            .map(|file: PathBuf| read_json(&file));
        // An extension's hooks need no trust in the folder.
        if self.has_plugin(machine)
            && !settings.iter().any(|settings| entries::calls_tempa(&settings["hooks"]))
        {
            return vec![extension::check(&config_dir, dir)];
        }
        let is_asked = settings
            .iter()
            .find_map(|settings| settings.pointer("/security/folderTrust/enabled")?.as_bool())
            != Some(false);
        let by_variable = (machine.variables)("GEMINI_CLI_TRUST_WORKSPACE")
            .and_then(|value| value.to_str()?.parse().ok());
        vec![match by_variable
            .or((!is_asked).then_some(true))
            .or_else(|| is_trusted(&read_json(&config_dir.join("trustedFolders.json")), dir))
        {
            Some(true) => Check::ok(NAME, "Gemini trusts this folder"),
            Some(false) => Check::fail(
                NAME,
                "Gemini does not trust this folder, so no hook runs here",
                "trust it with /permissions in Gemini",
            ),
            None => Check::warn(
                NAME,
                "Gemini has not been told to trust this folder, and runs no hook here until it is",
                "start `gemini` here, and trust the folder",
            ),
        }]
    }
}

fn settings_file(path: PathBuf) -> HookFile {
    HookFile {
        path,
        switch_words: &["hooksConfig"],
        inspect: |text| entries::inspect_json(text, switches),
    }
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().into_owned())
}

/// Whether `name` in its folder `dir` comes from neither Antigravity nor Tempa.
fn is_geminis_own(dir: &Path, name: &str) -> bool {
    match name {
        "config" | "GEMINI.md" | ".DS_Store" => false,
        "policies" => names_in(&dir.join(name)).any(|file| file != POLICY_FILE),
        "settings.json" => {
            let settings = read_json(&dir.join(name));
            let lists = settings["hooks"].as_object().into_iter().flatten();
            let mut hooks = lists.filter_map(|(_, list)| list.as_array()).flatten();
            let is_tempas = |(key, value): (&String, &Value)| match key.as_str() {
                "mcpServers" => value
                    .as_object()
                    .is_some_and(|servers| servers.keys().all(|name| name == OWN_MCP_SERVER)),
                key => key == "hooks",
            };
            !(settings.as_object().is_some_and(|members| members.iter().all(is_tempas))
                && entries::calls_tempa(&settings["hooks"])
                && hooks.all(entries::calls_tempa))
        }
        _ => !name.starts_with("antigravity"),
    }
}

fn switches(settings: &Value) -> Vec<String> {
    let mut switches = entries::set_to(settings, false, &["/hooksConfig/enabled"]);
    let disabled = codec::strings(&settings["hooksConfig"]["disabled"])
        .filter(|name| name.starts_with(HOOK_NAME) || entries::calls_tempa(&json!(name)));
    switches.extend(disabled.map(|name| format!("hooksConfig.disabled = {name}")));
    switches
}

/// The rule for the innermost folder wins.
fn is_trusted(rules: &Value, dir: &Path) -> Option<bool> {
    let applying = rules.as_object()?.iter().filter_map(|(path, level)| {
        let covered =
            if level == "TRUST_PARENT" { Path::new(path).parent()? } else { Path::new(path) };
        dir.starts_with(covered).then(|| (path.len(), level != "DO_NOT_TRUST"))
    });
    applying.max().map(|(_, is_trusted)| is_trusted)
}
