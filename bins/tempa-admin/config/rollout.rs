//! `config rollout`.

use std::process::ExitCode;

use tempa::api::admin::TokenKind;
use tempa::api::config::{ConfigInfo, ConfigState, RolloutRequest};

use super::push;
use crate::failure::Failure;
use crate::output;
use crate::plane::Request;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say whether a rollout is under way
    Status(Request),
    /// Give the candidate to this percentage of the devices; 100 makes it the live version
    Set {
        #[arg(value_parser = percent)]
        percent: u8,
        #[command(flatten)]
        request: Request,
    },
    /// Withdraw the candidate, so that every device gets the live version
    Abort(Request),
}

pub fn percent(text: &str) -> Result<u8, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number.filter(|percent| (1..=100).contains(percent)).ok_or("write a whole number from 1 to 100")
}

impl Command {
    pub fn run(self) -> Result<ExitCode, Failure> {
        match self {
            Self::Status(request) => status(&request)?,
            Self::Set { percent, request } => {
                let body = RolloutRequest { percent, version: None };
                push::print(
                    &request.ask(TokenKind::Config, |http| {
                        http.post("/v1/config/rollout").json(&body)
                    })?,
                    request.json,
                );
            }
            Self::Abort(request) => {
                push::print(
                    &request
                        .ask(TokenKind::Config, |http| http.post("/v1/config/rollout/abort"))?,
                    request.json,
                );
                warn!(
                    "Revert its changes in Git, and push that. Until then a push needs `--rollout`."
                );
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn status(request: &Request) -> Result<(), Failure> {
    let versions: Vec<ConfigInfo> =
        request.ask(TokenKind::Config, |http| http.get("/v1/config/versions"))?;
    let [live, candidate] = [ConfigState::Live, ConfigState::Candidate]
        .map(|state| versions.iter().find(|one| one.state == state));
    match candidate
        .and_then(|one| one.version.zip(one.rollout))
        .zip(live.and_then(|live| live.version))
    {
        _ if request.json => {
            output::json(&serde_json::json!({"live": live, "candidate": candidate}))
        }
        Some(((version, percent), live)) => say!(
            "Version {version} goes to {percent}% of the devices. The others keep version {live}."
        ),
        None => say!("No rollout is under way."),
    }
    Ok(())
}
