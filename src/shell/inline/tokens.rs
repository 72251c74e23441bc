//! Splits code in any of the common scripting languages into names, strings and punctuation.

use super::Language;
use crate::shell::syntax::unescape;
use crate::shell::text;

#[derive(Debug, Clone, PartialEq)]
pub enum Token<'a> {
    /// A name with its dots, such as `os.path.join`, or `.read` after a bracket.
    Name(&'a str),
    /// The text of a string, and whether `{...}` in it is filled in.
    Text(String, bool),
    /// Shell text in backticks, or in `%x()` or `qx()`.
    Shell(String),
    Punctuation(char),
}

pub struct Tokens<'a> {
    pub rest: &'a str,
    pub language: Language,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let is_script = self.language == Language::JavaScript;
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r']);
        if self.rest.starts_with(if is_script { "//" } else { "# " })
            || self.language == Language::Python && self.rest.starts_with('#')
        {
            self.rest = &self.rest[self.rest.find('\n')?..];
        }
        let is_ruby = self.language == Language::Ruby;
        if let Some(rest) =
            ["%x", "qx"].iter().find_map(|start| self.rest.strip_prefix(start)).filter(|_| is_ruby)
            && let Some(pair) =
                ["()", "{}", "[]", "//"].iter().find(|pair| rest.starts_with(&pair[..1]))
        {
            self.rest = &rest[1..];
            return Some(Token::Shell(self.until(&pair[1..]).to_owned()));
        }
        let is_name = |c: char| c.is_alphanumeric() || "_.$".contains(c);
        let (name, after) =
            self.rest.split_at(self.rest.find(|c| !is_name(c)).unwrap_or(self.rest.len()));
        let is_prefix =
            self.language == Language::Python && text::listed("f r b u rb br fr rf", name);
        if !(name.is_empty() || is_prefix && after.starts_with(['"', '\''])) {
            self.rest = after;
            return Some(if name == "." { Token::Punctuation('+') } else { Token::Name(name) });
        }
        let c = after.chars().next()?;
        let is_triple = self.language == Language::Python
            && (after.starts_with("'''") || after.starts_with("\"\"\""));
        let (quote, rest) = after.split_at(if is_triple { 3 } else { c.len_utf8() });
        self.rest = rest;
        Some(match c {
            '`' if is_ruby => Token::Shell(self.until(quote).to_owned()),
            '`' if is_script => Token::Text(unescape(self.until(quote)), true),
            '"' | '\'' if name.contains('r') => {
                Token::Text(self.until(quote).to_owned(), name.contains('f'))
            }
            '"' | '\'' => {
                Token::Text(unescape(self.until(quote)), name.contains('f') || is_ruby && c == '"')
            }
            c => Token::Punctuation(c),
        })
    }
}

impl<'a> Tokens<'a> {
    /// The text up to `end`. A plain quote also ends with its line, since it may be no quote at
    /// all, but a character of a regular expression.
    fn until(&mut self, end: &str) -> &'a str {
        let mut chars = self.rest.char_indices();
        let mut length = self.rest.len();
        while let Some((at, c)) = chars.next() {
            if self.rest[at..].starts_with(end) || c == '\n' && ["'", "\""].contains(&end) {
                length = at;
                break;
            } else if c == '\\' {
                chars.next();
            }
        }
        let (text, rest) = self.rest.split_at(length);
        self.rest = rest.strip_prefix(end).unwrap_or(rest);
        text
    }
}
