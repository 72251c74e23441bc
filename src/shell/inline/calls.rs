//! What a call does and gives back, judged by its name.

use super::value::{self, DOWNLOAD, KEY, REGEX, STDIN};
use super::{Finding, Language, Level, MAX_GROWN, Scanner, method};
use crate::shell::Access;
use crate::shell::location::{has_drive, looks_like_path};
use crate::shell::text::{self, BREAK, DEEP, listed};

const JOINS: &str = "join Path PurePath resolve expanduser expand_path abspath realpath normpath normalize joinpath str";
const RUNS: &str = "system popen Popen check_call check_output getoutput getstatusoutput execSync execFile \
    execFileSync spawn spawnSync shell_exec passthru capture2 capture3 execvp create_subprocess_shell";
const READS: &str = "read_text read_bytes readFile readFileSync readTextFile readTextFileSync createReadStream \
    read readlines binread foreach file file_get_contents dotenv_values";
const WRITES: &str = "write_text write_bytes writeFile writeFileSync appendFile appendFileSync createWriteStream \
    writeTextFile file_put_contents chmod chmodSync touch truncate mkdir mkdirSync makedirs";
const COPIES: &str = "copy copy2 copyfile copytree copyFile copyFileSync cp cpSync";
const MOVES: &str = "move rename renameSync mv symlink symlinkSync";
const DELETES: &str = "remove unlink unlinkSync rmdir delete";
const DELETES_TREE: &str = "rmtree rm_rf rm_r remove_tree remove_dir rimraf rimrafSync removeSync";
/// Calls whose strings are plain text, or paths that are only looked at.
const TEXT: &str = "print puts say printf log error warn write replace replaceAll sub gsub startswith startsWith \
    endswith endsWith includes count find index indexOf match search compile test add append push exists \
    existsSync isfile is_file isdir is_dir has fnmatch ignore_patterns len";
/// Calls that load a file for the program's own use, as `--env-file` does.
const LOADS: &str = "load_dotenv config loadEnvFile";
/// Calls that give back the text of a download or of standard input.
const RELAYS: &str = "read text decode strip toString String str compile then";

/// Whether `name` is known well enough to be taken for a call when no bracket follows it.
pub fn is_known(name: &str) -> bool {
    [RUNS, READS, DELETES, DELETES_TREE, TEXT, "open exec eval chdir"]
        .iter()
        .any(|names| listed(names, method(name)))
}

impl Scanner<'_> {
    /// Records what a call does, and returns its value if that is known.
    pub(super) fn call(&mut self, level: Level) -> Option<String> {
        let Level { callee, bracket, receiver, arguments, .. } = level;
        let name = method(callee);
        let is = |names| listed(names, name);
        if name.is_empty() {
            return match &arguments[..] {
                _ if level.is_block => None,
                [only] if bracket == Some('(') => Some(only.clone()),
                items => Some(value::list(items)),
            };
        } else if bracket == Some('[')
            && let Some(list) = self.variables.get(callee)
        {
            return (self.budget.text(list.len()) && value::is_list(list))
                .then(|| value::any_item(list, None));
        }
        let (options, mut arguments): (Vec<_>, Vec<_>) =
            arguments.into_iter().partition(|it| it.contains(KEY));
        if let Some(value) = self.result(callee, receiver.as_deref(), &arguments) {
            return Some(value);
        } else if is("append push add extend")
            && let Some(((owner, _), list)) = callee.rsplit_once('.').zip(receiver.as_ref())
            && let Some(variable) = self.variables.get_mut(owner)
        {
            let added = if is("extend") { arguments.concat() } else { value::list(&arguments) };
            *variable = if list.len() < MAX_GROWN {
                format!("{list}{added}")
            } else {
                self.unknown.clone()
            };
            return None;
        } else if is(TEXT) && callee != "os.replace" && callee != "File.write"
            || is(LOADS)
            || is("forEach each map")
            || receiver.as_ref().is_some_and(|it| it.starts_with(REGEX))
        {
            return None;
        }
        // A path object is what its method works on; a module, as in `require('fs').open`, is not.
        let is_method = name.ends_with("_text") || name.ends_with("_bytes");
        arguments.splice(0..0, receiver.or_else(|| is_method.then(|| self.unknown.clone())));
        let execs_programs = self.runs_programs && self.language != Language::Python;
        if is(JOINS) {
            return Some(arguments.join("/"));
        } else if is(RUNS) || self.runs_programs && is("run call") || execs_programs && is("exec") {
            let folder = value::option(&options, "cwd").or(value::option(&options, "chdir"));
            self.run(name, arguments, folder);
        } else if is("exec eval") {
            self.evaluate(arguments.first()?);
        } else if is("chdir") {
            let folders = self.resolved(arguments.first()?);
            self.folder = Some(value::choice(folders.iter().map(String::as_str)));
        } else {
            self.use_files(name, arguments, &options);
        }
        None
    }

    /// The value of a call that does nothing but give one.
    fn result(&self, callee: &str, receiver: Option<&str>, arguments: &[String]) -> Option<String> {
        let is = |names| listed(names, method(callee));
        let first = arguments.first().map(String::as_str);
        let subject = receiver.or(first);
        let is_url =
            first.is_some_and(|it| it.starts_with("http://") || it.starts_with("https://"));
        if is("home homedir") || is("environ getenv get env ENV $ENV") && first == Some("HOME") {
            Some("~".to_owned())
        } else if is("cwd getcwd") {
            Some(self.folder.as_deref().unwrap_or(self.first_folder).to_owned())
        } else if is("mkdtemp mkdtempSync tmpdir gettempdir mktmpdir TemporaryDirectory") {
            Some("/tmp/tmp".to_owned())
        } else if is("urlopen fetch")
            || listed("requests.get httpx.get", callee)
            || is("get open file_get_contents") && is_url
        {
            Some(DOWNLOAD.to_string())
        } else if callee == "input"
            || is("open readFileSync") && matches!(first, Some("0" | "/dev/stdin"))
        {
            Some(STDIN.to_string())
        } else if is(RELAYS) {
            subject.and_then(value::source).map(String::from)
        } else if is("sorted reversed list tuple set frozenset Set values") {
            subject.map(str::to_owned)
        } else if is("split") {
            let (text, separator) =
                if callee == "shlex.split" { (first?, None) } else { (receiver?, first) };
            let words = text.split(separator.filter(|it| !it.is_empty()).unwrap_or(" "));
            Some(words.map(|word| format!("{word}{BREAK}")).collect())
        } else if is("glob iglob rglob globSync") {
            let folder = if listed("glob.glob glob.iglob glob", callee) || is("globSync") {
                String::new()
            } else {
                format!("{}/", receiver?)
            };
            let deep = if is("rglob") { format!("{DEEP}/") } else { String::new() };
            Some(folder + &deep + &text::with_wildcards(first?)).filter(|it| !text::has_unknown(it))
        } else {
            let separator = receiver.filter(|it| is("join") && it.len() <= 1)?;
            Some(flattened(arguments).join(separator))
        }
    }

    fn use_files(&mut self, name: &str, mut arguments: Vec<String>, options: &[String]) {
        let is = |names| listed(names, name);
        let is_recursive = value::option(options, "recursive").is_some_and(|it| it != "false");
        let is_written =
            |mode: &String| mode.starts_with('>') || listed("w a x wb ab w+ a+ r+ wt", mode);
        let accesses: &[(Access, bool)] = match name {
            "open" | "openSync" | "fopen" => {
                let access =
                    if arguments.iter().any(is_written) { Access::Write } else { Access::Read };
                arguments.retain(|it| {
                    *it != self.unknown && !listed("< > >> r rb rt w a x wb ab w+ a+ r+ wt", it)
                });
                &[(access, false)]
            }
            "dotenv_values" if arguments.is_empty() => {
                arguments.push(".env".to_owned());
                &[(Access::Read, false)]
            }
            _ if is(READS) => &[(Access::Read, false)],
            _ if is(WRITES) || is("write") => &[(Access::Write, false)],
            _ if is(COPIES) => &[(Access::Read, false), (Access::Write, false)],
            _ if is(MOVES) || is("replace") => &[(Access::Write, false), (Access::Write, false)],
            _ if is(DELETES) || is("rm rmSync rmdirSync") => &[(Access::Delete, is_recursive)],
            _ if is(DELETES_TREE) => &[(Access::Delete, true)],
            _ => {
                return arguments.iter().chain(options).for_each(|it| self.mention(it));
            }
        };
        for (path, &(access, recursive)) in arguments.iter().zip(accesses) {
            for path in self.resolved(path.trim_start_matches(['<', '>', ' '])) {
                // A computed path says nothing, unless a whole tree is deleted there.
                if (path != self.unknown || recursive) && !path.contains([BREAK, '\n']) {
                    self.findings.push(Finding::Path { path, access, recursive });
                }
            }
        }
    }

    pub(super) fn run(&mut self, name: &str, mut arguments: Vec<String>, folder: Option<&str>) {
        // Only these take a command's words one by one. Others go on with a mode or a callback.
        let takes_words = self.language == Language::Ruby
            || listed("spawn spawnSync execFile execFileSync execvp", name);
        if self.language == Language::Awk {
            // Values that stand side by side are joined.
            arguments = vec![arguments.concat()];
        } else if !takes_words {
            arguments.truncate(1);
        }
        if let [only] = &arguments[..]
            && only.chars().eq([DOWNLOAD])
        {
            return self.evaluate(only);
        }
        while arguments.pop_if(|last| value::items(last).all(|it| it == self.unknown)).is_some() {}
        if arguments.is_empty() {
            return;
        }
        let folders = match folder.or(self.folder.as_ref().map(|_| ".")) {
            Some(folder) => self.resolved(folder).into_iter().map(Some).collect(),
            None => vec![None],
        };
        for command in self.cases(&flattened(&arguments).join(&BREAK.to_string())) {
            for folder in &folders {
                self.start(&command, folder.as_deref());
            }
        }
    }

    fn start(&mut self, command: &str, folder: Option<&str>) {
        if !(self.budget.step() && self.budget.text(command.len() + folder.map_or(0, str::len))) {
            return;
        }
        let mut words = match (folder, command.contains(BREAK)) {
            (None, false) => return self.findings.push(Finding::Script(command.to_owned())),
            (None, true) => Vec::new(),
            (Some(folder), false) => vec!["env", "-C", folder, "sh", "-c"],
            (Some(folder), true) => vec!["env", "-C", folder],
        };
        words.extend(command.split(BREAK).take_while(|_| self.budget.step()));
        self.findings.push(Finding::Command(words.into_iter().map(str::to_owned).collect()));
    }

    /// Reports where code that is run comes from, if that is outside the program.
    pub(super) fn evaluate(&mut self, code: &str) {
        let finding = match value::source(code) {
            Some(STDIN) => Finding::RunsStdin,
            Some(_) => Finding::RunsDownload,
            None if code.trim().chars().all(text::is_unknown) => {
                Finding::RunsValue(code.to_owned())
            }
            None => return,
        };
        if !self.findings.last().is_some_and(|last| *last == finding) && self.budget.step() {
            self.findings.push(finding);
        }
    }

    /// Reports the strings of unknown purpose that look like paths.
    pub(super) fn mention(&mut self, value: &str) {
        for case in self.cases(value) {
            for path in case.split(BREAK).filter(|it| it.len() > 2 && looks_like_path(it)) {
                if path.contains(char::is_alphabetic) && self.budget.step() {
                    for path in self.resolved(path) {
                        let access = Access::Other;
                        self.findings.push(Finding::Path { path, access, recursive: false });
                    }
                }
            }
        }
    }

    /// Each path that `path` can be, from the folder that the code has changed to.
    fn resolved(&mut self, path: &str) -> Vec<String> {
        let mut paths = Vec::new();
        for path in self.cases(path) {
            let is_anchored = path.starts_with(['/', '~'])
                || path.starts_with(text::is_unknown)
                || has_drive(&path);
            match self.folder.as_ref().filter(|_| !is_anchored) {
                Some(folder) if self.budget.text(folder.len()) => {
                    paths.extend(self.cases(&format!("{folder}/{path}")));
                }
                _ => paths.push(path),
            }
        }
        paths
    }

    fn cases(&mut self, value: &str) -> Vec<String> {
        value::cases(value, &self.unknown, self.budget)
    }
}

fn flattened(arguments: &[String]) -> Vec<&str> {
    arguments.iter().flat_map(|it| value::items(it)).collect()
}
