//! Checks an export offline, in a fixed amount of memory.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::mpsc;

use serde::Deserialize;

use super::chain::{Broken, Chain, Expected, Link, Verified};
use super::export::COLUMNS;
use super::{Row, START};
use crate::spreadsheet::{self, from_cell};

const BLOCK: usize = 256 << 10;
/// No row of the server's comes near this.
const LONGEST_ROW: usize = 4 << 20;
const MAX_WORKERS: usize = 4;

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
