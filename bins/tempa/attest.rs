//! `tempa attest`.

use std::process::ExitCode;

use serde_json::json;
use tempa::api::device::AccountKind;
use tempa::client::{ClientError, account};
use tempa::harness::Harness;

use crate::failure::Failure;
use crate::{args, fetch, machine, output};

#[derive(clap::Args)]
pub struct Args {
    /// State that you have turned model training off for your Claude account
    #[arg(long, group = "action")]
    no_training: bool,
    /// Take that statement back
    #[arg(long, group = "action")]
    withdraw: bool,
    /// The detached process that a session start leaves behind
    #[arg(long, group = "action", hide = true, value_parser = args::one_harness())]
    look: Option<&'static dyn Harness>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        if let Some(harness) = self.look {
            fetch::close_inherited_files();
            account::look(&machine::machine()?, harness)?;
            return Ok(ExitCode::SUCCESS);
        }
        let machine = machine::machine()?;
        if self.no_training {
            account::attest(&machine)?;
        } else if self.withdraw {
            account::withdraw(&machine)?;
        }
        let kind = account::kind(&machine);
        let attestation = account::attestation(&machine).map_err(|error| match error {
            ClientError::DamagedState { .. } => Failure::new(
                error,
                "run `tempa attest --no-training` again, or `tempa attest --withdraw`",
            ),
            _ => Failure::from(error),
        })?;
        if self.json {
            output::json(&json!({"claude_account": kind, "attestation": attestation}));
            return Ok(ExitCode::SUCCESS);
        }
        match kind {
            Some(kind) => say!("Claude account in the last session: {kind}"),
            None => say!("Claude account: not seen yet; start a session of Claude Code"),
        }
        match &attestation {
            Some(attestation) => say!("Attestation: {attestation}"),
            None if kind == Some(AccountKind::Personal) => say!(
                "Attestation: none. Once model training is off for that account, run `tempa attest --no-training`."
            ),
            None => say!("Attestation: none"),
        }
        if self.no_training || self.withdraw {
            say!("A control plane learns of this with the next heartbeat; `tempa sync` sends one.");
        }
        Ok(ExitCode::SUCCESS)
    }
}
