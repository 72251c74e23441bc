//! What a restore does not undo, because that would give access back or break a device's trust.
//!
//! The tables hold the backup, and each `old_TABLE` what it replaced. A removal counts only if the
//! audit log shows it, so rows that went missing in some other way do come back.

use sqlx::AnyConnection;

use super::Result;
use super::report::Finding;
use super::schema::Table;
use super::statements::run;
use crate::store::configs::Facts;
use crate::store::{from_json, to_json};

/// A statement, and what the report calls the rows that it changes, unless that is empty.
type Step = (&'static str, &'static str);

/// The audit rows that the backup lacks.
const LATER: &str = "CREATE TEMPORARY TABLE later AS SELECT tenant, action, target FROM old_audit AS old
    WHERE NOT EXISTS (SELECT 1 FROM audit WHERE tenant = old.tenant AND seq = old.seq AND hash = old.hash)";

const KEYS: &[Step] = &[
    (
        "retirements of signing keys",
        "UPDATE signing_keys SET retired_at = old.retired_at FROM old_signing_keys AS old
        WHERE old.public_key = signing_keys.public_key AND old.retired_at IS NOT NULL AND signing_keys.retired_at IS NULL",
    ),
    (
        "newer signing keys",
        "INSERT INTO signing_keys
        SELECT (SELECT count(*) FROM signing_keys) + row_number() OVER (ORDER BY position), public_key, salt, created_at, retired_at
        FROM old_signing_keys WHERE public_key NOT IN (SELECT public_key FROM signing_keys)",
    ),
    (
        "",
        "INSERT INTO endorsements SELECT (SELECT count(*) FROM endorsements) + row_number() OVER (ORDER BY position), body
        FROM old_endorsements WHERE body NOT IN (SELECT body FROM endorsements)",
    ),
];

/// A chain goes on if it holds the backup's head. One that has forked from the backup's cannot.
const AUDIT: &[Step] = &[
    (
        "newer audit rows",
        "INSERT INTO audit SELECT old.* FROM old_audit AS old LEFT JOIN chains ON chains.tenant = old.tenant
        WHERE chains.tenant IS NULL OR (old.seq > chains.seq AND EXISTS (
            SELECT 1 FROM old_audit AS fork WHERE fork.tenant = chains.tenant AND fork.seq = chains.seq AND fork.hash = chains.head
        ))",
    ),
    (
        "",
        "UPDATE chains SET seq = audit.seq, head = audit.hash FROM audit WHERE audit.tenant = chains.tenant AND audit.seq > chains.seq
        AND (audit.tenant, audit.seq) IN (SELECT tenant, max(seq) FROM audit GROUP BY tenant)",
    ),
    ("", "INSERT INTO chains SELECT * FROM old_chains WHERE tenant NOT IN (SELECT tenant FROM chains)"),
];

const TOKENS: &[Step] = &[
    (
        "revocations of tokens",
        "UPDATE tokens SET revoked_at = old.revoked_at FROM old_tokens AS old
        WHERE old.id = tokens.id AND old.revoked_at IS NOT NULL AND tokens.revoked_at IS NULL",
    ),
    (
        "revocations of tokens",
        "INSERT INTO tokens SELECT * FROM old_tokens AS old WHERE revoked_at IS NOT NULL
        AND (tenant IS NULL OR tenant IN (SELECT id FROM tenants)) AND NOT EXISTS (SELECT 1 FROM tokens WHERE id = old.id)",
    ),
    (
        "enrolment tokens with uses spent",
        "UPDATE tokens SET uses_left = old.uses_left FROM old_tokens AS old
        WHERE old.id = tokens.id AND old.uses_left < tokens.uses_left",
    ),
];

/// What is not in both may have been used or ended.
const SIGN_INS: &[Step] = &[
    ("", "DELETE FROM links WHERE NOT EXISTS (SELECT 1 FROM old_links WHERE hash = links.hash)"),
    (
        "",
        "DELETE FROM sessions WHERE NOT EXISTS (SELECT 1 FROM old_sessions WHERE hash = sessions.hash)",
    ),
    ("", "DELETE FROM device_codes"),
    ("", "DELETE FROM code_attempts"),
    ("", "INSERT INTO code_attempts SELECT * FROM old_code_attempts"),
];

/// The provider's latest word on who a person is, and on their groups, stands.
const PEOPLE: &[Step] = &[
    (
        "",
        "DELETE FROM people WHERE email IN (SELECT email FROM old_people UNION SELECT target FROM later WHERE action = 'person.unbind')",
    ),
    (
        "",
        "DELETE FROM person_groups WHERE NOT EXISTS (SELECT 1 FROM people WHERE email = person_groups.email)",
    ),
    ("", "INSERT INTO people SELECT * FROM old_people"),
    (
        "",
        "INSERT INTO person_groups SELECT * FROM old_person_groups WHERE TRUE ON CONFLICT DO NOTHING",
    ),
];

/// Only an owner changes these, so they stay as they are, though the config that set them goes.
const GROUPS: &[Step] = &[
    (
        "",
        "CREATE TEMPORARY TABLE republished AS SELECT old.id, old.config FROM old_tenants AS old JOIN tenants ON tenants.id = old.id
        WHERE old.version > tenants.version OR old.id IN (SELECT tenant FROM later WHERE action = 'config.publish')",
    ),
    (
        "removals of groups' roles",
        "DELETE FROM group_roles WHERE tenant IN (SELECT id FROM republished)
        AND (tenant, group_id, role, node, is_default) NOT IN (SELECT * FROM old_group_roles)",
    ),
    (
        "newer roles of groups",
        "INSERT INTO group_roles SELECT * FROM old_group_roles WHERE tenant IN (SELECT id FROM republished)
        EXCEPT SELECT * FROM group_roles",
    ),
];

const MEMBERS: &[Step] = &[
    (
        "",
        "CREATE TEMPORARY TABLE owners AS SELECT tenant, email, role, node FROM old_members WHERE role = 'platform_owner'
        UNION SELECT tenant, email, role, node FROM old_group_roles JOIN old_person_groups USING (group_id) WHERE role = 'platform_owner'",
    ),
    (
        "",
        "CREATE TEMPORARY TABLE removed AS SELECT DISTINCT tenant, target AS email FROM later WHERE action = 'member.remove'",
    ),
    (
        "removals of members' roles",
        "DELETE FROM members WHERE (tenant, email) IN (SELECT * FROM removed)
        AND (role <> 'platform_owner' OR tenant IN (SELECT tenant FROM owners))
        AND NOT EXISTS (SELECT 1 FROM old_members AS old
            WHERE (old.email, old.tenant, old.role, old.node) = (members.email, members.tenant, members.role, members.node))",
    ),
    (
        "removals of invitations",
        "DELETE FROM invitations WHERE (tenant, email) IN (SELECT * FROM removed)
        AND (tenant, email, role, node) NOT IN (SELECT tenant, email, role, node FROM old_invitations)",
    ),
    (
        "newer roles, of people whose devices would stop without them",
        "INSERT INTO members SELECT * FROM old_members AS old
        WHERE (tenant, email) IN (SELECT tenant, email FROM devices WHERE revoked_at IS NULL)
        AND NOT EXISTS (SELECT 1 FROM grants WHERE tenant = old.tenant AND email = old.email)",
    ),
    (
        "newer owners, of tenants that would have none",
        "INSERT INTO members SELECT * FROM owners
        WHERE tenant IN (SELECT id FROM tenants EXCEPT SELECT tenant FROM grants WHERE role = 'platform_owner')",
    ),
];

const TENANTS: &[Step] = &[
    (
        "removals of domains",
        "DELETE FROM domains WHERE (tenant, domain) IN (SELECT tenant, target FROM later WHERE action = 'domain.remove')
        AND (tenant, domain) NOT IN (SELECT tenant, domain FROM old_domains)",
    ),
    (
        "removals of partners' clients",
        "DELETE FROM partner_clients WHERE (client, partner) IN (SELECT tenant, target FROM later WHERE action = 'partner.unlink')
        AND (client, partner) NOT IN (SELECT client, partner FROM old_partner_clients)",
    ),
    (
        "packs made private",
        "UPDATE packs SET visibility = 'private' WHERE visibility <> 'private'
        AND (publisher, name, version) IN (SELECT publisher, name, version FROM old_packs WHERE visibility = 'private')",
    ),
    ("", "DELETE FROM settings WHERE name IN (SELECT name FROM old_settings)"),
    ("", "INSERT INTO settings SELECT * FROM old_settings"),
];

/// One that was replaced or removed may have leaked.
const MCP_CREDENTIALS: &[Step] = &[
    (
        "changes of MCP credentials",
        "DELETE FROM mcp_credentials WHERE (tenant, url) IN (SELECT tenant, target FROM later WHERE action IN ('mcp_credential.set', 'mcp_credential.remove'))",
    ),
    (
        "newer MCP credentials",
        "INSERT INTO mcp_credentials SELECT * FROM old_mcp_credentials WHERE tenant IN (SELECT id FROM tenants)
        AND (tenant, url) IN (SELECT tenant, target FROM later WHERE action = 'mcp_credential.set')",
    ),
];

const DEVICES: &[Step] = &[
    // A device stays with whoever logged in last. If they have no role now, one that had enrolled goes on unverified.
    (
        "",
        "UPDATE devices SET email = old.email, is_confined = old.is_confined FROM old_devices AS old
        WHERE old.id = devices.id AND old.family > devices.family
        AND (devices.email IS NOT NULL OR EXISTS (SELECT 1 FROM grants WHERE tenant = old.tenant AND email = old.email))",
    ),
    (
        "revocations of devices",
        "UPDATE devices SET revoked_at = old.revoked_at FROM old_devices AS old
        WHERE old.id = devices.id AND old.revoked_at IS NOT NULL AND devices.revoked_at IS NULL",
    ),
    (
        "revocations of devices",
        "INSERT INTO devices SELECT * FROM old_devices AS old WHERE revoked_at IS NOT NULL
        AND tenant IN (SELECT id FROM tenants) AND NOT EXISTS (SELECT 1 FROM devices WHERE id = old.id)",
    ),
];

pub async fn apply(tx: &mut AnyConnection, tables: &[&Table]) -> Result<Vec<Finding>> {
    run(tx, LATER).await?;
    let mut kept = Vec::<Finding>::new();
    let steps =
        [KEYS, TOKENS, SIGN_INS, PEOPLE, GROUPS, MEMBERS, TENANTS, MCP_CREDENTIALS, DEVICES, AUDIT];
    for (what, text) in steps.concat() {
        let count = run(tx, text).await?;
        match kept.last_mut() {
            Some(last) if last.what == what => last.count += count,
            _ => kept.extend(Finding::counted(what, count).filter(|_| !what.is_empty())),
        }
    }
    keep_logins(tx, tables).await?;
    note_groups(tx).await?;
    for table in ["later", "republished", "owners", "removed"] {
        run(tx, &format!("DROP TABLE {table}")).await?;
    }
    Ok(kept)
}

/// Where each device's tokens stand, so that used and ended ones stay dead, and what it last reported.
async fn keep_logins(tx: &mut AnyConnection, tables: &[&Table]) -> Result<()> {
    let settled = ["id", "tenant", "email", "is_confined", "revoked_at"];
    let devices = tables.iter().filter(|table| table.name == "devices");
    let names = devices.flat_map(|table| &table.columns).map(|column| &*column.name);
    let names = names.filter(|name| !settled.contains(name));
    let values = Vec::from_iter(names.map(|name| format!("\"{name}\" = old.\"{name}\"")));
    let text = format!(
        "UPDATE devices SET {} FROM old_devices AS old
        WHERE old.id = devices.id AND (old.family, old.counter) >= (devices.family, devices.counter)",
        values.join(", ")
    );
    run(tx, &text).await.map(drop)
}

/// A push needs an owner if its groups differ from the live config's facts, so those must name the kept groups.
async fn note_groups(tx: &mut AnyConnection) -> Result<()> {
    let text = "SELECT configs.id, configs.facts, old.facts FROM republished
        JOIN old_configs AS old ON old.id = republished.config JOIN tenants ON tenants.id = republished.id
        JOIN configs ON configs.id IN (tenants.config, tenants.candidate)";
    for (id, facts, old) in select!((String, String, String), text).fetch_all(&mut *tx).await? {
        let facts = Facts { groups: from_json::<Facts>(&old)?.groups, ..from_json(&facts)? };
        sql!("UPDATE configs SET facts = $2 WHERE id = $1", id, to_json(&facts)?)
            .execute(&mut *tx)
            .await?;
    }
    Ok(())
}
