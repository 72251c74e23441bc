//! What a restore loses: the rows of each `old_TABLE` that the table no longer has.

use sqlx::{AnyConnection, AssertSqlSafe};

use super::Result;
use super::report::Finding;
use super::schema::Table;
use super::statements::{count, exists, run};

/// What the report calls them, their table, and a query of it for `name`s.
const NAMED: &[[&str; 3]] = &[
    ["tenants", "tenants", "id AS name FROM {}"],
    [
        "config versions",
        "configs",
        "tenant || ' ' || version AS name, id FROM {} WHERE version IS NOT NULL",
    ],
    ["drafts", "configs", "tenant || ' ' || id AS name FROM {} WHERE version IS NULL"],
    [
        "rollouts, as they stand now",
        "tenants",
        "id || ' ' || candidate_version || ' at ' || rollout || '%' AS name, candidate FROM {} WHERE candidate IS NOT NULL",
    ],
    [
        "ends of rollouts, which are under way again",
        "tenants",
        "label AS name FROM {} AS one JOIN (
            SELECT id, candidate, id || ' ' || candidate_version || ' at ' || rollout || '%' AS label FROM tenants
        ) AS restored ON restored.id = one.id
        WHERE restored.candidate <> COALESCE(one.candidate, '')",
    ],
    ["devices", "devices", "tenant || ' ' || id AS name FROM {}"],
    ["members' roles", "members", "tenant || ' ' || email || ' ' || role AS name, node FROM {}"],
    ["invitations", "invitations", "tenant || ' ' || email AS name, role, node FROM {}"],
    ["sign-in links", "links", "email AS name, hash FROM {} WHERE email IS NOT NULL"],
    ["tokens", "tokens", "COALESCE(tenant, kind) || ' ' || name AS name, id FROM {}"],
    ["domains", "domains", "domain AS name, tenant FROM {}"],
    ["MCP credentials", "mcp_credentials", "tenant || ' ' || url AS name FROM {}"],
    ["packs", "packs", "publisher || '/' || name || '@' || version AS name FROM {}"],
    ["partners' clients", "partner_clients", "partner || ' ' || client AS name FROM {}"],
];

/// These are kept, last for hours, or only follow one of the above.
const UNREPORTED: [&str; 12] = [
    "aborted_rollouts",
    "audit",
    "chains",
    "code_attempts",
    "device_codes",
    "endorsements",
    "group_roles",
    "mcp_fetches",
    "newest_commits",
    "partners",
    "sessions",
    "signing_keys",
];

pub async fn find(tx: &mut AnyConnection, tables: &[&Table]) -> Result<Vec<Finding>> {
    let mut lost = Vec::new();
    for [what, table, query] in NAMED {
        let text = format!("SELECT name FROM {} ORDER BY name", gone(table, query));
        let names = select!((String,), AssertSqlSafe(text)).fetch_all(&mut *tx).await?;
        let names = Vec::from_iter(names.into_iter().map(|(name,)| name));
        lost.extend(
            Finding::counted(what, names.len() as u64).map(|found| Finding { names, ..found }),
        );
    }
    let forked = "old_audit AS old
        WHERE NOT EXISTS (SELECT 1 FROM audit WHERE tenant = old.tenant AND seq = old.seq AND hash = old.hash)";
    let what = "audit rows that do not continue the backup's chains";
    lost.extend(Finding::counted(what, count(tx, forked).await?));

    // So that a table which a later migration adds is never lost in silence.
    for table @ Table { name, .. } in tables.iter().copied() {
        if !UNREPORTED.contains(&&**name) && !NAMED.iter().any(|[_, named, _]| named == name) {
            let query = format!("{} FROM {{}}", table.list(|column| !column.is_bytes()));
            let rows = count(tx, &gone(name, &query)).await?;
            lost.extend(Finding::counted(&format!("rows of {name}"), rows));
        }
    }
    Ok(lost)
}

fn gone(table: &str, query: &str) -> String {
    let (old, new) = (query.replace("{}", &format!("old_{table}")), query.replace("{}", table));
    format!("(SELECT {old} EXCEPT SELECT {new}) AS gone")
}

/// Deletes what lost devices and tenants had reported.
pub async fn drop_orphans(tx: &mut AnyConnection, reported: &[&Table]) -> Result<Option<Finding>> {
    let mut events = 0;
    for (column, owners) in [("device", "devices"), ("tenant", "tenants")] {
        let lost = gone(owners, "id FROM {}");
        if !exists(tx, &lost).await? {
            continue;
        }
        for Table { name, columns } in reported {
            if columns.iter().any(|own| own.name == column) {
                let text = format!("DELETE FROM {name} WHERE {column} IN (SELECT id FROM {lost})");
                let deleted = run(tx, &text).await?;
                events += if name == "events" { deleted } else { 0 };
            }
        }
    }
    Ok(Finding::counted("events of those devices", events))
}
