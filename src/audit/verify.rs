//! Checks an export offline, in a fixed amount of memory.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::mpsc;

use serde::{Deserialize, Serialize};

use super::export::COLUMNS;
use super::{Checkpoint, Row, START};
use crate::spreadsheet::{self, from_cell};

const BLOCK: usize = 256 << 10;
/// No row of the server's comes near this.
const LONGEST_ROW: usize = 4 << 20;
const MAX_WORKERS: usize = 4;

#[derive(Debug, thiserror::Error)]
pub enum Broken {
    #[error("row {seq} {fault}")]
    Row { seq: u64, fault: String },
    #[error("the row after {after} cannot be read: {cause}")]
    Unreadable { after: u64, cause: String },
    #[error("{0}; a spreadsheet does that when it saves the file")]
    Resaved(String),
    #[error("{0}")]
    Whole(String),
    #[error("it cannot be read: {0}")]
    Io(#[from] io::Error),
}

/// What is known from elsewhere.
#[derive(Debug, Default)]
pub struct Expected {
    /// The chain must be there from its first row.
    pub strict: bool,
    /// The row that it must follow.
    pub since: Option<u64>,
    pub head: Option<String>,
    /// Genuine ones.
    pub checkpoints: Vec<Checkpoint>,
}

impl Expected {
    /// An empty export looks like one that was emptied, unless a checkpoint says that the log has not grown.
    fn nothing_new(&self) -> Result<Verified, Broken> {
        let newest = self.checkpoints.last().filter(|newest| {
            Some(newest.seq) == self.since
                && self.head.as_ref().is_none_or(|head| *head == newest.head)
        });
        let Checkpoint { tenant, seq, head, .. } =
            newest.cloned().ok_or_else(|| Broken::Whole("it holds no rows".into()))?;
        Ok(Verified {
            tenant,
            first: seq.saturating_add(1),
            last: seq,
            head,
            checkpoint: Some(seq),
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Verified {
    pub tenant: String,
    /// Above `last` if there are no rows.
    pub first: u64,
    pub last: u64,
    pub head: String,
    /// The last row that a checkpoint vouches for.
    pub checkpoint: Option<u64>,
}

/// What the chain needs of a row, once its own hash has been checked.
struct Link {
    seq: u64,
    prev: [u8; 64],
    hash: [u8; 64],
    is_intact: bool,
}

impl Link {
    fn of(row: &Row<impl AsRef<str>>, scratch: &mut Vec<u8>) -> Self {
        let mut hash = [0; 64];
        data_encoding::HEXLOWER.encode_mut(&row.digest(scratch).0, &mut hash);
        let prev = row.prev.as_ref().as_bytes().try_into().unwrap_or([0; 64]);
        Self { seq: row.seq, prev, hash, is_intact: hash == row.hash.as_ref().as_bytes() }
    }
}

/// Takes rows in order, and objects to the first that is wrong.
pub struct Chain<'a> {
    expected: &'a Expected,
    tenant: Option<String>,
    first: u64,
    last: Option<Link>,
    checkpoint: Option<u64>,
}

impl<'a> Chain<'a> {
    pub fn new(expected: &'a Expected) -> Self {
        Self { expected, tenant: None, first: 0, last: None, checkpoint: None }
    }

    pub fn add(&mut self, row: &Row<impl AsRef<str>>, scratch: &mut Vec<u8>) -> Result<(), Broken> {
        self.tenant.get_or_insert_with(|| row.tenant.as_ref().to_owned());
        self.link(Link::of(row, scratch))
    }

    fn last_seq(&self) -> u64 {
        self.last.as_ref().map_or(0, |last| last.seq)
    }

    fn link(&mut self, link: Link) -> Result<(), Broken> {
        let fault = match &self.last {
            _ if !link.is_intact => Some("was changed: its hash does not match its content".into()),
            Some(last) if link.seq <= last.seq => {
                Some(format!("is repeated or moved: it comes after row {}", last.seq))
            }
            Some(last) if link.seq - 1 > last.seq => {
                let fault =
                    format!("is missing or moved: row {} comes after row {}", link.seq, last.seq);
                return Err(Broken::Row { seq: last.seq + 1, fault });
            }
            Some(last) if link.prev != last.hash => {
                Some("does not link to the row before it: one of them was replaced".into())
            }
            None if link.seq == 0 || (link.seq == 1) != (link.prev == START.as_bytes()) => {
                Some("is not a valid start".into())
            }
            None if self.expected.strict && link.seq != 1 => {
                Some("is the first, so the chain's start is missing".into())
            }
            None => self.expected.since.filter(|since| *since != link.seq - 1).map(|since| {
                format!("is the first, but the export should start after row {since}")
            }),
            _ => None,
        };
        fault.map_or(Ok(()), |fault| Err(Broken::Row { seq: link.seq, fault }))?;
        if self.last.is_none() {
            self.first = link.seq;
            self.compare_checkpoints(link.seq - 1, &link.prev)?;
        }
        self.compare_checkpoints(link.seq, &link.hash)?;
        self.last = Some(link);
        Ok(())
    }

    fn compare_checkpoints(&mut self, seq: u64, hash: &[u8]) -> Result<(), Broken> {
        let all = &self.expected.checkpoints;
        let from = all.partition_point(|checkpoint| checkpoint.seq < seq);
        for checkpoint in all[from..].iter().take_while(|checkpoint| checkpoint.seq == seq) {
            if self.tenant.as_ref() != Some(&checkpoint.tenant) {
                return Err(Broken::Whole(format!(
                    "the checkpoint is of the tenant {}",
                    checkpoint.tenant
                )));
            }
            if checkpoint.head.as_bytes() != hash {
                let fault = format!(
                    "differs from the checkpoint of {}: it or one before it was rewritten",
                    checkpoint.time
                );
                return Err(Broken::Row { seq, fault });
            }
            self.checkpoint = Some(seq);
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Verified, Broken> {
        let whole = |message: String| Err(Broken::Whole(message));
        let Some(last) = self.last else { return self.expected.nothing_new() };
        let (head, Expected { checkpoints, .. }) =
            (String::from_utf8_lossy(&last.hash).into_owned(), self.expected);
        if self.expected.head.as_ref().is_some_and(|expected| *expected != head) {
            return whole(format!(
                "its last row, {}, is not the given head: its end was cut, or it is another export",
                last.seq
            ));
        }
        match checkpoints.last() {
            Some(newest) if newest.seq > last.seq => whole(format!(
                "it ends at row {}, but a checkpoint shows row {}: its end was cut, or it is an older export",
                last.seq, newest.seq
            )),
            Some(_) if self.checkpoint.is_none() => {
                whole(format!("it starts at row {}, after every checkpoint", self.first))
            }
            _ => Ok(Verified {
                tenant: self.tenant.unwrap_or_default(),
                first: self.first,
                last: last.seq,
                head,
                checkpoint: self.checkpoint,
            }),
        }
    }
}

/// JSON lines or CSV, with or without a byte order mark.
pub fn verify(export: impl Read, mut expected: Expected) -> Result<Verified, Broken> {
    expected.checkpoints.sort_by_key(|checkpoint| checkpoint.seq);
    let text = spreadsheet::decoded(export);
    let (mut text, mut chain) = (BufReader::with_capacity(BLOCK, text), Chain::new(&expected));
    // The decoder hands over the bytes that it looked at on their own.
    let mut start = Vec::new();
    text.by_ref().take(8).read_to_end(&mut start)?;
    let name = start.iter().position(|byte| *byte != b'"').map_or(&[][..], |from| &start[from..]);
    let delimiter =
        name.strip_prefix(b"seq").and_then(|rest| rest.iter().find(|byte| **byte != b'"'));
    match delimiter.copied() {
        Some(delimiter) => read_csv(start.as_slice().chain(text), delimiter, &mut chain)?,
        None if start.trim_ascii_start().first().is_some_and(|byte| *byte != b'{') => {
            return Err(Broken::Whole(format!(
                "it starts with neither a JSON object nor the heading row {}; if a spreadsheet saved it, a row was added above or a column was moved or renamed",
                COLUMNS.join(",")
            )));
        }
        None => read_lines(start.as_slice().chain(text), &mut chain)?,
    }
    chain.finish()
}

fn read_csv(text: impl Read, delimiter: u8, chain: &mut Chain<'_>) -> Result<(), Broken> {
    let mut table =
        csv::ReaderBuilder::new().delimiter(delimiter).buffer_capacity(BLOCK).from_reader(text);
    if !table.headers().is_ok_and(|names| *names == COLUMNS[..]) {
        return Err(Broken::Resaved(format!("its columns are not {}", COLUMNS.join(", "))));
    }
    let (mut cells, mut scratch) = (csv::StringRecord::new(), Vec::new());
    loop {
        let after = chain.last_seq();
        match table.read_record(&mut cells) {
            Ok(true) if cells.iter().all(str::is_empty) => continue,
            Ok(true) => {}
            Ok(false) => return Ok(()),
            Err(error) if matches!(error.kind(), csv::ErrorKind::Utf8 { .. }) => {
                return Err(Broken::Resaved(format!("the row after {after} is no longer UTF-8")));
            }
            Err(error) => return Err(Broken::Unreadable { after, cause: error.to_string() }),
        }
        let seq = cells[0]
            .parse()
            .map_err(|_| Broken::Resaved(format!("the seq after {after} is not a plain number")))?;
        let [time, tenant, actor, action, target, details, prev, hash] =
            std::array::from_fn(|index| from_cell(&cells[index + 1]));
        let row = Row { seq, time, tenant, actor, action, target, details, prev, hash };
        chain.add(&row, &mut scratch).map_err(|broken| {
            let is_rewritten = !(time.contains('T') && time.ends_with('Z'))
                || prev.len() != START.len()
                || cells
                    .iter()
                    .skip(1)
                    .any(|cell| cell.starts_with(['#', '=']) || cell.parse::<f64>().is_ok());
            let lost_letters =
                [actor, target, details].iter().any(|text| text.contains(['?', '\u{fffd}']));
            match broken {
                Broken::Row { .. } if is_rewritten => Broken::Resaved(format!(
                    "{broken}, and a date, number or formula in it was rewritten"
                )),
                Broken::Row { .. } if lost_letters => Broken::Resaved(format!(
                    "{broken}, and it may have lost letters to another encoding"
                )),
                other => other,
            }
        })?;
    }
}

/// Borrows from the line where it can, which `Cow` alone does only as a direct field.
#[derive(Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

impl AsRef<str> for Borrowed<'_> {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

/// A block's links, with its first row's tenant and why it was not read to its end.
type Parsed = (Vec<Link>, Option<String>, Option<String>);

fn parse_block(block: &[u8]) -> Parsed {
    let (mut links, mut tenant, mut scratch) = (Vec::new(), None, Vec::new());
    let valid = block.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let text =
        if valid.len() == block.len() { valid } else { &valid[..valid.rfind('\n').unwrap_or(0)] };
    for row in serde_json::Deserializer::from_str(text).into_iter::<Row<Borrowed<'_>>>() {
        match row {
            Ok(row) => {
                tenant.get_or_insert_with(|| row.tenant.as_ref().to_owned());
                links.push(Link::of(&row, &mut scratch));
            }
            // The line that it names would count from this block's start.
            Err(error) => {
                return (
                    links,
                    tenant,
                    error.to_string().split(" at line ").next().map(str::to_owned),
                );
            }
        }
    }
    (links, tenant, (valid.len() < block.len()).then(|| "it is not UTF-8".into()))
}

/// Parsing costs more than hashing, so blocks of whole lines go round the cores.
fn read_lines(mut text: impl BufRead, chain: &mut Chain<'_>) -> Result<(), Broken> {
    let count = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS);
    std::thread::scope(|threads| {
        let worker = |_| {
            let ((give, blocks), (done, results)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
            threads.spawn(move || {
                blocks.into_iter().try_for_each(|block| done.send((parse_block(&block), block)))
            });
            (give, results)
        };
        let workers: Vec<_> = (0..count).map(worker).collect();
        let (mut given, mut taken, mut spare) = (0, 0, Vec::new());
        loop {
            let mut block: Vec<u8> =
                spare.pop().unwrap_or_else(|| Vec::with_capacity(BLOCK + 4096));
            block.clear();
            text.by_ref().take(BLOCK as u64).read_to_end(&mut block)?;
            text.by_ref().take(LONGEST_ROW as u64).read_until(b'\n', &mut block)?;
            let is_end = block.is_empty();
            if !is_end && workers[given % count].0.send(block).is_ok() {
                given += 1;
            }
            while taken < given && (is_end || given - taken > 3 * count) {
                let ((links, tenant, unreadable), block) =
                    workers[taken % count].1.recv().map_err(io::Error::other)?;
                taken += 1;
                spare.push(block);
                chain.tenant = chain.tenant.take().or(tenant);
                links.into_iter().try_for_each(|link| chain.link(link))?;
                unreadable.map_or(Ok(()), |cause| {
                    Err(Broken::Unreadable { after: chain.last_seq(), cause })
                })?;
            }
            if is_end {
                return Ok(());
            }
        }
    })
}
