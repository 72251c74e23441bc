//! Shows what a plan did or would do.

use std::path::PathBuf;

use serde_json::{Value, json};
use tempa::files::{Change, Outcome, Skip};

/// One line for each path that changes or needs attention.
pub fn print<'a>(changes: impl IntoIterator<Item = &'a Change>, dry_run: bool) {
    let verb = |done: &'static str, planned: &'static str| if dry_run { planned } else { done };
    let mut lines = Vec::new();
    for Change { path, outcome, .. } in changes {
        lines.push(match outcome {
            Outcome::Unchanged => continue,
            Outcome::Created => format!("  {} {path}", verb("created", "would create")),
            Outcome::Updated => format!("  {} {path}", verb("updated", "would update")),
            Outcome::Removed => format!("  {} {path}", verb("removed", "would remove")),
            Outcome::Restored { edited_copy: None } => {
                format!("  {} {path}", verb("restored", "would restore"))
            }
            Outcome::Restored { .. } if dry_run => {
                format!("  would restore {path}, and set the edited version aside")
            }
            Outcome::Restored { edited_copy: Some(edited_copy) } => {
                format!("  restored {path} (the edited version is in {})", edited_copy.display())
            }
            Outcome::Skipped { reason: reason @ Skip::EditedSince } => {
                format!("  {} {path} ({reason})", verb("kept", "would keep"))
            }
            Outcome::Skipped { reason } => {
                format!("  {} {path} ({reason})", verb("skipped", "would skip"))
            }
        });
    }
    if !lines.is_empty() {
        say!("{}", lines.join("\n"));
    }
}

pub fn print_repos(repos: &[(PathBuf, Vec<Change>)], dry_run: bool) {
    for (root, changes) in repos {
        say!("{}:", root.display());
        print(changes, dry_run);
    }
}

pub fn repos_json(repos: &[(PathBuf, Vec<Change>)]) -> Value {
    repos
        .iter()
        .map(|(root, changes)| json!({"root": root.to_string_lossy(), "files": changes}))
        .collect()
}
