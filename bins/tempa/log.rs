//! `tempa log`.

use std::process::ExitCode;

use jiff::tz::TimeZone;
use tempa::client::log::{self, Entry};
use tempa::config::Decision;

use crate::failure::Failure;
use crate::{machine, output};

const SHOWN_BY_DEFAULT: usize = 50;

#[derive(clap::Args)]
pub struct Args {
    /// Only calls that were denied or held for approval, or would have been without observe mode
    #[arg(long)]
    denied: bool,
    /// How many of the latest to show [default: 50, or all with --json]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Print one JSON object per line
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let mut entries = log::read(&machine::machine()?)?;
        entries.retain(|entry| {
            !self.denied
                || entry.held_as.is_some()
                || entry.observed.unwrap_or(entry.decision) == Decision::Deny
        });
        let limit = self.limit.unwrap_or(if self.json { usize::MAX } else { SHOWN_BY_DEFAULT });
        let latest = &entries[entries.len().saturating_sub(limit)..];
        match latest {
            [] if self.json => {}
            [] => say!("No {} yet.", if self.denied { "denied calls" } else { "decisions" }),
            _ if self.json => output::print(
                &latest
                    .iter()
                    .filter_map(|entry| serde_json::to_string(entry).ok())
                    .collect::<Vec<_>>()
                    .join("\n"),
            ),
            _ => {
                let zone = TimeZone::system();
                say!(
                    "{}",
                    latest.iter().map(|entry| line(entry, &zone)).collect::<Vec<_>>().join("\n")
                );
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn line(entry: &Entry, zone: &TimeZone) -> String {
    let time = zone.to_datetime(entry.time).strftime("%F %T").to_string();
    let call = if entry.kind == "shell" {
        entry.command.clone()
    } else {
        format!("{} {}", entry.tool, entry.command)
    };
    let why = match entry.observed {
        Some(observed) => format!("  [would {observed}: {}]", entry.rules.join(", ")),
        None if let Some(id) = &entry.held_as => {
            format!("  [{}; tempa approve {id}]", entry.rules.join(", "))
        }
        None if entry.rules.is_empty() => String::new(),
        None => format!("  [{}]", entry.rules.join(", ")),
    };
    // One line each, so that a command cannot pass for further entries.
    format!("{time}  {:11}  {:5}  {}{why}", entry.harness, entry.decision, call.trim_end())
        .replace('\n', "\\n")
}
