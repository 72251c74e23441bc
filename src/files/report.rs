//! What a plan does to each path, in words for a person.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Change {
    /// The id of the owner, such as `claude-code`.
    pub harness: &'static str,
    pub path: String,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// What a whole file held before it changed.
    #[serde(skip)]
    pub replaced: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub enum Outcome {
    Unchanged,
    Created,
    Updated,
    /// Someone deleted or edited Tempa's file. An edited version is set aside.
    Restored {
        edited_copy: Option<PathBuf>,
    },
    Removed,
    Skipped {
        reason: Skip,
    },
}

impl Outcome {
    pub fn writes(&self) -> bool {
        !matches!(self, Self::Unchanged | Self::Skipped { .. })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Skip {
    Tracked,
    NotOurs,
    EditedSince,
    LeavesRepo,
    NestedRepo,
    NotAFolder(String),
    /// The settings file cannot be edited, for this reason.
    Unusable(String),
    /// The user has another value under this key.
    TheirSetting(String),
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tracked => f.write_str("git tracks it"),
            Self::NotOurs => f.write_str("Tempa did not write it"),
            Self::EditedSince => f.write_str("changed since Tempa wrote it"),
            Self::LeavesRepo => f.write_str("a link leads out of the repo, or nowhere"),
            Self::NestedRepo => f.write_str("it is inside another repo"),
            Self::NotAFolder(path) => write!(f, "{path} is not a folder"),
            Self::Unusable(cause) => f.write_str(cause),
            Self::TheirSetting(key) => write!(f, "`{key}` already has another value"),
        }
    }
}

impl Serialize for Skip {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
