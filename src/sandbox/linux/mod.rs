//! One run, from the first rule to the last thing put back.

mod caches;
mod child;
mod git_dirs;
mod git_keys;
mod rules;
mod saved;
mod sockets;
mod writable;

use std::process::Command;

pub use self::child::end_by_signal;
use self::git_dirs::GitDirs;
use self::rules::Rules;
pub use self::rules::support;
use self::saved::Undone;
use self::writable::Writable;
use super::{Outcome, Request, SandboxError};
use crate::machine::Machine;

/// Takes over the process, which must have one thread: afterwards it is confined as the command
/// was and holds back signals, so all that is left for it to do is to report and exit.
pub fn run(machine: &Machine, request: &Request) -> Result<Outcome, SandboxError> {
    support(request.network)?;
    let mut writable = Writable::around(machine, request.dir)?;
    let git_dirs = GitDirs::save(&writable.workspace)?;
    let signals = child::Signals::hold().map_err(SandboxError::Watch)?;
    let own_temp = writable.ensure_temp(machine)?;
    let rules = || Rules::new(&writable.paths, request.network);
    let (for_command, for_us) = (rules()?, rules()?);

    let mut command = Command::new(request.program);
    command.args(request.arguments).current_dir(request.dir);
    command.envs(own_temp.iter().map(|folder| ("TMPDIR", folder.path())));
    let status = signals.wait_for(signals.start(command, for_command)?);
    drop(own_temp);

    // The command may have left links for us to write through, or a `git` of its own on the PATH.
    for_us.enforce().map_err(SandboxError::Watch)?;
    let Undone { put_back, failures } = git_dirs.put_back();
    Ok(Outcome { status: status.map_err(SandboxError::Watch)?, put_back, failures })
}
