//! `tempa otel-headers` and `tempa otel-env`.

use std::path::Path;
use std::process::ExitCode;

use clap::builder::TypedValueParser;
use serde_json::json;
use tempa::client::telemetry::{self, Aligned, Withheld};
use tempa::harness::telemetry::Exporter;
use tempa::harness::{self, Harness};
use tempa::machine::Machine;

use crate::failure::Failure;
use crate::{args, changes, machine};

fn harness_that(
    fits: fn(&dyn Exporter) -> bool,
) -> impl TypedValueParser<Value = &'static dyn Harness> {
    args::one_harness_that(move |harness| harness.about().exporter.is_some_and(fits))
}

#[derive(clap::Args)]
pub struct HeadersArgs {
    /// The harness that asks
    #[arg(long, value_name = "ID", default_value = harness::DEFAULT.about().id, value_parser = harness_that(|exporter| exporter.asks_for_headers()))]
    harness: &'static dyn Harness,
}

impl HeadersArgs {
    /// A harness that gets no headers sends its telemetry without. Only a failure holds it back.
    pub fn run(self) -> Result<ExitCode, Failure> {
        let headers = telemetry::headers(&machine::machine()?, self.harness, Path::new("."))
            .map_err(|why| match why {
                Withheld::Failed(error) => error.into(),
                Withheld::NoLogin => Failure::new(why, "run `tempa login`"),
                why => Failure::new(why, "nothing needs doing: no telemetry is sent from here"),
            })?;
        say!("{}", json!(headers));
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct EnvArgs {
    /// The harness that is about to start
    #[arg(long, value_name = "ID", value_parser = harness_that(|exporter| exporter.wrapper().is_some()))]
    harness: &'static dyn Harness,
    /// The process id that it will have, by which Copilot's headers provider finds this repo
    #[arg(long, value_name = "ID")]
    pid: Option<u32>,
}

impl EnvArgs {
    pub fn run(self) -> Result<ExitCode, Failure> {
        match telemetry::environment(&machine::machine()?, self.harness, Path::new("."), self.pid) {
            Ok(script) => script.iter().for_each(|script| say!("{script}")),
            Err(Withheld::Failed(error)) => {
                warn!(
                    "Tempa has no token for {}'s telemetry, so none is sent.",
                    self.harness.about().name
                );
                return Err(error.into());
            }
            // A comment, which a person sees and `eval` passes over.
            Err(why) => say!(
                "# No telemetry for Tempa: {}.",
                why.to_string().replace(char::is_control, " ")
            ),
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The command that changed a login or a connection has succeeded, whatever comes of this.
pub fn align(machine: &Machine) -> Aligned {
    let aligned = telemetry::align(machine, Path::new("."));
    aligned
        .inspect_err(|error| {
            warn!("warning: the harnesses' telemetry settings were left as they are: {error}.")
        })
        .unwrap_or_default()
}

pub fn print(aligned: &Aligned, dry_run: bool) {
    if !aligned.notes.is_empty()
        || aligned.changes.iter().any(|change| change.outcome != tempa::files::Outcome::Unchanged)
    {
        say!("Telemetry:");
        changes::print(&aligned.changes, dry_run);
        aligned.notes.iter().for_each(|note| say!("  note: {note}"));
    }
}
