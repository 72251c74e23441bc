//! One simple command: expanding it, working out what it does, and following what it starts.

use std::collections::BTreeSet;
use std::mem::take;
use std::rc::Rc;

use super::nested::Started;
use super::state::{ARGUMENTS, CWD};
use super::{Frame, Stream, Walker};
use crate::shell::PathUse;
use crate::shell::limits::Gap;
use crate::shell::location::base_name;
use crate::shell::programs::{self, Arguments, Role};
use crate::shell::syntax::{Assigned, Piece, Simple};
use crate::shell::{pattern, text};

/// A glob that could name one of these is not taken for a program of the project's own.
const RISKY_PROGRAMS: &str = "rm shred find xargs rsync dd mv cp cat git sudo doas su env sh bash zsh \
    python python3 node perl ruby curl wget ssh terraform tofu kubectl docker tempa";

/// A command whose words are known, and what has been found out about it so far.
pub struct Call<'a> {
    pub name: String,
    pub words: &'a [String],
    pub arguments: Arguments<'a>,
    pub frame: &'a Frame,
    /// Where its relative paths start, after options such as `git -C`.
    pub folder: String,
    pub paths: Vec<PathUse>,
    pub started: Vec<Started>,
    pub is_dynamic: bool,
    pub input_from: Vec<String>,
    pub code_from: Vec<String>,
    /// The paths that it prints, for a program that finds files.
    pub found: Vec<String>,
}

impl Walker<'_> {
    pub(super) fn simple(&mut self, simple: &Simple, frame: &Frame) -> Stream {
        let outer = (take(&mut self.substituted), take(&mut self.sinks));
        let output =
            self.for_each_case(simple.all_words(), |walker| walker.simple_case(simple, frame));
        (self.substituted, self.sinks) = outer;
        output
    }

    fn simple_case(&mut self, simple: &Simple, frame: &Frame) -> Stream {
        let mut words = Vec::with_capacity(simple.words.len());
        simple.words.iter().for_each(|word| self.fields(word, frame, &mut words));
        self.spell_program_as_variable(simple, &mut words);
        // Some shells on Windows drop the carriage return at the end of a line.
        if let Some(last) = words.last_mut().filter(|last| last.ends_with('\r')) {
            last.pop();
        }
        let mut arrays = Vec::new();
        for assignment in &simple.declared {
            let elements = self.assigned(assignment, frame);
            words.push(format!("{}={}", assignment.name, elements.join(" ")));
            if matches!(assignment.value, Assigned::Array(_)) {
                arrays.push((&assignment.name, elements));
            }
        }

        let mut inner = frame.clone();
        let destination = self.open(&simple.redirects, &mut inner);
        inner.is_captured |= !self.sinks.is_empty();
        let before =
            (!words.is_empty() && !simple.assignments.is_empty()).then(|| self.state.clone());
        for assignment in &simple.assignments {
            if self.state.len() > crate::shell::limits::MAX_VARIABLES || !self.budget.step() {
                self.budget.stop(Gap::TooLarge);
                break;
            }
            let elements = self.assigned(assignment, frame);
            inner.env.push(Rc::new((assignment.name.clone(), elements.join(" "))));
            self.state.set(&assignment.name, elements);
        }
        if let Some(before) = before {
            simple.assignments.iter().for_each(|it| self.state.restore(&it.name, &before));
        }
        if words.is_empty() && simple.redirects.is_empty() {
            self.run_sinks(&Stream::default(), frame);
            return Stream::default();
        }

        let mut output = self.execute(&words, &inner, true);
        arrays.into_iter().for_each(|(name, elements)| self.state.set(name, elements));
        if let Some((name, arguments)) = words.split_first() {
            let defined = self.run_definitions(name, arguments, &inner);
            if !defined.text.is_empty() {
                output = defined;
            }
        }
        self.run_sinks(&output, frame);
        self.deliver(output, destination)
    }

    /// Shows the unknown program of `BIN=$(...); $BIN` as `$BIN`, which tells a name from code.
    fn spell_program_as_variable(&mut self, simple: &Simple, words: &mut [String]) {
        let variable = simple.words.iter().take(1).flatten().find_map(|piece| match piece {
            Piece::Parameter { parameter, .. } => Some(&parameter.spelling),
            _ => None,
        });
        if let (Some(spelling), Some(program)) = (variable, words.first_mut())
            && let Some(mark) = program.parse().ok().filter(|mark| text::is_unknown(*mark))
        {
            *program = self.unknowns.respelled(mark, spelling).to_string();
        }
    }

    /// Reports a command and follows it. Only a command `in_shell` can be a builtin.
    pub(super) fn execute(&mut self, words: &[String], frame: &Frame, in_shell: bool) -> Stream {
        if !self.budget.step() {
            return Stream::default();
        }
        let (first, rest) =
            words.split_first().map_or(("", words), |(first, rest)| (first.as_str(), rest));
        let (name, program) = programs::identify(first, frame.dialect);
        let arguments = programs::split(&name, program, rest, self.context.wrappers);
        let mut call = Call {
            name,
            words,
            arguments,
            frame,
            folder: self.scalar(CWD),
            paths: Vec::new(),
            started: Vec::new(),
            is_dynamic: false,
            input_from: self.input_from(words, frame),
            code_from: Vec::new(),
            found: Vec::new(),
        };
        for folder in call.arguments.values(Role::Folder) {
            call.folder = self.absolute(folder, &call.folder, frame);
            if !self.budget.text(call.folder.len()) {
                return Stream::default();
            }
        }
        self.inspect_program(first, &mut call);
        if !call.arguments.has_role(Role::Inert) {
            self.find_paths(&mut call);
            self.find_started(&mut call);
        }
        let written = self.report(&mut call);
        let in_shell = in_shell && !first.contains('/');
        if in_shell {
            self.builtin(&call);
        }
        let mut output = self.run_started(&mut call, &written, in_shell);
        if frame.is_captured {
            self.add_output(&call, &mut output);
        }
        output
    }

    fn input_from(&mut self, words: &[String], frame: &Frame) -> Vec<String> {
        let mut from = Vec::new();
        let stdin = frame.stdin.as_deref();
        text::add_programs(
            &mut from,
            stdin.iter().flat_map(|stdin| &stdin.from).chain(&self.substituted),
        );
        for text in words.iter().chain(stdin.map(|stdin| &stdin.text)) {
            if text::has_marks(text) && self.budget.text(self.unknowns.cost(text)) {
                self.unknowns.add_sources(text, &mut from);
            }
        }
        from
    }

    /// Deals with a first word that is not simply the name of a program.
    fn inspect_program(&mut self, word: &str, call: &mut Call) {
        if text::has_marks(word) && base_name(word).contains(text::is_wildcard) {
            call.is_dynamic = true;
            if self.may_name_risky_program(word, call.frame) {
                self.budget.gap(Gap::Unsupported("a wildcard as the name of a program"));
            }
        }
        if text::has_unknown(word) {
            call.is_dynamic = true;
            if word.starts_with(text::is_unknown) && !word.contains('/') {
                self.unknowns.add_sources(word, &mut call.code_from);
            }
            // `$SUDO rm -rf x` runs `rm` whether `$SUDO` is empty or a wrapper.
            let next = call.words.get(1).filter(|_| word.chars().all(text::is_unknown));
            if next.is_some_and(|next| {
                next.chars().all(text::is_unknown)
                    || programs::identify(next, call.frame.dialect).1.is_some()
            }) {
                call.started.push(Started::Command(call.words[1..].to_vec()));
            }
        }
        if word.contains('/')
            && let Some(content) = self.content(word, call.frame)
        {
            self.start_file(content, call);
        }
    }

    /// Tells `/bin/r?` from `build/test_*`.
    fn may_name_risky_program(&mut self, glob: &str, frame: &Frame) -> bool {
        let path = self.file_key(glob, frame).to_ascii_lowercase();
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let is_own = self.context.workspace.is_some_and(|workspace| {
            path.starts_with(&format!("{}/", workspace.to_ascii_lowercase()))
        });
        let is_installed = !glob.contains('/') || !is_own && folder.ends_with("bin");
        let is_every_file = is_own && name.chars().all(|c| c == text::STAR);
        let name = name.trim_end_matches(".exe");
        is_installed
            || !is_every_file && RISKY_PROGRAMS.split(' ').any(|it| pattern::matches(name, it))
    }

    /// Runs the function or alias called `name`, which may or may not be in force by now.
    fn run_definitions(&mut self, name: &str, arguments: &[String], frame: &Frame) -> Stream {
        let is_running = self.calls.iter().any(|(running, _)| running == name);
        if let Some(alias) = self.aliases.get(name).filter(|_| !is_running) {
            let script = format!("{alias} {}", super::nested::quoted(arguments));
            self.calls.push((name.to_owned(), BTreeSet::new()));
            let output = self.script(&script, frame);
            self.calls.pop();
            return output;
        }
        if !self.functions.contains_key(name) {
            return Stream::default();
        }
        if is_running {
            self.budget.gap(Gap::Unsupported("a function that calls itself"));
            return Stream::default();
        }
        self.call_function(name, Some(arguments), frame)
    }

    pub(super) fn call_function(
        &mut self,
        name: &str,
        arguments: Option<&[String]>,
        frame: &Frame,
    ) -> Stream {
        self.called.insert(name.to_owned());
        let (before, outer_jumps) = (self.state.clone(), self.jumped.take());
        // A function that hides a builtin may not be defined on every path.
        let mut after = programs::identify(name, frame.dialect).1.map(|_| before.clone());
        let mut output = Stream::default();
        for body in self.functions.get(name).cloned().unwrap_or_default() {
            if !self.budget.step() {
                break;
            }
            self.state = before.clone();
            self.state.set_values(ARGUMENTS, Rc::new([arguments.map(Rc::from)]));
            self.calls.push((name.to_owned(), BTreeSet::from([ARGUMENTS.to_owned()])));
            let frame = Frame { in_function: true, in_loop: false, ..frame.clone() };
            output.append(self.with_env(&frame, |walker, frame| {
                walker.nested(|walker| walker.run(&body, frame))
            }));
            self.state = self.state.merged(self.jumped.take().as_ref());
            for local in self.calls.pop().unwrap_or_default().1 {
                self.state.restore(&local, &before);
            }
            after = Some(self.state.merged(after.as_ref()));
        }
        (self.state, self.jumped) = (after.unwrap_or(before), outer_jumps);
        output
    }

    /// Runs shell code with the assignments before its command in force.
    pub(super) fn with_env(
        &mut self,
        frame: &Frame,
        run: impl FnOnce(&mut Self, &Frame) -> Stream,
    ) -> Stream {
        let before = self.state.clone();
        for variable in &frame.env {
            if self.budget.text(variable.1.len() + 256) {
                self.state.set(&variable.0, vec![variable.1.clone()]);
                self.state.export(&variable.0);
            }
        }
        let output = run(self, &Frame { env: Vec::new(), ..frame.clone() });
        frame.env.iter().for_each(|variable| self.state.restore(&variable.0, &before));
        output
    }
}
