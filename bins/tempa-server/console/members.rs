//! Members and invitations.

use axum::extract::Query;
use axum::http::HeaderMap;
use axum::response::Response;
use axum::{Extension, Form};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tempa::config::Role;

use super::Seat;
use super::paging::Paging;
use crate::http::{Need, Right, Route};
use crate::pages::link_address;
use crate::refusal::Result;
use crate::store::people::{Grant, INVITATION_DAYS};
use crate::store::sessions::Person;

pub fn routes() -> Vec<Route> {
    let owner = Need::Console(Right::Own);
    vec![
        Route::get(
            "/t/{tenant}/members",
            Need::Console(Right::Oversee),
            list,
            "Members and invitations",
        )
        .query::<Paging>(),
        Route::post("/t/{tenant}/invitations", owner, invite, "Invite someone")
            .takes_form::<GrantForm>(),
        Route::post("/t/{tenant}/members/remove", owner, remove, "Take a role away")
            .takes_form::<GrantForm>(),
    ]
}

async fn list(Extension(seat): Extension<Seat>, Query(paging): Query<Paging>) -> Result<Response> {
    let (db, id) = (&seat.app.db, &seat.tenant.id);
    let mut members = db.members(id).await?;
    let paging = paging.apply(&mut members, |member| member.email.clone());
    seat.page(
        "members",
        json!({
            "members": members,
            "paging": paging,
            "invitations": db.invitations(id).await?,
            "domains": db.domains(id).await?,
            "roles": Role::ALL,
            "uses_links": seat.app.provider.is_none(),
        }),
    )
}

#[derive(Deserialize, JsonSchema)]
struct GrantForm {
    email: String,
    role: Role,
    node: Option<String>,
}

impl GrantForm {
    fn grant(&self) -> Result<Grant> {
        Grant::new(&self.email, self.role, self.node.as_deref())
    }
}

/// Tempa sends no mail, so the owner gets the address to pass on.
async fn invite(
    Extension(seat): Extension<Seat>,
    headers: HeaderMap,
    Form(form): Form<GrantForm>,
) -> Result<Response> {
    let (grant, mut change) = (form.grant()?, seat.change().await?);
    match change.is_member(&grant.email).await? {
        true => change.grant(&grant).await?,
        false => change.invite(&grant).await?,
    }
    let (endpoint, uses_links) = (seat.app.endpoint_for(&headers), seat.app.provider.is_none());
    let invited = Person { email: grant.email.clone(), only_tenant: Some(seat.tenant.id.clone()) };
    let address = match uses_links {
        true => link_address(&endpoint, &change.make_link(Some(&invited), INVITATION_DAYS).await?),
        false => endpoint.join("/"),
    };
    change.commit().await?;
    seat.page("invited", json!({"grant": grant, "address": address, "uses_links": uses_links, "days": INVITATION_DAYS}))
}

async fn remove(Extension(seat): Extension<Seat>, Form(form): Form<GrantForm>) -> Result<Response> {
    let (grant, mut change) = (form.grant()?, seat.change().await?);
    change.remove_member(&grant.email, Some(&grant)).await?;
    // Who gave up their own role may no longer see the list.
    seat.finish(change, if grant.email == seat.email() { "" } else { "/members" }, "removed").await
}
