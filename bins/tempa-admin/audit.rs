//! `tempa-admin audit`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;
use tempa::api::admin::{ExportQuery, TokenKind};
use tempa::audit::{
    self, Broken, CHECKPOINT_HEADER, Chain, Checkpoint, Expected, Format, Row, Verified,
};
use tempa::client::plane::Connection;
use tempa::config::SourceFile;
use tempa::disk::{self, Access, AtPath, RealPath};
use tempa::profile::PublicKey;

use crate::failure::Failure;
use crate::machine::machine;
use crate::output::{self, count};
use crate::plane::PlaneArgs;

const PAGE: u64 = 20_000;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the audit log, with TEMPA_AUDIT_TOKEN
    Export(Export),
    /// Check an export, offline; exit 0 if it is intact and 1 if not
    Verify(Verify),
}

impl Command {
    pub fn run(self) -> Result<ExitCode, Failure> {
        match self {
            Self::Export(args) => args.run(),
            Self::Verify(args) => args.run(),
        }
    }
}

#[derive(clap::Args)]
pub struct Export {
    /// jsonl or csv
    #[arg(long, default_value = "jsonl")]
    format: Format,
    /// Only the rows after this one
    #[arg(long, value_name = "SEQ", default_value = "0")]
    since: u64,
    /// Write this file, whole or not at all [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Add the signed checkpoint of its last row to this file; keep that away from the server
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    #[command(flatten)]
    plane: PlaneArgs,
}

impl Export {
    fn run(self) -> Result<ExitCode, Failure> {
        let real = |path: &Option<PathBuf>| {
            let path = path.as_ref()?;
            path.real().or_else(|_| std::path::absolute(path)).ok()
        };
        if real(&self.out).is_some_and(|out| Some(out) == real(&self.checkpoint)) {
            return Err(Failure::usage(
                "the export would replace the checkpoints",
                "give `--out` and `--checkpoint` a file each",
            ));
        }
        let has_rows = |out: &&PathBuf| {
            out.metadata().is_ok_and(|found| found.len() > self.format.heading().len() as u64)
        };
        if let Some(out) = self.out.as_ref().filter(|_| self.since > 0).filter(has_rows) {
            return Err(Failure::usage(
                format!(
                    "{} would lose its rows, since only those after {} would replace them",
                    out.display(),
                    self.since
                ),
                "name a new file, or delete that one first",
            ));
        }
        let machine = machine()?;
        let is_operator = machine.token(TokenKind::Audit).is_none()
            && machine.token(TokenKind::Operator).is_some();
        let connection = self
            .plane
            .connect(&machine, if is_operator { TokenKind::Operator } else { TokenKind::Audit })?;
        let checkpoint = match &self.out {
            None => self.copy(&connection, &mut std::io::stdout().lock(), "the output".as_ref())?,
            Some(out) => {
                let partial = disk::sibling(out, "partial");
                let mut file = disk::options(Access::Private)
                    .write(true)
                    .create(true)
                    .truncate(true)
                    .open(&partial)
                    .at("write", out)?;
                let copied = self.copy(&connection, &mut file, out);
                let done = copied.and_then(|last| {
                    Ok(file
                        .sync_data()
                        .and_then(|()| std::fs::rename(&partial, out))
                        .at("write", out)
                        .map(|()| last)?)
                });
                disk::remove(&partial)?;
                done?
            }
        };
        if let Some(path) = &self.checkpoint {
            let mut file = disk::options(Access::Shared)
                .append(true)
                .create(true)
                .open(path)
                .at("write", path)?;
            file.write_all(format!("{}\n", json!(checkpoint)).as_bytes()).at("write", path)?;
        }
        let Checkpoint { seq, head, .. } = checkpoint;
        warn!(
            "Exported {}, up to row {seq}. Head: {head}",
            count((seq - self.since) as usize, "row")
        );
        Ok(ExitCode::SUCCESS)
    }

    /// A broken chain is exported all the same, since it is the evidence.
    fn copy(
        &self,
        connection: &Connection<'_>,
        to: &mut impl Write,
        name: &Path,
    ) -> Result<Checkpoint, Failure> {
        let (expected, mut scratch, mut since) = (Expected::default(), Vec::new(), self.since);
        let (mut chain, mut broken, mut heading) =
            (Chain::new(&expected), None, self.format.heading());
        loop {
            let query = ExportQuery { format: Format::Jsonl, since, limit: Some(PAGE) };
            let answer =
                connection.send(|http| http.get("/v1/tenant/audit/export").query(&query))?;
            let unexpected = |error: serde_json::Error| connection.http().unexpected(error);
            let rows: Vec<Row> = serde_json::Deserializer::from_slice(&answer.body)
                .into_iter()
                .collect::<Result<_, _>>()
                .map_err(unexpected)?;
            let checkpoint: Checkpoint =
                serde_json::from_str(answer.header(CHECKPOINT_HEADER).unwrap_or_default())
                    .map_err(unexpected)?;
            if rows.last().map_or(since, |last| last.seq) != checkpoint.seq
                || checkpoint.seq < since
            {
                return Err(connection.http().unexpected("its export is cut off").into());
            }
            broken =
                broken.or_else(|| rows.iter().find_map(|row| chain.add(row, &mut scratch).err()));
            self.format
                .write(&rows)
                .and_then(|text| to.write_all(&[std::mem::take(&mut heading), text].concat()))
                .at("write", name)?;
            if checkpoint.seq - since < PAGE {
                broken.iter().for_each(|broken| warn!("warning: the log is broken: {broken}"));
                return Ok(checkpoint);
            }
            since = checkpoint.seq;
        }
    }
}

#[derive(clap::Args)]
pub struct Verify {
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

impl Verify {
    fn run(self) -> Result<ExitCode, Failure> {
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
