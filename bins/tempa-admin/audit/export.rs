use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;
use tempa::api::admin::{ExportQuery, TokenKind};
use tempa::audit::{CHECKPOINT_HEADER, Chain, Checkpoint, Expected, Format, Row};
use tempa::client::plane::Connection;
use tempa::disk::{self, Access, AtPath, RealPath};

use crate::failure::Failure;
use crate::machine::machine;
use crate::output::count;
use crate::plane::PlaneArgs;

const PAGE: u64 = 20_000;

#[derive(clap::Args)]
pub struct Args {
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

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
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
