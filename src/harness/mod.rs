//! The coding agents that Tempa governs. Each has one folder here and one line in [`ALL`].
//!
//! A harness only translates: its [`Codec`] knows payloads and answers, its [`Renderer`] knows
//! layouts, its [`Setup`] and [`McpClient`] know settings, its [`Lockdown`] knows an administrator's
//! files, and [`Driver`] its flags and output. None of them decides a call or writes a file.

mod about;
mod account;
mod antigravity;
mod check;
mod claude_code;
mod codec;
mod codex;
mod copilot;
mod cursor;
mod enforced;
mod entries;
mod event;
mod frontmatter;
mod gemini_cli;
pub mod headless;
mod installed;
pub mod lockdown;
mod mcp;
pub mod own_tools;
pub mod pack_plugin;
mod patch;
mod payload;
pub mod plugins;
mod render;
mod setup;
mod site;
pub mod telemetry;
pub(crate) mod templates;
#[cfg(test)]
mod tests;

pub use about::{About, Capabilities, HookEvent, Support};
pub use account::{AccountSign, Accounts};
pub use check::{Check, Status};
pub use codec::{Codec, receiver};
pub use copilot::cloud as copilot_cloud;
pub use enforced::Enforced;
pub use entries::{MARK as ENTRY_MARK, calls_tempa, handlers};
pub use event::{
    Answer, CallId, Event, EventKind, Prompt, Reply, Ruling, SessionStart, Stop, ToolEvent,
};
pub use headless::Driver;
pub use lockdown::Lockdown;
pub use mcp::{McpClient, Registration};
pub use payload::{Payload, PayloadError};
pub use render::{Content, Rendered, Renderer};
pub use setup::{Connection, Setup};
pub use site::render_all;
pub use templates::RenderError;

use crate::files::Owner;

/// In the order of rendering: a later one uses an earlier one's files where it reads them.
pub static ALL: [&dyn Harness; 6] = [
    &claude_code::ClaudeCode,
    &codex::Codex,
    &gemini_cli::GeminiCli,
    &copilot::Copilot,
    &antigravity::Antigravity,
    &cursor::Cursor,
];

/// The harness that `sync` renders for while none is connected.
pub static DEFAULT: &dyn Harness = &claude_code::ClaudeCode;

pub fn by_id(id: &str) -> Option<&'static dyn Harness> {
    ALL.into_iter().find(|harness| harness.about().id == id)
}

pub trait Described: Sync {
    fn about(&self) -> &'static About;

    /// Owns its files in a repo, and its hook entries among the user's.
    fn owner(&self) -> Owner {
        let id = self.about().id;
        Owner { id, labels: [Some(id).filter(|id| *id != DEFAULT.about().id), None] }
    }

    /// Owns its entry for `tempa mcp`, which a developer may need where a pack brings the hooks.
    fn server_owner(&self) -> Owner {
        Owner { id: self.about().id, labels: [Some(self.about().id), Some("mcp")] }
    }

    /// Owns the permission rules that it can only read from the user's files.
    fn rules_owner(&self) -> Owner {
        Owner { id: self.about().id, labels: [Some(self.about().id), Some("rules")] }
    }
}

pub trait Harness: Codec + Renderer + Setup + McpClient + Lockdown + Driver {}

impl<T: Codec + Renderer + Setup + McpClient + Lockdown + Driver> Harness for T {}

impl PartialEq for dyn Harness {
    fn eq(&self, other: &Self) -> bool {
        self.about().id == other.about().id
    }
}
