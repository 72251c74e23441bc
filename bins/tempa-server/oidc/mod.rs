//! The company's OpenID Connect provider: the code flow, with PKCE.

mod args;

use std::fmt::Display;
use std::pin::Pin;

pub use args::Args;
use data_encoding::BASE64URL_NOPAD;
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreProviderMetadata,
};
use openidconnect::{
    AsyncHttpClient, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce,
    OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope, TokenResponse,
};
use serde_json::{Map, Value};
use tempa::api::{ApiError, Code, Network};

use crate::input;
use crate::refusal::{Refusal, Result};
use crate::secret::Secret;

/// The claims that say whether an address is verified. Entra ID has one of its own.
const VERIFIED: [&str; 2] = ["email_verified", "xms_edov"];

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

struct ProviderSettings {
    issuer: String,
    client_id: String,
    client_secret: Option<String>,
    scopes: Vec<String>,
    groups_claim: String,
    /// Take an address that the provider does not say it has verified.
    trusts_email: bool,
}

pub struct Provider {
    settings: ProviderSettings,
    http: Http,
}

/// One sign-in's secrets. All follow from a value in the browser's cookie, so any replica can finish it.
pub struct Attempt {
    pub state: String,
    nonce: String,
    verifier: String,
    callback: String,
}

impl Attempt {
    pub fn of(secret: &Secret, random: &str, callback: String) -> Self {
        let [state, nonce, verifier] =
            ["state", "nonce", "verifier"].map(|purpose| secret.tag(purpose, random));
        Self { state, nonce, verifier, callback }
    }
}

pub struct Identity {
    pub subject: String,
    pub email: String,
    pub groups: Vec<String>,
    /// The provider only says where to ask for them, as Entra ID does for someone in over 200.
    pub groups_are_elsewhere: bool,
}

impl Provider {
    fn new(settings: ProviderSettings, network: &Network) -> Result<Self, ApiError> {
        Ok(Self { http: Http(network.client(&settings.issuer)?), settings })
    }

    pub fn issuer(&self) -> &str {
        &self.settings.issuer
    }

    /// Asked anew for each sign-in, so a provider that rotates its keys is never a surprise.
    async fn client(&self, callback: &str) -> Result<Client> {
        let ProviderSettings { issuer, client_id, client_secret, .. } = &self.settings;
        let issuer = IssuerUrl::new(issuer.clone()).map_err(failed)?;
        let metadata = CoreProviderMetadata::discover_async(issuer, &self.http)
            .await
            .map_err(|error| failed(causes(&error)))?;
        let (id, secret) =
            (ClientId::new(client_id.clone()), client_secret.clone().map(ClientSecret::new));
        let callback = RedirectUrl::new(callback.to_owned()).map_err(Refusal::internal)?;
        let auth_type = match metadata.token_endpoint_auth_methods_supported() {
            Some(methods) if !methods.contains(&CoreClientAuthMethod::ClientSecretBasic) => {
                AuthType::RequestBody
            }
            _ => AuthType::BasicAuth,
        };
        let client = CoreClient::from_provider_metadata(metadata, id, secret);
        Ok(client.set_auth_type(auth_type).set_redirect_uri(callback))
    }

    /// Where to send the browser.
    pub async fn address(&self, attempt: &Attempt) -> Result<String> {
        let client = self.client(&attempt.callback).await?;
        let (state, nonce) =
            (CsrfToken::new(attempt.state.clone()), Nonce::new(attempt.nonce.clone()));
        let verifier = PkceCodeVerifier::new(attempt.verifier.clone());
        let (address, ..) = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, || state, || nonce)
            .add_scopes(self.settings.scopes.iter().cloned().map(Scope::new))
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&verifier))
            .url();
        Ok(address.into())
    }

    pub async fn identify(&self, attempt: Attempt, code: String) -> Result<Identity> {
        let client = self.client(&attempt.callback).await?;
        let exchange = client.exchange_code(AuthorizationCode::new(code)).map_err(failed)?;
        let exchange = exchange.set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier));
        let tokens =
            exchange.request_async(&self.http).await.map_err(|error| failed(causes(&error)))?;
        let id_token = tokens.id_token().ok_or_else(|| failed("it sent no ID token"))?;
        let verified = id_token.claims(&client.id_token_verifier(), &Nonce::new(attempt.nonce));
        let subject = verified.map_err(|error| failed(causes(&error)))?.subject().to_string();

        // Read again as plain JSON, since the claim that holds the groups has no fixed name.
        let text = id_token.to_string();
        let payload = BASE64URL_NOPAD.decode(text.split('.').nth(1).unwrap_or_default().as_bytes());
        let mut claims: Map<String, Value> =
            serde_json::from_slice(&payload.map_err(failed)?).map_err(failed)?;
        let lacks = |name: &str| !claims.contains_key(name);
        let is_partial =
            lacks("email") || VERIFIED.into_iter().all(lacks) || lacks(&self.settings.groups_claim);
        if let Some(address) = client.user_info_url().filter(|_| is_partial) {
            let request =
                self.http.0.get(address.as_str()).bearer_auth(tokens.access_token().secret());
            let answer = request
                .send()
                .await
                .and_then(reqwest::Response::error_for_status)
                .map_err(failed)?;
            let mut more: Map<String, Value> = answer.json().await.map_err(failed)?;
            if more.get("sub").is_none_or(|theirs| *theirs != subject) {
                return Err(failed("its user info is about someone else"));
            }
            if !lacks("email") && more.get("email") != claims.get("email") {
                more.retain(|name, _| !VERIFIED.contains(&name.as_str()));
            }
            more.extend(claims);
            claims = more;
        }
        self.identity(subject, &claims.into())
    }

    fn identity(&self, subject: String, claims: &Value) -> Result<Identity> {
        let email = claims["email"].as_str();
        let email = input::email(
            email.ok_or_else(|| Refusal::forbidden("the provider told no email address"))?,
        )?;
        let said = VERIFIED.iter().find_map(|name| claims.get(name));
        if !said
            .map_or(self.settings.trusts_email, |verified| *verified == true || verified == "true")
        {
            return Err(Refusal::forbidden(format!(
                "the provider has not verified the address {email}"
            )));
        }
        let groups = &claims[&self.settings.groups_claim];
        let groups_are_elsewhere =
            groups.is_null() && !claims["_claim_names"][&self.settings.groups_claim].is_null();
        let groups = groups.as_array().map_or(std::slice::from_ref(groups), Vec::as_slice);
        let groups = groups.iter().filter_map(|group| input::line("a group", group.as_str()?).ok());
        Ok(Identity {
            subject,
            email,
            groups: groups.map(str::to_owned).collect(),
            groups_are_elsewhere,
        })
    }
}

fn failed(cause: impl Display) -> Refusal {
    let message = "signing in through the provider failed; the server's log says why";
    Refusal::new(Code::TemporarilyUnavailable, message).because(cause)
}

fn causes(error: &dyn std::error::Error) -> String {
    error
        .source()
        .map_or_else(|| error.to_string(), |source| format!("{error}: {}", causes(source)))
}

struct Http(reqwest::Client);

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = reqwest::Error;
    type Future = Pin<Box<dyn Future<Output = reqwest::Result<HttpResponse>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let answer = self.0.execute(request.try_into()?).await?;
            let mut response = HttpResponse::default();
            (*response.status_mut(), *response.headers_mut()) =
                (answer.status(), answer.headers().clone());
            *response.body_mut() = answer.bytes().await?.into();
            Ok(response)
        })
    }
}
