//! The database. One set of queries serves SQLite and PostgreSQL.
//!
//! Whatever one replica needs from another is here, and tokens are here only as hashes.
//! No query says `SELECT *`: once prepared, it can misread rows after a newer server adds a column.

/// A statement with its values bound.
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => { sqlx::query($text)$(.bind($value))* };
}

/// The same for one that gives rows.
macro_rules! select {
    ($row:ty, $text:expr $(, $value:expr)* $(,)?) => {
        sqlx::query_as::<sqlx::Any, $row>($text)$(.bind($value))*
    };
}

/// A struct that is read from the columns with its fields' names.
macro_rules! row {
    ($(#[$about:meta])* $public:vis struct $name:ident { $($(#[$note:meta])* $seen:vis $field:ident: $type:ty,)* }) => {
        $(#[$about])*
        $public struct $name { $($(#[$note])* $seen $field: $type,)* }

        impl sqlx::FromRow<'_, sqlx::any::AnyRow> for $name {
            fn from_row(row: &sqlx::any::AnyRow) -> sqlx::Result<Self> {
                Ok(Self { $($field: sqlx::Row::try_get(row, stringify!($field))?,)* })
            }
        }
    };
}

/// The columns of a `Tenant`, and then the rest of a statement.
macro_rules! select_tenant {
    ($rest:literal) => {
        concat!(
            "SELECT tenants.id, name, config, version, profile_ttl, min_cli_version, sequence, signed_at, \
            candidate, candidate_version, rollout ",
            $rest
        )
    };
}

mod audit;
pub mod backup;
mod change;
pub mod configs;
pub mod device_codes;
pub mod devices;
pub mod events;
pub mod fleet;
mod keys;
mod library;
pub mod mcp;
pub mod people;
mod publishing;
pub mod reports;
mod retention;
pub mod rollouts;
pub mod sessions;
pub mod tenants;
pub mod tokens;
pub mod usage;
mod work;

use std::path::Path;
use std::time::Duration;

pub use change::{Change, HOST, INSTALLATION};
use jiff::Timestamp;
use sqlx::any::AnyPoolOptions;
use sqlx::{Any, AnyPool, AssertSqlSafe, Transaction};
use tempa::api::Code;

use crate::refusal::{Refusal, Result};

const MIGRATIONS: [&str; 5] = [
    include_str!("migrations/0001.sql"),
    include_str!("migrations/0002.sql"),
    include_str!("migrations/0003.sql"),
    include_str!("migrations/0004.sql"),
    include_str!("migrations/0005.sql"),
];
/// The few words that the two databases spell differently: as written here, for SQLite, for PostgreSQL.
const DIALECT: [[&str; 3]; 4] = [
    ["BYTEA", "BLOB", "BYTEA"],
    ["CLUSTERED", "WITHOUT ROWID", ""],
    // A JSON array as a table, whose one column is `value`.
    ["EACH($1)", "json_each($1)", "jsonb_array_elements(jsonb(CAST($1 AS TEXT)))"],
    // Tests for one of the texts in a JSON array.
    [
        "AMONG($1)",
        "IN (SELECT value FROM json_each($1))",
        "= ANY(ARRAY(SELECT jsonb_array_elements_text(jsonb(CAST($1 AS TEXT)))))",
    ],
];
/// Where host commands find the address for the links that they make.
pub const URL_SETTING: &str = "public_url";

/// Any number that no other program locks in the same PostgreSQL database.
const MIGRATION_LOCK: i64 = 0x74656d7061;

#[derive(Clone)]
pub struct Db {
    reads: AnyPool,
    /// SQLite has one writer, and waiting in line here is faster than retrying on its lock.
    writes: AnyPool,
    is_sqlite: bool,
}

impl Db {
    pub async fn sqlite(file: &Path) -> Result<Self> {
        let url = sqlite_url(file)?;
        let writes = pool(1).connect(&url).await?;
        sql!("PRAGMA journal_mode = WAL").execute(&writes).await?;
        Self { reads: pool(4).connect(&url).await?, writes, is_sqlite: true }.migrated().await
    }

    pub async fn postgres(url: &str) -> Result<Self> {
        // Apart, so that changes which wait for one tenant's lock hold up no profile check.
        let (reads, writes) = (pool(8).connect(url).await?, pool(4).connect(url).await?);
        Self { reads, writes, is_sqlite: false }.migrated().await
    }

    pub async fn close(&self) {
        self.reads.close().await;
        self.writes.close().await;
    }

    fn in_dialect(&self, text: &'static str) -> AssertSqlSafe<String> {
        AssertSqlSafe(DIALECT.iter().fold(text.to_owned(), |text, [ours, sqlite, postgres]| {
            text.replace(ours, if self.is_sqlite { sqlite } else { postgres })
        }))
    }

    async fn begin(&self) -> Result<Transaction<'static, Any>> {
        Ok(self.writes.begin_with(if self.is_sqlite { "BEGIN IMMEDIATE" } else { "BEGIN" }).await?)
    }

    async fn migrated(self) -> Result<Self> {
        self.migrated_to(MIGRATIONS.len()).await
    }

    /// Replicas that start together take turns, and a migration happens whole or not at all.
    async fn migrated_to(self, schema: usize) -> Result<Self> {
        let mut tx = self.begin().await?;
        if !self.is_sqlite {
            sql!("SELECT 1 FROM pg_advisory_xact_lock($1)", MIGRATION_LOCK)
                .execute(&mut *tx)
                .await?;
        }
        sql!("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)")
            .execute(&mut *tx)
            .await?;
        let (done,) =
            select!((i64,), "SELECT count(*) FROM migrations").fetch_one(&mut *tx).await?;
        let Some(missing) = MIGRATIONS.get(done as usize..schema) else {
            let message = format!("the database has version {done}, from a newer tempa-server");
            return Err(Refusal::new(Code::Conflict, message));
        };
        for (version, text) in (done + 1..).zip(missing) {
            sqlx::raw_sql(self.in_dialect(text)).execute(&mut *tx).await?;
            sql!("INSERT INTO migrations VALUES ($1)", version).execute(&mut *tx).await?;
        }
        tx.commit().await?;
        Ok(self)
    }

    pub async fn setting(&self, name: &str) -> Result<Option<String>> {
        let found = select!((String,), "SELECT value FROM settings WHERE name = $1", name);
        Ok(found.fetch_optional(&self.reads).await?.map(|(value,)| value))
    }

    pub async fn set(&self, name: &str, value: &str) -> Result<()> {
        let text =
            "INSERT INTO settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2";
        sql!(text, name, value).execute(&self.writes).await?;
        Ok(())
    }
}

fn sqlite_url(file: &Path) -> Result<String> {
    let path =
        url::Url::from_file_path(file).map_err(|()| Refusal::invalid("the path is relative"))?;
    Ok(format!("sqlite://{}?mode=rwc", path.path()))
}

fn pool(size: u32) -> AnyPoolOptions {
    sqlx::any::install_default_drivers();
    // A busy connection needs no test. One that has rested may have been closed by the other side.
    AnyPoolOptions::new()
        .max_connections(size)
        .acquire_timeout(Duration::from_secs(10))
        .test_before_acquire(false)
        .before_acquire(|connection, about| {
            Box::pin(async move {
                if about.idle_for > Duration::from_secs(1) {
                    sqlx::Connection::ping(connection).await?;
                }
                Ok(true)
            })
        })
}

pub const DAY: i64 = 24 * 60 * 60;

pub fn now() -> i64 {
    Timestamp::now().as_second()
}

fn time(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap_or_default()
}

fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Refusal::internal)
}

fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(Refusal::internal)
}

fn parsed<T: std::str::FromStr<Err: std::fmt::Display>>(text: &str) -> Result<T> {
    text.parse().map_err(Refusal::internal)
}
