//! `tempa status`.

use std::process::ExitCode;

use serde_json::{Value, json};
use tempa::client::plane::status::{self, Standing};
use tempa::client::plane::{self, Login};
use tempa::client::source::Source;
use tempa::client::{ClientError, Workspace};
use tempa::machine::Machine;

use crate::args::RepoArg;
use crate::failure::Failure;
use crate::{machine, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    repo: RepoArg,
    /// Do not check the logins with their control planes
    #[arg(long)]
    offline: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let machine = machine::machine()?;
        let logins = status::logins(&machine)?;
        let describe = |login| describe(login, status::standing(&machine, login, !self.offline));
        let logins: Vec<_> = logins.iter().map(describe).collect();
        let endpoint = plane::default_endpoint(&machine)?;
        if let Err(mistake) = plane::check_settings(&machine) {
            warn!("warning: {mistake}.");
        }
        let origin = match machine.binding_config().map_err(ClientError::from)? {
            Some(managed) => managed.origins.join(" and "),
            None => machine.tempa_home.join("config.json").display().to_string(),
        };
        let profile = profile(&machine, &Workspace::around(&machine, &self.repo.dir()?));
        let is_fine = match &logins[..] {
            [] => endpoint.is_none() && profile.is_ok(),
            logins => logins.iter().all(|login| login["state"] != "ended"),
        };
        if self.json {
            let profile = profile.unwrap_or_else(|error| json!({"error": error.to_string()}));
            let origin = endpoint.as_ref().map(|_| origin);
            output::json(
                &json!({"ok": is_fine, "endpoint": endpoint, "endpoint_from": origin, "profile": profile, "logins": logins}),
            );
        } else {
            endpoint.iter().for_each(|endpoint| say!("Endpoint: {endpoint} (from {origin})"));
            print_profile(&profile);
            logins.iter().for_each(print_login);
            match (&logins[..], &endpoint) {
                ([], Some(_)) => say!("Not logged in. Run `tempa login`."),
                ([], None) if !is_fine => {
                    say!("Not logged in. Run `tempa login --endpoint URL`, or `tempa init`.")
                }
                _ => {}
            }
        }
        Ok(if is_fine { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn profile(machine: &Machine, workspace: &Workspace) -> Result<Value, ClientError> {
    let source = Source::current(machine, workspace.repo.as_ref())?;
    let bundle = source.open_whole(machine)?;
    let (profile, claims) = (bundle.profile(workspace.repo.as_ref())?, &bundle.header.claims);
    Ok(json!({
        "source": source.to_string(),
        "tenant": claims.tenant,
        "node": profile.node()?,
        "config_version": claims.served.as_ref().map(|served| served.config_version),
        "expires_at": claims.expires_at.and_then(|end| jiff::Timestamp::from_second(end).ok()),
        "expired": profile.is_expired(machine.now.as_second()),
    }))
}

fn describe(login: &Login, standing: Standing) -> Value {
    let (state, detail, me) = match standing {
        Standing::Confirmed(me) => ("ok", "logged in".into(), Some(me)),
        Standing::NotAsked => ("unchecked", "logged in, not checked".into(), None),
        Standing::Unknown(error) => ("unchecked", format!("logged in, not checked: {error}"), None),
        Standing::Ended(reason) => ("ended", format!("{reason}. Run `tempa login`."), None),
    };
    json!({
        "endpoint": login.account.endpoint,
        "tenant": login.account.tenant,
        "default": login.is_default,
        "user": login.user,
        "device_id": login.device_id,
        "state": state,
        "detail": detail,
        "default_team": me.as_ref().map(|me| &me.default_team),
        "roles": me.as_ref().map(|me| &me.roles),
    })
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn print_profile(profile: &Result<Value, ClientError>) {
    let profile = match profile {
        Ok(profile) => profile,
        Err(error) => return say!("Profile: none, since {error}"),
    };
    let version = profile["config_version"].as_u64().map(|version| format!(", version {version}"));
    let verb = if profile["expired"] == true { "expired" } else { "valid until" };
    let end = profile["expires_at"].as_str().map(|end| format!(", {verb} {end}"));
    let [node, tenant, source] = ["node", "tenant", "source"].map(|name| text(&profile[name]));
    say!(
        "Profile: {node} of {tenant}, from {source}{}{}",
        version.unwrap_or_default(),
        end.unwrap_or_default()
    );
}

fn print_login(login: &Value) {
    let mark = if login["default"] == true { " (default)" } else { "" };
    say!("\nTenant {} at {}{mark}", text(&login["tenant"]), text(&login["endpoint"]));
    say!("  User: {}", login["user"].as_str().unwrap_or("none; this device is unverified"));
    login["default_team"].as_str().into_iter().for_each(|team| say!("  Default team: {team}"));
    say!("  Device: {}\n  State: {}", text(&login["device_id"]), text(&login["detail"]));
}
