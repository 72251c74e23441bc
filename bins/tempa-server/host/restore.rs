//! `tempa-server restore`.

use std::path::PathBuf;

use serde_json::json;

use crate::failure::Failure;
use crate::store::backup::{Backup, Options, Report, Target};
use crate::store::{Db, HOST};
use crate::{output, prompt, storage};

const NAMES_SHOWN: usize = 5;
const UNKNOWN_LOSS: &str = "\
Everything after that time is lost, revocations and key rotations included, as are sign-in links and browser sessions.
  Revoke devices and tokens and remove members again; a newer export of the audit log lists them.
  Push each config again, and abort any rollout that had been withdrawn.
  Devices that were added since must log in or enrol again.
  If keys were rotated since, rotate again. Devices that saw the restored key retired need `tempa login`.";

#[derive(clap::Args)]
pub struct Args {
    /// A file that `backup` wrote
    file: PathBuf,
    /// Check the file, say what would be kept and lost, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Go ahead even if newer data is lost
    #[arg(long)]
    yes: bool,
    /// Replace the events and totals that devices reported too, which holds up writes for longer
    #[arg(long)]
    replace_events: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) async fn run(self, storage: &storage::Args) -> Result<(), Failure> {
        let backup = Backup::open(&self.file)?.upgraded().await?;
        let db = if storage.has_database()? {
            storage.database(false).await?
        } else {
            // Nothing is created for a restore that will not happen.
            storage.lacks_secret(&backup.header.secret)?;
            if self.dry_run { Db::in_memory().await? } else { storage.database(true).await? }
        };
        let done = self.restore(&db, &backup, storage).await;
        db.close().await;
        done
    }

    async fn restore(
        &self,
        db: &Db,
        backup: &Backup,
        storage: &storage::Args,
    ) -> Result<(), Failure> {
        let target = db.target_for(backup).await?;
        let lacks_secret = storage.lacks_secret(&backup.header.secret)?;
        let options = Options { replaces_events: self.replace_events, is_rehearsal: false };
        let mut may_lose = self.yes;
        // Rehearsed apart, so that no lock is held while a person reads.
        if self.dry_run || (!may_lose && target == Target::SameInstallation) {
            let rehearsal = db.restore(backup, Options { is_rehearsal: true, ..options }, HOST);
            let report = rehearsal.await?.roll_back().await?;
            if self.dry_run || !report.lost.is_empty() {
                self.print(&report, false);
                if self.dry_run {
                    return Ok(());
                }
                may_lose = !self.json && prompt::is_interactive() && prompt::confirm("Restore it?");
                if !may_lose {
                    return Err(not_agreed());
                }
            }
        }

        let pending = db.restore(backup, options, HOST).await?;
        if !may_lose && !pending.report.lost.is_empty() {
            self.print(&pending.roll_back().await?, false);
            return Err(not_agreed());
        }
        // Before the commit, since the database is of no use without it.
        let secret =
            lacks_secret.then(|| storage.write_secret(&backup.header.secret)).transpose()?;
        self.print(&pending.commit().await?, true);
        if let Some(path) = secret.filter(|_| !self.json) {
            say!("Wrote the secret to {}. Every replica needs the same.", path.display());
        }
        if lacks_secret && target == Target::Unused {
            warn!("Restart any server that runs on this database: it still has another secret.");
        }
        Ok(())
    }

    fn print(&self, report: &Report, is_done: bool) {
        let is_loss_known = report.target == Target::SameInstallation;
        if self.json {
            let mut fields = json!(report);
            fields["restored"] = is_done.into();
            fields["warning"] = json!((!is_loss_known).then_some(UNKNOWN_LOSS));
            return output::json(&fields);
        }
        let [restored, kept, lost] = match is_done {
            true => ["Restored", "Kept", "Lost"],
            false => ["Would restore", "Would keep", "Would lose"],
        };
        say!("{restored} the backup of {}.", report.backup_time);
        if !is_loss_known {
            return say!("{UNKNOWN_LOSS}");
        }
        for (heading, findings) in [(kept, &report.kept), (lost, &report.lost)] {
            say!("{heading}{}", if findings.is_empty() { ": nothing newer" } else { ":" });
            for finding in findings {
                let mut line = format!("  {}", finding.what);
                if finding.count > 0 {
                    line += &format!(": {}", finding.count);
                }
                if !finding.names.is_empty() {
                    let (shown, rest) =
                        finding.names.split_at(finding.names.len().min(NAMES_SHOWN));
                    let more = if rest.is_empty() { "" } else { ", ..." };
                    line += &format!(" ({}{more})", shown.join(", "));
                }
                say!("{line}");
            }
        }
        if is_done {
            say!("Running servers need no restart. Devices take the config at their next sync.");
        }
    }
}

fn not_agreed() -> Failure {
    Failure::new(
        "the restore would lose newer data, so nothing was changed",
        "save that with `tempa-server backup`, then run this again with `--yes`",
    )
}
