//! The org tree, what each node gets, and what it would make of a call.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Path, Query};
use axum::response::Response;
use axum::{Extension, Form};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempa::config::Config;
use tempa::policy::ExampleTool;
use tempa::publish;

use super::Seat;
use crate::configs::Opened;
use crate::http::{Need, Right, Route};
use crate::profiles::refused_config;
use crate::refusal::{Refusal, Result};
use crate::store::now;
use crate::store::reports::Scope;

const MAX_REPOS: usize = 200;

pub fn routes() -> Vec<Route> {
    let member = Need::Console(Right::Enter);
    vec![
        Route::get("/t/{tenant}/tree", member, tree, "The org tree"),
        Route::get("/t/{tenant}/tree/{node}", member, node, "One node's resolved profile"),
        Route::get("/t/{tenant}/try", member, blank_trial, "The form for trying a call")
            .query::<Trial>(),
        Route::post("/t/{tenant}/try", member, trial, "Decide a call as a node's hook would")
            .takes_form::<Trial>(),
    ]
}

/// Those in `scope`, each below its parent.
fn listed(config: &Config, scope: &Scope) -> Vec<Value> {
    let (mut children, mut repos) =
        (vec![Vec::new(); config.nodes.len()], HashMap::<_, usize>::new());
    for (index, node) in config.nodes.iter().enumerate().rev() {
        node.parent.into_iter().for_each(|parent| children[parent].push(index));
    }
    config.repos().for_each(|(_, node)| *repos.entry(&node.file).or_default() += 1);
    let (mut rows, mut pending) = (Vec::new(), vec![(0, 0)]);
    while let Some((index, depth)) = pending.pop() {
        let node = &config.nodes[index];
        let is_shown = scope.holds(&node.id);
        pending.extend(children[index].iter().map(|child| (*child, depth + usize::from(is_shown))));
        if is_shown {
            let is_default = node.file == config.default_node().file;
            rows.push(json!({"id": node.id, "name": node.name, "depth": depth, "repos": repos.get(&node.file), "is_default": is_default}));
        }
    }
    rows
}

async fn nodes(seat: &Seat) -> Result<Vec<Value>> {
    let (live, scope) = (seat.live().await?, seat.scope(Right::Enter).await?);
    Ok(live.map(|live| listed(&live.checked.config, &scope)).unwrap_or_default())
}

async fn tree(Extension(seat): Extension<Seat>) -> Result<Response> {
    seat.page("tree", json!({"nodes": nodes(&seat).await?}))
}

async fn config_for(seat: &Seat, node: &str, is_candidate: bool) -> Result<Arc<Opened>> {
    if !seat.scope(Right::Enter).await?.holds(node) {
        return Err(Refusal::forbidden(format!("`{node}` is not one of your nodes")));
    }
    let assigned =
        seat.tenant.candidate().filter(|_| is_candidate).map_or_else(|| seat.tenant.live(), Ok)?;
    seat.app.configs.published(&seat.app, assigned).await
}

async fn node(
    Extension(seat): Extension<Seat>,
    Path((_, id)): Path<(String, String)>,
) -> Result<Response> {
    let opened = config_for(&seat, &id, false).await?;
    let (config, node, scope) =
        (&opened.checked.config, opened.node(&id)?, seat.scope(Right::Enter).await?);
    let repos = Vec::from_iter(
        config.repos().filter(|(_, theirs)| theirs.file == node.file).map(|(repo, _)| repo),
    );
    let above = config
        .lineage(node)
        .into_iter()
        .filter(|above| above.file != node.file && scope.holds(&above.id));
    seat.page(
        "node",
        json!({
            "id": id,
            "name": node.name,
            "above": Vec::from_iter(above.map(|above| &above.id)),
            "is_default": node.file == config.default_node().file,
            "guardrails": opened.checked.guardrails_of(node),
            "settings": node.settings.explain(),
            "repos": repos[..repos.len().min(MAX_REPOS)],
            "repo_count": repos.len(),
        }),
    )
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Trial {
    node: String,
    tool: ExampleTool,
    /// The command, path, address or `server/tool`.
    input: String,
    /// Ask the rollout's candidate, and not the live version.
    candidate: bool,
}

async fn blank_trial(
    Extension(seat): Extension<Seat>,
    Query(trial): Query<Trial>,
) -> Result<Response> {
    seat.page("try", json!({"nodes": nodes(&seat).await?, "trial": trial}))
}

async fn trial(Extension(seat): Extension<Seat>, Form(trial): Form<Trial>) -> Result<Response> {
    let (opened, Trial { node, tool, input, .. }) =
        (config_for(&seat, &trial.node, trial.candidate).await?, trial.clone());
    let result = seat.app.profiles.in_turn(move || {
        let bundle = opened.checked.bundle_of(opened.node(&node)?).map_err(refused_config)?;
        // A browser sends each line end of a text box as CR LF.
        let verdict = publish::try_call(
            &bundle.profile(None).map_err(Refusal::internal)?,
            tool,
            input.replace("\r\n", "\n"),
            now(),
        );
        Ok(json!({
            "decision": verdict.decision(),
            "reason": verdict.reason(),
            "if_enforced": verdict.as_if_enforced().map(|verdict| verdict.decision()),
            "findings": verdict.findings,
            "excepted": verdict.excepted,
        }))
    });
    seat.page("try", json!({"result": result.await?, "nodes": nodes(&seat).await?, "trial": trial}))
}
