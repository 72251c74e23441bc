//! Finds an MCP server's name in Cursor's `mcp.json` files, where a payload gives only its address
//! or its launch line.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::Cursor;
use super::codec::native;
use crate::harness::setup::read_json;
use crate::harness::{Payload, Setup, codec};
use crate::machine::Machine;

/// `None` unless exactly one name fits: a guess could let a server pass for an allowed one.
pub fn name(payload: &Payload, machine: &Machine) -> Option<String> {
    if let Some(name) = payload.text("mcp_server_name") {
        return Some(name.to_owned());
    }
    let given = payload.text("url").or(payload.text("command"))?.trim_end_matches('/');
    let roots: Vec<_> = codec::strings(payload.get("workspace_roots")).map(native).collect();
    let user = (Cursor.config_dir(machine), roots.first().copied().unwrap_or_default());
    let projects = roots.iter().map(|root| (Path::new(root).join(".cursor"), *root));

    let mut names = BTreeSet::new();
    for (folder, root) in projects.chain([user]) {
        let file = read_json(&folder.join("mcp.json"));
        let is_given = |text: &String| expanded(text, root, machine).trim_end_matches('/') == given;
        let servers = file["mcpServers"].as_object().into_iter().flatten();
        let fitting = servers.filter(|(_, server)| spellings(server).iter().any(is_given));
        names.extend(fitting.map(|(name, _)| name.clone()));
    }
    names.pop_first().filter(|_| names.is_empty())
}

/// Its address, or its program with and without the arguments.
fn spellings(server: &Value) -> Vec<String> {
    let words = || codec::strings(&server["command"]);
    let line: Vec<_> = words().chain(codec::strings(&server["args"])).collect();
    let alone = codec::strings(&server["url"]).chain(words());
    alone.map(str::to_owned).chain([line.join(" ")]).collect()
}

/// Fills in the variables that Cursor allows in the file.
fn expanded(text: &str, root: &str, machine: &Machine) -> String {
    let value = |name: &str| match name {
        "workspaceFolder" => Some(root.to_owned()),
        "userHome" => Some(machine.home.to_str()?.to_owned()),
        _ => (machine.variables)(name.strip_prefix("env:")?)?.into_string().ok(),
    };
    let mut pieces = text.split("${");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |done, piece| {
        let filled = piece.split_once('}').and_then(|(name, rest)| Some(value(name)? + rest));
        done + &filled.unwrap_or_else(|| format!("${{{piece}"))
    })
}
