//! What each binary generates from its own arguments: shell completions and man pages.

use std::path::PathBuf;
use std::process::ExitCode;

use clap_complete::Shell;
use tempa::disk::AtPath;

use crate::failure::Failure;
use crate::output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the script with which a shell completes this program's commands
    Completions { shell: Shell },
    /// Write a man page for each command; the packages are made with this
    #[command(hide = true)]
    ManPages { dir: PathBuf },
}

impl Command {
    pub fn run(self, mut program: clap::Command) -> Result<ExitCode, Failure> {
        match self {
            Self::Completions { shell } => {
                let (name, mut script) = (program.get_name().to_owned(), Vec::new());
                clap_complete::generate(shell, &mut program, &name, &mut script);
                // For bash, clap spells a hyphen in the program's name in two ways, which never match.
                let script = String::from_utf8_lossy(&script)
                    .replace(&name.replace('-', "__subcmd__"), &name.replace('-', "__"));
                output::print(script.trim_end());
            }
            Self::ManPages { dir } => std::fs::create_dir_all(&dir)
                .and_then(|()| clap_mangen::generate_to(program, &dir))
                .at("write to", &dir)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
