//! Programs that run a command on each of many names: `find`, `fd`, `xargs` and `parallel`.
//!
//! What `find` would find is written as a glob, such as `src/**/*.tmp`, so that it can be followed
//! through `{}`, pipes, loops and substitutions like any other word.

use super::Walker;
use super::command::Call;
use super::nested::{Started, quoted};
use crate::shell::Access;
use crate::shell::location::base_name;
use crate::shell::programs::Role;
use crate::shell::text::{self, DEEP, listed};

impl Walker<'_> {
    pub(super) fn find(&mut self, call: &mut Call) {
        let words = &call.words[1..];
        let words =
            &words[words.iter().take_while(|word| listed("-H -L -P -E -x -s --", word)).count()..];
        let is_root = |word: &&String| !word.starts_with('-') && !listed("( !", word);
        let (roots, mut expression) = words.split_at(words.iter().take_while(is_root).count());
        let (mut tests, mut commands) = (Vec::new(), Vec::new());
        while let Some((word, rest)) = expression.split_first() {
            expression = rest;
            if listed("-exec -execdir -ok -okdir", word) {
                let is_end = |at: &usize| {
                    rest[*at] == ";" || rest[*at] == "+" && *at > 0 && rest[at - 1] == "{}"
                };
                let end = (0..rest.len()).find(is_end).unwrap_or(rest.len());
                commands.push(&rest[..end]);
                expression = rest.get(end + 1..).unwrap_or_default();
            } else {
                tests.push(word.as_str());
            }
        }
        let roots: Vec<&str> = roots.iter().map(String::as_str).collect();
        roots.iter().for_each(|root| self.add_path(root, Access::Other, false, call));
        let mut names = names_tested(&tests);
        // `**/*` says that all of a folder is found, but leaves out a root that is a file.
        if finds_everything(&tests) {
            if roots.iter().all(|root| root.ends_with(['.', '/'])) {
                names = vec![Some("*".to_owned())];
            } else if !call.frame.is_captured {
                names.push(Some("*".to_owned()));
            }
        }
        call.found = self.found(&roots, &names);
        if tests.contains(&"-delete") {
            call.found
                .clone()
                .iter()
                .for_each(|path| self.add_path(path, Access::Delete, true, call));
        }
        let found = call.found.clone();
        for command in commands {
            self.start_each(command, "{}", &found, call);
        }
    }

    pub(super) fn fd(&mut self, call: &mut Call) {
        let operands: Vec<&str> = call.arguments.operands().collect();
        let name = operands
            .first()
            .map(|pattern| pattern.replace(['^', '$', '\\'], ""))
            .filter(|name| name != "." && !name.is_empty());
        call.found = self
            .found(operands.get(1..).unwrap_or_default(), &[name.map(|name| format!("{name}*"))]);
        if let Some((_, command)) = call.arguments.tail {
            let mut command: Vec<String> =
                command.iter().take_while(|word| *word != ";").cloned().collect();
            if !command.iter().any(|word| word.contains("{}")) {
                command.push("{}".to_owned());
            }
            self.start_each(&command, "{}", &call.found.clone(), call);
        }
    }

    /// Globs for the files below `roots` that have one of `names`; `None` is any name.
    pub(super) fn found(&mut self, roots: &[&str], names: &[Option<String>]) -> Vec<String> {
        let mut found = Vec::new();
        for root in if roots.is_empty() { &["."] } else { roots } {
            for name in names {
                if !self.budget.step()
                    || !self.budget.text(root.len() + name.as_ref().map_or(0, String::len))
                {
                    return found;
                }
                let below = format!("{}/{DEEP}", root.trim_end_matches('/'));
                match name {
                    Some(name) => found.push(format!("{below}/{}", text::with_wildcards(name))),
                    // A root with a name such as `.env` may itself be the file.
                    None if base_name(root).starts_with('.') && !base_name(root).ends_with('.') => {
                        found.extend([(*root).to_owned(), below])
                    }
                    None => found.push(below),
                }
            }
        }
        found
    }

    pub(super) fn xargs(&mut self, call: &mut Call) {
        let Some((_, command)) = call.arguments.tail else { return };
        let placeholder = call
            .arguments
            .value("-I -J -i --replace")
            .or(call.arguments.has("-i --replace").then_some("{}"));
        let items = self.items(call, placeholder.is_some() || call.arguments.has("-0 --null -d"));
        match placeholder {
            Some(placeholder) => self.start_each(command, placeholder, &items, call),
            None => call.started.push(Started::Command([command, &items].concat())),
        }
    }

    pub(super) fn parallel(&mut self, call: &mut Call) {
        let words = call.arguments.tail.map_or(&[][..], |(_, words)| words);
        let (command, given) =
            words.split_at(words.iter().take_while(|word| !word.starts_with(":::")).count());
        let mut items: Vec<String> =
            given.iter().filter(|word| !word.starts_with(":::")).cloned().collect();
        if given.is_empty() {
            items = self.items(call, true);
        }
        let placeholder = call.arguments.value("-I").unwrap_or("{}");
        let mut template = command.join(" ");
        if !template.contains(placeholder) {
            template = format!("{template} {placeholder}");
        }
        for item in items {
            let word =
                if command.is_empty() { item } else { quoted(&[item]).trim_end().to_owned() };
            let Some(script) = self.replaced(&template, placeholder, &word) else { return };
            call.started.push(Started::script(script));
        }
    }

    /// The names that arrive on standard input.
    fn items(&mut self, call: &Call, by_line: bool) -> Vec<String> {
        let input = match (call.arguments.values(Role::Read).next(), &call.frame.stdin) {
            (Some(file), _) => self.content_or_unknown(file, call.frame, &[]),
            (None, Some(stdin)) if self.budget.text(stdin.text.len()) => stdin.text.clone(),
            _ => self.unknowns.value("$(...)", &[]).to_string(),
        };
        let delimiter =
            call.arguments.value("-d --delimiter").and_then(|it| it.parse::<char>().ok());
        let is_separator =
            |c| c == '\n' || c == '\0' || Some(c) == delimiter || !by_line && " \t".contains(c);
        let mut quote = None;
        let items = input.split(|c| {
            if !by_line && "'\"".contains(c) && quote.is_none_or(|open| open == c) {
                quote = quote.xor(Some(c));
            }
            is_separator(c) && (quote.is_none() || c == '\n')
        });
        let items = items.filter(|item| !item.is_empty()).take_while(|_| self.budget.step());
        items
            .map(|item| if by_line { item.to_owned() } else { item.replace(['\'', '"'], "") })
            .collect()
    }

    fn start_each(
        &mut self,
        command: &[String],
        placeholder: &str,
        items: &[String],
        call: &mut Call,
    ) {
        // The command is reported even if nothing is known to be found.
        let nothing = [placeholder.to_owned()];
        for item in if items.is_empty() { &nothing } else { items } {
            let words = command.iter().map(|word| self.replaced(word, placeholder, item));
            let Some(words) = words.collect() else { return };
            call.started.push(Started::Command(words));
        }
    }

    fn replaced(&mut self, text: &str, placeholder: &str, item: &str) -> Option<String> {
        let size = text.len() + text.matches(placeholder).count().saturating_mul(item.len());
        (self.budget.step() && self.budget.text(size)).then(|| text.replace(placeholder, item))
    }
}

/// Whether no test picks among the files, other than by depth or as files and folders.
fn finds_everything(tests: &[&str]) -> bool {
    const NEUTRAL: &str = "-delete -print -print0 -depth -xdev -mindepth -maxdepth -type f d";
    tests.iter().all(|test| listed(NEUTRAL, test) || test.parse::<u32>().is_ok())
}

/// The name patterns that a found file has one of. `None` is for files that may have any name.
fn names_tested(tests: &[&str]) -> Vec<Option<String>> {
    let mut names = Vec::new();
    let alternatives: Vec<&[&str]> = tests.split(|test| listed("-o -or", test)).collect();
    for (index, tests) in alternatives.iter().enumerate() {
        if tests.contains(&"-prune") && index + 1 < alternatives.len() {
            continue;
        }
        // From a negation on, a name may be one that is left out.
        let positive = tests.split(|test| listed("! -not", test)).next().unwrap_or_default();
        let name = positive.windows(2).find(|pair| listed("-name -iname", pair[0]));
        names.push(name.map(|pair| pair[1].to_owned()));
    }
    names
}
