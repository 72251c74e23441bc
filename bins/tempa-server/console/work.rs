//! The work board, which names no person.

use axum::Extension;
use axum::extract::Query;
use axum::response::Response;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Seat;
use crate::http::{Need, Right, Route};
use crate::refusal::Result;
use crate::store::reports::{Period, Scope};

const PHASES: [&str; 5] = ["plan", "develop", "review", "release", "done"];
const CARDS: usize = 30;

pub fn routes() -> Vec<Route> {
    let member = Need::Console(Right::Enter);
    vec![
        Route::get("/t/{tenant}/work", member, board, "Your nodes' work items by step")
            .query::<BoardQuery>(),
    ]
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
