//! An administrative change, which commits together with its rows in the audit log or not at all.

use jiff::Timestamp;
use serde_json::Value;
use sqlx::{Any, Transaction};
use tempa::audit::{Row, START};

use super::Db;
use crate::refusal::{Refusal, Result};

/// The chain for what belongs to no tenant: signing keys and operators' tokens.
pub const INSTALLATION: &str = "@installation";
/// The actor of what is done on the server's host.
pub const HOST: &str = "host";

/// Holds its tenant's lock, so changes to one tenant never interleave and the chain never forks.
pub struct Change {
    pub(super) tx: Transaction<'static, Any>,
    pub tenant: String,
    pub actor: String,
    pub(super) seq: i64,
    pub(super) head: String,
}

impl Db {
    pub async fn change(&self, tenant: &str, actor: &str) -> Result<Change> {
        let found = self.try_change(tenant, actor, tenant == INSTALLATION).await?;
        found.ok_or_else(|| Refusal::not_found(format!("there is no tenant `{tenant}`")))
    }

    /// With `begins_chain` the chain is made if it is not there.
    pub(super) async fn try_change(
        &self,
        tenant: &str,
        actor: &str,
        begins_chain: bool,
    ) -> Result<Option<Change>> {
        let mut tx = self.begin().await?;
        if begins_chain {
            let text = "INSERT INTO chains VALUES ($1, 0, $2) ON CONFLICT DO NOTHING";
            sql!(text, tenant, START).execute(&mut *tx).await?;
        }
        let lock = "UPDATE chains SET seq = seq WHERE tenant = $1 RETURNING seq, head";
        let Some((seq, head)) =
            select!((i64, String), lock, tenant).fetch_all(&mut *tx).await?.pop()
        else {
            return Ok(None);
        };
        Ok(Some(Change { tx, tenant: tenant.to_owned(), actor: actor.to_owned(), seq, head }))
    }
}

impl Change {
    pub(super) async fn record(
        &mut self,
        action: &str,
        target: &str,
        details: Value,
    ) -> Result<()> {
        self.seq += 1;
        let (time, details) = (format!("{:.3}", Timestamp::now()), details.to_string());
        let (tenant, actor) = (self.tenant.as_str(), self.actor.as_str());
        let (seq, prev) = (self.seq as u64, self.head.as_str());
        let row = Row {
            seq,
            time: &*time,
            tenant,
            actor,
            action,
            target,
            details: &details,
            prev,
            hash: "",
        };
        let head = row.digest(&mut Vec::new()).to_string();
        let text = "INSERT INTO audit VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)";
        sql!(text, tenant, self.seq, &time, actor, action, target, &details, prev, &head)
            .execute(&mut *self.tx)
            .await?;
        let text = "UPDATE chains SET seq = $2, head = $3 WHERE tenant = $1";
        sql!(text, tenant, self.seq, &head).execute(&mut *self.tx).await?;
        self.head = head;
        Ok(())
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.tx.commit().await?)
    }
}
