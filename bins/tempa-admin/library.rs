//! `tempa-admin library`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;
use tempa::api::admin::TokenKind;
use tempa::api::config::{PackInfo, PublishQuery, Visibility};
use tempa::client::ClientError;
use tempa::config::{Folder, Layout, PackId, check_name, starter};
use tempa::harness::pack_plugin;
use tempa::publish::CheckedPack;

use crate::archives;
use crate::failure::Failure;
use crate::machine::machine;
use crate::output::{self, count};
use crate::plane::Request;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a small pack to start from
    Init {
        dir: PathBuf,
        /// Who publishes it; for a partner, its tenant's id
        #[arg(long, value_name = "ID", default_value = "my-company", value_parser = name)]
        publisher: String,
        /// Its name [default: the folder's]
        #[arg(long, value_parser = name)]
        name: Option<String>,
    },
    /// Report every issue in a pack, offline
    Validate {
        #[command(flatten)]
        pack: PackArgs,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Publish a version, which then never changes, with TEMPA_OPERATOR_TOKEN
    Publish {
        #[command(flatten)]
        pack: PackArgs,
        /// Publish for a partner's clients instead, with a partner admin's login
        #[arg(long)]
        partner: bool,
        /// private (the default); public for an operator; partner_clients for a partner
        #[arg(long)]
        visibility: Option<Visibility>,
        #[command(flatten)]
        request: Request,
    },
    /// Write a pack's standards, skills, commands and agents as a plugin that needs no Tempa
    Export {
        /// A pack's folder or archive, or one that comes with Tempa, such as tempa/risk@1.0.0
        pack: PathBuf,
        /// The folder to write; no file in it is replaced
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// List the packs that your control plane offers
    List(Request),
    /// Show what a pack holds
    Show {
        /// publisher/name, or with @version another than the newest
        pack: String,
        #[command(flatten)]
        request: Request,
    },
}

#[derive(clap::Args)]
pub struct PackArgs {
    /// The folder that holds pack.yaml, or a .zip or .tar.gz of it
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Words that must not occur in it, such as a client's name; they never leave this machine
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    forbid: Vec<String>,
}

fn name(text: &str) -> Result<String, String> {
    check_name(text).map(|()| text.to_owned())
}

impl PackArgs {
    fn check(&self) -> Result<(Folder, CheckedPack), Failure> {
        let folder = Folder::open(&self.dir, Layout::PACK)?;
        let mut checked = CheckedPack::new(&folder);
        checked.issues.extend(folder.forbidden(&self.forbid));
        Ok((folder, checked))
    }
}

impl Command {
    pub fn run(self) -> Result<ExitCode, Failure> {
        match self {
            Self::Init { dir, publisher, name } => init(&dir, &publisher, name)?,
            Self::Validate { pack, json } => return validate(&pack.check()?.1, json),
            Self::Publish { pack, partner, visibility, request } => {
                let ((folder, checked), machine) = (pack.check()?, machine()?);
                checked.require_valid()?;
                checked.issues.iter().for_each(|issue| warn!("{issue}"));
                let connection = if partner {
                    request.plane.connect_as_person(&machine)
                } else {
                    request.plane.connect(&machine, TokenKind::Operator)
                }?;
                let info: PackInfo = archives::upload(
                    &connection,
                    "/v1/library",
                    &PublishQuery { visibility },
                    &folder,
                )?
                .json()?;
                if request.json {
                    output::json(&info)
                } else {
                    say!("{} is published, and is {}.", info.id, info.visibility)
                }
            }
            Self::Export { pack, out } => export(&pack, &out)?,
            Self::List(request) => output::table(
                &packs(&request)?,
                &["publisher", "name", "version", "visibility", "description"],
                request.json,
            ),
            Self::Show { pack, request } => show(&pack, &request)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn init(dir: &Path, publisher: &str, name: Option<String>) -> Result<(), Failure> {
    let of_folder = || self::name(std::path::absolute(dir).ok()?.file_name()?.to_str()?).ok();
    let name = name
        .or_else(of_folder)
        .ok_or_else(|| Failure::usage("the folder's name cannot be a pack's", "give `--name`"))?;
    let written = starter::write_folder(dir, &starter::pack(publisher, &name))?;
    say!(
        "Wrote the pack {publisher}/{name} to {} ({}). Check it with `tempa-admin library validate`.",
        dir.display(),
        count(written, "file")
    );
    Ok(())
}

fn export(pack: &Path, out: &Path) -> Result<(), Failure> {
    let bundled = pack.to_str().and_then(|name| name.parse::<PackId>().ok()?.bundled());
    let folder = bundled.map_or_else(|| Folder::open(pack, Layout::PACK), Ok)?;
    let checked = CheckedPack::new(&folder);
    let id = checked.require_valid()?;
    let plugin = pack_plugin::files(id, &checked.pack, &folder).map_err(ClientError::from)?;
    let written = starter::write_folder(out, &plugin)?;
    if !checked.pack.content.policies.is_empty() {
        warn!("warning: its policies are left out, since only Tempa runs them");
    }
    say!("Wrote {id} as a plugin to {} ({}).", out.display(), count(written, "file"));
    Ok(())
}

fn validate(checked: &CheckedPack, as_json: bool) -> Result<ExitCode, Failure> {
    let id = checked.require_valid().ok();
    if as_json {
        output::json(
            &json!({"valid": id.is_some(), "pack": checked.pack.id, "contents": checked.contents(), "issues": checked.issues}),
        );
    } else {
        checked.issues.iter().for_each(|issue| say!("{issue}"));
        match id {
            Some(id) => say!(
                "{id} is valid: {}; {} passed.",
                checked.contents().join(", "),
                count(checked.tests.len(), "policy test")
            ),
            None => say!("The pack is not valid."),
        }
    }
    Ok(if id.is_some() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn packs(request: &Request) -> Result<Vec<PackInfo>, Failure> {
    let is_operator = machine()?.token(TokenKind::Operator).is_some();
    request.ask(if is_operator { TokenKind::Operator } else { TokenKind::Config }, |http| {
        http.get("/v1/library")
    })
}

fn show(wanted: &str, request: &Request) -> Result<(), Failure> {
    let (mut versions, unversioned) =
        (packs(request)?, wanted.split('@').next().unwrap_or_default());
    versions.retain(|info| format!("{}/{}", info.id.publisher, info.id.name) == unversioned);
    let info = versions.iter().rfind(|info| wanted == unversioned || info.id.to_string() == wanted);
    let info = info.ok_or_else(|| {
        Failure::new(
            format!("the library has no {wanted} that you may use"),
            "see `tempa-admin library list`",
        )
    })?;
    if request.json {
        output::json(info);
    } else {
        let all = Vec::from_iter(versions.iter().map(|info| info.id.version.as_str())).join(", ");
        say!(
            "{} ({}, published {})\n{}\n",
            info.id,
            info.visibility,
            info.created_at.strftime("%F"),
            info.description
        );
        info.contents.iter().for_each(|item| say!("  {item}"));
        say!(
            "\nVersions: {all}\nTo turn it on, put this under a node's settings:\n  library: {{ add: [{}] }}",
            info.id
        );
    }
    Ok(())
}
