//! The list of repos that Tempa has rendered into, from which `clean --all` and `uninstall` work.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::client::{ClientError, store};
use crate::machine::Machine;
use crate::version::Version;

pub const FILE: &str = "rendered-repos.json";

/// The roots of the repos that Tempa remembers rendering into.
pub fn rendered_repos(machine: &Machine) -> BTreeSet<PathBuf> {
    RenderedRepos::load(machine).repos
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct RenderedRepos {
    version: Version<1>,
    repos: BTreeSet<PathBuf>,
}

impl RenderedRepos {
    fn path(machine: &Machine) -> PathBuf {
        machine.tempa_home.join(FILE)
    }

    /// A damaged list stops no sync, and each repo joins the new one at its next.
    fn load(machine: &Machine) -> Self {
        store::load(&Self::path(machine)).ok().flatten().unwrap_or_default()
    }

    /// `change` says whether it changed anything.
    pub fn update(
        machine: &Machine,
        change: impl FnOnce(&mut BTreeSet<PathBuf>) -> bool,
    ) -> Result<(), ClientError> {
        let mut list = Self::load(machine);
        if change(&mut list.repos) { store::save(&Self::path(machine), &list) } else { Ok(()) }
    }
}
