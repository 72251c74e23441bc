//! Finds the files that a glob matches now. They matter where a name or a symlink could hide behind it.

use std::fs;

use crate::shell::{Access, Location, PathUse};

/// Folder entries read for one call.
const MAX_ENTRIES: usize = 500_000;
/// Files listed for one call. Each takes the rules far longer than it takes to find.
const MAX_MATCHES: usize = 10_000;

/// Counts the work for all the globs of one call.
#[derive(Default)]
pub struct Globs {
    entries: usize,
    matches: usize,
    has_left_out: bool,
}

impl Globs {
    /// Whether some glob went unexpanded.
    pub fn is_spent(&self) -> bool {
        self.has_left_out || self.entries > MAX_ENTRIES
    }

    pub fn expand(&mut self, path: &PathUse) -> Vec<String> {
        let Location { start, pattern, .. } = &path.location;
        if !pattern.is_glob()
            || pattern.has_unknown()
            || pattern.is_deep()
            || path.access == Access::Other
        {
            return Vec::new();
        }
        let mut found = vec![start.trim_end_matches('/').to_owned()];
        for matches in pattern.steps() {
            for folder in std::mem::take(&mut found) {
                self.read(&folder, &matches, &mut found);
            }
        }
        // A smaller glob after it is still listed, and may be denied.
        if self.matches + found.len() > MAX_MATCHES {
            self.has_left_out = true;
            return Vec::new();
        }
        self.matches += found.len();
        found.sort_unstable();
        found
    }

    fn read(&mut self, folder: &str, matches: impl Fn(&str) -> bool, found: &mut Vec<String>) {
        if self.entries > MAX_ENTRIES {
            return;
        }
        let entries = fs::read_dir(format!("{folder}/")).into_iter().flatten().flatten();
        for entry in entries.take(MAX_ENTRIES + 1 - self.entries) {
            self.entries += 1;
            if let Some(name) = entry.file_name().to_str().filter(|name| matches(name)) {
                found.push(format!("{folder}/{name}"));
            }
        }
    }
}
