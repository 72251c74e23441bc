//! Records the states of a working tree, and compares them.
//!
//! The index and the objects are kept in a folder of the caller's, so the repo itself is only read.
//! What git ignores, and what is inside a submodule, is not seen.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Repo;
use super::run::{CommandError, run, run_for_bytes};
use crate::digest::Digest;
use crate::disk::{self, AtPath, DiskError};

/// They must fit a command line on Windows.
const PATHS_AT_ONCE: usize = 100;

#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error(transparent)]
    Git(#[from] CommandError),
    #[error(transparent)]
    Disk(#[from] DiskError),
}

pub struct States<'a> {
    repo: &'a Repo,
    folder: PathBuf,
}

impl<'a> States<'a> {
    pub fn open(repo: &'a Repo, folder: &Path) -> Result<Self, DiskError> {
        let shared = disk::slashed(&repo.common_dir.join("objects")).unwrap_or_default();
        let alternates = folder.join("objects/info/alternates");
        disk::Replace::PRIVATE.write(&alternates, shared.as_bytes())?;
        Ok(Self { repo, folder: folder.to_owned() })
    }

    /// The id of a tree that holds the files as they are now.
    pub fn now(&self) -> Result<String, StateError> {
        let (theirs, ours) = (self.repo.git_dir.join("index"), self.folder.join("index"));
        // The caller has the folder to itself, so a lock is one that a killed git left.
        disk::remove(&self.folder.join("index.lock"))?;
        disk::remove(&ours)?;
        // A copy says what is tracked though ignored, and spares reading what has not changed.
        // Git trusts the entries that are older than the index, so the copy is as old as the original.
        if let Some(written) =
            theirs.metadata().and_then(|it| it.modified()).optional_at("read", &theirs)?
        {
            fs::copy(&theirs, &ours)
                .and_then(|_| File::options().write(true).open(&ours)?.set_modified(written))
                .at("write", &ours)?;
        }
        self.distrust_marks()?;
        run(self.git(), &["add", "--all"], &[])?;
        let tree = run(self.git(), &["write-tree"], &[])?;
        disk::Replace::PRIVATE.write(&self.ignored_beside(&tree), self.ignored()?.as_bytes())?;
        Ok(tree)
    }

    /// People mark a tracked file `assume-unchanged` or `skip-worktree` to keep their own edits in
    /// it, and git then never looks at it. One that a sparse checkout leaves out keeps its mark.
    fn distrust_marks(&self) -> Result<(), CommandError> {
        let listing = run_for_bytes(self.git(), &["ls-files", "-v", "-z"])?;
        let entries =
            listing.split(|byte| *byte == 0).filter_map(|entry| entry.split_at_checked(2));
        let mut marked = Vec::from_iter(entries.filter(|(tag, _)| b"hSs".contains(&tag[0])));
        if marked.is_empty() {
            return Ok(());
        }
        if self
            .repo
            .ask(&["config", "--bool", "core.sparseCheckout"])?
            .is_some_and(|it| it == "true")
        {
            let is_there = |path: &[u8]| {
                self.repo.root.join(&*String::from_utf8_lossy(path)).symlink_metadata().is_ok()
            };
            marked.retain(|(tag, path)| tag[0] == b'h' || is_there(path));
        }
        let paths = Vec::from_iter(marked.into_iter().map(|(_, path)| path)).join(&0);
        for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
            run(self.git(), &["update-index", flag, "-z", "--stdin"], &paths)?;
        }
        Ok(())
    }

    /// The files and folders that git ignores now, with a NUL between them.
    fn ignored(&self) -> Result<String, CommandError> {
        let arguments = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--ignored=matching",
            "--untracked-files=all",
            "--ignore-submodules=all",
        ];
        let status = run(self.git(), &arguments, &[])?;
        let paths = status.split('\0').filter_map(|entry| entry.strip_prefix("!! "));
        Ok(Vec::from_iter(paths.map(|path| path.trim_end_matches('/'))).join("\0"))
    }

    /// The file that lists what was left out of `tree`.
    fn ignored_beside(&self, tree: &str) -> PathBuf {
        self.folder.join(format!("ignored-{tree}"))
    }

    /// The tree of the commit that is checked out, or an empty one.
    pub fn committed(&self) -> Result<String, CommandError> {
        match self.repo.ask(&["rev-parse", "--quiet", "--verify", "HEAD^{tree}"])? {
            Some(tree) => Ok(tree),
            None => run(self.git(), &["mktree"], &[]),
        }
    }

    /// Stays the same while the branch, its commit, what is staged and the stash do.
    pub fn of_git_itself(&self) -> Result<Digest, CommandError> {
        let repo = self.repo;
        let tip = |name| repo.ask(&["rev-parse", "--quiet", "--verify", name]);
        let names =
            [repo.branch(), tip("HEAD")?, tip("refs/stash")?].map(Option::unwrap_or_default);
        Ok(Digest::of_all(names.into_iter().chain([repo.git(&["ls-files", "--stage", "-z"])?])))
    }

    /// A file that git has only ceased to ignore is not new: a patch that undid it would delete it.
    pub fn changed(&self, from: &str, to: &str) -> Result<BTreeSet<String>, StateError> {
        let listed = disk::read(&self.ignored_beside(from))?.unwrap_or_default();
        let listed = String::from_utf8_lossy(&listed);
        let ignored: BTreeSet<&str> = listed.split_terminator('\0').collect();
        let mut paths = super::history::changed_paths(self.git(), from, to)?;
        paths.retain(|path| {
            !ignored.contains(path.as_str())
                && !disk::ancestors(path).any(|folder| ignored.contains(folder))
        });
        Ok(paths)
    }

    /// For `git apply`, in either direction.
    pub fn patch(
        &self,
        from: &str,
        to: &str,
        paths: &BTreeSet<String>,
    ) -> Result<Vec<u8>, CommandError> {
        let of = |paths: &[&str]| {
            let arguments = [&["diff-tree", "-r", "--patch", "--binary", from, to, "--"], paths];
            run_for_bytes(self.git(), &arguments.concat())
        };
        // Each start of git reads the whole index, so one start for all is worth asking about.
        if paths.len() > PATHS_AT_ONCE
            && *paths == super::history::changed_paths(self.git(), from, to)?
        {
            return of(&[]);
        }
        let mut patch = Vec::new();
        for paths in Vec::from_iter(paths.iter().map(String::as_str)).chunks(PATHS_AT_ONCE) {
            patch.extend(of(paths)?);
        }
        Ok(patch)
    }

    fn git(&self) -> Command {
        let mut git = self.repo.command();
        git.env("GIT_INDEX_FILE", self.folder.join("index"))
            .env("GIT_OBJECT_DIRECTORY", self.folder.join("objects"))
            .arg("--literal-pathspecs");
        for setting in
            ["splitIndex=false", "sparseCheckout=false", "safecrlf=false", "hooksPath=/dev/null"]
        {
            git.args(["-c", &format!("core.{setting}")]);
        }
        git
    }
}
