//! Turns a command's marked text into the [`Part`] that the rest of Tempa sees.

use std::mem::take;
use std::sync::Arc;

use super::Walker;
use super::command::Call;
use super::state::{CWD, steers_programs};
use crate::shell::limits::{Gap, MAX_PARTS};
use crate::shell::programs::Role;
use crate::shell::text;
use crate::shell::{Part, Redirect, Word, Written};

/// No real pipeline has more distinct programs, and each list is copied to the next stage.
const MAX_SOURCES: usize = 64;

impl Walker<'_> {
    /// Adds the part for `call`, and returns its words as written.
    pub(super) fn report(&mut self, call: &mut Call) -> Arc<Written> {
        self.reported += 1;
        let frame = call.frame;
        let cwd = self.scalar(CWD);
        let mut env: Vec<(String, String)> = Vec::new();
        for (name, elements) in self.state.environment() {
            if self.budget.text(elements.iter().map(|it| it.len() + 1).sum()) {
                env.push((name.to_owned(), elements.join(" ")));
            }
        }
        env.extend(frame.env.iter().map(|variable| (variable.0.clone(), variable.1.clone())));
        if !self.can_afford(call, &env, &cwd) {
            return Arc::default();
        }

        let show = |text: &str| self.unknowns.show(text);
        let word = |text: &str| Word { text: show(text), unknown: text::has_unknown(text) };
        let own = Written {
            words: call.words.iter().map(|text| word(text)).collect(),
            redirects: frame
                .redirects
                .iter()
                .map(|it| Redirect { op: it.op, target: word(&it.target) })
                .collect(),
        };
        let arguments = &call.arguments;
        let tail = arguments
            .tail
            .filter(|(role, _)| *role != Role::Ignored)
            .map_or(&[][..], |(_, words)| words);
        let mut paths = take(&mut call.paths);
        paths.extend(frame.redirects.iter().flat_map(|opened| opened.paths.iter().cloned()));
        let is_lost = text::has_marks(&cwd);
        let part = Part {
            text: one_line(&own),
            program: show(&call.name),
            argv: own.words.iter().map(|word| word.text.clone()).collect(),
            operands: arguments
                .operands()
                .chain(tail.iter().map(String::as_str))
                .map(show)
                .collect(),
            flags: arguments.list.iter().filter_map(|it| it.option.as_deref()).map(show).collect(),
            options: arguments
                .list
                .iter()
                .filter_map(|it| Some((show(it.option.as_ref()?), show(it.value?))))
                .collect(),
            wrappers: frame.wrappers.iter().map(|name| show(name)).collect(),
            allows_cancelled: is_lost || env.iter().any(|(name, _)| steers_programs(name)),
            env: env.into_iter().map(|(name, value)| (show(&name), show(&value))).collect(),
            cwd: (!is_lost).then_some(cwd),
            dynamic: call.is_dynamic,
            input_from: call.input_from.iter().map(|name| show(name)).collect(),
            code_from: call.code_from.iter().map(|name| show(name)).collect(),
            paths,
            written: frame.runner.clone().unwrap_or_else(|| Arc::new(own)),
        };
        let written = Arc::clone(&part.written);
        if !self.parts.contains(&part) {
            if self.parts.len() == MAX_PARTS {
                self.budget.stop(Gap::TooManyParts);
            } else {
                self.parts.push(part);
            }
        }
        written
    }

    /// Charges for the part, and for the document that will be made from it.
    fn can_afford(&mut self, call: &Call, env: &[(String, String)], cwd: &str) -> bool {
        if call.input_from.len().max(call.code_from.len()) > MAX_SOURCES {
            self.budget.stop(Gap::TooLarge);
        }
        let frame = call.frame;
        let words = call.words.iter().chain(frame.redirects.iter().map(|opened| &opened.target));
        let names = call.input_from.iter().chain(&call.code_from).chain(&frame.wrappers);
        let once = names.chain(env.iter().flat_map(|(name, value)| [name, value]));
        let runner = frame.runner.iter().flat_map(|runner| &runner.words);
        let size = words.map(|word| self.unknowns.cost(word) * 4 + cwd.len() + 128).sum::<usize>()
            + once.map(|text| self.unknowns.cost(text) + 32).sum::<usize>()
            + runner.map(|word| word.text.len() + cwd.len() + 128).sum::<usize>()
            + frame
                .redirects
                .iter()
                .flat_map(|opened| &opened.paths)
                .map(|path| path.location.start.len() + path.location.rest.len() * 32)
                .sum::<usize>()
            + call.arguments.list.len() * 64;
        self.budget.text(size)
    }
}

/// The words and redirects, quoted where a reader needs it.
fn one_line(written: &Written) -> String {
    let mut line = String::new();
    let words = written.words.iter().map(|word| ("", word));
    for (op, word) in words.chain(written.redirects.iter().map(|it| (it.op, &it.target))) {
        line.push_str(if line.is_empty() { "" } else { " " });
        line.push_str(op);
        let is_plain = |c: char| !c.is_whitespace() && !c.is_control() && !"'\";&|<>()".contains(c);
        if !word.text.is_empty() && word.text.chars().all(is_plain) {
            line.push_str(&word.text);
        } else {
            line.push_str(&format!("{:?}", word.text));
        }
    }
    line
}
