//! What one harness's renderer or set-up wants on disk.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Paths have forward slashes. They are relative in a repo, and absolute among the user's files.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Wanted {
    /// Files that are Tempa's as a whole.
    pub files: BTreeMap<String, File>,
    /// Entries in JSON files that are someone else's.
    pub entries: BTreeMap<String, Vec<Entry>>,
    /// Lines between Tempa's markers, in text files that are someone else's and take `#` comments.
    pub blocks: BTreeMap<String, String>,
}

impl Wanted {
    pub fn file(&mut self, path: impl Into<String>, bytes: impl Into<Vec<u8>>) {
        self.files.insert(path.into(), File { bytes: bytes.into(), executable: false });
    }

    pub fn entry(&mut self, path: impl Into<String>, entry: Entry) {
        self.entries.entry(path.into()).or_default().push(entry);
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct File {
    pub bytes: Vec<u8>,
    pub executable: bool,
}

/// An item of a list, or a member of an object.
#[derive(Debug, Clone, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// The keys that lead to the list or object.
    pub within: Vec<String>,
    /// `None` for a list's item.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    pub value: Value,
    /// Only Tempa would write this, so one that is already there is Tempa's even with no manifest.
    #[serde(skip)]
    pub distinctive: bool,
}

impl Entry {
    pub fn item(list: &[&str], value: impl Into<Value>) -> Self {
        Self {
            within: list.iter().map(|key| (*key).to_owned()).collect(),
            key: None,
            value: value.into(),
            distinctive: false,
        }
    }

    pub fn member(object: &[&str], key: &str, value: impl Into<Value>) -> Self {
        Self { key: Some(key.to_owned()), ..Self::item(object, value) }
    }

    pub fn distinctive(self) -> Self {
        Self { distinctive: true, ..self }
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        (&self.value, &self.key, &self.within) == (&other.value, &other.key, &other.within)
    }
}
