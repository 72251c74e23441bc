//! A member in one tenant's console: what they may do there, and which part of it they see.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::http::Uri;
use axum::response::{IntoResponse, Redirect, Response};
use serde_json::{Value, json};

use crate::app::App;
use crate::configs::Opened;
use crate::http::Right;
use crate::pages::{Visitor, page};
use crate::refusal::{Refusal, Result};
use crate::store::Change;
use crate::store::people::{Grant, not_a_member};
use crate::store::reports::Scope;
use crate::store::tenants::Tenant;

#[derive(Clone)]
pub struct Seat {
    pub app: App,
    pub visitor: Visitor,
    pub tenant: Tenant,
    grants: Vec<Grant>,
    /// What the form that led here did: a key of the layout's own sentences.
    done: Option<String>,
}

impl Seat {
    /// For an address that starts with `/t/TENANT`. A tenant that they are not in looks the same as one that does not exist.
    pub async fn take(app: &App, visitor: Visitor, address: &Uri, right: Right) -> Result<Self> {
        let (id, person) = (address.path().split('/').nth(2).unwrap_or_default(), &visitor.person);
        let grants = app.db.roles(id, &person.email).await?;
        if grants.is_empty() || person.only_tenant.as_ref().is_some_and(|only| only != id) {
            return Err(not_a_member(&person.email, id));
        }
        let done = address.query().and_then(|query| query.strip_prefix("done=")).map(str::to_owned);
        let seat =
            Self { app: app.clone(), tenant: app.db.tenant(id).await?, visitor, grants, done };
        seat.require(right).map(|()| seat)
    }

    pub fn email(&self) -> &str {
        &self.visitor.person.email
    }

    fn grants_of(&self, right: Right) -> impl Iterator<Item = &Grant> {
        self.grants.iter().filter(move |grant| right.roles().contains(&grant.role))
    }

    pub fn may(&self, right: Right) -> bool {
        self.grants_of(right).next().is_some()
    }

    pub fn require(&self, right: Right) -> Result<()> {
        let roles =
            Vec::from_iter(right.roles().iter().map(|role| role.to_string().replace('_', " ")));
        self.may(right)
            .then_some(())
            .ok_or_else(|| Refusal::forbidden(format!("only a {} may do this", roles.join(" or "))))
    }

    /// The nodes for which they have `right`.
    pub async fn scope(&self, right: Right) -> Result<Scope> {
        let tops = Vec::from_iter(self.grants_of(right).map(|grant| grant.node.as_str()));
        let nodes = match tops[..] {
            _ if tops.contains(&"") => None,
            [_, ..] if self.tenant.config.is_some() => {
                self.app.configs.nodes_from(&self.app, &self.tenant, &tops).await?
            }
            _ => Some(BTreeSet::new()),
        };
        Ok(Scope { tenant: self.tenant.id.clone(), nodes })
    }

    pub async fn live(&self) -> Result<Option<Arc<Opened>>> {
        match self.tenant.live() {
            Ok(live) => self.app.configs.published(&self.app, live).await.map(Some),
            Err(_) => Ok(None),
        }
    }

    pub async fn change(&self) -> Result<Change> {
        self.app.db.change(&self.tenant.id, self.email()).await
    }

    /// Fills `templates/server/console/NAME`.
    pub fn page(&self, name: &str, mut values: Value) -> Result<Response> {
        values["visitor"] = json!(self.visitor);
        values["tenant"] = json!(self.tenant);
        values["grants"] = json!(self.grants);
        values["may"] = json!(Vec::from_iter(Right::ALL.iter().filter(|right| self.may(**right))));
        values["home"] = format!("/t/{}", self.tenant.id).into();
        values["done"] = json!(self.done);
        page(&format!("console/{name}"), values)
    }

    /// Commits, and goes to `path` in the tenant, where the page says what was `done`.
    pub async fn finish(&self, change: Change, path: &str, done: &str) -> Result<Response> {
        change.commit().await?;
        Ok(Redirect::to(&format!("/t/{}{path}?done={done}", self.tenant.id)).into_response())
    }
}
