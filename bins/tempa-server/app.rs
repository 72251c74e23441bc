//! What every request can reach. It holds nothing that another replica needs.

use std::sync::Arc;

use axum::http::{HeaderMap, header};
use tempa::api::Endpoint;

use crate::configs::Configs;
use crate::forwarder::Forwarder;
use crate::http::{Limits, Metrics};
use crate::intake::Intake;
use crate::oidc::Provider;
use crate::profiles::Profiles;
use crate::secret::Secret;
use crate::store::Db;

pub type App = Arc<Server>;

pub struct Server {
    pub db: Db,
    pub secret: Secret,
    pub endpoint: Endpoint,
    /// No `--public-url` was given, so any name of this machine's loopback will do.
    pub is_local: bool,
    pub is_behind_proxy: bool,
    pub provider: Option<Provider>,
    pub min_cli_version: Option<semver::Version>,
    pub profiles: Profiles,
    pub configs: Configs,
    pub intake: Intake,
    pub forwarder: Forwarder,
    pub limits: Limits,
    pub metrics: Metrics,
}

impl Server {
    /// The address by which the caller knows this server.
    pub fn endpoint_for(&self, headers: &HeaderMap) -> Endpoint {
        let as_called = || {
            let (scheme, _) = self.endpoint.as_str().split_once("://").filter(|_| self.is_local)?;
            let host =
                headers.get(header::HOST)?.to_str().ok().filter(|host| !host.contains('/'))?;
            format!("{scheme}://{host}").parse().ok().filter(Endpoint::is_loopback)
        };
        as_called().unwrap_or_else(|| self.endpoint.clone())
    }
}
