//! Brings a repo's rendered files in line with its profile, and takes them back.

mod repos;
mod synced;

use std::path::Path;

pub(super) use repos::FILE as REPOS_FILE;
pub use repos::rendered_repos;
pub use synced::Synced;

use self::repos::RenderedRepos;
use self::synced::Renders;
use super::events::Reporter;
use super::source::Source;
use super::store::Lock;
use super::{ClientError, connect, plane, telemetry};
use crate::files::{Change, Outcome, Plan, Request, Scope, Wanted};
use crate::git::Repo;
use crate::harness::{self, Content, Harness};
use crate::machine::Machine;

/// What a sync is asked to do. Harnesses that were rendered into the repo before are kept current too.
#[derive(Clone, Copy, Default)]
pub struct Job<'a> {
    /// With none, those that are connected here, or else the default one.
    pub harnesses: &'a [&'static dyn Harness],
    /// Harnesses to take out of the repo. Then none is added unless it is named.
    pub remove: &'a [&'static dyn Harness],
    /// Whether naming a harness allows its user-level rules to be written. A connected one's always are.
    pub has_consent: bool,
    /// Whether to ask the control plane first, if there is one.
    pub fetches: bool,
    /// Whether a person asked for it, and not a hook.
    pub is_by_hand: bool,
    pub dry_run: bool,
}

impl<'a> Job<'a> {
    pub fn of(harnesses: &'a [&'static dyn Harness]) -> Self {
        Self { harnesses, has_consent: true, ..Self::default() }
    }
}

pub fn sync(machine: &Machine, dir: &Path, job: Job<'_>) -> Result<Synced, ClientError> {
    let repo = machine.repo_around(dir);
    let repo_key = repo.as_ref().and_then(Repo::key);
    let (connection, unfetched) = match job.fetches.then(|| plane::sync(machine, repo_key.as_ref()))
    {
        Some(Err(error)) => (None, Some(error)),
        fetched => (fetched.and_then(Result::ok).flatten(), None),
    };
    let found = Source::current(machine, repo_key.as_ref()).and_then(|mut source| {
        let lock = Lock::files(machine)?;
        Ok((source.refresh(machine, &lock, job.dry_run)?, source, lock))
    });
    let (refreshed, source, lock) = match found {
        Ok(found) => found,
        Err(error) => return Err(unfetched.unwrap_or(error)),
    };
    let profile = refreshed.bundle.profile(repo_key.as_ref())?;
    let (tenant, node, lists_repo) =
        (profile.header().claims.tenant.clone(), profile.node()?, profile.lists_repo);
    let content = Content::of(&profile, machine.now.as_second())?;
    let (rendered, changes) = repo
        .as_ref()
        .map(|repo| render_into(machine, repo, &content, job))
        .transpose()?
        .unwrap_or_default();
    let occasion = telemetry::Occasion { is_by_hand: job.is_by_hand, dry_run: job.dry_run };
    let aligned = telemetry::align_locked(machine, repo_key.as_ref(), &lock, occasion);
    drop(lock);
    let mut notices = plane::status::notices(machine, source.plane(), &profile);
    notices.extend(
        aligned.as_ref().err().map(|error| {
            format!("The harnesses' telemetry settings were left as they are: {error}.")
        }),
    );
    if !job.dry_run {
        if let Some(reporter) = Reporter::with_profile(machine, source.plane(), &profile) {
            reporter.rendered(machine, &changes);
        }
        let unsent =
            connection.and_then(|connection| plane::send_events(machine, &connection).err());
        notices.extend(unsent.map(|error| format!("Some events wait for the next sync: {error}.")));
    }
    let config_version =
        profile.header().claims.served.as_ref().map(|served| served.config_version);
    let has_tiers = profile.guardrails.tiers.is_some();
    let (rebuilt, warnings, stale) =
        (refreshed.rebuilt, refreshed.warnings, refreshed.stale.or(unfetched));
    Ok(Synced {
        source,
        config_version,
        notices,
        tenant,
        node,
        repo,
        repo_key,
        lists_repo,
        has_tiers,
        rebuilt,
        warnings,
        stale,
        content,
        rendered,
        changes,
        telemetry: aligned.unwrap_or_default(),
    })
}

fn render_into(
    machine: &Machine,
    repo: &Repo,
    content: &Content,
    job: Job<'_>,
) -> Result<(Renders, Vec<Change>), ClientError> {
    let connected = connect::connected(machine);
    let mut chosen = if job.harnesses.is_empty() && job.remove.is_empty() {
        connected.clone()
    } else {
        job.harnesses.to_vec()
    };
    if chosen.is_empty() && job.remove.is_empty() && rendered_in(repo).next().is_none() {
        chosen.push(harness::DEFAULT);
    }
    chosen.extend(rendered_in(repo).filter(|harness| !job.remove.contains(harness)));
    let rendered = harness::render_all(machine, &repo.root, content, &chosen)?;

    let in_repo = rendered.iter().map(|(harness, rendered)| Request {
        owner: harness.owner(),
        wanted: Some(&rendered.wanted),
    });
    let in_repo: Vec<_> = in_repo
        .chain(job.remove.iter().map(|harness| Request { owner: harness.owner(), wanted: None }))
        .collect();
    let manifests = connect::manifests_dir(machine);
    let user = Scope::User(&manifests);
    let may_write = |harness: &&'static dyn Harness| {
        connected.contains(harness)
            || (job.has_consent && job.harnesses.contains(harness))
            || user.has(harness.rules_owner())
    };
    let for_user: Vec<_> = rendered
        .iter()
        .filter(|(harness, _)| may_write(harness))
        .map(|(harness, rendered)| Request {
            owner: harness.rules_owner(),
            wanted: Some(&rendered.user_rules).filter(|rules| **rules != Wanted::default()),
        })
        .collect();

    let plans = [
        Plan::new(Scope::Repo(repo), &content.origin, &in_repo)?,
        Plan::new(user, &content.origin, &for_user)?,
    ];
    if !job.dry_run {
        RenderedRepos::update(machine, |repos| repos.insert(repo.root.clone()))?;
        plans.iter().try_for_each(Plan::apply)?;
    }
    let changes = plans.into_iter().flat_map(|plan| plan.changes).collect();
    Ok((rendered, changes))
}

/// Removes what Tempa rendered into `repo` for `harnesses` and nobody has changed since. Only
/// where others stay does it need the profile, to give them what they shared.
pub fn clean(
    machine: &Machine,
    repo: &Repo,
    harnesses: &[&'static dyn Harness],
    dry_run: bool,
) -> Result<Vec<Change>, ClientError> {
    if rendered_in(repo).any(|harness| !harnesses.contains(&harness)) {
        let mut changes =
            sync(machine, &repo.root, Job { remove: harnesses, dry_run, ..Job::default() })?
                .changes;
        changes.retain(|change| change.outcome != Outcome::Unchanged);
        return Ok(changes);
    }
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

pub(super) fn rendered_in(repo: &Repo) -> impl Iterator<Item = &'static dyn Harness> {
    harness::ALL.into_iter().filter(|harness| Scope::Repo(repo).has(harness.owner()))
}
