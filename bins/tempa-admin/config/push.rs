use std::process::ExitCode;

use tempa::api::admin::TokenKind;
use tempa::api::config::{PushOutcome, PushQuery, Pushed};
use tempa::config::Layout;
use tempa::git::CommandError;
use tempa::publish::Checked;

use crate::archives;
use crate::failure::Failure;
use crate::folder::FolderArg;
use crate::machine::machine;
use crate::output::{self, count};
use crate::plane::PlaneArgs;

const TITLE_LENGTH: usize = 200;
const UNCOMMITTED: &str = " (with uncommitted changes)";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    folder: FolderArg,
    /// Stop at a draft, to publish later
    #[arg(long)]
    draft: bool,
    /// Give it to this percentage of the devices [default: that of the rollout under way, or else 100]
    #[arg(long, value_name = "PERCENT", value_parser = super::rollout::percent)]
    rollout: Option<u8>,
    /// What the history calls this version [default: the commit's subject]
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    /// Refuse unless this version is the live one, or during a rollout the candidate; 0 for none
    #[arg(long, value_name = "VERSION")]
    base: Option<u64>,
    /// Publish even from a commit that is older than the live one
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    plane: PlaneArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let (folder, machine) = (self.folder.read()?, machine()?);
        // A link or a misnamed file would not travel, so only this side can object to it.
        if !folder.left_out().is_empty() {
            Checked::new(&folder).require_valid()?;
        }
        let query = self.query().map_err(|error| {
            Failure::new(
                format!("the commit cannot be recorded: {error}"),
                "make `git log` and `git status` work here, or push an archive of the folder",
            )
        })?;
        let connection = self.plane.connect_for(&machine, TokenKind::Config, &folder)?;
        print(
            &archives::upload(&connection, "/v1/config/uploads", &query, &folder)?.json()?,
            self.json,
        );
        Ok(ExitCode::SUCCESS)
    }

    fn query(&self) -> Result<PushQuery, CommandError> {
        let (mut query, mut title, mut mark) = (PushQuery::default(), self.title.clone(), "");
        if let Some((repo, dir)) = self.folder.in_repo()
            && let Some((commit, subject)) = repo.head_with(&dir)?
        {
            // The commit is still sent, so that edits to an old checkout do not undo newer work.
            let edited = repo.uncommitted(&dir, Layout::CONFIG)?;
            if let Some(path) = edited.first() {
                let (commit, files) = (commit.short(), count(edited.len(), "file"));
                warn!("warning: this differs from the commit {commit} in {files}, such as {path}");
                mark = UNCOMMITTED;
            }
            (query, title) = (PushQuery::at(Some(commit)), title.or(Some(subject)));
        }
        query.title = title.map(|title| {
            let line = title.replace(char::is_control, " ");
            line.chars().take(TITLE_LENGTH - mark.len()).chain(mark.chars()).collect()
        });
        (query.draft, query.base, query.force) = (self.draft, self.base, self.force);
        query.rollout = self.rollout;
        Ok(query)
    }
}

pub fn print(pushed: &Pushed, as_json: bool) {
    if as_json {
        return output::json(pushed);
    }
    pushed.warnings.iter().for_each(|issue| warn!("{issue}"));
    let tenant = &pushed.tenant;
    match &pushed.outcome {
        PushOutcome::Published { version } => say!("Published version {version} of {tenant}."),
        PushOutcome::Unchanged { version } => {
            say!("Version {version} of {tenant} is live, and is the same.")
        }
        PushOutcome::Staged { version, percent, live_version } => say!(
            "Version {version} of {tenant} goes to {percent}% of the devices. The others keep version {live_version}.\n\
            Widen it with `tempa-admin config rollout set PERCENT`, or withdraw it with `rollout abort`."
        ),
        PushOutcome::Withdrawn { version, live_version } => say!(
            "Version {version} of {tenant} is withdrawn, and every device gets version {live_version}."
        ),
        PushOutcome::Draft { id, needs_owner, review_url } => {
            let why = if *needs_owner {
                " It changes `groups`, which grants roles, so it is not live yet."
            } else {
                ""
            };
            say!("Made the draft {id} of {tenant}.{why}\nAn owner can publish it at {review_url}");
        }
    }
}
