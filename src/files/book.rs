//! One owner's manifest through a plan: as it is, while the plan is applied, and afterwards.

use std::path::{Path, PathBuf};

use super::apply::Step;
use super::manifest::{self, Manifest};
use super::{PlanError, Request, Scope};
use crate::digest::Digest;
use crate::disk::Replace;

pub struct Book<'a> {
    pub request: Request<'a>,
    path: PathBuf,
    pub before: Option<Manifest>,
    /// Owns both what is there and what is about to be written.
    pub ahead: Manifest,
    pub after: Manifest,
}

impl<'a> Book<'a> {
    pub fn open(scope: Scope<'_>, profile: &str, request: Request<'a>) -> Result<Self, PlanError> {
        let path = scope.state_dir().join(request.owner.manifest_name());
        let before = Manifest::load(&path)?;
        let (stamp, index_stamp) =
            before.as_ref().map(|before| (before.stamp, before.index_stamp)).unwrap_or_default();
        let after =
            Manifest { profile: profile.to_owned(), stamp, index_stamp, ..Manifest::default() };
        Ok(Self { request, path, ahead: before.clone().unwrap_or_default(), before, after })
    }

    /// Whether its whole files are wanted just as they were last written.
    pub fn wants_what_it_wrote(&self) -> bool {
        self.request.wanted.zip(self.before.as_ref()).is_some_and(|(wanted, before)| {
            let hashes = wanted.files.iter().map(|(path, file)| (path, Digest::of(&file.bytes)));
            before.pending.is_empty()
                && hashes.eq(before.files.iter().map(|(path, hash)| (path, *hash)))
        })
    }

    pub fn is_untouched(&self, root: &Path) -> bool {
        self.request
            .wanted
            .zip(self.ahead.stamp)
            .is_some_and(|(wanted, stamp)| manifest::stamp(root, wanted) == Some(stamp))
    }

    /// The step to take before any file is written, and the one to take after all are.
    pub fn steps(self, scope: Scope<'_>) -> [Option<Step<'a>>; 2] {
        let how = Replace { access: scope.access(false), precious: false };
        let claims_more = self
            .before
            .as_ref()
            .map_or(self.ahead.paths().next().is_some(), |before| *before != self.ahead);
        let on_disk = if claims_more { Some(&self.ahead) } else { self.before.as_ref() };
        let last = if self.request.wanted.is_none() && self.after.settings.is_empty() {
            on_disk.map(|_| Step::Remove(self.path.clone()))
        } else {
            let repo = if let Scope::Repo(repo) = scope { Some(repo.clone()) } else { None };
            (on_disk != Some(&self.after)).then(|| Step::Record {
                path: self.path.clone(),
                manifest: Box::new(self.after),
                files: repo.zip(self.request.wanted),
                how,
            })
        };
        [
            claims_more.then(|| Step::Write {
                path: self.path,
                bytes: self.ahead.to_bytes().into(),
                how,
            }),
            last,
        ]
    }
}
