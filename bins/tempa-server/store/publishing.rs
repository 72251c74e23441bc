//! How a config becomes a draft, and a draft the live version. Each check is made under the tenant's lock.

use serde_json::json;
use tempa::api::config::{PushOutcome, PushQuery};
use tempa::api::{Code, Endpoint};
use tempa::git::Commit;

use super::configs::{Compiled, DRAFT, DRAFTS, Facts, LIVE, Stored, VERSION};
use super::rollouts::{EVERYONE, check_percent};
use super::tenants::Tenant;
use super::{Change, Db, from_json, now, to_json};
use crate::refusal::{Refusal, Result};
use crate::{input, secret};

const MAX_DRAFTS: usize = 100;
const NEWEST_COMMIT: &str = "SELECT git_commit FROM newest_commits WHERE tenant = $1";

fn conflict(message: String) -> Refusal {
    Refusal::new(Code::Conflict, message)
}

/// For a slow pipeline, if a newer commit than its own has gone live.
fn why_outdated(commit: Option<&Commit>, newest: Option<&Commit>) -> Option<String> {
    let (commit, newest) = commit.zip(newest).filter(|(own, newest)| own.is_older_than(newest))?;
    Some(format!(
        "the commit {} is older than {}, which has gone live",
        commit.short(),
        newest.short()
    ))
}

impl Stored {
    pub fn usual_percent(&self, tenant: &Tenant) -> u8 {
        let under_way = tenant.candidate().map(|_| tenant.rollout);
        self.rollout.or(under_way).map_or(EVERYONE, |percent| percent as u8)
    }

    /// What publishing this draft would undo.
    pub fn why_stale(&self, tenant: &Tenant, newest: Option<&Commit>) -> Result<Option<String>> {
        Ok(match (self.base_version, tenant.newest_version()) {
            (base, now) if base == now => why_outdated(self.commit()?.as_ref(), newest),
            (base, now) if base > now => Some(format!(
                "version {base} was withdrawn after this draft was pushed, and may be in it"
            )),
            (_, now) => Some(format!(
                "version {now} was published after this draft was pushed, and would be undone"
            )),
        })
    }
}

impl Db {
    pub async fn newest_commit(&self, tenant: &str) -> Result<Option<Commit>> {
        let found = select!((String,), NEWEST_COMMIT, tenant).fetch_optional(&self.reads).await?;
        found.map(|(text,)| from_json(&text)).transpose()
    }
}

impl Change {
    /// For a token or a device's login.
    pub async fn push(
        &mut self,
        config: &Compiled,
        push: &PushQuery,
        endpoint: &Endpoint,
    ) -> Result<PushOutcome> {
        let title = input::line("the title", push.title.as_deref().unwrap_or_default())?;
        let (commit, tenant) = (push.commit().map_err(Refusal::invalid)?, self.current().await?);
        let version = tenant.newest_version();
        let percent = push.rollout.map(|percent| check_percent(&tenant, percent)).transpose()?;
        if let Some(base) = push.base.filter(|base| *base != version as u64) {
            let newest = if tenant.candidate.is_some() { "candidate" } else { "live" };
            return Err(conflict(format!(
                "the {newest} version is {version}, and no longer {base}"
            )));
        }
        let newest = self.newest_commit().await?;
        let outdated = why_outdated(commit.as_ref(), newest.as_ref()).filter(|_| !push.force);
        for same in [tenant.version, tenant.candidate_version] {
            let found =
                select!(Stored, VERSION, &self.tenant, same).fetch_optional(&mut *self.tx).await?;
            if found.is_some_and(|found| found.digest == config.digest) {
                let has_a_say = outdated.is_none() && !push.draft;
                self.note_commit(commit.as_ref().filter(|_| has_a_say)).await?;
                return self.push_again(&tenant, same, percent, has_a_say).await;
            }
        }
        if let Some(why) = outdated.filter(|_| !push.draft) {
            return Err(conflict(format!("{why}; `--force` publishes it anyway")));
        }

        let needs_owner = self.changes_groups(&config.facts).await?;
        let is_draft = push.draft || needs_owner;
        if let Some(aborted) =
            self.aborted_version().await?.filter(|_| !is_draft && percent.is_none())
        {
            return Err(conflict(format!(
                "version {aborted} was withdrawn, and this push may still hold its changes; first push the files of version {version} again, or say with `--rollout PERCENT` who gets these"
            )));
        }
        let draft =
            self.add_draft(config, title, commit.as_ref(), (version, percent), is_draft).await?;
        if is_draft {
            let review_url = endpoint.join(&format!("/t/{}/config/{}", self.tenant, draft.id));
            return Ok(PushOutcome::Draft { id: draft.id, needs_owner, review_url });
        }
        self.publish(&draft, push.force, None).await
    }

    /// For the files of the live version or of the candidate. A pipeline that runs again narrows no rollout.
    async fn push_again(
        &mut self,
        tenant: &Tenant,
        same: i64,
        percent: Option<u8>,
        has_a_say: bool,
    ) -> Result<PushOutcome> {
        let (live_version, now) = (tenant.version as u64, tenant.rollout as u8);
        match (tenant.candidate(), percent.filter(|percent| *percent > now && has_a_say)) {
            (Some(_), _) if same == tenant.version && has_a_say => self.withdraw(None).await,
            (Some(_), Some(wider)) => self.set_rollout(wider, None).await,
            (Some(candidate), None) if same != tenant.version => {
                Ok(PushOutcome::Staged { version: candidate.version, percent: now, live_version })
            }
            (None, _) if has_a_say => {
                self.forget_abort().await.map(|()| PushOutcome::Unchanged { version: live_version })
            }
            _ => Ok(PushOutcome::Unchanged { version: live_version }),
        }
    }

    /// Groups grant roles, which only an owner may do, and only in the browser.
    pub async fn changes_groups(&mut self, facts: &Facts) -> Result<bool> {
        let live = self.live().await?.map(|live| live.facts()).transpose()?;
        Ok(live.unwrap_or_default().groups != facts.groups)
    }

    async fn live(&mut self) -> Result<Option<Stored>> {
        Ok(select!(Stored, LIVE, &self.tenant).fetch_optional(&mut *self.tx).await?)
    }

    async fn newest_commit(&mut self) -> Result<Option<Commit>> {
        let found = select!((String,), NEWEST_COMMIT, &self.tenant);
        found.fetch_optional(&mut *self.tx).await?.map(|(text,)| from_json(&text)).transpose()
    }

    async fn note_commit(&mut self, commit: Option<&Commit>) -> Result<()> {
        if let Some(commit) = commit {
            let text = "INSERT INTO newest_commits VALUES ($1, $2) ON CONFLICT (tenant) DO UPDATE SET git_commit = $2";
            sql!(text, &self.tenant, to_json(commit)?).execute(&mut *self.tx).await?;
        }
        Ok(())
    }

    /// It takes the place of a draft with the same files. Only one that `stays` a draft counts towards the limit.
    async fn add_draft(
        &mut self,
        config: &Compiled,
        title: &str,
        commit: Option<&Commit>,
        (base, percent): (i64, Option<u8>),
        stays: bool,
    ) -> Result<Stored> {
        let drafts = select!(Stored, DRAFTS, &self.tenant).fetch_all(&mut *self.tx).await?;
        let same = drafts.iter().find(|draft| draft.digest == config.digest);
        if stays && same.is_none() && drafts.len() >= MAX_DRAFTS {
            return Err(conflict(format!(
                "there are {MAX_DRAFTS} drafts already; discard some first"
            )));
        }
        let id = same.map_or_else(secret::id, |same| Ok(same.id.clone()))?;
        sql!("DELETE FROM configs WHERE id = $1", &id).execute(&mut *self.tx).await?;
        let text = "INSERT INTO configs VALUES ($1, $2, NULL, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)";
        let (facts, key, git) = (
            to_json(&config.facts)?,
            config.bundle_key.to_string(),
            commit.map(to_json).transpose()?,
        );
        sql!(
            text,
            &id,
            &self.tenant,
            title,
            &self.actor,
            now(),
            &config.digest,
            facts,
            key,
            &config.archive,
            &config.bundle,
            git,
            base,
            percent.map(i64::from)
        )
        .execute(&mut *self.tx)
        .await?;
        let details = json!({"title": title, "digest": config.digest, "commit": commit.map(|commit| &commit.id)});
        self.record("config.upload", &id, details).await?;
        self.draft(&id).await
    }

    pub async fn draft(&mut self, id: &str) -> Result<Stored> {
        let found = select!(Stored, DRAFT, &self.tenant, id).fetch_optional(&mut *self.tx).await?;
        found.ok_or_else(|| Refusal::not_found(format!("there is no draft {id}")))
    }

    pub async fn discard(&mut self, draft: &Stored) -> Result<()> {
        sql!("DELETE FROM configs WHERE id = $1", &draft.id).execute(&mut *self.tx).await?;
        self.record("config.discard", &draft.id, json!({"title": draft.title})).await
    }

    /// Unless `is_forced`, it must not undo what was published after it. Without a `percent` it goes
    /// to as many devices as it was pushed for, or as the candidate that it replaces, or else to all.
    pub async fn publish(
        &mut self,
        draft: &Stored,
        is_forced: bool,
        percent: Option<u8>,
    ) -> Result<PushOutcome> {
        let (tenant, newest) = (self.current().await?, self.newest_commit().await?);
        let stale = draft.why_stale(&tenant, newest.as_ref())?;
        if let Some(why) = stale.as_ref().filter(|_| !is_forced) {
            return Err(conflict(format!("{why}; push the config again")));
        }
        self.note_commit(draft.commit()?.as_ref()).await?;
        self.forget_abort().await?;
        let text = "UPDATE configs SET version = 1 + (SELECT COALESCE(max(version), 0) FROM configs WHERE tenant = $2)
            WHERE id = $1 RETURNING version";
        let numbered =
            select!((i64,), text, &draft.id, &tenant.id).fetch_all(&mut *self.tx).await?;
        let version = numbered.first().map(|(version,)| *version);
        let percent = percent.unwrap_or(draft.usual_percent(&tenant));
        let details = json!({"version": version, "title": draft.title, "digest": draft.digest, "percent": percent, "forced_although": stale});
        self.record("config.publish", &draft.id, details).await?;
        let published =
            select!(Stored, VERSION, &tenant.id, version).fetch_one(&mut *self.tx).await?;
        self.put_in_force(&tenant, &published, percent).await
    }
}
