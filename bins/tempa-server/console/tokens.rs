//! The tenant's tokens.

use axum::extract::Path;
use axum::response::Response;
use axum::{Extension, Form};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tempa::api::admin::{TokenInfo, TokenKind};

use super::Seat;
use crate::http::{Need, Right, Route};
use crate::refusal::{Refusal, Result};
use crate::store::tokens::NewToken;

pub fn routes() -> Vec<Route> {
    let owner = Need::Console(Right::Own);
    vec![
        Route::get(
            "/t/{tenant}/tokens",
            Need::Console(Right::Oversee),
            list,
            "The tenant's tokens",
        ),
        Route::post("/t/{tenant}/tokens", owner, create, "Make a token, which is shown only now")
            .takes_form::<TokenForm>(),
        Route::post("/t/{tenant}/tokens/{id}/revoke", owner, revoke, "Refuse a token from now on"),
    ]
}

/// The newest first.
async fn tokens(seat: &Seat) -> Result<Vec<TokenInfo>> {
    Ok(seat.app.db.tokens_of(&seat.tenant.id).await?.into_iter().rev().collect())
}

async fn list(Extension(seat): Extension<Seat>) -> Result<Response> {
    seat.page("tokens", json!({"tokens": tokens(&seat).await?, "now": jiff::Timestamp::now()}))
}

#[derive(Deserialize, JsonSchema)]
struct TokenForm {
    kind: TokenKind,
    name: String,
    days: Option<i64>,
}

async fn create(Extension(seat): Extension<Seat>, Form(form): Form<TokenForm>) -> Result<Response> {
    if form.kind == TokenKind::Operator {
        return Err(Refusal::forbidden("an operator's token is made on the server's host"));
    }
    let mut change = seat.change().await?;
    let (token, info) = change
        .create_token(&NewToken { kind: form.kind, name: &form.name, days: form.days, uses: None })
        .await?;
    change.commit().await?;
    seat.page("token", json!({"token": token, "info": info, "variable": form.kind.variable()}))
}

async fn revoke(
    Extension(seat): Extension<Seat>,
    Path((_, id)): Path<(String, String)>,
) -> Result<Response> {
    let token = tokens(&seat).await?.into_iter().find(|token| token.id == id);
    let token = token.ok_or_else(|| Refusal::not_found(format!("there is no token {id}")))?;
    let mut change = seat.change().await?;
    change.revoke_token(&token).await?;
    seat.finish(change, "/tokens", "token-revoked").await
}
