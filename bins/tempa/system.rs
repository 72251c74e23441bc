//! The process's surroundings: the only place where `tempa` reads its environment.

use std::env;
use std::io::{BufRead, IsTerminal, Write};
use std::path::PathBuf;

use jiff::Timestamp;
use tempa::machine::Machine;

use crate::failure::Failure;

pub const NO_HOME: &str = "the home folder is unknown";

pub fn try_machine() -> Option<Machine> {
    let home = env::home_dir().filter(|home| home.is_absolute())?;
    // Repos are found by their real path, and must be told apart from home.
    let home = home.canonicalize().unwrap_or(home);
    let moved = env::var_os("TEMPA_HOME")
        .filter(|path| !path.is_empty())
        .and_then(|path| std::path::absolute(PathBuf::from(path)).ok());
    Some(Machine {
        tempa_home: moved.unwrap_or_else(|| home.join(".tempa")),
        home,
        temp: env::temp_dir(),
        now: Timestamp::now(),
        variables: |name| env::var_os(name),
        binary: env::current_exe,
    })
}

pub fn machine() -> Result<Machine, Failure> {
    try_machine().ok_or_else(|| Failure::new(NO_HOME, "set HOME to an absolute path"))
}

/// Cursor sets both variables for a hook.
pub fn is_started_by_cursor() -> bool {
    ["CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR"].iter().all(|name| env::var_os(name).is_some())
        && !std::io::stdin().is_terminal()
}

pub fn is_interactive() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}

/// Only a typed yes counts.
pub fn confirm(question: &str) -> bool {
    let mut stdout = std::io::stdout();
    let mut answer = String::new();
    let asked = write!(stdout, "{question} [y/N] ")
        .and_then(|()| stdout.flush())
        .and_then(|()| std::io::stdin().lock().read_line(&mut answer));
    asked.is_ok() && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
