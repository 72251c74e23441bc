//! Answers one hook event. No failure here allows a tool call, and none holds up any other event.

mod before_tool;

use super::events::{Reporter, Who};
use super::guard::Guard;
use super::report::Report;
use super::session::SessionFile;
use super::work::{self, Sign};
use super::{Workspace, doctor, mcp, session_start, tiers};
use crate::decide::{Action, Judge};
use crate::harness::{Answer, Event, Harness, Prompt, ToolEvent};
use crate::machine::Machine;

pub fn answer(machine: &Machine, harness: &'static dyn Harness, event: &Event) -> Answer {
    match event {
        Event::SessionStart(start) if start.session_id != doctor::PROBE_SESSION => {
            session_start::answer(machine, harness, start)
        }
        Event::Prompt(prompt) if prompt.session_id != doctor::PROBE_SESSION => {
            on_prompt(machine, harness, prompt)
        }
        Event::PreTool(tool) => before_tool::answer(
            machine,
            harness,
            mcp::as_upstream(machine, tool).as_ref().unwrap_or(tool),
        ),
        Event::PostTool(tool) => after_tool(machine, tool),
        Event::Stop(stop) => tiers::at_stop(machine, harness, stop),
        Event::SessionStart(_) | Event::Prompt(_) | Event::Other => Answer::default(),
    }
}

/// Says nothing, and holds nothing up.
fn on_prompt(machine: &Machine, harness: &dyn Harness, prompt: &Prompt) -> Answer {
    let (file, who) = (
        SessionFile::open(machine, &prompt.session_id),
        Who { harness: harness.about().id, id: &prompt.session_id },
    );
    let workspace = Workspace::for_call(machine, file.session.started_in.as_ref(), &prompt.cwd);
    work::follow(machine, &workspace, who, &file, Sign::Prompt(&prompt.text));
    tiers::new_turn(&file, Some(&prompt.text));
    if harness.about().exporter.is_none()
        && let Some(reporter) = Reporter::open(machine, &workspace)
    {
        reporter.prompted(machine, who, &prompt.turn, &prompt.text);
    }
    Answer::default()
}

fn after_tool(machine: &Machine, tool: &ToolEvent) -> Answer {
    let file = SessionFile::open(machine, &tool.call.session_id);
    let advice = matches!(tool.call.action, Action::Write { .. })
        .then(|| after_edit(machine, tool, &file))
        .flatten();
    let said = advice.into_iter().chain(tiers::after(tool, &file));
    Answer {
        context: said.reduce(|first, second| format!("{first}\n{second}")),
        ..Answer::default()
    }
}

/// Lets policies reset flags, such as "tests ran since the last edit", and give advice.
fn after_edit(machine: &Machine, tool: &ToolEvent, file: &SessionFile<'_>) -> Option<String> {
    let report = Report::of(tool, "after");
    let workspace =
        Workspace::for_call(machine, file.session.started_in.as_ref(), &tool.session_dir);
    let judge = |judge: &Judge<'_>| {
        file.update(|session| {
            session.judge(report.as_ref(), |flags| judge.after_edit(&tool.call, flags))
        })
    };
    let verdict =
        Guard::for_hook(machine, &workspace).and_then(|guard| guard.judge(&workspace, judge));
    verdict.ok()?.guidance()
}
