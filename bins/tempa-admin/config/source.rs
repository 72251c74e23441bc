//! The config folder that a command is given, and the versions and packs that a control plane has.

use std::path::PathBuf;
use std::time::Duration;

use tempa::api::config::VERSION_HEADER;
use tempa::api::{Answer, ApiError, Code};
use tempa::client::ClientError;
use tempa::client::plane::Connection;
use tempa::config::{Folder, Layout, PackId};
use tempa::disk::RealPath;
use tempa::git::Repo;
use tempa::publish::Checked;

use crate::failure::Failure;

/// For the largest config, which the server compiles before it answers.
const UPLOAD_TIME: Duration = Duration::from_secs(300);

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

pub fn upload<'a>(
    connection: &'a Connection<'_>,
    path: &str,
    query: &impl serde::Serialize,
    folder: &Folder,
) -> Result<Answer<'a>, ClientError> {
    let archive = folder.to_archive().map_err(|error| ApiError::Settings(error.to_string()))?;
    connection.send(|http| {
        let request = http.post(path).query(query).timeout(UPLOAD_TIME);
        request.header("content-type", "application/gzip").body(archive.clone())
    })
}

/// With no `version`, the live one, which a new tenant does not have.
pub fn download(
    connection: &Connection<'_>,
    version: Option<u64>,
) -> Result<Option<(String, Folder)>, Failure> {
    let path = format!(
        "/v1/config/versions/{}",
        version.map_or("live".into(), |version| version.to_string())
    );
    match connection.send(|http| http.get(&path).timeout(UPLOAD_TIME)) {
        Err(ClientError::Api(error)) if error.code() == Some(Code::NoConfig) => Ok(None),
        answer => {
            let answer = answer?;
            let version = answer.header(VERSION_HEADER).unwrap_or_default().to_owned();
            Ok(Some((version, Folder::from_archive(&answer.body, Layout::CONFIG)?)))
        }
    }
}

/// `None` if the library has none that this tenant may use.
pub fn pack(connection: &Connection<'_>, id: &PackId) -> Result<Option<Folder>, Failure> {
    match connection.send(|http| http.get(&format!("/v1/{}", id.path())).timeout(UPLOAD_TIME)) {
        Err(ClientError::Api(error)) if error.code() == Some(Code::NotFound) => Ok(None),
        answer => Ok(Some(Folder::from_archive(&answer?.body, Layout::PACK)?)),
    }
}
