//! `tempa-admin audit`.

mod export;
mod verify;

use std::process::ExitCode;

use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the audit log, with TEMPA_AUDIT_TOKEN
    Export(export::Args),
    /// Check an export, offline; exit 0 if it is intact and 1 if not
    Verify(verify::Args),
}

impl Command {
    pub fn run(self) -> Result<ExitCode, Failure> {
        match self {
            Self::Export(args) => args.run(),
            Self::Verify(args) => args.run(),
        }
    }
}
