//! Who is calling the API, and what they may do. The tenant always comes from the credential.

use axum::http::{HeaderMap, header};
use tempa::api::Code;
use tempa::api::admin::TokenInfo;
use tempa::config::RepoKey;

use super::Need;
use crate::app::App;
use crate::device_token::{ACCESS, TELEMETRY};
use crate::refusal::{Refusal, Result};
use crate::store::devices::Device;
use crate::store::people::{GROUP_DAYS, Grant};
use crate::store::rollouts::Assigned;
use crate::store::tenants::Tenant;
use crate::store::{Change, INSTALLATION, tokens};

#[derive(Debug, Clone)]
pub enum Caller {
    Device(Device, Tenant),
    /// With a token that can only send that repo's telemetry.
    Reporter(Device, Tenant, Option<RepoKey>),
    /// An operator's has no tenant.
    Token(TokenInfo, Option<Tenant>),
}

impl Caller {
    pub async fn of(app: &App, headers: &HeaderMap) -> Result<Self> {
        let given = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, token)) = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        else {
            return Err(Refusal::new(Code::InvalidToken, "this needs a bearer token"));
        };
        if let Some(kind) = [ACCESS, TELEMETRY].iter().find(|kind| token.starts_with(kind.prefix)) {
            let (generation, repo) = kind
                .read(&app.secret, token)
                .map_err(|why| Refusal::new(Code::InvalidToken, why))?;
            let (device, tenant) = app.db.device_of(&generation).await?;
            return Ok(if kind.prefix == ACCESS.prefix {
                Self::Device(device, tenant)
            } else {
                Self::Reporter(device, tenant, repo)
            });
        }
        let token = app.db.token(token).await?;
        let tenant = match &token.tenant {
            Some(id) => Some(app.db.tenant(id).await?),
            None => None,
        };
        Ok(Self::Token(token, tenant))
    }

    pub async fn check(&self, app: &App, need: Need) -> Result<()> {
        let (kinds, roles) = need.met_by();
        let is_met = match self {
            Self::Token(token, _) => kinds.contains(&token.kind),
            Self::Reporter(..) => need == Need::Telemetry,
            Self::Device(..) if need == Need::Device => true,
            Self::Device(Device { email: None, .. }, _) => false,
            Self::Device(Device { email: Some(email), .. }, tenant) => {
                let will_do =
                    |held: Vec<Grant>| held.iter().any(|grant| roles.contains(&grant.role));
                let is_met = will_do(app.db.confirmed_roles(&tenant.id, email).await?);
                if !is_met && will_do(app.db.roles(&tenant.id, email).await?) {
                    return Err(Refusal::forbidden(format!(
                        "your role comes from a group, and your last sign-in was over {GROUP_DAYS} days ago; run `tempa login`"
                    )));
                }
                is_met
            }
        };
        if is_met { Ok(()) } else { Err(Refusal::forbidden(format!("this needs {}", need.who()))) }
    }

    pub fn id(&self) -> &str {
        match self {
            Self::Device(device, _) | Self::Reporter(device, ..) => &device.device,
            Self::Token(token, _) => &token.id,
        }
    }

    pub fn device(&self) -> Option<&Device> {
        match self {
            Self::Device(device, _) | Self::Reporter(device, ..) => Some(device),
            Self::Token(..) => None,
        }
    }

    pub fn person(&self) -> Option<&str> {
        self.device()?.email.as_deref()
    }

    pub fn repo(&self) -> Option<&RepoKey> {
        if let Self::Reporter(_, _, repo) = self { repo.as_ref() } else { None }
    }

    /// The config that is in force for it. A token takes part in no rollout.
    pub fn assigned(&self) -> Result<Assigned<'_>> {
        let tenant = self.tenant()?;
        self.device().map_or_else(|| tenant.live(), |device| tenant.assigned_to(&device.device))
    }

    pub fn tenant(&self) -> Result<&Tenant> {
        match self {
            Self::Device(_, tenant)
            | Self::Reporter(_, tenant, _)
            | Self::Token(_, Some(tenant)) => Ok(tenant),
            Self::Token(_, None) => {
                Err(Refusal::forbidden("an operator's token belongs to no tenant"))
            }
        }
    }

    /// Its tenant's id, or for an operator the installation.
    pub fn scope(&self) -> &str {
        self.tenant().map_or(INSTALLATION, |tenant| &tenant.id)
    }

    pub async fn change(&self, app: &App) -> Result<Change> {
        let actor = match self {
            Self::Device(device, _) | Self::Reporter(device, ..) => {
                device.email.clone().unwrap_or_else(|| format!("device:{}", device.device))
            }
            Self::Token(token, _) => format!("{}:{}", tokens::noun(token.kind), token.name),
        };
        app.db.change(self.scope(), &actor).await
    }
}
