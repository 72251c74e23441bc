//! Follows a chain row by row, and compares it with what is known from elsewhere.

use std::io;

use serde::Serialize;

use super::{Checkpoint, Row, START};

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
pub(super) struct Link {
    seq: u64,
    prev: [u8; 64],
    hash: [u8; 64],
    is_intact: bool,
}

impl Link {
    pub(super) fn of(row: &Row<impl AsRef<str>>, scratch: &mut Vec<u8>) -> Self {
        let mut hash = [0; 64];
        data_encoding::HEXLOWER.encode_mut(&row.digest(scratch).0, &mut hash);
        let prev = row.prev.as_ref().as_bytes().try_into().unwrap_or([0; 64]);
        Self { seq: row.seq, prev, hash, is_intact: hash == row.hash.as_ref().as_bytes() }
    }
}

/// Takes rows in order, and objects to the first that is wrong.
pub struct Chain<'a> {
    expected: &'a Expected,
    pub(super) tenant: Option<String>,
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

    pub(super) fn last_seq(&self) -> u64 {
        self.last.as_ref().map_or(0, |last| last.seq)
    }

    pub(super) fn link(&mut self, link: Link) -> Result<(), Broken> {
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

    pub(super) fn finish(self) -> Result<Verified, Broken> {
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
