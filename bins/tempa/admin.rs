//! Hands a command to the `tempa-admin` beside this binary, as git does with its own.

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsString;
use std::process::{Command, ExitCode};
use tempa::disk::RealPath;

use crate::failure::Failure;

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
    arguments: Vec<OsString>,
}

impl Args {
    pub fn run(self, command: &str) -> Result<ExitCode, Failure> {
        let name = format!("tempa-admin{EXE_SUFFIX}");
        let beside = std::env::current_exe()
            .and_then(|path| path.real())
            .map(|tempa| tempa.with_file_name(&name));
        let program = beside.ok().filter(|path| path.is_file()).unwrap_or_else(|| name.into());
        match Command::new(program).arg(command).args(self.arguments).status() {
            Ok(status) => {
                Ok(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1).into())
            }
            Err(error) => Err(Failure::new(
                format!("`tempa {command}` needs tempa-admin, which cannot be started: {error}"),
                "install tempa-admin beside tempa",
            )),
        }
    }
}
