//! Finds the files that a glob matches now. They matter where a name or a symlink could hide behind it.

use std::collections::HashMap;
use std::fs;

use crate::shell::{Access, Location, PathUse};

/// Folder entries read for one call.
const MAX_ENTRIES: usize = 500_000;
/// Files listed for one call.
const MAX_MATCHES: usize = 10_000;
/// Files listed for one glob. Each takes the rules far longer than it takes to find.
const MAX_SAMPLE: usize = 256;

/// Counts the work for all the globs of one call.
#[derive(Default)]
pub struct Globs {
    entries: usize,
    matches: usize,
}

struct Match {
    path: String,
    is_link: bool,
}

impl Globs {
    /// Whether some glob went unexpanded.
    pub fn is_spent(&self) -> bool {
        self.entries > MAX_ENTRIES || self.matches > MAX_MATCHES
    }

    pub fn expand(&mut self, path: &PathUse) -> Vec<String> {
        let Location { start, pattern, .. } = &path.location;
        if !pattern.is_glob()
            || pattern.has_unknown()
            || pattern.is_deep()
            || path.access == Access::Other
            || self.is_spent()
        {
            return Vec::new();
        }
        let mut found = vec![Match { path: start.trim_end_matches('/').into(), is_link: false }];
        for matches in pattern.steps() {
            for folder in std::mem::take(&mut found) {
                self.read(&folder, &matches, &mut found);
            }
        }
        let sample = sample(found);
        self.matches += sample.len();
        sample
    }

    fn read(&mut self, folder: &Match, matches: impl Fn(&str) -> bool, found: &mut Vec<Match>) {
        if self.is_spent() {
            return;
        }
        let entries = fs::read_dir(format!("{}/", folder.path)).into_iter().flatten().flatten();
        for entry in entries.take(MAX_ENTRIES + 1 - self.entries) {
            self.entries += 1;
            if let Some(name) = entry.file_name().to_str().filter(|name| matches(name)) {
                let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
                found.push(Match {
                    path: format!("{}/{name}", folder.path),
                    is_link: is_link || folder.is_link,
                });
            }
        }
    }
}

/// Takes from each kind of file in turn, so that one key or link among many sources is not left out.
fn sample(mut found: Vec<Match>) -> Vec<String> {
    found.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    let mut seen = HashMap::<_, usize>::new();
    let mut turns = Vec::from_iter(found.iter().enumerate().map(|(index, file)| {
        let name = file.path.rsplit('/').next().unwrap_or_default();
        let ending = name.rsplit_once('.').map(|(_, ending)| ending);
        let turn = seen.entry((ending, file.is_link)).or_default();
        *turn += 1;
        (*turn, index)
    }));
    turns.sort_unstable();
    turns.truncate(MAX_SAMPLE);
    turns.sort_unstable_by_key(|(_, index)| *index);
    turns.into_iter().map(|(_, index)| found[index].path.clone()).collect()
}
