//! Where releases are published: one flat folder, on the web or on a disk.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use reqwest::header::LOCATION;
use semver::Version;
use url::Url;

use super::{Endpoint, Http, Network, root_cause};

const VERSION_FILE: &str = "VERSION";
const MAX_REDIRECTS: usize = 5;
const MAX_BYTES: usize = 256;

#[derive(Debug, Clone)]
pub enum Releases {
    Web(Endpoint),
    Folder(PathBuf),
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read the latest version from {place}: {cause}")]
pub struct ReleasesError {
    place: String,
    cause: String,
}

impl Releases {
    pub fn latest(&self, network: &Network) -> Result<Version, ReleasesError> {
        let bytes = match self {
            Self::Web(address) => download(&address.join(&format!("/{VERSION_FILE}")), network),
            Self::Folder(dir) => std::fs::read(dir.join(VERSION_FILE)).map_err(Into::into),
        };
        let failed = |cause| ReleasesError { place: format!("{self}/{VERSION_FILE}"), cause };
        let bytes = bytes.map_err(|cause| failed(root_cause(&*cause)))?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        text.trim().parse().map_err(|_| failed("it holds no version such as 1.2.0".into()))
    }
}

/// Hosts redirect downloads. No step may be less safe than the first.
fn download(address: &str, network: &Network) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let (first, runtime) =
        (Url::parse(address)?, tokio::runtime::Builder::new_current_thread().enable_all().build()?);
    runtime.block_on(async {
        let mut address = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            let request = network.client(address.as_str())?.get(address.clone());
            let mut answer = request.timeout(Http::QUICK).send().await?.error_for_status()?;
            let next = answer.headers().get(LOCATION).filter(|_| answer.status().is_redirection());
            let Some(next) = next else {
                let mut bytes = Vec::new();
                while let Some(chunk) = answer.chunk().await?.filter(|_| bytes.len() < MAX_BYTES) {
                    bytes.extend(chunk);
                }
                return Ok(bytes);
            };
            address = address.join(next.to_str()?)?;
            if address.scheme() != "https" && address.origin() != first.origin() {
                return Err("it redirects to an address without https".into());
            }
        }
        Err("it redirects too often".into())
    })
}

impl FromStr for Releases {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = match text.split_once("://") {
            Some(("file", _)) => {
                Url::parse(text).ok().and_then(|url| url.to_file_path().ok()).map(Self::Folder)
            }
            Some(_) => text.parse().ok().map(Self::Web),
            None => std::path::absolute(text).ok().map(Self::Folder),
        };
        found.ok_or("give a folder, or an https address with no user name, password, `?` or `#`")
    }
}

impl fmt::Display for Releases {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Web(address) => address.fmt(f),
            Self::Folder(dir) => dir.display().fmt(f),
        }
    }
}
