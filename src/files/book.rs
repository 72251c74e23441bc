//! One owner's manifest through a plan: as it is, while the plan is applied, and afterwards.

use std::path::PathBuf;

use super::apply::Step;
use super::manifest::Manifest;
use super::{PlanError, Request, Scope};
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
        let after = Manifest { profile: profile.to_owned(), ..Manifest::default() };
        Ok(Self { request, path, ahead: before.clone().unwrap_or_default(), before, after })
    }

    /// The step to take before any file is written, and the one to take after all are.
    pub fn steps(&self, how: Replace) -> [Option<Step<'static>>; 2] {
        let write = |manifest: &Manifest| Step::Write {
            path: self.path.clone(),
            bytes: manifest.to_bytes().into(),
            how,
        };
        let claims_more = self
            .before
            .as_ref()
            .map_or(self.ahead.paths().next().is_some(), |before| *before != self.ahead);
        let on_disk = if claims_more { Some(&self.ahead) } else { self.before.as_ref() };
        let last = if self.request.wanted.is_none() && self.after.settings.is_empty() {
            on_disk.map(|_| Step::Remove(self.path.clone()))
        } else {
            (on_disk != Some(&self.after)).then(|| write(&self.after))
        };
        [claims_more.then(|| write(&self.ahead)), last]
    }
}
