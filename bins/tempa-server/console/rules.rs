//! The rules that fire or would.

use axum::Extension;
use axum::extract::Query;
use axum::response::Response;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tempa::api::fleet::ReportQuery;

use super::Seat;
use crate::http::{Need, Right, Route};
use crate::refusal::{Refusal, Result};
use crate::store::reports::Period;

pub fn routes() -> Vec<Route> {
    let reports = Need::Console(Right::Reports);
    vec![
        Route::get("/t/{tenant}/rules", reports, list, "The rules that fire most").query::<Days>(),
        Route::get("/t/{tenant}/rule", reports, show, "Where and when one rule fired")
            .query::<RuleQuery>(),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Days {
    pub days: u32,
}

impl Default for Days {
    fn default() -> Self {
        Self { days: ReportQuery::default().days }
    }
}

impl Days {
    pub fn period(&self) -> Result<Period> {
        Period::last(self.days)
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct RuleQuery {
    id: String,
}

async fn list(Extension(seat): Extension<Seat>, Query(days): Query<Days>) -> Result<Response> {
    let rules = seat.app.db.rule_totals(&seat.scope(Right::Reports).await?, days.period()?).await?;
    seat.page("rules", json!({"rules": rules, "days": days.days}))
}

async fn show(
    Extension(seat): Extension<Seat>,
    Query(RuleQuery { id }): Query<RuleQuery>,
    Query(days): Query<Days>,
) -> Result<Response> {
    if id.is_empty() {
        return Err(Refusal::invalid("name a rule in `id`"));
    }
    let (db, scope, period) = (&seat.app.db, &seat.scope(Right::Reports).await?, days.period()?);
    let (activity, mut nodes, mut hits) = tokio::try_join!(
        db.activity(scope, period, &id),
        db.nodes_hit(scope, period, &id),
        db.latest_hits(scope, period, &id)
    )?;
    let with_devices = seat.scope(Right::Devices).await?;
    for hit in hits.iter_mut().filter(|hit| !with_devices.holds(&hit.node)) {
        (hit.device, hit.hostname) = Default::default();
    }
    let more_nodes = nodes.drain(nodes.len().min(20)..).count();
    seat.page("rule", json!({"rule": id, "activity": activity, "nodes": nodes, "more_nodes": more_nodes, "hits": hits, "days": days.days}))
}
