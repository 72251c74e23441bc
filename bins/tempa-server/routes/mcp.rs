//! Credentials for `tempa mcp`. No route here changes one.

use axum::extract::State;
use axum::{Extension, Json};
use tempa::api::mcp::{McpAccess, McpRequest, McpSession};

use crate::app::App;
use crate::http::{Caller, Need, Route};
use crate::input;
use crate::refusal::{Refusal, Result};

/// So a device that was revoked has stopped using them by then.
const RENEW_SECONDS: u64 = 300;

pub fn routes() -> Vec<Route> {
    vec![
        Route::post(
            McpSession::PATH,
            Need::Device,
            session,
            "A repo's MCP servers, with their credentials if a member is signed in on the device",
        )
        .takes::<McpRequest>()
        .gives::<McpSession>(),
    ]
}

async fn session(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Json(request): Json<McpRequest>,
) -> Result<Json<McpSession>> {
    let (tenant, repo) = (caller.scope(), input::repo(request.repo.as_deref())?);
    let bundle = app.profiles.of(&app.db, caller.assigned()?).await?;
    let servers = bundle.profile(repo.as_ref()).and_then(|profile| profile.mcp_servers());
    let member = match caller.person() {
        Some(email) if !app.db.confirmed_roles(tenant, email).await?.is_empty() => Some(email),
        _ => None,
    };
    let (stored, mut given) = (app.db.mcp_credentials(tenant).await?, Vec::new());
    for (name, server) in servers.map_err(Refusal::internal)? {
        let (found, mut credential) = (stored.iter().find(|stored| stored.is_for(&server)), None);
        if let Some((found, email)) = found.zip(member) {
            credential = found.open(&app.secret, tenant);
            match credential {
                Some(_) => app.db.note_mcp_fetch(tenant, caller.id(), email, found).await?,
                None => tracing::error!(
                    tenant,
                    url = found.url,
                    "an MCP credential is damaged: set it again"
                ),
            }
        }
        let withheld = found.is_some() && member.is_none();
        given.push(McpAccess { name, url: server.url, credential, withheld });
    }
    Ok(Json(McpSession { servers: given, renew_in: RENEW_SECONDS }))
}
