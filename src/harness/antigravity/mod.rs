//! Google Antigravity: the `agy` CLI, the App and the IDE.

mod codec;
mod headless;
mod lockdown;
mod mcp;
mod render;
mod setup;

use super::EventKind::{PostTool, PreTool, SessionStart, Stop, Turn};
use super::Support::Degraded;
use super::{About, Capabilities, Described, HookEvent};

pub struct Antigravity;

/// Tempa's MCP server where the plugin brings it, which is named `<plugin>_<server>`.
const PLUGIN_SERVER: &str = "tempa_tempa";

static ABOUT: About = About {
    id: "antigravity",
    name: "Antigravity",
    program: "agy",
    events: &[
        HookEvent::registered("SessionStart", SessionStart),
        // Some builds send no `SessionStart`.
        HookEvent::registered("PreInvocation", Turn),
        HookEvent::registered("PreToolUse", PreTool).matching("*"),
        HookEvent::registered("PostToolUse", PostTool)
            .matching("write_to_file|replace_file_content|run_command"),
        HookEvent::registered("Stop", Stop),
    ],
    can_ask: true,
    reads_late_files: false,
    exporter: None,
    max_standards_bytes: 24_000,
    capabilities: Capabilities {
        standards: Degraded("one over 24,000 bytes becomes a pointer"),
        commands: Degraded("rendered as skills"),
        agents: Degraded("without their model"),
        permissions: Degraded(
            "only shell prefixes, for the CLI, from the repo synced last; the hook applies all",
        ),
        asking: Degraded(
            "through `tempa approve` in always-proceed mode, which is reported to skip the prompt",
        ),
        guidance: Degraded("not delivered"),
        ..Capabilities::NATIVE
    },
    on_failure: "the call is reported to be blocked",
    verified_on: None,
};

impl Described for Antigravity {
    fn about(&self) -> &'static About {
        &ABOUT
    }
}
