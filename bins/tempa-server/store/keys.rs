//! The keys that sign profiles. The newest is the one in use.

use serde_json::json;
use tempa::api::Code;
use tempa::api::admin::{KeyInfo, KeyState};
use tempa::profile::{Endorsement, PublicKey, SigningKey};

use super::tenants::sign_all_anew;
use super::{Change, Db, HOST, INSTALLATION, from_json, now, parsed, time, to_json};
use crate::refusal::{Refusal, Result};
use crate::secret::{self, Secret};

const NEWEST: &str = "SELECT salt, public_key FROM signing_keys ORDER BY position DESC LIMIT 1";

impl Db {
    /// Makes the first key. Refuses a secret that the keys were not made with.
    pub async fn ensure_key(&self, secret: &Secret) -> Result<()> {
        let mut change = self.change(INSTALLATION, HOST).await?;
        match select!((String, String), NEWEST).fetch_optional(&mut *change.tx).await? {
            Some((salt, public)) if secret.signing_key(&salt).public().to_string() == public => {
                Ok(())
            }
            Some(_) => {
                Err(Refusal::new(Code::Conflict, "this database was set up with another secret"))
            }
            None => {
                let key = change.add_key(secret).await?;
                change.record("key.create", &key.to_string(), json!({})).await?;
                change.commit().await
            }
        }
    }

    pub async fn signing_key(&self, secret: &Secret) -> Result<SigningKey> {
        let (salt, _) = select!((String, String), NEWEST).fetch_one(&self.reads).await?;
        Ok(secret.signing_key(&salt))
    }

    /// The newest first.
    pub async fn keys(&self) -> Result<Vec<KeyInfo>> {
        let text =
            "SELECT public_key, created_at, retired_at FROM signing_keys ORDER BY position DESC";
        let rows = select!((String, i64, Option<i64>), text).fetch_all(&self.reads).await?;
        let info = |(index, (key, created_at, retired_at)): (_, (String, _, Option<_>))| {
            let state = match (index, retired_at) {
                (_, Some(_)) => KeyState::Retired,
                (0, _) => KeyState::Active,
                _ => KeyState::Trusted,
            };
            Ok(KeyInfo { key: parsed(&key)?, state, created_at: time(created_at) })
        };
        rows.into_iter().enumerate().map(info).collect()
    }

    pub async fn endorsements(&self) -> Result<Vec<Endorsement>> {
        let rows = select!((String,), "SELECT body FROM endorsements ORDER BY position");
        rows.fetch_all(&self.reads).await?.iter().map(|(body,)| from_json(body)).collect()
    }
}

impl Change {
    pub async fn rotate_key(&mut self, secret: &Secret) -> Result<()> {
        let old = self.key_in_use(secret).await?;
        let new = self.add_key(secret).await?;
        self.endorse(&Endorsement::new(new, Vec::new(), &old)).await?;
        self.record("key.rotate", &new.to_string(), json!({"endorsed_by": old.public()})).await
    }

    pub async fn retire_key(&mut self, secret: &Secret, key: PublicKey) -> Result<()> {
        let in_use = self.key_in_use(secret).await?;
        if in_use.public() == key {
            return Err(Refusal::new(Code::Conflict, "that key is in use: rotate first"));
        }
        let text =
            "UPDATE signing_keys SET retired_at = $2 WHERE public_key = $1 AND retired_at IS NULL";
        if sql!(text, key.to_string(), now()).execute(&mut *self.tx).await?.rows_affected() == 0 {
            return Err(Refusal::not_found("there is no such key, or it is retired already"));
        }
        self.endorse(&Endorsement::new(in_use.public(), vec![key], &in_use)).await?;
        self.record("key.retire", &key.to_string(), json!({})).await
    }

    async fn key_in_use(&mut self, secret: &Secret) -> Result<SigningKey> {
        let (salt, _) = select!((String, String), NEWEST).fetch_one(&mut *self.tx).await?;
        Ok(secret.signing_key(&salt))
    }

    async fn add_key(&mut self, secret: &Secret) -> Result<PublicKey> {
        let salt = secret::random()?;
        let key = secret.signing_key(&salt).public();
        let text =
            "INSERT INTO signing_keys SELECT count(*) + 1, $1, $2, $3, NULL FROM signing_keys";
        sql!(text, key.to_string(), salt, now()).execute(&mut *self.tx).await?;
        Ok(key)
    }

    /// Every profile is signed anew, so each device hears of it at its next sync.
    async fn endorse(&mut self, endorsement: &Endorsement) -> Result<()> {
        let text = "INSERT INTO endorsements SELECT count(*) + 1, $1 FROM endorsements";
        sql!(text, to_json(endorsement)?).execute(&mut *self.tx).await?;
        sign_all_anew(&mut self.tx).await
    }
}
