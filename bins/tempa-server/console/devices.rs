//! The devices that someone may see: their own, and those of the nodes that they administer.

use axum::Extension;
use axum::extract::{Path, Query};
use axum::http::HeaderMap;
use axum::response::Response;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tempa::api::fleet::DeviceInfo;

use super::Seat;
use super::paging::Paging;
use crate::http::{Need, Right, Route};
use crate::refusal::Result;
use crate::store::fleet::{Visible, Which, no_device};

pub fn routes() -> Vec<Route> {
    let member = Need::Console(Right::Enter);
    vec![
        Route::get("/t/{tenant}/devices", member, list, "Search the devices").query::<Paging>(),
        Route::get("/t/{tenant}/devices/{id}", member, show, "One device, with its latest events"),
        Route::post(
            "/t/{tenant}/devices/{id}/revoke",
            member,
            revoke,
            "Revoke your own device, or as an owner any",
        ),
    ]
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Filter {
    show: Which,
}

async fn list(
    Extension(seat): Extension<Seat>,
    Query(paging): Query<Paging>,
    Query(filter): Query<Filter>,
    headers: HeaderMap,
) -> Result<Response> {
    let visible = Visible { scope: seat.scope(Right::Devices).await?, person: seat.email() };
    let (total, devices) = seat
        .app
        .db
        .find_devices(&seat.tenant, &visible, (filter.show, paging.words()), paging.rows())
        .await?;
    let endpoint = seat.app.endpoint_for(&headers);
    seat.page("devices", json!({"devices": devices, "paging": paging.among(total), "show": filter.show, "endpoint": endpoint}))
}

fn is_theirs(seat: &Seat, device: &DeviceInfo) -> bool {
    device.user.as_deref() == Some(seat.email())
}

/// One that they may not see is as absent as one that is not there.
async fn find(seat: &Seat, id: &str) -> Result<DeviceInfo> {
    let device = seat.app.db.device(&seat.tenant, id).await?;
    let node = device.report.as_ref().and_then(|report| report.node.as_deref()).unwrap_or_default();
    let is_visible = is_theirs(seat, &device) || seat.scope(Right::Devices).await?.holds(node);
    is_visible.then_some(device).ok_or_else(|| no_device(id))
}

async fn show(
    Extension(seat): Extension<Seat>,
    Path((_, id)): Path<(String, String)>,
) -> Result<Response> {
    let (device, scope) = (find(&seat, &id).await?, seat.scope(Right::Devices).await?);
    let mut events = seat.app.db.events_of(&id).await?;
    // A device also works in repos of other nodes.
    events.retain(|timed| is_theirs(&seat, &device) || scope.holds(&timed.event.node));
    let may_revoke = is_theirs(&seat, &device) || seat.may(Right::Own);
    seat.page("device", json!({"device": device, "events": events, "may_revoke": may_revoke}))
}

async fn revoke(
    Extension(seat): Extension<Seat>,
    Path((_, id)): Path<(String, String)>,
) -> Result<Response> {
    if !is_theirs(&seat, &find(&seat, &id).await?) {
        seat.require(Right::Own)?;
    }
    let mut change = seat.change().await?;
    change.revoke_device(&id).await?;
    seat.finish(change, &format!("/devices/{id}"), "device-revoked").await
}
