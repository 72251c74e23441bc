//! Commands for the server's host. They work on the database, whether or not the server is running.

mod backup;
mod mcp;
mod member;
mod restore;
mod tenant;
mod token;

use std::process::ExitCode;

use tempa::api::Endpoint;

use crate::failure::Failure;
use crate::pages::link_address;
use crate::store::sessions::Person;
use crate::store::{Db, HOST, INSTALLATION, URL_SETTING};
use crate::{http, input, output, routes, storage};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create and list tenants, and verify their domains
    #[command(subcommand)]
    Tenant(tenant::Command),
    /// Give and take roles
    #[command(subcommand)]
    Member(member::Command),
    /// Print a link that signs someone in once, within a day
    LoginLink { email: String },
    /// Create, list and revoke tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Set, list and remove the credentials of MCP servers
    #[command(subcommand)]
    McpCredential(mcp::Command),
    /// Write the database and the secret to one file, while servers run
    Backup(backup::Args),
    /// Go back to a backup, keeping newer keys and revocations, and say what is lost
    Restore(restore::Args),
    /// Print the OpenAPI document
    Openapi,
}

struct Host {
    db: Db,
    public_url: Option<Endpoint>,
}

impl Command {
    pub async fn run(
        self,
        storage: &storage::Args,
        public_url: Option<Endpoint>,
    ) -> Result<ExitCode, Failure> {
        if matches!(self, Self::Openapi) {
            output::json(&http::openapi(&routes::all()));
            return Ok(ExitCode::SUCCESS);
        }
        if let Self::Restore(restore) = self {
            return restore.run(storage).await.map(|()| ExitCode::SUCCESS);
        }
        let is_first_step = matches!(self, Self::Tenant(tenant::Command::Create { .. }));
        let host = Host { db: storage.database(is_first_step).await?, public_url };
        let done = match self {
            Self::Tenant(command) => command.run(&host).await,
            Self::Member(command) => command.run(&host).await,
            Self::Token(command) => command.run(&host).await,
            Self::McpCredential(command) => command.run(&host, storage).await,
            Self::LoginLink { email } => host.print_link(&email).await,
            Self::Backup(backup) => backup.run(&host, storage).await,
            Self::Openapi | Self::Restore(_) => Ok(()),
        };
        host.db.close().await;
        done.map(|()| ExitCode::SUCCESS)
    }
}

impl Host {
    /// The one given, or else the one that the server last started with.
    async fn endpoint(&self) -> Result<Option<Endpoint>, Failure> {
        let stored = self.db.setting(URL_SETTING).await?.and_then(|address| address.parse().ok());
        Ok(self.public_url.clone().or(stored))
    }

    async fn print_link(&self, email: &str) -> Result<(), Failure> {
        let endpoint = self.endpoint().await?.ok_or_else(|| {
            Failure::usage(
                "the server's address is not known yet",
                "start it once, or give `--public-url`",
            )
        })?;
        let person = Person { email: input::email(email)?, only_tenant: None };
        if self.db.memberships(&person).await?.is_empty() {
            let message =
                format!("{} is not a member of any tenant, nor invited to one", person.email);
            return Err(Failure::new(message, "add them with `tempa-server member add`"));
        }
        let mut change = self.db.change(INSTALLATION, HOST).await?;
        let token = change.make_link(Some(&person), 1).await?;
        change.commit().await?;
        say!("{}", link_address(&endpoint, &token));
        Ok(())
    }
}
