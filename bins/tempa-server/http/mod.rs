//! What happens around every handler: who may call it, the limits, the log and the headers.

mod caller;
mod limits;
mod metrics;
mod need;
mod openapi;
mod route;
mod update;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::extract::{ConnectInfo, DefaultBodyLimit, Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
pub use caller::Caller;
pub use limits::Limits;
pub use metrics::Metrics;
pub use need::{Need, Right};
pub use openapi::document as openapi;
pub use route::{Route, Rules};
use tempa::api::Code;

use self::update::Update;
use crate::app::App;
use crate::otlp::Encoding;
use crate::pages;
use crate::refusal::{Refusal, Result};

const CONTENT_POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'";

/// Where a request came from, as far as that can be trusted.
#[derive(Debug, Clone, Copy)]
pub struct Address(pub IpAddr);

/// No handler is reachable except through its route's rules.
pub fn router(app: &App, routes: Vec<Route>) -> Router {
    let mut router = Router::new();
    for Route { rules, handler, .. } in routes {
        let (path, limit) = (rules.path, DefaultBodyLimit::max(rules.max_body));
        let guard = middleware::from_fn_with_state((app.clone(), Arc::new(rules)), around);
        router = router.route(path, handler.route_layer(guard).layer(limit));
    }
    let unknown = async |headers: HeaderMap| {
        unrouted(&headers, Refusal::not_found("there is nothing at this address"))
    };
    let wrong_method = async |method: Method, headers: HeaderMap| {
        let refusal = Refusal::invalid(format!("this address takes no {method} request"));
        (StatusCode::METHOD_NOT_ALLOWED, unrouted(&headers, refusal))
    };
    router.fallback(unknown).method_not_allowed_fallback(wrong_method).with_state(app.clone())
}

/// With no route to say whether this is a page, the caller's `Accept` does.
fn unrouted(headers: &HeaderMap, refusal: Refusal) -> Response {
    let accept = headers.get(header::ACCEPT).and_then(|types| types.to_str().ok());
    let is_page = accept.is_some_and(|types| types.contains("text/html"));
    let mut response = if is_page { pages::refused(&refusal) } else { refusal.into_response() };
    protect(response.headers_mut(), is_page);
    response
}

fn protect(headers: &mut HeaderMap, is_page: bool) {
    let for_pages = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (header::REFERRER_POLICY, "same-origin"),
    ];
    let always = [
        (header::CACHE_CONTROL, "no-store"),
        (header::PRAGMA, "no-cache"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    let fixed = |(name, value): (HeaderName, _)| (name, HeaderValue::from_static(value));
    headers.extend(for_pages.into_iter().filter(|_| is_page).chain(always).map(fixed));
}

async fn around(
    State((app, rules)): State<(App, Arc<Rules>)>,
    request: Request,
    next: Next,
) -> Response {
    let (started, address) = (Instant::now(), address(&app, &request));
    let minimum = app.min_cli_version.clone();
    let mut update = Update::for_client(request.headers(), minimum);
    let otlp = (rules.need == Need::Telemetry)
        .then(|| Encoding::of(request.headers()).unwrap_or(Encoding::Json));
    let has_credential = request.headers().contains_key(header::AUTHORIZATION);
    let work = async {
        let request = admit(&app, &rules, request, address, &mut update).await?;
        with_problem(next.run(request).await).await
    };
    let late = || Refusal::new(Code::TemporarilyUnavailable, "the request took too long");
    let result = tokio::time::timeout(rules.timeout(), work).await.unwrap_or_else(|_| Err(late()));
    let mut response = result.into_response();

    let refusal = response.extensions_mut().remove::<Refusal>();
    match (&refusal, otlp) {
        (Some(refusal), _) if rules.is_page() => response = pages::refused(refusal),
        (Some(refusal), Some(encoding)) => response = encoding.refused(refusal, response),
        _ => {}
    }
    let challenge = challenge(response.status(), has_credential).filter(|_| !rules.is_page());
    response.headers_mut().extend(challenge.into_iter().chain(update.header()));
    protect(response.headers_mut(), rules.is_page());
    app.metrics.note(&rules, address, response.status(), started.elapsed(), refusal.as_ref());
    response
}

/// As RFC 6750 has it, which names no error to a caller who sent no token.
fn challenge(status: StatusCode, has_credential: bool) -> Option<(HeaderName, HeaderValue)> {
    let text = match status {
        StatusCode::UNAUTHORIZED if has_credential => r#"Bearer error="invalid_token""#,
        StatusCode::UNAUTHORIZED => r#"Bearer realm="tempa""#,
        StatusCode::FORBIDDEN => r#"Bearer error="insufficient_scope""#,
        _ => return None,
    };
    Some((header::WWW_AUTHENTICATE, HeaderValue::from_static(text)))
}

async fn admit(
    app: &App,
    rules: &Rules,
    mut request: Request,
    address: IpAddr,
    update: &mut Update,
) -> Result<Request> {
    let length = request.headers().get(header::CONTENT_LENGTH);
    let length = length.and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    if length.is_some_and(|length| length > rules.max_body) {
        return Err(too_large());
    }
    // No database takes that character.
    if request.uri().path_and_query().is_some_and(|target| target.as_str().contains("%00")) {
        return Err(Refusal::invalid("the address holds a zero byte"));
    }
    request.extensions_mut().insert(Address(address));
    match rules.need {
        Need::Nothing => Ok(request),
        Need::Patience => app.limits.admit_stranger(address).map(|()| request),
        Need::Browser | Need::Session | Need::Console(_) => {
            app.limits.admit_stranger(address)?;
            pages::admit(app, request, rules).await
        }
        need => {
            let caller = Caller::of(app, request.headers()).await?;
            update.raise_to(
                caller.tenant().ok().and_then(|tenant| tenant.min_cli_version.as_deref()),
            );
            caller.check(app, need).await?;
            // Checking a profile costs no more than refusing to, and enrolling is limited by the token's uses.
            let is_check = rules.path == "/v1/profile"
                && request.headers().contains_key(header::IF_NONE_MATCH);
            if need == Need::Telemetry {
                // Apart, so that a flood of events does not keep the device from its profile.
                app.limits.admit(&format!("telemetry {}", caller.id()))?;
            } else if !is_check && need != Need::Enrolment {
                app.limits.admit(caller.id())?;
            }
            request.extensions_mut().insert(caller);
            Ok(request)
        }
    }
}

/// Words axum's own refusals, of a query or a body, like all others.
async fn with_problem(response: Response) -> Result<Response> {
    match response.status() {
        _ if response.extensions().get::<Refusal>().is_some() => Ok(response),
        StatusCode::PAYLOAD_TOO_LARGE => Err(too_large()),
        status if status.is_client_error() => {
            let text =
                axum::body::to_bytes(response.into_body(), 1 << 16).await.unwrap_or_default();
            Err(Refusal::invalid(String::from_utf8_lossy(&text)))
        }
        _ => Ok(response),
    }
}

fn too_large() -> Refusal {
    Refusal::new(Code::TooLarge, "the request is larger than this route takes")
}

/// A proxy adds the address that it saw last. Those before it are the client's own word.
fn address(app: &App, request: &Request) -> IpAddr {
    let forwarded = || {
        let list = request.headers().get_all("x-forwarded-for").iter().next_back()?;
        let last = list.to_str().ok()?.rsplit(',').next()?.trim();
        // Some proxies add the port.
        last.parse().or_else(|_| last.parse().map(|peer: SocketAddr| peer.ip())).ok()
    };
    let peer = || Some(request.extensions().get::<ConnectInfo<SocketAddr>>()?.0.ip());
    app.is_behind_proxy.then(forwarded).flatten().or_else(peer).unwrap_or([0; 4].into())
}
