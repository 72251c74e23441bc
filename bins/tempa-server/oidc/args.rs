//! The flags that name the provider.

use std::path::{Path, PathBuf};

use tempa::api::{Endpoint, Network};

use super::{Provider, ProviderSettings};
use crate::failure::Failure;

#[derive(clap::Args)]
#[group(id = "oidc")]
pub struct Args {
    /// Sign people in through this OpenID Connect provider, instead of with one-time links
    #[arg(long, value_name = "URL", env = "TEMPA_OIDC_ISSUER", requires = "oidc_client_id", value_parser = |text: &str| text.parse::<Endpoint>().map(|_| text.to_owned()))]
    oidc_issuer: Option<String>,
    /// The client that is registered there, with the redirect address PUBLIC_URL/sign-in/callback
    #[arg(long, value_name = "ID", env = "TEMPA_OIDC_CLIENT_ID", requires = "oidc_issuer")]
    oidc_client_id: Option<String>,
    /// Holds that client's secret
    #[arg(long, value_name = "FILE", env = "TEMPA_OIDC_SECRET_FILE", requires = "oidc_issuer")]
    oidc_secret_file: Option<PathBuf>,
    /// The scopes to ask for, beside `openid`
    #[arg(
        long,
        value_name = "LIST",
        env = "TEMPA_OIDC_SCOPES",
        value_delimiter = ',',
        default_value = "email,profile"
    )]
    oidc_scopes: Vec<String>,
    /// The claim that lists a person's groups
    #[arg(long, value_name = "NAME", env = "TEMPA_OIDC_GROUPS_CLAIM", default_value = "groups")]
    oidc_groups_claim: String,
    /// Take an address that the provider does not call verified, if only its administrators can set one
    #[arg(long, env = "TEMPA_OIDC_TRUST_EMAIL", value_parser = clap::builder::BoolishValueParser::new())]
    oidc_trust_email: bool,
    /// Further certificate authorities for reaching the provider, in PEM form
    #[arg(long, value_name = "FILE", env = "TEMPA_OIDC_CA_FILE")]
    oidc_ca_file: Option<PathBuf>,
}

impl Args {
    pub fn provider(self) -> Result<Option<Provider>, Failure> {
        let (Some(issuer), Some(client_id)) = (self.oidc_issuer, self.oidc_client_id) else {
            return Ok(None);
        };
        let settings = ProviderSettings {
            issuer,
            client_id,
            client_secret: self.oidc_secret_file.as_deref().map(client_secret).transpose()?,
            scopes: self.oidc_scopes,
            groups_claim: self.oidc_groups_claim,
            trusts_email: self.oidc_trust_email,
        };
        Ok(Some(Provider::new(settings, &Network { ca_file: self.oidc_ca_file, proxy: None })?))
    }
}

fn client_secret(file: &Path) -> Result<String, Failure> {
    match tempa::disk::read_text(file)?.trim() {
        secret if secret.is_empty() || secret.contains(char::is_control) => Err(Failure::usage(
            format!("{} does not hold a client secret", file.display()),
            "put the provider's secret in it, alone and on one line",
        )),
        secret => Ok(secret.to_owned()),
    }
}
