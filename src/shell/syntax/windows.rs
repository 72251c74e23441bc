//! Plain PowerShell and cmd: words, quotes, variables, pipes, chains and redirects.
//!
//! Blocks, sub-expressions and control flow are a gap. The commands inside them are still read, so
//! that a deny among them stands.

use std::iter::Peekable;
use std::mem::take;
use std::str::Chars;

use super::word::push;
use super::{Assigned, Assignment, Link, Node, Parameter, Piece, Redirect, Simple, Word};
use crate::shell::Dialect;
use crate::shell::limits::{Budget, Gap};
use crate::shell::text::{self, listed};

pub fn parse(source: &str, dialect: Dialect, budget: &mut Budget) -> Node {
    let is_cmd = dialect == Dialect::Cmd;
    let mut reader =
        Reader { chars: source.chars().peekable(), is_cmd, budget, tokens: Vec::new() };
    reader.read();
    let mut tokens = take(&mut reader.tokens);
    let statements = tokens.split_mut(|token| matches!(token, Token::End));
    Node::List(statements.map(|statement| reader.chain(statement)).collect())
}

#[derive(Debug)]
enum Token {
    Word(Word),
    Redirect(Option<i32>, &'static str),
    /// PowerShell's `&`, which makes a quoted word a program.
    Call,
    Pipe,
    Link(Link),
    End,
}

struct Reader<'a> {
    chars: Peekable<Chars<'a>>,
    is_cmd: bool,
    budget: &'a mut Budget,
    tokens: Vec<Token>,
}

impl Reader<'_> {
    fn not_plain(&mut self) {
        let what = if self.is_cmd {
            "cmd syntax beyond plain commands"
        } else {
            "PowerShell syntax beyond plain commands"
        };
        self.budget.gap(Gap::Unsupported(what));
    }

    fn eat(&mut self, c: char) -> bool {
        self.chars.next_if_eq(&c).is_some()
    }

    fn read(&mut self) {
        let mut word = Word::new();
        while let Some(c) = self.chars.next() {
            let token = match c {
                '\n' | '\r' => Some(Token::End),
                ';' if !self.is_cmd => Some(Token::End),
                '|' if self.eat('|') => Some(Token::Link(Link::Or)),
                '|' => Some(Token::Pipe),
                '&' if self.eat('&') => Some(Token::Link(Link::And)),
                '&' => Some(if self.is_cmd { Token::End } else { Token::Call }),
                '<' | '>' => Some(self.redirect(c, &mut word)),
                '(' | ')' | '{' | '}' if !self.is_cmd || "()".contains(c) => {
                    self.not_plain();
                    Some(Token::End)
                }
                '#' if !self.is_cmd && word.is_empty() => {
                    while self.chars.next_if(|c| !matches!(c, '\n' | '\r')).is_some() {}
                    None
                }
                ',' if !self.is_cmd => None,
                _ if c.is_whitespace() => None,
                _ => {
                    self.word_character(c, &mut word);
                    continue;
                }
            };
            if (token.is_some() || !word.is_empty()) && !self.budget.parse(0) {
                return;
            }
            self.tokens.extend((!word.is_empty()).then(|| Token::Word(take(&mut word))));
            // A line that ends in an operator goes on.
            let goes_on = matches!(self.tokens.last(), Some(Token::Pipe | Token::Link(_)));
            self.tokens.extend(token.filter(|token| !(goes_on && matches!(token, Token::End))));
        }
        self.tokens.extend((!word.is_empty()).then_some(Token::Word(word)));
    }

    fn redirect(&mut self, c: char, word: &mut Word) -> Token {
        let descriptor = match &word[..] {
            [Piece::Bare(digit)] if digit.len() == 1 => digit.parse().ok(),
            _ => None,
        };
        if descriptor.is_some() {
            word.clear();
        }
        let op = match c {
            '<' if self.chars.peek() == Some(&'#') => {
                self.not_plain();
                "<"
            }
            '<' => "<",
            _ if self.eat('>') => ">>",
            _ if self.eat('&') => ">&",
            _ => ">",
        };
        Token::Redirect(descriptor, op)
    }

    fn word_character(&mut self, c: char, word: &mut Word) {
        match (straight(c, self.is_cmd), self.is_cmd) {
            ('"', _) => self.quoted('"', word),
            ('\'', false) => self.quoted('\'', word),
            ('^', true) | ('`', false) => {
                self.eat('\r');
                if let Some(c) = self.chars.next().filter(|c| *c != '\n') {
                    push_character(word, c, true);
                }
            }
            ('%', true) | ('$', false) => self.variable(word),
            // Splatting and here-strings in PowerShell; in cmd it only hides the echo.
            ('@', false) if word.is_empty() => self.not_plain(),
            ('@', true)
                if word.is_empty() && matches!(self.tokens.last(), None | Some(Token::End)) => {}
            (c, _) => push_character(word, c, false),
        }
    }

    fn quoted(&mut self, quote: char, word: &mut Word) {
        push(word, "", true);
        while let Some(c) = self.chars.next() {
            match straight(c, self.is_cmd) {
                c if c == quote && (self.is_cmd || !self.eat(quote)) => return,
                '\n' if self.is_cmd => break,
                '%' if self.is_cmd => self.variable(word),
                '$' if !self.is_cmd && quote == '"' => self.variable(word),
                '`' if !self.is_cmd && quote == '"' => match self.chars.next() {
                    Some('n') => push(word, "\n", true),
                    Some(c) => push_character(word, c, true),
                    None => break,
                },
                _ => push_character(word, c, true),
            }
        }
        self.budget.gap(Gap::Syntax("a quote is not closed".to_owned()));
    }

    fn variable(&mut self, word: &mut Word) {
        if !self.budget.parse(0) {
            return;
        }
        let is_braced = !self.is_cmd && self.eat('{');
        let mut name = String::new();
        let is_cmd = self.is_cmd;
        let is_part = |c: &char| c.is_alphanumeric() || *c == '_' || *c == ':' && !is_cmd;
        name.extend(std::iter::from_fn(|| self.chars.next_if(is_part)));
        let is_closed =
            if is_cmd { !name.is_empty() && self.eat('%') } else { !is_braced || self.eat('}') };
        if name.is_empty() || !is_closed {
            if is_braced || self.chars.peek().is_some_and(|c| "(:~".contains(*c)) {
                self.not_plain();
            }
            return push(word, &format!("{}{name}", if is_cmd { '%' } else { '$' }), true);
        }
        let spelling = if is_cmd { format!("%{name}%") } else { format!("${name}") };
        let name = variable_name(&name);
        if name == "NULL" {
            return push(word, "/dev/null", true);
        }
        let parameter = Box::new(Parameter { name, spelling, ..Parameter::default() });
        word.push(Piece::Parameter {
            parameter,
            quoted: !is_cmd || matches!(word.last(), Some(Piece::Quoted(_))),
        });
    }

    fn chain(&mut self, tokens: &mut [Token]) -> Node {
        let link = |token: &Token| if let Token::Link(link) = token { Some(*link) } else { None };
        let links: Vec<Link> = tokens.iter().filter_map(link).collect();
        let mut pipelines = tokens.split_mut(|token| link(token).is_some()).map(|pipeline| {
            let commands = pipeline.split_mut(|token| matches!(token, Token::Pipe));
            match commands.map(|command| self.command(command)).collect::<Vec<_>>() {
                commands if commands.len() == 1 => Node::List(commands),
                commands => Node::Pipeline(commands),
            }
        });
        let first = Box::new(pipelines.next().unwrap_or_default());
        Node::Chain(first, links.into_iter().zip(pipelines).collect())
    }

    fn command(&mut self, tokens: &mut [Token]) -> Node {
        let mut simple = Simple::default();
        let is_call = matches!(tokens.first(), Some(Token::Call));
        let mut tokens = tokens.iter_mut().skip(usize::from(is_call));
        while let Some(token) = tokens.next() {
            match token {
                Token::Word(word) => simple.words.push(take(word)),
                Token::Redirect(descriptor, op) => match tokens.next() {
                    Some(Token::Word(word)) => {
                        let (descriptor, target) = (*descriptor, take(word));
                        simple.redirects.push(Redirect { descriptor, op, target, body: None });
                    }
                    _ => self.not_plain(),
                },
                _ => self.not_plain(),
            }
        }
        if !is_call {
            self.statement(&mut simple);
        }
        Node::Simple(simple)
    }

    /// Turns `simple` into what it is, if its first word does not name a program.
    fn statement(&mut self, simple: &mut Simple) {
        let first = simple.words.first().map(Vec::as_slice).unwrap_or_default();
        let keyword =
            if let [Piece::Bare(name)] = first { name.to_ascii_lowercase() } else { String::new() };
        let assignment = match (first.first(), self.is_cmd) {
            (_, true) if keyword == "rem" => return *simple = Simple::default(),
            (_, true) if keyword == "set" => cmd_assignment(&mut simple.words[1..]),
            (_, true) if listed("if for goto setlocal", &keyword) => None,
            (Some(Piece::Parameter { .. }), false) => {
                quote_assigned_number(&mut simple.words);
                powershell_assignment(&mut simple.words)
            }
            // A string on its own is printed.
            (Some(Piece::Quoted(_)), false) if simple.words.len() == 1 => {
                return simple.words.insert(0, vec![Piece::Bare("Write-Output".to_owned())]);
            }
            (Some(Piece::Quoted(_)), false) => None,
            (_, false) if listed("return throw sal set-alias nal new-alias", &keyword) => None,
            _ => return,
        };
        match assignment {
            Some((assignment, true)) => {
                simple.words = vec![vec![Piece::Bare("export".to_owned())]];
                simple.declared.push(assignment);
            }
            Some((assignment, false)) => {
                simple.words.clear();
                simple.assignments.push(assignment);
            }
            None => self.not_plain(),
        }
    }
}

/// `set NAME=value`, which is always exported.
fn cmd_assignment(words: &mut [Word]) -> Option<(Assignment, bool)> {
    let [word] = words else { return None };
    let (Piece::Bare(start) | Piece::Quoted(start)) = word.first_mut()? else { return None };
    let name: String = start.drain(..=start.find('=')?).collect();
    let name = variable_name(name.trim_end_matches('='));
    Some((Assignment { name, append: false, value: Assigned::Scalar(take(word)) }, true))
}

/// Rewrites `$name=1` as `$name='1'`, since any other bare value is a command.
fn quote_assigned_number(words: &mut Vec<Word>) {
    let rest = words.iter().flatten().skip(1).map(|piece| match piece {
        Piece::Bare(text) => Some(text.as_str()),
        _ => None,
    });
    let Some(rest) = rest.collect::<Option<String>>() else { return };
    if let Some(number) = rest.strip_prefix('=').filter(|it| it.parse::<i64>().is_ok()) {
        let variable = take(words).into_iter().flatten().take(1);
        let value = [Piece::Bare("=".to_owned()), Piece::Quoted(number.to_owned())];
        words.push(variable.chain(value).collect());
    }
}

/// `$name = 'value'`, and whether it is exported.
fn powershell_assignment(words: &mut Vec<Word>) -> Option<(Assignment, bool)> {
    let pieces: Vec<&Piece> = words.iter().flatten().take(3).collect();
    let [Piece::Parameter { parameter, .. }, Piece::Bare(equals), value] = pieces[..] else {
        return None;
    };
    let is_exported = parameter.spelling.contains(':');
    let name = parameter.name.clone();
    if equals != "=" {
        return None;
    }
    if matches!(value, Piece::Bare(_)) || words.len() > 3 || words.len() == 2 {
        // The value is what a command prints, so leave that command to be read.
        words.drain(..words.len().min(2));
        return None;
    }
    let value = Assigned::Scalar(take(words).into_iter().flatten().skip(2).collect());
    Some((Assignment { name, append: false, value }, is_exported))
}

/// The name that a POSIX shell has for the same variable.
fn variable_name(name: &str) -> String {
    let name = name.to_ascii_uppercase();
    let name = match name.strip_prefix("ENV:").unwrap_or(&name) {
        "USERPROFILE" => "HOME",
        "TEMP" | "TMP" => "TMPDIR",
        "CD" => "PWD",
        name => name,
    };
    name.to_owned()
}

/// PowerShell takes typographic quotes and dashes for plain ones.
fn straight(c: char, is_cmd: bool) -> char {
    match c {
        _ if is_cmd => c,
        '\u{2018}'..='\u{201B}' => '\'',
        '\u{201C}'..='\u{201E}' => '"',
        '\u{2013}'..='\u{2015}' => '-',
        c => c,
    }
}

/// Programs expand wildcards themselves here, so quotes do not stop that. Braces are never live.
fn push_character(word: &mut Word, c: char, quoted: bool) {
    let c = if c == '*' { text::STAR } else { c };
    push(word, c.encode_utf8(&mut [0; 4]), quoted || c == '{');
}
