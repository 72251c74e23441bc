//! Drafts and versions: uploading, reviewing, publishing, rolling out and rolling back.

use std::sync::Arc;

use axum::extract::{Multipart, Path, Query};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::{Extension, Form};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tempa::api::Code;
use tempa::api::config::{ConfigState, PushOutcome, PushQuery, RolloutRequest};
use tempa::config::{Folder, MAX_ARCHIVE_BYTES};
use tempa::publish::Checked;
use tempa::publish::diff::Diff;

use super::Seat;
use super::paging::Paging;
use crate::cache::Place;
use crate::configs::Opened;
use crate::http::{Need, Right, Route};
use crate::refusal::{Refusal, Result};
use crate::store::Change;
use crate::store::configs::Stored;

/// Beyond these a review belongs in `tempa-admin config diff`.
const MAX_LISTED: usize = 200;
const MAX_DIFF_LINES: usize = 10_000;

pub fn routes() -> Vec<Route> {
    let (read, write) = (Need::Console(Right::ReadConfig), Need::Console(Right::WriteConfig));
    vec![
        Route::get("/t/{tenant}/config", read, list, "The drafts, the versions and any rollout")
            .query::<Paging>(),
        Route::get("/t/{tenant}/config/{id}", read, review, "What a draft or a version changes"),
        Route::post("/t/{tenant}/drafts", write, upload, "Make a draft from an archive")
            .takes_bytes("multipart/form-data")
            .up_to(MAX_ARCHIVE_BYTES as usize + (64 << 10)),
        Route::post(
            "/t/{tenant}/drafts/{draft}/publish",
            write,
            publish,
            "Publish a draft; one that changes `groups` as an owner",
        )
        .takes_form::<Share>(),
        Route::post("/t/{tenant}/drafts/{draft}/discard", write, discard, "Discard a draft"),
        Route::post(
            "/t/{tenant}/versions/{version}/rollback",
            write,
            roll_back,
            "Publish an old version as a new one",
        ),
        Route::post(
            "/t/{tenant}/rollout",
            write,
            set_rollout,
            "Give the candidate to another share of the devices",
        )
        .takes_form::<RolloutRequest>(),
        Route::post("/t/{tenant}/rollout/abort", write, abort_rollout, "Withdraw the candidate")
            .takes_form::<Candidate>(),
    ]
}

async fn list(Extension(seat): Extension<Seat>, Query(paging): Query<Paging>) -> Result<Response> {
    let (db, tenant) = (&seat.app.db, &seat.tenant);
    let infos = |configs: Vec<Stored>| {
        configs.into_iter().map(|config| config.info(tenant)).collect::<Result<Vec<_>>>()
    };
    let (drafts, mut versions) =
        (infos(db.drafts(&tenant.id).await?)?, infos(db.versions(&tenant.id).await?)?);
    let paging = paging.apply(&mut versions, |version| version.title.clone());
    seat.page("config", json!({"drafts": drafts, "versions": versions, "paging": paging}))
}

/// Against the live version, which is what putting it in force would change. The live one itself goes against the one before.
async fn review(
    Extension(seat): Extension<Seat>,
    Path((_, id)): Path<(String, String)>,
) -> Result<Response> {
    let (app, tenant) = (&seat.app, &seat.tenant);
    let (stored, live) =
        (app.db.config(&tenant.id, &id).await?, app.db.live_config(&tenant.id).await?);
    let changes_groups = stored.facts()?.groups
        != live.as_ref().map(Stored::facts).transpose()?.unwrap_or_default().groups;
    let stale = stored.why_stale(tenant, app.db.newest_commit(&tenant.id).await?.as_ref())?;
    let (percent, info) = (stored.usual_percent(tenant), stored.info(tenant)?);
    let before = if info.state == ConfigState::Live {
        app.db.live_before(&tenant.id, tenant.version).await?
    } else {
        live
    };
    let old = match &before {
        Some(before) => open(&seat, &before.id).await?,
        None => Arc::new(Opened {
            checked: Checked::new(&Folder::default()),
            folder: Folder::default(),
        }),
    };
    let new = open(&seat, &id).await?;
    let diff = app.profiles.in_turn(move || Ok(shown(&old, &new))).await?;
    let against = before.and_then(|before| before.version);
    seat.page("review", json!({"config": info, "against": against, "diff": diff, "stale": stale, "changes_groups": changes_groups, "percent": percent}))
}

async fn open(seat: &Seat, id: &str) -> Result<Arc<Opened>> {
    let in_force = seat.tenant.live().ok().into_iter().chain(seat.tenant.candidate());
    let place = in_force
        .filter(|assigned| assigned.config == id)
        .map(Place::of)
        .next()
        .unwrap_or(Place::Other);
    seat.app.configs.open(&seat.app, &seat.tenant.id, place, id).await
}

fn shown(old: &Opened, new: &Opened) -> Value {
    let diff = Diff::between((&old.folder, &old.checked), (&new.folder, &new.checked));
    let (groups, mut budget) = (diff.grouped(), MAX_DIFF_LINES);
    let files = diff.files.iter().take(MAX_LISTED).map(|file| {
        let lines = Vec::from_iter(file.diff.lines().take(budget));
        budget -= lines.len();
        json!({"path": file.path, "change": file.change, "is_cut": lines.len() < file.diff.lines().count(), "lines": lines})
    });
    json!({
        "files": Vec::from_iter(files),
        "loosenings": diff.loosenings(),
        "tenant": diff.tenant,
        "nodes": groups[..groups.len().min(MAX_LISTED)],
        "repos": diff.repos[..diff.repos.len().min(MAX_LISTED)],
        "is_cut": groups.len().max(diff.repos.len()).max(diff.files.len()) > MAX_LISTED,
        "issues": new.checked.issues,
    })
}

async fn upload(
    Extension(seat): Extension<Seat>,
    headers: HeaderMap,
    mut form: Multipart,
) -> Result<Response> {
    let unreadable = |error: axum::extract::multipart::MultipartError| match error.status().as_u16()
    {
        413 => Refusal::new(Code::TooLarge, "the archive is larger than a config may be"),
        _ => Refusal::invalid(format!("the form cannot be read: {}", error.body_text())),
    };
    let (mut query, mut archive, mut csrf) = (PushQuery::default(), None, String::new());
    while let Some(field) = form.next_field().await.map_err(unreadable)? {
        match field.name() {
            Some("csrf") => csrf = field.text().await.map_err(unreadable)?,
            Some("title") => query.title = Some(field.text().await.map_err(unreadable)?),
            Some("archive") => archive = Some(field.bytes().await.map_err(unreadable)?),
            _ => {}
        }
    }
    seat.visitor.check_csrf(&csrf)?;
    let archive = archive.filter(|bytes| !bytes.is_empty());
    let archive =
        archive.ok_or_else(|| Refusal::invalid("choose a .zip or .tar.gz of the config folder"))?;
    let (config, _) = seat.app.profiles.compile(&seat.app.db, archive, &seat.tenant.id).await?;
    query.draft = true;
    let mut change = seat.change().await?;
    match change.push(&config, &query, &seat.app.endpoint_for(&headers)).await? {
        outcome @ PushOutcome::Draft { .. } => finish(&seat, change, outcome).await,
        _ => seat.finish(change, "/config", "unchanged").await,
    }
}

#[derive(Deserialize, JsonSchema)]
struct Share {
    percent: Option<u8>,
}

#[derive(Deserialize, JsonSchema)]
struct Candidate {
    version: Option<u64>,
}

async fn publish(
    Extension(seat): Extension<Seat>,
    Path((_, draft)): Path<(String, String)>,
    Form(share): Form<Share>,
) -> Result<Response> {
    let mut change = seat.change().await?;
    let draft = change.draft(&draft).await?;
    if change.changes_groups(&draft.facts()?).await? {
        seat.require(Right::Own)?;
    }
    let outcome = change.publish(&draft, false, share.percent).await?;
    finish(&seat, change, outcome).await
}

async fn discard(
    Extension(seat): Extension<Seat>,
    Path((_, draft)): Path<(String, String)>,
) -> Result<Response> {
    let mut change = seat.change().await?;
    let draft = change.draft(&draft).await?;
    change.discard(&draft).await?;
    seat.finish(change, "/config", "discarded").await
}

async fn roll_back(
    Extension(seat): Extension<Seat>,
    Path((_, version)): Path<(String, i64)>,
    headers: HeaderMap,
) -> Result<Response> {
    let (db, query) = (&seat.app.db, PushQuery::rolling_back_to(version as u64));
    let config = db.compiled(&db.version(&seat.tenant.id, version).await?).await?;
    let mut change = seat.change().await?;
    let outcome = change.push(&config, &query, &seat.app.endpoint_for(&headers)).await?;
    finish(&seat, change, outcome).await
}

async fn set_rollout(
    Extension(seat): Extension<Seat>,
    Form(form): Form<RolloutRequest>,
) -> Result<Response> {
    let mut change = seat.change().await?;
    let outcome = change.set_rollout(form.percent, form.version).await?;
    finish(&seat, change, outcome).await
}

async fn abort_rollout(
    Extension(seat): Extension<Seat>,
    Form(form): Form<Candidate>,
) -> Result<Response> {
    let mut change = seat.change().await?;
    let outcome = change.abort_rollout(form.version).await?;
    finish(&seat, change, outcome).await
}

async fn finish(seat: &Seat, change: Change, outcome: PushOutcome) -> Result<Response> {
    let done = match outcome {
        PushOutcome::Draft { id, .. } => {
            return seat.finish(change, &format!("/config/{id}"), "drafted").await;
        }
        PushOutcome::Published { .. } => "published",
        PushOutcome::Unchanged { .. } => "unchanged",
        PushOutcome::Staged { .. } => "staged",
        PushOutcome::Withdrawn { .. } => "withdrawn",
    };
    seat.finish(change, "/config", done).await
}
