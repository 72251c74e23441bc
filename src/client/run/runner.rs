//! Takes a plan through its steps: attempt, look at the diff, check, and again if a check fails.

use std::process::Command;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::error::Stop;
use super::fence::Pinned;
use super::ready::Ready;
use super::record::Record;
use super::state::{Current, Desk, State};
use super::{Event, Options, Outcome, RunError, Status, Task, prompt};
use crate::client::Workspace;
use crate::client::guard::Guard;
use crate::client::sync::{self, Job};
use crate::decide::input::path_text;
use crate::git::{Repo, States};
use crate::harness::{self, headless::RUN_VARIABLE};
use crate::machine::Machine;
use crate::plan::{Checks, Plan, PlanFileError, PlanFolder, Step};
use crate::version::Version;

/// How often a failed check is fed back.
const RETRIES: u32 = 3;
const POLL: Duration = Duration::from_millis(5);

pub struct Runner<'a> {
    pub machine: &'a Machine,
    pub repo: &'a Repo,
    pub options: &'a Options<'a>,
    pub ready: Ready,
    pub plan: Plan,
    pub checks: Checks,
    pub pinned: Vec<Pinned>,
    pub has_sandbox: bool,
    pub desk: Desk,
    pub state: State,
    pub states: States<'a>,
    pub record: Record<'a>,
    pub outcome: Outcome,
    began: Instant,
}

impl<'a> Runner<'a> {
    pub fn prepare(
        machine: &'a Machine,
        repo: &'a Repo,
        task: Task,
        options: &'a Options<'a>,
        listener: &'a mut dyn FnMut(&Event),
    ) -> Result<Self, RunError> {
        if (machine.variables)(RUN_VARIABLE).is_some() {
            return Err(RunError::Nested);
        }
        let folder = PlanFolder::of(&repo.root);
        let name = if let Task::Plan(name) = &task { name.clone() } else { String::new() };
        let desk = Desk::open(machine, repo, &name)?;
        let mut state = if options.resume { desk.load()? } else { State::default() };
        let (plan, checks, pinned) = read_task(&folder, task, &mut state)?;

        let named = options.harness.or_else(|| harness::by_id(&state.harness));
        let ready = Ready::find(machine, repo, named)?;
        if options.max_cost.is_some() && !ready.harness.limits_cost() {
            return Err(RunError::NoCost(ready.harness.about().name));
        }
        let workspace = Workspace::around(machine, &repo.root);
        Guard::for_hook(machine, &workspace)?.profile(&workspace)?;
        // Now, so that rendered files are not taken for the agent's. The hook reports a failure.
        let _ = sync::sync(machine, &repo.root, Job::of(&[ready.harness]));

        if !options.resume {
            desk.clear()?;
            let name = if name.is_empty() { "prompt" } else { &name };
            state.run = Record::new_name(&folder.runs(), name, machine.now);
        }
        state.harness = ready.harness.about().id.to_owned();
        let mut runner = Self {
            states: States::open(repo, &desk.folder)?,
            record: Record::open(folder.runs().join(&state.run), listener)?,
            has_sandbox: crate::sandbox::is_available(true),
            outcome: Outcome::default(),
            began: Instant::now(),
            machine,
            repo,
            options,
            ready,
            plan,
            checks,
            pinned,
            desk,
            state,
        };
        runner.settle_last_attempt()?;
        Ok(runner)
    }

    pub fn run(mut self) -> Outcome {
        let ended = self.steps().and_then(|()| Ok(self.desk.clear()?));
        let mut outcome = std::mem::take(&mut self.outcome);
        (outcome.status, outcome.error) = match ended {
            Ok(()) => (Status::Success, None),
            Err(Stop { status, cause }) => (status, Some(cause)),
        };
        outcome.steps = self.plan.steps.len();
        outcome.steps_done = self.plan.steps.iter().filter(|it| self.state.has_done(it)).count();
        outcome.files_changed = self.state.files_changed;
        outcome.duration_ms = self.began.elapsed().as_millis();
        outcome.folder = Some(self.record.folder.clone());
        self.record.tell(Event::Result(outcome.clone()));
        outcome
    }

    fn steps(&mut self) -> Result<(), Stop> {
        self.record.tell(Event::Session {
            version: Version,
            run: self.state.run.clone(),
            harness: self.ready.harness.about().id,
            model: self.options.model.map(str::to_owned),
            resumed: self.options.resume,
            folder: self.record.folder.clone(),
        });
        if self.checks.each().next().is_none() {
            self.record.note("This run has no checks.");
        } else if !self.has_sandbox {
            self.record.note("This machine has no sandbox, so the checks run without one.");
        }
        self.desk.save(&self.state)?;
        // On resuming too, since the developer may have worked in the meantime.
        let (committed, now) = (self.states.committed()?, self.states.now()?);
        let paths = self.states.changed(&committed, &now)?;
        let patch = self.states.patch(&committed, &now, &paths)?;
        self.record.write(&self.record.next_uncommitted(), patch)?;
        if self.ready.harness.needs_rehearsal() {
            self.rehearse()?;
        }
        for step in self.plan.steps.clone() {
            if !self.state.has_done(&step) {
                self.step(&step)?;
            }
        }
        Ok(())
    }

    fn step(&mut self, step: &Step) -> Result<(), Stop> {
        let start = match self.state.current.as_ref().filter(|current| current.step == step.id) {
            Some(current) => current.start.clone(),
            None => {
                let current = Current { step: step.id, start: self.states.now()?, failure: None };
                self.state.current.insert(current).start.clone()
            }
        };
        let attempted = self.attempts(step);

        // A step that failed has its patch too.
        let now = self.states.now()?;
        let mut changed = self.states.changed(&start, &now)?;
        changed.retain(|path| step.files_allowed.allows(path));
        let patch = self.states.patch(&start, &now, &changed)?;
        let patch = self.record.write(&format!("step-{}.patch", step.id), patch)?;
        let strays = self.state.unsettled.iter().flat_map(|it| it.strays.iter().flatten());
        self.state.files_changed.extend(changed.iter().chain(strays).cloned());
        if attempted.is_ok() {
            self.state.done.push(step.clone());
            self.state.current = None;
        }
        self.desk.save(&self.state)?;
        attempted?;
        self.record.tell(Event::StepDone { step: step.id, files_changed: changed, patch });
        Ok(())
    }

    fn attempts(&mut self, step: &Step) -> Result<(), Stop> {
        for _ in 0..=RETRIES {
            self.tick()?;
            let (attempt, folder) = self.record.next_attempt(step.id);
            self.record.tell(Event::Attempt { step: step.id, attempt, title: prompt::title(step) });
            let failure = self.state.current.as_ref().and_then(|it| it.failure.as_deref());
            let prompt = prompt::for_attempt(&self.plan, step, &self.checks, failure);
            let work =
                |runner: &mut Self| runner.drive(&folder, &prompt, Some(&step.files_allowed));
            let checked = self
                .fenced(step, &folder, work)
                .and_then(|tree| self.fenced_check(step, &folder, &tree));
            let error = match &checked {
                Ok(None) => return Ok(()),
                Ok(Some(cause)) | Err(Stop { cause, .. }) => cause,
            };
            self.record.write(&format!("{folder}/errors.md"), format!("{error}\n"))?;
            let failure = checked?;
            self.state.current.iter_mut().for_each(|it| it.failure.clone_from(&failure));
        }
        let cause = format!("step {} still fails a check after {RETRIES} retries", step.id);
        Err(Stop::new(Status::ChecksFailed, cause))
    }

    /// Waits a moment, and ends the run if it was interrupted or its time is up.
    pub fn tick(&self) -> Result<(), Stop> {
        std::thread::sleep(POLL);
        if self.options.interrupted.load(Ordering::Relaxed) {
            Err(Stop::new(Status::Interrupted, "the run was interrupted"))
        } else if self.began.elapsed() > self.options.max_time {
            Err(Stop::new(Status::MaxTime, "the run has used up `--max-time`"))
        } else {
            Ok(())
        }
    }

    pub fn in_repo(&self, mut command: Command) -> Command {
        // `cmd` cannot start in a path of the form that Windows calls canonical.
        let root = &self.repo.root;
        let root = if cfg!(windows) { path_text(root).into() } else { root.clone() };
        command.env("PWD", &root).current_dir(root);
        command
    }
}

/// A prompt goes into the `state`, since no file holds it.
fn read_task(
    folder: &PlanFolder,
    task: Task,
    state: &mut State,
) -> Result<(Plan, Checks, Vec<Pinned>), RunError> {
    let mut pinned = Vec::from_iter(Pinned::read(folder.config())?);
    match task {
        Task::Plan(name) => {
            pinned.extend(Pinned::read(folder.plan_path(&name)?)?);
            let plan = folder.plan(&name)?;
            return Ok((plan, folder.checks()?.ok_or(PlanFileError::NoChecks)?, pinned));
        }
        Task::Prompt { text, files_allowed, skips_checks } => {
            state.prompt = Some(Plan::of_one_step(text, files_allowed));
            state.skips_checks = skips_checks;
        }
        Task::LastPrompt => {}
    }
    let checks = if state.skips_checks { None } else { folder.checks()? };
    Ok((state.prompt.clone().ok_or(RunError::NothingToResume)?, checks.unwrap_or_default(), pinned))
}
