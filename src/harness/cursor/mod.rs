//! Cursor: the editor and its `cursor-agent` CLI.

mod codec;
mod headless;
mod lockdown;
mod managed;
mod mcp;
mod render;
mod servers;
mod setup;

use super::EventKind::{PostTool, PreTool, Prompt, SessionStart, Stop, ToolFailed};
use super::Support::Degraded;
use super::{About, Capabilities, Described, HookEvent};

pub struct Cursor;

static ABOUT: About = About {
    id: "cursor",
    name: "Cursor",
    program: "cursor-agent",
    events: &[
        HookEvent::registered("sessionStart", SessionStart),
        HookEvent::registered("beforeShellExecution", PreTool),
        HookEvent::registered("beforeMCPExecution", PreTool),
        HookEvent::registered("beforeReadFile", PreTool),
        HookEvent::registered("preToolUse", PreTool),
        HookEvent::registered("afterFileEdit", PostTool),
        HookEvent::registered("postToolUse", PostTool).matching("Shell"),
        HookEvent::registered("postToolUseFailure", ToolFailed).matching("Shell"),
        HookEvent::registered("stop", Stop),
        HookEvent::understood("beforeTabFileRead", PreTool),
        HookEvent::registered("beforeSubmitPrompt", Prompt),
    ],
    can_ask: false,
    reads_late_files: false,
    exporter: None,
    max_standards_bytes: usize::MAX,
    capabilities: Capabilities {
        agents: Degraded(
            "without their model; a list of tools only decides whether they may write",
        ),
        permissions: Degraded("none are rendered; the hook applies all"),
        asking: Degraded("through `tempa approve`"),
        guidance: Degraded("not delivered"),
        ..Capabilities::NATIVE
    },
    on_failure: "the call is blocked, by its documentation",
    verified_on: None,
};

impl Described for Cursor {
    fn about(&self) -> &'static About {
        &ABOUT
    }
}
