//! Turns command text into the simple commands that it would run.

/// The language that a command line is written in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Dialect {
    /// sh, bash and zsh.
    #[default]
    Posix,
    PowerShell,
    Cmd,
}
