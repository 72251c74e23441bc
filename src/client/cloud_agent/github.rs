//! The repo as GitHub knows it. Addresses are made from its key, never from the remote's URL.

use std::process::{Command, Stdio};

use serde::Serialize;
use url::form_urlencoded;

use super::CloudError;
use crate::config::RepoKey;
use crate::git::{self, Repo};
use crate::harness::copilot_cloud::PULL_REQUEST_TEXT;
use crate::machine::Machine;

const MAX_FILE_BYTES: u64 = 100 << 20;

pub struct GitHub {
    pub remote: String,
    pub key: RepoKey,
}

#[derive(Debug, Serialize)]
pub struct PullRequest {
    pub url: String,
    /// False if it was open already.
    pub created: bool,
}

impl GitHub {
    pub fn of(repo: &Repo) -> Result<Self, CloudError> {
        let (remote, key) = repo.remote().ok_or(CloudError::NoRemote)?;
        if has_cloud_agent(&key) {
            Ok(Self { remote, key })
        } else {
            Err(CloudError::NotOnGitHub(key))
        }
    }

    /// The page on which a person opens the pull request.
    pub fn compare_url(&self, base: &str, branch: &str) -> String {
        let [base, branch] = [base, branch].map(|name| {
            form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace("%2F", "/")
        });
        format!("https://{}/compare/{base}...{branch}?expand=1", self.key)
    }

    /// False too if there is no `gh`, or it cannot tell.
    pub fn is_known_public(&self, machine: &Machine) -> bool {
        machine.on_path("gh").first().is_some_and(|gh| {
            Command::new(gh)
                .args(["repo", "view", self.key.as_str(), "--json", "visibility"])
                .args(["--jq", ".visibility"])
                .stdin(Stdio::null())
                .output()
                .is_ok_and(|output| output.stdout.trim_ascii().eq_ignore_ascii_case(b"public"))
        })
    }

    /// `None` without `gh`. An error is what `gh` said.
    pub fn open_pull_request(
        &self,
        machine: &Machine,
        base: &str,
        branch: &str,
        title: &str,
    ) -> Result<Option<PullRequest>, String> {
        let Some(gh) = machine.on_path("gh").into_iter().next() else { return Ok(None) };
        let output = Command::new(gh)
            .args(["pr", "create", "--repo", self.key.as_str(), "--base", base, "--head", branch])
            .args(["--title", title, "--body", PULL_REQUEST_TEXT])
            .stdin(Stdio::null())
            .output()
            .map_err(|cause| cause.to_string())?;
        let created = output.status.success();
        // It refuses a second pull request for a branch, and names the first.
        let said = String::from_utf8_lossy(if created { &output.stdout } else { &output.stderr });
        let said = git::without_credentials(said.trim());
        let url = said.lines().find(|line| line.starts_with("https://") && line.contains("/pull/"));
        match url {
            Some(url) => Ok(Some(PullRequest { url: url.to_owned(), created })),
            None => Err(said),
        }
    }
}

pub fn require_size(what: &str, bytes: u64) -> Result<(), CloudError> {
    if bytes > MAX_FILE_BYTES { Err(CloudError::TooLarge(what.to_owned())) } else { Ok(()) }
}

/// GitHub Enterprise Cloud is on one of these hosts. GitHub Enterprise Server has no cloud agent.
fn has_cloud_agent(key: &RepoKey) -> bool {
    let parts: Vec<_> = key.as_str().split('/').collect();
    matches!(parts[..], [host, _owner, _name] if host == "github.com" || host.ends_with(".ghe.com"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cloud_agent_is_on_githubs_own_hosts_only() {
        for (remote, expected) in [
            ("https://x-access-token:secret@github.com/acme/api.git", true),
            ("ssh://git@ssh.github.com:443/acme/api", true),
            ("acme@acme.ghe.com:acme/api.git", true),
            ("https://github.example.com/acme/api", false),
            ("https://github.com.example.com/acme/api", false),
            ("https://github.com@example.com/acme/api", false),
            ("https://github.com/acme", false),
        ] {
            assert_eq!(
                has_cloud_agent(&RepoKey::from_remote(remote).unwrap()),
                expected,
                "{remote}"
            );
        }
    }
}
