//! `tempa-admin plugins`.

use std::path::PathBuf;
use std::process::ExitCode;

use tempa::client::ClientError;
use tempa::config::check_name;
use tempa::disk::{self, Replace};
use tempa::harness::{self, plugins};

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
        let is_absolute = binary.starts_with('/')
            || matches!(binary.as_bytes(), [drive, b':', b'\\' | b'/', ..] if drive.is_ascii_alphabetic());
        // Harnesses fill in `${...}` in a plugin's files themselves.
        if !is_absolute
            || binary.contains(char::is_control)
            || binary.contains("${")
            || binary.ends_with(['/', '\\'])
        {
            return Err(Failure::usage(
                "`--tempa-path` is not the absolute path of a file",
                "give one such as /usr/local/bin/tempa, with no quotes or variables in it",
            ));
        }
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
