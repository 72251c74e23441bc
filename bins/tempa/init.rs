//! `tempa init`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tempa::client::source::Source;
use tempa::client::{self, connect, sync};
use tempa::decide::{Action, ToolCall};
use tempa::files::Outcome;
use tempa::harness::{self, Harness};
use tempa::machine::Machine;

use crate::args::{HarnessArgs, RepoArg};
use crate::failure::Failure;
use crate::{changes, system};

/// Decided, never run.
const SAMPLES: [&str; 4] = [
    "git status",
    "git commit -m 'docs: never rm -rf /'",
    "cd infra && timeout 600 terraform destroy",
    "git push --force",
];

#[derive(clap::Args)]
pub struct Args {
    /// The config folder to use [default: the one in use, or else the starter, in ~/.tempa/local]
    #[arg(long, value_name = "DIR")]
    config: Option<PathBuf>,
    #[command(flatten)]
    repo: RepoArg,
    #[command(flatten)]
    harnesses: HarnessArgs,
    /// Connect the harnesses without asking
    #[arg(long, short)]
    yes: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let (machine, dir) = (system::machine()?, self.repo.dir()?);
        let mut harnesses = self.harnesses.named();
        if harnesses.is_empty() {
            harnesses
                .extend(harness::ALL.into_iter().filter(|harness| harness.is_installed(&machine)));
        }

        let (source, built) = Source::init(&machine, self.config.as_deref())?;
        built.warnings.iter().for_each(|issue| warn!("{issue}"));
        say!("Config: {}", source.config_dir.display());
        crate::sync::print(&sync::sync(&machine, &dir, &harnesses, false)?, false);
        show_decisions(&machine, &dir)?;

        if harnesses.is_empty() {
            say!(
                "No coding agent was found here. To connect one all the same: tempa init --harness {} --yes",
                harness::DEFAULT.about().id
            );
        }
        let (connected, mut code) = (connect::connected(&machine), ExitCode::SUCCESS);
        for harness in harnesses {
            let about = harness.about();
            let question = || {
                system::confirm(&format!(
                    "Add Tempa's hook to the settings of {} in {}?",
                    about.name,
                    harness.config_dir(&machine).display()
                ))
            };
            if self.yes || (!connected.contains(&harness) && system::is_interactive() && question())
            {
                code =
                    connect(&machine, harness).map_or_else(|failure| failure.report(), |()| code);
            } else if connected.contains(&harness) {
                say!("{} is connected already.", about.name);
            } else {
                say!(
                    "{} is not connected, so its calls are not checked. To connect it: tempa init --harness {} --yes",
                    about.name,
                    about.id
                );
            }
        }
        Ok(code)
    }
}

fn show_decisions(machine: &Machine, dir: &Path) -> Result<(), Failure> {
    say!("\nWhat an agent would be told here:");
    for command in SAMPLES {
        let (verdict, _) = client::check(machine, &ToolCall::trial(Action::shell(command), dir))?;
        say!(
            "{}",
            format!("  {:5}  {command:42}  {}", verdict.decision(), verdict.rules().join(", "))
                .trim_end()
        );
    }
    say!("Try your own with: tempa policy check 'COMMAND'\n");
    Ok(())
}

pub fn connect(machine: &Machine, harness: &dyn Harness) -> Result<(), Failure> {
    let (name, connected) = (harness.about().name, connect::connect(machine, harness)?);
    for change in &connected.changes {
        if let Outcome::Skipped { reason } = &change.outcome {
            return Err(Failure::new(
                format!("{name} is not connected: {} was left alone, since {reason}", change.path),
                "mend that file, then run this again",
            ));
        }
    }
    say!("{name} is connected, from its next session on.");
    changes::print(&connected.changes, false);
    connected.notes.iter().for_each(|note| say!("  {note}"));
    Ok(())
}
