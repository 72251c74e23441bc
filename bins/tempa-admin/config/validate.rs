use std::process::ExitCode;

use serde_json::json;

use super::FolderArg;
use crate::failure::Failure;
use crate::output::{self, count};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    folder: FolderArg,
    /// The tenant id that the folder must have
    #[arg(long, value_name = "ID")]
    tenant: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let mut checked = self.folder.check()?;
        checked.issues.extend(self.tenant.and_then(|tenant| checked.config.check_tenant(&tenant)));
        let errors = checked.issues.iter().filter(|issue| issue.is_error()).count();
        let warnings = checked.issues.len() - errors;
        if self.json {
            output::json(
                &json!({"valid": errors == 0, "errors": errors, "warnings": warnings, "issues": checked.issues}),
            );
        } else {
            checked.issues.iter().for_each(|issue| say!("{issue}"));
            let (config, warnings) = (&checked.config, count(warnings, "warning"));
            if errors == 0 {
                let (nodes, repos) =
                    (count(config.nodes.len() - 1, "node"), count(config.repos().len(), "repo"));
                let tests =
                    count(checked.tests.iter().filter(|test| !test.skipped).count(), "policy test");
                say!(
                    "The config of {} is valid: {nodes}, {repos}, {tests} passed, {warnings}.",
                    config.tenant
                );
            } else {
                say!("The config is not valid: {}, {warnings}.", count(errors, "error"));
            }
        }
        Ok(if errors == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
