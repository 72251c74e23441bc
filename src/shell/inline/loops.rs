//! Gives a loop's variables the items of the literal list that it goes through.

use super::tokens::Token;
use super::{Language, Scanner, method, value};
use crate::shell::text::listed;

/// The most tokens that the variables of one loop take up.
const MAX_HEADER: usize = 16;

impl<'a> Scanner<'a> {
    /// Reads from after `for` to `in` or `of`, and returns how many tokens that is.
    pub(super) fn start_loop(&mut self, rest: &'a [Token<'a>]) -> Option<usize> {
        let is_script = self.language == Language::JavaScript;
        let keyword = if is_script { "of" } else { "in" };
        let mut names = Vec::new();
        for (at, token) in rest.iter().enumerate().take(MAX_HEADER) {
            match token {
                Token::Name(name) if *name == keyword => {
                    self.end_statement();
                    if is_script {
                        self.enter("", Some('('));
                    }
                    self.open.loop_variables = names;
                    return Some(at + 1);
                }
                Token::Name("const" | "let" | "var") => {}
                Token::Name(name) => names.push(*name),
                Token::Punctuation('(' | ')' | '[' | ']' | ',') => {}
                _ => break,
            }
        }
        None
    }

    pub(super) fn bind(&mut self, names: &[&'a str], list: &str) {
        for (column, name) in names.iter().enumerate() {
            self.budget.text(list.len());
            self.variables.insert(name, value::any_item(list, (names.len() > 1).then_some(column)));
        }
    }

    /// Follows `list.forEach(item => ...)`, `list.each { |item| ... }` and `download.then(...)`.
    pub(super) fn bind_callback(&mut self, callee: &str, rest: &'a [Token<'a>]) {
        if !callee.contains('.') || !listed("forEach each map then", method(callee)) {
            return;
        }
        let list = self.receiver(callee).unwrap_or_else(|| self.unknown.clone());
        let parameter = rest.iter().take(4).find_map(|token| match token {
            Token::Name(name) if !listed("async function do", name) => Some(*name),
            _ => None,
        });
        match parameter {
            Some("eval") => self.evaluate(&list),
            Some(name) => self.bind(&[name], &list),
            None => {}
        }
    }
}
