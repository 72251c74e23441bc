//! The files that one step may change. The hook and the check of the diff both ask here.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::{FOLDER, Mistake};
use crate::disk;

/// Paths and globs from the repo's root. A plain path also stands for all that is below it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FilesAllowed(Vec<String>);

impl FilesAllowed {
    pub fn everything() -> Self {
        Self(vec!["**".into()])
    }

    pub fn parse(entries: &[impl AsRef<str>]) -> Result<Self, Mistake> {
        entries.iter().map(|entry| pattern(entry.as_ref())).collect::<Result<_, _>>().map(Self)
    }

    pub fn patterns(&self) -> &[String] {
        &self.0
    }

    /// `path` is relative to the repo's root, with forward slashes.
    pub fn allows(&self, path: &str) -> bool {
        // An accent may be stored with its letter, or apart from it.
        let path = &String::from_iter(path.nfc());
        let is_listed = |pattern: &String| {
            let pattern = &String::from_iter(pattern.nfc());
            pattern == path
                || disk::ancestors(path).any(|folder| folder == pattern)
                || fast_glob::glob_match(pattern, path)
        };
        !is_reserved(path) && self.0.iter().any(is_listed)
    }

    /// Whether it allows whatever could be in `folder`. The root holds what no step may change.
    pub fn allows_all_in(&self, folder: &str) -> bool {
        // No pattern spells out this name, so only a wildcard or a folder above can match it.
        !folder.is_empty()
            && ["\0", "\0/\0"].iter().all(|below| self.allows(&format!("{folder}/{below}")))
    }
}

/// Git's own data, and the plans and checks that govern the run.
fn is_reserved(path: &str) -> bool {
    path.split('/').next().is_some_and(|top| top.eq_ignore_ascii_case(FOLDER))
        || path.split('/').any(|name| name.eq_ignore_ascii_case(".git"))
}

fn pattern(entry: &str) -> Result<String, Mistake> {
    let slashed = entry.trim().replace('\\', "/");
    let path = slashed.trim_start_matches("./").trim_end_matches('/');
    let (what, fix) = match path {
        "" | "." if slashed.starts_with('.') => return Ok("**".into()),
        _ if is_reserved(path) => ("is nothing that a step may change", "leave it out"),
        _ if path.starts_with('!') => ("is an exclusion", "list only what the step may change"),
        _ if path.starts_with("~/") || !disk::stays_below(path) => {
            ("is not a path inside the repo", "write it from the repo's root, as in `src/main.rs`")
        }
        _ => return Ok(path.to_owned()),
    };
    Err(Mistake::new(format!("`{entry}` {what}"), fix))
}
