//! This machine's recent decisions: two JSON Lines files of bounded size, with secrets masked.

use std::collections::HashMap;
use std::io::{Seek, Write};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::report::{Report, Reports};
use super::{Workspace, mask};
use crate::config::{Decision, RepoKey};
use crate::decide::{ToolCall, Verdict};
use crate::disk::{self, AtPath, DiskError, Replace};
use crate::machine::Machine;
use crate::version::Version;

const MAX_FILE_BYTES: u64 = 2 << 20;
const MAX_TEXT_BYTES: usize = 4096;
const MAX_RULES: usize = 16;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    version: Version<1>,
    pub time: Timestamp,
    pub harness: String,
    pub repo: Option<RepoKey>,
    pub cwd: String,
    /// shell, read, write, fetch, mcp or other.
    pub kind: String,
    pub tool: String,
    /// The command, or what the tool was called on.
    pub command: String,
    pub decision: Decision,
    /// What the decision would have been without observe mode, where that is stricter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<Decision>,
    pub rules: Vec<String>,
    pub reason: String,
    /// The id under which an ask was turned down until a person approves it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_as: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) report: Option<Report>,
}

/// A log that cannot be written changes nothing.
pub(super) fn record(
    machine: &Machine,
    workspace: &Workspace,
    call: &ToolCall,
    report: Option<Report>,
    verdict: &Verdict,
    held_as: Option<String>,
) -> Entry {
    let observed = verdict.as_if_enforced();
    let explained = observed.as_ref().unwrap_or(verdict);
    let entry = Entry {
        version: Version,
        time: machine.now,
        harness: call.harness.to_owned(),
        repo: workspace.repo.clone(),
        cwd: shortened(&call.cwd.to_string_lossy(), str::to_owned),
        kind: call.action.kind().to_owned(),
        tool: shortened(&call.tool_name, str::to_owned),
        command: shortened(&call.action.summary(), mask::secrets),
        decision: verdict.decision(),
        observed: observed.as_ref().map(Verdict::decision),
        rules: kept_rules(explained.rules()),
        reason: shortened(&explained.reason(), mask::secrets),
        held_as,
        report,
    };
    let _ = append(machine, &entry);
    entry
}

pub(super) fn kept_rules(rules: Vec<&str>) -> Vec<String> {
    rules.into_iter().take(MAX_RULES).map(|rule| shortened(rule, str::to_owned)).collect()
}

fn append(machine: &Machine, entry: &Entry) -> Result<(), DiskError> {
    let [previous, current] = paths(machine);
    // The line end goes first, so that a line cut short by a full disk spoils no other.
    let mut line = vec![b'\n'];
    serde_json::to_writer(&mut line, entry).map_err(std::io::Error::from).at("write", &current)?;
    let mut file = disk::open_private(&current, |options| options.append(true))?;
    let end = file.write_all(&line).and_then(|()| file.stream_position()).at("write", &current)?;
    // Of many hooks at once only one crosses the limit. The second test covers its being killed.
    if end >= MAX_FILE_BYTES
        && (end - (line.len() as u64) < MAX_FILE_BYTES || end >= 2 * MAX_FILE_BYTES)
    {
        std::fs::rename(&current, previous).at("rotate", &current)?;
    }
    Ok(())
}

/// Oldest first, with each call once.
pub fn read(machine: &Machine) -> Result<Vec<Entry>, DiskError> {
    let (mut entries, mut calls) = (Vec::new(), HashMap::<_, Reports>::new());
    let mut is_new_call = |entry: &Entry| {
        let Some(report) = &entry.report else { return true };
        calls.entry((report.call.clone(), entry.decision)).or_default().starts_call(report)
    };
    for path in paths(machine) {
        let bytes = disk::read(&path)?.unwrap_or_default();
        entries.extend(
            bytes
                .split(|byte| *byte == b'\n')
                .filter_map(|line| serde_json::from_slice(line).ok())
                .filter(&mut is_new_call),
        );
    }
    Ok(entries)
}

/// Tool calls are in the log already, so the hook pays nothing for `tempa doctor` to know of them.
pub(super) fn note_session_start(machine: &Machine, harness: &str) {
    let _ = Replace::PRIVATE.write(&started_path(machine, harness), b"");
}

/// When each harness last really called the hook.
pub(super) fn last_fired(machine: &Machine) -> HashMap<&'static str, Timestamp> {
    let logs = paths(machine).map(|path| disk::read(&path).ok().flatten().unwrap_or_default());
    let of_harness = |id: &'static str| {
        let started = started_path(machine, id).metadata().and_then(|metadata| metadata.modified());
        let mark = format!(r#""harness":"{id}""#);
        let logged = logs.iter().rev().find_map(|log| {
            let found = memchr::memmem::rfind(log, mark.as_bytes())?;
            let start = memchr::memrchr(b'\n', &log[..found]).map_or(0, |end| end + 1);
            serde_json::Deserializer::from_slice(&log[start..]).into_iter::<Entry>().next()?.ok()
        });
        let started = started.ok().and_then(|time| time.try_into().ok());
        Some((id, logged.map(|entry| entry.time).max(started)?))
    };
    crate::harness::ALL.iter().filter_map(|harness| of_harness(harness.about().id)).collect()
}

fn started_path(machine: &Machine, harness: &str) -> PathBuf {
    machine.tempa_home.join("log").join(format!("{harness}.started"))
}

fn paths(machine: &Machine) -> [PathBuf; 2] {
    ["log/decisions.1.jsonl", "log/decisions.jsonl"].map(|name| machine.tempa_home.join(name))
}

/// Cleans more than it keeps, so that the cut cannot make a secret unrecognisable.
pub fn shortened(text: &str, clean: fn(&str) -> String) -> String {
    let mut cleaned = clean(&text[..text.floor_char_boundary(2 * MAX_TEXT_BYTES)]);
    if cleaned.len() > MAX_TEXT_BYTES || text.len() > 2 * MAX_TEXT_BYTES {
        cleaned.truncate(cleaned.floor_char_boundary(MAX_TEXT_BYTES));
        cleaned.push('…');
    }
    cleaned
}
