//! Which version each device gets: the live one, or for a share of them the candidate.

use serde_json::json;
use tempa::api::Code;
use tempa::api::config::PushOutcome;
use tempa::config::GroupRole;

use super::configs::{Stored, VERSION};
use super::tenants::{Tenant, next_sequence};
use super::{Change, now};
use crate::refusal::{Refusal, Result};

pub const EVERYONE: u8 = 100;

/// A published config.
#[derive(Debug, Clone, Copy)]
pub struct Assigned<'a> {
    pub tenant: &'a str,
    pub config: &'a str,
    pub version: u64,
    pub is_candidate: bool,
}

impl Tenant {
    pub fn live(&self) -> Result<Assigned<'_>> {
        let config = self.config.as_deref().ok_or_else(|| {
            Refusal::new(Code::NoConfig, format!("the tenant {} has no config yet", self.id))
        })?;
        Ok(Assigned { tenant: &self.id, config, version: self.version as u64, is_candidate: false })
    }

    pub fn candidate(&self) -> Option<Assigned<'_>> {
        let (config, version) = (self.candidate.as_deref()?, self.candidate_version as u64);
        Some(Assigned { tenant: &self.id, config, version, is_candidate: true })
    }

    /// Ids are random and never change, so a wider rollout keeps every device of a narrower one.
    pub fn assigned_to(&self, device: &str) -> Result<Assigned<'_>> {
        let is_chosen =
            u64::from_str_radix(device, 16).is_ok_and(|id| id % 100 < self.rollout as u64);
        self.candidate().filter(|_| is_chosen).map_or_else(|| self.live(), Ok)
    }

    /// The version that the next one follows.
    pub fn newest_version(&self) -> i64 {
        self.version.max(self.candidate_version)
    }
}

pub fn check_percent(tenant: &Tenant, percent: u8) -> Result<u8> {
    match percent {
        1..EVERYONE if tenant.config.is_none() => Err(Refusal::new(
            Code::Conflict,
            "the first version must go to every device, since the others would have none",
        )),
        1..=EVERYONE => Ok(percent),
        _ => Err(Refusal::invalid("a rollout is for 1 to 100 percent of the devices")),
    }
}

impl Change {
    /// With a `version`, only if that is still the candidate.
    pub async fn set_rollout(&mut self, percent: u8, version: Option<u64>) -> Result<PushOutcome> {
        let (tenant, candidate) = self.candidate(version).await?;
        let details =
            json!({"version": candidate.version, "from": tenant.rollout, "percent": percent});
        self.record("rollout.set", &candidate.id, details).await?;
        self.put_in_force(&tenant, &candidate, percent).await
    }

    /// Its changes are still in Git, so the next push is held back until they are dealt with.
    pub async fn abort_rollout(&mut self, version: Option<u64>) -> Result<PushOutcome> {
        let text =
            "INSERT INTO aborted_rollouts SELECT id, candidate_version FROM tenants WHERE id = $1
            ON CONFLICT DO NOTHING";
        sql!(text, &self.tenant).execute(&mut *self.tx).await?;
        self.withdraw(version).await
    }

    pub(super) async fn aborted_version(&mut self) -> Result<Option<i64>> {
        let found =
            select!((i64,), "SELECT version FROM aborted_rollouts WHERE tenant = $1", &self.tenant);
        Ok(found.fetch_optional(&mut *self.tx).await?.map(|(version,)| version))
    }

    pub(super) async fn forget_abort(&mut self) -> Result<()> {
        sql!("DELETE FROM aborted_rollouts WHERE tenant = $1", &self.tenant)
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }

    pub(super) async fn withdraw(&mut self, version: Option<u64>) -> Result<PushOutcome> {
        let (tenant, candidate) = self.candidate(version).await?;
        self.assign(&tenant, None, 0).await?;
        let details = json!({"version": candidate.version, "percent": tenant.rollout});
        self.record("rollout.abort", &candidate.id, details).await?;
        Ok(PushOutcome::Withdrawn {
            version: tenant.candidate_version as u64,
            live_version: tenant.version as u64,
        })
    }

    async fn candidate(&mut self, expected: Option<u64>) -> Result<(Tenant, Stored)> {
        let tenant = self.current().await?;
        let why = match (tenant.candidate(), expected) {
            (None, _) => "no rollout is under way".to_owned(),
            (Some(now), Some(expected)) if now.version != expected => {
                format!("the candidate is now version {}, and no longer {expected}", now.version)
            }
            _ => {
                let found = select!(Stored, VERSION, &tenant.id, tenant.candidate_version);
                let candidate = found.fetch_one(&mut *self.tx).await?;
                return Ok((tenant, candidate));
            }
        };
        Err(Refusal::new(Code::Conflict, why))
    }

    /// Either way it takes the place of any candidate.
    pub(super) async fn put_in_force(
        &mut self,
        tenant: &Tenant,
        config: &Stored,
        percent: u8,
    ) -> Result<PushOutcome> {
        let (version, percent) =
            (config.version.unwrap_or(0) as u64, check_percent(tenant, percent)?);
        let share = Some(i64::from(percent)).filter(|_| percent < EVERYONE);
        sql!("UPDATE configs SET rollout = $2 WHERE id = $1", &config.id, share)
            .execute(&mut *self.tx)
            .await?;
        match share {
            Some(share) => {
                self.assign(tenant, Some(config), share).await?;
                Ok(PushOutcome::Staged { version, percent, live_version: tenant.version as u64 })
            }
            None => {
                self.assign(tenant, None, 0).await?;
                self.go_live(tenant, config).await.map(|()| PushOutcome::Published { version })
            }
        }
    }

    /// Every profile is signed anew, so that a device takes an older version too.
    async fn assign(
        &mut self,
        tenant: &Tenant,
        candidate: Option<&Stored>,
        percent: i64,
    ) -> Result<()> {
        let text = "UPDATE tenants SET candidate = $2, candidate_version = $3, rollout = $4,
            signed_at = $5, sequence = CASE WHEN sequence < $6 THEN $6 ELSE sequence + 1 END WHERE id = $1";
        let id = candidate.map(|config| config.id.clone());
        let version = candidate.and_then(|config| config.version).unwrap_or(0);
        sql!(text, &tenant.id, id, version, percent, now(), next_sequence(tenant.sequence))
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }

    /// What holds for the tenant as a whole, such as its roles, changes only here.
    async fn go_live(&mut self, tenant: &Tenant, config: &Stored) -> Result<()> {
        let facts = config.facts()?;
        let changes_groups = self.changes_groups(&facts).await?;
        let text = "UPDATE tenants SET config = $2, version = $3, name = $4, profile_ttl = $5, min_cli_version = $6 WHERE id = $1";
        let name = facts.name.as_ref().unwrap_or(&tenant.name);
        sql!(
            text,
            &tenant.id,
            &config.id,
            config.version,
            name,
            facts.profile_ttl,
            facts.min_cli_version
        )
        .execute(&mut *self.tx)
        .await?;
        sql!("DELETE FROM group_roles WHERE tenant = $1", &tenant.id)
            .execute(&mut *self.tx)
            .await?;
        for GroupRole { id, role, node, default } in facts.groups {
            let text = "INSERT INTO group_roles VALUES ($1, $2, $3, $4, $5)";
            sql!(
                text,
                &tenant.id,
                id,
                role.to_string(),
                node.unwrap_or_default(),
                i64::from(default)
            )
            .execute(&mut *self.tx)
            .await?;
        }
        if changes_groups { self.check_has_owner().await } else { Ok(()) }
    }
}
