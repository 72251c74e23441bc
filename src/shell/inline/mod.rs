//! Finds paths and shell commands in code given to `python -c`, `node -e` and the like.
//!
//! This is no parser. It follows string literals through `+`, path joins, simple variables and
//! loops to the call that uses them, and judges that call by its name. It catches code that says
//! what it does, and not code written to hide it.

mod calls;
mod loops;
mod tokens;
mod value;

use std::collections::BTreeMap;
use std::mem::take;

use self::tokens::Token;
use self::value::{KEY, REGEX, STDIN};
use super::Access;
use super::limits::{Budget, Gap, MAX_DEPTH};
use super::text::{self, listed};

/// The size from which a value that is added to is no longer followed, since each step copies it.
const MAX_GROWN: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    /// Also Perl and PHP: backticks run a shell, and calls need no brackets.
    Ruby,
    Awk,
}

#[derive(Debug, PartialEq)]
pub enum Finding {
    Path {
        path: String,
        access: Access,
        recursive: bool,
    },
    Script(String),
    Command(Vec<String>),
    /// The code evaluates its own standard input.
    RunsStdin,
    /// The code downloads text and evaluates it.
    RunsDownload,
    /// Unknown values from the shell stand where they are run as code.
    RunsValue(String),
}

/// `unknown` is the mark to use for a value that the code computes, and `folder` is where it starts.
pub fn scan(
    code: &str,
    language: Language,
    unknown: char,
    folder: &str,
    budget: &mut Budget,
) -> Vec<Finding> {
    let tokens = tokens::split(code, language);
    let imports_runner = |token: &Token| match token {
        Token::Name(name) => name.contains("subprocess") || name.contains("child_process"),
        Token::Text(name, _) => listed("subprocess child_process node:child_process", name),
        _ => false,
    };
    let mut scanner = Scanner {
        runs_programs: language == Language::Ruby || tokens.iter().any(imports_runner),
        language,
        unknown: unknown.to_string(),
        first_folder: folder,
        folder: None,
        variables: BTreeMap::new(),
        open: Level::default(),
        outer: Vec::new(),
        findings: Vec::new(),
        budget,
    };
    let mut at = 0;
    while let Some(token) = tokens.get(at).filter(|_| !scanner.budget.is_spent()) {
        at += 1 + scanner.token(tokens[..at].last(), token, &tokens[at + 1..]);
    }
    while !scanner.outer.is_empty() {
        scanner.close();
    }
    scanner.end_statement();
    scanner.findings
}

/// One pair of brackets, or the top level.
#[derive(Default)]
struct Level<'a> {
    /// The whole name of the function being called or the thing being indexed.
    callee: &'a str,
    /// `None` for a call without brackets.
    bracket: Option<char>,
    /// Whether it holds statements, rather than arguments or items.
    is_block: bool,
    receiver: Option<String>,
    arguments: Vec<String>,
    /// The value of the expression being read.
    value: Option<String>,
    /// The `+` or `/` that joins the next value to it, or `=` if the two are compared.
    operator: Option<char>,
    /// The variable or keyword argument that it is given to.
    target: Option<&'a str>,
    /// The variables that take its items in turn.
    loop_variables: Vec<&'a str>,
}

struct Scanner<'a> {
    language: Language,
    /// Whether common names such as `run` and `exec` are likely to start programs.
    runs_programs: bool,
    unknown: String,
    first_folder: &'a str,
    /// The folder that the code has changed to.
    folder: Option<String>,
    variables: BTreeMap<&'a str, String>,
    open: Level<'a>,
    outer: Vec<Level<'a>>,
    findings: Vec<Finding>,
    budget: &'a mut Budget,
}

impl<'a> Scanner<'a> {
    /// Returns how many tokens of `rest` were used too.
    fn token(
        &mut self,
        last: Option<&Token>,
        token: &'a Token<'a>,
        rest: &'a [Token<'a>],
    ) -> usize {
        if let Token::Name(name) = token {
            self.bind_callback(name, rest);
            if *name == "for"
                && let Some(used) = self.start_loop(rest)
            {
                return used;
            }
        }
        let has_keys = self.language != Language::Python && !self.in_block();
        let starts_item = matches!(last, Some(Token::Punctuation('{' | ',' | '\n')));
        match (token, rest.first()) {
            (Token::Comparison | Token::Name("in" | "not"), _) => {
                (self.open.value, self.open.operator) = (Some(self.unknown.clone()), Some('='));
            }
            (Token::Name("as"), Some(Token::Name(name))) => {
                self.variables.extend(self.open.value.take().map(|value| (*name, value)));
            }
            (Token::Name(name), Some(Token::Punctuation('='))) => return self.assign(name),
            (Token::Name(name), Some(Token::Punctuation('+')))
                if rest.get(1) == Some(&Token::Punctuation('=')) =>
            {
                self.assign(name);
                let old = self.variables.get(name).filter(|it| it.len() < MAX_GROWN);
                (self.open.value, self.open.operator) =
                    (Some(old.unwrap_or(&self.unknown).clone()), Some('+'));
                return 2;
            }
            (Token::Name(name), Some(Token::Punctuation(':'))) if has_keys && starts_item => {
                return self.assign(name);
            }
            (Token::Text(name, _), Some(Token::Punctuation(':'))) if has_keys && starts_item => {
                return self.assign(name);
            }
            (Token::Name(name), Some(Token::Punctuation(bracket @ ('(' | '['))))
            | (Token::Name(name @ "$ENV"), Some(Token::Punctuation(bracket @ '{'))) => {
                self.enter(name, Some(*bracket));
                return 1;
            }
            (Token::Name(name), Some(Token::Text(..) | Token::Name(_)))
                if self.language == Language::Ruby && calls::is_known(name) =>
            {
                self.enter(name, None);
            }
            (Token::Name(name), _) => {
                let value = self.value_of(name);
                if name.starts_with('.') {
                    self.open.value = None;
                }
                self.operand(value);
            }
            (Token::Text(text, fills), _) => {
                let text = if *fills { self.filled(text) } else { text.clone() };
                self.operand(text);
            }
            (Token::Regex, _) => self.operand(REGEX.to_string()),
            (Token::Shell(text), _) => {
                let script = self.filled(text);
                self.run("system", vec![script], None);
            }
            (Token::Punctuation(c), next) => self.punctuation(last, *c, next),
        }
        0
    }

    fn punctuation(&mut self, last: Option<&Token>, c: char, next: Option<&Token>) {
        match c {
            '{' if !self.starts_object(last) => {
                self.end_statement();
                if !self.outer.is_empty() {
                    self.enter("", Some(c));
                    self.open.is_block = true;
                }
            }
            '(' | '[' | '{' => self.enter("", Some(c)),
            ')' | ']' | '}' | ';' | '\n' => {
                while self.open.bracket.is_none() && !self.outer.is_empty() {
                    self.close();
                }
                if !matches!(c, ';' | '\n') && !self.outer.is_empty() {
                    self.close();
                } else if self.in_block() {
                    self.end_statement();
                }
            }
            '+' | '/' => self.open.operator = Some(c),
            // A value that the shell put into the code: data, unless it is a whole statement.
            _ if text::is_unknown(c) => {
                let is_edge = |token: Option<&Token>| match token {
                    Some(Token::Punctuation(c)) => matches!(c, ';' | '\n') || text::is_unknown(*c),
                    other => other.is_none(),
                };
                if self.in_block() && is_edge(last) && is_edge(next) {
                    self.evaluate(&c.to_string());
                }
                self.operand(c.to_string());
            }
            _ => self.end_statement(),
        }
    }

    fn in_block(&self) -> bool {
        self.outer.is_empty() || self.open.is_block
    }

    /// Whether a `{` after `last` opens a set, a dictionary or an object.
    fn starts_object(&self, last: Option<&Token>) -> bool {
        match self.language {
            Language::Python => true,
            Language::JavaScript => {
                matches!(last, Some(Token::Punctuation('=' | '(' | '[' | ',' | ':')))
                    || !self.in_block() && last == Some(&Token::Punctuation('\n'))
            }
            Language::Ruby | Language::Awk => false,
        }
    }

    /// Gives the next value to `name`, and returns the one token that says so.
    fn assign(&mut self, name: &'a str) -> usize {
        self.end_statement();
        self.open.target = Some(name);
        1
    }

    fn value_of(&mut self, name: &str) -> String {
        let known = match name {
            _ if name.ends_with("env.HOME") || name == "Dir.home" => Some("~".to_owned()),
            _ if ["sys.stdin", "STDIN", "$stdin"].iter().any(|it| name.starts_with(it)) => {
                Some(STDIN.to_string())
            }
            "0" | "false" => Some(name.to_owned()),
            _ => self.variables.get(name).cloned().or_else(|| {
                let owner = self.receiver(name)?;
                let field = value::option(std::slice::from_ref(&owner), method(name));
                field.map(str::to_owned).or_else(|| value::source(&owner).map(String::from))
            }),
        };
        known.unwrap_or_else(|| self.unknown.clone())
    }

    /// The value before the last dot of `name`, if it is known.
    fn receiver(&mut self, name: &str) -> Option<String> {
        let value = match name.rsplit_once('.')?.0 {
            "" => self.open.value.clone(),
            "sys.stdin" | "sys.stdin.buffer" | "STDIN" | "$stdin" => Some(STDIN.to_string()),
            owner => self.variables.get(owner).cloned(),
        };
        value.filter(|it| *it != self.unknown && self.budget.text(it.len()))
    }

    /// Fills in `{name}`, `${name}` or `#{name}`.
    fn filled(&mut self, text: &str) -> String {
        let opener = match self.language {
            Language::JavaScript => "${",
            Language::Ruby => "#{",
            Language::Python | Language::Awk => "{",
        };
        let (mut filled, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once(opener)
            && let Some((name, after)) = after.split_once('}')
        {
            let value = if name.ends_with("homedir()") || name.ends_with("home()") {
                "~".to_owned()
            } else {
                self.value_of(name)
            };
            if !self.budget.text(value.len()) {
                break;
            }
            filled.extend([before, &value]);
            rest = after;
        }
        filled + rest
    }

    fn operand(&mut self, value: String) {
        self.budget.text(value.len() + 8);
        match (self.open.operator.take(), &mut self.open.value) {
            (Some('='), Some(_)) => {}

            (Some('/'), Some(joined)) => joined.extend(["/", &value]),
            (Some(_), Some(joined)) => joined.push_str(&value),
            _ => {
                self.end_value();
                self.open.value = Some(value);
            }
        }
    }

    fn end_value(&mut self) {
        let Some(value) = self.open.value.take() else { return };
        if !self.open.loop_variables.is_empty() {
            let names = take(&mut self.open.loop_variables);
            return self.bind(&names, &value);
        }
        match (self.open.target.take(), self.in_block()) {
            (Some(name), true) => drop(self.variables.insert(name, value)),
            // These languages can use a value without a bracket to show it.
            (None, true) if matches!(self.language, Language::Ruby | Language::Awk) => {
                self.mention(&value)
            }
            (None, true) => {}
            (Some(name), false)
                if self.open.bracket == Some('{') || !listed("args file path mode", name) =>
            {
                self.open.arguments.push(format!("{name}{KEY}{value}"))
            }
            (_, false) => self.open.arguments.push(value),
        }
    }

    fn end_statement(&mut self) {
        self.end_value();
        (self.open.operator, self.open.target) = (None, None);
    }

    fn enter(&mut self, callee: &'a str, bracket: Option<char>) {
        if self.outer.len() == MAX_DEPTH {
            return self.budget.gap(Gap::TooDeep);
        }
        let receiver = self.receiver(callee);
        if callee.starts_with('.') {
            self.open.value = None;
        }
        self.outer.push(take(&mut self.open));
        self.open = Level { callee, bracket, receiver, ..Level::default() };
    }

    fn close(&mut self) {
        self.end_value();
        let level = std::mem::replace(&mut self.open, self.outer.pop().unwrap_or_default());
        let value = self.call(level).unwrap_or_else(|| self.unknown.clone());
        self.operand(value);
    }
}

/// The last part of a dotted name.
fn method(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}
