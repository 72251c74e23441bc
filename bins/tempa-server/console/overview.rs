//! A tenant's first page: who is covered, and what was decided.

use axum::Extension;
use axum::extract::Query;
use axum::http::HeaderMap;
use axum::response::Response;
use serde_json::json;

use super::Seat;
use super::rules::Days;
use crate::http::{Need, Right, Route};
use crate::refusal::Result;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/t/{tenant}", Need::Console(Right::Enter), show, "A tenant's overview")
            .query::<Days>(),
    ]
}

async fn show(
    Extension(seat): Extension<Seat>,
    Query(days): Query<Days>,
    headers: HeaderMap,
) -> Result<Response> {
    let (db, id) = (&seat.app.db, &seat.tenant.id);
    let mut values = json!({"live": db.live_config(id).await?, "endpoint": seat.app.endpoint_for(&headers), "days": days.days});
    if seat.may(Right::ReadConfig) {
        values["drafts"] = db.drafts(id).await?.len().into();
    }
    if seat.may(Right::Reports) {
        let mut report = db.report(&seat.scope(Right::Reports).await?, days.period()?).await?;
        report.rules.truncate(5);
        values["report"] = json!(report);
    }
    seat.page("overview", values)
}
