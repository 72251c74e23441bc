use std::path::PathBuf;
use std::process::ExitCode;

use tempa::api::admin::TokenKind;
use tempa::config::{Config, Folder, Layout};
use tempa::disk::{self, Access, Replace};
use tempa::publish::wanted_packs;

use crate::archives;
use crate::failure::Failure;
use crate::machine::machine;
use crate::output::count;
use crate::plane::PlaneArgs;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write it. Files that Tempa does not read are left alone
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The version [default: the live one]
    #[arg(long, value_name = "N")]
    version: Option<u64>,
    /// Also copy the library packs that it turns on, for use offline
    #[arg(long)]
    vendor: bool,
    /// Replace and delete the config files there that differ
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    plane: PlaneArgs,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let (machine, here) = (machine()?, Folder::whatever_is_in(&self.dir, Layout::CONFIG)?);
        // Writing could follow a link out of the folder.
        if let Some(issue) = here.left_out().first() {
            return Err(Failure::new(format!("{}: {}", issue.at.file, issue.message), &issue.fix));
        }
        let connection = self.plane.connect_for(&machine, TokenKind::Config, &here)?;
        let (version, mut pulled) =
            archives::download(&connection, self.version)?.ok_or_else(|| {
                Failure::new(
                    "the tenant has no config yet",
                    "start one with `tempa-admin config init`",
                )
            })?;
        for id in wanted_packs(&Config::load(&pulled).0).into_keys() {
            // A copy that an earlier pull made is no change of anyone's.
            let pack = if self.vendor { archives::pack(&connection, &id)? } else { None };
            match pack.or_else(|| pulled.vendored(&id)).or_else(|| here.vendored(&id)) {
                Some(pack) => pulled.vendor(&id, pack),
                None if self.vendor => {
                    return Err(Failure::new(
                        format!("the library no longer offers {id}"),
                        "leave out `--vendor`; nothing was written",
                    ));
                }
                None => {}
            }
        }

        let differing: Vec<_> = here
            .files
            .iter()
            .filter(|(path, file)| {
                pulled.files.get(*path).is_none_or(|theirs| theirs.bytes != file.bytes)
            })
            .collect();
        if let Some((path, _)) = differing.first().filter(|_| !self.force) {
            let message = format!(
                "pulling would replace or delete {} here, such as {path}",
                count(differing.len(), "file")
            );
            return Err(Failure::new(
                message,
                "see them with `tempa-admin config diff`, then use `--force` or another folder; nothing was written",
            ));
        }
        differing
            .iter()
            .filter(|(path, _)| !pulled.files.contains_key(*path))
            .try_for_each(|(path, _)| disk::remove(&self.dir.join(path)))?;
        let fresh: Vec<_> = pulled
            .files
            .iter()
            .filter(|(path, file)| here.files.get(*path) != Some(file))
            .collect();
        for (path, file) in &fresh {
            let access = if file.executable { Access::Executable } else { Access::Shared };
            Replace { access, precious: false }.write(&self.dir.join(path), &file.bytes)?;
        }
        say!(
            "{} holds version {version}: {} written.",
            self.dir.display(),
            count(fresh.len(), "file")
        );
        Ok(ExitCode::SUCCESS)
    }
}
