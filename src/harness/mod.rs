//! The coding agents that Tempa governs. Each has one folder here and one line in [`ALL`].
//!
//! A harness only translates: its codec knows payloads and answers, its renderer knows layouts, and
//! neither decides anything or touches the disk.

mod claude_code;
mod event;
mod markdown;
mod payload;
mod render;
mod setup;

use std::path::PathBuf;

pub use event::{Answer, Event, EventKind, Reply, Ruling, ToolEvent};
pub use payload::{Payload, PayloadError};
pub use render::{Content, RenderError, Rendered};
pub use setup::{Connection, HookEvent};

use crate::decide::HookFile;
use crate::files::Owner;
use crate::machine::Machine;

pub static ALL: [&dyn Harness; 1] = [&claude_code::ClaudeCode];

/// The harness that `sync` renders for while none is connected.
pub static DEFAULT: &dyn Harness = &claude_code::ClaudeCode;

pub fn by_id(id: &str) -> Option<&'static dyn Harness> {
    ALL.into_iter().find(|harness| harness.about().id == id)
}

pub struct About {
    pub id: &'static str,
    pub name: &'static str,
    /// The command that starts it.
    pub program: &'static str,
    /// The events that Tempa listens to.
    pub events: &'static [HookEvent],
    /// Whether its hooks can put a question to the developer, and fail safely when nobody is there.
    pub can_ask: bool,
    /// Whether files rendered at session start reach the model in that same turn.
    pub reads_late_files: bool,
}

pub trait Harness: Sync {
    fn about(&self) -> &'static About;

    /// Its folder of user-level settings.
    fn config_dir(&self, machine: &Machine) -> PathBuf;

    /// The user-level entries that make it call `binary`.
    fn connection(&self, machine: &Machine, binary: &str) -> Connection;

    /// The files that hold its hooks or can switch them off.
    fn hook_files(&self, machine: &Machine) -> Vec<HookFile>;

    /// Whether its program, given these arguments, would run without hooks or switch Tempa's off.
    fn switches_hooks_off(&self, _arguments: &[String]) -> bool {
        false
    }

    fn render(&self, content: &Content) -> Result<Rendered, RenderError>;

    fn decode(&self, kind: EventKind, payload: Payload) -> Result<Event, PayloadError>;

    fn encode(&self, kind: EventKind, answer: &Answer) -> Reply;

    fn owner(&self) -> Owner {
        let id = self.about().id;
        Owner { id, label: Some(id).filter(|id| *id != DEFAULT.about().id) }
    }

    fn is_installed(&self, machine: &Machine) -> bool {
        self.config_dir(machine).is_dir() || !machine.on_path(self.about().program).is_empty()
    }

    /// Takes the harness's own name for an event, or Tempa's.
    fn event_kind(&self, name: &str) -> EventKind {
        let own = self.about().events.iter().find(|event| event.name.eq_ignore_ascii_case(name));
        own.map_or_else(|| EventKind::named(name), |event| event.kind)
    }
}

impl PartialEq for dyn Harness {
    fn eq(&self, other: &Self) -> bool {
        self.about().id == other.about().id
    }
}
