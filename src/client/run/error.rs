//! Why a run does not start, and why one ends early.

use std::path::PathBuf;

use super::Status;
use crate::client::ClientError;
use crate::disk::DiskError;
use crate::git::{CommandError, StateError};
use crate::harness::Check;
use crate::plan::PlanFileError;

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("{} is in no git repo, so what an agent changes there could not be checked", .0.display())]
    NotARepo(PathBuf),
    #[error("an agent in an unattended run cannot start another run")]
    Nested,
    #[error("another run is under way in this working tree")]
    Busy,
    #[error("no coding agent that Tempa knows is on the PATH")]
    NoHarness,
    #[error("`{0}` is not on the PATH")]
    NotInstalled(&'static str),
    #[error("{harness} would run unguarded. {}: {}", check.name, check.detail)]
    NotGuarded { harness: &'static str, check: Box<Check> },
    #[error("{0} does not report what it costs, so `--max-cost` would not hold")]
    NoCost(&'static str),
    #[error("there is no unfinished run to resume")]
    NothingToResume,
    #[error("the state of the last run cannot be read: {0}")]
    DamagedState(ClientError),
    #[error("these are outside the step's `files_allowed`, and still changed: {paths}")]
    StillChanged { paths: String, patch: PathBuf },
    #[error(transparent)]
    Plan(#[from] PlanFileError),
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error(transparent)]
    Git(#[from] CommandError),
    #[error(transparent)]
    Disk(#[from] DiskError),
}

impl From<StateError> for RunError {
    fn from(error: StateError) -> Self {
        match error {
            StateError::Git(error) => error.into(),
            StateError::Disk(error) => error.into(),
        }
    }
}

/// Ends a run that has begun.
#[derive(Debug)]
pub(super) struct Stop {
    pub status: Status,
    pub cause: String,
}

impl Stop {
    pub fn new(status: Status, cause: impl Into<String>) -> Self {
        Self { status, cause: cause.into() }
    }
}

impl<E: Into<RunError>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::new(Status::Error, error.into().to_string())
    }
}
