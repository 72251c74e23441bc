//! `tempa fetch`: the detached process that a hook starts to get a profile.

use std::process::ExitCode;

use tempa::client::plane::background;
use tempa::config::RepoKey;

use crate::failure::Failure;
use crate::machine;

#[derive(clap::Args)]
pub struct Args {
    /// The repo's key
    repo: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        close_inherited_files();
        let repo = self.repo.and_then(|key| serde_json::from_value::<RepoKey>(key.into()).ok());
        background::run(&machine::machine()?, repo.as_ref())?;
        Ok(ExitCode::SUCCESS)
    }
}

/// A harness waits until every pipe that it gave the hook is closed, not only the standard three.
pub fn close_inherited_files() {
    #[cfg(unix)]
    {
        let names = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
        let open: Vec<i32> =
            names.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
            #[expect(unsafe_code, reason = "nothing owns an inherited descriptor")]
            // SAFETY: this process has one thread, and has no file of its own open.
            unsafe {
                libc::close(descriptor)
            };
        }
    }
}
