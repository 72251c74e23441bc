//! Where a plan writes, and where a path there really leads.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use super::manifest::Manifest;
use super::{Entry, Skip};
use crate::disk::{self, Access, AtPath, DiskError, RealPath};
use crate::git::Repo;

/// Whose files these are. Each owner has its own manifest and its own exclude block.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Owner {
    pub id: &'static str,
    /// The words that tell its manifest and its blocks from the others'. One owner may go without.
    pub labels: [Option<&'static str>; 2],
}

impl Owner {
    fn name(self, first: &str, separator: &str) -> String {
        [first]
            .into_iter()
            .chain(self.labels.into_iter().flatten())
            .collect::<Vec<_>>()
            .join(separator)
    }

    pub(super) fn manifest_name(self) -> String {
        self.name("tempa-manifest", "-") + ".json"
    }

    pub(super) fn block_name(self) -> String {
        self.name("tempa", ":")
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Scope<'a> {
    /// A working tree: nothing is written outside it or over what git tracks, and all is hidden from git.
    Repo(&'a Repo),
    /// The user's own files, with the folder that holds their manifests.
    User(&'a Path),
    /// The same for an administrator's files, which everyone reads. What Tempa wrote there stays
    /// Tempa's after an edit, so that it can be put right.
    System(&'a Path),
}

impl Scope<'_> {
    pub(super) fn state_dir(&self) -> &Path {
        match self {
            Self::Repo(repo) => &repo.git_dir,
            Self::User(dir) | Self::System(dir) => dir,
        }
    }

    /// The folder in which edited versions of Tempa's files are set aside.
    pub fn edited_copies(&self) -> PathBuf {
        self.state_dir().join("tempa-edited")
    }

    /// Whether `owner` has written here and not taken it back.
    pub fn has(&self, owner: Owner) -> bool {
        self.state_dir().join(owner.manifest_name()).exists()
    }

    /// What `owner` has put into other people's files. A plan reports a manifest that cannot be read.
    pub fn entries_of(&self, owner: Owner) -> Vec<Entry> {
        let manifest = Manifest::load(&self.state_dir().join(owner.manifest_name()));
        let files = manifest.ok().flatten().unwrap_or_default().settings;
        files.into_values().flat_map(|owned| owned.entries).collect()
    }

    pub(super) fn full(&self, path: &str) -> PathBuf {
        match self {
            Self::Repo(repo) => repo.root.join(path),
            Self::User(_) | Self::System(_) => path.into(),
        }
    }

    pub(super) fn access(&self, executable: bool) -> Access {
        match self {
            _ if executable => Access::Executable,
            Self::Repo(_) | Self::System(_) => Access::Shared,
            Self::User(_) => Access::Private,
        }
    }
}

/// Follows links, so that a plan works on real paths and a link stays a link.
pub(super) struct Locator<'a> {
    scope: Scope<'a>,
    folders: HashMap<String, Result<String, Skip>>,
    /// Real paths of folders that are not there yet.
    pub missing_folders: BTreeSet<String>,
}

impl<'a> Locator<'a> {
    pub fn new(scope: Scope<'a>) -> Self {
        Self { scope, folders: HashMap::new(), missing_folders: BTreeSet::new() }
    }

    /// Resolves the folders on the way to `path`, but not `path` itself.
    pub fn locate(&mut self, path: &str) -> Result<Result<String, Skip>, DiskError> {
        if matches!(self.scope, Scope::Repo(_)) && !disk::stays_below(path) {
            return Ok(Err(Skip::LeavesRepo));
        }
        let Some((folder, name)) = path.rsplit_once('/').filter(|(folder, _)| !folder.is_empty())
        else {
            return Ok(Ok(path.to_owned()));
        };
        if !self.folders.contains_key(folder) {
            let real = self.locate_folder(folder)?;
            self.folders.insert(folder.to_owned(), real);
        }
        Ok(self.folders[folder]
            .clone()
            .map(|real| if real.is_empty() { name.to_owned() } else { format!("{real}/{name}") }))
    }

    /// The same, and follows `path` if it is a link: a settings file may live among dotfiles.
    pub fn locate_target(&mut self, path: &str) -> Result<Result<String, Skip>, DiskError> {
        match self.locate(path)? {
            Ok(real) if self.scope.full(&real).is_symlink() => self.follow(&real),
            other => Ok(other),
        }
    }

    pub fn is_in_missing_folder(&self, real: &str) -> bool {
        real.rsplit_once('/').is_some_and(|(folder, _)| self.missing_folders.contains(folder))
    }

    fn locate_folder(&mut self, folder: &str) -> Result<Result<String, Skip>, DiskError> {
        let real = match self.locate(folder)? {
            Ok(real) => real,
            skip => return Ok(skip),
        };
        let full = self.scope.full(&real);
        let found = if self.is_in_missing_folder(&real) {
            None
        } else {
            fs::symlink_metadata(&full).optional_at("read", &full)?
        };
        Ok(match found {
            None => {
                self.missing_folders.insert(real.clone());
                Ok(real)
            }
            Some(metadata) if metadata.is_symlink() => match self.follow(&real)? {
                Ok(target) if !target.is_empty() => self.locate_folder(&target)?,
                other => other,
            },
            Some(metadata) if !metadata.is_dir() => Err(Skip::NotAFolder(real)),
            Some(_) if matches!(self.scope, Scope::Repo(_)) && full.join(".git").exists() => {
                Err(Skip::NestedRepo)
            }
            Some(_) => Ok(real),
        })
    }

    fn follow(&mut self, link: &str) -> Result<Result<String, Skip>, DiskError> {
        let target = self.scope.full(link).real().ok();
        let target = match self.scope {
            Scope::Repo(repo) => {
                target.and_then(|target| disk::slashed(target.strip_prefix(&repo.root).ok()?))
            }
            _ => target.and_then(|target| disk::slashed(&target)),
        };
        match (target, self.scope) {
            (Some(root), _) if root.is_empty() => Ok(Ok(root)),
            (Some(target), _) => self.locate(&target),
            (None, Scope::Repo(_)) => Ok(Err(Skip::LeavesRepo)),
            (None, _) => Ok(Err(Skip::Unusable(format!("the link {link} leads nowhere")))),
        }
    }
}
