//! Who belongs to a tenant, in which roles, and who may join it. A person is known by their address.

use serde::Serialize;
use serde_json::json;
use tempa::api::Code;
use tempa::config::{Role, check_name};

use super::sessions::Person;
use super::{Change, DAY, Db, now, parsed};
use crate::input;
use crate::refusal::{Refusal, Result};

pub const INVITATION_DAYS: i64 = 7;
/// For how long after a sign-in a device may act on the groups that it showed.
pub const GROUP_DAYS: i64 = 30;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Grant {
    pub email: String,
    pub role: Role,
    /// Empty for the whole tenant.
    pub node: String,
}

impl Grant {
    pub fn new(email: &str, role: Role, node: Option<&str>) -> Result<Self> {
        let node = node.map(str::trim).unwrap_or_default();
        if !node.is_empty() {
            check_name(node)
                .map_err(|fix| Refusal::invalid(format!("that is no node's id: {fix}")))?;
        }
        if !node.is_empty() && !role.is_per_node() {
            return Err(Refusal::invalid(format!(
                "{role} holds for the whole tenant, not for a node"
            )));
        }
        Ok(Self { email: input::email(email)?, role, node: node.to_owned() })
    }
}

row! {
    /// One role of one person.
    #[derive(Serialize)]
    pub struct Member {
        pub email: String,
        role: String,
        node: String,
        /// The provider's group that gives it, as of their last sign-in. Empty if it was given directly.
        pub from_group: String,
    }
}

type GrantRow = (String, String, String);

fn grants(rows: Vec<GrantRow>) -> Result<Vec<Grant>> {
    rows.into_iter()
        .map(|(email, role, node)| Ok(Grant { email, role: parsed(&role)?, node }))
        .collect()
}

row! {
    #[derive(Debug, Clone, Serialize)]
    pub struct Membership {
        pub id: String,
        pub name: String,
        /// 0 for a member, 1 with an invitation, 2 through a verified domain.
        pub distance: i64,
    }
}

impl Db {
    /// Given directly or through a group. That of the default team comes first.
    pub async fn roles(&self, tenant: &str, email: &str) -> Result<Vec<Grant>> {
        let text = "SELECT email, role, node FROM grants WHERE tenant = $1 AND email = $2
            GROUP BY email, role, node ORDER BY max(is_default) DESC, role, node";
        grants(select!(GrantRow, text, tenant, email).fetch_all(&self.reads).await?)
    }

    /// What a device may act on. A leaver never signs in again, so what groups gave has to lapse by itself.
    pub async fn confirmed_roles(&self, tenant: &str, email: &str) -> Result<Vec<Grant>> {
        let text = "SELECT email, role, node FROM members WHERE tenant = $1 AND email = $2
            UNION SELECT email, role, node FROM grants WHERE tenant = $1 AND email = $2
            AND NOT EXISTS (SELECT 1 FROM people WHERE people.email = $2 AND signed_in_at < $3)";
        let found = select!(GrantRow, text, tenant, email, now() - GROUP_DAYS * DAY);
        grants(found.fetch_all(&self.reads).await?)
    }

    pub async fn members(&self, tenant: &str) -> Result<Vec<Member>> {
        let text = "SELECT email, role, node, CAST('' AS TEXT) AS from_group FROM members WHERE tenant = $1
            UNION SELECT email, role, node, group_id FROM group_roles JOIN person_groups USING (group_id)
            WHERE tenant = $1 ORDER BY 1, 2, 3, 4";
        Ok(select!(Member, text, tenant).fetch_all(&self.reads).await?)
    }

    pub async fn invitations(&self, tenant: &str) -> Result<Vec<Grant>> {
        let text = "SELECT email, role, node FROM invitations WHERE tenant = $1 AND expires_at > $2
            ORDER BY 1, 2, 3";
        grants(select!(GrantRow, text, tenant, now()).fetch_all(&self.reads).await?)
    }

    /// The tenants that `person` is in or may join, their own first.
    pub async fn memberships(&self, person: &Person) -> Result<Vec<Membership>> {
        let text = "SELECT id, name, CAST(min(distance) AS BIGINT) AS distance FROM tenants JOIN (
                SELECT tenant, 0 AS distance FROM grants WHERE email = $1
                UNION SELECT tenant, 1 FROM invitations WHERE email = $1 AND expires_at > $2
                UNION SELECT tenant, 2 FROM domains WHERE domain = $3
            ) AS ways ON ways.tenant = id GROUP BY id, name ORDER BY 3, 1";
        let domain = person.email.rsplit('@').next().unwrap_or_default();
        let mut found =
            select!(Membership, text, &person.email, now(), domain).fetch_all(&self.reads).await?;
        found.retain(|tenant| person.only_tenant.as_ref().is_none_or(|only| *only == tenant.id));
        Ok(found)
    }

    /// An address stays with the provider's account that first signed in with it.
    pub async fn note_sign_in(
        &self,
        email: &str,
        issuer: &str,
        subject: &str,
        groups: &[String],
    ) -> Result<()> {
        let mut tx = self.begin().await?;
        let text = "INSERT INTO people VALUES ($1, $2, $3, $4) ON CONFLICT (email) DO UPDATE
            SET issuer = $2, subject = $3, signed_in_at = $4 WHERE people.issuer <> $2 OR people.subject = $3";
        if sql!(text, email, issuer, subject, now()).execute(&mut *tx).await?.rows_affected() == 0 {
            return Err(Refusal::forbidden(format!(
                "{email} belongs to another account at the sign-in provider. If the account was made anew, the operator can run `tempa-server member unbind`."
            )));
        }
        sql!("DELETE FROM person_groups WHERE email = $1", email).execute(&mut *tx).await?;
        for group in groups {
            let text = "INSERT INTO person_groups VALUES ($1, $2) ON CONFLICT DO NOTHING";
            sql!(text, email, group).execute(&mut *tx).await?;
        }
        Ok(tx.commit().await?)
    }
}

impl Change {
    pub async fn grant(&mut self, grant: &Grant) -> Result<()> {
        let Grant { email, role, node } = grant;
        let text = "INSERT INTO members VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        if sql!(text, &self.tenant, email, role.to_string(), node)
            .execute(&mut *self.tx)
            .await?
            .rows_affected()
            > 0
        {
            self.record("member.grant", email, json!({"role": role, "node": node})).await?;
        }
        Ok(())
    }

    pub async fn invite(&mut self, grant: &Grant) -> Result<()> {
        let (Grant { email, role, node }, expires_at) = (grant, now() + INVITATION_DAYS * DAY);
        let text = "INSERT INTO invitations VALUES ($1, $2, $3, $4, $5)
            ON CONFLICT (email, tenant, role, node) DO UPDATE SET expires_at = $5";
        sql!(text, &self.tenant, email, role.to_string(), node, expires_at)
            .execute(&mut *self.tx)
            .await?;
        self.record("invitation.create", email, json!({"role": role, "node": node})).await
    }

    /// Takes up the actor's invitations, or else makes them a developer if their domain is the tenant's.
    pub async fn join(&mut self) -> Result<()> {
        let email = self.actor.clone();
        let text = "DELETE FROM invitations WHERE tenant = $1 AND email = $2 AND expires_at > $3
            RETURNING email, role, node";
        for grant in grants(
            select!(GrantRow, text, &self.tenant, &email, now()).fetch_all(&mut *self.tx).await?,
        )? {
            self.grant(&grant).await?;
        }
        if self.is_member(&email).await? {
            return Ok(());
        }
        let text = "SELECT domain FROM domains WHERE tenant = $1 AND domain = $2";
        let domain = email.rsplit('@').next().unwrap_or_default();
        match sql!(text, &self.tenant, domain).fetch_optional(&mut *self.tx).await? {
            Some(_) => self.grant(&Grant::new(&email, Role::Developer, None)?).await,
            None => Err(not_a_member(&email, &self.tenant)),
        }
    }

    /// Takes one role and its invitation away, or with none all. Who is left with no role loses their devices.
    pub async fn remove_member(&mut self, email: &str, only: Option<&Grant>) -> Result<()> {
        let email = input::email(email)?;
        let (role, node) =
            only.map(|grant| (grant.role.to_string(), grant.node.clone())).unwrap_or_default();
        let mut removed = 0;
        for text in [
            "DELETE FROM members WHERE tenant = $1 AND email = $2 AND ($3 = '' OR (role = $3 AND node = $4))",
            "DELETE FROM invitations WHERE tenant = $1 AND email = $2 AND ($3 = '' OR (role = $3 AND node = $4))",
        ] {
            removed += sql!(text, &self.tenant, &email, &role, &node)
                .execute(&mut *self.tx)
                .await?
                .rows_affected();
        }
        if only.is_none() {
            // A leaver never signs in again, so their groups would keep them a member.
            let text = "DELETE FROM person_groups WHERE email = $2
                AND group_id IN (SELECT group_id FROM group_roles WHERE tenant = $1)";
            removed +=
                sql!(text, &self.tenant, &email).execute(&mut *self.tx).await?.rows_affected();
        }
        if removed == 0 {
            return Err(Refusal::not_found(format!("{email} has no such role or invitation here")));
        }
        self.check_has_owner().await?;
        self.record(
            "member.remove",
            &email,
            json!({"role": only.map(|grant| grant.role), "node": node}),
        )
        .await?;
        if !self.is_member(&email).await? {
            let text = "DELETE FROM links WHERE only_tenant = $1 AND email = $2";
            sql!(text, &self.tenant, &email).execute(&mut *self.tx).await?;
            self.revoke_devices_of(&email).await?;
        }
        Ok(())
    }

    /// Lets another of the provider's accounts take the address, and drops the old one's groups and sessions.
    pub async fn unbind(&mut self, email: &str) -> Result<()> {
        let email = input::email(email)?;
        if sql!("DELETE FROM people WHERE email = $1", &email)
            .execute(&mut *self.tx)
            .await?
            .rows_affected()
            == 0
        {
            return Err(Refusal::not_found(format!(
                "{email} has never signed in through the provider"
            )));
        }
        for text in
            ["DELETE FROM person_groups WHERE email = $1", "DELETE FROM sessions WHERE email = $1"]
        {
            sql!(text, &email).execute(&mut *self.tx).await?;
        }
        self.record("person.unbind", &email, json!({})).await
    }

    pub async fn check_has_owner(&mut self) -> Result<()> {
        let text = "SELECT role FROM grants WHERE tenant = $1 AND role = 'platform_owner'";
        match sql!(text, &self.tenant).fetch_optional(&mut *self.tx).await? {
            Some(_) => Ok(()),
            None => Err(Refusal::new(Code::Conflict, "a tenant must keep one platform owner")),
        }
    }

    pub async fn is_member(&mut self, email: &str) -> Result<bool> {
        let found =
            sql!("SELECT role FROM grants WHERE tenant = $1 AND email = $2", &self.tenant, email);
        Ok(found.fetch_optional(&mut *self.tx).await?.is_some())
    }
}

pub fn not_a_member(email: &str, tenant: &str) -> Refusal {
    Refusal::forbidden(format!("{email} is not a member of the tenant {tenant}"))
}
