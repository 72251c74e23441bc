//! What a command starts in turn: wrapped commands, shell text and inline code.

use std::mem::take;
use std::rc::Rc;
use std::sync::Arc;

use super::command::Call;
use super::state::{ARGUMENTS, CWD, State};
use super::{Frame, Stream, Walker};
use crate::shell::inline::{self, Finding, Language};
use crate::shell::limits::Gap;
use crate::shell::location::normalise;
use crate::shell::programs::{self, Behaviour, Host, Role};
use crate::shell::text::{self, listed};
use crate::shell::{Dialect, Written, syntax};

pub enum Started {
    Command(Vec<String>),
    /// Shell text, with the words that become `$0`, `$1` and so on.
    Script {
        text: String,
        arguments: Vec<String>,
        has_stdin: bool,
    },
}

impl Started {
    pub fn script(text: String) -> Self {
        Self::Script { text, arguments: Vec::new(), has_stdin: true }
    }
}

/// Shell text that gives back `words`.
pub fn quoted(words: &[String]) -> String {
    words.iter().map(|word| format!("'{}' ", word.replace('\'', r"'\''"))).collect()
}

impl Walker<'_> {
    pub(super) fn find_started(&mut self, call: &mut Call) {
        let behaviour = call.arguments.program.behaviour;
        let tail = call.arguments.tail;
        if call.arguments.has_role(Role::Encoded) {
            self.budget.gap(Gap::Unsupported("an encoded or indirectly started command"));
        }
        for script in call.arguments.values(Role::Script).collect::<Vec<_>>() {
            self.start_code(script.to_owned(), Vec::new(), true, call);
        }
        for setting in call.arguments.values(Role::Setting).collect::<Vec<_>>() {
            start_git_setting(setting, call);
        }
        let code: Vec<&str> = call.arguments.values(Role::Code).collect();
        if !code.is_empty() {
            return self.start_code(code.join("\n"), Vec::new(), true, call);
        }
        // In `python -mvenv x` and `env -S'a b' c`, the start is attached to the option.
        if let Some(first) = call.arguments.values(Role::Command).next() {
            let rest = tail.map_or(&[][..], |(_, words)| words);
            return call.started.push(Started::Command([&[first.to_owned()], rest].concat()));
        }
        let joined: Vec<&str> = call.arguments.values(Role::Joined).collect();
        let reads_stdin = call.started.is_empty() && !call.arguments.has_role(Role::ExpressionFile);
        match (behaviour, tail) {
            (Behaviour::Find, _) => self.find(call),
            (Behaviour::Fd, _) => self.fd(call),
            (Behaviour::Xargs, _) => self.xargs(call),
            (Behaviour::Parallel, _) => self.parallel(call),
            (Behaviour::PythonRunner, _) if call.arguments.has("-") => {
                call.started.push(Started::Command(vec!["python".to_owned(), "-".to_owned()]))
            }
            (Behaviour::PythonRunner | Behaviour::Interpreter(_), Some((_, [script, ..])))
                if script.starts_with("https://") || script.starts_with("http://") =>
            {
                call.is_dynamic = true;
                call.code_from.extend(script.split(':').next().map(str::to_owned));
            }
            // The dashes in `minikube kubectl -- get pods` are not the tool's.
            (_, Some((Role::Command, [tool, dashes, rest @ ..])))
                if dashes == "--" && listed(call.arguments.program.tools, tool) =>
            {
                call.started.push(Started::Command([std::slice::from_ref(tool), rest].concat()))
            }
            (_, Some((Role::Joined, words))) => {
                let words: Vec<&str> =
                    joined.into_iter().chain(words.iter().map(String::as_str)).collect();
                match words[..] {
                    ["-"] => self.start_stdin(&[], call),
                    _ => self.start_code(words.join(" "), Vec::new(), true, call),
                }
            }
            (_, None) if !joined.is_empty() => {
                self.start_code(joined.join(" "), Vec::new(), true, call)
            }
            (_, Some((Role::Command, words))) => {
                call.started.push(Started::Command(words.to_vec()))
            }
            (Behaviour::Shell(Dialect::Posix), Some((_, words))) if call.arguments.has("-c") => {
                self.start_code(words[0].clone(), words[1..].to_vec(), true, call);
            }
            (Behaviour::Shell(Dialect::Posix), Some((_, words))) if call.arguments.has("-s") => {
                self.start_stdin(words, call)
            }
            (_, Some((Role::CodeFile, words)))
                if listed("- /dev/stdin /dev/fd/0 /proc/self/fd/0", &words[0]) =>
            {
                self.start_stdin(&words[1..], call);
            }
            (_, Some((Role::CodeFile, words))) => {
                if let Some(content) = self.content(&words[0], call.frame) {
                    self.start_code(content, words.to_vec(), true, call);
                }
            }
            (Behaviour::Shell(_) | Behaviour::Interpreter(_) | Behaviour::Login, None)
                if reads_stdin =>
            {
                self.start_stdin(&[], call)
            }
            _ => {}
        }
    }

    fn start_stdin(&mut self, arguments: &[String], call: &mut Call) {
        if let Some(stdin) = &call.frame.stdin {
            let arguments = call.words.iter().take(1).chain(arguments).cloned().collect();
            self.start_code(stdin.text.clone(), arguments, false, call);
        }
    }

    /// Follows a program that this command line wrote, by its `#!` line.
    pub(super) fn start_file(&mut self, content: String, call: &mut Call) {
        let first_line = content.strip_prefix("#!").and_then(|rest| rest.lines().next());
        let named = first_line
            .unwrap_or_default()
            .split(' ')
            .take(4)
            .map(|word| programs::identify(word, Dialect::Posix).1);
        let language = named.flatten().find_map(|program| match program.behaviour {
            Behaviour::Interpreter(language) => Some(language),
            _ => None,
        });
        self.start(language, content, call.words.to_vec(), true, call);
    }

    fn start_code(
        &mut self,
        code: String,
        arguments: Vec<String>,
        has_stdin: bool,
        call: &mut Call,
    ) {
        let language = match call.arguments.program.behaviour {
            Behaviour::Interpreter(language) => Some(language),
            _ => None,
        };
        self.start(language, code, arguments, has_stdin, call);
    }

    /// Follows code in `language`, or shell text if there is none.
    fn start(
        &mut self,
        language: Option<Language>,
        code: String,
        arguments: Vec<String>,
        has_stdin: bool,
        call: &mut Call,
    ) {
        if !self.budget.text(self.unknowns.cost(&code)) {
            return;
        }
        if text::has_unknown(&code) {
            call.is_dynamic = true;
            let is_opaque = code.chars().all(|c| text::is_unknown(c) || c.is_whitespace());
            // An unknown value inside a line is more likely data than code.
            if is_opaque || language.is_none() {
                let lines =
                    code.lines().map(str::trim).filter(|line| line.chars().all(text::is_unknown));
                lines.for_each(|line| self.unknowns.add_sources(line, &mut call.code_from));
            }
            if is_opaque {
                return;
            }
        }
        let Some(language) = language else {
            return call.started.push(Started::Script { text: code, arguments, has_stdin });
        };
        let unknown = self.unknowns.value("{...}", &[]);
        for finding in inline::scan(&code, language, unknown, &call.folder, &mut self.budget) {
            match finding {
                Finding::Path { path, access, recursive } => {
                    self.add_path(&path, access, recursive, call)
                }
                Finding::Script(text) => call.started.push(Started::script(text)),
                Finding::Command(words) => call.started.push(Started::Command(words)),
                Finding::RunsStdin if has_stdin => self.start_stdin(&[], call),
                Finding::RunsStdin => {}
                Finding::RunsDownload => text::add_programs(&mut call.code_from, [&"fetch".into()]),
                Finding::RunsValue(code) => self.unknowns.add_sources(&code, &mut call.code_from),
            }
        }
    }

    pub(super) fn run_started(
        &mut self,
        call: &mut Call,
        written: &Arc<Written>,
        in_shell: bool,
    ) -> Stream {
        let mut output = Stream::default();
        if call.started.is_empty() {
            return output;
        }
        let program = call.arguments.program;
        let mut frame = call.frame.clone();
        frame.redirects.clear();
        frame.wrappers.push(call.name.clone());
        frame.is_contained |= program.host == Host::Container;
        // `python -m` is a runner, but a command in `python -c` is a part of its own.
        let is_code =
            matches!(program.behaviour, Behaviour::Interpreter(_)) && !call.arguments.has("-m");
        if program.host == Host::Runner && !is_code {
            frame.runner = Some(Arc::clone(written));
        }
        if matches!(program.behaviour, Behaviour::Xargs | Behaviour::Parallel) {
            frame.stdin = None;
        }
        let variables = call.arguments.values(Role::Variable).filter_map(|it| it.split_once('='));
        frame
            .env
            .extend(variables.map(|(name, value)| Rc::new((name.to_owned(), value.to_owned()))));
        let stays = in_shell && matches!(program.behaviour, Behaviour::Eval | Behaviour::Builtin);
        if !stays {
            frame.dialect = match program.behaviour {
                Behaviour::Shell(dialect) => dialect,
                _ => Dialect::Posix,
            };
        }
        for started in take(&mut call.started) {
            output.append(if stays {
                self.run_one(started, &frame, true)
            } else {
                self.isolated(&frame, |walker| {
                    walker.start_process(call);
                    walker.run_one(
                        started,
                        &Frame { in_loop: false, in_function: false, ..frame.clone() },
                        false,
                    )
                })
            });
        }
        // What the wrapped commands print is the wrapper's output.
        call.found.clear();
        text::add_programs(&mut output.from, [&call.name]);
        output
    }

    /// Sets the state that a process started by `call` begins in.
    fn start_process(&mut self, call: &Call) {
        self.state.keep_environment();
        self.state.has_ended = false;
        if matches!(call.arguments.program.host, Host::Remote | Host::Container) {
            self.state = State::default();
            for (name, spelling) in [(CWD, "$PWD"), ("HOME", "$HOME")] {
                self.state.set(name, vec![self.unknowns.value(spelling, &[]).to_string()]);
            }
        } else if call.arguments.has_role(Role::Folder) {
            self.state.set(CWD, vec![normalise(&call.folder)]);
        }
    }

    fn run_one(&mut self, started: Started, frame: &Frame, in_shell: bool) -> Stream {
        match started {
            Started::Command(words) => {
                let mut frame = frame.clone();
                let assignments = words
                    .iter()
                    .map_while(|word| word.split_once('=').filter(|(name, _)| text::is_name(name)));
                let before = frame.env.len();
                frame.env.extend(
                    assignments.map(|(name, value)| Rc::new((name.to_owned(), value.to_owned()))),
                );
                let command = &words[frame.env.len() - before..];
                if command.is_empty() {
                    return Stream::default();
                }
                self.nested(|walker| walker.execute(command, &frame, in_shell))
            }
            Started::Script { text, mut arguments, has_stdin } => {
                if arguments.len() > usize::from(in_shell) {
                    self.state.set(ARGUMENTS, arguments.split_off(1));
                    self.state.set("0", arguments);
                }
                let frame =
                    Frame { stdin: frame.stdin.clone().filter(|_| has_stdin), ..frame.clone() };
                self.with_env(&frame, |walker, frame| walker.script(&text, frame))
            }
        }
    }

    pub(super) fn script(&mut self, text: &str, frame: &Frame) -> Stream {
        self.budget.text(text.len());
        self.nested(|walker| {
            let script = syntax::parse(text, frame.dialect, &mut walker.budget);
            walker.run(&script, frame)
        })
    }
}

/// Follows `git -c alias.x=...`, and the settings that name a command to run.
fn start_git_setting(setting: &str, call: &mut Call) {
    let Some((key, value)) = setting.split_once('=') else { return };
    let key = key.to_ascii_lowercase();
    if let Some(alias) = key.strip_prefix("alias.") {
        let Some(used) = call.words.iter().position(|word| word == alias) else { return };
        let command = value.strip_prefix('!').map_or_else(|| format!("git {value}"), str::to_owned);
        if call.started.is_empty() {
            call.started
                .push(Started::script(format!("{command} {}", quoted(&call.words[used + 1..]))));
        } else {
            call.started.push(Started::script(command));
        }
    } else if listed(
        "core.pager core.editor core.sshcommand core.fsmonitor sequence.editor diff.external",
        &key,
    ) {
        call.started.push(Started::script(value.to_owned()));
    }
}
