//! The tenant's MCP servers and their credentials, which are never shown again.

use axum::response::Response;
use axum::{Extension, Form};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tempa::config::McpServer;

use super::Seat;
use crate::http::{Need, Right, Route};
use crate::refusal::Result;

pub fn routes() -> Vec<Route> {
    let (overseer, owner) = (Need::Console(Right::Oversee), Need::Console(Right::Own));
    vec![
        Route::get("/t/{tenant}/mcp", overseer, list, "MCP servers, and which have a credential"),
        Route::post("/t/{tenant}/mcp", owner, set, "Set the credential for an address")
            .takes_form::<CredentialForm>(),
        Route::post("/t/{tenant}/mcp/remove", owner, remove, "Remove an address's credential")
            .takes_form::<AddressForm>(),
    ]
}

async fn list(Extension(seat): Extension<Seat>) -> Result<Response> {
    let (live, stored) = (seat.live().await?, seat.app.db.mcp_credentials(&seat.tenant.id).await?);
    let files = live.iter().flat_map(|live| &live.checked.config.content.mcp_servers);
    let servers = Vec::from_iter(
        files.filter_map(|(name, file)| Some((name, McpServer::deserialize(file).ok()?))),
    );
    let in_config = servers.iter().map(|(name, server)| {
        let credential = stored.iter().find(|stored| stored.is_for(server));
        json!({"name": name, "url": server.url, "credential": credential})
    });
    let left_over = stored
        .iter()
        .filter(|stored| !servers.iter().any(|(_, server)| stored.is_for(server)))
        .map(|stored| json!({"url": stored.url, "credential": stored}));
    seat.page("mcp", json!({"servers": Vec::from_iter(in_config.chain(left_over))}))
}

/// It names the address that the owner saw, whatever the config has said since.
#[derive(Deserialize, JsonSchema)]
struct CredentialForm {
    url: String,
    header: String,
    value: String,
}

async fn set(
    Extension(seat): Extension<Seat>,
    Form(form): Form<CredentialForm>,
) -> Result<Response> {
    let mut change = seat.change().await?;
    change.set_mcp_credential(&seat.app.secret, &form.url, &form.header, &form.value).await?;
    seat.finish(change, "/mcp", "credential-set").await
}

#[derive(Deserialize, JsonSchema)]
struct AddressForm {
    url: String,
}

async fn remove(
    Extension(seat): Extension<Seat>,
    Form(form): Form<AddressForm>,
) -> Result<Response> {
    let mut change = seat.change().await?;
    change.remove_mcp_credential(&form.url).await?;
    seat.finish(change, "/mcp", "credential-removed").await
}
