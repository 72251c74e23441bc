//! The process's surroundings: where `tempa` and `tempa-admin` read their environment.

use std::env;

use jiff::Timestamp;
use tempa::disk::RealPath;
use tempa::machine::Machine;
use tempa::managed::Managed;

use crate::failure::Failure;

pub const NO_HOME: &str = "the home folder is unknown";

pub fn try_machine() -> Option<Machine> {
    let home = env::home_dir().filter(|home| home.is_absolute())?;
    // Repos are found by their real path, and must be told apart from home.
    let home = home.real().unwrap_or(home);
    let path_in = |variable| std::path::absolute(env::var_os(variable)?).ok();
    let (managed, moved) = match Managed::of_this_machine() {
        Ok(None) => {
            let stand_in = path_in("TEMPA_MANAGED_CONFIG");
            (stand_in.map_or(Ok(None), |file| Managed::from_file(&file)), path_in("TEMPA_HOME"))
        }
        // A repo's settings can set variables, and would bring their own approvals.
        managed => (managed, None),
    };
    Some(Machine {
        tempa_home: moved.unwrap_or_else(|| home.join(".tempa")),
        managed,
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
