//! Finds the hook file of Tempa's plugin, where a harness has installed it from a marketplace.

use std::fs;
use std::path::{Path, PathBuf};

use super::entries;
use super::setup::read_json;
use crate::decide::HookFile;

pub fn hook_file(path: PathBuf) -> HookFile {
    HookFile {
        path,
        switch_words: &[],
        inspect: |text| entries::inspect_json(text, |_| Vec::new()),
    }
}

/// By `enabledPlugins` in the user's settings.
pub fn is_enabled(config_dir: &Path) -> bool {
    entries::plugin_enabled(&read_json(&config_dir.join("settings.json"))) == Some(true)
}

/// The plugin's folder, by `enabledPlugins` in the user's settings. It runs from its marketplace if
/// that is a folder, and else from the copy that `copied` finds for the marketplace's name.
pub fn enabled_in(config_dir: &Path, copied: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    let settings = read_json(&config_dir.join("settings.json"));
    let mut plugins = settings["enabledPlugins"].as_object()?.iter();
    let marketplace =
        plugins.find_map(|(name, on)| name.strip_prefix("tempa@").filter(|_| *on == true))?;
    let source = &settings["extraKnownMarketplaces"][marketplace]["source"];
    match source["path"].as_str().filter(|_| source["source"] == "directory") {
        Some(folder) => Some(config_dir.join(folder).join("plugins/tempa")),
        None => copied(marketplace),
    }
}

/// Of the versions in a harness's cache of plugins, the one that was installed last.
pub fn cached(config_dir: &Path, marketplace: &str) -> Option<PathBuf> {
    let versions = fs::read_dir(config_dir.join("plugins/cache").join(marketplace).join("tempa"));
    let folders = versions.ok()?.flatten().map(|entry| entry.path()).filter(|path| path.is_dir());
    folders.max_by_key(|folder| folder.metadata().and_then(|found| found.modified()).ok())
}
