//! `tempa-admin lockdown`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ArgGroup;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde_json::json;
use tempa::api::{self, Endpoint, Network};
use tempa::config::{Folder, check_name};
use tempa::harness::lockdown::Switch;
use tempa::lockdown::pack::{
    self, AllowedServer, ArchiveFormat, Bundle, KeptHooks, OwnConfig, Pack, Request, Target,
};
use tempa::profile::PublicKey;
use tempa::publish::Checked;

use crate::failure::Failure;
use crate::output::{self, count};

#[derive(clap::Args)]
pub struct Args {
    /// The coding agent to lock down
    #[arg(value_name = "HARNESS", value_parser = target_parser())]
    target: Target,
    /// Where tempa is installed on Linux and macOS; only root may be able to change it
    #[arg(long, value_name = "PATH")]
    tempa_path: String,
    /// Where tempa is installed on Windows
    #[arg(long, value_name = "PATH", default_value = pack::WINDOWS_PROGRAM)]
    tempa_path_windows: String,
    /// A new or empty folder, or one that this command wrote [default: tempa-HARNESS-lockdown]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Also put the pack into one archive in that folder
    #[arg(long, value_name = "FORMAT")]
    archive: Option<ArchiveFormat>,
    /// The name that macOS shows with the profiles
    #[arg(long, value_name = "NAME", default_value = "Tempa", value_parser = organization)]
    organization: String,
    /// Carry the approved hooks in this JSON hook file; for `all`, one such file under each harness's id
    #[arg(long, value_name = "FILE")]
    keep_hooks: Option<PathBuf>,
    /// Let developers' and repos' hooks run, though they can rewrite a command that Tempa passed
    #[arg(long)]
    allow_user_hooks: bool,
    /// Refuse plugin marketplaces, other than --marketplace
    #[arg(long)]
    strict_marketplaces: bool,
    /// The one marketplace to allow: OWNER/REPO on GitHub, a Git URL or a folder
    #[arg(long, value_name = "SOURCE", requires = "strict_marketplaces")]
    marketplace: Option<String>,
    /// Refuse all Gemini CLI extensions
    #[arg(long)]
    strict_extensions: bool,
    /// Keep every MCP server out but Tempa's
    #[arg(long)]
    only_tempa_mcp: bool,
    /// Keep every MCP server out but Tempa's and these remote ones
    #[arg(long, value_name = "ID=URL,...", value_delimiter = ',')]
    allow_mcp: Vec<String>,
    /// Have Claude Code and Copilot send their telemetry to this OTLP/HTTP address
    #[arg(long, value_name = "URL", conflicts_with = "no_telemetry")]
    otel_endpoint: Option<String>,
    /// Switch the harnesses' own OpenTelemetry export off
    #[arg(long)]
    no_telemetry: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rules: RuleArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Where the rules come from")]
#[command(group(ArgGroup::new("source").args(["config", "endpoint"]).multiple(true)))]
struct RuleArgs {
    /// Carry this config folder as a signed bundle, which needs no server
    #[arg(long, value_name = "DIR", requires = "key")]
    config: Option<PathBuf>,
    /// The private key that signs the bundle; it stays out of the pack
    #[arg(long, value_name = "FILE", requires = "config")]
    key: Option<PathBuf>,
    /// The control plane
    #[arg(long, value_name = "URL")]
    endpoint: Option<Endpoint>,
    /// The tenant on that control plane
    #[arg(long, value_name = "ID", requires = "endpoint", value_parser = |id: &str| check_name(id).map(|()| id.to_owned()))]
    tenant: Option<String>,
    /// A public key of the control plane; repeats. By default it is asked for its keys
    #[arg(long, value_name = "PUBLIC", requires = "endpoint")]
    pin_key: Vec<PublicKey>,
    /// What a tool call gets on a machine that has no profile yet
    #[arg(long, value_name = "DECISION", requires = "source", value_parser = ["ask", "deny", "allow"])]
    when_unenrolled: Option<String>,
    /// Certificates to trust for the control plane, as PEM; the pack carries them
    #[arg(long, value_name = "FILE", requires = "endpoint")]
    ca_file: Option<PathBuf>,
    /// The proxy through which machines reach the control plane
    #[arg(long, value_name = "URL", requires = "endpoint")]
    proxy: Option<String>,
}

fn target_parser() -> impl TypedValueParser<Value = Target> {
    let names = Target::every().map(|target| match target {
        Target::One(harness) => PossibleValue::new(target.name()).alias(harness.about().id),
        Target::All => PossibleValue::new(target.name()),
    });
    PossibleValuesParser::new(names).try_map(|name| Target::named(&name).ok_or("unknown harness"))
}

fn organization(name: &str) -> Result<String, &'static str> {
    let is_usable = !name.trim().is_empty() && !name.contains(char::is_control);
    is_usable.then(|| name.to_owned()).ok_or("write a name on one line")
}

/// Unlike clap, it does not repeat a value that may hold a password.
fn refused(flag: &'static str) -> impl Fn(&str) -> Failure {
    move |cause| Failure::usage(format!("`{flag}` {cause}"), "correct it; nothing was written")
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let target = self.target;
        let switches = [
            self.allow_user_hooks.then_some(Switch::AllowUserHooks),
            self.strict_marketplaces.then_some(Switch::StrictMarketplaces),
            self.strict_extensions.then_some(Switch::StrictExtensions),
            (self.only_tempa_mcp || !self.allow_mcp.is_empty()).then_some(Switch::OnlyTempaMcp),
            self.otel_endpoint.is_some().then_some(Switch::OtelEndpoint),
            self.no_telemetry.then_some(Switch::NoTelemetry),
        ];
        let otel_endpoint = self.otel_endpoint.map(|address| address.parse()).transpose();
        let marketplace = self.marketplace.map(|source| source.parse()).transpose();
        let kept_hooks = self.keep_hooks.map(|file| KeptHooks::read(&file, target)).transpose()?;
        let mut request = Request {
            target,
            program: self.tempa_path,
            windows_program: self.tempa_path_windows,
            organization: self.organization,
            switches: switches.into_iter().flatten().collect(),
            marketplace: marketplace.map_err(refused("--marketplace"))?,
            allowed_mcp: AllowedServer::parse_all(&self.allow_mcp)
                .map_err(refused("--allow-mcp"))?,
            otel_endpoint: otel_endpoint
                .map_err(|cause| refused("--otel-endpoint")(&format!("is refused: {cause}")))?,
            kept_hooks: kept_hooks.unwrap_or_default(),
            own: OwnConfig::default(),
        };
        let out = self.out.unwrap_or_else(|| target.default_folder().into());
        // Before the config is compiled or the control plane is asked.
        request.check()?;
        pack::check_destination(&out, &crate::machine::machine()?)?;
        request.own = self.rules.gather()?;

        let mut pack = Pack::new(&request)?;
        let archive = self.archive.map(|format| pack.add_archive(format, &target.default_folder()));
        let archive = archive.transpose()?.map(|name| out.join(name));
        pack.write(&out)?;

        if self.json {
            let ids: Vec<_> = target.harnesses().iter().map(|harness| harness.about().id).collect();
            output::json(&json!({
                "out": out.to_string_lossy(),
                "harnesses": ids,
                "files": pack.files.keys().collect::<Vec<_>>(),
                "archive": archive.as_deref().map(std::path::Path::to_string_lossy),
                "signing_keys": request.own.signing_keys(),
                "warnings": pack.warnings,
            }));
            return Ok(ExitCode::SUCCESS);
        }
        pack.warnings.iter().for_each(|warning| warn!("warning: {warning}"));
        say!("Wrote {} to {}.", count(pack.files.len(), "file"), out.display());
        archive.iter().for_each(|archive| say!("Archive: {}", archive.display()));
        if let Some(bundle) = &request.own.bundle {
            say!("Pinned the key of the bundle of {}: {}", bundle.tenant, bundle.key);
        }
        if let Some(endpoint) = &request.own.endpoint {
            request
                .own
                .endpoint_keys
                .iter()
                .for_each(|key| say!("Pinned a key of {endpoint}: {key}"));
        }
        say!("Its README.md says what is enforced, and how to deploy and check it.");
        Ok(ExitCode::SUCCESS)
    }
}

impl RuleArgs {
    fn gather(self) -> Result<OwnConfig, Failure> {
        let proxy = self.proxy.as_deref().map(pack::check_proxy).transpose();
        let mut own = OwnConfig {
            endpoint: self.endpoint.as_ref().map(Endpoint::to_string),
            tenant: self.tenant,
            endpoint_keys: self.pin_key,
            bundle: None,
            when_unenrolled: self.when_unenrolled,
            certificates: self.ca_file.as_deref().map(pack::read_certificates).transpose()?,
            proxy: proxy.map_err(refused("--proxy"))?,
        };
        if let Some((folder, key)) = self.config.zip(self.key) {
            let mut checked = Checked::new(&Folder::read(&folder)?);
            let other_tenant = own.tenant.as_ref().and_then(|id| checked.config.check_tenant(id));
            checked.issues.extend(other_tenant);
            own.bundle = Some(Bundle::sign(&checked, &key)?);
            checked.issues.iter().for_each(|issue| warn!("{issue}"));
        }
        if let Some(endpoint) = self.endpoint.filter(|_| own.endpoint_keys.is_empty()) {
            let network = Network { ca_file: self.ca_file, proxy: own.proxy.clone() };
            own.endpoint_keys = api::signing_keys(&endpoint, &network)?;
        }
        Ok(own)
    }
}
