//! Where an administrator governs Codex.

use data_encoding::BASE64;
use serde_json::Value;

use crate::files::parse_toml;
use crate::harness::enforced::{Enforced, set_to};
use crate::harness::{Check, handlers};
use crate::managed::stores::Layer;
use crate::system::SystemPath;

pub const REQUIREMENTS: SystemPath = SystemPath {
    linux: "/etc/codex/requirements.toml",
    macos: "/etc/codex/requirements.toml",
    windows: "C:/ProgramData/OpenAI/Codex/requirements.toml",
};

/// Settings that beat the user's. On Windows an administrator's are only defaults.
pub const CONFIG: SystemPath = SystemPath {
    linux: "/etc/codex/managed_config.toml",
    macos: "/etc/codex/managed_config.toml",
    windows: "C:/ProgramData/OpenAI/Codex/config.toml",
};

/// The MCP server through which Codex reaches the hook without a shell.
pub const HOOK_SERVER: &str = "tempa-hook";

pub const DOMAIN: &str = "com.openai.codex";
pub const CONFIG_PREFERENCE: &str = "config_toml_base64";
pub const REQUIREMENTS_PREFERENCE: &str = "requirements_toml_base64";

pub fn enforced() -> Enforced {
    let requirements = requirements();
    let mut enforced = ranked(&requirements);
    let is_shut_out = |table: &Value| table.get(HOOK_SERVER).is_none();
    let problem = |requirements: &[Layer]| {
        let list = requirements.iter().find(|layer| layer.get("/mcp_servers").is_some());
        if let Some(list) = list.filter(|list| list.get("/mcp_servers").is_some_and(is_shut_out)) {
            return Some(format!("`mcp_servers` in {} does not allow it", list.origin));
        }
        let is_unknown =
            settings().iter().all(|layer| layer.get("/mcp_servers").is_none_or(is_shut_out));
        is_unknown.then(|| format!("{} does not name it", CONFIG.here()))
    };
    if let Some(problem) =
        calls_hook_server(&requirements).then(|| problem(&requirements)).flatten()
    {
        let detail = format!("every call needs the MCP server {HOOK_SERVER}, but {problem}");
        enforced.faults.push(Check::fail(
            "Hook server",
            detail,
            "have an administrator install the pack again",
        ));
    }
    enforced
}

pub fn requirements() -> Vec<Layer> {
    layers(REQUIREMENTS_PREFERENCE, REQUIREMENTS.here())
}

pub fn settings() -> Vec<Layer> {
    layers(CONFIG_PREFERENCE, CONFIG.here())
}

/// Whether the managed hooks reach Tempa without a shell too.
pub fn has_hook_server() -> bool {
    calls_hook_server(&requirements())
}

fn calls_hook_server(requirements: &[Layer]) -> bool {
    let groups = requirements.iter().find_map(|layer| layer.get("/hooks/PreToolUse")?.as_array());
    groups.into_iter().flatten().flat_map(handlers).any(|handler| handler["server"] == HOOK_SERVER)
}

/// The MDM's, then the file's.
fn layers(preference: &str, file: &str) -> Vec<Layer> {
    let from_mdm =
        Layer::preferences(DOMAIN).and_then(|domain| domain.inside(preference, from_base64));
    from_mdm.into_iter().chain(Layer::file(file.as_ref())).collect()
}

/// A higher source wins field by field.
fn ranked(layers: &[Layer]) -> Enforced {
    let with_hooks = layers.iter().position(|layer| layer.get("/hooks").is_some());
    let (read, hidden) = layers.split_at(with_hooks.map_or(layers.len(), |index| index + 1));
    let enforced = Enforced {
        is_firm: set_to(layers, "features.hooks", true).is_some(),
        ..Enforced::of(read).reading(hidden)
    };
    let enforced = enforced
        .only_managed_if(layers, "allow_managed_hooks_only", REQUIREMENTS.here())
        .off_if(layers, "features.hooks", false);
    match read.last() {
        Some(higher) => enforced.displacing(higher, hidden, "add Tempa's hooks to it"),
        None => enforced,
    }
}

fn from_base64(text: &str) -> Result<Value, String> {
    let bytes = BASE64.decode(text.trim().as_bytes()).map_err(|_| "it is not base64")?;
    parse_toml(&String::from_utf8_lossy(&bytes))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::harness::enforced::testing::{hooks, layer, summary};

    #[test]
    fn only_the_mdms_own_hooks_hide_the_files() {
        let file = layer("file", json!({"hooks": hooks(), "features": {"hooks": true}}));
        let under = |mdm| ranked(&[layer("mdm", mdm), file.clone()]);
        let beside = under(json!({"allowed_sandbox_modes": ["read-only"]}));
        assert_eq!((summary(&beside), beside.is_firm), ((vec!["file"], vec![]), true));
        let hidden = (vec![], vec!["mdm takes the place of file"]);
        assert_eq!(summary(&under(json!({"hooks": {"Stop": []}}))), hidden);
    }
}
