//! `tempa-server member`.

use tempa::config::Role;

use super::Host;
use crate::failure::Failure;
use crate::store::people::Grant;
use crate::store::{HOST, INSTALLATION};
use crate::{input, output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Give someone a role
    Add {
        email: String,
        #[arg(long, value_name = "ID")]
        tenant: String,
        /// platform_owner, standards_owner, auditor, partner_admin, node_admin, team_lead or developer
        #[arg(long, default_value = "developer")]
        role: Role,
        /// For the last three roles, the node that it holds for
        #[arg(long, value_name = "ID")]
        node: Option<String>,
    },
    /// List who has which role, and from which group
    List {
        #[arg(long, value_name = "ID")]
        tenant: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Take all of someone's roles away, and revoke their devices
    Remove {
        email: String,
        #[arg(long, value_name = "ID")]
        tenant: String,
    },
    /// Free an address from the provider's account that first used it
    Unbind { email: String },
}

impl Command {
    pub(super) async fn run(self, Host { db, .. }: &Host) -> Result<(), Failure> {
        match self {
            Self::Add { email, tenant, role, node } => {
                let mut change = db.change(&tenant, HOST).await?;
                change.grant(&Grant::new(&email, role, node.as_deref())?).await?;
                change.commit().await?;
                say!("{email} is {role} in {tenant}.");
            }
            Self::List { tenant, json } => {
                let members = db.members(&db.tenant(&tenant).await?.id).await?;
                output::table(&members, &["email", "role", "node", "from_group"], json);
            }
            Self::Remove { email, tenant } => {
                let (email, members) = (input::email(&email)?, db.members(&tenant).await?);
                let mut change = db.change(&tenant, HOST).await?;
                change.remove_member(&email, None).await?;
                change.commit().await?;
                say!("{email} is removed from {tenant}.");
                if members.iter().any(|had| had.email == email && !had.from_group.is_empty()) {
                    say!(
                        "Take them out of the provider's groups too, or signing in lets them back in."
                    );
                }
            }
            Self::Unbind { email } => {
                let mut change = db.change(INSTALLATION, HOST).await?;
                change.unbind(&email).await?;
                change.commit().await?;
                say!("The next account that signs in as {email} gets that address.");
            }
        }
        Ok(())
    }
}
