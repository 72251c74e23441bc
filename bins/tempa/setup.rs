//! `tempa setup`.

use std::path::Path;
use std::process::ExitCode;

use serde_json::{Value, json};
use tempa::client::ClientError;
use tempa::client::connect::{self, Connected};
use tempa::client::source::Source;
use tempa::files::{Change, Outcome};
use tempa::harness::{Harness, Support};
use tempa::machine::Machine;

use crate::args::HarnessArgs;
use crate::failure::Failure;
use crate::{changes, machine, otel, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    harnesses: HarnessArgs,
    /// Connect those that are found, and any that is named; without this, nothing changes
    #[arg(long, short)]
    yes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let (machine, named) = (machine::machine()?, self.harnesses.named());
        // Looked for first, since connecting one can make another's folder.
        let found: Vec<_> = self
            .harnesses
            .named_or(|_| true)
            .into_iter()
            .map(|harness| (harness, harness.found(&machine)))
            .collect();
        let (mut reports, mut code) = (Vec::new(), ExitCode::SUCCESS);
        for (harness, found) in found {
            let is_wanted = !found.is_empty() || named.contains(&harness);
            if !self.json {
                describe(harness, &found, is_wanted);
            }
            let connected = match is_wanted.then(|| try_connect(&machine, harness, !self.yes)) {
                Some(Err(failure)) if self.yes => {
                    code = failure.report();
                    None
                }
                Some(result) => result.map_err(|failure| failure.report()).ok(),
                None => None,
            };
            match connected {
                _ if self.json => reports.push(report(harness, &found, connected, self.yes)),
                Some(connected) => print(harness, &connected, !self.yes),
                None => {}
            }
        }

        if let Some(aligned) = self.yes.then(|| otel::align(&machine)).filter(|_| !self.json) {
            otel::print(&aligned, false);
        }
        match Source::current(&machine, None) {
            source if self.json => {
                let source = source.ok();
                let config =
                    source.as_ref().and_then(Source::config_dir).map(Path::to_string_lossy);
                let named = source.as_ref().map(Source::to_string);
                output::json(&json!({"config": config, "source": named, "harnesses": reports}));
            }
            Ok(source) => say!("\nOne profile serves them all: {source}."),
            Err(ClientError::NoProfile) => say!(
                "\nThis machine has no profile yet, so a connected agent must ask before each change. Run `tempa login` or `tempa init` once."
            ),
            Err(error) => code = Failure::from(error).report(),
        }
        Ok(code)
    }
}

fn describe(harness: &dyn Harness, found: &[String], in_full: bool) {
    let about = harness.about();
    say!(
        "{}: {}",
        about.name,
        if found.is_empty() { "not found".into() } else { format!("found {}", found.join(", ")) }
    );
    if !in_full {
        return;
    }
    let capabilities = about.capabilities.all();
    let native =
        capabilities.iter().filter(|(_, support)| matches!(support, Support::Native)).count();
    say!(
        "  {native} of {} capabilities are native{}",
        capabilities.len(),
        if about.verified_on.is_some() { "" } else { " (not verified on the real program)" }
    );
    for (name, support) in capabilities {
        if let Support::Degraded(how) = support {
            say!("  {name}: {how}");
        }
    }
    say!("  If the hook fails: {}", about.on_failure);
}

fn report(
    harness: &dyn Harness,
    found: &[String],
    connected: Option<Connected>,
    applied: bool,
) -> Value {
    let about = harness.about();
    json!({
        "id": about.id,
        "found": found,
        "connected": connected.as_ref().is_some_and(|connected| applied || !has_writes(connected)),
        "capabilities": about.capabilities.all().into_iter().map(|(name, support)| (name, json!(support))).collect::<Value>(),
        "on_failure": about.on_failure,
        "verified_on": about.verified_on,
        "files": connected.as_ref().map_or(&[][..], |connected| &connected.changes),
        "notes": connected.as_ref().map_or(&[][..], |connected| &connected.notes),
    })
}

pub fn connect(machine: &Machine, harness: &dyn Harness) -> Result<(), Failure> {
    print(harness, &try_connect(machine, harness, false)?, false);
    Ok(())
}

fn try_connect(
    machine: &Machine,
    harness: &dyn Harness,
    dry_run: bool,
) -> Result<Connected, Failure> {
    let mut connected = connect::connect(machine, harness, dry_run)?;
    refuse_skipped(harness, "is not connected", &connected.changes)?;
    let registered = connect::register(machine, harness, dry_run)?;
    refuse_skipped(harness, "has Tempa's hooks, but not its MCP server", &registered)?;
    // One line for a file that holds both.
    for change in registered {
        match connected.changes.iter_mut().find(|earlier| earlier.path == change.path) {
            Some(earlier) if earlier.outcome.writes() => {}
            Some(earlier) => *earlier = change,
            None => connected.changes.push(change),
        }
    }
    Ok(connected)
}

fn refuse_skipped(harness: &dyn Harness, state: &str, changes: &[Change]) -> Result<(), Failure> {
    for Change { path, outcome, .. } in changes {
        if let Outcome::Skipped { reason } = outcome {
            let name = harness.about().name;
            let message = format!("{name} {state}: {path} was left alone, since {reason}");
            return Err(Failure::new(message, "mend or move that file, then run this again"));
        }
    }
    Ok(())
}

fn print(harness: &dyn Harness, connected: &Connected, dry_run: bool) {
    let about = harness.about();
    match (has_writes(connected), dry_run) {
        (false, _) => say!("{} is connected already.", about.name),
        (true, false) => say!("{} is connected, from its next session on.", about.name),
        (true, true) => say!("To connect {}: tempa setup --harness {} --yes", about.name, about.id),
    }
    changes::print(&connected.changes, dry_run);
    connected.notes.iter().for_each(|note| say!("  {note}"));
}

fn has_writes(connected: &Connected) -> bool {
    connected.changes.iter().any(|change| change.outcome.writes())
}
