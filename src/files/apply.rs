//! The steps that a plan comes down to. Each is atomic.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};

use super::Wanted;
use super::manifest::{self, Manifest};
use crate::disk::{self, DiskError, Replace};
use crate::git::Repo;

#[derive(Debug)]
pub enum Step<'a> {
    Write {
        path: PathBuf,
        bytes: Cow<'a, [u8]>,
        how: Replace,
    },
    /// Writes a final manifest, with the stamp that its files have by then.
    Record {
        path: PathBuf,
        manifest: Box<Manifest>,
        files: Option<(Repo, &'a Wanted)>,
        how: Replace,
    },
    Remove(PathBuf),
    /// Does nothing to a folder that someone has put files in.
    RemoveFolder(PathBuf),
}

impl Step<'_> {
    pub fn run(&self) -> Result<(), DiskError> {
        match self {
            Self::Write { path, bytes, how } => how.write_through(&temporary(path), path, bytes),
            Self::Record { path, manifest, files, how } => {
                let stamp =
                    files.as_ref().and_then(|(repo, wanted)| manifest::stamp(&repo.root, wanted));
                let index_stamp = files.as_ref().and_then(|(repo, _)| repo.index_stamp());
                how.write_through(
                    &temporary(path),
                    path,
                    &Manifest { stamp, index_stamp, ..Manifest::clone(manifest) }.to_bytes(),
                )
            }
            Self::Remove(path) => disk::remove(path),
            Self::RemoveFolder(path) => {
                let _ = fs::remove_dir(path);
                Ok(())
            }
        }
    }
}

/// Always the same name, so that the run after a kill can find it.
pub fn temporary(path: &Path) -> PathBuf {
    disk::sibling(path, "tempa-tmp")
}
