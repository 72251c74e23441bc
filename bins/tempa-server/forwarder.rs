//! Passes telemetry on to the company's own collector, after it has been scrubbed.
//!
//! No device waits for that. While the collector is down a bounded amount waits in memory, and the rest is dropped.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use prost::Message;
use tempa::api::{Endpoint, Network};
use tokio::sync::Semaphore;

use crate::failure::Failure;

const MAX_WAITING_BYTES: usize = 64 << 20;
/// What a waiting request takes beside its body.
const OVERHEAD_BYTES: usize = 4096;
const REQUESTS_AT_ONCE: usize = 16;
const PAUSES: [u64; 4] = [1, 4, 15, 40];
const LONGEST_PAUSE: u64 = 300;

#[derive(clap::Args)]
#[group(id = "forward")]
pub struct Args {
    /// Also send telemetry, once scrubbed, to this OTLP/HTTP collector
    #[arg(long, value_name = "URL", env = "TEMPA_OTLP_FORWARD")]
    otlp_forward: Option<Endpoint>,
    /// Holds the headers that it needs, one `Name: value` a line
    #[arg(
        long,
        value_name = "FILE",
        env = "TEMPA_OTLP_FORWARD_HEADERS_FILE",
        requires = "otlp_forward"
    )]
    otlp_forward_headers_file: Option<PathBuf>,
    /// Further certificate authorities for reaching it, in PEM form
    #[arg(
        long,
        value_name = "FILE",
        env = "TEMPA_OTLP_FORWARD_CA_FILE",
        requires = "otlp_forward"
    )]
    otlp_forward_ca_file: Option<PathBuf>,
}

pub struct Forwarder(Option<Arc<Collector>>);

struct Collector {
    endpoint: Endpoint,
    client: reqwest::Client,
    headers: HeaderMap,
    room: Arc<Semaphore>,
    turns: Semaphore,
}

impl Args {
    pub fn forwarder(self) -> Result<Forwarder, Failure> {
        let Some(endpoint) = self.otlp_forward else { return Ok(Forwarder(None)) };
        let mut headers = HeaderMap::new();
        if let Some(file) = &self.otlp_forward_headers_file {
            let text = tempa::disk::read_text(file)?;
            for (number, line) in
                (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty())
            {
                let pair = line.split_once(':').and_then(|(name, value)| {
                    Some((
                        name.trim().parse::<HeaderName>().ok()?,
                        value.trim().parse::<HeaderValue>().ok()?,
                    ))
                });
                // The line may hold a secret, so it is not shown.
                let unusable = || {
                    Failure::usage(
                        format!("line {number} of {} is not a header", file.display()),
                        "write it as `Name: value`",
                    )
                };
                headers.extend([pair.ok_or_else(unusable)?]);
            }
        }
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/x-protobuf"));
        let client = Network { ca_file: self.otlp_forward_ca_file, proxy: None }
            .client(endpoint.as_str())?;
        let (room, turns) =
            (Arc::new(Semaphore::new(MAX_WAITING_BYTES)), Semaphore::new(REQUESTS_AT_ONCE));
        Ok(Forwarder(Some(Arc::new(Collector { endpoint, client, headers, room, turns }))))
    }
}

impl Forwarder {
    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    /// `path` is the signal's, such as `/v1/logs`.
    pub fn offer(&self, path: &'static str, request: &impl Message) {
        let Some(collector) = self.0.clone() else { return };
        let body = request.encode_to_vec();
        let Ok(room) =
            collector.room.clone().try_acquire_many_owned((body.len() + OVERHEAD_BYTES) as u32)
        else {
            return tracing::warn!(
                path,
                cause = "too much is waiting",
                "telemetry was not forwarded"
            );
        };
        tokio::spawn(async move {
            if let Err(cause) = collector.deliver(path, body.into()).await {
                tracing::warn!(path, cause, "telemetry was not forwarded");
            }
            drop(room);
        });
    }
}

impl Collector {
    /// Tries again where OTLP says to.
    async fn deliver(&self, path: &str, body: axum::body::Bytes) -> Result<(), String> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let turn = self.turns.acquire().await;
            let request = self
                .client
                .post(self.endpoint.join(path))
                .headers(self.headers.clone())
                .body(body.clone());
            let answer = request.send().await;
            let asked = answer.as_ref().ok().and_then(|answer| pause_asked_for(answer.headers()));
            let (cause, may_pass) = match answer.map(|answer| answer.status()) {
                Ok(status) if status.is_success() => return Ok(()),
                Ok(status) => (
                    status.to_string(),
                    status == StatusCode::TOO_MANY_REQUESTS
                        || (502..=504).contains(&status.as_u16()),
                ),
                Err(error) => (error.without_url().to_string(), true),
            };
            drop(turn);
            let pause = pauses.next().filter(|_| may_pass).ok_or(cause)?;
            tokio::time::sleep(Duration::from_secs(pause.max(asked.unwrap_or(0)))).await;
        }
    }
}

/// `Retry-After` holds seconds or a date.
fn pause_asked_for(headers: &HeaderMap) -> Option<u64> {
    let text = headers.get(header::RETRY_AFTER)?.to_str().ok()?;
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(text).ok()?.timestamp();
        u64::try_from(date.as_second() - crate::store::now()).ok()
    };
    Some(text.parse().ok().or_else(until_date)?.min(LONGEST_PAUSE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_collector_sets_the_pause_within_a_limit() {
        for (text, expected) in [
            ("30", Some(30)),
            ("86400", Some(LONGEST_PAUSE)),
            ("Fri, 01 Jan 2100 00:00:00 GMT", Some(LONGEST_PAUSE)),
            ("Sat, 01 Jan 2000 00:00:00 GMT", None),
            ("soon", None),
        ] {
            let headers =
                HeaderMap::from_iter([(header::RETRY_AFTER, HeaderValue::from_static(text))]);
            assert_eq!(pause_asked_for(&headers), expected, "{text}");
        }
    }
}
