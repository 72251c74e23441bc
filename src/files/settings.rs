//! Works out what a settings file should become, given the entries or lines that Tempa owns and wants.

use std::collections::BTreeMap;

use serde_json::Value;

use super::json_edit::{self, Document, Made};
use super::manifest::OwnedEntries;
use super::{Entry, block};

pub struct Merged {
    /// `None` if there should be no file.
    pub bytes: Option<Vec<u8>>,
    pub owned: OwnedEntries,
    /// Keys that Tempa wanted and the user has set otherwise.
    pub conflicts: Vec<String>,
}

/// The error says why the file must be left alone.
pub fn merge(
    found: Option<&[u8]>,
    owned: &OwnedEntries,
    wanted: &[&Entry],
) -> Result<Merged, String> {
    let text =
        std::str::from_utf8(found.unwrap_or_default()).map_err(|_| "it is not UTF-8 text")?;
    let body = text.trim_start_matches('\u{feff}');
    let mut document = Document { text: body.to_owned(), made: owned.made.clone() };
    if found.is_none() {
        document.made = [(String::new(), None)].into();
    }

    // A marked entry that is not there as wanted may be there edited, or from another binary.
    let before = json_edit::parse(&document.text)?;
    let differing = wanted
        .iter()
        .copied()
        .filter(|entry| entry.mark.is_some() && existing(&before, entry) != Some(&entry.value));
    let stale = owned.entries.iter().filter(|entry| !wanted.contains(entry)).chain(differing);
    for (within, entries) in by_container(stale) {
        document.remove(within, &entries)?;
    }

    let current = json_edit::parse(&document.text)?;
    let (mut entries, mut missing, mut conflicts) = (Vec::new(), Vec::new(), Vec::new());
    for &entry in wanted {
        match (existing(&current, entry), &entry.key) {
            _ if entries.contains(entry) => {}
            (Some(value), Some(key)) if *value != entry.value => {
                conflicts.push([&entry.within[..], std::slice::from_ref(key)].concat().join("."))
            }
            // The user's own equal entry stays theirs.
            (Some(_), _) => entries.extend(
                (entry.mark.is_some() || owned.entries.contains(entry)).then(|| entry.clone()),
            ),
            (None, _) => {
                entries.push(entry.clone());
                missing.push(entry);
            }
        }
    }
    for (within, entries) in by_container(missing) {
        document.add(within, &entries)?;
    }

    let is_gone = document.unmake_empty()? || (found.is_none() && entries.is_empty());
    json_edit::parse(&document.text)?;
    let bytes = (!is_gone)
        .then(|| [&text[..text.len() - body.len()], &document.text].concat().into_bytes());
    Ok(Merged {
        bytes,
        owned: OwnedEntries { entries, block: false, made: document.made },
        conflicts,
    })
}

/// The same for a file with a marked block of `lines`.
pub fn merge_block(found: Option<&[u8]>, owned: &OwnedEntries, lines: Option<&str>) -> Merged {
    let made: Made =
        if found.is_none() { [(String::new(), None)].into() } else { owned.made.clone() };
    let bytes = block::replace(found.unwrap_or_default(), "tempa", lines.unwrap_or_default());
    let bytes = Some(bytes).filter(|bytes| !bytes.is_empty() || made.is_empty());
    Merged {
        bytes,
        owned: OwnedEntries { entries: Vec::new(), block: lines.is_some(), made },
        conflicts: Vec::new(),
    }
}

fn existing<'a>(document: &'a Value, entry: &Entry) -> Option<&'a Value> {
    let container = document.pointer(&json_edit::pointer(&entry.within))?;
    match &entry.key {
        Some(key) => container.get(key),
        None => container.as_array()?.iter().find(|item| **item == entry.value),
    }
}

fn by_container<'a>(
    entries: impl IntoIterator<Item = &'a Entry>,
) -> BTreeMap<&'a [String], Vec<&'a Entry>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for entry in entries {
        groups.entry(entry.within.as_slice()).or_default().push(entry);
    }
    groups
}
