//! Splits a command's words into options and operands, and gives each its role.

use super::{Behaviour, Host, Options, Program, Role, Style, UNKNOWN};
use crate::shell::CustomWrapper;
use crate::shell::text::listed;

#[derive(Debug, Clone)]
pub struct Argument<'a> {
    /// `None` for an operand.
    pub option: Option<String>,
    pub value: Option<&'a str>,
    pub role: Role,
}

#[derive(Debug)]
pub struct Arguments<'a> {
    /// The program, or its innermost known subcommand.
    pub program: Program,
    pub list: Vec<Argument<'a>>,
    /// The words at the end that are not the program's own, and the role of the first of them.
    pub tail: Option<(Role, &'a [String])>,
}

impl<'a> Arguments<'a> {
    /// Whether any of the space-separated `options` is given.
    pub fn has(&self, options: &str) -> bool {
        self.list.iter().any(|it| it.option.as_ref().is_some_and(|name| listed(options, name)))
    }

    /// The role of the operands after the first ones.
    pub fn rest_role(&self) -> Role {
        self.program.rest
    }

    pub fn has_role(&self, role: Role) -> bool {
        self.list.iter().any(|argument| argument.role == role)
    }

    /// The last value of any of the space-separated `options`.
    pub fn value(&self, options: &str) -> Option<&'a str> {
        let is_named =
            |it: &&Argument| it.option.as_ref().is_some_and(|name| listed(options, name));
        self.list.iter().filter(is_named).filter_map(|argument| argument.value).next_back()
    }

    pub fn values(&self, role: Role) -> impl Iterator<Item = &'a str> {
        self.list.iter().filter(move |it| it.role == role).filter_map(|it| it.value)
    }

    pub fn operands(&self) -> impl Iterator<Item = &'a str> {
        self.list.iter().filter(|it| it.option.is_none()).filter_map(|it| it.value)
    }
}

/// Splits `words`, which follow the name of `program`.
pub fn split<'a>(
    name: &str,
    program: Option<&Program>,
    words: &'a [String],
    custom: &[CustomWrapper],
) -> Arguments<'a> {
    let mut wrappers = custom.iter().filter(|wrapper| wrapper.program == name);
    if let Some(arguments) = wrappers.find_map(|wrapper| split_custom(wrapper, words)) {
        return arguments;
    }
    let program = *program.unwrap_or(&UNKNOWN);
    let arguments = Arguments { program, list: Vec::with_capacity(words.len()), tail: None };
    let mut splitter = Splitter { arguments, words, at: 0, inherited: Vec::new(), operands: 0 };
    splitter.run();
    splitter.arguments
}

fn split_custom<'a>(wrapper: &CustomWrapper, words: &'a [String]) -> Option<Arguments<'a>> {
    let mut list = Vec::new();
    let (mut at, mut operands) = (0, 0);
    while let Some(word) = words.get(at) {
        if word == "--" && operands >= wrapper.subcommand.len() {
            at += 1;
            break;
        } else if word.starts_with('-') {
            let (name, mut value) =
                word.split_once('=').map_or((&**word, None), |(name, value)| (name, Some(value)));
            if wrapper.value_options.contains(word) {
                at += 1;
                value = words.get(at).map(String::as_str);
            }
            list.push(Argument { option: Some(name.to_owned()), value, role: Role::Guess });
        } else if operands == wrapper.subcommand.len().saturating_add(wrapper.operands) {
            break;
        } else if wrapper.subcommand.get(operands).is_some_and(|expected| expected != word) {
            return None;
        } else {
            list.push(Argument { option: None, value: Some(word), role: Role::Guess });
            operands += 1;
        }
        at += 1;
    }
    let command = words.get(at..).filter(|command| !command.is_empty())?;
    let program = UNKNOWN.on(if wrapper.runner { Host::Runner } else { Host::Here });
    Some(Arguments { program, list, tail: Some((Role::Command, command)) })
}

struct Splitter<'a> {
    arguments: Arguments<'a>,
    words: &'a [String],
    at: usize,
    /// The options of the commands that the current subcommand is under.
    inherited: Vec<Options>,
    /// How many operands the current subcommand has had.
    operands: usize,
}

impl<'a> Splitter<'a> {
    fn run(&mut self) {
        let mut has_options = true;
        while let Some(word) = self.next() {
            let program = self.arguments.program;
            if has_options && word == "--" {
                has_options = false;
                if program.rest == Role::BeforeCommand {
                    self.end_with(Role::Command, self.at);
                }
            } else if !(has_options && self.option(word)) {
                // `pnpm -- exec`: the dashes end only the options of the outer command.
                has_options |= self.operand(word);
            }
        }
        // An option such as `grep -e` may come after the operand that it displaces.
        let arguments = &mut self.arguments;
        let displaces = |it: &Argument| {
            it.option.is_some()
                && matches!(it.role, Role::Expression | Role::ExpressionFile | Role::Code)
        };
        if arguments.list.iter().any(displaces) {
            let is_displaced = |it: &&mut Argument| {
                it.option.is_none() && matches!(it.role, Role::Expression | Role::Code)
            };
            if let Some(operand) = arguments.list.iter_mut().find(is_displaced) {
                operand.role = arguments.program.rest;
            }
        }
    }

    fn next(&mut self) -> Option<&'a str> {
        let word = self.words.get(self.at)?;
        self.at += 1;
        Some(word)
    }

    fn end_with(&mut self, role: Role, start: usize) {
        self.arguments.tail =
            Some((role, &self.words[start..])).filter(|(_, tail)| !tail.is_empty());
        self.at = self.words.len();
    }

    /// Returns whether the word selected a subcommand.
    fn operand(&mut self, word: &'a str) -> bool {
        let program = self.arguments.program;
        let subcommand =
            program.subcommands.iter().find(|(names, _)| self.operands == 0 && listed(names, word));
        if let Some((_, subcommand)) = subcommand {
            self.inherited.push(program.options);
            self.arguments.program = *subcommand;
            self.arguments.list.push(Argument {
                option: None,
                value: Some(word),
                role: Role::Text,
            });
            return true;
        }
        let role = match program.first.get(self.operands).copied().unwrap_or(program.rest) {
            _ if self.operands == 0 && listed(program.tools, word) => Role::Command,
            // BSD's `sed -i ''` gives the suffix as a word of its own.
            Role::Expression if word.is_empty() && self.arguments.has_role(Role::InPlace) => {
                return false;
            }
            Role::CodeFile if self.arguments.has_role(Role::Code) => program.rest,
            role => role,
        };
        if matches!(role, Role::Command | Role::Joined | Role::CodeFile) {
            self.end_with(role, self.at - 1);
        } else {
            self.operands += 1;
            self.arguments.list.push(Argument { option: None, value: Some(word), role });
        }
        false
    }

    /// Returns whether the word is an option.
    fn option(&mut self, word: &'a str) -> bool {
        let program = self.arguments.program;
        let is_shell = matches!(program.behaviour, Behaviour::Shell(_));
        let is_dashed =
            word.len() > 1 && (word.starts_with('-') || is_shell && word.starts_with('+'));
        let (name, value) =
            word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        match program.style {
            Style::Pairs if value.is_some() => self.add(name, value),
            Style::Cmd
                if word.starts_with('/')
                    && word.split('/').all(|it| it.find(':').unwrap_or(it.len()) <= 1) =>
            {
                word.split('/')
                    .skip(1)
                    .for_each(|name| self.add(&format!("/{}", name.to_ascii_lowercase()), None));
            }
            Style::Cmd => return false,
            // `env -` is `env -i`.
            _ if word == "-" && program.rest == Role::Command => self.add(word, None),
            _ if !is_dashed => return false,
            Style::PowerShell => {
                let (name, value) =
                    word.split_once(':').map_or((word, None), |(name, value)| (name, Some(value)));
                let is_start = |full: &str| {
                    full.get(..name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name))
                };
                let full = self.known().map(|(_, full)| full).filter(|full| is_start(full));
                self.add(full.min_by_key(|full| full.len() != name.len()).unwrap_or(name), value);
            }
            _ if word.starts_with("--") => self.add(self.unabbreviated(name), value),
            Style::Clustered if self.role(name).is_none() || name.len() == 2 => self.cluster(word),
            Style::Either
                if name.len() > 2 && name[1..].bytes().all(|it| it.is_ascii_alphabetic()) =>
            {
                self.add(name, value);
                if name.len() <= 8 {
                    self.cluster(name);
                }
            }
            _ => self.add(name, value),
        }
        true
    }

    fn cluster(&mut self, word: &'a str) {
        // No program has this many options, and each one costs an entry.
        for (at, letter) in word.char_indices().skip(1).take(64) {
            let name = format!("-{letter}");
            let rest = &word[at + letter.len_utf8()..];
            let role = self.role(&name);
            if rest.starts_with('=')
                || role.is_some_and(|it| {
                    it.takes_value() || matches!(it, Role::InPlace | Role::Attached)
                })
            {
                let value = rest.strip_prefix('=').unwrap_or(rest);
                return self.add(&name, (!rest.is_empty()).then_some(value));
            }
            self.add(&name, None);
        }
    }

    fn add(&mut self, name: &str, attached: Option<&'a str>) {
        let role = self.role(name).unwrap_or(match attached {
            Some(_) if self.arguments.program.rest == Role::Guess => Role::Guess,
            Some(_) => Role::Text,
            None => Role::Switch,
        });
        // `-WhatIf:$false` is no dry run.
        let role = if role == Role::Inert && attached.is_some() { Role::Text } else { role };
        if matches!(role, Role::Command | Role::Joined | Role::CodeFile | Role::Ignored)
            && attached.is_none()
        {
            self.arguments.list.push(Argument {
                option: Some(name.to_owned()),
                value: None,
                role: Role::Switch,
            });
            return self.end_with(role, self.at);
        }
        let value = attached.or_else(|| role.takes_value().then(|| self.next()).flatten());
        if matches!(role, Role::Command | Role::Joined) {
            self.end_with(role, self.at);
        }
        self.arguments.list.push(Argument { option: Some(name.to_owned()), value, role });
    }

    fn tables(&self) -> impl Iterator<Item = &'static (Role, &'static str)> {
        let program = self.arguments.program;
        let global = if self.operands == 0 { program.global } else { &[] };
        global.iter().chain(program.options).chain(self.inherited.iter().rev().copied().flatten())
    }

    fn known(&self) -> impl Iterator<Item = (Role, &'static str)> {
        self.tables().flat_map(|(role, names)| names.split(' ').map(|name| (*role, name)))
    }

    fn role(&self, name: &str) -> Option<Role> {
        self.tables().find(|(_, names)| listed(names, name)).map(|(role, _)| *role)
    }

    /// GNU tools and git accept the start of a long option, as in `git reset --har`.
    fn unabbreviated(&self, name: &'a str) -> &'a str {
        if name.len() < 3 || self.role(name).is_some() {
            return name;
        }
        let is_switch = |role| matches!(role, Role::Switch | Role::Recursive | Role::InPlace);
        let mut full =
            self.known().filter(|(role, full)| is_switch(*role) && full.starts_with(name));
        full.next().map_or(name, |(_, full)| full)
    }
}
