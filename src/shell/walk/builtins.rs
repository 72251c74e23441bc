//! The builtins that change a shell's folder, variables or flow.

use std::rc::Rc;

use super::Walker;
use super::command::Call;
use super::state::{ARGUMENTS, CWD, FOLDER_STACK, State, Value};
use crate::shell::limits::{Gap, MAX_CASES, MAX_VARIABLES};
use crate::shell::location::normalise;
use crate::shell::programs::Role;
use crate::shell::text;

impl Walker<'_> {
    pub(super) fn builtin(&mut self, call: &Call) {
        let mut operands = call.arguments.operands();
        match call.name.as_str() {
            "cd" | "pushd" | "popd" => self.change_folder(call),
            "export" | "declare" | "typeset" | "local" | "readonly" => self.declare(call),
            "unset" if !call.arguments.has("-f") => {
                for name in operands.filter(|name| text::is_name(name)).take(MAX_VARIABLES + 1) {
                    if name == "IFS" {
                        self.state.restore(name, &State::default())
                    } else {
                        self.state.set(name, Vec::new())
                    }
                }
            }
            "read" | "mapfile" | "readarray" => self.read(call),
            "printf" => {
                if let Some(name) = call.arguments.value("-v").filter(|name| text::is_name(name)) {
                    let value = self.printf(call.words.get(3..).unwrap_or_default());
                    self.state.set(name, vec![value]);
                }
            }
            "getopts" | "let" => {
                let names = operands
                    .map(|word| &word[..text::name_length(word)])
                    .filter(|name| !name.is_empty());
                for name in names.take(MAX_VARIABLES + 1) {
                    self.state
                        .set(name, vec![self.unknowns.name(&format!("${name}"), &[]).to_string()]);
                }
            }
            "set" => {
                let words = &call.words[1..];
                let is_positional = words.first().is_some_and(|word| !word.starts_with(['-', '+']));
                let start = words
                    .iter()
                    .position(|word| word == "--")
                    .map(|at| at + 1)
                    .or(is_positional.then_some(0));
                start.inspect(|start| self.state.set(ARGUMENTS, words[*start..].to_vec()));
            }
            "shift" => {
                let count = operands.next().map_or(Some(1), |count| count.parse().ok());
                let shifted =
                    |value: &Value| Some(value.as_ref()?.iter().skip(count?).cloned().collect());
                let values = self.state.values(ARGUMENTS);
                if self.budget.text(
                    values.iter().flatten().flat_map(|it| it.iter()).map(|it| it.len() + 32).sum(),
                ) {
                    self.state.set_values(ARGUMENTS, values.iter().map(shifted).collect());
                }
            }
            "alias" => {
                let aliases = operands.filter_map(|word| word.split_once('='));
                self.aliases
                    .extend(aliases.map(|(name, value)| (name.to_owned(), value.to_owned())));
            }
            "trap" => {
                if let (Some(script), Some(_signal)) = (operands.next(), operands.next()) {
                    self.traps.extend((script != "-").then(|| script.to_owned()));
                }
            }
            "exit" => self.state.has_ended = true,
            "return" if call.frame.in_function => self.jump(),
            "break" | "continue" if call.frame.in_loop => self.jump(),
            "hash" | "enable" if call.arguments.has("-p -f -n") => {
                self.budget.gap(Gap::Unsupported("a changed meaning for a command's name"))
            }
            _ => {}
        }
    }

    fn jump(&mut self) {
        self.jumped = Some(self.state.merged(self.jumped.as_ref()));
        self.state.has_ended = true;
    }

    fn change_folder(&mut self, call: &Call) {
        let operand = call.arguments.values(Role::Look).next();
        let known_stack = self.elements(FOLDER_STACK);
        let mut stack = known_stack.unwrap_or_default();
        let is_searched =
            |path: &str| !self.state.is_inherited("CDPATH") && !path.starts_with(['/', '.', '~']);
        let target = match (call.name.as_str(), operand) {
            ("popd", None) => stack.pop(),
            ("cd", None) => Some(self.scalar("HOME")),
            ("cd", Some("-")) => Some(self.scalar("OLDPWD")),
            ("cd" | "pushd", Some(path)) if !path.starts_with('+') && !is_searched(path) => {
                Some(self.absolute(path, &call.folder, call.frame))
            }
            _ => None,
        };
        let target = target.unwrap_or_else(|| self.unknowns.value("$PWD", &[]).to_string());
        if call.name != "cd" {
            stack.extend((call.name == "pushd").then(|| call.folder.clone()));
            self.state.set(FOLDER_STACK, stack);
        }
        self.state.set("OLDPWD", vec![call.folder.clone()]);
        self.state.set(CWD, vec![normalise(&target)]);
        self.state.restore("PWD", &State::default());
    }

    fn declare(&mut self, call: &Call) {
        if call.arguments.has("-n") && call.name != "export" {
            self.budget.gap(Gap::Unsupported("a variable that refers to another"));
        }
        if call.arguments.has("-f -F -p") {
            return;
        }
        let is_local = text::listed("local declare typeset", &call.name)
            && call.frame.in_function
            && !call.arguments.has("-g");
        for word in call.arguments.operands().take(MAX_VARIABLES + 1) {
            let (name, value) =
                word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
            if !text::is_name(name) {
                continue;
            }
            if let Some((_, locals)) = self.calls.last_mut().filter(|_| is_local) {
                locals.insert(name.to_owned());
            }
            if value.is_some() || is_local {
                self.state.set(name, value.map(str::to_owned).into_iter().collect());
            }
            if call.name == "export" || call.arguments.has("-x") {
                self.state.export(name);
            }
        }
    }

    /// Gives each variable its field of every line that could be read.
    fn read(&mut self, call: &Call) {
        let arguments = &call.arguments;
        let is_array = call.name != "read" || arguments.has("-a");
        let mut names: Vec<&str> = arguments
            .value("-a")
            .into_iter()
            .chain(arguments.operands())
            .filter(|name| text::is_name(name))
            .take(MAX_VARIABLES + 1)
            .collect();
        if names.is_empty() {
            names.push(if is_array { "MAPFILE" } else { "REPLY" });
        }
        let given = call.frame.env.iter().rfind(|variable| variable.0 == "IFS");
        let separators = given
            .map_or_else(|| self.separators(), |variable| variable.1.chars().take(16).collect());
        let is_separator = |c| c == '\n' || call.name == "read" && separators.contains(c);
        let stdin = call.frame.stdin.as_deref().filter(|_| !arguments.has("-u -n -N"));
        let stdin = stdin
            .filter(|stdin| self.budget.text(stdin.text.len().saturating_mul(names.len() + 16)));
        let lines: Vec<&str> = stdin.map_or(Vec::new(), |stdin| {
            stdin.text.split_terminator(['\n', '\0']).take(MAX_CASES).collect()
        });
        for (index, name) in names.iter().enumerate() {
            let unknown = self.unknowns.value(&format!("${name}"), &call.input_from).to_string();
            let field = |line: &&str| {
                let line = line.trim_matches(|c: char| c.is_whitespace() && is_separator(c));
                let field = line.splitn(names.len(), is_separator).nth(index);
                let is_unknown = line.chars().any(text::is_unknown)
                    && field.is_none_or(|it| it.chars().all(text::is_unknown));
                if is_unknown {
                    unknown.clone()
                } else {
                    field.unwrap_or_default().trim_start().to_owned()
                }
            };
            let mut values: Vec<Value> = if is_array {
                let fields = lines
                    .iter()
                    .flat_map(|line| line.split(is_separator))
                    .filter(|it| !it.is_empty());
                vec![Some(fields.map(str::to_owned).collect())]
            } else {
                lines.iter().map(|line| Some(Rc::from([field(line)]))).collect()
            };
            // Many variables with many lines would multiply into cases that never happen.
            let is_too_many = lines.len() == MAX_CASES
                || !is_array && lines.len().saturating_pow(names.len() as u32) > MAX_CASES;
            if lines.is_empty() || is_too_many {
                values = vec![Some(Rc::from([unknown]))];
            }
            self.state.set_values(name, values.into());
        }
    }
}
