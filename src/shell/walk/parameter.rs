//! Variables: looking them up, the `${...}` operators, and assignment.

use super::state::{ARGUMENTS, CWD};
use super::{Frame, Walker};
use crate::shell::pattern;
use crate::shell::syntax::{Assigned, Assignment, Parameter, Piece};
use crate::shell::text::{self, BREAK};

/// Trimming and replacing try every position, so longer values are taken as unknown.
const MAX_EDITED_BYTES: usize = 256;

impl Walker<'_> {
    /// The value that the shell starts with, where it is known.
    pub(super) fn inherited(&self, name: &str) -> Option<&str> {
        match name {
            CWD => self.context.cwd,
            "HOME" => self.context.home,
            "TMPDIR" => Some(self.context.temp.unwrap_or("/tmp")),
            "CLAUDE_PROJECT_DIR" => self.context.workspace,
            "IFS" => Some(" \t\n"),
            _ => None,
        }
    }

    /// A variable's elements, if they are known. There are none when it is unset.
    pub(super) fn elements(&mut self, name: &str) -> Option<Vec<String>> {
        match self.state.values(name) {
            [Some(elements)] => {
                let size = elements.iter().map(|element| element.len() + 32).sum();
                self.budget.text(size).then(|| elements.to_vec())
            }
            [None] if name == "PWD" => self.elements(CWD),
            [None] => {
                self.inherited(name).map(|value| vec![text::without_marks(value).into_owned()])
            }
            _ => None,
        }
    }

    pub(super) fn scalar(&mut self, name: &str) -> String {
        match self.elements(name) {
            Some(elements) => elements.into_iter().next().unwrap_or_default(),
            None => {
                self.unknown_variable(name, &format!("${}", if name == CWD { "PWD" } else { name }))
            }
        }
    }

    fn unknown_variable(&mut self, name: &str, spelling: &str) -> String {
        if text::listed("$ ? # ! RANDOM UID PPID BASHPID SECONDS USER LOGNAME HOSTNAME", name) {
            self.unknowns.name(spelling, &[]).to_string()
        } else if text::listed("SHELL BASH", name) {
            format!("{}/sh", self.unknowns.value(&format!("$(dirname {spelling})"), &[]))
        } else {
            self.unknowns.value(spelling, &[]).to_string()
        }
    }

    pub(super) fn parameter(
        &mut self,
        parameter: &Parameter,
        quoted: bool,
        is_split: bool,
        frame: &Frame,
        out: &mut String,
    ) {
        let subscript = self.string(&parameter.subscript, frame);
        let found = self.selected(parameter, &subscript);
        let operator = parameter.operator;
        // Without a colon, only an unset variable counts as missing.
        let is_missing = found.as_ref().is_some_and(|elements| {
            elements.is_empty()
                || operator.starts_with(':') && elements.iter().all(String::is_empty)
        });
        let values = match operator.trim_start_matches(':') {
            "-" if is_missing => return self.expand(&parameter.operand, is_split, frame, out),
            "+" if !is_missing => return self.expand(&parameter.operand, is_split, frame, out),
            "=" if is_missing => {
                let value = self.string(&parameter.operand, frame);
                self.state.set(&parameter.name, vec![value.clone()]);
                Some(vec![value])
            }
            kind => {
                let operand = self.string(&parameter.operand, frame);
                match kind {
                    "+" => Some(Vec::new()),
                    "-" | "=" | "?" => found,
                    "" if operator.is_empty() && operand.is_empty() => found,
                    "" if parameter.name == "@" || subscript == "@" => {
                        let skipped = operand.trim().parse::<usize>().ok();
                        let skipped =
                            skipped.map(|n| n.saturating_sub(usize::from(subscript.is_empty())));
                        found
                            .zip(skipped)
                            .map(|(found, skipped)| found.into_iter().skip(skipped).collect())
                    }
                    _ => found.and_then(|found| {
                        found.iter().map(|value| self.edited(value, operator, &operand)).collect()
                    }),
                }
            }
        };
        let values = values.unwrap_or_else(|| vec![self.unknown_result(parameter)]);
        if is_split && (parameter.name == "@" || subscript == "@") {
            for (index, value) in values.iter().enumerate() {
                out.extend((index > 0).then_some(BREAK));
                self.push_value(value, quoted, is_split, out);
            }
        } else {
            self.push_value(&values.join(" "), quoted, is_split, out);
        }
    }

    /// An unknown value that still came from wherever the variable's value did.
    fn unknown_result(&mut self, parameter: &Parameter) -> String {
        let mut from = Vec::new();
        for value in self.elements(&parameter.name).unwrap_or_default() {
            self.unknowns.add_sources(&value, &mut from);
        }
        if parameter.prefix == Some('#')
            || parameter.operator == "##" && parameter.spelling.ends_with("*/}")
        {
            self.unknowns.name(&parameter.spelling, &from).to_string()
        } else if from.is_empty() {
            self.unknown_variable(&parameter.name, &parameter.spelling)
        } else {
            self.unknowns.value(&parameter.spelling, &from).to_string()
        }
    }

    /// The elements that the name and subscript select, if they are known.
    fn selected(&mut self, parameter: &Parameter, subscript: &str) -> Option<Vec<String>> {
        let name = match parameter.prefix {
            None => parameter.name.clone(),
            Some('!') if subscript.is_empty() => {
                self.elements(&parameter.name)?.pop().filter(|it| text::is_name(it))?
            }
            Some(_) => return None,
        };
        let (name, index) = match (name.as_str(), name.parse::<usize>(), subscript) {
            ("@" | "*", ..) => return self.elements(ARGUMENTS),
            (_, Ok(position @ 1..), _) => (ARGUMENTS, position - 1),
            (name, _, "@" | "*") => return self.elements(name),
            (name, _, "") => (name, 0),
            (name, _, subscript) => (name, subscript.parse().ok()?),
        };
        let mut elements = self.elements(name)?;
        // An unknown element may be several, which moves the ones after it.
        if index >= elements.len() && elements.last().is_some_and(|it| text::has_marks(it)) {
            return Some(elements.pop().into_iter().collect());
        }
        Some(elements.into_iter().nth(index).into_iter().collect())
    }

    /// Applies an operator that trims, replaces, slices or changes case.
    fn edited(&mut self, value: &str, operator: &str, operand: &str) -> Option<String> {
        let is_small = value.len().max(operand.len()) <= MAX_EDITED_BYTES;
        if !is_small || text::has_unknown(operand) || !self.budget.text(value.len().pow(2)) {
            return None;
        }
        let mut cuts = value.char_indices().map(|(at, _)| at).chain([value.len()]);
        let glob = text::with_wildcards(operand);
        let is_start = |at: &usize| pattern::matches(&glob, &value[..*at]);
        let is_end = |at: &usize| pattern::matches(&glob, &value[*at..]);
        let edited = match operator {
            "#" => cuts.find(is_start).map(|at| &value[at..]),
            "##" => cuts.rfind(is_start).map(|at| &value[at..]),
            "%" => cuts.rfind(is_end).map(|at| &value[..at]),
            "%%" => cuts.find(is_end).map(|at| &value[..at]),
            _ if text::has_unknown(value) => return None,
            ",," => return Some(value.to_lowercase()),
            "^^" => return Some(value.to_uppercase()),
            "/" | "//" => {
                let (old, new) = operand.split_once('/').unwrap_or((operand, ""));
                let is_literal = !old.is_empty() && !old.contains(['*', '?', '[', '#', '%']);
                return is_literal.then(|| {
                    value.replacen(old, new, if operator == "/" { 1 } else { usize::MAX })
                });
            }
            ":" => {
                let (start, length) = operand.split_once(':').unwrap_or((operand, "9999"));
                return Some(
                    value.chars().skip(start.parse().ok()?).take(length.parse().ok()?).collect(),
                );
            }
            _ => return None,
        };
        // What an unknown value holds decides where the cut falls, unless it is a literal one.
        let is_sure = !text::has_unknown(value) || edited.is_some() && !text::has_marks(&glob);
        is_sure.then(|| edited.unwrap_or(value).to_owned())
    }

    /// The elements that an assignment gives its variable.
    pub(super) fn assigned(&mut self, assignment: &Assignment, frame: &Frame) -> Vec<String> {
        let name = &assignment.name;
        let mut elements = Vec::new();
        if assignment.append {
            elements = self.elements(name).unwrap_or_else(|| vec![self.scalar(name)]);
        }
        match &assignment.value {
            Assigned::Scalar(word) => {
                let mut value = self.string(word, frame);
                if matches!(word.first(), Some(Piece::Bare(start)) if start == "~" || start.starts_with("~/"))
                {
                    value = self.scalar("HOME") + value.get(1..).unwrap_or_default();
                }
                match elements.first_mut() {
                    Some(first) => first.push_str(&value),
                    None => elements.push(value),
                }
            }
            Assigned::Array(words) => {
                words.iter().for_each(|word| self.fields(word, frame, &mut elements))
            }
            Assigned::Element(word) => {
                self.string(word, frame);
                elements = vec![self.unknowns.value(&format!("${name}"), &[]).to_string()];
            }
        }
        elements
    }
}
