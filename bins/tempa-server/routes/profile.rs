//! The config in force, as devices and integrations use it.

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use jiff::Timestamp;
use tempa::api::device::{ProfileQuery, Question, RemoteQuery, Resolution, Ruling};
use tempa::config::RepoKey;
use tempa::digest::Digest;
use tempa::profile::{Claims, Served};
use tempa::publish::{self, BUNDLE_ISSUER};

use crate::app::App;
use crate::http::{Caller, Need, Route};
use crate::input;
use crate::profiles::blocking;
use crate::refusal::{Refusal, Result};
use crate::store::rollouts::Assigned;
use crate::store::tenants::Tenant;
use crate::store::{DAY, now};

const PROFILE_TYPE: &str = "application/vnd.tempa.profile";
/// A profile is signed anew after this part of its life, so a device that goes offline has the rest.
const RENEWAL: i64 = 8;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get(
            "/v1/profile",
            Need::Device,
            profile,
            "A repo's signed profile, or 304 if `If-None-Match` has its ETag",
        )
        .query::<ProfileQuery>()
        .gives_bytes(PROFILE_TYPE),
        Route::get("/v1/repos/resolve", Need::Device, resolve, "Which node a repo belongs to")
            .query::<RemoteQuery>()
            .gives::<Resolution>(),
        Route::get(
            "/v1/bundle",
            Need::Rules,
            bundle,
            "A repo's node as a bundle that does not expire, for a cloud agent",
        )
        .query::<RemoteQuery>()
        .gives_bytes(PROFILE_TYPE),
        Route::post(
            "/v1/decide",
            Need::Rules,
            decide,
            "Decide a call as a hook would, apart from self-protection",
        )
        .takes::<Question>()
        .up_to(2 << 20)
        .gives::<Ruling>(),
    ]
}

async fn profile(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Query(query): Query<ProfileQuery>,
    headers: HeaderMap,
) -> Result<Response> {
    // Only a check that changes nothing is free of the limit.
    let is_ahead = query.seen > Some(caller.tenant()?.sequence as u64);
    if is_ahead {
        app.limits.admit_signing(caller.id())?;
    }
    let tenant = signed_in_time(&app, caller.tenant()?, query.seen).await?;
    // A person's exceptions are in it, so it changes when someone signs in on the device.
    let person =
        caller.person().map(|email| format!("-{}", Digest::of(email).short())).unwrap_or_default();
    let etag = [(header::ETAG, format!("\"{}-{}{person}\"", tenant.id, tenant.sequence))];
    // A proxy that compresses marks the tag as weak.
    let held = headers.get(header::IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
    if held.is_some_and(|tags| tags == "*" || tags.contains(&etag[0].1)) {
        return Ok((StatusCode::NOT_MODIFIED, etag).into_response());
    }
    if held.is_some() && !is_ahead {
        app.limits.admit(caller.id())?;
    }
    let claims = Claims {
        issuer: app.endpoint_for(&headers).to_string(),
        sequence: tenant.sequence as u64,
        expires_at: Some(tenant.signed_at + tenant.profile_ttl),
        ..Claims::default()
    };
    let profile = cut(
        &app,
        tenant.assigned_to(caller.id())?,
        input::repo(query.repo.as_deref())?,
        caller.person(),
        claims,
    )
    .await?;
    Ok((etag, profile).into_response())
}

/// A device that has `seen` more than the database knows shows that it was restored from a backup.
async fn signed_in_time(app: &App, tenant: &Tenant, seen: Option<u64>) -> Result<Tenant> {
    tenant.live()?;
    let furthest = Timestamp::now().as_millisecond() + 3650 * DAY * 1000;
    let seen =
        seen.and_then(|seen| i64::try_from(seen).ok()).filter(|seen| *seen < furthest).unwrap_or(0);
    // The other way too, in case the clock was ahead when it was signed.
    let is_due = (now() - tenant.signed_at).abs() > tenant.profile_ttl / RENEWAL;
    if is_due || seen > tenant.sequence {
        app.db.sign_anew(tenant, seen).await
    } else {
        Ok(tenant.clone())
    }
}

async fn cut(
    app: &App,
    assigned: Assigned<'_>,
    repo: Option<RepoKey>,
    person: Option<&str>,
    claims: Claims,
) -> Result<Response> {
    let (live, key) =
        (app.profiles.of(&app.db, assigned).await?, app.db.signing_key(&app.secret).await?);
    let (config_version, person) = (assigned.version, person.map(str::to_owned));
    let bytes = blocking(move || {
        let lists_repo = live.profile(repo.as_ref()).map_err(Refusal::internal)?.lists_repo;
        // A bundle says no more than it must, so that its bytes change only with its node.
        let served =
            claims.expires_at.map(|_| Served { repo: repo.clone(), lists_repo, config_version });
        live.extract(repo.as_ref(), person.as_deref(), Claims { served, ..claims }, &key)
            .map_err(Refusal::internal)
    });
    Ok(([(header::CONTENT_TYPE, PROFILE_TYPE)], bytes.await?).into_response())
}

async fn bundle(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Query(query): Query<RemoteQuery>,
) -> Result<Response> {
    let claims = Claims { issuer: BUNDLE_ISSUER.into(), ..Claims::default() };
    cut(&app, caller.tenant()?.live()?, input::repo(Some(&query.remote))?, None, claims).await
}

async fn resolve(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Query(query): Query<RemoteQuery>,
) -> Result<Json<Resolution>> {
    let (tenant, key) = (caller.tenant()?, input::repo(Some(&query.remote))?);
    let mut resolution =
        Resolution { repo: key.as_ref().map(ToString::to_string), registered: false, node: None };
    if tenant.config.is_some() {
        let live = app.profiles.of(&app.db, caller.assigned()?).await?;
        let profile = live.profile(key.as_ref()).map_err(Refusal::internal)?;
        resolution.registered = profile.lists_repo;
        resolution.node = Some(profile.node().map_err(Refusal::internal)?);
    }
    Ok(Json(resolution))
}

async fn decide(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Json(question): Json<Question>,
) -> Result<Json<Ruling>> {
    let (assigned, repo) = (caller.assigned()?, input::repo(question.repo.as_deref())?);
    let (live, config_version) = (app.profiles.of(&app.db, assigned).await?, assigned.version);
    let person = caller.person().map(str::to_owned);
    let ruling = blocking(move || {
        let profile =
            live.profile_for(repo.as_ref(), person.as_deref()).map_err(Refusal::internal)?;
        let verdict = publish::try_call(&profile, question.tool, question.input, now());
        Ok(Ruling {
            decision: verdict.decision(),
            reason: verdict.reason(),
            rules: verdict.rules().into_iter().map(str::to_owned).collect(),
            node: profile.node().map_err(Refusal::internal)?,
            config_version,
        })
    });
    ruling.await.map(Json)
}
