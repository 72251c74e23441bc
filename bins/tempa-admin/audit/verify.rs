use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;
use tempa::audit::{self, Broken, Checkpoint, Expected, Verified};
use tempa::config::SourceFile;
use tempa::disk::AtPath;
use tempa::profile::PublicKey;

use crate::failure::Failure;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// An export in either format
    file: PathBuf,
    /// It must hold the chain from its first row
    #[arg(long)]
    strict: bool,
    /// It must start right after this row; it may be empty if the newest checkpoint is of that row
    #[arg(long, value_name = "SEQ", conflicts_with = "strict")]
    since: Option<u64>,
    /// The hash that its last row must have
    #[arg(long, value_name = "HASH", value_parser = hash)]
    head: Option<String>,
    /// Signed checkpoints that it must agree with, from `export --checkpoint`
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// A public key that checkpoints must be signed with; may be repeated
    #[arg(long, value_name = "PUBLIC", requires = "checkpoint")]
    key: Vec<PublicKey>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn hash(text: &str) -> Result<String, &'static str> {
    let is_hash = hex::decode(text.trim()).is_ok_and(|bytes| bytes.len() == 32);
    if is_hash { Ok(text.trim().to_lowercase()) } else { Err("a hash is 64 hex digits") }
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        // A file that cannot be read is no finding about the log, so it must not exit like one.
        let unreadable = |error| Failure::usage(error, "name the file that `audit export` wrote");
        let file = File::open(&self.file).at("read", &self.file).map_err(unreadable)?;
        let checkpoints = self
            .checkpoint
            .as_deref()
            .map(|path| self.checkpoints(path))
            .transpose()?
            .unwrap_or_default();
        let signers: BTreeSet<_> =
            checkpoints.iter().map(|checkpoint| checkpoint.key.to_string()).collect();
        let verified = audit::verify(
            file,
            Expected {
                strict: self.strict,
                since: self.since,
                head: self.head.clone(),
                checkpoints,
            },
        );
        if let Err(Broken::Io(error)) = verified {
            return Err(error).at("read", &self.file).map_err(unreadable);
        }
        match &verified {
            Ok(verified) if self.json => output::json(
                &json!({"intact": true, "chain": verified, "signed_with": signers, "signer_checked": !self.key.is_empty()}),
            ),
            Err(broken) if self.json => {
                output::json(&json!({"intact": false, "problem": broken.to_string()}))
            }
            Ok(Verified { tenant, first, last, head, checkpoint }) => {
                let vouched = match checkpoint {
                    Some(seq) if self.key.is_empty() => {
                        format!(" They agree with the checkpoints up to row {seq}.")
                    }
                    Some(seq) => format!(" A checkpoint vouches for all up to row {seq}."),
                    None => String::new(),
                };
                match first > last {
                    true => say!(
                        "It holds no rows, and the log of {tenant} ends at row {last}.\nHead: {head}"
                    ),
                    false => say!(
                        "Rows {first} to {last} of {tenant} are intact.{vouched}\nHead: {head}"
                    ),
                }
                for key in signers.iter().filter(|_| self.key.is_empty()) {
                    warn!(
                        "warning: the signer {key} was not checked. Unless you kept the checkpoints yourself, name the server's key with `--key`."
                    );
                }
            }
            Err(broken) => {
                let fix = "compare it with a fresh `tempa-admin audit export` that no other program has saved";
                return Err(Failure::new(
                    format!("{} is not intact: {broken}", self.file.display()),
                    fix,
                ));
            }
        }
        Ok(if verified.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn checkpoints(&self, path: &Path) -> Result<Vec<Checkpoint>, Failure> {
        let fix = "name the file that `audit export --checkpoint` wrote";
        let refused = |cause: String| {
            Failure::new(format!("{} cannot be used: {cause}", path.display()), fix)
        };
        let bytes =
            std::fs::read(path).at("read", path).map_err(|error| Failure::usage(error, fix))?;
        let text = SourceFile::decode("", &bytes).map_err(|issue| refused(issue.message))?.text;
        let all = serde_json::Deserializer::from_str(&text)
            .into_iter()
            .collect::<Result<Vec<Checkpoint>, _>>();
        let all = all.map_err(|error| refused(error.to_string()))?;
        for checkpoint @ Checkpoint { seq, key, .. } in &all {
            if !checkpoint.is_genuine() {
                return Err(refused(format!(
                    "the signature on the checkpoint of row {seq} does not match"
                )));
            } else if !self.key.is_empty() && !self.key.contains(key) {
                return Err(refused(format!(
                    "the checkpoint of row {seq} is signed with another key, {key}"
                )));
            }
        }
        if all.is_empty() { Err(refused("it holds no checkpoint".into())) } else { Ok(all) }
    }
}
