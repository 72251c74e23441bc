//! What Tempa needs to know about a git working tree.
//!
//! Finding the tree and its remote reads files only, since the hook cannot afford a child process.

mod config;
mod config_file;
mod history;
mod run;
mod snapshot;
mod states;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

pub use self::config_file::ConfigFile;
pub use self::history::{Blob, Heads, Stored};
pub use self::run::{CommandError, without_credentials};
pub use self::snapshot::Commit;
pub use self::states::{StateError, States};
use crate::config::RepoKey;
use crate::disk::{RealPath, Stamp};

#[derive(Debug, thiserror::Error)]
#[error("git cannot list the files of {}: {cause}", root.display())]
pub struct GitError {
    pub root: PathBuf,
    pub cause: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Repo {
    pub root: PathBuf,
    /// This worktree's own folder of git data.
    pub git_dir: PathBuf,
    /// The folder that all worktrees share.
    pub common_dir: PathBuf,
}

impl Repo {
    /// The innermost working tree around `dir`, which is absolute and free of links.
    pub fn around(dir: &Path) -> Option<Self> {
        dir.ancestors().find_map(Self::at)
    }

    pub fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        if dot_git.join("HEAD").exists() {
            return Some(Self {
                root: root.to_owned(),
                git_dir: dot_git.clone(),
                common_dir: dot_git,
            });
        }
        let git_dir = root
            .join(fs::read_to_string(dot_git).ok()?.strip_prefix("gitdir:")?.trim())
            .real()
            .ok()?;
        let common_dir = match fs::read_to_string(git_dir.join("commondir")) {
            Ok(relative) => git_dir.join(relative.trim()).real().ok()?,
            Err(_) => git_dir.clone(),
        };
        Some(Self { root: root.to_owned(), git_dir, common_dir })
    }

    /// The key of `origin`, or else of the first remote.
    pub fn key(&self) -> Option<RepoKey> {
        self.remote().map(|(_, key)| key)
    }

    /// The one that is checked out. `None` if none is, or if refs are kept in git's reftable format.
    pub fn branch(&self) -> Option<String> {
        let head = std::fs::read_to_string(self.git_dir.join("HEAD")).ok()?;
        head.trim_end()
            .strip_prefix("ref: refs/heads/")
            .filter(|name| *name != ".invalid")
            .map(str::to_owned)
    }

    /// The same remote's name, with its key.
    pub fn remote(&self) -> Option<(String, RepoKey)> {
        let bytes = fs::read(self.common_dir.join("config")).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let (name, url) = config::main_remote(&text)?;
        Some((name.to_owned(), RepoKey::from_remote(&url)?))
    }

    /// The git folders of this repo's other worktrees.
    pub fn other_git_dirs(&self) -> Vec<PathBuf> {
        let linked = fs::read_dir(self.common_dir.join("worktrees"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        linked.chain([self.common_dir.clone()]).filter(|dir| *dir != self.git_dir).collect()
    }

    /// While this stays the same, so does what git tracks.
    pub fn index_stamp(&self) -> Option<Stamp> {
        self.git_dir.join("index").metadata().ok().as_ref().map(Stamp::of)
    }

    /// The files and submodules in git's index in the top-level folders of `paths`.
    pub fn tracked<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a str>,
    ) -> Result<BTreeSet<String>, GitError> {
        if self.git_dir.join("index").exists() {
            self.list_files(&[], paths)
        } else {
            Ok(BTreeSet::new())
        }
    }

    /// The untracked files in those folders that `git status` shows.
    pub fn not_ignored<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a str>,
    ) -> Result<BTreeSet<String>, GitError> {
        self.list_files(&["--others", "--exclude-standard"], paths)
    }

    fn list_files<'a>(
        &self,
        options: &[&str],
        paths: impl IntoIterator<Item = &'a str>,
    ) -> Result<BTreeSet<String>, GitError> {
        // Only their first components, which keeps the command line short.
        let paths: BTreeSet<_> =
            paths.into_iter().filter_map(|path| path.split('/').next()).collect();
        if paths.is_empty() {
            return Ok(BTreeSet::new());
        }
        let error = |cause: String| GitError { root: self.root.clone(), cause };
        let mut git = self.command();
        git.args(["--literal-pathspecs", "ls-files", "-z"]).args(options).arg("--").args(paths);
        let output =
            git.output().map_err(|cause| error(format!("it cannot be started ({cause})")))?;
        if !output.status.success() {
            return Err(error(
                String::from_utf8_lossy(&output.stderr)
                    .lines()
                    .next()
                    .unwrap_or("it failed")
                    .to_owned(),
            ));
        }
        Ok(String::from_utf8_lossy(&output.stdout)
            .split_terminator('\0')
            .map(str::to_owned)
            .collect())
    }
}
