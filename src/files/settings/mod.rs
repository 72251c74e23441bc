//! Works out what a settings file should become, given the entries or lines that Tempa owns and wants.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::json_edit::{self, Made};
use super::manifest::OwnedEntries;
use super::{Entry, block};

const NOT_UTF8: &str = "it is not UTF-8 text";

pub struct Merged {
    /// `None` if there should be no file.
    pub bytes: Option<Vec<u8>>,
    pub owned: OwnedEntries,
    /// Keys that Tempa wanted and the user has set otherwise.
    pub conflicts: Vec<String>,
}

/// A settings file's text, in a format that Tempa can edit in place.
pub trait Editable: Sized {
    fn open(text: &str, made: Made) -> Result<Self, String>;

    fn value(&self) -> Result<Value, String>;

    /// Appends `entries`, which all belong in the container at `within`.
    fn add(&mut self, within: &[String], entries: &[&Entry]) -> Result<(), String>;

    /// Takes out `entries`, one occurrence of each, where they are still Tempa's.
    fn remove(&mut self, within: &[String], entries: &[&Entry]) -> Result<(), String>;

    /// Puts back what each container was before, once nothing is left in it. Returns whether the
    /// file itself should go.
    fn unmake_empty(&mut self) -> Result<bool, String>;

    fn finish(self) -> (String, Made);
}

/// If `is_firm`, a key that Tempa added stays Tempa's whatever value it was given since.
/// The error says why the file must be left alone.
pub fn merge<Document: Editable>(
    found: Option<&[u8]>,
    owned: &OwnedEntries,
    wanted: &[&Entry],
    is_firm: bool,
) -> Result<Merged, String> {
    let text = std::str::from_utf8(found.unwrap_or_default()).map_err(|_| NOT_UTF8)?;
    let body = text.trim_start_matches('\u{feff}');
    let made = if found.is_none() { [(String::new(), None)].into() } else { owned.made.clone() };
    let mut document = Document::open(body, made)?;

    let original = document.value()?;
    let before = Lookup::new(&original, wanted);
    let as_found = |entry: &Entry| match before.existing(entry) {
        Some(value) if is_firm => Entry { value: value.clone(), ..entry.clone() },
        _ => entry.clone(),
    };
    let owned: Vec<_> = owned.entries.iter().map(as_found).collect();
    // A marked entry that is not there as wanted may be there edited, or from another binary.
    let differing = wanted
        .iter()
        .copied()
        .filter(|entry| entry.mark.is_some() && before.existing(entry) != Some(&entry.value));
    let still_wanted: HashSet<_> = wanted.iter().copied().collect();
    let stale = owned.iter().filter(|entry| !still_wanted.contains(entry)).chain(differing);
    let stale = by_container(stale);
    for (within, entries) in &stale {
        document.remove(within, entries)?;
    }

    let after_removal = (!stale.is_empty()).then(|| document.value()).transpose()?;
    let current = after_removal.as_ref().map_or(before, |value| Lookup::new(value, wanted));
    let (owned, mut seen) = (HashSet::<&Entry>::from_iter(&owned), HashSet::new());
    let (mut entries, mut missing, mut conflicts) = (Vec::new(), Vec::new(), Vec::new());
    for &entry in wanted.iter().filter(|entry| seen.insert(**entry)) {
        match (current.existing(entry), &entry.key) {
            (Some(value), Some(key)) if *value != entry.value => {
                conflicts.push([&entry.within[..], std::slice::from_ref(key)].concat().join("."))
            }
            // The user's own equal entry stays theirs.
            (Some(_), _) => entries
                .extend((entry.mark.is_some() || owned.contains(entry)).then(|| entry.clone())),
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
    let (edited, made) = document.finish();
    if edited != body {
        Document::open(&edited, Made::new())?.value()?;
    }
    let bytes =
        (!is_gone).then(|| [&text[..text.len() - body.len()], &edited].concat().into_bytes());
    Ok(Merged { bytes, owned: OwnedEntries { entries, block: false, made }, conflicts })
}

/// The same for a file with a marked block of `lines`.
pub fn merge_block(
    found: Option<&[u8]>,
    owned: &OwnedEntries,
    lines: Option<&str>,
) -> Result<Merged, String> {
    // A block in UTF-8 would garble a file in UTF-16.
    if lines.is_some() && found.is_some_and(|bytes| bytes.contains(&0)) {
        return Err(NOT_UTF8.into());
    }
    let made: Made =
        if found.is_none() { [(String::new(), None)].into() } else { owned.made.clone() };
    let bytes = block::replace(found.unwrap_or_default(), "tempa", lines.unwrap_or_default());
    let bytes = Some(bytes).filter(|bytes| !bytes.is_empty() || made.is_empty());
    Ok(Merged {
        bytes,
        owned: OwnedEntries { entries: Vec::new(), block: lines.is_some(), made },
        conflicts: Vec::new(),
    })
}

/// A document, with the items of each list in a set: thousands of rules may be looked up in one.
struct Lookup<'a> {
    document: &'a Value,
    lists: HashMap<&'a [String], HashSet<&'a Value>>,
}

impl<'a> Lookup<'a> {
    /// Only the lists that `entries` belong in can be asked about.
    fn new(document: &'a Value, entries: &[&'a Entry]) -> Self {
        let mut lists = HashMap::new();
        for entry in entries.iter().filter(|entry| entry.key.is_none()) {
            lists.entry(&entry.within[..]).or_insert_with(|| {
                let list = document.pointer(&json_edit::pointer(&entry.within));
                list.and_then(Value::as_array).into_iter().flatten().collect()
            });
        }
        Self { document, lists }
    }

    fn existing(&self, entry: &Entry) -> Option<&'a Value> {
        match &entry.key {
            Some(key) => self.document.pointer(&json_edit::pointer(&entry.within))?.get(key),
            None => self.lists.get(&entry.within[..])?.get(&entry.value).copied(),
        }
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
