//! Reads the `apply_patch` format, in which OpenAI's models edit files.

use super::PayloadError;
use crate::decide::{Action, Edit};

/// A patch is never parsed as shell: only its file lines and hunks count.
pub fn action(patch: &str) -> Result<Action, PayloadError> {
    let mut edits = Vec::new();
    for line in patch.lines() {
        // Readers of this format trim a file line, so an indented one must not go unseen.
        let header = |name: &str| {
            Some(line.trim().strip_prefix("*** ")?.strip_prefix(name)?.trim().to_owned())
        };
        if let Some(path) = header("Add File:") {
            edits.push(Edit::Create { path, content: String::new() });
        } else if let Some(path) = header("Delete File:") {
            edits.push(Edit::Delete { path });
        } else if let Some(path) = header("Update File:") {
            edits.push(Edit::Change { path, replacements: Vec::new() });
        } else if let Some(path) = header("Move to:") {
            let moved = edits.pop().map(|from: Edit| Edit::Delete { path: from.path().to_owned() });
            edits
                .extend(moved.into_iter().chain([Edit::Change { path, replacements: Vec::new() }]));
        } else if let Some(edit) = edits.last_mut().filter(|_| !line.starts_with("***")) {
            add_line(edit, line);
        }
    }
    if edits.is_empty() { Err(PayloadError::Lacks("patch")) } else { Ok(Action::Write { edits }) }
}

fn add_line(edit: &mut Edit, line: &str) {
    let (mark, text) = line.split_at_checked(1).unwrap_or((" ", line));
    match edit {
        Edit::Create { content, .. } if mark == "+" => content.extend([text, "\n"]),
        Edit::Change { replacements, .. } => {
            if replacements
                .last()
                .is_none_or(|(old, new)| mark == "@" && !(old.is_empty() && new.is_empty()))
            {
                replacements.push(Default::default());
            }
            let Some((old, new)) = replacements.last_mut() else { return };
            if matches!(mark, " " | "-") {
                old.extend([text, "\n"]);
            }
            if matches!(mark, " " | "+") {
                new.extend([text, "\n"]);
            }
        }
        _ => {}
    }
}
