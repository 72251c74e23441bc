//! Brings together, for each real path, what is wanted, what Tempa last wrote and what is there now.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use super::book::Book;
use super::manifest::{Manifest, OwnedEntries};
use super::scope::Locator;
use super::{Entry, File, PlanError, Scope, Skip, Wanted};
use crate::digest::Digest;
use crate::disk::{self, AtPath, DiskError, ancestors};

/// `book` is the owner that wants the path, or else the one that had it.
#[derive(Default)]
pub struct FileClaim<'a> {
    pub book: usize,
    pub wanted: Option<(&'a File, Digest)>,
    pub written: Option<Digest>,
    pub pending: Option<Digest>,
    pub found: Found,
}

#[derive(Default)]
pub struct SettingsClaim<'a> {
    pub book: usize,
    pub wanted: Vec<&'a Entry>,
    pub block: Option<&'a str>,
    pub owned: OwnedEntries,
    pub found: Found,
    /// The link that leads here, if one does.
    link: Option<String>,
}

#[derive(Default)]
pub enum Found {
    #[default]
    Absent,
    /// The wanted bytes, which need not be kept twice.
    Wanted {
        executable: bool,
    },
    File(Vec<u8>),
    /// A link, a folder or the like.
    Other,
}

#[derive(Default)]
pub struct Claims<'a> {
    pub files: BTreeMap<String, FileClaim<'a>>,
    pub settings: BTreeMap<String, SettingsClaim<'a>>,
    /// Paths that must be left alone whatever they hold, each with its owner's book.
    pub refused: Vec<(usize, String, Skip)>,
}

impl<'a> Claims<'a> {
    pub fn gather(
        scope: Scope<'_>,
        locator: &mut Locator<'_>,
        books: &[Book<'a>],
    ) -> Result<Self, PlanError> {
        let mut claims = Self::default();
        claims.add_files(locator, books)?;
        claims.add_settings(locator, books)?;

        let links = claims.settings.values().filter_map(|claim| claim.link.clone());
        let paths: Vec<_> =
            claims.files.keys().chain(claims.settings.keys()).cloned().chain(links).collect();
        let tracked = match scope {
            Scope::Repo(repo) => {
                let ask_git = || repo.tracked(paths.iter().map(String::as_str));
                let (observed, tracked) =
                    crate::threads::both(|| claims.observe(scope, locator), ask_git);
                observed?;
                tracked?
            }
            _ => claims.observe(scope, locator).map(|()| Default::default())?,
        };
        claims.refuse_tracked(&tracked);
        Ok(claims)
    }

    /// Those on settings files alone, with no regard to git: enough to see that nothing would change.
    pub fn on_settings(
        scope: Scope<'_>,
        locator: &mut Locator<'_>,
        books: &[Book<'a>],
    ) -> Result<Self, PlanError> {
        let mut claims = Self::default();
        claims.add_settings(locator, books)?;
        claims.observe(scope, locator)?;
        Ok(claims)
    }

    fn add_files(
        &mut self,
        locator: &mut Locator<'_>,
        books: &[Book<'a>],
    ) -> Result<(), DiskError> {
        for (book, before) in written(books) {
            for path in before.files.keys().chain(before.pending.keys()) {
                let Ok(real) = locator.locate(path)? else { continue };
                let claim = self
                    .files
                    .entry(real)
                    .or_insert_with(|| FileClaim { book, ..FileClaim::default() });
                claim.written = before.files.get(path).copied().or(claim.written);
                claim.pending = before.pending.get(path).copied().or(claim.pending);
            }
        }
        for (book, wanted) in wanted(books) {
            for (path, file) in &wanted.files {
                match locator.locate(path)? {
                    Ok(real) => {
                        let claim = self.files.entry(real).or_default();
                        (claim.book, claim.wanted) = (book, Some((file, Digest::of(&file.bytes))));
                    }
                    Err(reason) => self.refused.push((book, path.clone(), reason)),
                }
            }
        }
        Ok(())
    }

    fn add_settings(
        &mut self,
        locator: &mut Locator<'_>,
        books: &[Book<'a>],
    ) -> Result<(), DiskError> {
        for (book, before) in written(books) {
            for (path, owned) in &before.settings {
                let Ok(real) = locator.locate_target(path)? else { continue };
                self.settings
                    .entry(real)
                    .or_insert_with(|| SettingsClaim { book, ..SettingsClaim::default() })
                    .owned
                    .absorb(owned);
            }
        }
        for (book, wanted) in wanted(books) {
            for path in wanted.entries.keys().chain(wanted.blocks.keys()) {
                match locator.locate_target(path)? {
                    Ok(real) => {
                        let link = locator.locate(path)?.ok().filter(|link| *link != real);
                        let claim = self.settings.entry(real).or_default();
                        (claim.book, claim.block, claim.link) =
                            (book, wanted.blocks.get(path).map(String::as_str), link);
                        claim.wanted.extend(wanted.entries.get(path).into_iter().flatten());
                    }
                    Err(reason) => self.refused.push((book, path.clone(), reason)),
                }
            }
        }
        Ok(())
    }

    fn observe(&mut self, scope: Scope<'_>, locator: &Locator<'_>) -> Result<(), DiskError> {
        for (path, claim) in &mut self.settings {
            claim.found = look(scope, path, None)?;
        }
        for (path, claim) in
            self.files.iter_mut().filter(|(path, _)| !locator.is_in_missing_folder(path))
        {
            claim.found = look(scope, path, claim.wanted.map(|(file, _)| file))?;
        }
        Ok(())
    }

    /// A link that git tracks is the repo author's, who must not get to choose which file Tempa edits.
    fn refuse_tracked(&mut self, tracked: &BTreeSet<String>) {
        let is_tracked = |path: &str| {
            tracked.contains(path) || ancestors(path).any(|folder| tracked.contains(folder))
        };
        let files = self
            .files
            .extract_if(.., |path, _| is_tracked(path))
            .map(|(path, claim)| (claim.book, path));
        let settings = self.settings.extract_if(.., |path, claim| {
            is_tracked(path) || claim.link.as_deref().is_some_and(is_tracked)
        });
        let refused =
            files.chain(settings.map(|(path, claim)| (claim.book, claim.link.unwrap_or(path))));
        self.refused.extend(refused.map(|(book, path)| (book, path, Skip::Tracked)));
    }
}

fn written<'b>(books: &'b [Book<'_>]) -> impl Iterator<Item = (usize, &'b Manifest)> {
    books.iter().enumerate().filter_map(|(index, book)| Some((index, book.before.as_ref()?)))
}

/// In reverse, so that the first owner wins where links make two paths one.
fn wanted<'a>(books: &[Book<'a>]) -> impl Iterator<Item = (usize, &'a Wanted)> {
    books.iter().enumerate().rev().filter_map(|(index, book)| Some((index, book.request.wanted?)))
}

fn look(scope: Scope<'_>, path: &str, wanted: Option<&File>) -> Result<Found, DiskError> {
    let full = scope.full(path);
    let Some(metadata) = fs::symlink_metadata(&full).optional_at("read", &full)? else {
        return Ok(Found::Absent);
    };
    if !metadata.is_file() {
        return Ok(Found::Other);
    }
    let bytes = disk::read_sized(&full, &metadata).at("read", &full)?;
    Ok(if wanted.is_some_and(|file| file.bytes == bytes) {
        Found::Wanted { executable: disk::is_executable(&metadata) }
    } else {
        Found::File(bytes)
    })
}
