//! How a device gets and renews its tokens.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::{Extension, Form, Json};
use tempa::api::Code;
use tempa::api::device::{Grant, Me};
use tempa::api::oauth::{self, DeviceCode, DeviceRequest, Enrolment, TokenRequest, Tokens};
use tempa::config::check_name;

use crate::app::App;
use crate::device_token::{self, REFRESH};
use crate::http::{Address, Caller, Need, Route};
use crate::input;
use crate::refusal::{Refusal, Result};
use crate::store::device_codes::{INTERVAL, LIFETIME};
use crate::store::sessions::Person;

pub const DEVICE_PATH: &str = "/oauth/device";
pub const TOKEN_PATH: &str = "/oauth/token";

pub fn routes() -> Vec<Route> {
    vec![
        Route::post(DEVICE_PATH, Need::Patience, begin, "Start a login (RFC 8628)")
            .takes_form::<DeviceRequest>()
            .gives::<DeviceCode>(),
        Route::post(TOKEN_PATH, Need::Nothing, token, "Finish a login, or refresh one")
            .takes_form::<TokenRequest>()
            .gives::<Tokens>(),
        Route::post("/v1/enrol", Need::Enrolment, enrol, "Enrol a device with no sign-in")
            .takes::<Enrolment>()
            .gives::<Tokens>(),
        Route::get("/v1/me", Need::Device, me, "The device, its person and their roles")
            .gives::<Me>(),
    ]
}

async fn begin(
    State(app): State<App>,
    Extension(Address(address)): Extension<Address>,
    headers: HeaderMap,
    Form(request): Form<DeviceRequest>,
) -> Result<Json<DeviceCode>> {
    input::facts(&request.facts)?;
    // Whether the tenant exists is told only after a sign-in, and then as "not a member".
    let tenant = request.tenant.filter(|tenant| !tenant.is_empty());
    let checked = tenant.as_deref().map_or(Ok(()), check_name);
    checked.map_err(|fix| Refusal::invalid(format!("that cannot be a tenant's id: {fix}")))?;
    let mut replaces = Vec::new();
    for token in request.replaces.iter().flat_map(|tokens| tokens.split(' ')).take(20) {
        // Only its current token speaks for a device.
        if let Ok((generation, _)) = REFRESH.read(&app.secret, token)
            && app
                .db
                .device_of(&generation)
                .await
                .is_ok_and(|(device, _)| device.counter <= generation.counter)
        {
            replaces.push(generation.device);
        }
    }
    let (device_code, user_code) =
        app.db.begin_login(&request.facts, &address.to_string(), tenant, &replaces).await?;
    let verification_uri = app.endpoint_for(&headers).join("/device");
    Ok(Json(DeviceCode {
        verification_uri_complete: format!("{verification_uri}?user_code={user_code}"),
        verification_uri,
        device_code,
        user_code,
        expires_in: LIFETIME as u64,
        interval: INTERVAL as u64,
    }))
}

async fn token(
    State(app): State<App>,
    Extension(Address(address)): Extension<Address>,
    Form(request): Form<TokenRequest>,
) -> Result<Json<Tokens>> {
    // To OAuth a parameter without a value is one that was left out.
    let [code, token] = [&request.device_code, &request.refresh_token]
        .map(|given| given.as_ref().filter(|given| !given.is_empty()));
    let issued = match (request.grant_type.as_str(), code, token) {
        (oauth::DEVICE_CODE_GRANT, Some(code), _) => {
            app.limits
                .admit_stranger(address)
                .map_err(|refusal| refusal.with_code(Code::SlowDown))?;
            app.db.poll_login(code).await?
        }
        (oauth::REFRESH_GRANT, _, Some(token)) => {
            let (generation, _) = REFRESH
                .read(&app.secret, token)
                .map_err(|why| Refusal::new(Code::InvalidGrant, why))?;
            app.limits.admit(&generation.device)?;
            app.db.refresh(&generation).await?
        }
        (oauth::DEVICE_CODE_GRANT | oauth::REFRESH_GRANT, ..) => {
            return Err(Refusal::invalid("`device_code` or `refresh_token` is missing"));
        }
        ("", ..) => return Err(Refusal::invalid("`grant_type` is missing")),
        _ => return Err(Refusal::new(Code::UnsupportedGrantType, "use the device flow")),
    };
    Ok(Json(device_token::issue(&app.secret, issued)))
}

async fn enrol(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Json(request): Json<Enrolment>,
) -> Result<Json<Tokens>> {
    input::facts(&request.facts)?;
    let Caller::Token(token, _) = &caller else {
        return Err(Refusal::forbidden("this needs a token"));
    };
    if request.tenant.is_some() && request.tenant != token.tenant {
        return Err(Refusal::forbidden("the enrolment token is for another tenant"));
    }
    let mut change = caller.change(&app).await?;
    let issued = change.enrol(token, &request.facts).await?;
    change.commit().await?;
    Ok(Json(device_token::issue(&app.secret, issued)))
}

async fn me(State(app): State<App>, Extension(caller): Extension<Caller>) -> Result<Json<Me>> {
    let Caller::Device(device, tenant) = caller else {
        return Err(Refusal::forbidden("this needs a device"));
    };
    let (mut roles, mut other_tenants) = (Vec::new(), Vec::new());
    if let Some(email) = device.email.clone() {
        for grant in app.db.roles(&tenant.id, &email).await? {
            roles.push(Grant {
                role: grant.role,
                node: Some(grant.node).filter(|node| !node.is_empty()),
            });
        }
        let person =
            Person { email, only_tenant: (device.is_confined != 0).then(|| tenant.id.clone()) };
        other_tenants.extend(app.db.memberships(&person).await?.into_iter().map(|other| other.id));
        other_tenants.retain(|other| *other != tenant.id);
    }
    Ok(Json(Me {
        device_id: device.device,
        tenant: tenant.id,
        tenant_name: tenant.name,
        user: device.email,
        default_team: roles.iter().find_map(|grant| grant.node.clone()),
        roles,
        other_tenants,
    }))
}
