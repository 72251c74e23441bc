//! `tempa init`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tempa::client::source::{Local, Source};
use tempa::client::sync::{self, Job};
use tempa::client::{self, connect};
use tempa::decide::{Action, ToolCall};
use tempa::harness;
use tempa::machine::Machine;

use crate::args::{HarnessArgs, RepoArg};
use crate::failure::Failure;
use crate::{machine, prompt, setup};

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
        let (machine, dir) = (machine::machine()?, self.repo.dir()?);
        let harnesses = self.harnesses.named_or(|harness| !harness.found(&machine).is_empty());

        let (source, built) = Local::init(&machine, self.config.as_deref())?;
        built.warnings.iter().for_each(|issue| warn!("{issue}"));
        say!("Config: {}", source.config_dir.display());
        if let Some(plane) = Source::current(&machine, None)?.plane() {
            warn!("warning: it is used only after `tempa logout`, since {plane} comes first.");
        }
        crate::sync::print(
            &sync::sync(&machine, &dir, Job { has_consent: self.yes, ..Job::of(&harnesses) })?,
            false,
        );
        show_decisions(&machine, &dir)?;

        if harnesses.is_empty() {
            say!(
                "No coding agent was found here. To connect one all the same: tempa setup --harness {} --yes",
                harness::DEFAULT.about().id
            );
        }
        let (connected, mut code) = (connect::connected(&machine), ExitCode::SUCCESS);
        for harness in harnesses {
            let about = harness.about();
            let question = || {
                prompt::confirm(&format!(
                    "Add Tempa's hook and MCP server to the settings of {} in {}?",
                    about.name,
                    harness.config_dir(&machine).display()
                ))
            };
            if self.yes || (!connected.contains(&harness) && prompt::is_interactive() && question())
            {
                code = setup::connect(&machine, harness)
                    .map_or_else(|failure| failure.report(), |()| code);
            } else if connected.contains(&harness) {
                say!("{} is connected already.", about.name);
            } else {
                say!(
                    "{} is not connected, so its calls are not checked. To connect it: tempa setup --harness {} --yes",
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
