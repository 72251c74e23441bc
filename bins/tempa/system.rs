//! `tempa system`: what a lock-down pack's scripts run.

use std::io::Read;
use std::process::ExitCode;

use tempa::api::admin::TokenKind;
use tempa::files::{Change, Outcome};
use tempa::lockdown::Deployment;
use tempa::lockdown::machine::{self as packs, InstallError, State};
use tempa::machine::Machine;

use crate::failure::Failure;
use crate::{changes, machine};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Install the pack on standard input; TEMPA_ENROL_TOKEN goes into the managed config
    Install,
    /// Print `ok`, `missing`, `drifted` or `outdated`, and exit 0 only for the first
    Detect {
        /// A harness's id or `tempa`, with the fingerprint that the pack's script names
        #[arg(required = true, value_name = "PART[=FINGERPRINT]")]
        parts: Vec<String>,
    },
    /// Take these harnesses' packs out, and Tempa's managed config with the last one
    Remove {
        /// A harness's id
        #[arg(required = true, value_name = "ID")]
        harnesses: Vec<String>,
    },
    /// Make your own files match the installed packs, for a harness that reads no administrator's
    MergeUser {
        /// Change nothing, and exit 1 if something would change
        #[arg(long)]
        check: bool,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let machine = machine::machine()?;
        match self {
            Self::Install => {
                become_installer(&machine)?;
                let mut text = Vec::new();
                // Whatever is missing shows when it is decoded.
                let _ = std::io::stdin().read_to_end(&mut text);
                let deployment = Deployment::decode(&text).map_err(InstallError::from)?;
                let changes =
                    packs::install(&deployment, machine.token(TokenKind::Enrol).as_deref())?;
                if packs::keeps_earlier_config(&deployment) {
                    warn!(
                        "warning: this pack names no rules, so those of the earlier pack stay; to drop them, run the remove script first"
                    );
                }
                finish(&machine, &changes, ["Installed.", "The pack was in place already."])?;
                require_in_force(&deployment)
            }
            Self::Remove { harnesses } => {
                become_installer(&machine)?;
                let changes = packs::remove(&harnesses)?;
                finish(&machine, &changes, ["Removed.", "No system file held anything to remove."])
            }
            Self::Detect { parts } => Ok(detect(&machine, &parts)),
            Self::MergeUser { check } => merge_user(&machine, check),
        }
    }
}

fn become_installer(machine: &Machine) -> Result<(), Failure> {
    if cfg!(unix) && !machine.is_root() {
        return Err(Failure::new("only root can change the lock-down", "run this with sudo"));
    }
    // Under an MDM's strict umask, no developer's harness could read what is written.
    #[cfg(unix)]
    rustix::process::umask(0o022.into());
    Ok(())
}

fn finish(
    machine: &Machine,
    changes: &[Change],
    [done, idle]: [&str; 2],
) -> Result<ExitCode, Failure> {
    changes::print(changes, false);
    say!("{}", if changes.iter().any(|change| change.outcome.writes()) { done } else { idle });
    match packs::merge_every_user(machine) {
        failed if failed.is_empty() => Ok(ExitCode::SUCCESS),
        failed => Err(Failure::new(
            format!("the system's files are done, but the merge failed {}", failed.join("; ")),
            "mend that, then run `tempa system merge-user` as that user",
        )),
    }
}

/// Other settings may displace what was written, and an MDM must not report that as a success.
fn require_in_force(deployment: &Deployment) -> Result<ExitCode, Failure> {
    // The managed config has changed since the start.
    let machine = machine::machine()?;
    let mut standings = deployment.parts.keys().map(|part| packs::standing(&machine, part, None));
    match standings.find(|standing| standing.state != State::Ok) {
        None => Ok(ExitCode::SUCCESS),
        Some(standing) => Err(Failure::new(
            format!("the pack is installed, but does not hold: {}", standing.detail),
            "run `tempa doctor --system`, which says how to mend that",
        )),
    }
}

fn detect(machine: &Machine, parts: &[String]) -> ExitCode {
    let standings = parts.iter().rev().map(|part| match part.split_once('=') {
        Some((part, fingerprint)) => packs::standing(machine, part, Some(fingerprint)),
        None => packs::standing(machine, part, None),
    });
    let Some(worst) = standings.max_by_key(|standing| standing.state) else {
        return ExitCode::FAILURE;
    };
    say!("{}: {}", worst.state, worst.detail.replace('\n', " "));
    if worst.state == State::Ok { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn merge_user(machine: &Machine, check: bool) -> Result<ExitCode, Failure> {
    let changes = packs::merge_user(machine, check)?;
    changes::print(&changes, check);
    for Change { path, outcome, .. } in &changes {
        if let Outcome::Skipped { reason } = outcome {
            let message = format!("{path} was left alone, since {reason}");
            return Err(Failure::new(message, "mend or move that file, then run this again"));
        }
        if check && outcome.writes() {
            let message = format!("{path} does not match the installed packs");
            return Err(Failure::new(message, "run `tempa system merge-user`"));
        }
    }
    say!("Your files match the installed packs.");
    Ok(ExitCode::SUCCESS)
}
