//! `tempa-admin plugins`.

use std::path::PathBuf;
use std::process::ExitCode;

use tempa::client::ClientError;
use tempa::config::check_name;
use tempa::disk::{self, Replace};
use tempa::harness::{self, plugins};
use tempa::lockdown::pack;

use crate::failure::Failure;
use crate::output::count;

#[derive(clap::Args)]
pub struct Args {
    /// Where tempa is installed on developers' machines
    #[arg(long, value_name = "PATH")]
    tempa_path: String,
    /// The folder to write: a new or empty one, or one that this command wrote
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The marketplace's name, as in tempa@NAME
    #[arg(long, value_name = "NAME", default_value = "tempa", value_parser = |name: &str| check_name(name).map(|()| name.to_owned()))]
    marketplace: String,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let binary = &self.tempa_path;
        pack::check_program("--tempa-path", binary, None)?;
        pack::check_destination(&self.out, &crate::machine::machine()?)?;
        let is_empty =
            self.out.read_dir().map_or(!self.out.exists(), |mut entries| entries.next().is_none());
        if !is_empty
            && !disk::read(&self.out.join(plugins::README))?
                .is_some_and(|readme| readme.starts_with(plugins::README_TITLE.as_bytes()))
        {
            return Err(Failure::new(
                format!("{} holds other files", self.out.display()),
                "choose a new or empty folder; nothing was written",
            ));
        }

        let mut harnesses = Vec::new();
        for harness in harness::ALL {
            match harness.refuses_path(binary) {
                Some(cause) => {
                    warn!("warning: there is no plugin for {}: {cause}", harness.about().name)
                }
                None => harnesses.push(harness),
            }
        }
        for (path, text) in
            plugins::files(&harnesses, binary, &self.marketplace).map_err(ClientError::from)?
        {
            Replace::SHARED.write(&self.out.join(path), text.as_bytes())?;
        }
        say!(
            "Wrote {} to {}. Its {} says how to install each.",
            count(harnesses.len(), "plugin"),
            self.out.display(),
            plugins::README
        );
        Ok(ExitCode::SUCCESS)
    }
}
