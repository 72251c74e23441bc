//! `tempa-server tenant`.

use serde_json::json;

use tempa::config::Role;

use super::Host;
use crate::failure::Failure;
use crate::output;
use crate::store::HOST;
use crate::store::people::Grant;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a tenant, and print a sign-in link for its owner
    Create {
        /// The `id` in its tenant.yaml
        id: String,
        /// Its first platform owner
        #[arg(long, value_name = "EMAIL")]
        owner: String,
        /// The name that people see, until its config has one
        #[arg(long, default_value = "", hide_default_value = true)]
        name: String,
        /// It may publish library packs for its clients; its owner becomes a partner admin too
        #[arg(long)]
        partner: bool,
    },
    /// Make a tenant a partner's client, so that it may use that partner's packs
    Link { partner: String, client: String },
    /// End that; configs that are published keep their packs
    Unlink { partner: String, client: String },
    /// List the tenants
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Let everyone with an address at a domain join, once you have checked that it is the tenant's
    AddDomain { id: String, domain: String },
    /// Stop that; those who joined stay
    RemoveDomain { id: String, domain: String },
}

impl Command {
    pub(super) async fn run(self, host: &Host) -> Result<(), Failure> {
        let db = &host.db;
        match self {
            Self::Create { id, owner, name, partner } => {
                let mut change = db.create_tenant(&id, &name, &owner, HOST).await?;
                if partner {
                    change.make_partner().await?;
                    change.grant(&Grant::new(&owner, Role::PartnerAdmin, None)?).await?;
                }
                change.void_first_links(None).await?;
                change.commit().await?;
                if host.endpoint().await?.is_none() {
                    say!(
                        "Created {id}. Once the server runs, `tempa-server login-link` signs {owner} in."
                    );
                    return Ok(());
                }
                say!("Created {id}. This link signs {owner} in, once:");
                host.print_link(&owner).await?;
            }
            Self::Link { ref partner, ref client } | Self::Unlink { ref partner, ref client } => {
                let (mut change, is_client) =
                    (db.change(client, HOST).await?, matches!(self, Self::Link { .. }));
                change.set_client_of(partner, is_client).await?;
                change.commit().await?;
                say!("{client} is {} client of {partner}.", if is_client { "a" } else { "not a" });
            }
            Self::List { json } => {
                let mut rows = Vec::new();
                for tenant in db.tenants().await? {
                    let domains = db.domains(&tenant.id).await?;
                    rows.push(json!({"id": tenant.id, "name": tenant.name, "version": tenant.version, "domains": domains}));
                }
                output::table(&rows, &["id", "name", "version", "domains"], json);
            }
            Self::AddDomain { id, domain } => {
                let mut change = db.change(&id, HOST).await?;
                change.add_domain(&domain).await?;
                change.commit().await?;
                say!("Everyone with an address at {domain} can join {id} as a developer.");
            }
            Self::RemoveDomain { id, domain } => {
                let mut change = db.change(&id, HOST).await?;
                change.remove_domain(&domain).await?;
                change.commit().await?;
                say!("Nobody can join {id} through {domain} any more.");
            }
        }
        Ok(())
    }
}
