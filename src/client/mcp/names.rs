//! What a proxied tool is called, and how a hook gets from that name back to the tool.
//!
//! Harnesses rewrite names that are long or hold more than letters, digits and `_`, and a rule
//! would then miss its tool. So only plain names are shown, and where one is not simply
//! `server__tool` a file records what it stands for.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::client::ClientError;
use crate::client::store;
use crate::decide::{Action, OWN_MCP_SERVER};
use crate::digest::Digest;
use crate::disk;
use crate::harness::ToolEvent;
use crate::machine::Machine;
use crate::version::Version;

pub const FOLDER: &str = "mcp";
const SEPARATOR: &str = "__";
/// Models take 64 characters, and harnesses put `mcp__tempa__` first.
const MAX_NAME: usize = 52;
const MAX_PREFIX: usize = 24;
/// The server of Tempa's plugin, where a payload gives only the tool's full name.
const IN_PLUGIN: &str = "plugin_tempa_tempa";

#[derive(PartialEq, Serialize, Deserialize)]
struct Meaning {
    version: Version<1>,
    server: String,
    tool: String,
}

fn plain(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

fn shortened(plain: String, limit: usize) -> String {
    if plain.len() <= limit {
        return plain;
    }
    [&plain[..limit - 6], &hex::encode(&Digest::of(&plain).0[..3])].concat()
}

/// What the names of `server`'s tools start with.
pub fn prefix(server: &str) -> String {
    let plain = plain(server);
    shortened(
        Vec::from_iter(plain.split('_').filter(|word| !word.is_empty())).join("_"),
        MAX_PREFIX,
    )
}

pub fn prefix_in(name: &str) -> Option<&str> {
    Some(name.split_once(SEPARATOR)?.0)
}

pub fn of(server: &str, tool: &str) -> String {
    shortened([&prefix(server), SEPARATOR, &plain(tool)].concat(), MAX_NAME)
}

fn path(machine: &Machine, name: &str) -> PathBuf {
    machine.tempa_home.join(FOLDER).join(format!("{}.json", Digest::of(name)))
}

/// Must succeed before the tool is called. Says whether a hook would have read something else.
pub fn record(machine: &Machine, server: &str, tool: &str) -> Result<bool, ClientError> {
    let name = of(server, tool);
    let path = path(machine, &name);
    if name.split_once(SEPARATOR) == Some((server, tool)) {
        let is_stale = path.exists();
        if is_stale {
            disk::remove(&path)?;
        }
        return Ok(is_stale);
    }
    let meaning = Meaning { version: Version, server: server.into(), tool: tool.into() };
    match store::load::<Meaning>(&path) {
        Ok(Some(known)) if known == meaning => Ok(false),
        _ => store::save(&path, &meaning).map(|()| true),
    }
}

/// A call of a proxied tool, as if the harness made it to the server itself.
pub fn as_upstream(machine: &Machine, event: &ToolEvent) -> Option<ToolEvent> {
    let Action::Mcp { server: through, tool: name } = &event.call.action else { return None };
    let (server, tool) = name.split_once(SEPARATOR)?;
    if ![OWN_MCP_SERVER, IN_PLUGIN, ""].contains(&through.as_str()) {
        return None;
    }
    let (server, tool) = match store::load(&path(machine, name)) {
        Ok(Some(Meaning { server, tool, .. })) => (server, tool),
        _ => (server.into(), tool.into()),
    };
    let mut event = event.clone();
    event.call.tool_name = format!("mcp__{server}__{tool}");
    // Where the harness names no server, any could have a tool of this name.
    let server = if through.is_empty() { String::new() } else { server };
    event.call.action = Action::Mcp { server, tool };
    Some(event)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_plain_short_and_split_one_way() {
        assert_eq!(of("jira", "get_issue"), "jira__get_issue");
        assert_eq!(of("my--docs_", "_get-page.é"), "my_docs___get_page__");
        assert_eq!(prefix_in(&of("my--docs_", "_get__page")), Some("my_docs"));
        let (server, tool) = ("s".repeat(70), "t".repeat(70));
        let [one, other] = ["1", "2"].map(|end| of(&server, &[&tool, end].concat()));
        assert!(one != other && one.len() == MAX_NAME, "{one} {other}");
        assert_eq!(prefix_in(&one), Some(prefix(&server).as_str()));
    }
}
