//! `tempa approve`.

use std::process::ExitCode;

use tempa::client::approvals;

use crate::failure::Failure;
use crate::{machine, prompt};

#[derive(clap::Args)]
pub struct Args {
    /// The id from the agent's message
    id: String,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let machine = machine::machine()?;
        let request = approvals::find(&machine, &self.id)?;
        if !prompt::is_interactive() {
            return Err(Failure::new(
                "only a person can approve a call, and this is not a terminal",
                "run the same command in your own terminal",
            ));
        }
        let call: Vec<_> = request.call.split('\n').map(|line| format!("  | {line}")).collect();
        say!(
            "An agent wants to run this with {} in {}:\n\n{}\n\n{}",
            request.tool,
            request.cwd.display(),
            call.join("\n"),
            request.reason
        );
        if !prompt::confirm("Let it through once?") {
            say!("Not approved.");
            return Ok(ExitCode::FAILURE);
        }
        // The time of the yes counts, however long the question stood.
        approvals::approve(&machine::machine()?, &self.id, request)?;
        say!(
            "Approved. Tell the agent to try again within {} minutes.",
            approvals::VALID_FOR.as_secs() / 60
        );
        Ok(ExitCode::SUCCESS)
    }
}
