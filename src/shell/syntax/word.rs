//! Reads one POSIX word into quoted text, parameters and substitutions.
//!
//! Every `$(` and backtick that the shell would expand is parsed here or recorded as a gap.

use std::ops::Range;
use std::rc::Rc;

use super::{Node, Parameter, Piece, Word, shuck, unescape};
use crate::shell::Dialect;
use crate::shell::limits::{Budget, Gap};
use crate::shell::text::name_length;

/// Longest first, so that the first match is the right one.
const OPERATORS: [&str; 19] = [
    ":-", ":=", ":+", ":?", "##", "%%", "//", ",,", "^^", "-", "=", "+", "?", "#", "%", "/", ":",
    ",", "^",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// One unquoted word, in which a space or an operator means that the parser went wrong.
    Word,
    /// Unquoted text in which spaces and operators are plain characters.
    Loose,
    DoubleQuoted,
    /// The operand of a `${...}` inside double quotes, where single quotes protect nothing.
    QuotedOperand,
    /// A here-document or arithmetic, where quotes are plain characters.
    Document,
}

pub struct Scanner<'a> {
    /// The source up to the end of the word.
    source: &'a str,
    at: usize,
    /// The substitutions that the parser found, in order.
    known: &'a [Range<usize>],
    budget: &'a mut Budget,
}

impl<'a> Scanner<'a> {
    pub fn read(
        source: &'a str,
        range: Range<usize>,
        mode: Mode,
        known: &'a [Range<usize>],
        budget: &'a mut Budget,
    ) -> Word {
        let mut word = Word::new();
        if source.get(range.clone()).is_none() {
            budget.gap(Gap::Unsupported("text that the parser skipped"));
            return word;
        }
        if mode == Mode::Word && !ends_word(&source[range.clone()], &source[range.end..]) {
            budget.gap(Gap::Unsupported("a word whose end is unclear"));
        }
        Self { source: &source[..range.end], at: range.start, known, budget }
            .until(None, mode, &mut word);
        word
    }

    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest().chars().next()?;
        self.at += c.len_utf8();
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    fn give_up(&mut self, gap: Gap) {
        self.budget.gap(gap);
        self.at = self.source.len();
    }

    fn unclosed(&mut self, what: &str) {
        self.give_up(Gap::Syntax(format!("{what} is not closed")));
    }

    /// Reads up to and including an unquoted `end`, or all that is left.
    fn until(&mut self, end: Option<char>, mode: Mode, word: &mut Word) {
        let quoted = !matches!(mode, Mode::Word | Mode::Loose);
        // Parentheses and brackets nest inside arithmetic, subscripts and extended globs.
        let (opener, closer) = if end == Some(']') { ('[', ']') } else { ('(', ')') };
        let mut open = 0usize;
        while let Some(c) = self.next() {
            match c {
                _ if Some(c) == end && (open == 0 || c != closer) => return,
                '\\' => self.backslash(mode, word),
                '$' => self.dollar(quoted, word),
                '`' => self.backticks(mode, word),
                '\'' if !quoted => self.single_quotes(word),
                '"' if mode != Mode::Document => {
                    push(word, "", true);
                    self.until(Some('"'), Mode::DoubleQuoted, word);
                }
                '<' | '>' if !quoted && self.rest().starts_with('(') => {
                    let start = self.at - 1;
                    let body = Rc::new(self.substitution());
                    word.push(Piece::Process {
                        body,
                        spelling: self.spelling(start),
                        is_sink: c == '>',
                    });
                }
                _ => {
                    if mode == Mode::Word && open == 0 && " \t\n;&|<>".contains(c) {
                        self.budget.gap(Gap::Unsupported("a word whose end is unclear"));
                    }
                    open =
                        (open + usize::from(c == opener)).saturating_sub(usize::from(c == closer));
                    push(word, c.encode_utf8(&mut [0; 4]), quoted);
                }
            }
        }
        if end.is_some() {
            self.unclosed("a quote or bracket");
        }
    }

    fn backslash(&mut self, mode: Mode, word: &mut Word) {
        let Some(c) = self.next() else { return push(word, "\\", true) };
        let is_escape = match mode {
            Mode::Word | Mode::Loose => true,
            Mode::DoubleQuoted => "$`\\\"".contains(c),
            Mode::QuotedOperand => "$`\\\"}".contains(c),
            Mode::Document => "$`\\".contains(c),
        };
        if c != '\n' {
            push(word, if is_escape { "" } else { "\\" }, true);
            push(word, c.encode_utf8(&mut [0; 4]), true);
        }
    }

    fn single_quotes(&mut self, word: &mut Word) {
        let Some((text, _)) = self.rest().split_once('\'') else { return self.unclosed("a quote") };
        self.at += text.len() + 1;
        push(word, text, true);
    }

    /// The text up to an `end` that no backslash escapes.
    fn escaped_until(&mut self, end: char) -> &'a str {
        let start = self.at;
        while let Some(c) = self.next() {
            if c == end {
                return &self.source[start..self.at - 1];
            } else if c == '\\' {
                self.next();
            }
        }
        self.unclosed("a quote");
        ""
    }

    fn backticks(&mut self, mode: Mode, word: &mut Word) {
        let start = self.at - 1;
        let mut script = String::new();
        let mut chars = self.escaped_until('`').chars().peekable();
        while let Some(c) = chars.next() {
            let is_escaped =
                |next: &char| "$`\\".contains(*next) || *next == '"' && mode == Mode::DoubleQuoted;
            script.push(chars.next_if(|next| c == '\\' && is_escaped(next)).unwrap_or(c));
        }
        let body = Box::new(self.script(&script));
        let quoted = !matches!(mode, Mode::Word | Mode::Loose);
        word.push(Piece::Command { body, spelling: self.spelling(start), quoted });
    }

    fn dollar(&mut self, quoted: bool, word: &mut Word) {
        let start = self.at - 1;
        while self.eat("\\\n") {}
        if !self.budget.text(size_of::<Parameter>() + size_of::<Piece>()) {
            return self.give_up(Gap::TooLarge);
        }
        if !self.budget.enter() {
            return self.give_up(Gap::TooDeep);
        }
        if let Some(inside) = self.arithmetic() {
            word.push(Piece::Arithmetic(inside));
        } else if self.rest().starts_with('(') {
            // Parsing the script counts this level.
            self.budget.leave();
            let body = Box::new(self.substitution());
            return word.push(Piece::Command { body, spelling: self.spelling(start), quoted });
        } else if !quoted && self.eat("'") {
            let text = unescape(self.escaped_until('\''));
            push(word, text.split('\0').next().unwrap_or_default(), true);
        } else if let Some(mut parameter) = self.parameter(quoted) {
            parameter.spelling = self.spelling(start);
            word.push(Piece::Parameter { parameter, quoted });
        } else if quoted || !self.rest().starts_with('"') {
            push(word, "$", quoted);
        }
        self.budget.leave();
    }

    fn spelling(&self, start: usize) -> String {
        self.source[start..self.at].chars().take(120).collect()
    }

    fn arithmetic(&mut self) -> Option<Word> {
        let mut inside = Word::new();
        if self.eat("[") {
            self.until(Some(']'), Mode::Document, &mut inside);
            return Some(inside);
        }
        let start = self.at;
        if !self.eat("((") {
            return None;
        }
        self.until(Some(')'), Mode::Document, &mut inside);
        if self.eat(")") || !self.budget.parse(self.at - start) {
            return Some(inside);
        }
        // `$((a) )` is a substitution that starts with a subshell.
        self.at = start;
        None
    }

    fn parameter(&mut self, quoted: bool) -> Option<Box<Parameter>> {
        let mut parameter = Box::<Parameter>::default();
        let is_braced = self.eat("{");
        if is_braced && self.rest().starts_with([' ', '\t', '\n', '|', '(']) {
            self.budget.gap(Gap::Unsupported("a `${...}` that can run commands"));
        }
        if is_braced && self.rest().starts_with(['#', '!']) && !self.rest()[1..].starts_with('}') {
            parameter.prefix = self.next();
        }
        let rest = self.rest();
        let length = match name_length(rest) {
            0 if is_braced && rest.starts_with(|c: char| c.is_ascii_digit()) => {
                rest.bytes().take_while(u8::is_ascii_digit).count()
            }
            0 => usize::from(rest.starts_with(|c| "0123456789@*#?$!-".contains(c))),
            length => length,
        };
        parameter.name = rest[..length].to_owned();
        self.at += length;
        if !is_braced {
            return (length > 0).then_some(parameter);
        }
        if self.eat("[") {
            self.until(Some(']'), Mode::Document, &mut parameter.subscript);
        }
        if self.rest().starts_with("@P") {
            self.budget.gap(Gap::Unsupported("a `${...}` that can run commands"));
        }
        parameter.operator = OPERATORS.into_iter().find(|it| self.eat(it)).unwrap_or_default();
        let is_pattern = parameter.operator.starts_with(['#', '%', '/']);
        let mode = if quoted && !is_pattern { Mode::QuotedOperand } else { Mode::Loose };
        self.until(Some('}'), mode, &mut parameter.operand);
        Some(parameter)
    }

    /// Reads the `(...)` of a command or process substitution.
    fn substitution(&mut self) -> Node {
        let open = self.at;
        let Some(end) = self.substitution_end(open) else {
            self.unclosed("a substitution");
            return Node::default();
        };
        self.at = end;
        self.script(&self.source[open + 1..end - 1])
    }

    fn substitution_end(&mut self, open: usize) -> Option<usize> {
        let known = self.known.binary_search_by_key(&(open - 1), |range| range.start);
        if let Some(range) = known.ok().and_then(|index| self.known.get(index))
            && self.source.get(open + 1..range.end).is_some_and(|text| text.ends_with(')'))
        {
            return Some(range.end);
        }
        // The parser passed this one by, so ask it about each `)` in turn.
        for (offset, _) in self.source[open..].match_indices(')') {
            if !self.budget.parse(offset) {
                return None;
            }
            let candidate = format!("$( {}", &self.source[open + 1..=open + offset]);
            if shuck::is_substitution(&candidate, self.budget) {
                return Some(open + offset + 1);
            }
        }
        None
    }

    fn script(&mut self, source: &str) -> Node {
        if !self.budget.enter() {
            return Node::default();
        }
        let node = super::parse(source, Dialect::Posix, self.budget);
        self.budget.leave();
        node
    }
}

/// Whether a shell would agree that `word` stops where `after` starts.
fn ends_word(word: &str, after: &str) -> bool {
    let next = after.trim_start_matches("\\\n");
    let is_continued = next.len() < after.len() || word.ends_with("\\\n");
    let delimiters = if !is_continued { " \t\n;&|<>()" } else { " \t\n;&|)" };
    next.is_empty() || !ends_in_escape(word) && next.starts_with(|c| delimiters.contains(c))
}

pub fn ends_in_escape(text: &str) -> bool {
    text.bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1
}

/// Adds text to the word's last piece when it is of the same kind.
pub fn push(word: &mut Word, text: &str, quoted: bool) {
    match (word.last_mut(), quoted) {
        (Some(Piece::Quoted(last)), true) | (Some(Piece::Bare(last)), false) => last.push_str(text),
        (_, true) => word.push(Piece::Quoted(text.to_owned())),
        (_, false) => word.push(Piece::Bare(text.to_owned())),
    }
}
