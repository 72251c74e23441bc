//! Finds the policies that would let a command run although Tempa's rule asks for it.

use std::fs;
use std::path::Path;

use toml_edit::{DocumentMut, Item, TableLike};

/// The priority of the rendered `ask_user` rules, among the user's.
pub const ASK_PRIORITY: i64 = 900;

/// Whether a policy file in `folder` allows any shell command with at least this priority.
/// One that cannot be understood may.
pub fn allow_shell(folder: &Path, priority: i64) -> bool {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut policies =
        files.filter(|file| file.extension().is_some_and(|end| end == "toml") && file.is_file());
    policies.any(|file| {
        let policy = fs::read_to_string(file).ok().and_then(|text| text.parse().ok());
        policy.is_none_or(|policy| rules(&policy).any(|rule| allows_shell(rule, priority)))
    })
}

/// As `[[rule]]` tables, or as an inline list.
fn rules(policy: &DocumentMut) -> impl Iterator<Item = &dyn TableLike> {
    let list = policy.get("rule");
    (0..).map_while(move |index| list?.get(index)).filter_map(Item::as_table_like)
}

fn allows_shell(rule: &dyn TableLike, priority: i64) -> bool {
    let is_shell = |name: &str| ["*", "run_shell_command"].contains(&name);
    let names_shell = |tools: &Item| match tools.as_array() {
        Some(tools) => tools.iter().filter_map(|tool| tool.as_str()).any(is_shell),
        None => tools.as_str().is_some_and(is_shell),
    };
    rule.get("decision").and_then(Item::as_str) == Some("allow")
        && rule.get("priority").and_then(Item::as_integer).is_none_or(|own| own >= priority)
        && rule.get("toolName").is_none_or(names_shell)
        && !rule.contains_key("mcpName")
}
