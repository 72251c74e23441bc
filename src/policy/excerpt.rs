//! A group's source: the text of its rules and of those they use, as their author wrote it.
//!
//! Clients of every version read this format, so fields may be added but never changed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::rego::{File, Origin, RuleSet};
use super::slice::{self, Entry};
use super::{EvalError, vm};
use crate::config::SourceFile;

/// No config file is longer, and a false line number must not fill the memory with blank lines.
const MAX_LINE: u32 = 1 << 27;

#[derive(Serialize, Deserialize)]
pub struct Excerpt {
    bundle: String,
    files: BTreeMap<String, FileExcerpt>,
}

#[derive(Serialize, Deserialize)]
struct FileExcerpt {
    /// The package and imports, on one line.
    header: String,
    rules: Vec<RuleExcerpt>,
}

#[derive(Serialize, Deserialize)]
struct RuleExcerpt {
    line: u32,
    /// Whether the group reports its results, as opposed to only reading them.
    reported: bool,
    text: String,
}

impl Excerpt {
    pub fn of(set: &RuleSet, bundle: &str, entries: &[&Entry]) -> Self {
        let reported: BTreeSet<_> = entries.iter().map(|entry| entry.origin).collect();
        let used = set.reach(entries.iter().flat_map(|entry| entry.branches()));
        let definitions = used.into_iter().flat_map(|rule| &set.rules[rule].definitions);
        let origins: BTreeSet<_> = definitions
            .filter_map(|definition| definition.origin)
            .chain(reported.iter().copied())
            .collect();

        let mut files = BTreeMap::new();
        for origin in origins {
            let file = &set.files[origin.file];
            let excerpt = files
                .entry(file.path.clone())
                .or_insert_with(|| FileExcerpt { header: header(file), rules: Vec::new() });
            let (line, text) =
                (file.rule_span(origin.rule).line, rule_text(file, origin.rule).to_owned());
            excerpt.rules.push(RuleExcerpt { line, reported: reported.contains(&origin), text });
        }
        Self { bundle: bundle.to_owned(), files }
    }

    pub fn encode(&self) -> Vec<u8> {
        // Strings, numbers and maps with string keys always serialise.
        serde_json::to_vec(self).unwrap_or_default()
    }

    /// Compiles an encoded excerpt to this engine's bytecode.
    pub fn compile(source: &[u8]) -> Result<Vec<u8>, EvalError> {
        let excerpt: Self = serde_json::from_slice(source).map_err(EvalError::unreadable)?;
        let files: Vec<_> = excerpt
            .files
            .iter()
            .map(|(path, file)| SourceFile { path: path.clone(), text: file.text() })
            .collect();
        let set = RuleSet::read(&files);
        if let Some(issue) = set.issues.iter().find(|issue| issue.is_error()) {
            return Err(EvalError::unreadable(format!("{}: {}", issue.at, issue.message)));
        }
        let rules = excerpt.files.values().enumerate().flat_map(|(file, excerpt)| {
            excerpt
                .rules
                .iter()
                .enumerate()
                .filter(|(_, rule)| rule.reported)
                .map(move |(rule, _)| Origin { file, rule })
        });
        let reported: BTreeSet<_> = rules.collect();
        let mut entries = slice::entries(&set, &excerpt.bundle);
        entries.retain(|entry| reported.contains(&entry.origin));
        if entries.len() != reported.len() {
            return Err(EvalError::unreadable("one of its rules is missing"));
        }
        vm::emit(&set.rules, entries.iter().flat_map(|entry| entry.roots(&set)))
            .map_err(EvalError::unreadable)
    }
}

impl FileExcerpt {
    /// The file, with each rule on its original line.
    fn text(&self) -> String {
        let (mut text, mut line) = (self.header.clone(), 1);
        for rule in &self.rules {
            let gap = (rule.line.min(MAX_LINE) as usize).saturating_sub(line);
            text.push(' ');
            text.extend(std::iter::repeat_n('\n', gap));
            text.push_str(&rule.text);
            line += gap + rule.text.matches('\n').count();
        }
        text
    }
}

fn header(file: &File) -> String {
    let mut header = format!("package {}", file.module.package.refr.span().text());
    header.extend(file.module.imports.iter().flat_map(|import| [" import ", &import.text]));
    header
}

fn rule_text(file: &File, rule: usize) -> &str {
    let span = file.rule_span(rule);
    let (start, end) = (span.start as usize, span.end as usize);
    // The span of a string leaves out its closing quote.
    let closing_quote = file.text().get(end..).is_some_and(|rest| rest.starts_with(['"', '`']));
    file.text().get(start..end + usize::from(closing_quote)).unwrap_or_default()
}
