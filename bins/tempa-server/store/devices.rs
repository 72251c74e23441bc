//! Devices, and which of their tokens are current.
//!
//! Tokens are not stored: each carries its device, its family (one login) and a counter, under the
//! server's MAC. So the row only has to say where the count stands.

use serde_json::json;
use sqlx::FromRow;
use tempa::api::Code;
use tempa::api::admin::TokenInfo;
use tempa::api::oauth::DeviceFacts;

use super::fleet::no_device;
use super::people::not_a_member;
use super::tenants::Tenant;
use super::{Change, Db, now, time, to_json};
use crate::refusal::{Refusal, Result};
use crate::secret;

/// For how long a refresh may be repeated by a device that never got the answer.
const RETRY_SECONDS: i64 = 30;

/// Which of a device's tokens one is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Generation {
    pub device: String,
    /// Rises with each login, and when one is ended.
    pub family: i64,
    /// Rises with each refresh.
    pub counter: i64,
}

/// Whom new tokens are for.
pub struct Issued {
    pub generation: Generation,
    pub tenant: String,
    pub email: Option<String>,
}

row! {
    #[derive(Debug, Clone)]
    pub struct Device {
        pub device: String,
        pub tenant: String,
        pub email: Option<String>,
        pub is_confined: i64,
        revoked_at: Option<i64>,
        family: i64,
        pub counter: i64,
        rotated_at: i64,
    }
}

impl Device {
    /// For a token that lasts as long as this login, and says nothing about its refreshes.
    pub fn generation(&self) -> Generation {
        Generation { device: self.device.clone(), family: self.family, counter: 0 }
    }

    fn check_not_revoked(&self) -> Result<()> {
        self.revoked_at.map_or(Ok(()), |revoked_at| Err(revoked(revoked_at)))
    }

    fn may_retry(&self) -> bool {
        now() - self.rotated_at <= RETRY_SECONDS
    }
}

impl Db {
    /// The one query behind each of a device's requests, so a revocation holds at once on every replica.
    pub async fn device_of(&self, token: &Generation) -> Result<(Device, Tenant)> {
        let text = select_tenant!(
            ", devices.id AS device, tenant, email, is_confined, revoked_at, family, counter, rotated_at
            FROM devices JOIN tenants ON tenants.id = tenant WHERE devices.id = $1"
        );
        let row = sql!(text, &token.device).fetch_optional(&self.reads).await?;
        let row = row.ok_or_else(|| logged_out(Code::InvalidToken))?;
        let device = Device::from_row(&row)?;
        device.check_not_revoked()?;
        if token.family != device.family {
            return Err(logged_out(Code::InvalidToken));
        }
        if token.counter == device.counter && device.may_retry() {
            let text = "UPDATE devices SET rotated_at = 0 WHERE id = $1 AND counter = $2";
            sql!(text, &token.device, token.counter).execute(&self.writes).await?;
        }
        Ok((device, Tenant::from_row(&row)?))
    }

    /// A token that is ahead of the row is genuine, and only shows that the row is from a backup.
    pub async fn refresh(&self, token: &Generation) -> Result<Issued> {
        let mut tx = self.begin().await?;
        let lock = "UPDATE devices SET counter = counter WHERE id = $1
            RETURNING id AS device, tenant, email, is_confined, revoked_at, family, counter, rotated_at";
        let found = select!(Device, lock, &token.device).fetch_all(&mut *tx).await?.pop();
        let device = found.ok_or_else(|| logged_out(Code::InvalidGrant))?;
        device.check_not_revoked().map_err(|refusal| refusal.with_code(Code::InvalidGrant))?;
        if let Some(email) = &device.email {
            let role = sql!(
                "SELECT role FROM grants WHERE tenant = $1 AND email = $2",
                &device.tenant,
                email
            );
            if role.fetch_optional(&mut *tx).await?.is_none() {
                return Err(not_a_member(email, &device.tenant).with_code(Code::InvalidGrant));
            }
        }
        let next = Generation { counter: token.counter + 1, ..token.clone() };
        let stored = (device.family, device.counter);
        if (token.family, token.counter) >= stored {
            let text =
                "UPDATE devices SET family = $2, counter = $3, rotated_at = $4 WHERE id = $1";
            sql!(text, &next.device, next.family, next.counter, now()).execute(&mut *tx).await?;
            tx.commit().await?;
        } else if (next.family, next.counter) != stored || !device.may_retry() {
            drop(tx);
            return Err(self.end_family(&device, token).await?);
        }
        Ok(Issued { generation: next, tenant: device.tenant, email: device.email })
    }

    /// A token that is used twice was copied, and nobody can tell which holder is the device.
    async fn end_family(&self, device: &Device, token: &Generation) -> Result<Refusal> {
        let mut change = self.change(&device.tenant, "server").await?;
        let text = "UPDATE devices SET family = family + 1 WHERE id = $1 AND family = $2";
        if sql!(text, &token.device, token.family).execute(&mut *change.tx).await?.rows_affected()
            == 0
        {
            return Ok(logged_out(Code::InvalidGrant));
        }
        change.record("device.token_reuse", &token.device, json!({})).await?;
        change.commit().await?;
        let message =
            "this device was logged out, because one of its refresh tokens was used twice";
        Ok(Refusal::new(Code::InvalidGrant, message))
    }
}

impl Change {
    pub async fn enrol(&mut self, token: &TokenInfo, facts: &DeviceFacts) -> Result<Issued> {
        let text = "SELECT revoked_at FROM devices
            WHERE tenant = $1 AND fingerprint = $2 AND fingerprint <> '' AND revoked_at IS NOT NULL";
        let before = select!((i64,), text, &self.tenant, &facts.fingerprint);
        if let Some((revoked_at,)) = before.fetch_optional(&mut *self.tx).await? {
            return Err(revoked(revoked_at));
        }
        self.spend_use(token).await?;
        let issued = self.add_device(None, false, facts).await?;
        self.record("device.enrol", &issued.generation.device, json!(facts)).await?;
        Ok(issued)
    }

    /// For the actor. The first of `replaces` that is a working device of this tenant stays that device.
    pub(super) async fn log_device_in(
        &mut self,
        facts: &DeviceFacts,
        is_confined: bool,
        replaces: impl Iterator<Item = &str>,
    ) -> Result<Issued> {
        let (tenant, email, mut issued) = (self.tenant.clone(), Some(self.actor.clone()), None);
        for device in replaces {
            let text =
                "UPDATE devices SET email = $3, is_confined = $4, facts = $5, fingerprint = $6,
                hostname = $7, serial = $8, family = family + 1, counter = 1, rotated_at = 0
                WHERE id = $1 AND tenant = $2 AND revoked_at IS NULL RETURNING family";
            let update = select!(
                (i64,),
                text,
                device,
                &tenant,
                &self.actor,
                i64::from(is_confined),
                to_json(facts)?,
                &facts.fingerprint,
                &facts.hostname,
                &facts.serial
            );
            if let Some((family,)) = update.fetch_all(&mut *self.tx).await?.pop() {
                issued = Some(Generation { device: device.to_owned(), family, counter: 1 });
                break;
            }
        }
        let issued = match issued {
            Some(generation) => Issued { generation, tenant, email },
            None => self.add_device(email, is_confined, facts).await?,
        };
        self.record("device.login", &issued.generation.device, json!(facts)).await?;
        Ok(issued)
    }

    async fn add_device(
        &mut self,
        email: Option<String>,
        is_confined: bool,
        facts: &DeviceFacts,
    ) -> Result<Issued> {
        let (device, tenant) = (secret::id()?, self.tenant.clone());
        let text =
            "INSERT INTO devices (id, tenant, email, is_confined, facts, fingerprint, created_at, family, counter, rotated_at, hostname, serial)
            VALUES ($1, $2, $3, $4, $5, $6, $7, 1, 1, 0, $8, $9)";
        sql!(
            text,
            &device,
            &tenant,
            email.clone(),
            i64::from(is_confined),
            to_json(facts)?,
            &facts.fingerprint,
            now(),
            &facts.hostname,
            &facts.serial
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(Issued { generation: Generation { device, family: 1, counter: 1 }, tenant, email })
    }

    pub async fn revoke_device(&mut self, id: &str) -> Result<()> {
        let found = select!(
            (Option<i64>,),
            "SELECT revoked_at FROM devices WHERE id = $1 AND tenant = $2",
            id,
            &self.tenant
        );
        match found.fetch_optional(&mut *self.tx).await? {
            None => Err(no_device(id)),
            Some((Some(_),)) => Ok(()),
            Some((None,)) => {
                sql!("UPDATE devices SET revoked_at = $2 WHERE id = $1", id, now())
                    .execute(&mut *self.tx)
                    .await?;
                self.record("device.revoke", id, json!({})).await
            }
        }
    }

    pub(super) async fn revoke_devices_of(&mut self, email: &str) -> Result<()> {
        let theirs = select!(
            (String,),
            "SELECT id FROM devices WHERE tenant = $1 AND email = $2",
            &self.tenant,
            email
        );
        for (id,) in theirs.fetch_all(&mut *self.tx).await? {
            self.revoke_device(&id).await?;
        }
        Ok(())
    }
}

fn revoked(seconds: i64) -> Refusal {
    Refusal::new(
        Code::DeviceRevoked,
        format!("this device was revoked on {}", time(seconds).strftime("%F")),
    )
}

fn logged_out(code: Code) -> Refusal {
    Refusal::new(code, "this device is no longer logged in")
}
