//! The fix for each way in which a plan or a run fails.

use tempa::client::run::{Outcome, RunError, Status};
use tempa::config::closest;
use tempa::harness;
use tempa::plan::PlanFileError;

use crate::failure::Failure;

/// `None` after a success.
pub fn after(outcome: Outcome) -> Option<Failure> {
    let first = match outcome.status {
        Status::Success => return None,
        Status::ChecksFailed => {
            "read the last `errors.md` in the record, and mend the plan or the code"
        }
        Status::OutOfScope => "undo that change, or allow it",
        Status::Unguarded => {
            "run `tempa doctor`, and `tempa setup --yes` if the hook is an older Tempa"
        }
        Status::AgentFailed => "check that the agent works by itself in this repo",
        Status::MaxTurns | Status::MaxTime | Status::MaxCost => "raise the limit if need be",
        Status::Interrupted => "look at what has changed so far",
        Status::Error | Status::Refused => "put that right",
    };
    let fix = format!("{first}; then go on with `--resume`");
    Some(Failure::new(outcome.error.unwrap_or_default(), fix))
}

impl From<RunError> for Failure {
    fn from(error: RunError) -> Self {
        let fix = match error {
            RunError::NotARepo(_) => "run this in a repo, or name one with `--repo`".into(),
            RunError::Nested => "do the work in the run that is under way".into(),
            RunError::Busy => "wait for it, or use another worktree".into(),
            RunError::NoHarness | RunError::NotInstalled(_) => {
                let known = harness::ALL.map(|harness| harness.about().id).join(", ");
                format!("install one of {known}, and connect it with `tempa setup --yes`")
            }
            RunError::NotGuarded { ref check, .. } => check.fix.clone().unwrap_or_default(),
            RunError::NoCost(_) => "limit the run with `--max-turns` or `--max-time`".into(),
            RunError::NothingToResume | RunError::DamagedState(_) => {
                "start anew, without `--resume`".into()
            }
            RunError::StillChanged { ref patch, .. } => format!(
                "undo that with `git apply -R {}` in the repo's root, or keep it with `--accept-changes`",
                patch.display()
            ),
            RunError::Git(_) => "put right what git reports, then run this again".into(),
            RunError::Plan(error) => return error.into(),
            RunError::Client(error) => return error.into(),
            RunError::Disk(error) => return error.into(),
        };
        Self::new(error, fix)
    }
}

impl From<PlanFileError> for Failure {
    fn from(error: PlanFileError) -> Self {
        match error {
            PlanFileError::Malformed { ref mistake, .. } => Self::new(&error, &mistake.fix),
            PlanFileError::BadName { ref fix, .. } => Self::usage(&error, fix),
            PlanFileError::NoSuchPlan { ref name, ref known } => {
                let fix = match closest(name, known.iter().map(String::as_str)) {
                    Some(meant) => format!("write `{meant}`"),
                    None if known.is_empty() => "make one with `tempa plan compile FILE.md`".into(),
                    None => format!("name one of {}", known.join(", ")),
                };
                Self::usage(&error, fix)
            }
            PlanFileError::NoOutline(_) => Self::usage(error, "name a Markdown file"),
            PlanFileError::NoChecks => Self::new(error, "run `tempa plan init`"),
            PlanFileError::Edited(_) => Self::new(
                error,
                "make the change in the plan itself, or replace it with `--force`; nothing was written",
            ),
            PlanFileError::Disk(error) => error.into(),
        }
    }
}
