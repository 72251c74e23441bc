//! Tempa as an extension of the Gemini CLI, which can be switched off folder by folder.

use std::path::Path;

use serde_json::Value;

use crate::harness::setup::{path_text, read_json};
use crate::harness::{Check, codec};

pub const FOLDER: &str = "extensions/tempa";

pub fn check(config_dir: &Path, dir: &Path) -> Check {
    const NAME: &str = "Extension";
    let file = config_dir.join("extensions/extension-enablement.json");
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
