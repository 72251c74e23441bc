//! What a command prints, as far as that can be known, for pipes and substitutions.

use super::command::Call;
use super::{Stream, Walker};
use crate::shell::location::{base_name, normalise};
use crate::shell::programs::{Behaviour, Output, Role};
use crate::shell::syntax::unescape;
use crate::shell::text::{self, ANY, DEEP, STAR};

impl Walker<'_> {
    /// Completes `output`, which holds what the commands started by `call` print.
    pub(super) fn add_output(&mut self, call: &Call, output: &mut Stream) {
        let behaviour = call.arguments.program.behaviour;
        let is_wrapper = !output.from.is_empty() && !matches!(behaviour, Behaviour::Interpreter(_));
        text::add_programs(&mut output.from, call.input_from.iter().chain([&call.name]));
        if call.arguments.program.output == Output::Fetched {
            let subcommand = call.arguments.operands().next().unwrap_or_default();
            text::add_programs(&mut output.from, [&format!("{} {subcommand}", call.name)]);
        }
        if is_wrapper {
            return;
        }
        output.text = self.printed(call, &output.from).unwrap_or_else(|| {
            let is_name = matches!(call.arguments.program.output, Output::Name | Output::Basename);
            let mark = if is_name {
                self.unknowns.name("$(...)", &output.from)
            } else {
                self.unknowns.value("$(...)", &output.from)
            };
            format!("{mark}\n")
        });
        if !self.budget.text(output.text.len()) {
            output.text.clear();
        }
    }

    fn printed(&mut self, call: &Call, from: &[String]) -> Option<String> {
        let arguments = &call.arguments;
        let operands: Vec<&str> = arguments.operands().collect();
        let stdin = || call.frame.stdin.as_ref().map(|stdin| stdin.text.clone());
        let lines = |lines: Vec<String>| Some(lines.into_iter().map(|line| line + "\n").collect());
        let files: Vec<&str> = arguments.values(Role::Read).collect();
        match arguments.program.output {
            // `$(<file)` prints the file.
            _ if call.words.is_empty() => stdin(),
            _ if !call.found.is_empty() && !arguments.has("-printf -ls") => {
                lines(call.found.clone())
            }
            Output::Unknown | Output::Name | Output::Fetched => None,
            Output::Nothing => Some(String::new()),
            Output::Echo => Some(echo(&call.words[1..])),
            Output::Printf if arguments.has("-v") => Some(String::new()),
            Output::Printf => Some(self.printf(&call.words[1..])),
            Output::Content if files.is_empty() => stdin(),
            Output::Content => files
                .iter()
                .map(|file| {
                    if *file == "-" {
                        stdin()
                    } else {
                        Some(self.content_or_unknown(file, call.frame, from))
                    }
                })
                .collect(),
            Output::Lines
                if arguments.has("-l -L --files-with-matches --files")
                    && (arguments.program.is_recursive || arguments.has_role(Role::Recursive)) =>
            {
                lines(self.found(&files, &[None]))
            }
            Output::Lines if arguments.has("-l -L --files-with-matches") && !files.is_empty() => {
                lines(files.iter().map(|file| some_of(file)).collect())
            }
            Output::Lines
                if files.is_empty() && !arguments.has("-o -c -b -r --replace --only-matching") =>
            {
                // Any of the lines may be left out, so together they are not one known value.
                let text: String = stdin()?.lines().map(|line| some_of(line) + "\n").collect();
                let is_many = text.trim_end().contains('\n');
                Some(if is_many {
                    self.uncertain(Stream { text, from: Vec::new() }).text
                } else {
                    text
                })
            }
            Output::Lines => None,
            Output::Cwd => lines(vec![call.folder.clone()]),
            Output::Mktemp => lines(vec![self.mktemp(call, &operands)]),
            Output::Dirname => {
                lines(operands.iter().map(|path| dirname(path)).collect::<Option<_>>()?)
            }
            Output::Basename => {
                let name = base_name(operands.first()?);
                let name =
                    operands.get(1).and_then(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
                lines(vec![(!text::has_unknown(name)).then(|| name.to_owned())?])
            }
            Output::Realpath if call.name == "readlink" && !arguments.has("-f -e -m") => None,
            Output::Realpath => {
                lines(operands.iter().map(|path| self.file_key(path, call.frame)).collect())
            }
            Output::Which => {
                let name = operands
                    .first()
                    .copied()
                    .or(arguments.tail.map(|(_, words)| words[0].as_str()))?;
                lines(vec![format!("{}/{name}", self.unknowns.value("$(...)", &[]))])
            }
            Output::Listing if arguments.has("-l") => None,
            Output::Listing if operands.is_empty() => lines(vec![STAR.to_string()]),
            Output::Listing => {
                // Without `-d`, a file is printed as it was named, and a folder as the names in it.
                let is_exact =
                    arguments.has("-d") || operands.iter().all(|it| it.contains(text::is_wildcard));
                let names = (!is_exact).then(|| self.unknowns.value("$(...)", from).to_string());
                lines(names.into_iter().chain(operands.iter().map(|it| (*it).to_owned())).collect())
            }
            Output::Items => {
                let name = text::with_wildcards(arguments.value("-Filter -Include").unwrap_or("*"));
                lines(vec![format!(
                    "{}/{DEEP}/{name}",
                    arguments.values(Role::Look).next().unwrap_or(".")
                )])
            }
            Output::Files if operands.is_empty() => lines(vec![format!("./{DEEP}")]),
            Output::Files => lines(
                operands
                    .iter()
                    .map(|it| format!("./{DEEP}/{}", text::with_wildcards(it)))
                    .collect(),
            ),
            Output::Resources => {
                let kinds =
                    operands.get(1).filter(|_| arguments.value("-o --output") == Some("name"))?;
                let name = self.unknowns.name("$(...)", from);
                lines(kinds.split(',').map(|kind| format!("{kind}/{name}")).collect())
            }
            Output::Toplevel => {
                let workspace =
                    self.context.workspace.filter(|_| arguments.has("--show-toplevel"))?;
                let is_inside = normalise(&call.folder)
                    .strip_prefix(workspace)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
                lines(vec![is_inside.then(|| workspace.to_owned())?])
            }
        }
    }

    fn mktemp(&mut self, call: &Call, operands: &[&str]) -> String {
        let template = operands.first().map_or("tmp.", |template| template.trim_end_matches('X'));
        let folder = match call.arguments.value("-p --tmpdir") {
            Some(folder) => format!("{folder}/"),
            None if operands.is_empty() || call.arguments.has("-t --tmpdir") => {
                self.scalar("TMPDIR") + "/"
            }
            None => String::new(),
        };
        // Each call gives another file.
        let random = self.unknowns.name(&format!("XXXXXX{}", self.reported), &[]);
        format!("{folder}{template}{random}")
    }

    pub(super) fn printf(&mut self, words: &[String]) -> String {
        let words = words.strip_prefix(&["--".to_owned()]).unwrap_or(words);
        let Some((format, mut values)) = words.split_first() else { return String::new() };
        let format = unescape(format);
        let mut printed = String::new();
        while self.budget.text(format.len()) {
            let left = values.len();
            let mut rest = format.as_str();
            while let Some((before, after)) = rest.split_once('%') {
                printed.push_str(before);
                let mut conversion =
                    after.trim_start_matches(|c| "-+ #.0123456789".contains(c)).chars();
                let value = values.first().map_or("", String::as_str);
                match conversion.next() {
                    Some('%') => printed.push('%'),
                    kind => {
                        match kind {
                            Some('b') => printed.push_str(&unescape(value)),
                            Some('q') => printed
                                .push_str(super::nested::quoted(&[value.to_owned()]).trim_end()),
                            _ => printed.push_str(value),
                        }
                        values = values.get(1..).unwrap_or_default();
                    }
                }
                rest = conversion.as_str();
            }
            printed.push_str(rest);
            // The format is used again for as long as it takes values.
            if values.is_empty() || values.len() == left {
                break;
            }
        }
        printed
    }
}

/// What a filter leaves of `path`. A last `*` becomes `?*`, since `*` means all of a folder.
fn some_of(path: &str) -> String {
    match path.strip_suffix(STAR) {
        Some(folder) if folder.is_empty() || folder.ends_with('/') => {
            format!("{folder}{ANY}{STAR}")
        }
        _ => path.to_owned(),
    }
}

/// Escapes are decoded even without `-e`, as sh and zsh do.
fn echo(words: &[String]) -> String {
    let is_option = |word: &&String| {
        word.len() > 1 && word.starts_with('-') && word[1..].chars().all(|c| "neE".contains(c))
    };
    let (options, words) = words.split_at(words.iter().take_while(is_option).count());
    let has = |letter| options.iter().any(|option| option.contains(letter));
    let text = words.join(" ");
    let text = if has('e') { unescape(&text) } else { text.replace("\\n", "\n") };
    if has('n') { text } else { text + "\n" }
}

fn dirname(path: &str) -> Option<String> {
    let (folder, name) = path
        .trim_end_matches('/')
        .rsplit_once('/')
        .unwrap_or((if path.starts_with('/') { "" } else { "." }, path));
    let folder = if name == DEEP {
        path
    } else if folder.is_empty() {
        "/"
    } else {
        folder
    };
    (!name.contains(text::is_unknown_path)).then(|| folder.to_owned())
}
