//! The library's packs, and the partners that may publish some.

use serde_json::json;
use tempa::api::Code;
use tempa::api::config::{PackInfo, Visibility};
use tempa::config::PackId;

use super::{Change, Db, INSTALLATION, from_json, now, parsed, time, to_json};
use crate::refusal::{Refusal, Result};

/// Whether the tenant `$1` may see a pack. An operator sees all.
macro_rules! visible {
    ($columns:literal, $rest:literal) => {
        concat!(
            "SELECT ", $columns, " FROM packs WHERE ($1 = '@installation' OR visibility = 'public' OR publisher = $1
            OR (visibility = 'partner_clients' AND publisher IN (SELECT partner FROM partner_clients WHERE client = $1)))",
            $rest
        )
    };
}

type PackRow = (String, String, String, String, String, String, String, i64);

fn info(
    (publisher, name, version, visibility, description, contents, digest, created_at): PackRow,
) -> Result<PackInfo> {
    let (id, visibility, contents) =
        (PackId { publisher, name, version }, parsed(&visibility)?, from_json(&contents)?);
    Ok(PackInfo { id, visibility, description, contents, digest, created_at: time(created_at) })
}

impl Db {
    /// By name, and then from the oldest version to the newest.
    pub async fn packs(&self, viewer: &str) -> Result<Vec<PackInfo>> {
        let text = visible!(
            "publisher, name, version, visibility, description, contents, digest, created_at",
            ""
        );
        let mut packs = select!(PackRow, text, viewer)
            .fetch_all(&self.reads)
            .await?
            .into_iter()
            .map(info)
            .collect::<Result<Vec<_>>>()?;
        packs.sort_by_cached_key(|PackInfo { id, .. }| {
            (id.publisher.clone(), id.name.clone(), id.version.parse::<semver::Version>().ok())
        });
        Ok(packs)
    }

    /// One that `viewer` may not see is as absent as one that is not there.
    pub async fn pack_archive(&self, viewer: &str, id: &PackId) -> Result<Option<Vec<u8>>> {
        let text = visible!("archive", " AND publisher = $2 AND name = $3 AND version = $4");
        let found = select!((Vec<u8>,), text, viewer, &id.publisher, &id.name, &id.version);
        Ok(found.fetch_optional(&self.reads).await?.map(|(archive,)| archive))
    }
}

impl Change {
    /// The same files again change at most who may see them.
    pub async fn publish_pack(
        &mut self,
        mut pack: PackInfo,
        visibility: Option<Visibility>,
        archive: &[u8],
    ) -> Result<PackInfo> {
        let PackId { publisher, name, version } = &pack.id;
        let refused = match (self.tenant == INSTALLATION, visibility) {
            (true, Some(Visibility::PartnerClients)) => {
                Some("an operator's pack is public or private".into())
            }
            (true, _) => None,
            (false, _) if !self.is_partner(&self.tenant.clone()).await? => {
                Some(format!("{} is not a partner", self.tenant))
            }
            (false, _) if *publisher != self.tenant => {
                Some(format!("its `publisher` must be {}", self.tenant))
            }
            (false, Some(Visibility::Public)) => Some("a partner's pack is never public".into()),
            (false, _) => None,
        };
        refused.map_or(Ok(()), |why: String| Err(Refusal::invalid(why)))?;

        let text = "INSERT INTO packs VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING";
        let (first, contents) =
            (visibility.unwrap_or_default().to_string(), to_json(&pack.contents)?);
        let added = sql!(
            text,
            publisher,
            name,
            version,
            &first,
            &self.tenant,
            &pack.description,
            contents,
            &pack.digest,
            now(),
            archive
        );
        let is_new = added.execute(&mut *self.tx).await?.rows_affected() > 0;
        let text = "SELECT visibility, owner, digest, created_at FROM packs WHERE publisher = $1 AND name = $2 AND version = $3";
        let stored = select!((String, String, String, i64), text, publisher, name, version);
        let (was, owner, digest, created_at) = stored.fetch_one(&mut *self.tx).await?;
        if digest != pack.digest || owner != self.tenant {
            return Err(Refusal::new(
                Code::Conflict,
                format!("{} is published already, and never changes: raise its `version`", pack.id),
            ));
        }
        (pack.visibility, pack.created_at) =
            (visibility.map_or_else(|| parsed(&was), Ok)?, time(created_at));
        if is_new || pack.visibility.to_string() != was {
            let text = "UPDATE packs SET visibility = $4 WHERE publisher = $1 AND name = $2 AND version = $3";
            sql!(text, publisher, name, version, pack.visibility.to_string())
                .execute(&mut *self.tx)
                .await?;
            let details = json!({"visibility": pack.visibility, "digest": digest});
            self.record(
                if is_new { "library.publish" } else { "library.visibility" },
                &pack.id.to_string(),
                details,
            )
            .await?;
        }
        Ok(pack)
    }

    async fn is_partner(&mut self, tenant: &str) -> Result<bool> {
        Ok(sql!("SELECT tenant FROM partners WHERE tenant = $1", tenant)
            .fetch_optional(&mut *self.tx)
            .await?
            .is_some())
    }

    pub async fn make_partner(&mut self) -> Result<()> {
        sql!("INSERT INTO partners VALUES ($1)", &self.tenant).execute(&mut *self.tx).await?;
        self.record("tenant.partner", &self.tenant.clone(), json!({})).await
    }

    /// Makes this tenant a client of `partner`, or ends that.
    pub async fn set_client_of(&mut self, partner: &str, is_client: bool) -> Result<()> {
        if is_client && partner == self.tenant {
            return Err(Refusal::invalid("a partner cannot be its own client"));
        }
        if !self.is_partner(partner).await? {
            return Err(Refusal::not_found(format!("there is no partner `{partner}`")));
        }
        let (text, action) = match is_client {
            true => (
                "INSERT INTO partner_clients VALUES ($1, $2) ON CONFLICT DO NOTHING",
                "partner.link",
            ),
            false => {
                ("DELETE FROM partner_clients WHERE partner = $1 AND client = $2", "partner.unlink")
            }
        };
        if sql!(text, partner, &self.tenant).execute(&mut *self.tx).await?.rows_affected() > 0 {
            self.record(action, partner, json!({})).await?;
        }
        Ok(())
    }
}
