//! The live config's exceptions to rules.

use std::collections::HashSet;

use axum::Extension;
use axum::extract::Query;
use axum::response::Response;
use serde_json::json;
use tempa::config::{Exception, Scope};

use super::Seat;
use super::paging::Paging;
use crate::http::{Need, Right, Route};
use crate::refusal::Result;
use crate::store::now;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get(
            "/t/{tenant}/exceptions",
            Need::Console(Right::Enter),
            list,
            "The live config's exceptions",
        )
        .query::<Paging>(),
    ]
}

/// Without the right to read the config, only their own and those that reach their nodes.
async fn list(Extension(seat): Extension<Seat>, Query(paging): Query<Paging>) -> Result<Response> {
    let (live, scope, now) = (seat.live().await?, seat.scope(Right::Enter).await?, now());
    let mut shown = Vec::new();
    if let Some(config) = live.as_ref().map(|live| &live.checked.config) {
        let theirs = config.nodes.iter().filter(|node| scope.holds(&node.id));
        let reached: HashSet<_> =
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
