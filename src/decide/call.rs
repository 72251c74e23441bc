//! A tool call, in terms that no longer depend on the harness that made it.

use std::borrow::Cow;
use std::path::PathBuf;

use serde_json::json;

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

impl ToolCall {
    /// A call that no harness made, for trying the rules out.
    pub fn trial(action: Action, cwd: impl Into<PathBuf>) -> Self {
        let (tool_name, parameters) = match &action {
            Action::Shell { command, .. } => ("Bash".into(), json!({"command": command})),
            Action::Read { .. } => ("Read".into(), json!({"file_path": action.summary()})),
            Action::Write { .. } => ("Write".into(), json!({"file_path": action.summary()})),
            Action::Fetch { .. } => ("WebFetch".into(), json!({"url": action.summary()})),
            Action::Mcp { server, tool } => (format!("mcp__{server}__{tool}"), json!({})),
            Action::Other { .. } => (String::new(), json!({})),
        };
        Self {
            harness: "tempa",
            session_id: String::new(),
            tool_name,
            parameters,
            cwd: cwd.into(),
            action,
        }
    }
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
        urls: Vec<String>,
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

impl Action {
    pub fn shell(command: impl Into<String>) -> Self {
        Self::Shell { command: command.into(), dialect: Dialect::Posix }
    }

    pub fn fetch(url: impl Into<String>) -> Self {
        Self::Fetch { urls: vec![url.into()] }
    }

    /// A search of the files in `folders`, or with none the working folder, that match `patterns`.
    pub fn search<'a>(
        folders: impl IntoIterator<Item = &'a str>,
        patterns: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let mut paths: Vec<_> =
            folders.into_iter().filter(|folder| !folder.is_empty()).map(str::to_owned).collect();
        if paths.is_empty() {
            paths.push(".".into());
        }
        // What matters in a pattern is the names that it reaches, and one folder shows those.
        let first = paths[0].clone();
        let including =
            patterns.into_iter().filter(|pattern| !pattern.is_empty() && !pattern.starts_with('!'));
        paths.extend(including.map(|pattern| format!("{first}/{pattern}")));
        Self::Read { paths }
    }

    /// What policies read as `input.tool.kind`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Shell { .. } => "shell",
            Self::Read { .. } => "read",
            Self::Write { .. } => "write",
            Self::Fetch { .. } => "fetch",
            Self::Mcp { .. } => "mcp",
            Self::Other { .. } => "other",
        }
    }

    pub fn is_read_only(&self) -> bool {
        matches!(self, Self::Read { .. } | Self::Other { read_only: true })
    }

    /// The command, or what the tool is called on.
    pub fn summary(&self) -> Cow<'_, str> {
        match self {
            Self::Shell { command, .. } => command.into(),
            Self::Read { paths: targets } | Self::Fetch { urls: targets } => {
                targets.join(" ").into()
            }
            Self::Write { edits } => {
                edits.iter().map(Edit::path).collect::<Vec<_>>().join(" ").into()
            }
            Self::Mcp { server, tool } => format!("{server}/{tool}").into(),
            Self::Other { .. } => "".into(),
        }
    }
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
