//! What every renderer is given.

use super::{joined, section};
use crate::config::{Asset, AssetKind, Permission};
use crate::harness::RenderError;
use crate::profile::{Profile, ProfileAsset, ProfileError};

/// The part of a profile that becomes files.
#[derive(Debug, Default)]
pub struct Content {
    /// The tenant and node, as `tenant/node`.
    pub origin: String,
    /// Locked ones first.
    pub standards: Vec<ProfileAsset>,
    pub skills: Vec<Asset>,
    pub commands: Vec<Asset>,
    pub agents: Vec<Asset>,
    /// Without those in observe mode, which must block nothing, and those that an exception lifts.
    pub permissions: Vec<Permission>,
}

impl Content {
    /// As it is at `now`, in Unix seconds.
    pub fn of(profile: &Profile<'_>, now: i64) -> Result<Self, ProfileError> {
        let plain = |kind| {
            Ok::<_, ProfileError>(
                profile.assets(kind)?.into_iter().map(|listed| listed.asset).collect(),
            )
        };
        let mut standards = profile.assets(AssetKind::Standard)?;
        standards.sort_by_key(|standard| !standard.locked);
        // What cannot be read lifts nothing.
        let exceptions = profile.exceptions().unwrap_or_default();
        let is_lifted = |permission: &Permission| {
            exceptions.lifting(&permission.source(), &permission.rule, now).is_some()
        };
        Ok(Self {
            origin: format!("{}/{}", profile.header().claims.tenant, profile.node()?),
            standards,
            skills: plain(AssetKind::Skill)?,
            commands: plain(AssetKind::Command)?,
            agents: plain(AssetKind::Agent)?,
            permissions: profile
                .guardrails
                .permissions
                .iter()
                .filter(|permission| !permission.observe && !is_lifted(permission))
                .cloned()
                .collect(),
        })
    }

    pub fn standards(&self) -> impl Iterator<Item = &Asset> {
        self.standards.iter().map(|standard| &standard.asset)
    }

    /// The chosen standards as one text.
    pub fn standards_text(
        &self,
        chosen: impl Fn(&Asset) -> bool,
    ) -> Result<Option<String>, RenderError> {
        let sections: Vec<_> = self
            .standards()
            .filter(|standard| chosen(standard))
            .map(section)
            .collect::<Result<_, _>>()?;
        (!sections.is_empty()).then(|| joined(sections)).transpose()
    }
}
