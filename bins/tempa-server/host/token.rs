//! `tempa-server token`.

use tempa::api::admin::TokenKind;

use super::Host;
use crate::failure::Failure;
use crate::output::{self, count};
use crate::store::tokens::NewToken;
use crate::store::{HOST, INSTALLATION};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a new token, and nothing else, on standard output
    Create {
        /// For every kind but `operator`
        #[arg(long, value_name = "ID")]
        tenant: Option<String>,
        /// config, config-read, enrol, audit, fleet or operator
        #[arg(long)]
        kind: TokenKind,
        /// What the audit log calls it [default: its kind]
        #[arg(long)]
        name: Option<String>,
        /// How long it lasts: up to 366, or 30 for `enrol` [default: 90, or 30]
        #[arg(long, value_name = "N")]
        days: Option<i64>,
        /// How many devices an `enrol` token can enrol [default: 10000]
        #[arg(long, value_name = "N")]
        uses: Option<i64>,
    },
    /// List the tokens, which does not show them
    List {
        /// Only this tenant's
        #[arg(long, value_name = "ID")]
        tenant: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Refuse a token from now on
    Revoke { id: String },
}

impl Command {
    pub(super) async fn run(self, Host { db, .. }: &Host) -> Result<(), Failure> {
        if let Self::Create { tenant: Some(id), .. } | Self::List { tenant: Some(id), .. } = &self {
            db.tenant(id).await?;
        }
        match self {
            Self::Create { tenant, kind, name, days, uses } => {
                if tenant.is_none() != (kind == TokenKind::Operator) {
                    let (message, fix) = match tenant {
                        Some(_) => {
                            ("an operator's token belongs to no tenant", "leave `--tenant` out")
                        }
                        None => {
                            ("this kind of token belongs to a tenant", "name it with `--tenant`")
                        }
                    };
                    return Err(Failure::usage(message, fix));
                }
                let mut change = db.change(tenant.as_deref().unwrap_or(INSTALLATION), HOST).await?;
                let name = &name.unwrap_or_else(|| kind.to_string());
                let (token, info) =
                    change.create_token(&NewToken { kind, name, days, uses }).await?;
                change.commit().await?;
                say!("{token}");
                if std::io::IsTerminal::is_terminal(&std::io::stdout()) {
                    let uses = info
                        .uses_left
                        .map(|uses| format!(", for {}", count(uses as usize, "device")));
                    let (until, uses) = (info.expires_at.strftime("%F"), uses.unwrap_or_default());
                    warn!(
                        "Clients read it from {}. It lasts until {until}{uses}, and is not shown again.",
                        kind.variable()
                    );
                }
            }
            Self::List { tenant, json } => {
                let tokens = match &tenant {
                    Some(id) => db.tokens_of(id).await?,
                    None => db.tokens().await?,
                };
                let columns =
                    ["id", "tenant", "kind", "name", "expires_at", "uses_left", "revoked"];
                output::table(&tokens, &columns, json);
            }
            Self::Revoke { id } => {
                let token =
                    db.tokens().await?.into_iter().find(|token| token.id == id).ok_or_else(
                        || {
                            Failure::new(
                                "no token has that id",
                                "take one from `tempa-server token list`",
                            )
                        },
                    )?;
                let mut change =
                    db.change(token.tenant.as_deref().unwrap_or(INSTALLATION), HOST).await?;
                change.revoke_token(&token).await?;
                change.commit().await?;
                say!("The token `{}` is revoked.", token.name);
            }
        }
        Ok(())
    }
}
