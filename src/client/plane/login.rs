//! Getting a login, with a person's approval or with an enrolment token.

use std::time::{Duration, Instant};

use super::logins::LoginsLock;
use super::{
    Account, Ended, Login, Logins, connection, default_endpoint, facts, fetch, pins, routing,
    settings,
};
use crate::api::admin::TokenKind;
use crate::api::oauth::{
    CLIENT_ID, DEVICE_CODE_GRANT, DeviceCode, DeviceRequest, Enrolment, TokenRequest, Tokens,
};
use crate::api::{ApiError, Code, Discovery, Endpoint, Http};
use crate::client::ClientError;
use crate::client::store::Lock;
use crate::machine::Machine;

/// In seconds between polls.
const LONGEST_BACK_OFF: u64 = 16;

/// Where a login is to be made.
pub struct Target<'a> {
    machine: &'a Machine,
    http: Http,
    discovery: Discovery,
    tenant: Option<String>,
    /// Whether its endpoint should become the default even if another is.
    pub takes_over: bool,
}

pub struct LoggedIn {
    pub login: Login,
    /// The control plane's keys are not those that were pinned, nor endorsed by them.
    pub has_new_keys: bool,
}

/// Managed config's, which a variable cannot replace, or else the variable's.
pub fn enrol_token(machine: &Machine) -> Option<String> {
    let managed = machine.binding_config().ok()?.and_then(|managed| managed.enrol_token.clone());
    managed.or_else(|| machine.token(TokenKind::Enrol))
}

impl<'a> Target<'a> {
    /// Managed config wins over what is given.
    pub fn reach(
        machine: &'a Machine,
        endpoint: Option<Endpoint>,
        tenant: Option<String>,
    ) -> Result<Self, ClientError> {
        let (endpoint, tenant) = match machine.binding_config()? {
            Some(managed) if managed.endpoint.is_none() => {
                return Err(ClientError::IsManaged(managed.origins.join(" and ")));
            }
            Some(managed) => (managed.endpoint.clone(), managed.tenant.clone().or(tenant)),
            None => (endpoint.or(default_endpoint(machine)?), tenant),
        };
        let http = connection::http(machine, &endpoint.ok_or(ClientError::NoEndpoint)?)?;
        let discovery = Discovery::fetch(&http)?;
        // Before anyone signs in, or a token's use is spent.
        if pins::managed(machine).is_some() {
            pins::pin(machine, &discovery)?;
        }
        Ok(Self {
            machine,
            http: http.with_api_at(discovery.api_url.as_str()),
            discovery,
            tenant,
            takes_over: false,
        })
    }

    /// The login that this machine has there already.
    pub fn existing(&self) -> Option<Login> {
        self.login_of(self.tenant.as_deref())
    }

    fn login_of(&self, tenant: Option<&str>) -> Option<Login> {
        let logins = Logins::load(self.machine).ok()?;
        routing::find(self.machine, &logins, Some(self.http.endpoint()), tenant).ok()?.cloned()
    }

    pub fn ask_for_code(&self) -> Result<DeviceCode, ClientError> {
        let logins = Logins::load(self.machine).unwrap_or_default().logins;
        let here = logins.iter().filter(|login| login.account.endpoint == *self.http.endpoint());
        let request = DeviceRequest {
            client_id: CLIENT_ID.into(),
            tenant: self.tenant.clone(),
            replaces: Some(
                Vec::from_iter(here.map(|login| login.refresh_token.as_str())).join(" "),
            ),
            facts: facts::of(self.machine),
        };
        let request = self.http.post(&self.discovery.device_authorization_endpoint).form(&request);
        let code: DeviceCode = self.http.send(request)?.json()?;
        let pages = [&code.verification_uri, &code.verification_uri_complete];
        let foreign = pages.into_iter().find(|page| !self.http.endpoint().is_origin_of(page));
        match foreign {
            Some(page) => {
                Err(self.http.unexpected(format!("it names {page}, on another origin")).into())
            }
            None => Ok(code),
        }
    }

    /// Polls until the person has answered. A server that is briefly away does not end the login.
    pub fn await_approval(&self, code: &DeviceCode) -> Result<LoggedIn, ClientError> {
        let request = TokenRequest {
            grant_type: DEVICE_CODE_GRANT.into(),
            client_id: CLIENT_ID.into(),
            device_code: Some(code.device_code.clone()),
            refresh_token: None,
        };
        let (started, mut interval) = (Instant::now(), code.interval.clamp(1, 60));
        loop {
            std::thread::sleep(Duration::from_secs(interval));
            let is_late = started.elapsed().as_secs() > code.expires_in.saturating_add(60);
            match self.http.send(self.http.post(&self.discovery.token_endpoint).form(&request)) {
                Ok(answer) => {
                    let _lock = Lock::named(self.machine, fetch::LOCK_FILE)?;
                    return self.keep(answer.json()?);
                }
                Err(error) => match error.code() {
                    _ if is_late => return Err(error.into()),
                    Some(Code::SlowDown) => interval += 5,
                    // RFC 8628 has a client back off from a server that does not answer.
                    None if matches!(error, ApiError::Unreachable { .. }) => {
                        interval = (interval * 2).min(LONGEST_BACK_OFF).max(interval)
                    }
                    Some(Code::AuthorizationPending | Code::TemporarilyUnavailable) | None => {}
                    Some(_) => return Err(error.into()),
                },
            }
        }
    }

    /// Takes turns with the hooks, and leaves a login that works as it is.
    pub fn enrol_once(&self, token: &str) -> Result<LoggedIn, ClientError> {
        let _lock = Lock::named(self.machine, fetch::LOCK_FILE)?;
        let tenant = self.tenant.as_deref().or(connection::tenant_of(TokenKind::Enrol, token));
        match self.login_of(tenant) {
            Some(Login { ended: Some(Ended { revoked: true, reason }), .. }) => {
                Err(ClientError::Revoked(reason))
            }
            Some(Login { ended: None, account, .. }) => self.store(account, None),
            _ => self.enrol(token),
        }
    }

    fn enrol(&self, token: &str) -> Result<LoggedIn, ClientError> {
        let request = Enrolment { tenant: self.tenant.clone(), facts: facts::of(self.machine) };
        match self.http.send(self.http.post("/v1/enrol").bearer_auth(token).json(&request)) {
            Err(ApiError::Refused(problem)) if problem.revoked => {
                Err(ClientError::Revoked(problem.error_description))
            }
            answer => self.keep(answer?.json()?),
        }
    }

    fn keep(&self, tokens: Tokens) -> Result<LoggedIn, ClientError> {
        if self.tenant.as_ref().is_some_and(|wanted| *wanted != tokens.tenant) {
            let cause = format!("it gave a login to {}", tokens.tenant);
            return Err(self.http.unexpected(cause).into());
        }
        let account =
            Account { endpoint: self.http.endpoint().clone(), tenant: tokens.tenant.clone() };
        let mut login = Login {
            account: account.clone(),
            is_default: self.tenant.is_none(),
            device_id: tokens.device_id.clone(),
            user: tokens.user.clone(),
            ended: None,
            api_url: self.discovery.api_url.to_string(),
            token_url: self.discovery.token_endpoint.clone(),
            otel_endpoint: Some(self.discovery.otel_endpoint.clone()),
            access_token: String::new(),
            refresh_token: String::new(),
            expires_at: 0,
        };
        login.take(tokens, self.machine.now.as_second());
        super::tokens::forget(self.machine);
        self.store(account, Some(login))
    }

    /// Pins the keys and settles the defaults, for a `new` login or for the one that `account` has.
    fn store(&self, account: Account, new: Option<Login>) -> Result<LoggedIn, ClientError> {
        let (machine, endpoint) = (self.machine, &account.endpoint);
        let has_new_keys = pins::pin(machine, &self.discovery)?;
        let lock = LoginsLock::acquire(machine)?;
        let mut logins = Logins::load(machine).unwrap_or_default();
        let default = default_endpoint(machine)?;
        let has_default =
            logins.logins.iter().any(|login| Some(&login.account.endpoint) == default.as_ref());
        let old = logins.logins.extract_if(.., |login| login.account == account).last();
        let mut login = new.or(old).ok_or(ClientError::NotEnrolled)?;
        let mut siblings: Vec<_> =
            logins.logins.iter_mut().filter(|login| login.account.endpoint == *endpoint).collect();
        login.is_default |= self.takes_over || !siblings.iter().any(|other| other.is_default);
        siblings.iter_mut().for_each(|other| other.is_default &= !login.is_default);
        logins.logins.push(login.clone());
        logins.save(&lock)?;
        if machine.binding_config()?.is_none() && (self.takes_over || !has_default) {
            settings::set_default_endpoint(machine, endpoint)?;
        }
        routing::outdate_answers(machine)?;
        Ok(LoggedIn { login, has_new_keys })
    }
}

/// For a fetch, which holds the lock. `None` if there is no token. Nobody is there to confirm new keys.
pub(super) fn enrol_unattended(machine: &Machine) -> Result<Option<Login>, ClientError> {
    let Some(token) = enrol_token(machine) else { return Ok(None) };
    let target = Target::reach(machine, None, None)?;
    let key = target.discovery.signing_keys[0];
    let trust = pins::trust(machine, target.http.endpoint());
    if trust.is_ok_and(|trust| !trust.following(&target.discovery.endorsements).keys.contains(&key))
    {
        return Err(ClientError::UnendorsedKey(key));
    }
    Ok(Some(target.enrol(&token)?.login))
}
