//! A restore, as one transaction.
//!
//! Each table is first copied to a temporary `old_TABLE`, and then filled from the backup. `keep`
//! brings back what must not be undone, and `loss` compares the two. Readers see the old state until
//! the commit, and writers wait for it. What devices reported stays in place if it can, so that the
//! wait does not grow with it.

use serde_json::json;
use sqlx::{Any, AnyConnection, Transaction};

use super::report::{Finding, Report, Target};
use super::schema::{self, Table};
use super::statements::{count, exists, run};
use super::{Backup, Db, FIRST_KEY, Result, keep, loss, rows};
use crate::failure::Failure;
use crate::store::Change;
use crate::store::tenants::sign_all_anew;

#[derive(Clone, Copy)]
pub struct Options {
    pub replaces_events: bool,
    /// It will be rolled back, so the slow part is left out.
    pub is_rehearsal: bool,
}

/// A restore that holds up every writer until it is committed or rolled back.
pub struct Pending {
    tx: Transaction<'static, Any>,
    pub report: Report,
}

impl Pending {
    pub async fn commit(self) -> Result<Report> {
        self.tx.commit().await?;
        Ok(self.report)
    }

    pub async fn roll_back(self) -> Result<Report> {
        self.tx.rollback().await?;
        Ok(self.report)
    }
}

impl Db {
    /// Refuses a database that another installation uses.
    pub async fn target_for(&self, backup: &Backup) -> Result<Target> {
        target(&mut *self.reads.acquire().await?, backup).await
    }

    pub async fn restore(&self, backup: &Backup, options: Options, actor: &str) -> Result<Pending> {
        let tables = schema::tables(backup.header.schema).await?;
        let (reported, state): (Vec<_>, Vec<_>) = tables.iter().partition(|t| t.is_reported());
        let any_event = "events UNION ALL SELECT 1 FROM counts";
        let has_events = exists(&mut *self.reads.acquire().await?, any_event).await?;
        let keeps_events = has_events && !options.replaces_events;
        let replaced = match keeps_events || options.is_rehearsal {
            true => state.clone(),
            false => Vec::from_iter(&tables),
        };

        let mut tx = self.begin().await?;
        if !self.is_sqlite {
            // Chains first, as every change takes them. This mode lets readers through.
            let names = Vec::from_iter(replaced.iter().map(|table| &*table.name)).join(", ");
            run(&mut tx, &format!("LOCK TABLE chains, {names} IN EXCLUSIVE MODE")).await?;
        }
        let target = target(&mut tx, backup).await?;
        let mut lost = Vec::new();
        if !keeps_events {
            let events = count(&mut tx, "events").await?;
            lost.extend(Finding::counted("events, which the backup's replace", events));
        }
        for table in &state {
            set_aside(&mut tx, table, target).await?;
        }
        for table in replaced.iter().rev() {
            run(&mut tx, &format!("DELETE FROM {}", table.name)).await?;
        }
        rows::load(self, &mut tx, backup, &replaced).await?;

        let mut kept = keep::apply(&mut tx, &state).await?;
        lost.splice(0..0, loss::find(&mut tx, &state).await?);
        if keeps_events {
            lost.extend(loss::drop_orphans(&mut tx, &reported).await?);
            let what = "the events and totals of the devices that stay".into();
            kept.push(Finding { what, count: 0, names: Vec::new() });
        }
        sign_anew(&mut tx).await?;
        for table in &state {
            run(&mut tx, &format!("DROP TABLE old_{}", table.name)).await?;
        }
        let report = Report { backup_time: backup.header.created_at, target, kept, lost };
        Ok(Pending { tx: record(tx, &report, actor).await?, report })
    }
}

async fn target(tx: &mut AnyConnection, backup: &Backup) -> Result<Target> {
    match select!((String,), FIRST_KEY).fetch_optional(&mut *tx).await? {
        Some((key,)) if key == backup.header.installation => Ok(Target::SameInstallation),
        _ if exists(tx, "tenants").await? => Err(Failure::new(
            "this database belongs to another installation than the backup, and has tenants",
            "restore into a new `--data` folder or an empty database; nothing was changed",
        )),
        Some(_) => Ok(Target::Unused),
        None => Ok(Target::Empty),
    }
}

/// Without its archives. Of another installation only the settings count, which hold its address.
async fn set_aside(tx: &mut AnyConnection, table: &Table, target: Target) -> Result<()> {
    let (name, columns) = (&table.name, table.list(|column| !column.is_bytes()));
    let counts = target == Target::SameInstallation || name == "settings";
    let copy = format!("SELECT {columns} FROM {name} WHERE {counts}");
    run(tx, &format!("CREATE TEMPORARY TABLE old_{name} AS {copy}")).await?;
    let key = table.list(|column| column.place_in_key > 0);
    if !key.is_empty() {
        run(tx, &format!("CREATE INDEX old_{name}_by_key ON old_{name} ({key})")).await?;
    }
    Ok(())
}

/// Above every number that either side has signed, so each device takes the restored config.
async fn sign_anew(tx: &mut AnyConnection) -> Result<()> {
    let text = "UPDATE tenants SET sequence = old.sequence FROM old_tenants AS old
        WHERE old.id = tenants.id AND old.sequence > tenants.sequence";
    run(tx, text).await?;
    Ok(sign_all_anew(tx).await?)
}

/// In every chain. The counts stay out, since they would tell one tenant about the others.
async fn record(
    mut tx: Transaction<'static, Any>,
    report: &Report,
    actor: &str,
) -> Result<Transaction<'static, Any>> {
    let chains = select!((String, i64, String), "SELECT tenant, seq, head FROM chains");
    for (tenant, seq, head) in chains.fetch_all(&mut *tx).await? {
        let mut change = Change { tx, tenant, actor: actor.to_owned(), seq, head };
        let details = json!({"into": report.target});
        change.record("backup.restore", &report.backup_time.to_string(), details).await?;
        tx = change.tx;
    }
    Ok(tx)
}
