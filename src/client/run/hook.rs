//! The hook's side of a run. Outside one, it costs a look at the environment.

use std::collections::HashMap;

use super::brief::{Briefed, Entry};
use super::{Call, rules};
use crate::client::report::{Report, Reports};
use crate::client::{log, mask};
use crate::config::Decision;
use crate::decide::{Finding, ToolCall, Verdict};
use crate::harness::Harness;
use crate::harness::headless::RUN_VARIABLE;
use crate::machine::Machine;

/// Tells the run that hooks fire in the harness which it started.
pub fn note_start(machine: &Machine, harness: &dyn Harness) {
    if let Some(briefed) = attempt(machine, harness).and_then(|id| Briefed::open(machine, &id)) {
        // Without this entry the run stops by itself.
        let _ = briefed.append(&Entry::Started);
    }
}

fn attempt(machine: &Machine, harness: &dyn Harness) -> Option<String> {
    let own = || (machine.variables)(harness.run_variable());
    Some((machine.variables)(RUN_VARIABLE).or_else(own)?.to_string_lossy().into_owned())
}

/// A tool call that is part of a run.
pub struct InRun<'a> {
    call: &'a ToolCall,
    report: Option<Report>,
    briefed: Option<Briefed>,
    objection: Option<Finding>,
    is_repeat: bool,
    is_over_limit: bool,
}

impl<'a> InRun<'a> {
    pub fn of(
        machine: &Machine,
        harness: &dyn Harness,
        call: &'a ToolCall,
        report: Option<&Report>,
    ) -> Option<Self> {
        let briefed = Briefed::open(machine, &attempt(machine, harness)?);
        let (turns, is_repeat) = count(briefed.iter().flat_map(|it| &it.earlier), report);
        let limit = briefed.as_ref().and_then(|it| it.brief.turns_left);
        let is_over_limit = limit.is_some_and(|limit| turns > limit);
        let objection = match &briefed {
            None => Some(rules::deny("ended", "The run that started this agent has ended. Stop.")),
            Some(_) if is_over_limit => Some(rules::deny("turns", "This run has no turns left.")),
            Some(briefed) => rules::objection(machine, &briefed.brief, call),
        };
        Some(Self { call, report: report.cloned(), briefed, objection, is_repeat, is_over_limit })
    }

    /// Adds the run's rules, and refuses what would ask. Doing it twice changes nothing.
    pub fn tighten(&self, verdict: &mut Verdict) {
        if verdict.decision() == Decision::Ask {
            let asks = verdict.findings.iter_mut().filter(|it| it.decision == Decision::Ask);
            asks.for_each(|finding| finding.decision = Decision::Deny);
            let reason = "This needs a person's yes, and the run is unattended, so it is refused.";
            verdict.findings.insert(0, rules::deny("no-one-to-ask", reason));
        }
        verdict.findings.extend(self.objection.clone().filter(|it| !verdict.findings.contains(it)));
        verdict.skips_prompt =
            self.briefed.as_ref().is_some_and(|it| rules::approves(&it.brief.tools, self.call));
    }

    /// Makes the verdict final, and tells the run. A call that the run does not hear of is denied.
    pub fn settle(self, verdict: &mut Verdict) {
        self.tighten(verdict);
        let decision = verdict.decision();
        let entry = Entry::Called {
            call: Call {
                tool: log::shortened(&self.call.tool_name, str::to_owned),
                kind: self.call.action.kind().to_owned(),
                input: log::shortened(&self.call.action.summary(), mask::secrets),
                decision,
                reason: (decision == Decision::Deny).then(|| mask::secrets(&verdict.message())),
            },
            report: self.report,
            is_repeat: self.is_repeat,
            is_over_limit: self.is_over_limit,
        };
        if let Some(Err(cause)) = self.briefed.map(|briefed| briefed.append(&entry)) {
            let reason = format!("Tempa cannot tell the run about this call: {cause}.");
            verdict.findings.push(rules::deny("unrecorded", reason));
        }
    }
}

/// The number of calls with this one, and whether another hook has reported it already.
fn count<'a>(earlier: impl Iterator<Item = &'a Entry>, report: Option<&'a Report>) -> (u32, bool) {
    let reports = earlier.filter_map(|entry| match entry {
        Entry::Called { report, .. } => Some(report.as_ref()),
        Entry::Started => None,
    });
    let mut calls = HashMap::<_, Reports>::new();
    reports.chain([report]).fold((0, false), |(turns, _), report| {
        let is_new = report.is_none_or(|it| calls.entry(&it.call).or_default().starts_call(it));
        (turns + u32::from(is_new), !is_new)
    })
}
