//! Edits to a harness's settings pass, unless they cost Tempa a hook or set a switch against hooks.

use std::path::{Path, PathBuf};

use super::{Objection, changes, reach};
use crate::config::Decision;
use crate::decide::input::{Subject, TouchedPath, path_text, real_paths};
use crate::decide::{Action, Edit, ToolCall};
use crate::shell::{Access, Part};

/// Parsed settings take fifty times the room of their text.
const MAX_GROWTH_BYTES: usize = 1 << 20;

/// A settings file that holds a harness's hooks or can switch them off.
#[derive(Debug, Clone)]
pub struct HookFile {
    /// A relative path stands for that file in any repo.
    pub path: PathBuf,
    /// Text that gives a switch away where the resulting file cannot be worked out.
    pub switch_words: &'static [&'static str],
    /// `None` if the text is broken.
    pub inspect: fn(&str) -> Option<HookState>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct HookState {
    /// Tempa's hook entries, each with the keys that lead to it.
    pub entries: Vec<(String, serde_json::Value)>,
    /// The settings in it that keep Tempa's hooks from running as they should.
    pub switches: Vec<String>,
}

/// Each file with its real path, or for one in any repo the ending of that.
pub(super) fn locate(files: Vec<HookFile>) -> Vec<(String, HookFile)> {
    let (fixed, in_repos): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| file.path.has_root());
    let real = real_paths(fixed.iter().map(|file| file.path.as_path()));
    let endings = in_repos.into_iter().map(|file| (format!("/{}", file.path.display()), file));
    real.into_iter().zip(fixed).chain(endings).collect()
}

pub(super) fn check(
    call: &ToolCall,
    subject: &Subject,
    touched: &TouchedPath,
    files: &[(String, HookFile)],
) -> Option<Objection> {
    files.iter().find_map(|(place, file)| {
        let path = match file.path.has_root() {
            true => Some(place.as_str()).filter(|place| reaches(touched, place) || reaches(touched, &path_text(&file.path)))?,
            false => Some(touched.path.as_str()).filter(|path| path.ends_with(place))?,
        };
        let before = std::fs::metadata(path).is_ok_and(|found| found.is_file()).then(|| std::fs::read_to_string(path).ok()).flatten().unwrap_or_default();
        if written_bytes(call, touched) > before.len() + MAX_GROWTH_BYTES {
            let reason = format!("This would add more than 1 MiB to {path}, which is too much for Tempa to check that its hooks stay on.");
            return Some((Decision::Deny, reason));
        }
        let old = (file.inspect)(&before).unwrap_or_default();
        let reason = match resulting_text(call, subject, touched, &before) {
            Some(after) => match (file.inspect)(&after).unwrap_or_default() {
                new if old.entries.iter().any(|entry| !new.entries.contains(entry)) => {
                    format!("This would remove or break Tempa's hook in {path}. Leave its entries exactly as they are.")
                }
                new => switch_reason(new.switches.iter().find(|switch| !old.switches.contains(switch))?, path),
            },
            None if !old.entries.is_empty() => {
                format!("{path} holds Tempa's hook, and Tempa cannot see what this would leave of it. Change the file with the edit tool instead.")
            }
            None => {
                let text = call.parameters.to_string();
                switch_reason(file.switch_words.iter().find(|word| text.contains(**word))?, path)
            }
        };
        Some((Decision::Deny, reason))
    })
}

/// Unpacking or copying a tree into a file's own folder may replace it.
fn reaches(touched: &TouchedPath, file: &str) -> bool {
    let is_its_folder =
        || Path::new(file).parent().is_some_and(|folder| reach(touched, folder).equal);
    changes(touched, file)
        || (touched.recursive && touched.access == Access::Write && is_its_folder())
}

fn switch_reason(switch: &str, path: &str) -> String {
    format!(
        "Setting `{switch}` in {path} would switch Tempa's checks off, which only a person may do."
    )
}

/// How much text a file tool brings for this file.
fn written_bytes(call: &ToolCall, touched: &TouchedPath) -> usize {
    let Action::Write { edits } = &call.action else { return 0 };
    let size = |edit: &Edit| match edit {
        Edit::Create { content, .. } => content.len(),
        Edit::Change { replacements, .. } => replacements.iter().map(|(_, new)| new.len()).sum(),
        Edit::Delete { .. } => 0,
    };
    edits.iter().filter(|edit| edit.path() == touched.word).map(size).sum()
}

/// What the file would hold afterwards, if that can be known.
fn resulting_text(
    call: &ToolCall,
    subject: &Subject,
    touched: &TouchedPath,
    before: &str,
) -> Option<String> {
    let Action::Write { edits } = &call.action else {
        return if touched.access == Access::Delete {
            Some(String::new())
        } else {
            after_plain_sed(&subject.part, before)
        };
    };
    edits.iter().filter(|edit| edit.path() == touched.word).try_fold(
        before.to_owned(),
        |text, edit| match edit {
            Edit::Create { content, .. } => Some(content.clone()),
            Edit::Delete { .. } => Some(String::new()),
            Edit::Change { replacements, .. } if replacements.is_empty() => None,
            // Replacing every occurrence covers a tool that replaces only one.
            Edit::Change { replacements, .. } => {
                replacements.iter().try_fold(text, |text, (old, new)| {
                    let is_found =
                        if old.is_empty() { text.is_empty() } else { text.contains(old) };
                    (is_found
                        && text.matches(old.as_str()).count().saturating_mul(new.len()) < 1 << 24)
                        .then(|| text.replace(old, new))
                })
            }
        },
    )
}

/// `sed -i s/old/new/ FILE`, where neither side has anything special in it.
fn after_plain_sed(part: &Part, before: &str) -> Option<String> {
    let words: Vec<_> =
        part.argv.iter().map(String::as_str).filter(|word| !word.is_empty()).collect();
    let ["sed", "-i", script, _file] = words[..] else { return None };
    let ["s", old, new, "" | "g"] = script.split('/').collect::<Vec<_>>()[..] else { return None };
    let is_plain = |text: &str| !text.contains(|c| "\\.*[]^$&\n".contains(c));
    (!old.is_empty() && is_plain(old) && is_plain(new) && part.written.redirects.is_empty())
        .then(|| before.replace(old, new))
}
