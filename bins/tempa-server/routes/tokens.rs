//! Config tokens, which an owner makes for pipelines.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use tempa::api::admin::{CreatedToken, NewConfigToken, TokenInfo, TokenKind};

use crate::app::App;
use crate::http::{Caller, Need, Route};
use crate::refusal::{Refusal, Result};
use crate::store::tokens::NewToken;

const PATH: &str = "/v1/tenant/config-tokens";

pub fn routes() -> Vec<Route> {
    vec![
        Route::post(PATH, Need::Owner, create, "Make a config token, which is shown only now")
            .takes::<NewConfigToken>()
            .gives::<CreatedToken>(),
        Route::get(PATH, Need::Owner, list, "The tenant's config tokens").gives::<Vec<TokenInfo>>(),
        Route::post(
            "/v1/tenant/config-tokens/{id}/revoke",
            Need::Owner,
            revoke,
            "Refuse a config token from now on",
        ),
    ]
}

async fn create(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Json(new): Json<NewConfigToken>,
) -> Result<Json<CreatedToken>> {
    let kind = if new.read_only { TokenKind::ConfigRead } else { TokenKind::Config };
    let mut change = caller.change(&app).await?;
    let (token, info) = change
        .create_token(&NewToken { kind, name: &new.name, days: new.expires_in_days, uses: None })
        .await?;
    change.commit().await.map(|()| Json(CreatedToken { token, info }))
}

async fn list(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
) -> Result<Json<Vec<TokenInfo>>> {
    config_tokens(&app, &caller).await.map(Json)
}

async fn config_tokens(app: &App, caller: &Caller) -> Result<Vec<TokenInfo>> {
    let mut tokens = app.db.tokens_of(caller.scope()).await?;
    tokens.retain(|token| matches!(token.kind, TokenKind::Config | TokenKind::ConfigRead));
    Ok(tokens)
}

async fn revoke(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    let tokens = config_tokens(&app, &caller).await?;
    let token = tokens
        .iter()
        .find(|token| token.id == id)
        .ok_or_else(|| Refusal::not_found(format!("there is no config token {id}")))?;
    let mut change = caller.change(&app).await?;
    change.revoke_token(token).await?;
    change.commit().await.map(|()| StatusCode::NO_CONTENT)
}
