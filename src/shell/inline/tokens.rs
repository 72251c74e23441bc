//! Splits code in any of the common scripting languages into names, strings and punctuation.

use super::Language;
use crate::shell::syntax::unescape;
use crate::shell::text;

/// How far to look for the end of a regular expression or a comprehension.
const MAX_SPAN: usize = 400;

#[derive(Debug, Clone, PartialEq)]
pub enum Token<'a> {
    /// A name with its dots, such as `os.path.join`, or `.read` after a bracket.
    Name(&'a str),
    /// The text of a string, and whether `{...}` in it is filled in.
    Text(String, bool),
    /// Shell text in backticks, or in `%x()` or `qx()`.
    Shell(String),
    Regex,
    /// `==`, `!=` and their longer forms.
    Comparison,
    Punctuation(char),
}

/// The tokens of `code`. A comprehension's `for` clause is moved to its front, where it runs.
pub fn split(code: &str, language: Language) -> Vec<Token<'_>> {
    let mut source = Tokens { rest: code, language, follows_value: false };
    let mut tokens = Vec::new();
    // Where the content of each open bracket starts, and where its first `for` is.
    let mut open: Vec<(usize, Option<usize>)> = Vec::new();
    while let Some(token) = source.next() {
        source.follows_value = match token {
            Token::Name(name) => !text::listed("return if unless and or not split when", name),
            Token::Punctuation(c) => matches!(c, ')' | ']') || text::is_unknown(c),
            Token::Comparison => false,
            Token::Text(..) | Token::Shell(_) | Token::Regex => true,
        };
        match token {
            Token::Name("await" | "new") => continue,
            _ if language != Language::Python => {}
            Token::Punctuation('(' | '[' | '{') => open.push((tokens.len() + 1, None)),
            Token::Name("for") => {
                if let Some((_, clause)) = open.last_mut() {
                    clause.get_or_insert(tokens.len());
                }
            }
            Token::Punctuation(')' | ']' | '}') => {
                if let Some((start, Some(clause))) = open.pop()
                    && tokens.len() - start < MAX_SPAN
                {
                    tokens.push(Token::Punctuation(','));
                    tokens[start..].rotate_left(clause - start);
                }
            }
            _ => {}
        }
        tokens.push(token);
    }
    tokens
}

struct Tokens<'a> {
    rest: &'a str,
    language: Language,
    /// Whether a `/` here divides, rather than starts a regular expression.
    follows_value: bool,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let is_script = self.language == Language::JavaScript;
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r']);
        while is_script && let Some(comment) = self.rest.strip_prefix("/*") {
            self.rest = comment.split_once("*/")?.1.trim_start_matches([' ', '\t', '\r']);
        }
        if self.rest.starts_with(if is_script { "//" } else { "# " })
            || self.language == Language::Python && self.rest.starts_with('#')
        {
            self.rest = &self.rest[self.rest.find('\n')?..];
        }
        if let Some(rest) = self.after_regex() {
            self.rest = rest;
            return Some(Token::Regex);
        } else if self.rest.starts_with("==") || self.rest.starts_with("!=") {
            self.rest = self.rest[1..].trim_start_matches('=');
            return Some(Token::Comparison);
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
    /// What follows the regular expression that starts here, if one does.
    fn after_regex(&self) -> Option<&'a str> {
        let is_flag = |c: char| c.is_ascii_lowercase();
        if self.language == Language::Ruby
            && let Some(pattern) = self.rest.strip_prefix("s/")
        {
            let flags = after_slash(after_slash(pattern, true)?, false)?;
            let rest = flags.trim_start_matches(is_flag);
            // With Perl's `e` flag, the replacement is code.
            return (!flags[..flags.len() - rest.len()].contains('e')).then_some(rest);
        }
        let may_start = self.language != Language::Python && !self.follows_value;
        let pattern = self.rest.strip_prefix('/').filter(|_| may_start)?;
        Some(after_slash(pattern, true)?.trim_start_matches(is_flag))
    }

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

/// What follows the next `/` on this line that is neither escaped nor in a class.
fn after_slash(text: &str, has_classes: bool) -> Option<&str> {
    let mut in_class = false;
    let mut bytes = text.bytes().enumerate().take(MAX_SPAN);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\n' => break,
            b'\\' => drop(bytes.next()),
            b'[' | b']' => in_class = has_classes && byte == b'[',
            b'/' if !in_class => return Some(&text[at + 1..]),
            _ => {}
        }
    }
    None
}
