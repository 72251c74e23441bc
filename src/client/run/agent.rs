//! Runs the harness for one attempt, and stops it as soon as it acts without the hook.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::brief::{Brief, Entry, Lines, Posted, Tools};
use super::error::Stop;
use super::record::{self, Record};
use super::runner::Runner;
use super::{Call, Event, Outcome, Status};
use crate::client::{log, mask};
use crate::config::Decision;
use crate::decide::input::path_text;
use crate::disk::AtPath;
use crate::harness::headless::{Launch, Progress, RUN_VARIABLE};
use crate::plan::FilesAllowed;
use crate::process::Group;
use crate::version::Version;

const REHEARSAL_TIME: Duration = Duration::from_secs(60);

impl Runner<'_> {
    /// Starts the harness with nothing allowed, until the hook fires.
    pub(super) fn rehearse(&mut self) -> Result<(), Stop> {
        let prompt = if self.ready.harness.approves_all() {
            "Run `echo ready`. If you may not, search this folder for that word. Change nothing.\n"
        } else {
            "Answer with the word ready, and use no tool.\n"
        };
        self.drive("rehearsal", prompt, None)
    }

    /// `folder` is the attempt's, in the record. Only a rehearsal has no `files_allowed`.
    pub(super) fn drive(
        &mut self,
        folder: &str,
        prompt: &str,
        files_allowed: Option<&FilesAllowed>,
    ) -> Result<(), Stop> {
        let (harness, is_rehearsal) = (self.ready.harness, files_allowed.is_none());
        let awaits_call = is_rehearsal && harness.approves_all();
        let turns_left = self.options.max_turns.map(|most| most.saturating_sub(self.outcome.turns));
        let brief = Brief {
            version: Version,
            root: self.repo.root.clone(),
            files_allowed: files_allowed.cloned().unwrap_or_default(),
            tools: self.tools(),
            turns_left: if is_rehearsal { Some(0) } else { turns_left },
        };
        let mut posted = Posted::new(self.machine, &brief)?;
        let mut input = self.record.write(&format!("{folder}/prompt.md"), prompt)?;
        if let Some(line) = harness.wrap_prompt(prompt) {
            input = self.record.write(&format!("{folder}/prompt.jsonl"), format!("{line}\n"))?;
        }
        let (stdout, printed) = self.record.create(&format!("{folder}/agent.jsonl"))?;
        let (stderr, complaints) = self.record.create(&format!("{folder}/agent.stderr"))?;
        let mut command = self.command(&posted.id, is_rehearsal)?;
        // Files, not pipes: nothing can block, and no stray process can hold the run open.
        command.stdin(File::open(&input).at("open", &input)?).stdout(stdout).stderr(stderr);
        let mut group = Group::spawn(&mut command).at("start", &self.ready.program)?;

        let (mut lines, began) = (Lines::open(&printed)?, Instant::now());
        let mut watch = Watch { is_strict: harness.approves_all(), ..Watch::default() };
        let ended = loop {
            // In this order, the journal has every call that the output speaks of.
            let exit = group.status().at("wait for", &self.ready.program)?;
            let lines: Vec<Value> = lines.read()?;
            let entries: Vec<Entry> = posted.journal.read()?;
            let is_awaited = |entry: &Entry| !awaits_call || matches!(entry, Entry::Called { .. });
            if is_rehearsal && entries.iter().any(is_awaited) {
                break Ok(None);
            }
            let progress = lines.iter().flat_map(|line| harness.read(line)).filter(|progress| {
                // What the model says of a rehearsal is no part of the run's answer.
                !(awaits_call && matches!(progress, Progress::Message(_) | Progress::Piece(_)))
            });
            let followed = watch.follow(entries, progress, &mut self.record, &mut self.outcome);
            match followed.and_then(|()| if exit.is_some() { Ok(()) } else { self.tick() }) {
                Ok(()) if is_rehearsal && began.elapsed() > REHEARSAL_TIME => {
                    break Err(if awaits_call { no_call() } else { unguarded() });
                }
                Ok(()) if exit.is_none() => {}
                ended => break ended.map(|()| exit),
            }
        };
        drop(posted);
        // An unguarded agent gets no time for another call.
        if ended.as_ref().is_err_and(|stop| stop.status == Status::Unguarded) {
            drop(group);
        } else {
            group.stop();
        }
        watch.end_message(&mut self.record, &mut self.outcome);
        self.record.write(&format!("{folder}/reply.md"), &watch.reply)?;
        match ended? {
            Some(exit) => {
                watch.judge_exit(exit, record::excerpt(&complaints)?)?;
                if awaits_call { Err(no_call()) } else { Ok(()) }
            }
            None => Ok(()),
        }
    }

    /// Where the harness would ask about nothing, fetches and MCP tools have to be named.
    fn tools(&self) -> Tools {
        let mut tools = self.options.tools.clone();
        if self.ready.harness.approves_all() && tools.allowed.is_empty() {
            tools.disallowed.extend(["fetch", "mcp"].map(str::to_owned));
        }
        tools
    }

    fn command(&self, attempt: &str, is_rehearsal: bool) -> Result<Command, Stop> {
        let spent = self.outcome.cost_usd.unwrap_or_default();
        let max_cost = self.options.max_cost.map(|most| most - spent);
        if max_cost.is_some_and(|left| left <= 0.0) {
            return Err(over_budget());
        }
        let root = path_text(&self.repo.root);
        let launch = Launch { root: &root, model: self.options.model, max_cost, is_rehearsal };
        let mut command = self.in_repo(Command::new(&self.ready.program));
        command.args(self.ready.harness.arguments(&launch));
        command.env(RUN_VARIABLE, attempt).env(self.ready.harness.run_variable(), attempt);
        Ok(command)
    }
}

/// Holds what the harness says it did against what the hook has heard.
#[derive(Default)]
struct Watch {
    has_fired: bool,
    /// A read, or a second report of one call, is no pass.
    is_strict: bool,
    /// Calls that the hook let through, less the commands and edits that have run.
    passes: usize,
    untold: VecDeque<Call>,
    /// By their ids, each call's tool and whether it acts.
    open: HashMap<String, (String, bool)>,
    message: String,
    reply: String,
    failure: Option<String>,
}

impl Watch {
    fn follow(
        &mut self,
        entries: Vec<Entry>,
        mut progress: impl Iterator<Item = Progress>,
        record: &mut Record<'_>,
        outcome: &mut Outcome,
    ) -> Result<(), Stop> {
        let mut is_out_of_turns = false;
        for entry in entries {
            self.has_fired = true;
            if let Entry::Called { call, is_repeat, is_over_limit, .. } = entry {
                is_out_of_turns |= is_over_limit;
                let is_act = !is_repeat && ["shell", "write"].contains(&call.kind.as_str());
                let is_pass = call.decision == Decision::Allow && (is_act || !self.is_strict);
                self.passes += usize::from(is_pass);
                outcome.turns += u32::from(!is_repeat && !is_over_limit);
                outcome.denied += u32::from(!is_repeat && call.decision == Decision::Deny);
                self.untold.extend((!is_repeat).then_some(call));
            }
        }
        let followed = progress.try_for_each(|progress| self.take(progress, record, outcome));
        self.untold.drain(..).for_each(|call| record.tell(Event::ToolCall(call)));
        match followed {
            Ok(()) if is_out_of_turns => {
                Err(Stop::new(Status::MaxTurns, "the agent has used up `--max-turns`"))
            }
            followed => followed,
        }
    }

    fn take(
        &mut self,
        progress: Progress,
        record: &mut Record<'_>,
        outcome: &mut Outcome,
    ) -> Result<(), Stop> {
        if !matches!(progress, Progress::Piece(_)) {
            self.end_message(record, outcome);
        }
        match progress {
            Progress::Failed(cause) => self.failure = Some(cause),
            Progress::Cost(dollars) => *outcome.cost_usd.get_or_insert_default() += dollars,
            Progress::OverBudget => return Err(over_budget()),
            _ if !self.has_fired => return Err(unguarded()),
            Progress::Started => {}
            Progress::Piece(text) => self.message += &text,
            Progress::Message(text) => {
                // It has got over whatever went wrong before.
                (self.message, self.failure) = (text, None);
                self.end_message(record, outcome);
            }
            Progress::ToolCalled { id, tool, acts } => drop(self.open.insert(id, (tool, acts))),
            Progress::ToolEnded { id, is_ok, output } => {
                let (tool, acts) = self.open.remove(&id).unwrap_or_default();
                if acts && is_ok {
                    let cause =
                        format!("`{tool}` ran although Tempa's hook had not let it through");
                    let left = self.passes.checked_sub(1);
                    self.passes = left.ok_or(Stop::new(Status::Unguarded, cause))?;
                }
                self.untold.drain(..).for_each(|call| record.tell(Event::ToolCall(call)));
                let output = log::shortened(&output, mask::secrets);
                record.tell(Event::ToolResult { tool, ok: is_ok, output });
            }
        }
        Ok(())
    }

    fn end_message(&mut self, record: &mut Record<'_>, outcome: &mut Outcome) {
        let text = std::mem::take(&mut self.message).trim().to_owned();
        if !text.is_empty() {
            self.reply.extend([&text, "\n\n"]);
            outcome.summary.clone_from(&text);
            record.tell(Event::Message { text });
        }
    }

    fn judge_exit(self, exit: ExitStatus, complaints: String) -> Result<(), Stop> {
        if exit.success() && self.failure.is_none() {
            return if self.has_fired { Ok(()) } else { Err(unguarded()) };
        }
        let cause = self.failure.filter(|cause| !cause.is_empty()).unwrap_or(complaints);
        let cause = log::shortened(&cause, mask::secrets);
        Err(Stop::new(Status::AgentFailed, format!("the agent failed ({exit}): {cause}")))
    }
}

fn unguarded() -> Stop {
    Stop::new(Status::Unguarded, "Tempa's hook did not report from the agent, so it was stopped")
}

fn no_call() -> Stop {
    Stop::new(Status::Unguarded, "Tempa's hook heard of no tool call in the agent's rehearsal")
}

fn over_budget() -> Stop {
    Stop::new(Status::MaxCost, "the agent has used up `--max-cost`")
}
