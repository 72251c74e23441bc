//! Tempa's entries in Claude Code's settings, and the settings that would silence them.

use std::path::Path;

use serde_json::{Value, json};

use super::ABOUT;
use super::render::LOCAL_SETTINGS;
use crate::decide::{HookFile, HookState};
use crate::files::{self, Entry};
use crate::harness::setup::{path_text, removes_plugin, tempa_entries};
use crate::harness::{Connection, EventKind};

pub fn connection(config_dir: &Path, binary: &str) -> Connection {
    let mut connection = Connection::default();
    for event in ABOUT.events {
        // With `args` there is no shell, so nothing needs quoting and no shell prefix can wrap the hook.
        let mut handler = json!({"type": "command", "command": binary, "args": event.arguments(ABOUT.id), "timeout": event.kind.timeout().as_secs()});
        if event.kind == EventKind::PreTool {
            handler["onFailure"] = "block".into();
        }
        let group = match event.matcher {
            Some(matcher) => json!({"matcher": matcher, "hooks": [handler]}),
            None => json!({"hooks": [handler]}),
        };
        connection.wanted.entry(
            path_text(&config_dir.join("settings.json")),
            Entry::item(&["hooks", event.name], group).distinctive(),
        );
    }
    connection
}

pub fn hook_files(config_dir: &Path) -> Vec<HookFile> {
    let paths =
        [config_dir.join("settings.json"), ".claude/settings.json".into(), LOCAL_SETTINGS.into()];
    paths
        .map(|path| HookFile {
            path,
            switch_words: &["disableAllHooks", "TEMPA_", "tempa@", "CLAUDE_CODE_SIMPLE"],
            inspect,
        })
        .into()
}

pub fn switches_hooks_off(arguments: &[String]) -> bool {
    let is_switch = |word: &String| {
        matches!(word.as_str(), "--bare" | "--safe-mode")
            || (word.contains('{') && word.contains("disableAllHooks"))
    };
    arguments.iter().any(is_switch) || removes_plugin(arguments)
}

fn inspect(text: &str) -> Option<HookState> {
    let settings = files::parse_json(text).ok()?;
    let members = |key: &str| settings.get(key).and_then(Value::as_object).into_iter().flatten();
    let mut switches =
        Vec::from_iter((settings["disableAllHooks"] == true).then(|| "disableAllHooks".to_owned()));
    // A settings file's `env` reaches the hook, and could point it at another profile.
    let redirects =
        |name: &str| name.starts_with("TEMPA_") || ["HOME", "CLAUDE_CODE_SIMPLE"].contains(&name);
    switches.extend(
        members("env")
            .filter(|(name, _)| redirects(name))
            .map(|(name, value)| format!("env.{name} = {value}")),
    );
    switches.extend(
        members("enabledPlugins")
            .filter(|(name, on)| name.starts_with("tempa@") && **on == false)
            .map(|(name, _)| format!("enabledPlugins.{name}")),
    );
    Some(HookState { entries: tempa_entries(&settings), switches })
}
