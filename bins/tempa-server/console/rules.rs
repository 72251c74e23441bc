//! The rules that fire or would, and the exceptions to them.

use axum::Extension;
use axum::extract::Query;
use axum::response::Response;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tempa::api::fleet::ReportQuery;
use tempa::config::{Exception, Scope};

use super::Seat;
use super::paging::Paging;
use crate::http::{Need, Right, Route};
use crate::refusal::{Refusal, Result};
use crate::store::now;
use crate::store::reports::Period;

pub fn routes() -> Vec<Route> {
    let reports = Need::Console(Right::Reports);
    vec![
        Route::get("/t/{tenant}/rules", reports, list, "The rules that fire most").query::<Days>(),
        Route::get("/t/{tenant}/rule", reports, show, "Where and when one rule fired")
            .query::<RuleQuery>(),
        Route::get(
            "/t/{tenant}/exceptions",
            Need::Console(Right::Enter),
            exceptions,
            "The live config's exceptions",
        )
        .query::<Paging>(),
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

/// Without the right to read the config, only their own and those that reach their nodes.
async fn exceptions(
    Extension(seat): Extension<Seat>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let (live, scope, now) = (seat.live().await?, seat.scope(Right::Enter).await?, now());
    let mut shown = Vec::new();
    if let Some(config) = live.as_ref().map(|live| &live.checked.config) {
        let theirs = config.nodes.iter().filter(|node| scope.holds(&node.id));
        let reached: std::collections::HashSet<_> =
            theirs.flat_map(|node| config.lineage(node)).map(|node| &node.id).collect();
        shown.extend(config.exceptions.iter().filter(|exception| match &exception.scope {
            _ if seat.may(Right::ReadConfig) => true,
            Scope::Person(email) => email.eq_ignore_ascii_case(seat.email()),
            Scope::Node(node) => reached.contains(node),
            Scope::Repo(repo) => {
                scope.holds(&config.node_listing(repo).unwrap_or(config.default_node()).id)
            }
        }));
    }
    shown
        .sort_by_key(|exception| (exception.expires_at <= now, (exception.expires_at - now).abs()));
    let paging = paging.apply(&mut shown, |exception: &&Exception| {
        json!([&exception.rule, &exception.scope, &exception.reason]).to_string()
    });
    seat.page("exceptions", json!({"exceptions": shown, "paging": paging, "now": now}))
}
