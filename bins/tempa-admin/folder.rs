//! The config folder that a command is given.

use std::path::PathBuf;

use tempa::config::{Folder, Layout};
use tempa::disk::RealPath;
use tempa::git::Repo;
use tempa::publish::Checked;

use crate::failure::Failure;

#[derive(clap::Args)]
pub struct FolderArg {
    /// The config folder, which holds tenant.yaml, or a .zip or .tar.gz of it
    #[arg(default_value = ".")]
    dir: PathBuf,
}

impl FolderArg {
    pub fn read(&self) -> Result<Folder, Failure> {
        Ok(Folder::open(&self.dir, Layout::CONFIG)?)
    }

    pub fn check(&self) -> Result<Checked, Failure> {
        Ok(Checked::new(&self.read()?))
    }

    /// The repo that the folder is in, and its real path. An archive has neither.
    pub fn in_repo(&self) -> Option<(Repo, PathBuf)> {
        let dir = self.dir.real().ok().filter(|dir| dir.is_dir())?;
        Some((Repo::around(&dir)?, dir))
    }

    /// What its files' paths start with, for a code host that counts from the repo's root.
    pub fn prefix(&self) -> String {
        let below_root = self.in_repo().map(|(repo, dir)| repo.relative(&dir));
        below_root.filter(|path| !path.is_empty()).map(|path| path + "/").unwrap_or_default()
    }
}
