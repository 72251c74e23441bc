//! Decides, for every harness at once, what to write, remove and leave alone.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use super::apply::{Step, temporary};
use super::manifest::{Manifest, OwnedEntries};
use super::scope::Locator;
use super::{Change, Entry, File, Outcome, Owner, Scope, Skip, Wanted, exclude, settings};
use crate::digest::Digest;
use crate::disk::{self, Access, AtPath, DiskError, Replace, ancestors};
use crate::git::{GitError, Repo};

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
        for request in requests {
            let path = scope.state_dir().join(request.owner.manifest_name());
            let before = Manifest::load(&path)?;
            let after = Manifest { profile: profile.to_owned(), ..Manifest::default() };
            planner.books.push(Book {
                request: *request,
                path,
                ahead: before.clone().unwrap_or_default(),
                before,
                after,
            });
        }
        let (files, settings) = planner.gather()?;

        let tracked = match scope {
            Scope::Repo(repo) => repo.tracked(
                files.keys().chain(settings.keys()).filter_map(|path| path.split('/').next()),
            )?,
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

/// One owner's manifest: as it is, while the plan is being applied, and afterwards.
struct Book<'a> {
    request: Request<'a>,
    path: PathBuf,
    before: Option<Manifest>,
    ahead: Manifest,
    after: Manifest,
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
            for (path, entries) in &wanted.entries {
                match self.locator.locate_target(path)? {
                    Ok(real) => {
                        let claim = settings.entry(real).or_default();
                        claim.book = book;
                        claim.wanted.extend(entries);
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
                Outcome::Restored { edited_copy }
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
        let merged = found.and_then(|found| {
            Ok((settings::merge(found.as_deref(), &claim.owned, &claim.wanted)?, found))
        });
        let book = &mut self.books[claim.book];
        let (merged, found) = match merged {
            Ok(merged) => merged,
            Err(cause) => {
                // Still Tempa's, to be taken out once the file is mended.
                book.after.settings.extend(
                    (!claim.owned.entries.is_empty()).then(|| (path.clone(), claim.owned.clone())),
                );
                self.skip(claim.book, path, Skip::Unusable(cause));
                return Ok(());
            }
        };
        if !merged.owned.entries.is_empty() {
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
    fn finish(mut self) -> Result<Plan<'a>, PlanError> {
        let (mut first, mut last) = (Vec::new(), Vec::new());
        let how = Replace { access: self.scope.access(false), precious: false };
        if let Scope::Repo(repo) = self.scope {
            self.plan_exclude(repo, &mut first, &mut last)?;
        }
        for book in &self.books {
            let write = |manifest: &Manifest| Step::Write {
                path: book.path.clone(),
                bytes: manifest.to_bytes().into(),
                how,
            };
            let mut on_disk = book.before.as_ref();
            if on_disk.map_or(book.ahead.paths().next().is_some(), |before| *before != book.ahead) {
                first.insert(0, write(&book.ahead));
                on_disk = Some(&book.ahead);
            }
            if book.request.wanted.is_none() && book.after.settings.is_empty() {
                last.extend(on_disk.map(|_| Step::Remove(book.path.clone())));
            } else if on_disk != Some(&book.after) {
                last.push(write(&book.after));
            }
        }
        first.append(&mut self.steps);
        first.append(&mut last);
        Ok(Plan { changes: self.changes, steps: first })
    }

    fn plan_exclude(
        &self,
        repo: &Repo,
        first: &mut Vec<Step<'a>>,
        last: &mut Vec<Step<'a>>,
    ) -> Result<(), PlanError> {
        let folder = repo.common_dir.join("info");
        let path = folder.join("exclude");
        let path = path.canonicalize().unwrap_or(path);
        let before = disk::read(&path)?.unwrap_or_default();
        let (mut ahead, mut after) = (before.clone(), before.clone());
        // All worktrees share this file, so a block covers what each of them holds.
        let other_worktrees = repo.other_git_dirs();
        for book in &self.books {
            let owner = book.request.owner;
            let others: Vec<_> = other_worktrees
                .iter()
                .filter_map(|dir| Manifest::load(&dir.join(owner.manifest_name())).ok()?)
                .collect();
            let mut paths: BTreeSet<_> = others.iter().flat_map(Manifest::paths).collect();
            // An edited file that outlives a clean is the user's from then on, and must show.
            paths.extend(book.after.paths().filter(|path| {
                book.request.wanted.is_some() || book.after.settings.contains_key(*path)
            }));
            after = exclude::with_block(&after, &owner.block_name(), &paths);
            paths.extend(book.ahead.paths());
            ahead = exclude::with_block(&ahead, &owner.block_name(), &paths);
        }
        let write = |bytes: &[u8]| Step::Write {
            path: path.clone(),
            bytes: bytes.to_vec().into(),
            how: Replace { access: Access::Shared, precious: true },
        };
        first.extend((ahead != before).then(|| write(&ahead)));
        if after.is_empty() && !ahead.is_empty() {
            last.extend([Step::Remove(path.clone()), Step::RemoveFolder(folder)]);
        } else if after != ahead {
            last.push(write(&after));
        }
        Ok(())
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
