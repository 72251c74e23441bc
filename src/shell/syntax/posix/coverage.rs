//! The check that the parser's tree accounts for all of the text.

use super::{KEYWORDS, Reader};
use crate::shell::limits::Gap;
use crate::shell::text::{listed, name_length};

impl Reader<'_> {
    /// Records a gap if the parser dropped any text that could be, or hold, a command.
    pub(super) fn check_coverage(&mut self) {
        self.covered.sort_unstable_by_key(|range| range.start);
        self.covered.push(self.source.len()..self.source.len());
        let mut at = 0;
        for range in &self.covered {
            let between = self.source.get(at..range.start.max(at));
            if !between.is_some_and(|text| self.is_syntax(text)) {
                self.budget.gap(Gap::Unsupported("text that the parser skipped"));
                return;
            }
            at = at.max(range.end);
        }
    }

    fn is_syntax(&self, text: &str) -> bool {
        text.lines().all(|line| {
            let is_delimiter = |it: &String| it == line.trim_start_matches('\t');
            let mut rest = line.split('#').next().unwrap_or_default();
            loop {
                rest = rest.trim_start_matches(|c| " \t\r;&|<>(){}[]!\\-0123456789".contains(c));
                let (word, after) = rest.split_at(name_length(rest));
                // `p` is from `time -p`.
                if !listed(KEYWORDS, word) && word != "p" {
                    return rest.is_empty() || self.delimiters.iter().any(is_delimiter);
                }
                rest = after;
            }
        })
    }
}
