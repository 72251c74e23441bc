//! Opts a repo in to Tempa in GitHub's Copilot cloud agent, through a branch that a person merges.
//!
//! The branch holds the hook, the binary and a bundle with that repo's node alone. The working
//! tree, the index and `HEAD` stay as they are.

mod binary;
mod branch;
mod error;
mod github;

use std::path::Path;

use serde::Serialize;

use self::binary::Binary;
use self::branch::{Branches, Proposal};
pub use self::error::CloudError;
use self::github::GitHub;
pub use self::github::PullRequest;
use super::ClientError;
use super::source::{self, Source};
use super::store::Lock;
use crate::config::{Decision, Guardrails, RepoKey};
use crate::harness::Content;
use crate::harness::copilot_cloud::Contents;
use crate::machine::Machine;
use crate::profile::{Bundle, Claims};
use crate::publish::BUNDLE_ISSUER;
use crate::quote;

pub const DEFAULT_BRANCH: &str = "tempa/cloud-agent";

pub struct Request<'a> {
    pub dir: &'a Path,
    /// With none, the remote's default branch.
    pub base: Option<&'a str>,
    pub branch: &'a str,
    /// With none, the running binary.
    pub cli: Option<&'a Path>,
    /// Without it the remote is not contacted at all.
    pub push: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// The base branch has these files already.
    UpToDate,
    /// The branch has them already, and waits to be merged.
    Unchanged,
    Committed,
    Pushed,
}

#[derive(Debug, Serialize)]
pub struct Enabled {
    pub status: Status,
    pub repo: RepoKey,
    /// The tenant and node, as `tenant/node`.
    pub profile: String,
    pub remote: String,
    pub base: String,
    pub branch: String,
    /// The commit that holds the files.
    pub commit: String,
    pub pull_request: Option<PullRequest>,
    pub compare_url: String,
    pub warnings: Vec<String>,
}

pub fn enable(machine: &Machine, request: &Request<'_>) -> Result<Enabled, CloudError> {
    let repo =
        machine.repo_around(request.dir).ok_or_else(|| CloudError::NotARepo(request.dir.into()))?;
    let github = GitHub::of(&repo)?;
    let binary = Binary::read(machine, request.cli)?;
    let mut warnings = Vec::from_iter(binary.caveat());
    let (profile, contents) = snapshot(machine, &github.key, binary.bytes)?;
    let contents = contents.ok_or_else(|| CloudError::NoGuardrails(profile.clone()))?;
    github::require_size("the bundle", contents.bundle.len() as u64)?;

    let branches = Branches::find(&repo, &github.remote, request)?;
    // A push publishes the profile before anyone has reviewed it, and cannot be taken back.
    let may_push = || {
        let is_public = github.is_known_public(machine);
        warnings.extend(is_public.then(|| {
            format!(
                "{} is public, so nothing was pushed. To show everyone the standards, skills and policies of {profile}: git push {} {}",
                github.key,
                quote::sh(&github.remote),
                quote::sh(request.branch)
            )
        }));
        !is_public
    };
    let Proposal { status, commit, title } =
        branches.propose(&contents.into_files(), &profile, may_push)?;
    let pull_request = match status {
        Status::Pushed => github
            .open_pull_request(machine, &branches.base, request.branch, title)
            .unwrap_or_else(|cause| {
                warnings.push(format!("`gh` could not open the pull request: {cause}"));
                None
            }),
        _ => None,
    };
    Ok(Enabled {
        status,
        profile,
        commit,
        pull_request,
        warnings,
        compare_url: github.compare_url(&branches.base, request.branch),
        branch: request.branch.to_owned(),
        base: branches.base,
        repo: github.key,
        remote: github.remote,
    })
}

/// The name of the repo's profile as it is now, and what to commit, unless it would enforce nothing.
fn snapshot(
    machine: &Machine,
    repo: &RepoKey,
    binary: Vec<u8>,
) -> Result<(String, Option<Contents>), ClientError> {
    let (bytes, bundle) = match Source::current(machine, Some(repo))? {
        Source::Plane(plane) => plane.fetch_bundle(machine)?,
        mut source => {
            let lock = Lock::files(machine)?;
            let refreshed = source.refresh(machine, &lock, false)?;
            // The last good profile keeps a machine working, but is not what anyone means to publish.
            refreshed.stale.map_or(Ok(()), Err)?;
            let key = source::signing_key(machine)?;
            let claims = Claims { issuer: BUNDLE_ISSUER.into(), ..Claims::default() };
            let bytes = refreshed.bundle.extract(Some(repo), None, claims, &key)?;
            (bytes.clone(), Bundle::from_bytes(bytes, &[key.public()])?)
        }
    };
    let profile = bundle.profile(None)?;
    let content = Content::of(&profile, machine.now.as_second())?;
    let standards = content.standards_text(|_| true)?;
    let contents = Contents { binary, bundle: bytes, key: bundle.header.key, standards };
    Ok((content.origin, has_rules(&profile.guardrails).then_some(contents)))
}

fn has_rules(guardrails: &Guardrails) -> bool {
    !guardrails.policies.is_empty()
        || !guardrails.permissions.is_empty()
        || guardrails.default_decision.observed != Decision::Allow
}
