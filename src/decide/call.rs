//! A tool call, in terms that no longer depend on the harness that made it.

use std::path::PathBuf;

use crate::shell::Dialect;

#[derive(Debug, Clone, PartialEq)]
pub struct ToolCall {
    /// The id of the harness, such as `claude-code`.
    pub harness: &'static str,
    pub session_id: String,
    /// The harness's own name for the tool.
    pub tool_name: String,
    /// The tool's arguments as the harness sent them.
    pub parameters: serde_json::Value,
    /// The absolute folder that the call runs in; relative paths start here.
    pub cwd: PathBuf,
    pub action: Action,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    Shell {
        command: String,
        dialect: Dialect,
    },
    /// Shows the content of files. A search names its folder and, joined to it, its file pattern.
    Read {
        paths: Vec<String>,
    },
    Write {
        edits: Vec<Edit>,
    },
    Fetch {
        url: String,
    },
    Mcp {
        server: String,
        tool: String,
    },
    /// Any other tool. One that Tempa does not know is never `read_only`.
    Other {
        read_only: bool,
    },
}

/// What a file tool or a patch does to one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Edit {
    /// Creates the file, or replaces all of it.
    Create {
        path: String,
        content: String,
    },
    /// Replaces pieces of text, each `(old, new)`. Empty when the tool does not say what changes.
    Change {
        path: String,
        replacements: Vec<(String, String)>,
    },
    Delete {
        path: String,
    },
}

impl Edit {
    pub fn path(&self) -> &str {
        match self {
            Self::Create { path, .. } | Self::Change { path, .. } | Self::Delete { path } => path,
        }
    }
}

/// The folders that give a path its meaning. All are absolute.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Places {
    /// Where the session started. Never the home folder or `/`.
    pub workspace: Option<PathBuf>,
    pub home: Option<PathBuf>,
    /// `$TMPDIR` or its like, which counts beside the system's usual temp folders.
    pub temp: Option<PathBuf>,
}
