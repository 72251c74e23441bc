//! Sends configs and packs to a control plane, and fetches them from it.

use std::time::Duration;

use tempa::api::config::VERSION_HEADER;
use tempa::api::{Answer, ApiError, Code};
use tempa::client::ClientError;
use tempa::client::plane::Connection;
use tempa::config::{Folder, Layout, PackId};

use crate::failure::Failure;

/// For the largest config, which the server compiles before it answers.
const UPLOAD_TIME: Duration = Duration::from_secs(300);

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
