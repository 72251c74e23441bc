//! Decides a tool call, puts that in a form that the harness can act on, and records it.

use std::time::Instant;

use crate::client::approvals::{self, Standing};
use crate::client::events::{Reporter, Who};
use crate::client::guard::{self, Guard, Protection};
use crate::client::report::Report;
use crate::client::run::hook::InRun;
use crate::client::session::SessionFile;
use crate::client::work::{self, Sign};
use crate::client::{ClientError, Workspace, doctor, log, tiers};
use crate::config::Decision;
use crate::decide::{self, Action, Finding, Flags, Judge, Verdict};
use crate::harness::{Answer, Harness, ToolEvent};
use crate::machine::Machine;
use crate::work::Step;

pub fn answer(machine: &Machine, harness: &dyn Harness, tool: &ToolEvent) -> Answer {
    let (started, report) = (Instant::now(), Report::of(tool, "before"));
    let file = SessionFile::open(machine, &tool.call.session_id);
    let workspace =
        Workspace::for_call(machine, file.session.started_in.as_ref(), &tool.session_dir);
    let pending = Pending { machine, harness, tool, report, file, workspace, started };

    let (mut verdict, reporter) = pending.decide();
    let (answer, held_as) = pending.rule(&mut verdict);
    if !pending.is_probe() {
        pending.record(&verdict, held_as, reporter);
    }
    Answer { context: verdict.guidance(), ..answer }
}

/// A call that waits for its answer.
struct Pending<'a> {
    machine: &'a Machine,
    harness: &'a dyn Harness,
    tool: &'a ToolEvent,
    report: Option<Report>,
    file: SessionFile<'a>,
    workspace: Workspace,
    started: Instant,
}

impl Pending<'_> {
    /// By the profile, the task's tier and the run that it is part of. The reporter comes along
    /// since it reads the same profile.
    fn decide(&self) -> (Verdict, Option<Reporter>) {
        let Self { machine, harness, tool, workspace, .. } = self;
        let run = InRun::of(machine, *harness, &tool.call, self.report.as_ref());
        let judged = Guard::for_hook(machine, workspace).and_then(|guard| {
            guard.judge(workspace, |judge| {
                let verdict = self.judge(judge, run.as_ref());
                (verdict, Reporter::with_profile(machine, guard.plane(), judge.profile))
            })
        });
        let has_profile = judged.is_ok();
        let (mut verdict, reporter) = judged.unwrap_or_else(|error| {
            let verdict = without_profile(machine, workspace, tool, &error);
            (verdict, Reporter::without_profile(machine, workspace))
        });
        if has_profile && !self.is_probe() {
            tiers::before(*harness, tool, &self.file, workspace, &mut verdict);
        }
        run.into_iter().for_each(|run| run.settle(&mut verdict));
        (verdict, reporter)
    }

    /// A call that will not run leaves the session's flags as a stopped call does.
    fn judge(&self, judge: &Judge<'_>, run: Option<&InRun<'_>>) -> Verdict {
        let (call, report) = (&self.tool.call, self.report.as_ref());
        let on_flags = |flags: &Flags| {
            let mut verdict = judge.before(call, flags);
            run.iter().for_each(|run| run.tighten(&mut verdict));
            if verdict.decision() == Decision::Deny
                || (self.needs_approval(&verdict)
                    && !approvals::is_approved(self.machine, call, report))
            {
                verdict.flags = verdict.flags_if_stopped.take();
            }
            verdict
        };
        self.file.update(|session| session.judge(report, on_flags))
    }

    /// Whether it asks, and neither the hook nor the harness's own rules can put the question.
    fn needs_approval(&self, verdict: &Verdict) -> bool {
        let is_asked = || match &self.tool.call.action {
            _ if self.harness.about().can_ask => true,
            Action::Shell { command, .. } => self.file.session.prompts_for(command),
            _ => false,
        };
        verdict.decision() == Decision::Ask && !(self.tool.may_prompt && is_asked())
    }

    /// The answer, and the id under which the call waits for `tempa approve` if it does.
    fn rule(&self, verdict: &mut Verdict) -> (Answer, Option<String>) {
        let answer = match verdict.decision() {
            Decision::Allow if !verdict.skips_prompt => Answer::default(),
            Decision::Ask if self.needs_approval(verdict) => {
                let (call, report) = (&self.tool.call, self.report.as_ref());
                if let Standing::Waiting { id, how } =
                    approvals::redeem_or_request(self.machine, call, report, verdict)
                {
                    let reason = format!("{}\n{how}", verdict.message());
                    return (Answer::ruling(Decision::Deny, reason), Some(id));
                }
                verdict.approve();
                Answer::default()
            }
            Decision::Ask if !self.harness.about().can_ask => Answer::default(),
            decision => Answer::ruling(decision, verdict.message()),
        };
        (answer, None)
    }

    /// In the log, for the control plane, and as a step of the session's work.
    fn record(self, verdict: &Verdict, held_as: Option<String>, reporter: Option<Reporter>) {
        let Self { machine, workspace, file, .. } = self;
        let (call, is_held) = (&self.tool.call, held_as.is_some());
        let entry = log::record(machine, &workspace, call, self.report, verdict, held_as);
        if let Some(reporter) = reporter {
            reporter.decided(machine, call, entry, verdict, self.started.elapsed());
        }
        let step = || match call.action {
            _ if verdict.decision() == Decision::Deny || is_held => None,
            Action::Write { .. } => Some(Step::Code),
            _ => verdict.commands.iter().filter_map(Step::of_command).max(),
        };
        let who = Who { harness: call.harness, id: &call.session_id };
        work::follow(machine, &workspace, who, &file, Sign::Call(&step));
    }

    fn is_probe(&self) -> bool {
        self.tool.call.session_id == doctor::PROBE_SESSION
    }
}

/// Tempa still protects itself, and `when_unenrolled` decides the rest. Reading passes only on a
/// machine that never had a profile: damaging the cache must not lift a rule.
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
    let is_read_only = tool.call.action.is_read_only();
    let decision = match (&machine.managed, error) {
        // It may have said to deny.
        (Err(_), _) => Decision::Deny,
        (Ok(managed), _) => {
            let chosen = managed.as_ref().map_or(Decision::Ask, |managed| managed.when_unenrolled);
            match error.is_lack_of_profile() {
                true if is_read_only => Decision::Allow,
                true => chosen,
                false => chosen.max(Decision::Ask),
            }
        }
    };
    if decision != Decision::Allow {
        verdict.findings.push(Finding::built_in(
            "no-profile",
            decision,
            format!("No rules could be applied: {}", error.with_fix()),
        ));
    }
    verdict
}
