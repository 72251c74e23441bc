//! The credentials of a tenant's MCP servers, each encrypted for one address.

use axum::http::HeaderName;
use serde::Serialize;
use serde_json::json;
use tempa::api::mcp::McpCredential;
use tempa::config::McpServer;

use super::{Change, Db, now};
use crate::refusal::{Refusal, Result};
use crate::secret::{Secret, hash};

pub const USUAL_HEADER: &str = "Authorization";
pub const MAX_VALUE_BYTES: usize = 8192;
/// A shorter one could not be told from ordinary text, where `tempa mcp` takes it out of answers.
const MIN_SECRET_BYTES: usize = 8;
const MAX_URL_BYTES: usize = 2000;
/// HTTP and MCP need these for themselves.
const RESERVED: [&str; 9] = [
    "accept",
    "connection",
    "content-",
    "host",
    "last-event-id",
    "mcp-",
    "proxy-",
    "transfer-encoding",
    "upgrade",
];

row! {
    #[derive(Serialize)]
    pub struct Stored {
        pub url: String,
        pub header: String,
        #[serde(skip)]
        sealed: String,
        pub set_by: String,
        pub set_at: i64,
    }
}

impl Stored {
    pub fn is_for(&self, server: &McpServer) -> bool {
        McpServer::address(&server.url).is_ok_and(|url| url == self.url)
    }

    /// `None` if the row was changed or moved.
    pub fn open(&self, secret: &Secret, tenant: &str) -> Option<McpCredential> {
        let value = secret.unseal(&binding(tenant, &self.url, &self.header), &self.sealed)?;
        Some(McpCredential { header: self.header.clone(), value })
    }
}

fn binding(tenant: &str, url: &str, header: &str) -> String {
    json!(["mcp credential", tenant, url, header]).to_string()
}

impl Db {
    pub async fn mcp_credentials(&self, tenant: &str) -> Result<Vec<Stored>> {
        let text = "SELECT url, header, sealed, set_by, set_at FROM mcp_credentials WHERE tenant = $1 ORDER BY url";
        Ok(select!(Stored, text, tenant).fetch_all(&self.reads).await?)
    }

    /// Once for each person, device and value, since a running proxy asks every few minutes.
    pub async fn note_mcp_fetch(
        &self,
        tenant: &str,
        device: &str,
        email: &str,
        stored: &Stored,
    ) -> Result<()> {
        let credential = hash(&stored.sealed);
        let text =
            "SELECT device FROM mcp_fetches WHERE device = $1 AND email = $2 AND credential = $3";
        if sql!(text, device, email, &credential).fetch_optional(&self.reads).await?.is_some() {
            return Ok(());
        }
        let mut change = self.change(tenant, email).await?;
        let text = "INSERT INTO mcp_fetches VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        if sql!(text, device, email, &credential).execute(&mut *change.tx).await?.rows_affected()
            > 0
        {
            change.record("mcp_credential.fetch", &stored.url, json!({"device": device})).await?;
        }
        change.commit().await
    }
}

impl Change {
    pub async fn set_mcp_credential(
        &mut self,
        secret: &Secret,
        url: &str,
        header: &str,
        value: &str,
    ) -> Result<()> {
        let (url, McpCredential { header, value }) = (address(url)?, credential(header, value)?);
        let sealed = secret.seal(&binding(&self.tenant, &url, &header), &value)?;
        let text = "INSERT INTO mcp_credentials VALUES ($1, $2, $3, $4, $5, $6)
            ON CONFLICT (tenant, url) DO UPDATE SET header = $3, sealed = $4, set_by = $5, set_at = $6";
        sql!(text, &self.tenant, &url, &header, sealed, &self.actor, now())
            .execute(&mut *self.tx)
            .await?;
        self.record("mcp_credential.set", &url, json!({"header": header})).await
    }

    pub async fn remove_mcp_credential(&mut self, url: &str) -> Result<()> {
        let url = address(url)?;
        let text = "DELETE FROM mcp_credentials WHERE tenant = $1 AND url = $2";
        if sql!(text, &self.tenant, &url).execute(&mut *self.tx).await?.rows_affected() == 0 {
            return Err(Refusal::not_found(format!("there is no credential for {url}")));
        }
        self.record("mcp_credential.remove", &url, json!({})).await
    }
}

fn address(url: &str) -> Result<String> {
    match McpServer::address(url) {
        Ok(url) if url.len() <= MAX_URL_BYTES => Ok(url),
        Ok(_) => Err(Refusal::invalid(format!("the address is over {MAX_URL_BYTES} bytes"))),
        Err(fix) => Err(Refusal::invalid(format!("that is no MCP server's address: {fix}"))),
    }
}

/// No refusal repeats what was given, since the two fields may have been swapped.
fn credential(header: &str, value: &str) -> Result<McpCredential> {
    let is_free = |name: HeaderName| !RESERVED.iter().any(|start| name.as_str().starts_with(start));
    let (header, value) = (header.trim(), value.trim());
    if header.len() > 100 || !header.parse().is_ok_and(is_free) {
        return Err(Refusal::invalid(
            "the header must be a name that HTTP and MCP leave free, such as Authorization or X-Api-Key",
        ));
    }
    let lacks_scheme = header.eq_ignore_ascii_case(USUAL_HEADER) && !value.contains(' ');
    let scheme = if lacks_scheme { "Bearer " } else { "" };
    let credential = McpCredential { header: header.into(), value: [scheme, value].concat() };
    let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) && !b"\"\\".contains(&byte);
    let fits = value.len() <= MAX_VALUE_BYTES && credential.secret().len() >= MIN_SECRET_BYTES;
    if !fits || !value.bytes().all(is_plain) || value.matches(' ').count() > 1 {
        return Err(Refusal::invalid(format!(
            "a credential is one word of {MIN_SECRET_BYTES} to {MAX_VALUE_BYTES} ASCII characters with no `\"` or `\\`, which may follow a scheme such as Basic"
        )));
    }
    Ok(credential)
}
