mod report;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tempa::api::admin::TokenKind;
use tempa::config::{Folder, Layout, SourceFile};
use tempa::publish::Checked;
use tempa::publish::diff::{self, Diff, Recorded};

use self::report::Report;
use crate::archives;
use crate::failure::Failure;
use crate::findings::{self, Finding, Format, FormatArgs};
use crate::folder::FolderArg;
use crate::machine::machine;
use crate::output::count;
use crate::plane::PlaneArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    folder: FolderArg,
    /// Compare with this folder, archive or git revision, and not with the live version
    #[arg(long, value_name = "DIR|GIT-REF")]
    against: Option<String>,
    /// Decide the calls in this output of `tempa log --json` under both versions
    #[arg(long, value_name = "FILE")]
    replay: Option<PathBuf>,
    #[command(flatten)]
    plane: PlaneArgs,
    #[command(flatten)]
    format: FormatArgs,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let (files, calls) =
            (self.folder.read()?, self.replay.as_deref().map(recorded).transpose()?);
        let (against, old_files, old, new) = match &self.against {
            Some(against) => {
                let old_files = self.local_version(against)?;
                let (old, new) = (Checked::new(&old_files), Checked::new(&files));
                (against.clone(), old_files, old, new)
            }
            None => {
                let machine = machine()?;
                let connection = self.plane.connect_for(&machine, TokenKind::Config, &files)?;
                let live = archives::download(&connection, None)?
                    .map(|(version, files)| (format!("version {version}"), files));
                let (against, old_files) =
                    live.unwrap_or_else(|| ("an empty config".into(), Folder::default()));
                let check =
                    |files| Checked::with_library(files, |id| archives::pack(&connection, id));
                let (old, mut new) = (check(&old_files)?, check(&files)?);
                new.issues
                    .extend(old_files.tenant().and_then(|tenant| new.config.check_tenant(&tenant)));
                (against, old_files, old, new)
            }
        };
        let (format, prefix) = (self.format.chosen(), self.folder.prefix());
        if let Err(invalid) = new.require_valid() {
            if !matches!(format, Format::Text | Format::Json) {
                findings::print(
                    format,
                    &prefix,
                    &Vec::from_iter(new.issues.iter().map(Finding::of)),
                    "The config is not valid.",
                );
            }
            return Err(invalid.into());
        }
        let is_first = old_files.files.is_empty();
        let is_broken = !is_first && old.require_valid().is_err();
        if is_broken && calls.is_some() {
            return Err(Failure::new(
                format!("{against} is not valid, so nothing can be replayed under it"),
                "leave out `--replay`",
            ));
        }
        let caveat = match (is_first, is_broken) {
            (true, _) => Some("There is no earlier config to compare with."),
            (_, true) => Some(
                "The earlier config is not valid, so what cannot be read in it is not compared.",
            ),
            _ => None,
        };
        new.issues.iter().for_each(|issue| warn!("{issue}"));
        let now = jiff::Timestamp::now().as_second();
        let replayed = calls.map(|calls| {
            Ok::<_, Failure>((
                calls.len(),
                diff::replay(calls, (!is_first).then_some(&old), &new, now)?,
            ))
        });
        let diff = Diff::between((&old_files, &old), (&files, &new));
        Report { against, caveat, diff, replayed: replayed.transpose()? }.print(format, &prefix);
        Ok(ExitCode::SUCCESS)
    }

    /// Empty if the config did not exist at that revision.
    fn local_version(&self, against: &str) -> Result<Folder, Failure> {
        let (path, layout) = (Path::new(against), Layout::CONFIG);
        let committed =
            self.folder.in_repo().map(|(repo, dir)| repo.folder_at(against, &dir, layout));
        // The revision comes first, since a pull request could add a folder of that name.
        match committed {
            Some(Ok(folder)) => Ok(folder),
            _ if path.exists() => Ok(Folder::open(path, layout)?),
            _ => Err(Failure::usage(
                format!("`{against}` is neither a config folder nor a revision of this one's repo"),
                "check the name; in a pipeline, fetch the base branch first",
            )),
        }
    }
}

fn recorded(file: &Path) -> Result<Vec<Recorded>, Failure> {
    let unusable = |cause: String| {
        Failure::usage(
            format!("{} cannot be replayed: {cause}", file.display()),
            "write it with `tempa log --json`",
        )
    };
    let bytes = std::fs::read(file).map_err(|error| unusable(error.to_string()))?;
    let text = SourceFile::decode("", &bytes).map_err(|issue| unusable(issue.message))?.text;
    let calls: Result<Vec<Recorded>, _> =
        serde_json::Deserializer::from_str(&text).into_iter().collect();
    let (calls, others): (Vec<_>, Vec<_>) = calls
        .map_err(|error| unusable(error.to_string()))?
        .into_iter()
        .partition(|call| call.tool().is_some());
    if let Some(other) = others.first() {
        warn!(
            "warning: the replay leaves out {} of a kind that it cannot decide, such as `{}`",
            count(others.len(), "call"),
            other.kind
        );
    }
    Ok(calls)
}
