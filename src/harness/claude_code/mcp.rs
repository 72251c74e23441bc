//! Claude Code's MCP servers.
//!
//! Its managed settings can name no program, and `managed-mcp.json` shuts every other server out.
//! So a pack brings Tempa's server as a plugin that its drop-in enables.

use std::path::PathBuf;

use super::{ClaudeCode, managed};
use crate::harness::{McpClient, Registration, Setup};
use crate::machine::Machine;
use crate::managed::stores::Layer;

impl McpClient for ClaudeCode {
    /// Beside its folder, unless that was moved. An early version's file wins while it exists.
    fn servers_file(&self, machine: &Machine) -> PathBuf {
        let early = self.config_dir(machine).join(".config.json");
        if early.exists() {
            return early;
        }
        machine.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json")
    }

    fn managed_server(&self, machine: &Machine) -> Option<Registration> {
        let server = Registration::in_file(managed::PLUGIN.here().as_ref(), self.servers_key())?;
        let enables = |layer: &Layer| {
            layer.get("/enabledPlugins/tempa@tempa-lockdown").is_some_and(|on| on == true)
        };
        managed::in_force(&self.config_dir(machine)).iter().any(enables).then_some(server)
    }
}
