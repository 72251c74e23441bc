use std::path::PathBuf;
use std::process::ExitCode;

use tempa::config::starter;

use crate::failure::Failure;
use crate::output::count;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to fill; no file in it is ever replaced
    dir: PathBuf,
    /// Your company's id
    #[arg(long, value_name = "ID", default_value = starter::DEFAULT_TENANT)]
    tenant: String,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let files = starter::write(&self.dir, &self.tenant)?;
        say!(
            "Wrote the starter config for {} to {} ({}).",
            self.tenant,
            self.dir.display(),
            count(files, "file")
        );
        say!(
            "Next: edit tenant.yaml, check it with `tempa-admin config validate DIR`, and try it with `tempa init --config DIR`."
        );
        Ok(ExitCode::SUCCESS)
    }
}
