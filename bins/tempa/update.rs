//! `tempa update`. It only tells: hooks run this binary, so whatever installed it replaces it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use semver::Version;
use serde_json::json;
use tempa::api::Releases;
use tempa::client::{ClientError, plane};
use tempa::disk::RealPath;
use tempa::machine::Machine;
use tempa::quote;

use crate::failure::Failure;
use crate::{machine, output};

/// The release workflow sets this, since a build cannot know where it will be published.
const PUBLISHED_AT: Option<&str> = option_env!("TEMPA_RELEASES_URL");
/// Where the pkg installs, and `install.sh --system` where Homebrew has `/usr/local`.
const OPT: &str = "/opt/tempa";
/// What `install.sh` leaves below its prefix.
const RECORD: &str = "share/tempa/installed-files";

#[derive(clap::Args)]
pub struct Args {
    /// A release's address or folder [default: where this one was published, or else ask the control plane]
    #[arg(long, value_name = "URL", env = "TEMPA_RELEASES_URL")]
    from: Option<Releases>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let machine = machine::machine()?;
        let releases = self.from.or_else(|| PUBLISHED_AT?.parse().ok());
        let own = tempa::version::of_this_build();
        let latest = match &releases {
            Some(releases) => releases.latest(&machine.network().map_err(ClientError::from)?)?,
            None => named_by_control_plane(&machine)?.unwrap_or_else(|| own.clone()),
        };
        if let Some(minimum) = plane::status::required_version(&machine).filter(|it| *it > latest) {
            warn!(
                "warning: your company requires {minimum}, which this place of release lacks. Tell your administrator."
            );
        }
        let how = (latest > own).then(|| how_to_install(&machine, releases.as_ref()));
        if self.json {
            output::json(
                &json!({"current": own, "latest": latest, "newer": how.is_some(), "how": how}),
            );
        } else if let Some(how) = how {
            say!("tempa {latest} is out, and this is {own}.\n{how}");
        } else {
            say!("tempa {own} is up to date.");
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// `None` if it knows of no later one than this.
fn named_by_control_plane(machine: &Machine) -> Result<Option<Version>, Failure> {
    let told = plane::status::wanted_versions(machine)?.ok_or_else(|| {
        Failure::usage(
            "this build names no place of release, and has no control plane to ask",
            "give `--from URL`, or set TEMPA_RELEASES_URL",
        )
    })?;
    Ok(told.latest.max(told.minimum))
}

/// By where the binary lies.
fn how_to_install(machine: &Machine, releases: Option<&Releases>) -> String {
    let binary = (machine.binary)().and_then(|path| path.real()).unwrap_or_default();
    let folder = binary.parent().unwrap_or(&binary);
    let prefix = folder.parent().unwrap_or(folder);
    let is_from_script = prefix.join(RECORD).exists();
    let is_below = |name: &str| folder.iter().any(|part| part == name);
    match releases {
        _ if matches!(machine.binding_config(), Ok(Some(_))) => {
            "This machine is managed, so your administrator installs it.".into()
        }
        _ if is_below("Cellar") => "Run: brew upgrade tempa".into(),
        _ if !is_from_script && prefix.join(".crates.toml").exists() => {
            "Run the same `cargo install --locked` again, on the new source.".into()
        }
        None => "Ask your administrator where your company keeps Tempa's releases.".into(),
        Some(releases) if !is_from_script && prefix == Path::new("/usr") => {
            format!("Upgrade the tempa package, or install the deb or rpm in {releases}")
        }
        Some(releases) if !is_from_script && prefix == Path::new(OPT) => {
            format!("Install the pkg in {releases}")
        }
        Some(releases) => {
            let is_system =
                prefix.starts_with("/usr") || prefix == Path::new(OPT) || is_below("Program Files");
            let usual =
                if is_system { PathBuf::from("/usr/local") } else { machine.home.join(".local") };
            // Installed anywhere else, the new one would leave the hooks with this one.
            let is_moved = is_from_script && !usual.real().is_ok_and(|usual| usual == prefix);
            format!("Run: {}", installer(releases, is_system, is_moved.then_some(prefix)))
        }
    }
}

fn installer(releases: &Releases, is_system: bool, prefix: Option<&Path>) -> String {
    let (from, is_web) = (releases.to_string(), matches!(releases, Releases::Web(_)));
    if cfg!(windows) {
        let [script, from] =
            [format!("{from}/install.ps1"), from].map(|it| quote::powershell_string(&it));
        let script =
            if is_web { format!("([scriptblock]::Create((irm {script})))") } else { script };
        return format!("& {script} -From {from}{}", if is_system { " -System" } else { "" });
    }
    let script = format!("{from}/install.sh");
    let (script, from) = (quote::sh(&script), quote::sh(&from));
    let (sudo, system) = if is_system { ("sudo ", " --system") } else { ("", "") };
    let prefix = prefix
        .map(|prefix| format!(" --prefix {}", quote::sh(&prefix.to_string_lossy())))
        .unwrap_or_default();
    if is_web {
        format!("curl -fsSL {script} | {sudo}sh -s -- --from {from}{system}{prefix}")
    } else {
        format!("{sudo}sh {script} --from {from}{system}{prefix}")
    }
}
