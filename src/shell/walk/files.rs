//! The paths that a command uses, and the files that the command line itself has written.

use super::command::Call;
use super::state::CWD;
use super::{Frame, Walker};
use crate::shell::location::{self, Location, base_name, has_drive, looks_like_path, normalise};
use crate::shell::programs::{Behaviour, Role, Style};
use crate::shell::text::{self, DEEP, listed};
use crate::shell::{Access, Dialect, PathUse};

const MAX_LINKS: usize = 256;

impl Walker<'_> {
    pub(super) fn find_paths(&mut self, call: &mut Call) {
        let program = call.arguments.program;
        let recursive = program.is_recursive || call.arguments.has_role(Role::Recursive);
        let values = call.arguments.list.iter().filter_map(|it| Some((it.role, it.value?)));
        let mut values: Vec<(Role, &str)> = values.collect();
        if let Some((Role::CodeFile, [file, rest @ ..])) = call.arguments.tail {
            let is_script_text =
                matches!(program.behaviour, Behaviour::Shell(_)) && call.arguments.has("-c -s");
            let role = if program.behaviour == Behaviour::Eval {
                Role::Guess
            } else {
                call.arguments.rest_role()
            };
            values.extend((!is_script_text).then_some((Role::ExpressionFile, file.as_str())));
            values.extend(
                rest.iter()
                    .filter(|_| !is_script_text)
                    .map(|word| (role, word.rsplit('=').next().unwrap_or(word))),
            );
        }
        // A cmdlet takes the files to work on from its pipeline.
        let stdin = call.frame.stdin.as_ref().filter(|_| {
            program.style == Style::PowerShell && program.behaviour == Behaviour::Plain
        });
        let role = call.arguments.rest_role();
        if let Some(stdin) = stdin.filter(|_| {
            role != Role::Text
                && !call.arguments.has_role(role)
                && !call.arguments.has_role(Role::Expression)
        }) {
            values.extend(
                stdin.text.lines().take_while(|_| self.budget.step()).map(|line| (role, line)),
            );
        }
        match program.behaviour {
            Behaviour::Copy | Behaviour::Move | Behaviour::Link => {
                self.copy(&mut values, recursive, call)
            }
            Behaviour::Tar => return self.tar(call),
            Behaviour::Unzip => {
                let extracts = !call.arguments.has("-l -p -t -v -Z");
                let folder = call.arguments.value("-d").unwrap_or(".");
                extracts.then(|| self.add_path(folder, Access::Write, true, call));
            }
            Behaviour::Download => self.download(call),
            Behaviour::Tee => self.tee(call),
            Behaviour::Terraform => self.follow_plan(call),
            _ => {}
        }
        let is_in_place = call.arguments.has_role(Role::InPlace);
        for (role, value) in values {
            match role {
                Role::Read if is_in_place => self.add_path(value, Access::Write, false, call),
                Role::Read if program.behaviour == Behaviour::Edit => {
                    self.add_path(value, Access::Read, recursive, call);
                    self.add_path(value, Access::Write, recursive, call);
                }
                Role::Read => self.add_path(value, Access::Read, recursive, call),
                Role::Write => self.add_path(value, Access::Write, recursive, call),
                Role::Delete => self.add_path(value, Access::Delete, recursive, call),
                Role::Look | Role::Folder => self.add_named(role, value, call),
                Role::ExpressionFile => self.add_path(value, Access::Read, false, call),
                Role::Mode if value.contains('/') || value.starts_with(['.', '~']) => {
                    self.add_path(value, Access::Write, recursive, call)
                }
                Role::Include if !value.starts_with('!') => self.add_included(value, call),
                Role::Upload => {
                    let file = value
                        .split_once(['@', '<'])
                        .filter(|(name, _)| name.is_empty() || name.ends_with('='));
                    file.inspect(|(_, file)| {
                        self.add_path(
                            file.split(';').next().unwrap_or(file),
                            Access::Read,
                            false,
                            call,
                        )
                    });
                }
                // A pathspec that leaves files out.
                Role::Revision
                    if [":!", ":^", ":(exclude"].iter().any(|it| value.starts_with(it)) => {}
                Role::Revision => {
                    let path = value
                        .split_once(':')
                        .filter(|_| !has_drive(value))
                        .map_or(value, |(_, path)| path);
                    if looks_like_path(path) && !path.contains("..") || path.starts_with("../") {
                        self.add_path(path, git_access(call), false, call);
                    }
                }
                Role::Guess if looks_like_path(value.trim_start_matches('@')) => {
                    self.add_path(value.trim_start_matches('@'), Access::Other, false, call);
                }
                _ => {}
            }
        }
    }

    fn add_named(&mut self, role: Role, value: &str, call: &mut Call) {
        // The folder has already been moved to.
        let path = if role == Role::Folder { call.folder.clone() } else { value.to_owned() };
        self.add_path(&path, Access::Other, false, call);
    }

    fn add_included(&mut self, pattern: &str, call: &mut Call) {
        let pattern = text::with_braces(&text::with_wildcards(pattern));
        let root = call.arguments.values(Role::Read).next().unwrap_or(".");
        for name in super::expand_braces(&pattern, &mut self.budget) {
            self.add_path(&format!("{root}/{DEEP}/{name}"), Access::Read, false, call);
        }
    }

    /// Takes the sources and the destination out of `values`, and reports them.
    fn copy(&mut self, values: &mut Vec<(Role, &str)>, recursive: bool, call: &mut Call) {
        let behaviour = call.arguments.program.behaviour;
        let mut sources: Vec<&str> = values
            .extract_if(.., |(role, _)| *role == Role::Read)
            .map(|(_, value)| value)
            .collect();
        let given = call.arguments.values(Role::Target).next();
        let target =
            given.or_else(|| (sources.len() > 1).then(|| sources.pop()).flatten()).unwrap_or(".");
        let is_remote = |path: &str| {
            !has_drive(path) && path.split('/').next().is_some_and(|start| start.contains(':'))
        };
        let is_rsync = call.name == "rsync";
        let mirrors = is_rsync && call.words.iter().any(|word| word.starts_with("--del"));
        let moves = behaviour == Behaviour::Move || call.arguments.has("--remove-source-files");
        for source in sources {
            let name = base_name(source.rsplit(':').next().unwrap_or(source));
            if !is_remote(source) {
                let access = if behaviour == Behaviour::Link {
                    Access::Other
                } else if moves {
                    Access::Delete
                } else {
                    Access::Read
                };
                self.add_path(source, access, recursive || moves, call);
            }
            if !self.budget.text(target.len()) || is_remote(target) {
                continue;
            }
            // The target may be the new name, or the folder that the source is put in.
            let merges =
                name == "." || is_rsync && source.ends_with('/') || call.arguments.has("-T");
            let inside = if merges {
                target.to_owned()
            } else {
                format!("{}/{name}", target.trim_end_matches('/'))
            };
            self.add_path(target, Access::Write, false, call);
            self.add_path(&inside, Access::Write, recursive || moves, call);
            if mirrors {
                self.add_path(&format!("{inside}/{DEEP}"), Access::Delete, true, call);
            }
            let content = self.content(source, call.frame);
            for new in [target, &inside] {
                let new = self.file_key(new, call.frame);
                if behaviour != Behaviour::Copy {
                    let old = self.file_key(source, call.frame);
                    self.links.push((new.clone(), old));
                }
                content.iter().for_each(|content| self.remember(new.clone(), content, false));
            }
        }
        if self.links.len() > MAX_LINKS {
            self.links.drain(..self.links.len() - MAX_LINKS);
        }
    }

    fn tar(&mut self, call: &mut Call) {
        let mut operands: Vec<&str> = call.arguments.operands().collect();
        let mut archive = call.arguments.value("-f --file");
        // The first word may be the options without their dash, as in `tar czf a.tgz src`.
        let bundled = call
            .words
            .get(1)
            .filter(|word| !word.starts_with('-'))
            .map_or("", |word| word.as_str());
        let taken = usize::from(!bundled.is_empty()) + usize::from(bundled.contains('f'));
        let options: Vec<&str> = operands.drain(..taken.min(operands.len())).collect();
        archive = options.get(1).copied().or(archive);
        let creates =
            bundled.contains(['c', 'r', 'u']) || call.arguments.has("-c -r -u --create --append");
        if let Some(archive) = archive {
            self.add_path(archive, if creates { Access::Write } else { Access::Read }, false, call);
        }
        if let Some(folder) = call.arguments.value("-C --directory") {
            call.folder = self.absolute(folder, &call.folder, call.frame);
        }
        if creates {
            let access =
                if call.arguments.has("--remove-files") { Access::Delete } else { Access::Read };
            operands.iter().for_each(|path| self.add_path(path, access, true, call));
        } else if bundled.contains('x') || call.arguments.has("-x --extract --get") {
            self.add_path(".", Access::Write, true, call);
        }
    }

    fn download(&mut self, call: &mut Call) {
        let mut targets: Vec<&str> = call.arguments.values(Role::Target).collect();
        let keeps_name = if call.name == "wget" {
            targets.is_empty()
        } else {
            call.arguments.has("-O --remote-name")
        };
        for url in call.arguments.operands().collect::<Vec<_>>() {
            if let Some(path) = url.strip_prefix("file://") {
                self.add_path(path, Access::Read, false, call);
            } else if keeps_name {
                targets.push(base_name(url.split(['?', '#', text::ANY]).next().unwrap_or(url)));
            }
        }
        let download = self.unknowns.value("$(...)", std::slice::from_ref(&call.name)).to_string();
        let folder = call
            .arguments
            .value("--output-dir")
            .map_or(String::new(), |folder| format!("{folder}/"));
        for target in targets.into_iter().filter(|target| *target != "-") {
            let path = self.absolute(&format!("{folder}{target}"), &call.folder, call.frame);
            self.add_path(&path, Access::Write, false, call);
            self.remember(normalise(&path), &download, false);
        }
    }

    /// Lets `terraform apply FILE` know that this line saved a plan to destroy there.
    fn follow_plan(&mut self, call: &mut Call) {
        if let Some(file) = call.arguments.value("-out --out") {
            if call.arguments.has("-destroy --destroy") {
                let plan = self.unknowns.value("$(...)", &["plan -destroy".to_owned()]);
                let path = self.file_key(file, call.frame);
                self.remember(path, &plan.to_string(), false);
            }
        } else if let Some(file) = call.arguments.operands().last()
            && let Some(plan) = self.content(file, call.frame)
        {
            self.unknowns.add_sources(&plan, &mut call.input_from);
        }
    }

    fn tee(&mut self, call: &Call) {
        let Some(stdin) = &call.frame.stdin else { return };
        for file in call.arguments.operands() {
            let path = self.file_key(file, call.frame);
            self.remember(path, &stdin.text, call.arguments.has("-a --append"));
        }
    }

    pub(super) fn add_path(
        &mut self,
        word: &str,
        access: Access,
        recursive: bool,
        call: &mut Call,
    ) {
        self.locate(word, &call.folder, access, recursive, call.frame, &mut call.paths);
    }

    pub(super) fn locate(
        &mut self,
        word: &str,
        folder: &str,
        access: Access,
        recursive: bool,
        frame: &Frame,
        paths: &mut Vec<PathUse>,
    ) {
        let is_stream = listed("- /dev/null /dev/stdin /dev/stdout /dev/stderr /dev/tty", word)
            || word.starts_with("/dev/fd/") && !word.contains("..");
        let is_pipe = word.parse().is_ok_and(|mark| self.pipes.contains(&mark));
        if word.is_empty() || is_stream || is_pipe || frame.is_contained || !self.budget.step() {
            return;
        }
        let mut pending = vec![self.absolute(word, folder, frame)];
        // A path through a link made earlier on this line also leads to what the link names.
        for (new, old) in self.links.iter().rev() {
            let path = normalise(pending.last().map_or("", String::as_str));
            let rest = path
                .strip_prefix(new)
                .filter(|rest| rest.starts_with('/') || rest.is_empty() && access == Access::Read);
            if !self.budget.text(path.len()) {
                return;
            }
            pending.extend(rest.map(|rest| format!("{old}{rest}")));
        }
        for path in pending {
            // A pattern's components are separate strings, and each costs more than its text.
            let size = self.unknowns.cost(&path)
                + self.unknowns.cost(word)
                + path.matches('/').count() * 32;
            if self.budget.text(size) {
                let location = Location::new(&path, &self.unknowns);
                let recursive = recursive || location.pattern.is_deep();
                let found = PathUse { word: self.unknowns.show(word), location, access, recursive };
                if !paths.iter().rev().take(4).any(|earlier| *earlier == found) {
                    paths.push(found);
                }
            }
        }
    }

    pub(super) fn absolute(&mut self, path: &str, folder: &str, frame: &Frame) -> String {
        let home = if path.starts_with('~') { self.scalar("HOME") } else { String::new() };
        if path == "~-" || path.starts_with("~-/") {
            return self.scalar("OLDPWD") + &path[2..];
        }
        self.budget.text(folder.len());
        location::absolute(
            path,
            folder,
            &home,
            frame.dialect != Dialect::Posix || has_drive(folder) || has_drive(path),
        )
    }

    pub(super) fn file_key(&mut self, path: &str, frame: &Frame) -> String {
        let cwd = self.scalar(CWD);
        normalise(&self.absolute(path, &cwd, frame))
    }

    /// Notes what was written to a file. Earlier text is kept, since this write may be skipped.
    pub(super) fn remember(&mut self, path: String, text: &str, appends: bool) {
        if !self.budget.text(path.len() + text.len()) {
            return;
        }
        let unknown = self.unknowns.value("$(...)", &[]);
        let is_new = !self.files.contains_key(&path);
        let content = self.files.entry(path).or_default();
        if appends == is_new && !content.starts_with(unknown) {
            content.insert_str(0, &format!("{unknown}\n"));
        }
        content.push_str(text);
    }

    /// What a file holds, if this command line wrote it.
    pub(super) fn content(&mut self, path: &str, frame: &Frame) -> Option<String> {
        if self.files.is_empty() {
            return None;
        }
        let key = self.file_key(path, frame);
        self.files.get(&key).filter(|content| self.budget.text(content.len())).cloned()
    }

    pub(super) fn content_or_unknown(
        &mut self,
        path: &str,
        frame: &Frame,
        from: &[String],
    ) -> String {
        self.content(path, frame)
            .unwrap_or_else(|| format!("{}\n", self.unknowns.value("$(...)", from)))
    }
}

/// Whether `git log`, `git diff` and the like show the content of the files they name.
fn git_access(call: &Call) -> Access {
    let arguments = &call.arguments;
    let is_summary = arguments.operands().next() == Some("log")
        || arguments.has("--stat --numstat --name-only --name-status --quiet");
    if is_summary && !arguments.has("-p -u --patch -L") { Access::Other } else { Access::Read }
}
