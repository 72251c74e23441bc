//! Answers one hook event. No failure here allows a tool call, and none holds up any other event.

use super::guard::{self, Guard, Protection};
use super::session::{Session, SessionFile};
use super::store::Lock;
use super::{ClientError, Workspace, approvals, log, session_start};
use crate::config::Decision;
use crate::decide::{self, Action, Finding, Flags, Judge, Verdict};
use crate::digest::Digest;
use crate::harness::{Answer, Event, Harness, ToolEvent};
use crate::machine::Machine;
use crate::publish::PublishError;

/// How many calls may be under way at once and still be recognised when reported again.
const RECENT_CALLS: usize = 16;

pub fn answer(machine: &Machine, harness: &'static dyn Harness, event: &Event) -> Answer {
    match event {
        Event::SessionStart { session_id, cwd } => {
            session_start::answer(machine, harness, session_id, cwd)
        }
        Event::PreTool(tool) => before_tool(machine, harness, tool),
        Event::PostTool(tool) if matches!(tool.call.action, Action::Write { .. }) => {
            after_edit(machine, tool)
        }
        Event::PostTool(_) | Event::Other => Answer::default(),
    }
}

fn before_tool(machine: &Machine, harness: &dyn Harness, tool: &ToolEvent) -> Answer {
    let call = &tool.call;
    let file = SessionFile::new(machine, &call.session_id);
    let session = file.load();
    let workspace = Workspace::for_call(machine, session.started_in.as_ref(), &call.cwd);
    let report = report_id(tool, "before");
    let judged = Guard::open(machine).and_then(|guard| {
        guard.judge(&workspace, |judge| {
            with_flags(machine, &file, &session, report, |flags| judge.before(call, flags))
        })
    });
    let mut verdict =
        judged.unwrap_or_else(|error| without_profile(machine, &workspace, tool, &error));

    let mut instructions = String::new();
    if verdict.decision() == Decision::Ask && !harness.about().can_ask {
        match approvals::redeem_or_request(machine, call, report, &verdict) {
            approvals::Standing::Approved => verdict.approve(),
            approvals::Standing::Waiting(how) => instructions = how,
        }
    }
    log::record(machine, &workspace, call, report, &verdict);

    let mut answer = match verdict.decision() {
        Decision::Allow if !verdict.skips_prompt => Answer::default(),
        Decision::Ask if !instructions.is_empty() => {
            Answer::ruling(Decision::Deny, format!("{}\n{instructions}", verdict.message()))
        }
        decision => Answer::ruling(decision, verdict.message()),
    };
    answer.context = verdict.guidance();
    answer
}

/// Lets policies reset flags, such as "tests ran since the last edit", and give advice.
fn after_edit(machine: &Machine, tool: &ToolEvent) -> Answer {
    let file = SessionFile::new(machine, &tool.call.session_id);
    let session = file.load();
    let workspace = Workspace::for_call(machine, session.started_in.as_ref(), &tool.call.cwd);
    let judge = |judge: &Judge<'_>| {
        with_flags(machine, &file, &session, report_id(tool, "after"), |flags| {
            judge.after_edit(&tool.call, flags)
        })
    };
    let verdict = Guard::open(machine).and_then(|guard| guard.judge(&workspace, judge));
    Answer { context: verdict.ok().and_then(|verdict| verdict.guidance()), ..Answer::default() }
}

/// Judges on the session's flags and stores what that does to them. Most calls do nothing to them,
/// and take no lock. Flags that cannot be stored leave this verdict as it is.
fn with_flags(
    machine: &Machine,
    file: &SessionFile,
    session: &Session,
    report: Option<Digest>,
    judge: impl Fn(&Flags) -> Verdict,
) -> Verdict {
    let judge_once = |session: &Session| match session
        .recent
        .iter()
        .find(|(earlier, _)| Some(*earlier) == report)
    {
        Some((_, flags_then)) => Verdict { flags: None, ..judge(flags_then) },
        None => judge(&session.flags),
    };
    let mut verdict = judge_once(session);
    if verdict.flags.is_some()
        && let Ok(_lock) = Lock::hooks(machine)
    {
        let mut latest = file.load();
        if (&latest.flags, &latest.recent) != (&session.flags, &session.recent) {
            verdict = judge_once(&latest);
        }
        if let Some(flags) = verdict.flags.take() {
            let before = std::mem::replace(&mut latest.flags, flags);
            latest.recent.splice(0..0, report.map(|report| (report, before)));
            latest.recent.truncate(RECENT_CALLS);
            let _ = file.save(&latest);
        }
    }
    verdict
}

/// Equal for two hooks that report the same call at the same stage.
fn report_id(tool: &ToolEvent, stage: &str) -> Option<Digest> {
    let call = &tool.call;
    Some(Digest::of_all([stage, &call.session_id, tool.call_id.as_ref()?, &call.action.summary()]))
}

/// Tempa still protects itself, and a person decides the rest. Reading passes only on a machine
/// that never had a profile: damaging the cache must not lift a rule.
fn without_profile(
    machine: &Machine,
    workspace: &Workspace,
    tool: &ToolEvent,
    error: &ClientError,
) -> Verdict {
    let mut verdict = decide::self_protection(
        &tool.call,
        &guard::places(machine, workspace),
        &Protection { machine, config_dir: None },
    );
    if !(tool.call.action.is_read_only() && matches!(error, ClientError::NoProfile)) {
        verdict.findings.push(Finding::built_in(
            "no-profile",
            Decision::Ask,
            format!("No rules could be applied: {}", with_fix(error)),
        ));
    }
    verdict
}

/// An error and its fix on one line, for a harness to show.
pub(super) fn with_fix(error: &ClientError) -> String {
    match error {
        ClientError::NoProfile | ClientError::DamagedState { .. } => {
            format!("{error}. Fix: run `tempa init` in a terminal.")
        }
        ClientError::Publish(PublishError::Invalid(_)) => {
            format!("{error}. Fix: run `tempa sync` to see each issue.")
        }
        _ => format!("{error}. Fix: run `tempa sync`."),
    }
}
