//! Decides, for every harness at once, what to write, remove and leave alone.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use super::apply::{Step, temporary};
use super::book::Book;
use super::manifest::OwnedEntries;
use super::scope::Locator;
use super::{Change, Entry, File, Outcome, Owner, Scope, Skip, Wanted, exclude, settings};
use crate::digest::Digest;
use crate::disk::{self, AtPath, DiskError, Replace, ancestors};
use crate::git::GitError;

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
        let mut planner = Planner {
            scope,
            locator: Locator::new(scope),
            books: Vec::new(),
            changes: Vec::new(),
            steps: Vec::new(),
        };
        planner.books = requests
            .iter()
            .map(|request| Book::open(scope, profile, *request))
            .collect::<Result<_, _>>()?;
        let (files, settings) = planner.gather()?;

        let tracked = match scope {
            Scope::Repo(repo) => {
                repo.tracked(files.keys().chain(settings.keys()).map(String::as_str))?
            }
            Scope::User(_) => BTreeSet::new(),
        };
        let is_tracked = |path: &str| {
            tracked.contains(path) || ancestors(path).any(|folder| tracked.contains(folder))
        };
        for (path, claim) in files {
            if is_tracked(&path) {
                planner.skip(claim.book, path, Skip::Tracked)
            } else {
                planner.plan_file(path, &claim)?
            }
        }
        for (path, claim) in settings {
            if is_tracked(&path) {
                planner.skip(claim.book, path, Skip::Tracked)
            } else {
                planner.plan_settings(path, &claim)?
            }
        }
        planner.plan_folders();
        planner.finish()
    }

    pub fn apply(&self) -> Result<(), DiskError> {
        self.steps.iter().try_for_each(Step::run)
    }
}

/// All that is known about one path. `book` is the owner that wants it, or else the one that had it.
#[derive(Default)]
struct FileClaim<'a> {
    book: usize,
    wanted: Option<&'a File>,
    written: Option<Digest>,
    pending: Option<Digest>,
}

#[derive(Default)]
struct SettingsClaim<'a> {
    book: usize,
    wanted: Vec<&'a Entry>,
    block: Option<&'a str>,
    owned: OwnedEntries,
}

type Claims<T> = BTreeMap<String, T>;

enum Found {
    Absent,
    File {
        bytes: Vec<u8>,
        executable: bool,
    },
    /// A link, a folder or the like.
    Other,
}

struct Planner<'a, 's> {
    scope: Scope<'s>,
    locator: Locator<'s>,
    books: Vec<Book<'a>>,
    changes: Vec<Change>,
    steps: Vec<Step<'a>>,
}

impl<'a> Planner<'a, '_> {
    /// Brings what is owned and what is wanted together, by real path.
    fn gather(&mut self) -> Result<(Claims<FileClaim<'a>>, Claims<SettingsClaim<'a>>), DiskError> {
        let (mut files, mut settings) =
            (Claims::<FileClaim<'a>>::new(), Claims::<SettingsClaim<'a>>::new());
        for (book, before) in self
            .books
            .iter()
            .enumerate()
            .filter_map(|(index, book)| Some((index, book.before.as_ref()?)))
        {
            for path in before.files.keys().chain(before.pending.keys()) {
                let Ok(real) = self.locator.locate(path)? else { continue };
                let claim =
                    files.entry(real).or_insert_with(|| FileClaim { book, ..FileClaim::default() });
                claim.written = before.files.get(path).copied().or(claim.written);
                claim.pending = before.pending.get(path).copied().or(claim.pending);
            }
            for (path, owned) in &before.settings {
                let Ok(real) = self.locator.locate_target(path)? else { continue };
                settings
                    .entry(real)
                    .or_insert_with(|| SettingsClaim { book, ..SettingsClaim::default() })
                    .owned
                    .absorb(owned);
            }
        }
        // In reverse, so that the first owner wins where links make two paths one.
        for book in (0..self.books.len()).rev() {
            let Some(wanted) = self.books[book].request.wanted else { continue };
            for (path, file) in &wanted.files {
                match self.locator.locate(path)? {
                    Ok(real) => {
                        let claim = files.entry(real).or_default();
                        (claim.book, claim.wanted) = (book, Some(file));
                    }
                    Err(reason) => self.skip(book, path.clone(), reason),
                }
            }
            for path in wanted.entries.keys().chain(wanted.blocks.keys()) {
                match self.locator.locate_target(path)? {
                    Ok(real) => {
                        let claim = settings.entry(real).or_default();
                        (claim.book, claim.block) =
                            (book, wanted.blocks.get(path).map(String::as_str));
                        claim.wanted.extend(wanted.entries.get(path).into_iter().flatten());
                    }
                    Err(reason) => self.skip(book, path.clone(), reason),
                }
            }
        }
        Ok((files, settings))
    }

    fn plan_file(&mut self, path: String, claim: &FileClaim<'a>) -> Result<(), DiskError> {
        let full = self.scope.full(&path);
        if claim.pending.is_some() {
            self.steps.push(Step::Remove(temporary(&full)));
        }
        let ours = |bytes: &[u8]| {
            Some(Digest::of(bytes))
                .filter(|hash| [claim.written, claim.pending].contains(&Some(*hash)))
        };
        let outcome = match (claim.wanted, self.observe(&path)?) {
            (None, Found::Absent) => return Ok(()),
            (Some(_), Found::Absent) if claim.written.is_some() => {
                Outcome::Restored { edited_copy: None }
            }
            (Some(_), Found::Absent) => Outcome::Created,
            // Equal content is taken as Tempa's, which also mends a lost manifest.
            (Some(file), Found::File { bytes, executable }) if bytes == file.bytes => {
                if executable == file.executable || cfg!(windows) {
                    Outcome::Unchanged
                } else {
                    Outcome::Updated
                }
            }
            (wanted, Found::File { bytes, .. }) if let Some(hash) = ours(&bytes) => {
                self.books[claim.book].ahead.files.insert(path.clone(), hash);
                if wanted.is_some() { Outcome::Updated } else { Outcome::Removed }
            }
            (Some(_), Found::File { bytes, .. }) if claim.written.is_some() => {
                let name = format!(
                    "{}-{}",
                    Digest::of(&bytes).short(),
                    path.rsplit('/').next().unwrap_or_default()
                );
                let edited_copy = self.scope.state_dir().join("tempa-edited").join(name);
                let how = Replace { access: self.scope.access(false), precious: true };
                self.steps.push(Step::Write {
                    path: edited_copy.clone(),
                    bytes: bytes.into(),
                    how,
                });
                Outcome::Restored { edited_copy: Some(edited_copy) }
            }
            (None, Found::File { .. }) if let Some(written) = claim.written => {
                self.books[claim.book].after.files.insert(path.clone(), written);
                Outcome::Skipped { reason: Skip::EditedSince }
            }
            (_, Found::File { .. } | Found::Other) => Outcome::Skipped { reason: Skip::NotOurs },
        };

        let book = &mut self.books[claim.book];
        match (claim.wanted, &outcome) {
            (_, Outcome::Skipped { .. }) => {}
            (None, _) => self.steps.push(Step::Remove(full)),
            (Some(file), _) => {
                let hash = Digest::of(&file.bytes);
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
        self.record(claim.book, path, outcome);
        Ok(())
    }

    fn plan_settings(&mut self, path: String, claim: &SettingsClaim<'a>) -> Result<(), DiskError> {
        let full = self.scope.full(&path);
        self.steps.extend(
            Some(temporary(&full)).filter(|left_over| left_over.exists()).map(Step::Remove),
        );
        let found = match self.observe(&path)? {
            Found::Absent => Ok(None),
            Found::File { bytes, .. } => Ok(Some(bytes)),
            Found::Other => Err("it is not a file".to_owned()),
        };
        let merge = |found: Option<&[u8]>| match claim.block.is_some() || claim.owned.block {
            true => Ok(settings::merge_block(found, &claim.owned, claim.block)),
            false => settings::merge(found, &claim.owned, &claim.wanted),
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
                self.skip(claim.book, path, Skip::Unusable(cause));
                return Ok(());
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
            (None, None) => return Ok(()),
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
        Ok(())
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
            Scope::User(_) => Default::default(),
        };
        let how = Replace { access: self.scope.access(false), precious: false };
        let (claims, records): (Vec<_>, Vec<_>) =
            self.books.iter().map(|book| book.steps(how).into()).unzip();
        let steps = claims
            .into_iter()
            .flatten()
            .chain(exclude)
            .chain(self.steps)
            .chain(unexclude)
            .chain(records.into_iter().flatten());
        Ok(Plan { changes: self.changes, steps: steps.collect() })
    }

    fn observe(&self, path: &str) -> Result<Found, DiskError> {
        if self.locator.is_in_missing_folder(path) {
            return Ok(Found::Absent);
        }
        let full = self.scope.full(path);
        Ok(match fs::symlink_metadata(&full).optional_at("read", &full)? {
            None => Found::Absent,
            Some(metadata) if metadata.is_file() => Found::File {
                bytes: fs::read(&full).at("read", &full)?,
                executable: disk::is_executable(&metadata),
            },
            Some(_) => Found::Other,
        })
    }

    fn skip(&mut self, book: usize, path: String, reason: Skip) {
        self.record(book, path, Outcome::Skipped { reason });
    }

    fn record(&mut self, book: usize, path: String, outcome: Outcome) {
        self.changes.push(Change { harness: self.books[book].request.owner.id, path, outcome });
    }
}
