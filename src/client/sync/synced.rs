//! What a sync found and changed.

use std::collections::BTreeSet;
use std::path::Path;

use crate::client::ClientError;
use crate::client::source::Source;
use crate::client::telemetry::Aligned;
use crate::config::{Issue, RepoKey};
use crate::disk::{self, RealPath};
use crate::files::{Change, Outcome};
use crate::git::Repo;
use crate::harness::{Content, Harness, Rendered};

pub(super) type Renders = Vec<(&'static dyn Harness, Rendered)>;

pub struct Synced {
    pub source: Source,
    /// Of a profile from a control plane.
    pub config_version: Option<u64>,
    /// What the developer should know, although the sync went through.
    pub notices: Vec<String>,
    pub tenant: String,
    pub node: String,
    /// `None` outside git, where nothing is rendered.
    pub repo: Option<Repo>,
    pub repo_key: Option<RepoKey>,
    /// False when the repo gets the default node's profile.
    pub lists_repo: bool,
    pub has_tiers: bool,
    pub rebuilt: bool,
    pub warnings: Vec<Issue>,
    /// Why the last good profile was used, if it was.
    pub stale: Option<ClientError>,
    pub content: Content,
    pub rendered: Renders,
    pub changes: Vec<Change>,
    pub telemetry: Aligned,
}

impl Synced {
    pub fn rendered_for(&self, harness: &'static dyn Harness) -> Option<&Rendered> {
        self.rendered.iter().find(|(other, _)| *other == harness).map(|(_, rendered)| rendered)
    }

    /// The new files that `git status` shows, because a `.gitignore` takes them back in with `!`.
    pub fn shown_by_git(&self) -> Vec<&str> {
        let created = || {
            self.changes
                .iter()
                .filter(|change| {
                    change.outcome == Outcome::Created && Path::new(&change.path).is_relative()
                })
                .map(|change| change.path.as_str())
        };
        let has_exceptions = |repo: &&Repo| {
            let folders: BTreeSet<_> =
                created().filter_map(|path| path.split('/').next()).chain([""]).collect();
            folders.iter().any(|folder| {
                std::fs::read(repo.root.join(folder).join(".gitignore"))
                    .is_ok_and(|bytes| bytes.contains(&b'!'))
            })
        };
        let shown = self
            .repo
            .as_ref()
            .filter(has_exceptions)
            .and_then(|repo| repo.not_ignored(created()).ok())
            .unwrap_or_default();
        created().filter(|path| shown.contains(*path)).collect()
    }

    /// Changes go by real paths, so a path that leads through a link is looked up by where it ends.
    pub(in crate::client) fn change_at(&self, path: &str) -> Option<&Change> {
        let find = |path: &str| self.changes.iter().find(|change| change.path == path);
        let root = &self.repo.as_ref()?.root;
        find(path).or_else(|| {
            find(&disk::slashed(root.join(path).real().ok()?.strip_prefix(root).ok()?)?)
        })
    }

    /// Whether a file that could not be written is right anyway, as a committed one may be.
    pub(in crate::client) fn holds_what_is_wanted(&self, path: &str) -> bool {
        let wanted = self.rendered.iter().find_map(|(_, rendered)| rendered.wanted.files.get(path));
        let found = self
            .repo
            .as_ref()
            .map(|repo| repo.root.join(path))
            .filter(|file| file.is_file())
            .and_then(|file| std::fs::read(file).ok());
        wanted.is_some_and(|wanted| Some(&wanted.bytes) == found.as_ref())
    }
}
