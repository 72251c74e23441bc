//! Brings a repo's rendered files in line with its profile, and takes them back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::source::Source;
use super::store::{self, Lock, Version};
use super::{ClientError, connect};
use crate::config::{Issue, RepoKey};
use crate::files::{Change, Plan, Request, Scope};
use crate::git::Repo;
use crate::harness::{self, Content, Harness, Rendered};
use crate::machine::Machine;

pub struct Synced {
    pub config_dir: PathBuf,
    pub tenant: String,
    pub node: String,
    /// `None` outside git, where nothing is rendered.
    pub repo: Option<Repo>,
    pub repo_key: Option<RepoKey>,
    /// False when the repo gets the default node's profile.
    pub lists_repo: bool,
    pub rebuilt: bool,
    pub warnings: Vec<Issue>,
    /// Why the last good profile was used, if it was.
    pub stale: Option<ClientError>,
    pub content: Content,
    pub rendered: Vec<(&'static dyn Harness, Rendered)>,
    pub changes: Vec<Change>,
}

/// Renders for `named`, or with none for the harnesses connected here. Those rendered into this
/// repo before are kept current too.
pub fn sync(
    machine: &Machine,
    dir: &Path,
    named: &[&'static dyn Harness],
    dry_run: bool,
) -> Result<Synced, ClientError> {
    let mut source = Source::current(machine)?;
    let lock = Lock::files(machine)?;
    let refreshed = source.refresh(machine, &lock, dry_run)?;
    let repo = machine.repo_around(dir);
    let repo_key = repo.as_ref().and_then(Repo::key);
    let profile = refreshed.bundle.profile(repo_key.as_ref())?;
    let (tenant, node, content) =
        (profile.header().claims.tenant.clone(), profile.node()?, Content::of(&profile)?);

    let (mut rendered, mut changes) = (Vec::new(), Vec::new());
    if let Some(repo) = &repo {
        let mut chosen =
            if named.is_empty() { connect::connected(machine) } else { named.to_vec() };
        chosen.extend(rendered_in(repo));
        if chosen.is_empty() {
            chosen.push(harness::DEFAULT);
        }
        for harness in harness::ALL.into_iter().filter(|harness| chosen.contains(harness)) {
            rendered.push((harness, harness.render(&content)?));
        }
        let requests: Vec<_> = rendered
            .iter()
            .map(|(harness, rendered)| Request {
                owner: harness.owner(),
                wanted: Some(&rendered.wanted),
            })
            .collect();
        let plan = Plan::new(Scope::Repo(repo), &format!("{tenant}/{node}"), &requests)?;
        if !dry_run {
            RenderedRepos::update(machine, |repos| repos.insert(repo.root.clone()))?;
            plan.apply()?;
        }
        changes = plan.changes;
    }
    let lists_repo = profile.lists_repo;
    let (rebuilt, warnings, stale) = (refreshed.rebuilt, refreshed.warnings, refreshed.stale);
    Ok(Synced {
        config_dir: source.config_dir,
        tenant,
        node,
        repo,
        repo_key,
        lists_repo,
        rebuilt,
        warnings,
        stale,
        content,
        rendered,
        changes,
    })
}

/// Removes what Tempa rendered into `repo` and nobody has changed since. Needs no profile.
pub fn clean(machine: &Machine, repo: &Repo, dry_run: bool) -> Result<Vec<Change>, ClientError> {
    let _lock =
        (!dry_run && machine.tempa_home.exists()).then(|| Lock::files(machine)).transpose()?;
    let requests = harness::ALL.map(|harness| Request { owner: harness.owner(), wanted: None });
    let plan = Plan::new(Scope::Repo(repo), "", &requests)?;
    if !dry_run {
        plan.apply()?;
        if rendered_in(repo).next().is_none() {
            RenderedRepos::update(machine, |repos| repos.remove(&repo.root))?;
        }
    }
    Ok(plan.changes)
}

/// The repos that Tempa remembers rendering into, and that are still there.
pub fn rendered_repos(machine: &Machine) -> Result<Vec<Repo>, ClientError> {
    Ok(RenderedRepos::load(machine)?.repos.iter().filter_map(|root| Repo::at(root)).collect())
}

fn rendered_in(repo: &Repo) -> impl Iterator<Item = &'static dyn Harness> {
    harness::ALL.into_iter().filter(|harness| Scope::Repo(repo).has(harness.owner()))
}

#[derive(Default, Serialize, Deserialize)]
struct RenderedRepos {
    version: Version<1>,
    repos: BTreeSet<PathBuf>,
}

impl RenderedRepos {
    fn path(machine: &Machine) -> PathBuf {
        machine.tempa_home.join("rendered-repos.json")
    }

    fn load(machine: &Machine) -> Result<Self, ClientError> {
        Ok(store::load(&Self::path(machine))?.unwrap_or_default())
    }

    /// `change` says whether it changed anything.
    fn update(
        machine: &Machine,
        change: impl FnOnce(&mut BTreeSet<PathBuf>) -> bool,
    ) -> Result<(), ClientError> {
        let mut list = Self::load(machine)?;
        if change(&mut list.repos) { store::save(&Self::path(machine), &list) } else { Ok(()) }
    }
}
