//! The pages: signing in, choosing a tenant, and approving a device.

mod device;
mod home;
mod render;
mod sign_in;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, Method, header};
pub use render::{page, refused};
pub use sign_in::link_address;

use crate::app::App;
use crate::console::Seat;
use crate::http::{Need, Route, Rules};
use crate::refusal::{Refusal, Result};
use crate::secret;
use crate::store::sessions::Person;

pub const SESSION_COOKIE: &str = "tempa_session";

pub fn routes() -> Vec<Route> {
    [render::routes(), sign_in::routes(), device::routes(), home::routes()]
        .into_iter()
        .flatten()
        .collect()
}

/// Someone who is signed in.
#[derive(Debug, Clone, serde::Serialize)]
pub struct Visitor {
    #[serde(flatten)]
    pub person: Person,
    /// Every form sends this back. Another site cannot know it.
    csrf: String,
}

impl Visitor {
    /// Hashes are compared, so the time that it takes tells nothing about the tag.
    pub fn check_csrf(&self, tag: &str) -> Result<()> {
        let is_theirs = secret::hash(tag) == secret::hash(&self.csrf);
        is_theirs
            .then_some(())
            .ok_or_else(|| Refusal::forbidden("this form is out of date; load its page again"))
    }
}

/// Lets a request through to a page's handler, with the `Visitor` or the `Seat` that its route needs.
pub async fn admit(app: &App, request: Request, rules: &Rules) -> Result<Request> {
    let (mut parts, mut body) = request.into_parts();
    let is_post = parts.method == Method::POST;
    let is_ours = |origin: &str| app.endpoint_for(&parts.headers).is_origin_of(origin);
    let origin = parts.headers.get(header::ORIGIN);
    if is_post && origin.is_some_and(|origin| !origin.to_str().is_ok_and(is_ours)) {
        return Err(Refusal::forbidden("this form was sent from another site"));
    }
    if rules.need != Need::Browser {
        let token = cookie(app, &parts.headers, SESSION_COOKIE).unwrap_or_default();
        let Some(person) = app.db.session(token).await? else {
            let here = parts.uri.path_and_query().filter(|_| !is_post);
            return Err(render::sign_in_first(here.map_or("/", |here| here.as_str())));
        };
        let visitor = Visitor { person, csrf: app.secret.tag("csrf", token) };
        // The handler of an upload finds the tag itself, as it reads the parts.
        if is_post && !rules.is_upload() {
            let form = axum::body::to_bytes(body, rules.max_body).await.unwrap_or_default();
            let tag = url::form_urlencoded::parse(&form).find(|(name, _)| name == "csrf");
            visitor.check_csrf(&tag.unwrap_or_default().1)?;
            body = Body::from(form);
        }
        if let Need::Console(right) = rules.need {
            let seat = Seat::take(app, visitor, &parts.uri, right).await?;
            parts.extensions.insert(seat);
        } else {
            parts.extensions.insert(visitor);
        }
    }
    Ok(Request::from_parts(parts, body))
}

/// Over HTTPS, what goes before a cookie's name and after its attributes. With that prefix a browser
/// lets no other host of the company's domain set it.
fn protection(app: &App) -> (&'static str, &'static str) {
    if app.endpoint.as_str().starts_with("https:") { ("__Host-", "; Secure") } else { ("", "") }
}

fn cookie<'a>(app: &App, headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let start = format!("{}{name}=", protection(app).0);
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(';')).find_map(|pair| pair.trim().strip_prefix(&start))
}

/// `value` must be safe in a header. With no `seconds` left, the cookie is deleted.
fn set_cookie(app: &App, name: &str, value: &str, seconds: i64) -> (HeaderName, String) {
    let (prefix, secure) = protection(app);
    (
        header::SET_COOKIE,
        format!(
            "{prefix}{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"
        ),
    )
}
