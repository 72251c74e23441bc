//! Tempa as an extension of the Gemini CLI, which can be switched off folder by folder.

use std::path::Path;

use serde_json::Value;

use crate::decide::HookFile;
use crate::harness::setup::{path_text, read_json};
use crate::harness::{Check, codec, entries};

pub const FOLDER: &str = "extensions/tempa";
const ENABLEMENT: &str = "extensions/extension-enablement.json";

/// Each rule in it that disables Tempa's extension somewhere is a switch.
pub fn enablement_file(config_dir: &Path) -> HookFile {
    fn switches(settings: &Value) -> Vec<String> {
        let rules = settings["tempa"]["overrides"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        rules.filter(|rule| rule.starts_with('!')).map(str::to_owned).collect()
    }
    HookFile {
        path: config_dir.join(ENABLEMENT),
        switch_words: &["tempa"],
        inspect: |text| entries::inspect_json(text, switches),
    }
}

pub fn check(config_dir: &Path, dir: &Path) -> Check {
    const NAME: &str = "Extension";
    let file = config_dir.join(ENABLEMENT);
    match is_enabled(&read_json(&file)["tempa"]["overrides"], dir) {
        true => Check::ok(NAME, "it is enabled in this folder"),
        false => Check::fail(
            NAME,
            format!("{} disables it in this folder, so no hook runs here", file.display()),
            "run `gemini extensions enable tempa`",
        ),
    }
}

/// The last rule that fits wins. `!` disables, and `*` takes in the folders below.
fn is_enabled(rules: &Value, dir: &Path) -> bool {
    let dir = format!("/{}/", path_text(dir).trim_matches('/'));
    let fits = |rule: &&str| {
        let folder = rule.trim_start_matches('!');
        folder.strip_suffix('*').map_or(dir == folder, |above| dir.starts_with(above))
    };
    codec::strings(rules).filter(fits).last().is_none_or(|rule| !rule.starts_with('!'))
}
