//! Decides where the commit goes. A branch only ever moves forward, so nobody's commits are lost.

use super::{CloudError, Request, Status};
use crate::git::{Blob, Repo};

const FIRST_TITLE: &str = "Apply Tempa's guardrails to the Copilot cloud agent";
const REFRESH_TITLE: &str = "Refresh Tempa for the Copilot cloud agent";

/// The base, and the branch on both sides.
pub struct Branches<'a> {
    repo: &'a Repo,
    remote: &'a str,
    request: &'a Request<'a>,
    pub base: String,
    base_tip: String,
    local_tip: Option<String>,
    remote_tip: Option<String>,
}

pub struct Proposal {
    pub status: Status,
    pub commit: String,
    pub title: &'static str,
}

impl<'a> Branches<'a> {
    /// Starts from the remote's base, so that commits which are only local are never published.
    pub fn find(
        repo: &'a Repo,
        remote: &'a str,
        request: &'a Request<'a>,
    ) -> Result<Self, CloudError> {
        let branch = request.branch;
        for name in request.base.into_iter().chain([branch]) {
            if !repo.is_branch_name(name)? {
                return Err(CloudError::BadBranchName(name.to_owned()));
            }
        }
        let heads = request
            .push
            .then(|| repo.heads(remote))
            .transpose()
            .map_err(CloudError::Unreachable)?;
        let default = match heads.as_ref().and_then(|heads| heads.default.clone()) {
            None => repo.likely_default(remote)?,
            known => known,
        };
        let base = request.base.or(default.as_deref()).ok_or(CloudError::NoBase("HEAD".into()))?;
        if branch == base || default.as_deref() == Some(branch) {
            return Err(CloudError::NotASideBranch(branch.to_owned()));
        }
        let on_remote = |name: &str| {
            match &heads {
                Some(heads) if !heads.branches.contains(name) => return Ok(None),
                Some(_) => repo.fetch(remote, name).map_err(CloudError::Unreachable)?,
                None => {}
            }
            Ok::<_, CloudError>(repo.fetched_tip(remote, name)?)
        };
        let base_tip = match on_remote(base)? {
            None if !request.push => repo.local_tip(base)?,
            tip => tip,
        };
        Ok(Self {
            repo,
            remote,
            request,
            base: base.to_owned(),
            base_tip: base_tip.ok_or_else(|| CloudError::NoBase(base.to_owned()))?,
            local_tip: repo.local_tip(branch)?,
            remote_tip: on_remote(branch)?,
        })
    }

    /// Commits and pushes as much as it takes for the branch to hold `files`. `may_push` is asked
    /// only when there is something to push.
    pub fn propose(
        &self,
        files: &[Blob],
        profile: &str,
        may_push: impl FnOnce() -> bool,
    ) -> Result<Proposal, CloudError> {
        let (repo, base, branch) = (self.repo, self.base_tip.as_str(), self.request.branch);
        let stored = files.iter().map(|file| repo.store(file)).collect::<Result<Vec<_>, _>>()?;
        let on_base = repo.tree_with(base, &stored)?;
        let title = match repo.changed_paths(base, &on_base)?.len() {
            0 => {
                return Ok(Proposal {
                    status: Status::UpToDate,
                    commit: base.into(),
                    title: REFRESH_TITLE,
                });
            }
            changed if changed == files.len() => FIRST_TITLE,
            _ => REFRESH_TITLE,
        };
        let message = format!(
            "{title}\n\nProfile {profile}, written by `tempa copilot cloud-agent enable`.\n"
        );
        let commit = |tree: &str, parents: &[&str]| repo.commit(tree, parents, &message);
        let tip = match self.unmerged_tip()? {
            None => commit(&on_base, &[base])?,
            // Its commits stay parents, and the base's tree keeps the next merge free of conflicts.
            Some(tip) if self.was_squashed(tip, files)? => commit(&on_base, &[tip, base])?,
            Some(tip) => match repo.tree_with(tip, &stored)? {
                tree if tree == repo.tree_of(tip)? => tip.to_owned(),
                tree => commit(&tree, &[tip])?,
            },
        };

        let is_at = |side: &Option<String>| side.as_ref() == Some(&tip);
        let mut status = Status::Unchanged;
        if !is_at(&self.local_tip) && !is_at(&self.remote_tip) {
            if repo.is_checked_out(branch)? {
                return Err(CloudError::CheckedOut(branch.to_owned()));
            }
            repo.move_branch(branch, self.local_tip.as_deref(), &tip)?;
            status = Status::Committed;
        }
        if self.request.push && !is_at(&self.remote_tip) && may_push() {
            repo.push(self.remote, &tip, branch).map_err(CloudError::NotPushed)?;
            status = Status::Pushed;
        }
        Ok(Proposal { status, commit: tip, title })
    }

    /// The later of the branch's two tips, unless the base has all of their commits.
    fn unmerged_tip(&self) -> Result<Option<&str>, CloudError> {
        let mut unmerged = Vec::new();
        for tip in [&self.local_tip, &self.remote_tip].into_iter().flatten() {
            if self.repo.merge_base(tip, &self.base_tip)?.as_ref() != Some(tip) {
                unmerged.push(tip.as_str());
            }
        }
        let [local, remote] = unmerged[..] else { return Ok(unmerged.pop()) };
        match self.repo.merge_base(local, remote)? {
            Some(shared) if shared == local => Ok(Some(remote)),
            Some(shared) if shared == remote => Ok(Some(local)),
            _ => Err(CloudError::Diverged(self.request.branch.to_owned())),
        }
    }

    /// Whether the base has since got its own version of `files`, and all else that the branch changed.
    fn was_squashed(&self, tip: &str, files: &[Blob]) -> Result<bool, CloudError> {
        let (repo, base) = (self.repo, self.base_tip.as_str());
        let Some(fork) = repo.merge_base(tip, base)? else { return Ok(false) };
        let is_ours = |path: &String| files.iter().any(|file| file.path == *path);
        let (changed, differing) =
            (repo.changed_paths(&fork, tip)?, repo.changed_paths(tip, base)?);
        Ok(repo.changed_paths(&fork, base)?.iter().any(is_ours)
            && changed.intersection(&differing).all(is_ours))
    }
}
