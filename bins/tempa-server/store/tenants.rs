//! Tenants, their verified domains, and when their profiles were last signed.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;
use sqlx::AnyConnection;
use tempa::api::Code;
use tempa::config::{Role, check_name};

use super::people::Grant;
use super::{Change, Db, now};
use crate::input;
use crate::refusal::{Refusal, Result};

row! {
    /// All that a profile check needs.
    #[derive(Debug, Clone, Serialize)]
    pub struct Tenant {
        pub id: String,
        pub name: String,
        /// The id of the live config.
        pub config: Option<String>,
        pub version: i64,
        pub profile_ttl: i64,
        pub min_cli_version: Option<String>,
        pub sequence: i64,
        pub signed_at: i64,
        /// The id of the config that `rollout` percent of the devices get instead.
        pub candidate: Option<String>,
        pub candidate_version: i64,
        pub rollout: i64,
    }
}

impl Db {
    pub async fn tenant(&self, id: &str) -> Result<Tenant> {
        let found = select!(Tenant, select_tenant!("FROM tenants WHERE id = $1"), id);
        let found = found.fetch_optional(&self.reads).await?;
        found.ok_or_else(|| Refusal::not_found(format!("there is no tenant `{id}`")))
    }

    pub async fn tenants(&self) -> Result<Vec<Tenant>> {
        Ok(select!(Tenant, select_tenant!("FROM tenants ORDER BY id"))
            .fetch_all(&self.reads)
            .await?)
    }

    pub async fn domains(&self, tenant: &str) -> Result<Vec<String>> {
        let rows =
            select!((String,), "SELECT domain FROM domains WHERE tenant = $1 ORDER BY 1", tenant);
        Ok(rows.fetch_all(&self.reads).await?.into_iter().map(|(domain,)| domain).collect())
    }

    /// The tenant exists once the change is committed.
    pub async fn create_tenant(
        &self,
        id: &str,
        name: &str,
        owner: &str,
        actor: &str,
    ) -> Result<Change> {
        check_name(id)
            .map_err(|fix| Refusal::invalid(format!("that cannot be a tenant's id: {fix}")))?;
        let name =
            Some(input::line("the name", name)?).filter(|name| !name.is_empty()).unwrap_or(id);
        let taken = || Refusal::new(Code::Conflict, format!("the tenant `{id}` exists already"));
        let mut change = self.try_change(id, actor, true).await?.ok_or_else(taken)?;
        let text = "INSERT INTO tenants (id, name) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        if sql!(text, id, name).execute(&mut *change.tx).await?.rows_affected() == 0 {
            return Err(taken());
        }
        change.record("tenant.create", id, json!({"name": name})).await?;
        change.grant(&Grant::new(owner, Role::PlatformOwner, None)?).await?;
        Ok(change)
    }

    /// Gives its profiles a later expiry, and a sequence above `floor`. Of several replicas that
    /// try this at once, one does it.
    pub async fn sign_anew(&self, tenant: &Tenant, floor: i64) -> Result<Tenant> {
        let text = "UPDATE tenants SET sequence = $3, signed_at = $4
            WHERE id = $1 AND (sequence = $2 OR sequence < $5)";
        let sequence = next_sequence(tenant.sequence.max(floor));
        sql!(text, &tenant.id, tenant.sequence, sequence, now(), floor)
            .execute(&self.writes)
            .await?;
        self.tenant(&tenant.id).await
    }
}

/// Gives every tenant's profiles a later expiry and a higher sequence.
pub(super) async fn sign_all_anew(tx: &mut AnyConnection) -> Result<()> {
    let text = "UPDATE tenants SET signed_at = $1,
        sequence = CASE WHEN sequence < $2 THEN $2 ELSE sequence + 1 END";
    sql!(text, now(), Timestamp::now().as_millisecond()).execute(tx).await?;
    Ok(())
}

pub(super) fn next_sequence(previous: i64) -> i64 {
    Timestamp::now().as_millisecond().max(previous + 1)
}

impl Change {
    /// Its tenant, as of now.
    pub(super) async fn current(&mut self) -> Result<Tenant> {
        let found = select!(Tenant, select_tenant!("FROM tenants WHERE id = $1"), &self.tenant);
        Ok(found.fetch_one(&mut *self.tx).await?)
    }

    pub async fn add_domain(&mut self, domain: &str) -> Result<()> {
        let domain = input::domain(domain)?;
        let text = "INSERT INTO domains VALUES ($1, $2) ON CONFLICT DO NOTHING";
        if sql!(text, &domain, &self.tenant).execute(&mut *self.tx).await?.rows_affected() == 0 {
            return Err(Refusal::new(
                Code::Conflict,
                format!("{domain} belongs to a tenant already"),
            ));
        }
        self.record("domain.add", &domain, json!({})).await
    }

    pub async fn remove_domain(&mut self, domain: &str) -> Result<()> {
        let domain = input::domain(domain)?;
        let text = "DELETE FROM domains WHERE domain = $1 AND tenant = $2";
        if sql!(text, &domain, &self.tenant).execute(&mut *self.tx).await?.rows_affected() == 0 {
            return Err(Refusal::not_found(format!("{domain} is not a domain of this tenant")));
        }
        self.record("domain.remove", &domain, json!({})).await
    }
}
