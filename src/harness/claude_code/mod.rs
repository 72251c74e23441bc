//! Claude Code.

mod codec;
mod render;
mod setup;

use std::path::PathBuf;

use super::{
    About, Answer, Connection, Content, Event, EventKind, Harness, HookEvent, Payload,
    PayloadError, RenderError, Rendered, Reply,
};
use crate::decide::HookFile;
use crate::machine::Machine;

pub struct ClaudeCode;

static ABOUT: About = About {
    id: "claude-code",
    name: "Claude Code",
    program: "claude",
    events: &[
        HookEvent::new("SessionStart", EventKind::SessionStart),
        HookEvent::new("PreToolUse", EventKind::PreTool),
        HookEvent::new("PostToolUse", EventKind::PostTool)
            .matching("Write|Edit|MultiEdit|NotebookEdit"),
    ],
    can_ask: true,
    reads_late_files: true,
};

impl Harness for ClaudeCode {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn config_dir(&self, machine: &Machine) -> PathBuf {
        machine.folder("CLAUDE_CONFIG_DIR", ".claude")
    }

    fn connection(&self, machine: &Machine, binary: &str) -> Connection {
        setup::connection(&self.config_dir(machine), binary)
    }

    fn hook_files(&self, machine: &Machine) -> Vec<HookFile> {
        setup::hook_files(&self.config_dir(machine))
    }

    fn switches_hooks_off(&self, arguments: &[String]) -> bool {
        setup::switches_hooks_off(arguments)
    }

    fn render(&self, content: &Content) -> Result<Rendered, RenderError> {
        render::render(content)
    }

    fn decode(&self, kind: EventKind, payload: Payload) -> Result<Event, PayloadError> {
        codec::decode(kind, payload)
    }

    fn encode(&self, kind: EventKind, answer: &Answer) -> Reply {
        codec::encode(kind, answer)
    }
}
