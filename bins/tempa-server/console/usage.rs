//! Sessions, tokens and cost. The page names no person.

use axum::Extension;
use axum::extract::Query;
use axum::response::Response;
use serde_json::json;
use tempa::api::usage::{By, UsageQuery};

use super::Seat;
use crate::http::{Need, Right, Route};
use crate::refusal::Result;
use crate::store::reports::{Period, Scope};
use crate::store::usage::Own;

pub fn routes() -> Vec<Route> {
    let member = Need::Console(Right::Enter);
    vec![
        Route::get(
            "/t/{tenant}/usage",
            member,
            usage,
            "Sessions, tokens and cost: your nodes', or else your own",
        )
        .query::<UsageQuery>(),
    ]
}

async fn usage(
    Extension(seat): Extension<Seat>,
    Query(query): Query<UsageQuery>,
) -> Result<Response> {
    let (db, period) = (&seat.app.db, Period::last(query.days)?);
    let (scope, own) = match seat.may(Right::Reports) {
        true => (seat.scope(Right::Reports).await?, None),
        false => (
            Scope { tenant: seat.tenant.id.clone(), nodes: None },
            Some(Own { device: "", person: Some(seat.email()) }),
        ),
    };
    let by = |by| db.usage(&scope, period, by, own.as_ref());
    let (total, days, rows) = tokio::try_join!(by(By::Total), by(By::Day), by(query.by))?;
    let day = |day: String| {
        let used =
            days.iter().find(|used| used.name.as_ref() == Some(&day)).cloned().unwrap_or_default();
        let cached = used.cache_read_tokens + used.cache_write_tokens;
        json!({"day": day, "input": used.input_tokens, "output": used.output_tokens, "cache": cached, "sessions": used.sessions})
    };
    let by_day = Vec::from_iter(period.dates().map(|date| day(date.to_string())));
    seat.page("usage", json!({"total": total.first(), "by_day": by_day, "rows": rows, "by": query.by, "days": query.days}))
}
