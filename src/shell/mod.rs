//! Turns command text into the simple commands that it would run.
//!
//! `syntax` parses the text, `walk` follows it as a shell would without running anything, and
//! `programs` says what each program does with its words. Whatever cannot be accounted for becomes
//! a [`Gap`] beside the parts that were found. Time, memory and stack use are bounded.
//!
//! This module reads no file, so it cannot see inside a script that is already on disk.

mod inline;
mod limits;
mod location;
mod part;
mod pattern;
mod programs;
mod syntax;
#[cfg(test)]
mod tests;
mod text;
mod walk;

use serde::{Deserialize, Serialize};

pub use limits::{Gap, MAX_COMMAND_BYTES, MAX_DEPTH, MAX_PARTS};
pub use location::{Location, normalise, split_root};
pub use part::{Access, Part, PathUse, Redirect, Word, Written};
pub use pattern::{Pattern, Reach};
pub(crate) use text::listed;

/// The language that a command line is written in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Dialect {
    /// sh, bash and zsh.
    #[default]
    Posix,
    PowerShell,
    Cmd,
}

/// Where a command starts. Folders are absolute and use `/`, on Windows too (`C:/Users/dev`).
#[derive(Debug, Clone, Copy, Default)]
pub struct Context<'a> {
    pub dialect: Dialect,
    pub cwd: Option<&'a str>,
    pub home: Option<&'a str>,
    pub temp: Option<&'a str>,
    pub workspace: Option<&'a str>,
    pub wrappers: &'a [CustomWrapper],
}

/// A tenant's own program that runs the command given after it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CustomWrapper {
    /// The program's name, without a folder.
    pub program: String,
    /// The words that select the wrapping subcommand, such as `["secrets", "run"]`.
    pub subcommand: Vec<String>,
    /// Options whose value is the next word.
    pub value_options: Vec<String>,
    /// How many operands come before the command.
    pub operands: usize,
    /// Whether it is a project runner, whose command shows in `input.call` only.
    pub runner: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Analysis {
    /// The simple commands in the order they would start, without repeats.
    pub parts: Vec<Part>,
    /// Empty when all of the text is accounted for.
    pub gaps: Vec<Gap>,
}

/// Finds every simple command that `command` could run.
///
/// The deepest nesting takes up to 2 MiB of stack, which is more than Windows gives a main thread.
pub fn analyse(command: &str, context: &Context) -> Analysis {
    if command.len() > MAX_COMMAND_BYTES {
        return Analysis { parts: Vec::new(), gaps: vec![Gap::TooLong] };
    }
    walk::walk(command, context)
}
