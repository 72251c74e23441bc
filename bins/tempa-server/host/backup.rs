//! `tempa-server backup`.

use std::path::PathBuf;

use super::Host;
use crate::failure::Failure;
use crate::output::count;
use crate::storage;
use crate::store::HOST;
use crate::store::backup::Draft;

#[derive(clap::Args)]
pub struct Args {
    /// The file to write
    #[arg(required_unless_present = "out", conflicts_with = "out")]
    file: Option<PathBuf>,
    /// The same as FILE
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace the file if it exists, once the new backup is whole
    #[arg(long)]
    force: bool,
}

impl Args {
    pub(super) async fn run(
        self,
        Host { db, .. }: &Host,
        storage: &storage::Args,
    ) -> Result<(), Failure> {
        let path = self.file.or(self.out).unwrap_or_default();
        if path.exists() && !path.is_file() {
            let message = format!("{} is not a plain file", path.display());
            return Err(Failure::usage(message, "name the file to write"));
        }
        if path.exists() && !self.force {
            let message = format!("{} exists already", path.display());
            return Err(Failure::new(message, "choose another name, or replace it with `--force`"));
        }
        if db.keys().await?.is_empty() && db.tenants().await?.is_empty() {
            let fix = "give the server's own `--data` or `--database-url`";
            return Err(Failure::new("this database is empty", fix));
        }
        let secret = storage.checked_secret_bytes(db).await?;
        let draft = Draft::beside(&path)?;
        let rows = db.back_up(secret, &draft, HOST).await?;
        let kilobytes = draft.save_as(&path, self.force)?.div_ceil(1000);
        say!("Wrote {}: {}, {kilobytes} kB.", path.display(), count(rows as usize, "row"));
        say!("It holds the server's secret, so whoever reads it can sign profiles. Guard it.");
        Ok(())
    }
}
