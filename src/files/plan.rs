//! Decides, for every harness at once, what to write, remove and leave alone.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::apply::{Step, temporary};
use super::book::Book;
use super::claims::{Claims, FileClaim, Found, SettingsClaim};
use super::scope::Locator;
use super::{Change, Outcome, Owner, Scope, Skip, Wanted, exclude, json_edit, settings, toml_edit};
use crate::digest::Digest;
use crate::disk::{DiskError, Replace, ancestors};
use crate::git::{GitError, Repo};
use crate::threads;

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("cannot read the record of what Tempa wrote, {}: {cause}", path.display())]
    Manifest { path: PathBuf, cause: String },
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Disk(#[from] DiskError),
}

/// What one owner should have after the plan.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub owner: Owner,
    /// `None` takes back everything, the manifest and the exclude block included.
    pub wanted: Option<&'a Wanted>,
}

#[derive(Debug)]
pub struct Plan<'a> {
    pub changes: Vec<Change>,
    pub(super) steps: Vec<Step<'a>>,
}

impl<'a> Plan<'a> {
    /// Reads, and changes nothing. A file may pass from one of `requests` to another.
    pub fn new(
        scope: Scope<'_>,
        profile: &str,
        requests: &[Request<'a>],
    ) -> Result<Self, PlanError> {
        let open = || {
            requests
                .iter()
                .map(|request| Book::open(scope, profile, *request))
                .collect::<Result<Vec<_>, _>>()
        };
        let mut books = open()?;
        // Most syncs find all in place. Seeing that takes no reading of the files.
        if let Scope::Repo(repo) = scope
            && is_settled(repo, &books)
        {
            let plan = Planner::new(scope, books).for_settled_files()?;
            if plan.steps.is_empty()
                && plan.changes.iter().all(|change| change.outcome == Outcome::Unchanged)
            {
                return Ok(plan);
            }
            books = open()?;
        }
        let mut planner = Planner::new(scope, books);
        let claims = Claims::gather(scope, &mut planner.locator, &planner.books)?;
        planner.plan(claims)
    }

    /// What the plan would write to a path among its `changes`.
    pub fn bytes_for(&self, changed: &str) -> Option<&[u8]> {
        self.steps.iter().find_map(|step| match step {
            Step::Write { path, bytes, .. } if path.as_os_str() == changed => Some(&**bytes),
            _ => None,
        })
    }

    pub fn apply(&self) -> Result<(), DiskError> {
        self.steps.iter().try_for_each(Step::run)
    }
}

/// Whether every whole file is in place, by the records and the files' metadata alone.
fn is_settled(repo: &Repo, books: &[Book<'_>]) -> bool {
    let paths = || books.iter().flat_map(|book| book.ahead.paths());
    let none_is_tracked = || {
        let index = repo.index_stamp();
        books.iter().all(|book| book.ahead.index_stamp == index)
            || repo
                .tracked(paths())
                .is_ok_and(|tracked| !paths().any(|path| tracked.contains(path)))
    };
    let next = AtomicUsize::new(0);
    let rest_is_in_place = || {
        std::iter::from_fn(|| books.get(next.fetch_add(1, Ordering::Relaxed)))
            .all(|book| book.wants_what_it_wrote() && book.is_untouched(&repo.root))
    };
    books.iter().all(|book| book.ahead.stamp.is_some())
        && threads::both(|| none_is_tracked() && rest_is_in_place(), rest_is_in_place)
            == (true, true)
}

struct Planner<'a, 's> {
    scope: Scope<'s>,
    locator: Locator<'s>,
    books: Vec<Book<'a>>,
    changes: Vec<Change>,
    steps: Vec<Step<'a>>,
}

impl<'a, 's> Planner<'a, 's> {
    fn new(scope: Scope<'s>, books: Vec<Book<'a>>) -> Self {
        Self { scope, locator: Locator::new(scope), books, changes: Vec::new(), steps: Vec::new() }
    }

    fn for_settled_files(mut self) -> Result<Plan<'a>, PlanError> {
        for index in 0..self.books.len() {
            let files = self.books[index].ahead.files.clone();
            files.keys().for_each(|path| self.record(index, path.clone(), Outcome::Unchanged));
            self.books[index].after.files = files;
        }
        let claims = Claims::on_settings(self.scope, &mut self.locator, &self.books)?;
        self.plan(claims)
    }

    fn plan(mut self, claims: Claims<'a>) -> Result<Plan<'a>, PlanError> {
        claims.refused.into_iter().for_each(|(book, path, reason)| self.skip(book, path, reason));
        claims.files.into_iter().for_each(|(path, claim)| self.plan_file(path, claim));
        claims.settings.into_iter().for_each(|(path, claim)| self.plan_settings(path, claim));
        self.plan_folders();
        self.finish()
    }

    fn plan_file(&mut self, path: String, claim: FileClaim<'a>) {
        let full = self.scope.full(&path);
        if claim.pending.is_some() {
            self.steps.push(Step::Remove(temporary(&full)));
        }
        let book = &mut self.books[claim.book];
        let ours = |bytes: &[u8]| {
            Some(Digest::of(bytes))
                .filter(|hash| [claim.written, claim.pending].contains(&Some(*hash)))
        };
        let mut replaced = Vec::new();
        let outcome = match (claim.wanted, claim.found) {
            (None, Found::Absent) => return,
            (Some(_), Found::Absent) if claim.written.is_some() => {
                Outcome::Restored { edited_copy: None }
            }
            (Some(_), Found::Absent) => Outcome::Created,
            // Equal content is taken as Tempa's, which also mends a lost manifest.
            (Some((file, _)), Found::Wanted { executable }) => {
                if executable == file.executable || cfg!(windows) {
                    Outcome::Unchanged
                } else {
                    Outcome::Updated
                }
            }
            (wanted, Found::File(bytes)) if let Some(hash) = ours(&bytes) => {
                book.ahead.files.insert(path.clone(), hash);
                replaced = bytes;
                if wanted.is_some() { Outcome::Updated } else { Outcome::Removed }
            }
            (Some(_), Found::File(bytes)) if claim.written.is_some() => {
                let name = format!(
                    "{}-{}",
                    Digest::of(&bytes).short(),
                    path.rsplit('/').next().unwrap_or_default()
                );
                let edited_copy = self.scope.edited_copies().join(name);
                replaced.clone_from(&bytes);
                let how = Replace { access: self.scope.access(false), precious: true };
                self.steps.push(Step::Write {
                    path: edited_copy.clone(),
                    bytes: bytes.into(),
                    how,
                });
                Outcome::Restored { edited_copy: Some(edited_copy) }
            }
            (None, Found::File(_)) if matches!(self.scope, Scope::System(_)) => Outcome::Removed,
            (None, Found::File(_)) if let Some(written) = claim.written => {
                // Under a name that anyone uses, such as `AGENTS.md`, it is the editor's from now on.
                book.after.files.extend(path.contains("tempa").then(|| (path.clone(), written)));
                Outcome::Skipped { reason: Skip::EditedSince }
            }
            _ => Outcome::Skipped { reason: Skip::NotOurs },
        };

        match (claim.wanted, &outcome) {
            (_, Outcome::Skipped { .. }) => {}
            (None, _) => self.steps.push(Step::Remove(full)),
            (Some((file, hash)), _) => {
                book.after.files.insert(path.clone(), hash);
                if outcome.writes() {
                    book.ahead.pending.insert(path.clone(), hash);
                    let how =
                        Replace { access: self.scope.access(file.executable), precious: false };
                    self.steps.push(Step::Write {
                        path: full,
                        bytes: Cow::Borrowed(&file.bytes),
                        how,
                    });
                } else if !book.ahead.files.contains_key(&path) {
                    book.ahead.files.insert(path.clone(), hash);
                }
            }
        }
        self.changes.push(Change { harness: book.request.owner.id, path, outcome, replaced });
    }

    fn plan_settings(&mut self, path: String, claim: SettingsClaim<'a>) {
        let full = self.scope.full(&path);
        self.steps.extend(
            Some(temporary(&full)).filter(|left_over| left_over.exists()).map(Step::Remove),
        );
        let found = match claim.found {
            Found::Absent => Ok(None),
            Found::File(bytes) => Ok(Some(bytes)),
            Found::Wanted { .. } | Found::Other => Err("it is not a file".to_owned()),
        };
        let merge_entries = match path.ends_with(".toml") {
            true => settings::merge::<toml_edit::Document>,
            false => settings::merge::<json_edit::Document>,
        };
        let is_firm = matches!(self.scope, Scope::System(_));
        let merge = |found: Option<&[u8]>| match claim.block.is_some() || claim.owned.block {
            true => settings::merge_block(found, &claim.owned, claim.block),
            false => merge_entries(found, &claim.owned, &claim.wanted, is_firm),
        };
        let merged = found.and_then(|found| Ok((merge(found.as_deref())?, found)));
        let book = &mut self.books[claim.book];
        let (merged, found) = match merged {
            Ok(merged) => merged,
            Err(cause) => {
                // Still Tempa's, to be taken out once the file is mended.
                book.after
                    .settings
                    .extend((!claim.owned.is_empty()).then(|| (path.clone(), claim.owned.clone())));
                return self.skip(claim.book, path, Skip::Unusable(cause));
            }
        };
        if !merged.owned.is_empty() {
            book.ahead.settings.entry(path.clone()).or_default().absorb(&merged.owned);
            book.after.settings.insert(path.clone(), merged.owned);
        }
        for key in merged.conflicts {
            self.skip(claim.book, path.clone(), Skip::TheirSetting(key));
        }

        let outcome = match (found, merged.bytes) {
            (None, None) => return,
            (Some(found), Some(bytes)) if found == bytes => Outcome::Unchanged,
            (Some(_), None) => {
                self.steps.push(Step::Remove(full));
                Outcome::Removed
            }
            (found, Some(bytes)) => {
                let how = Replace { access: self.scope.access(false), precious: found.is_some() };
                self.steps.push(Step::Write { path: full, bytes: bytes.into(), how });
                if found.is_some() { Outcome::Updated } else { Outcome::Created }
            }
        };
        self.record(claim.book, path, outcome);
    }

    /// Each owner lists the folders that Tempa made and it still uses; the others go.
    fn plan_folders(&mut self) {
        let mut made = self.locator.missing_folders.clone();
        made.extend(self.books.iter().flat_map(|book| &book.ahead.folders).cloned());
        let mut unused: BTreeSet<_> =
            self.books.iter().flat_map(|book| book.ahead.folders.clone()).collect();
        for book in &mut self.books {
            let used: BTreeSet<_> = book
                .after
                .paths()
                .flat_map(ancestors)
                .filter(|folder| made.contains(*folder))
                .collect();
            book.after.folders = used.into_iter().map(str::to_owned).collect();
            book.ahead.folders.extend(book.after.folders.iter().cloned());
            unused.retain(|folder| !book.after.folders.contains(folder));
        }
        for folder in unused.iter().rev() {
            if let Ok(Ok(real)) = self.locator.locate(folder) {
                self.steps.push(Step::RemoveFolder(self.scope.full(&real)));
            }
        }
    }

    /// Puts the claims and the exclusions before the writes, and the final records after them.
    fn finish(self) -> Result<Plan<'a>, PlanError> {
        let [exclude, unexclude] = match self.scope {
            Scope::Repo(repo) => exclude::steps(repo, &self.books)?,
            Scope::User(_) | Scope::System(_) => Default::default(),
        };
        let (claims, records): (Vec<_>, Vec<_>) =
            self.books.into_iter().map(|book| book.steps(self.scope).into()).unzip();
        let steps = claims
            .into_iter()
            .flatten()
            .chain(exclude)
            .chain(self.steps)
            .chain(unexclude)
            .chain(records.into_iter().flatten());
        Ok(Plan { changes: self.changes, steps: steps.collect() })
    }

    fn skip(&mut self, book: usize, path: String, reason: Skip) {
        self.record(book, path, Outcome::Skipped { reason });
    }

    fn record(&mut self, book: usize, path: String, outcome: Outcome) {
        self.changes.push(Change {
            harness: self.books[book].request.owner.id,
            path,
            outcome,
            replaced: Vec::new(),
        });
    }
}
