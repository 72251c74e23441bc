use std::path::PathBuf;
use std::process::ExitCode;

use jiff::Timestamp;
use tempa::config::parse_duration;
use tempa::disk::Replace;
use tempa::profile::{Claims, SigningKey, is_bundle};
use tempa::publish::BUNDLE_ISSUER;

use crate::failure::Failure;
use crate::folder::FolderArg;
use crate::output::count;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    folder: FolderArg,
    /// The private key from `tempa-admin keys generate`
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// Where to write the bundle
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Let it expire after this long, such as 30d; by default it never does
    #[arg(long, value_name = "TIME", value_parser = |text: &str| parse_duration(text).ok_or("write a number and a unit, such as 12h or 30d"))]
    expires_in: Option<u64>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let key = SigningKey::load(&self.key)?;
        // One slip of the keyboard must not cost the signing key.
        if tempa::disk::read(&self.out)?.is_some_and(|old| !old.is_empty() && !is_bundle(&old)) {
            return Err(Failure::new(
                format!("{} exists and is not a bundle", self.out.display()),
                "choose another `--out`, or delete that file",
            ));
        }
        let checked = self.folder.check()?;
        let expires_at = self
            .expires_in
            .map(|seconds| Timestamp::now().as_second().saturating_add_unsigned(seconds));
        let bundle = checked.bundle(
            Claims { issuer: BUNDLE_ISSUER.into(), expires_at, ..Claims::default() },
            &key,
        )?;
        Replace::SHARED.write(&self.out, &bundle)?;
        checked.issues.iter().for_each(|issue| warn!("{issue}"));
        let (tenant, repos) = (&checked.config.tenant, count(checked.config.repos().len(), "repo"));
        say!(
            "Wrote the bundle of {tenant} to {} ({repos}, {}).\nPublic key: {}",
            self.out.display(),
            count(bundle.len(), "byte"),
            key.public()
        );
        Ok(ExitCode::SUCCESS)
    }
}
