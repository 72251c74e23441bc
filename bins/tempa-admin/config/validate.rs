use std::process::ExitCode;

use serde_json::json;
use tempa::api::admin::TokenKind;
use tempa::api::config::CheckReport;
use tempa::client::plane::Connection;
use tempa::config::{Folder, Issue};
use tempa::publish::Checked;

use crate::archives;
use crate::failure::Failure;
use crate::findings::{self, Finding, Format, FormatArgs};
use crate::folder::FolderArg;
use crate::machine::try_machine;
use crate::output::{self, count};
use crate::plane::PlaneArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    folder: FolderArg,
    #[command(flatten)]
    plane: PlaneArgs,
    /// Do not ask the control plane, even with a credential
    #[arg(long)]
    offline: bool,
    #[command(flatten)]
    format: FormatArgs,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let folder = self.folder.read()?;
        let mut checked = Checked::new(&folder);
        checked.issues.extend(
            self.plane.tenant.as_ref().and_then(|tenant| checked.config.check_tenant(tenant)),
        );
        let may_ask = !self.offline && checked.require_valid().is_ok();
        let asked = if may_ask { self.ask_server(&folder, &checked.config.tenant)? } else { None };
        let server = asked.map(|(endpoint, issues)| {
            checked.issues = issues;
            endpoint
        });

        let errors = checked.issues.iter().filter(|issue| issue.is_error()).count();
        let warnings = checked.issues.len() - errors;
        let verdict = if errors == 0 {
            let (config, tests) =
                (&checked.config, checked.tests.iter().filter(|test| !test.skipped).count());
            let (nodes, repos) =
                (count(config.nodes.len() - 1, "node"), count(config.repos().len(), "repo"));
            let (tests, warnings) = (count(tests, "policy test"), count(warnings, "warning"));
            let too =
                server.as_ref().map(|endpoint| format!(" {endpoint} agrees.")).unwrap_or_default();
            format!(
                "The config of {} is valid: {nodes}, {repos}, {tests} passed, {warnings}.{too}",
                config.tenant
            )
        } else {
            format!(
                "The config is not valid: {}, {}.",
                count(errors, "error"),
                count(warnings, "warning")
            )
        };
        match self.format.chosen() {
            Format::Json => output::json(
                &json!({"valid": errors == 0, "errors": errors, "warnings": warnings, "issues": checked.issues, "checked_with": server}),
            ),
            Format::Text => {
                checked.issues.iter().for_each(|issue| say!("{issue}"));
                say!("{verdict}");
            }
            format => findings::print(
                format,
                &self.folder.prefix(),
                &Vec::from_iter(checked.issues.iter().map(Finding::of)),
                &verdict,
            ),
        }
        Ok(if errors == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// A pipeline's token must work. A login that does not is no reason to fail on a train.
    fn ask_server(
        &self,
        folder: &Folder,
        tenant: &str,
    ) -> Result<Option<(String, Vec<Issue>)>, Failure> {
        let Some(machine) = try_machine() else { return Ok(None) };
        let has_token = machine.token(TokenKind::Config).is_some();
        let connection = match has_token {
            true => self.plane.connect(&machine, TokenKind::Config)?,
            false => match Connection::for_admin(
                &machine,
                self.plane.endpoint.given(),
                Some(tenant),
                TokenKind::Config,
            ) {
                Ok(connection) => connection,
                Err(_) => return Ok(None),
            },
        };
        let answer = archives::upload(&connection, "/v1/config/uploads/check", &(), folder);
        match answer.and_then(|answer| Ok(answer.json::<CheckReport>()?)) {
            Ok(report) => Ok(Some((connection.http().endpoint().to_string(), report.issues))),
            Err(error) if has_token => Err(error.into()),
            Err(error) => {
                warn!("warning: it was checked only offline: {error}");
                Ok(None)
            }
        }
    }
}
