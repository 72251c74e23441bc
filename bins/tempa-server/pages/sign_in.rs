//! Starting and ending a browser session: through the provider, or with a one-time link.

use axum::Form;
use axum::extract::rejection::FormRejection;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use data_encoding::BASE64URL_NOPAD;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tempa::api::Endpoint;

use super::render::page;
use super::{SESSION_COOKIE, cookie, set_cookie};
use crate::app::App;
use crate::http::{Need, Route};
use crate::oidc::Attempt;
use crate::refusal::{Refusal, Result};
use crate::store::sessions::{Person, SESSION_SECONDS};
use crate::{input, secret};

const CALLBACK: &str = "/sign-in/callback";
/// A random value that ties the provider's answer to this browser, a dot, and where to go next.
const ATTEMPT_COOKIE: &str = "tempa_sign_in";
const ATTEMPT_SECONDS: i64 = 600;
const GROUPS_ELSEWHERE: &str = "the provider left this account's groups out, as it does when there are too many, so they give no role; \
    have it send only the groups that are assigned to this application";

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/sign-in", Need::Browser, begin, "Sign in").query::<Next>(),
        Route::get(CALLBACK, Need::Browser, callback, "Where the provider sends people back to")
            .query::<Callback>(),
        Route::get(
            "/link/{token}",
            Need::Browser,
            show_link,
            "A one-time link, which looking at does not use up",
        ),
        Route::post("/link/{token}", Need::Browser, use_link, "Use a one-time link")
            .takes_form::<FirstOwner>(),
        Route::post("/sign-out", Need::Session, sign_out, "Sign out"),
    ]
}

pub fn link_address(endpoint: &Endpoint, token: &str) -> String {
    endpoint.join(&format!("/link/{token}"))
}

#[derive(Deserialize, JsonSchema)]
struct Next {
    /// A path on this server.
    #[serde(default)]
    next: String,
}

async fn begin(
    State(app): State<App>,
    Query(Next { next }): Query<Next>,
    headers: HeaderMap,
) -> Result<Response> {
    let (random, endpoint) = (secret::random()?, app.endpoint_for(&headers));
    let value = format!("{random}.{}", BASE64URL_NOPAD.encode(next.as_bytes()));
    let remember = |name: &str| [set_cookie(&app, name, &value, ATTEMPT_SECONDS)];
    Ok(match &app.provider {
        Some(provider) => {
            let attempt = Attempt::of(&app.secret, &random, endpoint.join(CALLBACK));
            let address = provider.address(&attempt).await?;
            (remember(&cookie_for(&attempt.state)), Redirect::to(&address)).into_response()
        }
        None => (remember(ATTEMPT_COOKIE), page("sign-in", json!({}))?).into_response(),
    })
}

/// Each attempt at the provider has a cookie of its own, so that one tab does not undo another's.
fn cookie_for(state: &str) -> String {
    format!("{ATTEMPT_COOKIE}_{state:.8}")
}

#[derive(Deserialize, JsonSchema)]
struct Callback {
    #[serde(default)]
    state: String,
    code: Option<String>,
    error: Option<String>,
}

async fn callback(
    State(app): State<App>,
    Query(answer): Query<Callback>,
    headers: HeaderMap,
) -> Result<Response> {
    let provider =
        app.provider.as_ref().ok_or_else(|| Refusal::not_found("no sign-in provider is set"))?;
    let attempt_cookie = cookie_for(&answer.state);
    let random = cookie(&app, &headers, &attempt_cookie).and_then(|value| value.split('.').next());
    let attempt = random
        .map(|random| Attempt::of(&app.secret, random, app.endpoint_for(&headers).join(CALLBACK)));
    let Some(attempt) = attempt.filter(|attempt| attempt.state == answer.state) else {
        return Err(Refusal::invalid(
            "this sign-in was not started in this browser, or took too long",
        ));
    };
    let Some(code) = answer.code else {
        return Err(Refusal::forbidden(format!(
            "the provider refused: {}",
            answer.error.unwrap_or_default()
        )));
    };
    let identity = provider.identify(attempt, code).await?;
    app.db
        .note_sign_in(&identity.email, provider.issuer(), &identity.subject, &identity.groups)
        .await?;
    let person = Person { email: identity.email, only_tenant: None };
    if identity.groups_are_elsewhere {
        tracing::warn!(email = person.email, "{GROUPS_ELSEWHERE}");
        if app.db.memberships(&person).await?.is_empty() {
            return Err(Refusal::forbidden(GROUPS_ELSEWHERE));
        }
    }
    enter(&app, &person, &headers, &attempt_cookie).await
}

async fn show_link(State(app): State<App>, Path(token): Path<String>) -> Result<Response> {
    page("link", json!({"email": app.db.link(&token).await?.email}))
}

/// Only the first owner's link asks for anything.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct FirstOwner {
    tenant: String,
    name: String,
    email: String,
}

async fn use_link(
    State(app): State<App>,
    Path(token): Path<String>,
    headers: HeaderMap,
    form: Result<Form<FirstOwner>, FormRejection>,
) -> Result<Response> {
    let link = app.db.link(&token).await?;
    let email = match link.email {
        Some(email) => app.db.use_link(&token).await.map(|()| email)?,
        None => {
            let Form(form) = form.map_err(|rejection| Refusal::invalid(rejection.body_text()))?;
            let email = input::email(&form.email)?;
            let mut change =
                app.db.create_tenant(form.tenant.trim(), &form.name, &email, &email).await?;
            change.void_first_links(Some(&token)).await?;
            change.commit().await.map(|()| email)?
        }
    };
    enter(&app, &Person { email, only_tenant: link.only_tenant }, &headers, ATTEMPT_COOKIE).await
}

async fn enter(
    app: &App,
    person: &Person,
    headers: &HeaderMap,
    attempt_cookie: &str,
) -> Result<Response> {
    let remembered = || {
        let (_, encoded) = cookie(app, headers, attempt_cookie)?.split_once('.')?;
        String::from_utf8(BASE64URL_NOPAD.decode(encoded.as_bytes()).ok()?).ok()
    };
    // Browsers take `//host` and `/\host` for another site.
    let is_local = |path: &String| {
        path.starts_with('/')
            && !path.starts_with("//")
            && path.chars().all(|c| c.is_ascii_graphic() && c != '\\')
    };
    let next = remembered().filter(is_local).unwrap_or_else(|| "/".into());
    let session =
        set_cookie(app, SESSION_COOKIE, &app.db.start_session(person).await?, SESSION_SECONDS);
    Ok((AppendHeaders([session, set_cookie(app, attempt_cookie, "", 0)]), Redirect::to(&next))
        .into_response())
}

async fn sign_out(State(app): State<App>, headers: HeaderMap) -> Result<Response> {
    app.db.end_session(cookie(&app, &headers, SESSION_COOKIE).unwrap_or_default()).await?;
    let done =
        page("message", json!({"title": "Signed out", "message": "Your devices stay logged in."}))?;
    Ok(([set_cookie(&app, SESSION_COOKIE, "", 0)], done).into_response())
}
