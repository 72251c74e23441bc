//! Who is calling the API, and what they may do. The tenant always comes from the credential.

use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use semver::Version;
use tempa::api::Code;
use tempa::api::admin::{TokenInfo, TokenKind};
use tempa::api::device::CliUpdate;
use tempa::config::{RepoKey, Role};

use crate::app::App;
use crate::console::Right;
use crate::device_token::{ACCESS, TELEMETRY};
use crate::refusal::{Refusal, Result};
use crate::store::devices::Device;
use crate::store::people::{GROUP_DAYS, Grant};
use crate::store::rollouts::Assigned;
use crate::store::tenants::Tenant;
use crate::store::{Change, INSTALLATION, tokens};

/// What a route asks of its caller.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Nothing,
    /// Nothing but keeping to the rate limit of one's address.
    Patience,
    /// A page for anyone.
    Browser,
    /// A page for someone who is signed in. A device's login is never enough for one.
    Session,
    /// A page of one tenant, for a member with that right.
    Console(Right),
    Enrolment,
    Device,
    Telemetry,
    /// To put questions to the live config.
    Rules,
    ConfigRead,
    ConfigWrite,
    Owner,
    Library,
    Publisher,
    Audit,
    Reports,
    FleetRead,
    FleetWrite,
    Operator,
}

impl Need {
    /// The tokens that will do, and the roles that will do for a device that a person is signed in on.
    fn met_by(self) -> (&'static [TokenKind], &'static [Role]) {
        use Role::{Auditor, PartnerAdmin, PlatformOwner, StandardsOwner};
        use TokenKind::{Audit, Config, ConfigRead, Enrol, Fleet, Operator};
        match self {
            Self::Nothing
            | Self::Patience
            | Self::Browser
            | Self::Session
            | Self::Device
            | Self::Telemetry => (&[], &[]),
            Self::Console(right) => (&[], right.roles()),
            Self::Enrolment => (&[Enrol], &[]),
            Self::Rules => (&[Config, ConfigRead], &Role::ALL),
            Self::ConfigRead => (&[Config, ConfigRead], &[PlatformOwner, StandardsOwner, Auditor]),
            Self::Owner => (&[], &[PlatformOwner]),
            Self::Library => (&[Config, ConfigRead, Operator], &Role::ALL),
            Self::Publisher => (&[Operator], &[PartnerAdmin]),
            Self::Audit => (&[Audit, Operator], &[]),
            Self::ConfigWrite => (&[Config], &[PlatformOwner, StandardsOwner]),
            Self::Reports => (&[Fleet], &[PlatformOwner, StandardsOwner, Auditor]),
            Self::FleetRead => (&[Fleet], &[PlatformOwner, Auditor]),
            Self::FleetWrite => (&[Fleet], &[PlatformOwner]),
            Self::Operator => (&[Operator], &[]),
        }
    }

    pub fn who(self) -> String {
        let (kinds, roles) = self.met_by();
        let either = |names: Vec<String>| names.join(" or ");
        let tokens = format!(
            "a token of the kind {}",
            either(kinds.iter().map(ToString::to_string).collect())
        );
        match self {
            Self::Nothing | Self::Patience | Self::Browser => "anyone".into(),
            Self::Session => "a person who is signed in, in the browser".into(),
            Self::Console(_) => format!(
                "a member with the role {}, in the browser",
                either(roles.iter().map(ToString::to_string).collect())
            ),
            Self::Device => "a device's login".into(),
            Self::Telemetry => "a telemetry token".into(),
            Self::Owner => "a platform owner's login".into(),
            _ if roles.is_empty() => tokens,
            _ if roles == Role::ALL => format!("{tokens}, or the login of a member"),
            _ => format!(
                "{tokens}, or a login with the role {}",
                either(roles.iter().map(ToString::to_string).collect())
            ),
        }
    }
}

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

/// Works out `X-Tempa-Cli-Update`, which only a client that is behind gets.
pub struct Update {
    client: Option<Version>,
    minimum: Option<Version>,
}

impl Update {
    pub fn for_client(headers: &HeaderMap, minimum: Option<Version>) -> Self {
        let agent = headers.get(header::USER_AGENT).and_then(|agent| agent.to_str().ok());
        Self { client: agent.and_then(|agent| agent.strip_prefix("tempa/")?.parse().ok()), minimum }
    }

    pub fn raise_to(&mut self, minimum: Option<&str>) {
        self.minimum = self.minimum.take().max(minimum.and_then(|version| version.parse().ok()));
    }

    pub fn header(self) -> Option<(HeaderName, HeaderValue)> {
        let latest = env!("CARGO_PKG_VERSION").parse().ok().max(self.minimum.clone());
        self.client.filter(|client| latest.as_ref().is_some_and(|latest| client < latest))?;
        let value = CliUpdate { latest, minimum: self.minimum }.to_string().parse().ok()?;
        Some((HeaderName::from_static(CliUpdate::HEADER), value))
    }
}
