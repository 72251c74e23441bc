//! Works out `X-Tempa-Cli-Update`, which only a client that is behind gets.

use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use semver::Version;
use tempa::api::device::CliUpdate;

pub struct Update {
    client: Option<Version>,
    minimum: Option<Version>,
}

impl Update {
    pub fn for_client(headers: &HeaderMap, minimum: Option<Version>) -> Self {
        let agent = headers.get(header::USER_AGENT).and_then(|agent| agent.to_str().ok());
        Self { client: agent.and_then(|agent| agent.strip_prefix("tempa/")?.parse().ok()), minimum }
    }

    pub fn raise_to(&mut self, minimum: Option<&str>) {
        self.minimum = self.minimum.take().max(minimum.and_then(|version| version.parse().ok()));
    }

    pub fn header(self) -> Option<(HeaderName, HeaderValue)> {
        let latest = env!("CARGO_PKG_VERSION").parse().ok().max(self.minimum.clone());
        self.client.filter(|client| latest.as_ref().is_some_and(|latest| client < latest))?;
        let value = CliUpdate { latest, minimum: self.minimum }.to_string().parse().ok()?;
        Some((HeaderName::from_static(CliUpdate::HEADER), value))
    }
}
