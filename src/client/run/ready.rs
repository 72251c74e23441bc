//! Finds a harness that can run unattended with Tempa's hook in place.

use std::path::PathBuf;

use super::RunError;
use crate::client::doctor;
use crate::git::Repo;
use crate::harness::{self, Harness, Status};
use crate::machine::Machine;

pub struct Ready {
    pub harness: &'static dyn Harness,
    pub program: PathBuf,
}

impl Ready {
    /// The one that is `named`, or else the first. If none is ready, says why the first is not.
    pub fn find(
        machine: &Machine,
        repo: &Repo,
        named: Option<&'static dyn Harness>,
    ) -> Result<Self, RunError> {
        if let Some(harness) = named {
            return Self::check(machine, repo, harness);
        }
        let mut first = None;
        for harness in harness::ALL {
            match Self::check(machine, repo, harness) {
                Ok(ready) => return Ok(ready),
                Err(RunError::NotInstalled(_)) => {}
                Err(error) => first = first.or(Some(error)),
            }
        }
        Err(first.unwrap_or(RunError::NoHarness))
    }

    fn check(
        machine: &Machine,
        repo: &Repo,
        harness: &'static dyn Harness,
    ) -> Result<Self, RunError> {
        let about = harness.about();
        let program = machine.on_path(about.program).into_iter().next();
        let program = program.ok_or(RunError::NotInstalled(about.program))?;
        let checks = doctor::check_hooks(machine, harness, &repo.root, Some(repo), None);
        match checks.into_iter().find(|check| check.status == Status::Fail) {
            Some(check) => Err(RunError::NotGuarded { harness: about.name, check: check.into() }),
            None => Ok(Self { harness, program }),
        }
    }
}
