//! Finds paths and shell commands in code given to `python -c`, `node -e` and the like.
//!
//! This is no parser. It follows string literals through `+`, path joins and simple variables to
//! the call that uses them, and judges that call by its name. It catches code that says what it
//! does, and not code written to hide it.

mod tokens;

use std::collections::BTreeMap;
use std::mem::take;

use self::tokens::{Token, Tokens};
use super::Access;
use super::limits::{Budget, Gap, MAX_DEPTH};
use super::location::looks_like_path;
use super::text::{self, BREAK, listed};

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
}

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
    existsSync isfile is_file";

/// `unknown` is the mark to use for a value that the code computes.
pub fn scan(code: &str, language: Language, unknown: char, budget: &mut Budget) -> Vec<Finding> {
    let mut scanner = Scanner {
        runs_programs: language == Language::Ruby
            || code.contains("subprocess")
            || code.contains("child_process"),
        is_recursive: code.contains("recursive"),
        language,
        unknown: unknown.to_string(),
        variables: BTreeMap::new(),
        open: Level::default(),
        outer: Vec::new(),
        findings: Vec::new(),
        budget,
    };
    let mut tokens = Tokens { rest: code, language }.peekable();
    while let Some(token) = tokens.next().filter(|_| !scanner.budget.is_spent()) {
        let next = tokens.peek();
        if scanner.token(token, next) {
            tokens.next();
        }
    }
    while !scanner.outer.is_empty() {
        scanner.close();
    }
    scanner.end_statement();
    if (code.contains("exec(") || code.contains("eval("))
        && [
            "exec(sys.stdin",
            "exec(input(",
            "exec(open(0",
            "eval(sys.stdin",
            "eval(STDIN",
            "readFileSync(0",
        ]
        .iter()
        .any(|it| code.contains(it))
    {
        scanner.findings.push(Finding::RunsStdin);
    }
    scanner.findings
}

/// One pair of brackets, or the top level.
#[derive(Default)]
struct Level<'a> {
    /// The whole name of the function being called or the thing being indexed.
    callee: &'a str,
    /// `None` for a call without brackets.
    bracket: Option<char>,
    receiver: Option<String>,
    arguments: Vec<String>,
    /// The value of the expression being read. A list's items are separated by [`BREAK`].
    value: Option<String>,
    /// The `+` or `/` that joins the next value to it.
    operator: Option<char>,
    /// The variable or keyword argument that it is given to.
    target: Option<&'a str>,
}

struct Scanner<'a> {
    language: Language,
    /// Whether common names such as `run` and `exec` are likely to start programs.
    runs_programs: bool,
    is_recursive: bool,
    unknown: String,
    variables: BTreeMap<&'a str, String>,
    open: Level<'a>,
    outer: Vec<Level<'a>>,
    findings: Vec<Finding>,
    budget: &'a mut Budget,
}

impl<'a> Scanner<'a> {
    /// Returns whether `next` was used too.
    fn token(&mut self, token: Token<'a>, next: Option<&Token>) -> bool {
        match (token, next) {
            (Token::Name(name), Some(Token::Punctuation('='))) => {
                self.end_statement();
                self.open.target = Some(name);
                return true;
            }
            (Token::Name(name), Some(Token::Punctuation(bracket @ ('(' | '['))))
            | (Token::Name(name @ "$ENV"), Some(Token::Punctuation(bracket @ '{'))) => {
                self.enter(name, Some(*bracket));
                return true;
            }
            (Token::Name(name), Some(Token::Text(..) | Token::Name(_)))
                if self.language == Language::Ruby
                    && [RUNS, READS, DELETES, DELETES_TREE, TEXT, "open exec"]
                        .iter()
                        .any(|it| listed(it, method(name))) =>
            {
                self.enter(name, None);
            }
            // `'.env' in text` is a search.
            (Token::Text(..), Some(Token::Name("in" | "not"))) => {}
            (Token::Name(name), _) => self.operand(self.value_of(name)),
            (Token::Text(text, fills), _) => {
                let text = if fills { self.filled(&text) } else { text };
                self.operand(text);
            }
            (Token::Shell(text), _) => {
                let script = self.filled(&text);
                self.findings.push(Finding::Script(script));
            }
            (Token::Punctuation(bracket @ ('(' | '[' | '{')), _)
                if bracket != '{' || !self.outer.is_empty() =>
            {
                self.enter("", Some(bracket))
            }
            (Token::Punctuation(c @ (')' | ']' | '}' | ';' | '\n')), _) => {
                while self.open.bracket.is_none() && !self.outer.is_empty() {
                    self.close();
                }
                match c {
                    _ if self.outer.is_empty() => self.end_statement(),
                    ';' | '\n' if self.open.bracket == Some('{') => self.end_statement(),
                    ';' | '\n' => {}
                    _ => self.close(),
                }
            }
            (Token::Punctuation(operator @ ('+' | '/')), _) => self.open.operator = Some(operator),
            // A value that the shell put into the code.
            (Token::Punctuation(c), _) if text::is_unknown(c) => self.operand(c.to_string()),
            (Token::Punctuation(_), _) => self.end_statement(),
        }
        false
    }

    fn value_of(&self, name: &str) -> String {
        if name.ends_with("env.HOME") || name == "Dir.home" {
            return "~".to_owned();
        }
        self.variables.get(name).unwrap_or(&self.unknown).clone()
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
        match self.open.target.take() {
            Some(name)
                if !self.outer.is_empty()
                    && !listed("args file path mode", name)
                    && self.open.bracket != Some('{') =>
            {
                self.mention(&value)
            }
            Some(name) if self.outer.is_empty() || self.open.bracket == Some('{') => {
                self.mention(&value);
                self.variables.insert(name, value);
            }
            _ if self.outer.is_empty() || self.open.bracket == Some('{') => self.mention(&value),
            _ => self.open.arguments.push(value),
        }
    }

    fn end_statement(&mut self) {
        self.end_value();
        (self.open.operator, self.open.target) = (None, None);
    }

    fn enter(&mut self, callee: &'a str, bracket: Option<char>) {
        if self.outer.len() == MAX_DEPTH {
            // Regular expressions leave brackets open, so this is rarely real nesting.
            self.budget.gap(Gap::TooDeep);
            return;
        }
        let receiver = match callee.rsplit_once('.') {
            Some(("", _)) => self.open.value.take(),
            Some((owner, _)) => self.variables.get(owner).cloned(),
            None => None,
        };
        self.budget.text(receiver.as_ref().map_or(0, String::len));
        self.outer.push(take(&mut self.open));
        self.open = Level { callee, bracket, receiver, ..Level::default() };
    }

    fn close(&mut self) {
        self.end_value();
        let level = std::mem::replace(&mut self.open, self.outer.pop().unwrap_or_default());
        let value = self.call(level).unwrap_or_else(|| self.unknown.clone());
        self.operand(value);
    }

    /// Records what a call does, and returns its value if that is known.
    fn call(&mut self, level: Level) -> Option<String> {
        let Level { callee, bracket, receiver, mut arguments, .. } = level;
        let name = method(callee);
        let is = |names| listed(names, name);
        if is("home homedir")
            || is("environ getenv get env ENV $ENV")
                && arguments.first().is_some_and(|it| it == "HOME")
        {
            return Some("~".to_owned());
        } else if is("cwd getcwd") {
            return Some(".".to_owned());
        } else if is("mkdtemp mkdtempSync tmpdir gettempdir mktmpdir") {
            return Some("/tmp/tmp".to_owned());
        } else if name.is_empty() && bracket == Some('{') {
            return None;
        } else if name.is_empty() || is("in") {
            return Some(arguments.join(&BREAK.to_string()));
        } else if is("split") {
            return receiver.or(arguments.pop()).map(|text| text.replace(' ', &BREAK.to_string()));
        } else if is(TEXT) && callee != "os.replace" && callee != "File.write" {
            return None;
        }
        if let Some(separator) = receiver.as_ref().filter(|it| name == "join" && it.len() <= 1) {
            return Some(arguments.join(separator).replace(BREAK, separator));
        }
        // A path object is what its method works on; a module, as in `require('fs').open`, is not.
        let is_method = name.ends_with("_text") || name.ends_with("_bytes");
        let receiver = receiver.filter(|it| *it != self.unknown);
        arguments.splice(0..0, receiver.or_else(|| is_method.then(|| self.unknown.clone())));
        if is(JOINS) {
            return Some(arguments.join("/"));
        } else if is(RUNS) || self.runs_programs && is("run call exec") {
            self.run(&arguments);
            return None;
        }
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
            "rm" | "rmSync" | "rmdirSync" => &[(Access::Delete, self.is_recursive)],
            "dotenv_values" if arguments.is_empty() => {
                arguments.push(".env".to_owned());
                &[(Access::Read, false)]
            }
            _ if is(READS) => &[(Access::Read, false)],
            _ if is(WRITES) || is("write") => &[(Access::Write, false)],
            _ if is(COPIES) => &[(Access::Read, false), (Access::Write, false)],
            _ if is(MOVES) || is("replace") => &[(Access::Write, false), (Access::Write, false)],
            _ if is(DELETES) => &[(Access::Delete, false)],
            _ if is(DELETES_TREE) => &[(Access::Delete, true)],
            _ => {
                arguments.iter().for_each(|argument| self.mention(argument));
                return None;
            }
        };
        for (path, (access, recursive)) in arguments.iter().zip(accesses) {
            // A computed path says nothing, unless a whole tree is deleted there.
            if (*path != self.unknown || *recursive) && !path.contains([BREAK, '\n']) {
                let path = path.trim_start_matches(['<', '>', ' ']).to_owned();
                self.findings.push(Finding::Path { path, access: *access, recursive: *recursive });
            }
        }
        None
    }

    fn run(&mut self, arguments: &[String]) {
        let last = arguments
            .iter()
            .rposition(|it| *it != self.unknown && it != "r")
            .map_or(0, |at| at + 1);
        match &arguments[..last] {
            [] => {}
            [script] if !script.contains(BREAK) => {
                self.findings.push(Finding::Script(script.clone()))
            }
            words => {
                let words =
                    words.iter().flat_map(|it| it.split(BREAK)).take_while(|_| self.budget.step());
                self.findings.push(Finding::Command(words.map(str::to_owned).collect()));
            }
        }
    }

    /// Reports the strings of unknown purpose that look like paths.
    fn mention(&mut self, value: &str) {
        for path in value.split(BREAK).filter(|it| it.len() > 2 && looks_like_path(it)) {
            if path.contains(char::is_alphabetic) && self.budget.step() {
                self.findings.push(Finding::Path {
                    path: path.to_owned(),
                    access: Access::Other,
                    recursive: false,
                });
            }
        }
    }
}

/// The last part of a dotted name.
fn method(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}
