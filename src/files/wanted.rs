//! What one harness's renderer or set-up wants on disk.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Paths have forward slashes. They are relative in a repo, and absolute among the user's files.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Wanted {
    /// Files that are Tempa's as a whole.
    pub files: BTreeMap<String, File>,
    /// Entries in JSON and TOML files that are someone else's.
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
    /// Text that only Tempa's entry holds. An entry with it is Tempa's even after an edit, and with no manifest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<String>,
}

impl Entry {
    pub fn item(list: &[&str], value: impl Into<Value>) -> Self {
        Self {
            within: list.iter().map(|key| (*key).to_owned()).collect(),
            key: None,
            value: value.into(),
            mark: None,
        }
    }

    pub fn member(object: &[&str], key: &str, value: impl Into<Value>) -> Self {
        Self { key: Some(key.to_owned()), ..Self::item(object, value) }
    }

    /// A document as entries: objects are merged and lists added to, but what stands under a name
    /// of Tempa's own is one value. That, and an entry that holds one of `marks`, is marked.
    pub fn all_in(document: &Value, marks: &[&str]) -> Vec<Self> {
        fn collect(value: &Value, keys: &[&str], entries: &mut Vec<Entry>) {
            let is_shared = keys.last().is_none_or(|key| !is_own_name(key));
            match (value, keys.split_last()) {
                (Value::Object(members), _) if is_shared && !members.is_empty() => {
                    for (key, value) in members {
                        collect(value, &[keys, &[key]].concat(), entries);
                    }
                }
                (Value::Array(items), _) if is_shared && !items.is_empty() => {
                    entries.extend(items.iter().map(|item| Entry::item(keys, item.clone())))
                }
                (_, Some((key, within))) => entries.push(Entry::member(within, key, value.clone())),
                (_, None) => {}
            }
        }
        let mut entries = Vec::new();
        collect(document, &[], &mut entries);
        for entry in &mut entries {
            let text = entry.value.to_string();
            let held = marks.iter().copied().find(|mark| text.contains(mark));
            let own_name = entry.key.as_deref().filter(|key| is_own_name(key));
            entry.mark = held.or(own_name).map(str::to_owned);
        }
        entries
    }

    pub fn marked(self, mark: &str) -> Self {
        Self { mark: Some(mark.to_owned()), ..self }
    }

    /// Whether `value`, found in this entry's place, is this entry. One that has been given further
    /// commands is the user's as well, and is not.
    pub(super) fn is(&self, value: &Value) -> bool {
        let is_edited_copy = |mark: &String| {
            let [ours, found] = [&self.value, value].map(Value::to_string);
            found.matches(mark).count() == ours.matches(mark).count()
                && found.matches("\"command\":").count() == ours.matches("\"command\":").count()
        };
        *value == self.value || self.mark.as_ref().is_some_and(is_edited_copy)
    }
}

fn is_own_name(key: &str) -> bool {
    key.starts_with("tempa")
}

impl std::hash::Hash for Entry {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (&self.value, &self.key, &self.within).hash(state);
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        (&self.value, &self.key, &self.within) == (&other.value, &other.key, &other.within)
    }
}
