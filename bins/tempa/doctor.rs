//! `tempa doctor`.

use std::process::ExitCode;

use serde_json::{Value, json};
use tempa::client::doctor::{self, Section};
use tempa::harness::Status;

use crate::args::RepoArg;
use crate::failure::Failure;
use crate::machine;
use crate::output::{self, count};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    repo: RepoArg,
    /// Check the lock-down packs and the managed config instead, for root and MDM scripts
    #[arg(long, conflicts_with = "repo")]
    system: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let machine = machine::machine()?;
        let sections = match self.system {
            true => doctor::examine_system(&machine),
            false => doctor::examine(&machine, &self.repo.dir()?),
        };
        let with_status = |status| {
            sections
                .iter()
                .flat_map(|section| &section.checks)
                .filter(|check| check.status == status)
                .count()
        };
        let (failures, warnings) = (with_status(Status::Fail), with_status(Status::Warn));
        if self.json {
            print_json(&sections, failures == 0);
        } else {
            sections.iter().for_each(print);
            say!("{}, {}.", count(failures, "failure"), count(warnings, "warning"));
        }
        Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn print(section: &Section) {
    say!("{}", section.harness.map_or("Tempa", |harness| harness.about().name));
    for check in &section.checks {
        let mark = match check.status {
            Status::Ok => "[ ok ]",
            Status::Warn => "[warn]",
            Status::Fail => "[FAIL]",
        };
        say!("{mark} {}: {}", check.name, check.detail);
        check.fix.iter().for_each(|fix| say!("       Fix: {fix}"));
    }
    say!("");
}

fn print_json(sections: &[Section], ok: bool) {
    let mut checks = Vec::new();
    for section in sections {
        let harness = section.harness.map(|harness| harness.about().id);
        checks.extend(section.checks.iter().map(|check| json!({"harness": harness, "name": check.name, "status": check.status, "detail": check.detail, "fix": check.fix})));
    }
    let last_fired: Value = sections
        .iter()
        .filter_map(|section| Some((section.harness?.about().id, json!(section.last_fired))))
        .collect();
    output::json(&json!({"ok": ok, "checks": checks, "last_fired": last_fired}));
}
