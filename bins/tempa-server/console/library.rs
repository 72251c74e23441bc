//! The library's packs that the tenant may use.

use axum::Extension;
use axum::extract::Query;
use axum::response::Response;
use serde_json::json;

use super::Seat;
use super::paging::Paging;
use crate::http::{Need, Right, Route};
use crate::refusal::Result;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/t/{tenant}/library", Need::Console(Right::Enter), list, "The library")
            .query::<Paging>(),
    ]
}

async fn list(Extension(seat): Extension<Seat>, Query(paging): Query<Paging>) -> Result<Response> {
    let (mut packs, live) = (seat.app.db.packs(&seat.tenant.id).await?, seat.live().await?);
    let paging = paging.apply(&mut packs, |pack| format!("{} {}", pack.id, pack.description));
    let wanted = live.iter().flat_map(|live| tempa::publish::wanted_packs(&live.checked.config));
    let in_use = Vec::from_iter(wanted.map(|(id, _)| id.to_string()));
    seat.page("library", json!({"packs": packs, "paging": paging, "in_use": in_use}))
}
