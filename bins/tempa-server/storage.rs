//! Where the server keeps its state: the database, and the secret that is kept apart from it.

use std::io::Write;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tempa::api::Code;
use tempa::disk::{self, Access, AtPath};

use crate::failure::Failure;
use crate::secret::{self, MIN_LENGTH, Secret};
use crate::store::Db;

const DATABASE_FILE: &str = "tempa.db";
const SECRET_FILE: &str = "secret";

#[derive(clap::Args)]
#[group(id = "storage")]
pub struct Args {
    /// The folder for the SQLite database and the secret [default: ~/.tempa-server]
    #[arg(long, value_name = "DIR", env = "TEMPA_DATA", global = true)]
    data: Option<PathBuf>,
    /// Use PostgreSQL, at postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(
        long,
        value_name = "URL",
        env = "TEMPA_DATABASE_URL",
        hide_env_values = true,
        global = true
    )]
    database_url: Option<String>,
    /// The secret behind every key, the same for all replicas: 32 or more random bytes [default: one that is made in the data folder]
    #[arg(long, value_name = "FILE", env = "TEMPA_SECRET_FILE", global = true)]
    secret_file: Option<PathBuf>,
}

impl Args {
    fn data(&self) -> Result<PathBuf, Failure> {
        let dir = self.data.clone().or_else(|| Some(std::env::home_dir()?.join(".tempa-server")));
        let dir = dir.and_then(|dir| std::path::absolute(dir).ok());
        dir.ok_or_else(|| {
            Failure::usage("there is no home folder for the data", "name one with `--data`")
        })
    }

    /// Unless it `may_create`, a mistyped `--data` is an error and not a new, empty server.
    pub async fn database(&self, may_create: bool) -> Result<Db, Failure> {
        if let Some(url) = &self.database_url {
            if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
                let fix = "give a postgres:// address, or leave it out for SQLite";
                return Err(Failure::usage("`--database-url` is not a PostgreSQL address", fix));
            }
            if may_go_in_the_clear(url) {
                return Err(Failure::usage(
                    "the database is on another host, and `--database-url` does not say how to secure the connection",
                    "add `?sslmode=verify-full`, or `?sslmode=disable` on a network that only these two share",
                ));
            }
            return Ok(Db::postgres(url).await?);
        }
        let file = self.data()?.join(DATABASE_FILE);
        if !file.exists() {
            if !may_create {
                let fix = "give the server's own `--data` or `--database-url`";
                return Err(Failure::new(
                    format!("there is no database at {}", file.display()),
                    fix,
                ));
            }
            // SQLite gives its other files this one's mode.
            disk::open_private(&file, |options| options.write(true))?;
        }
        Ok(Db::sqlite(&file).await?)
    }

    pub fn has_database(&self) -> Result<bool, Failure> {
        Ok(self.database_url.is_some() || self.data()?.join(DATABASE_FILE).exists())
    }

    fn secret_path(&self) -> Result<PathBuf, Failure> {
        self.secret_file.clone().map_or_else(|| Ok(self.data()?.join(SECRET_FILE)), Ok)
    }

    /// For a backup, which is of no use with another secret than the database's.
    pub async fn checked_secret_bytes(&self, db: &Db) -> Result<Vec<u8>, Failure> {
        self.secret(db).await?;
        let path = self.secret_path()?;
        Ok(std::fs::read(&path).at("read", &path)?.trim_ascii().to_vec())
    }

    /// Whether a restore has to write it. One that differs is never replaced, as it may be the only copy.
    pub fn lacks_secret(&self, secret: &[u8]) -> Result<bool, Failure> {
        let path = self.secret_path()?;
        match disk::read(&path)? {
            Some(found) if found.trim_ascii() != secret => Err(Failure::new(
                format!("{} holds another secret than the backup", path.display()),
                "stop any server that uses it, move that file away, and run this again; nothing was changed",
            )),
            found => Ok(found.is_none()),
        }
    }

    pub fn write_secret(&self, secret: &[u8]) -> Result<PathBuf, Failure> {
        let path = self.secret_path()?;
        create(&path, secret)?;
        // A server that started meanwhile may have been first.
        self.lacks_secret(secret).map(|_| path)
    }

    /// Makes the secret and the first signing key, if this is the first start.
    pub async fn secret(&self, db: &Db) -> Result<Secret, Failure> {
        let path = self.secret_path()?;
        let fix = "name the secret that it was set up with in `--secret-file`; every replica needs the same bytes, so copy the file and do not save it anew";
        if self.secret_file.is_none() && !path.exists() {
            if !db.keys().await?.is_empty() {
                return Err(Failure::new(
                    format!("the database's secret is not at {}", path.display()),
                    fix,
                ));
            }
            create(&path, secret::random()?.as_bytes())?;
        }
        let secret = Secret::new(&std::fs::read(&path).at("read", &path)?).ok_or_else(|| {
            let message = format!("{} holds fewer than {MIN_LENGTH} bytes", path.display());
            Failure::usage(message, "fill it with `openssl rand -hex 32`")
        })?;
        match db.ensure_key(&secret).await {
            Err(refusal) if refusal.problem.error == Code::Conflict => Err(Failure::new(
                format!("the database was not set up with {}", path.display()),
                fix,
            )),
            checked => Ok(checked.map(|()| secret)?),
        }
    }
}

/// PostgreSQL's default checks no certificate, and drops TLS if the other side declines it.
fn may_go_in_the_clear(url: &str) -> bool {
    url.parse().is_ok_and(|options: PgConnectOptions| {
        let host = options.get_host().trim_matches(['[', ']']);
        let is_here = options.get_socket().is_some()
            || host.starts_with('/')
            || host.eq_ignore_ascii_case("localhost")
            || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        !is_here && matches!(options.get_ssl_mode(), PgSslMode::Prefer | PgSslMode::Allow)
    })
}

/// Whole or not at all, and of two servers that start at once both get the same.
fn create(path: &Path, secret: &[u8]) -> Result<(), Failure> {
    let draft = disk::sibling(path, &std::process::id().to_string());
    disk::make_parent(path, Access::Private).at("create", path)?;
    let mut file = disk::open_private(&draft, |options| options.write(true).truncate(true))?;
    file.write_all(&[secret, b"\n"].concat()).and_then(|()| file.sync_all()).at("write", &draft)?;
    let linked = std::fs::hard_link(&draft, path);
    disk::remove(&draft)?;
    Ok(if path.exists() { Ok(()) } else { linked.at("create", path) }?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_elsewhere_needs_a_choice_about_tls() {
        for (place, expected) in [
            ("db.example.com/tempa", true),
            ("db.example.com/tempa?sslmode=allow", true),
            ("db.example.com/tempa?sslmode=verify-full", false),
            ("db/tempa?sslmode=disable", false),
            ("localhost/tempa", false),
            ("127.0.0.1:5433/tempa", false),
            ("[::1]/tempa", false),
            ("%2Frun%2Fpostgresql/tempa", false),
        ] {
            assert_eq!(
                may_go_in_the_clear(&format!("postgres://me:word@{place}")),
                expected,
                "{place}"
            );
        }
    }
}
