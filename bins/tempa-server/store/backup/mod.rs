//! Backups: all that the database holds, in one file that either kind of database can take back.

mod file;
mod keep;
mod loss;
mod report;
mod restore;
mod rows;
mod schema;
mod statements;

use std::path::Path;

pub use file::{Backup, Draft};
use jiff::Timestamp;
pub use report::{Report, Target};
pub use restore::Options;
use serde_json::json;

use self::file::{Header, Writer};
use super::{Db, INSTALLATION, MIGRATIONS, pool};
use crate::failure::Failure;
use crate::refusal::Refusal;

type Result<T> = std::result::Result<T, Failure>;

/// No rotation changes it, so it tells one installation from another.
const FIRST_KEY: &str = "SELECT public_key FROM signing_keys ORDER BY position LIMIT 1";

impl From<sqlx::Error> for Failure {
    fn from(error: sqlx::Error) -> Self {
        Refusal::from(error).into()
    }
}

impl Db {
    /// Returns how many rows it wrote.
    pub async fn back_up(&self, secret: Vec<u8>, draft: &Draft, actor: &str) -> Result<u64> {
        // The secret leaves the host, which the log should show even if the rest fails.
        let mut change = self.change(INSTALLATION, actor).await?;
        let (installation,) = select!((String,), FIRST_KEY).fetch_one(&mut *change.tx).await?;
        change.record("backup.create", &installation, json!({})).await?;
        change.commit().await?;
        let header = Header {
            schema: MIGRATIONS.len(),
            created_at: Timestamp::now().round(jiff::Unit::Second).map_err(Refusal::internal)?,
            installation,
            secret,
        };
        self.dump(&header, draft).await
    }

    /// Reads one snapshot, which holds up no writer.
    async fn dump(&self, header: &Header, draft: &Draft) -> Result<u64> {
        let tables = schema::tables(header.schema).await?;
        let begin = if self.is_sqlite { "BEGIN" } else { "BEGIN ISOLATION LEVEL REPEATABLE READ" };
        let mut tx = self.reads.begin_with(begin).await?;
        let mut writer = Writer::new(draft, header)?;
        for table in &tables {
            rows::dump(self, &mut tx, table, &mut writer).await?;
        }
        tx.rollback().await?;
        writer.finish()
    }

    /// An empty SQLite database of that schema, in `file` or else in memory.
    async fn scratch(file: Option<&Path>, schema: usize) -> Result<Self> {
        let url = file.map_or(Ok("sqlite::memory:".into()), super::sqlite_url)?;
        let writes = pool(1).connect(&url).await?;
        Ok(Self { reads: writes.clone(), writes, is_sqlite: true }.migrated_to(schema).await?)
    }

    /// Stands in for a database that a dry run must not create.
    pub async fn in_memory() -> Result<Self> {
        Self::scratch(None, MIGRATIONS.len()).await
    }
}

impl Backup {
    /// One from an older server goes through the migrations, in a database of its own.
    pub async fn upgraded(self) -> Result<Self> {
        if self.header.schema == MIGRATIONS.len() {
            return Ok(self);
        }
        let place = std::env::temp_dir().join("tempa-restore");
        let (database, upgraded) = (Draft::beside(&place)?, Draft::beside(&place)?);
        let db = Db::scratch(Some(database.path()), self.header.schema).await?;
        let mut tx = db.begin().await?;
        let tables = schema::tables(self.header.schema).await?;
        rows::load(&db, &mut tx, &self, &Vec::from_iter(&tables)).await?;
        tx.commit().await?;
        let db = db.migrated_to(MIGRATIONS.len()).await?;
        // The secret stays out of the temporary folder.
        let header = Header { schema: MIGRATIONS.len(), secret: Vec::new(), ..self.header.clone() };
        db.dump(&header, &upgraded).await?;
        db.close().await;
        let mut backup = Self::open(upgraded.path())?;
        backup.header.secret = self.header.secret;
        Ok(backup)
    }
}
