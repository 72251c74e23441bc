//! Starting, running and stopping the server.

use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use axum_server::Handle;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use tempa::api::Endpoint;

use crate::app::{App, Server};
use crate::failure::Failure;
use crate::http::{self, Limits};
use crate::intake::Intake;
use crate::pages::link_address;
use crate::store::{HOST, INSTALLATION, URL_SETTING};
use crate::{forwarder, oidc, routes, storage};

const GRACE: Duration = Duration::from_secs(20);
/// For a new connection to finish the headers of its first request.
const FIRST_REQUEST: Duration = Duration::from_secs(10);
/// And of each later one. A proxy must be the first to close an idle connection, and most do after a minute.
const NEXT_REQUEST: Duration = Duration::from_secs(75);
const CHORES_EVERY: Duration = Duration::from_secs(300);
const RETENTION_EVERY: Duration = Duration::from_secs(3600);

#[derive(clap::Args)]
#[group(id = "serve")]
pub struct Args {
    /// The address to listen on; port 0 takes a free one
    #[arg(long, value_name = "ADDR", env = "TEMPA_LISTEN", default_value = "127.0.0.1:7420", value_parser = socket_address)]
    listen: SocketAddr,
    /// The address that people and devices use; needed off loopback
    #[arg(long, value_name = "URL", env = "TEMPA_PUBLIC_URL", global = true, value_parser = origin)]
    pub public_url: Option<Endpoint>,
    /// Serve HTTPS with this PEM certificate chain, which is read again every five minutes
    #[arg(long, value_name = "FILE", env = "TEMPA_TLS_CERT", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", env = "TEMPA_TLS_KEY", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// A proxy in front ends HTTPS, and adds the client's address to X-Forwarded-For
    #[arg(long, env = "TEMPA_BEHIND_HTTPS_PROXY", value_parser = clap::builder::BoolishValueParser::new())]
    behind_https_proxy: bool,
    #[command(flatten)]
    oidc: oidc::Args,
    #[command(flatten)]
    forward: forwarder::Args,
    /// Clients below this version are told to update
    #[arg(long, value_name = "VERSION", env = "TEMPA_MIN_CLI_VERSION")]
    min_cli_version: Option<semver::Version>,
    /// Requests a second for each credential, or without one for each address; 0 for no limit
    #[arg(long, value_name = "N", env = "TEMPA_RATE_LIMIT", default_value = "50")]
    rate_limit: u32,
    /// The least severe level to log; `debug` adds health and unchanged-profile checks
    #[arg(long, value_name = "LEVEL", env = "TEMPA_LOG", default_value = "info")]
    log: tracing::Level,
}

fn socket_address(text: &str) -> Result<SocketAddr, &'static str> {
    let found = std::net::ToSocketAddrs::to_socket_addrs(text).ok().and_then(|mut all| all.next());
    found.ok_or("write a host and a port, such as 127.0.0.1:7420")
}

fn origin(text: &str) -> Result<Endpoint, &'static str> {
    let endpoint: Endpoint = text.parse()?;
    let has_path = endpoint.as_str().matches('/').count() > 2;
    if has_path {
        Err("the server needs a host name of its own, with no path")
    } else {
        Ok(endpoint)
    }
}

impl Args {
    pub async fn run(self, storage: &storage::Args) -> Result<ExitCode, Failure> {
        self.check_exposure()?;
        let files = self.tls_cert.zip(self.tls_key);
        let tls = match &files {
            Some((chain, key)) => {
                let config = async { RustlsConfig::from_pem(pem(chain)?, pem(key)?).await };
                Some(config.await.map_err(|error| {
                    Failure::usage(
                        format!("the certificate or its key cannot be used: {error}"),
                        "name the PEM chain in `--tls-cert`, and its unencrypted PEM key in `--tls-key`",
                    )
                })?)
            }
            None => None,
        };
        let (provider, forwarder) = (self.oidc.provider()?, self.forward.forwarder()?);
        let unusable = |error: std::io::Error| {
            Failure::new(
                format!("cannot listen on {}: {error}", self.listen),
                "choose another `--listen`",
            )
        };
        let listener = TcpListener::bind(self.listen).map_err(unusable)?;
        let address = listener
            .set_nonblocking(true)
            .and_then(|()| listener.local_addr())
            .map_err(unusable)?;
        let own = format!("http{}://{address}", if tls.is_some() { "s" } else { "" }).parse();
        let endpoint = self
            .public_url
            .clone()
            .map_or(own, Ok)
            .map_err(|cause| Failure::usage(cause, "give `--public-url`"))?;

        let db = storage.database(true).await?;
        let app = Arc::new(Server {
            secret: storage.secret(&db).await?,
            intake: Intake::start(db.clone()),
            db,
            endpoint,
            is_local: self.public_url.is_none(),
            is_behind_proxy: self.behind_https_proxy,
            provider,
            forwarder,
            min_cli_version: self.min_cli_version,
            profiles: Default::default(),
            configs: Default::default(),
            limits: Limits::new(self.rate_limit),
            metrics: Default::default(),
        });
        let logger = tracing_subscriber::fmt()
            .json()
            .flatten_event(true)
            .with_max_level(self.log)
            .with_writer(std::io::stderr)
            .finish();
        let ours = tracing_subscriber::filter::Targets::new()
            .with_target(env!("CARGO_CRATE_NAME"), self.log);
        let _ = tracing::subscriber::set_global_default(
            tracing_subscriber::layer::SubscriberExt::with(logger, ours),
        );
        let (handle, stop) = (Handle::new(), stop_signal());
        announce(&app, address).await?;
        tokio::spawn(chores(app.clone(), tls.clone().zip(files)));
        tokio::spawn(retention(app.clone()));
        let stopping = handle.clone();
        tokio::spawn(async move {
            stop.await;
            tracing::info!("stopping");
            stopping.graceful_shutdown(Some(GRACE));
        });

        let service =
            http::router(&app, routes::all()).into_make_service_with_connect_info::<SocketAddr>();
        let server = axum_server::from_tcp(listener).map_err(unusable)?.handle(handle);
        let mut server = server.first_request_timeout(FIRST_REQUEST);
        server.http_builder().http1().header_read_timeout(NEXT_REQUEST);
        server.http_builder().http2().keep_alive_interval(NEXT_REQUEST);
        match tls {
            Some(tls) => {
                server
                    .acceptor(RustlsAcceptor::new(tls).acceptor(NoDelayAcceptor))
                    .serve(service)
                    .await
            }
            None => server.acceptor(NoDelayAcceptor).serve(service).await,
        }
        .map_err(unusable)?;
        app.db.close().await;
        Ok(ExitCode::SUCCESS)
    }

    /// Tokens must not cross a network in the clear.
    fn check_exposure(&self) -> Result<(), Failure> {
        let is_exposed = !self.listen.ip().is_loopback();
        if is_exposed && self.tls_cert.is_none() && !self.behind_https_proxy {
            let message =
                format!("{} is not loopback, so plain HTTP is not served there", self.listen);
            return Err(Failure::usage(
                message,
                "give `--tls-cert` and `--tls-key`, or `--behind-https-proxy`",
            ));
        }
        if self.public_url.is_none() && (is_exposed || self.behind_https_proxy) {
            let fix = "give `--public-url`, such as https://tempa.example.com";
            return Err(Failure::usage(
                "the server does not know the address that clients use",
                fix,
            ));
        }
        let is_plain = |url: &Endpoint| url.as_str().starts_with("http:");
        if self.tls_cert.is_some() && self.public_url.as_ref().is_some_and(is_plain) {
            return Err(Failure::usage(
                "the server would speak HTTPS, but `--public-url` tells clients to use HTTP",
                "start that address with https://",
            ));
        }
        Ok(())
    }
}

/// On standard output, so that the first owner's link stays out of the log.
async fn announce(app: &App, address: SocketAddr) -> Result<(), Failure> {
    app.db.set(URL_SETTING, app.endpoint.as_str()).await?;
    let mut lines = format!("Listening on {address}, as {}", app.endpoint);
    if app.db.tenants().await?.is_empty() {
        let mut change = app.db.change(INSTALLATION, HOST).await?;
        let link = link_address(&app.endpoint, &change.make_link(None, 1).await?);
        change.commit().await?;
        lines += &format!(
            "\nThere is no tenant yet. Open this link once, within a day, to become the first owner:\n{link}"
        );
    }
    say!("{lines}");
    tracing::info!(%address, version = env!("CARGO_PKG_VERSION"), "listening");
    Ok(())
}

async fn chores(app: App, tls: Option<(RustlsConfig, (PathBuf, PathBuf))>) {
    loop {
        tokio::time::sleep(CHORES_EVERY).await;
        app.limits.forget_idle();
        app.configs.forget();
        if let Err(refusal) = app.db.sweep().await {
            tracing::warn!(cause = refusal.cause, "expired rows were not deleted");
        }
        if let Some((config, (chain, key))) = &tls
            && let Err(cause) = async { config.reload_from_pem(pem(chain)?, pem(key)?).await }.await
        {
            tracing::warn!(%cause, "the certificate was not read again");
        }
    }
}

async fn retention(app: App) {
    loop {
        if let Err(refusal) = app.db.apply_retention().await {
            tracing::warn!(cause = refusal.cause, "old events were not deleted");
        }
        tokio::time::sleep(RETENTION_EVERY).await;
    }
}

/// Listens from now on, so a signal that comes during the start is not fatal.
fn stop_signal() -> impl Future<Output = ()> {
    #[cfg(unix)]
    let mut terminate =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()).ok();
    async move {
        #[cfg(unix)]
        if let Some(terminate) = &mut terminate {
            return tokio::select! { _ = terminate.recv() => {}, _ = tokio::signal::ctrl_c() => {} };
        }
        let _ = tokio::signal::ctrl_c().await;
    }
}

fn pem(file: &Path) -> std::io::Result<Vec<u8>> {
    tempa::disk::read_text(file).map(Vec::from).map_err(std::io::Error::other)
}
