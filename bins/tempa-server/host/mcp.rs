//! `tempa-server mcp-credential`.

use std::io::{IsTerminal, Read};

use jiff::Timestamp;
use serde_json::json;

use super::Host;
use crate::failure::Failure;
use crate::store::HOST;
use crate::store::mcp::{MAX_VALUE_BYTES, USUAL_HEADER};
use crate::{output, storage};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Read a credential from standard input, and keep it for one address
    Set {
        /// As in the server's file in mcp/
        url: String,
        #[arg(long, value_name = "ID")]
        tenant: String,
        /// The header that carries it; in Authorization, a bare token follows `Bearer`
        #[arg(long, value_name = "NAME", default_value = USUAL_HEADER)]
        header: String,
    },
    /// List the addresses that have one
    List {
        #[arg(long, value_name = "ID")]
        tenant: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop handing one out
    Remove {
        url: String,
        #[arg(long, value_name = "ID")]
        tenant: String,
    },
}

impl Command {
    pub(super) async fn run(
        self,
        Host { db, .. }: &Host,
        storage: &storage::Args,
    ) -> Result<(), Failure> {
        match self {
            Self::Set { url, tenant, header } => {
                let (value, secret) = (piped_value()?, storage.secret(db).await?);
                let mut change = db.change(&tenant, HOST).await?;
                change.set_mcp_credential(&secret, &url, &header, &value).await?;
                change.commit().await?;
                say!("The credential for {url} is set.");
            }
            Self::List { tenant, json } => {
                let stored = db.mcp_credentials(&db.tenant(&tenant).await?.id).await?;
                let rows = Vec::from_iter(stored.iter().map(|stored| {
                    let mut row = json!(stored);
                    row["set_at"] = json!(Timestamp::from_second(stored.set_at).ok());
                    row
                }));
                output::table(&rows, &["url", "header", "set_by", "set_at"], json);
            }
            Self::Remove { url, tenant } => {
                let mut change = db.change(&tenant, HOST).await?;
                change.remove_mcp_credential(&url).await?;
                change.commit().await?;
                say!("The credential for {url} is removed. Revoke it at that server too.");
            }
        }
        Ok(())
    }
}

/// An argument would show in the list of processes, and typing on the screen.
fn piped_value() -> Result<String, Failure> {
    let (input, mut bytes) = (std::io::stdin(), Vec::new());
    if input.is_terminal()
        || input.take(2 * MAX_VALUE_BYTES as u64).read_to_end(&mut bytes).is_err()
    {
        let fix = "pipe it in, or add `< FILE`";
        return Err(Failure::usage("the credential is read from standard input", fix));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
