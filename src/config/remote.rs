//! One name for a repo, however its remote is spelt.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A remote as `host/path` in lower case, with no scheme, credentials, port or `.git`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RepoKey(String);

impl RepoKey {
    /// `None` for a remote on the local disk, which names no repo that others know.
    pub fn from_remote(remote: &str) -> Option<Self> {
        let remote = remote.trim().to_lowercase();
        let (scheme, address) = remote.split_once("://").unwrap_or(("", &remote));
        if scheme == "file" || address.starts_with(['/', '.', '~']) {
            return None;
        }
        // The last `@`, since people paste passwords that hold `@` and `/` unescaped.
        let address = address.rsplit('@').next()?.split(['?', '#']).next()?;
        let host_end = if address.starts_with('[') {
            address.find(']')? + 1
        } else {
            address.find([':', '/'])?
        };
        let (host, rest) = address.split_at(host_end);
        let path = match rest.strip_prefix(':') {
            // In the scp form, `host:22/repo` has no port: the path starts at the colon.
            Some(path) if scheme.is_empty() && remote.contains('@') => path,
            Some(path) => path
                .split_once('/')
                .filter(|(port, _)| port.bytes().all(|b| b.is_ascii_digit()))
                .map_or(path, |(_, path)| path),
            None => rest,
        };
        let path = path.trim_end_matches('/');
        let segments: Vec<_> = path
            .strip_suffix(".git")
            .unwrap_or(path)
            .split('/')
            .filter(|segment| !segment.is_empty())
            .collect();
        let is_drive_letter = host.len() < 2;
        if is_drive_letter
            || segments.is_empty()
            || host.contains(char::is_whitespace)
            || address.contains(char::is_control)
        {
            return None;
        }
        // These hosts serve the same repo under another address over SSH.
        Some(Self(match (host, segments.as_slice()) {
            ("ssh.dev.azure.com", ["v3", org, project, repo]) => {
                format!("dev.azure.com/{org}/{project}/_git/{repo}")
            }
            ("ssh.github.com", _) => format!("github.com/{}", segments.join("/")),
            ("altssh.gitlab.com", _) => format!("gitlab.com/{}", segments.join("/")),
            _ => format!("{host}/{}", segments.join("/")),
        }))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RepoKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(remote: &str) -> Option<String> {
        RepoKey::from_remote(remote).map(|key| key.0)
    }

    #[test]
    fn every_spelling_of_a_remote_gives_one_key() {
        for remote in [
            "github.com/org/repo",
            "git@github.com:Org/Repo.git",
            "github.com:org/repo",
            "github.com:443/org/repo",
            "git@github.com:/org/repo.git",
            "ssh://git@github.com/org/repo.git",
            "ssh://git@github.com:2222/org/repo.git",
            "ssh://git@ssh.github.com:443/org/repo.git",
            "git+ssh://git@github.com/org/repo",
            "git://github.com/org/repo.git/",
            "HTTPS://GitHub.com/ORG/repo.GIT",
            "https://github.com:8443/org//repo/",
            "https://user:secret@github.com/org/repo.git",
            "https://user:se/c@ret@github.com/org/repo.git",
            " https://github.com/org/repo?token=secret#readme\n",
        ] {
            assert_eq!(key(remote).as_deref(), Some("github.com/org/repo"), "{remote}");
        }
    }

    #[test]
    fn unusual_hosts_keep_their_whole_path() {
        for (remote, expected) in [
            ("git@gitlab.example.com:group/sub/repo.git", "gitlab.example.com/group/sub/repo"),
            ("git@example.com:2024/repo.git", "example.com/2024/repo"),
            ("ssh://git@[::1]:2222/org/repo", "[::1]/org/repo"),
            ("git@ssh.dev.azure.com:v3/org/shop/api", "dev.azure.com/org/shop/_git/api"),
            ("https://org@dev.azure.com/org/shop/_git/api", "dev.azure.com/org/shop/_git/api"),
        ] {
            assert_eq!(key(remote).as_deref(), Some(expected), "{remote}");
        }
    }

    #[test]
    fn local_remotes_have_no_key() {
        for remote in [
            "",
            "/srv/git/repo.git",
            "../repo",
            "file:///srv/repo",
            r"C:\repos\api",
            "C:/repos/api",
            "https://github.com/",
        ] {
            assert_eq!(key(remote), None, "{remote}");
        }
    }
}
