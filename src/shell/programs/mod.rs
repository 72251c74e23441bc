//! What programs do with their words: which options take values, which operands are files, and
//! which are further commands. `table` holds the knowledge, and `split` applies it.

mod split;
#[rustfmt::skip]
mod table;

pub use split::{Arguments, split};

use super::Dialect;
use super::inline::Language;
use super::location::base_name;

/// What an option or an operand is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    // Options without a value.
    /// Listed so that an abbreviation of it is recognised, or because a behaviour asks about it.
    Switch,
    Recursive,
    /// Nothing is run or changed, as with `command -v` or a dry run.
    Inert,
    /// The files that would be read are rewritten. It may have a suffix attached.
    InPlace,
    /// Takes a value only when it is attached, as in `mysql -psecret`.
    Attached,

    // Values.
    Text,
    /// Text that takes the place of the first operand, as with `grep -e`.
    Expression,
    /// A file that takes the place of the first operand, as with `grep -f`.
    ExpressionFile,
    /// A path of unknown purpose, if it looks like one.
    Guess,
    /// A path whose content is not shown.
    Look,
    Read,
    Write,
    Delete,
    /// A file-name pattern that selects what is read, as with `grep --include`.
    Include,
    /// `@file` or `name=@file` is read; anything else is text.
    Upload,
    /// A path in git, with or without `revision:` before it.
    Revision,
    /// A mode or an owner, unless it looks like a path: `chmod -x file` has none.
    Mode,
    /// Where a copy or a download goes.
    Target,
    /// The folder to work in.
    Folder,
    /// A `NAME=value` for the environment of the command that it runs.
    Variable,
    /// A git setting, some of which hold commands.
    Setting,

    // Code.
    /// Shell text.
    Script,
    /// Text in the program's own language.
    Code,
    /// A file of such text. The words after it are its own.
    CodeFile,
    /// This word and all after it are a command.
    Command,
    /// This word and all after it are joined into shell text.
    Joined,
    /// Text, but the words after `--` are a command.
    BeforeCommand,
    /// This word and all after it are text, as with `zip -x`.
    Ignored,
    /// Code that cannot be read.
    Encoded,
}

impl Role {
    fn takes_value(self) -> bool {
        !matches!(
            self,
            Self::Switch | Self::Recursive | Self::Inert | Self::InPlace | Self::Attached
        )
    }
}

/// How options are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// `-abc` is three options.
    Clustered,
    /// `-abc` is one option.
    Whole,
    /// Not known, so `-abc` is reported both ways.
    Either,
    /// `name=value`, as `dd` has it.
    Pairs,
    /// `-Name`, in any case and cut to any length.
    PowerShell,
    /// `/s`, in any case.
    Cmd,
}

/// What cannot be said with roles alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Behaviour {
    Plain,
    /// A shell, which takes its script from `-c`, a file or standard input.
    Shell(Dialect),
    Interpreter(Language),
    /// Starts a shell on its standard input when it is given no command.
    Login,
    /// Runs shell text in the current shell.
    Eval,
    /// Runs a command, which may be a builtin, in the current shell.
    Builtin,
    Find,
    Fd,
    Xargs,
    Parallel,
    Copy,
    Move,
    Link,
    /// Both reads and rewrites its files.
    Edit,
    Tee,
    Tar,
    Unzip,
    Download,
    /// Runs a command, or a Python script from standard input or a URL.
    PythonRunner,
    /// Saves plans and applies them.
    Terraform,
}

/// What a program prints, as far as it can be known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Unknown,
    /// Something unknown that holds no `/`.
    Name,
    Nothing,
    Echo,
    Printf,
    /// Its files, or else its input.
    Content,
    /// Some of the lines of its input.
    Lines,
    Cwd,
    Mktemp,
    Dirname,
    Basename,
    Realpath,
    Which,
    Listing,
    /// What is in its folders, with whole paths.
    Items,
    /// Paths below the working folder.
    Files,
    Toplevel,
    /// Something that this subcommand downloads.
    Fetched,
    /// Kubernetes resources, as `kind/name` if asked.
    Resources,
}

/// Where the command that a program runs is run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Host {
    Here,
    /// Here, in the project's environment.
    Runner,
    /// On another machine or in a running container, in an unknown folder.
    Remote,
    /// In a new container, whose files are its own.
    Container,
}

/// Each role with the options that have it, separated by spaces.
type Options = &'static [(Role, &'static str)];

#[derive(Debug, Clone, Copy)]
pub struct Program {
    pub style: Style,
    /// Options that are only known before the subcommand.
    global: Options,
    /// Options that its subcommands have too.
    options: Options,
    /// The roles of the first operands.
    first: &'static [Role],
    /// The role of the other operands.
    rest: Role,
    /// Each subcommand's names, separated by spaces.
    subcommands: &'static [(&'static str, Program)],
    /// The programs that it runs when one is named in place of a subcommand, separated by spaces.
    pub tools: &'static str,
    /// Whether it always works on whole folders.
    pub is_recursive: bool,
    pub behaviour: Behaviour,
    pub output: Output,
    pub host: Host,
}

const fn takes(rest: Role) -> Program {
    Program {
        style: Style::Clustered,
        global: &[],
        options: &[],
        first: &[],
        rest,
        subcommands: &[],
        tools: "",
        is_recursive: false,
        behaviour: Behaviour::Plain,
        output: Output::Unknown,
        host: Host::Here,
    }
}

impl Program {
    const fn style(self, style: Style) -> Self {
        Self { style, ..self }
    }

    const fn global(self, global: Options) -> Self {
        Self { global, ..self }
    }

    const fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    const fn after(self, first: &'static [Role]) -> Self {
        Self { first, ..self }
    }

    const fn sub(self, subcommands: &'static [(&'static str, Program)]) -> Self {
        Self { subcommands, ..self }
    }

    const fn runs(self, tools: &'static str) -> Self {
        Self { tools, ..self }
    }

    const fn recursive(self) -> Self {
        Self { is_recursive: true, ..self }
    }

    const fn acts(self, behaviour: Behaviour) -> Self {
        Self { behaviour, ..self }
    }

    const fn prints(self, output: Output) -> Self {
        Self { output, ..self }
    }

    const fn on(self, host: Host) -> Self {
        Self { host, ..self }
    }
}

static UNKNOWN: Program = takes(Role::Guess).style(Style::Either);

/// The name that policies see for a command's first word, and what is known of that program.
pub fn identify(word: &str, dialect: Dialect) -> (String, Option<&'static Program>) {
    let name = base_name(word);
    if dialect == Dialect::Posix
        && let Some(program) = table::program(name)
    {
        return (name.to_owned(), Some(program));
    }
    // Windows and macOS find a program in any letter case, and zsh finds `=git`.
    let name = name.rsplit('\\').next().unwrap_or(name).trim_start_matches('=');
    let lower = name.to_ascii_lowercase();
    let builtin = match dialect {
        Dialect::Posix => None,
        Dialect::PowerShell => table::cmdlet(&lower),
        Dialect::Cmd => table::cmd_builtin(&lower),
    };
    if let Some((name, program)) = builtin {
        return (name.to_owned(), Some(program));
    }
    let stem =
        [".exe", ".cmd", ".bat"].iter().find_map(|it| lower.strip_suffix(it)).unwrap_or(&lower);
    // Package runners take `rimraf@latest`.
    let stem = stem.split('@').next().filter(|it| !it.is_empty()).unwrap_or(stem);
    let unversioned = stem.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let program = table::program(stem).or_else(|| {
        // `python3.13` is a Python, but `sha1` and `base32` are programs of their own.
        table::program(unversioned)
            .filter(|it| matches!(it.behaviour, Behaviour::Interpreter(_) | Behaviour::Shell(_)))
    });
    let name = if program.is_some() { stem } else { &name[..stem.len()] };
    (name.to_owned(), program)
}
