//! Usage, and the work board. Neither names a person.

use axum::Extension;
use axum::extract::Query;
use axum::response::Response;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tempa::api::usage::{By, UsageQuery};

use super::Seat;
use crate::http::{Need, Right, Route};
use crate::refusal::Result;
use crate::store::reports::{Period, Scope};
use crate::store::usage::Own;

const PHASES: [&str; 5] = ["plan", "develop", "review", "release", "done"];
const CARDS: usize = 30;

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
        Route::get("/t/{tenant}/work", member, board, "Your nodes' work items by step")
            .query::<BoardQuery>(),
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

#[derive(Deserialize, JsonSchema)]
#[serde(default)]
struct BoardQuery {
    days: u32,
    /// Only this node and those below it.
    node: String,
}

impl Default for BoardQuery {
    fn default() -> Self {
        Self { days: 7, node: String::new() }
    }
}

async fn board(
    Extension(seat): Extension<Seat>,
    Query(query): Query<BoardQuery>,
) -> Result<Response> {
    let (live, theirs) = (seat.live().await?, seat.scope(Right::Enter).await?);
    let nodes = live
        .iter()
        .flat_map(|live| &live.checked.config.nodes)
        .filter(|node| theirs.holds(&node.id));
    let nodes = Vec::from_iter(
        nodes
            .filter(|node| node.settings.preferences().work_board["visibility"] != "off")
            .map(|node| &node.id),
    );
    let chosen = seat
        .app
        .configs
        .scope(
            &seat.app,
            &seat.tenant,
            Some(&*query.node).filter(|node| !node.is_empty() && theirs.holds(node)),
        )
        .await?;
    let shown =
        nodes.iter().filter(|node| chosen.holds(node)).map(|node| (*node).clone()).collect();
    let items = seat
        .app
        .db
        .work_items(&Scope { nodes: Some(shown), ..chosen }, Period::last(query.days)?)
        .await?;
    let column = |phase| {
        let all =
            Vec::from_iter(items.iter().filter(|item| item.step.split('.').next() == Some(phase)));
        json!({"phase": phase, "count": all.len(), "items": all[..all.len().min(CARDS)]})
    };
    seat.page("work", json!({"columns": PHASES.map(column), "is_empty": items.is_empty(), "nodes": nodes, "node": query.node, "days": query.days}))
}
