//! `tempa sandbox`.

use std::ffi::OsString;
use std::process::ExitCode;

use tempa::sandbox::{self, PutBack, Request};

use crate::failure::Failure;
use crate::machine;

#[derive(clap::Args)]
pub struct Args {
    /// Leave TCP on; writes are still limited
    #[arg(long)]
    network: bool,
    /// The program and its arguments, after `--`
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let dir = std::env::current_dir().map_err(|cause| {
            Failure::usage(format!("the current folder is unknown: {cause}"), "change to another")
        })?;
        let (program, arguments) = (&self.command[0], &self.command[1..]);
        let request = Request { dir: &dir, program, arguments, network: self.network };
        let outcome = sandbox::run(&machine::machine()?, &request)?;

        for PutBack { path, key } in &outcome.put_back {
            let key = key.as_ref().map(|key| format!("{key} in ")).unwrap_or_default();
            let path = path.strip_prefix(&dir).unwrap_or(path).display();
            warn!("tempa sandbox: undid a change to {key}{path}, which decides what git runs");
        }
        if !outcome.failures.is_empty() {
            let causes = Vec::from_iter(outcome.failures.iter().map(ToString::to_string));
            return Err(Failure::new(
                format!("a change to what git runs may still be there: {}", causes.join("; ")),
                "look over those files before you next run git",
            ));
        }
        let by_signal = || sandbox::end_by_signal(outcome.status).map(|signal| 128 + signal);
        let code = outcome.status.code().or_else(by_signal);
        Ok(code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1).into())
    }
}
