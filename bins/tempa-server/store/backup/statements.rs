//! Runs the statements that a restore puts together. No part of one comes from the backup.

use sqlx::{AnyConnection, AssertSqlSafe};

use super::Result;

/// Returns how many rows it changed.
pub async fn run(tx: &mut AnyConnection, text: &str) -> Result<u64> {
    Ok(sql!(AssertSqlSafe(text)).persistent(false).execute(tx).await?.rows_affected())
}

pub async fn count(tx: &mut AnyConnection, rows: &str) -> Result<u64> {
    let text = AssertSqlSafe(format!("SELECT count(*) FROM {rows}"));
    Ok(select!((i64,), text).fetch_one(tx).await?.0 as u64)
}

pub async fn exists(tx: &mut AnyConnection, rows: &str) -> Result<bool> {
    Ok(count(tx, &format!("(SELECT 1 FROM {rows} LIMIT 1) AS first")).await? > 0)
}
