//! One simple command, as the analysis reports it.
//!
//! Quoting is removed and known variables are filled in. What is only known at run time keeps its
//! spelling (`$CC`), and `~` and globs are left as they are except in `paths`.

use std::sync::Arc;

use super::Location;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Part {
    /// The command on one line, for showing to a person.
    pub text: String,
    /// The program's name without folder or `.exe`. Empty for a redirect with no command.
    pub program: String,
    pub argv: Vec<String>,
    /// The words that are neither options nor their values. Subcommands come first.
    pub operands: Vec<String>,
    /// The name of every option given, with clusters opened: `-rf` is `-r` and `-f`.
    pub flags: Vec<String>,
    /// The options that have a value, as `(name, value)`.
    pub options: Vec<(String, String)>,
    /// The programs that it runs under, outermost first.
    pub wrappers: Vec<String>,
    /// Variables that this command line sets for it, by prefix, `env` or `export`.
    pub env: Vec<(String, String)>,
    /// `None` when the working folder is only known at run time.
    pub cwd: Option<String>,
    /// Whether the program, or the code handed to a shell or interpreter, is only known at run time.
    pub dynamic: bool,
    /// The programs whose output reaches it, by pipe, substitution, variable or file.
    pub input_from: Vec<String>,
    /// The programs whose output it runs as code.
    pub code_from: Vec<String>,
    /// Whether a variable such as `PATH`, or an unknown folder, makes a rule's allow unreliable.
    pub allows_cancelled: bool,
    pub paths: Vec<PathUse>,
    /// This command's words, or behind a project runner the runner's.
    pub written: Arc<Written>,
}

/// A command's words and redirects, with no knowledge of its program applied.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Written {
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Word {
    pub text: String,
    /// Whether some of it is only known at run time.
    pub unknown: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Redirect {
    /// The operator without its file descriptor: `2>` is `>`.
    pub op: &'static str,
    /// The file, or the delimiter of a here-document.
    pub target: Word,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PathUse {
    /// The path as the command names it.
    pub word: String,
    pub location: Location,
    pub access: Access,
    /// Whether everything below it is affected too.
    pub recursive: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// The content is shown, copied or sent.
    Read,
    /// The content, mode or owner changes.
    Write,
    /// It is removed, or moved away.
    Delete,
    /// It is only named or looked at, or the program is not known.
    Other,
}

impl Access {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Delete => "delete",
            Self::Other => "other",
        }
    }
}
