//! Which tokens and roles may do what, through the API and in the console.

use serde::Serialize;
use tempa::api::admin::TokenKind;
use tempa::config::Role;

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
    pub(super) fn met_by(self) -> (&'static [TokenKind], &'static [Role]) {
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
            Self::ConfigRead => (&[Config, ConfigRead], Right::ReadConfig.roles()),
            Self::Owner => (&[], Right::Own.roles()),
            Self::Library => (&[Config, ConfigRead, Operator], &Role::ALL),
            Self::Publisher => (&[Operator], &[PartnerAdmin]),
            Self::Audit => (&[Audit, Operator], &[]),
            Self::ConfigWrite => (&[Config], Right::WriteConfig.roles()),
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

/// What a member may do in the console.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Right {
    Enter,
    Reports,
    /// Beyond their own.
    Devices,
    ReadConfig,
    WriteConfig,
    /// Members, tokens and the audit log.
    Oversee,
    Own,
}

impl Right {
    pub const ALL: [Self; 7] = [
        Self::Enter,
        Self::Reports,
        Self::Devices,
        Self::ReadConfig,
        Self::WriteConfig,
        Self::Oversee,
        Self::Own,
    ];

    /// A role for a node gives it for that node and those below.
    pub fn roles(self) -> &'static [Role] {
        use Role::{Auditor, NodeAdmin, PlatformOwner, StandardsOwner, TeamLead};
        match self {
            Self::Enter => &Role::ALL,
            Self::Reports => &[PlatformOwner, StandardsOwner, Auditor, NodeAdmin, TeamLead],
            Self::Devices => &[PlatformOwner, Auditor, NodeAdmin],
            Self::ReadConfig => &[PlatformOwner, StandardsOwner, Auditor],
            Self::WriteConfig => &[PlatformOwner, StandardsOwner],
            Self::Oversee => &[PlatformOwner, Auditor],
            Self::Own => &[PlatformOwner],
        }
    }
}
