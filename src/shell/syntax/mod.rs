//! Parses each dialect into one small tree that keeps only what decides which commands run.

mod blank;
mod escapes;
mod posix;
mod shuck;
mod windows;
mod word;

use std::rc::Rc;

pub use escapes::unescape;

use super::Dialect;
use super::limits::Budget;

/// Parses as much as it can, and records a gap for the rest.
pub fn parse(source: &str, dialect: Dialect, budget: &mut Budget) -> Node {
    if !budget.parse(source.len()) {
        return Node::default();
    }
    match dialect {
        Dialect::Posix => posix::parse(source, budget),
        Dialect::PowerShell | Dialect::Cmd => windows::parse(source, dialect, budget),
    }
}

#[derive(Debug)]
pub enum Node {
    Simple(Simple),
    List(Vec<Node>),
    /// Commands joined by `&&` and `||`.
    Chain(Box<Node>, Vec<(Link, Node)>),
    Pipeline(Vec<Node>),
    Group(Box<Node>),
    /// Anything whose variables and folder do not outlive it.
    Subshell(Box<Node>),
    /// `if` and `case`: pairs of condition and body, then what runs when none holds.
    Branch(Vec<(Node, Node)>, Box<Node>),
    For {
        name: String,
        words: Vec<Word>,
        body: Box<Node>,
    },
    /// A condition and body that run any number of times.
    Loop(Box<Node>),
    Function {
        name: String,
        body: Rc<Node>,
    },
    Redirected(Box<Node>, Vec<Redirect>),
    /// Text that is expanded but is no command, such as the inside of `[[ ]]`.
    Expand(Word),
}

impl Default for Node {
    fn default() -> Self {
        Self::List(Vec::new())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Link {
    And,
    Or,
}

#[derive(Debug, Default)]
pub struct Simple {
    pub assignments: Vec<Assignment>,
    pub words: Vec<Word>,
    /// The assignments that follow `export`, `local` and the like.
    pub declared: Vec<Assignment>,
    pub redirects: Vec<Redirect>,
}

#[derive(Debug)]
pub struct Assignment {
    pub name: String,
    pub append: bool,
    pub value: Assigned,
}

#[derive(Debug)]
pub enum Assigned {
    Scalar(Word),
    Array(Vec<Word>),
    /// An assignment by subscript, as a whole.
    Element(Word),
}

#[derive(Debug)]
pub struct Redirect {
    pub descriptor: Option<i32>,
    pub op: &'static str,
    /// The file, descriptor, here-string or delimiter.
    pub target: Word,
    /// The body of a here-document.
    pub body: Option<Word>,
}

pub type Word = Vec<Piece>;

#[derive(Debug)]
pub enum Piece {
    /// Unquoted text, in which wildcards and braces are live.
    Bare(String),
    Quoted(String),
    Parameter {
        parameter: Box<Parameter>,
        quoted: bool,
    },
    Command {
        body: Box<Node>,
        spelling: String,
        quoted: bool,
    },
    /// `<(...)`, or `>(...)` when it `is_sink`.
    Process {
        body: Rc<Node>,
        spelling: String,
        is_sink: bool,
    },
    Arithmetic(Word),
}

#[derive(Debug, Default)]
pub struct Parameter {
    pub name: String,
    pub spelling: String,
    /// The `#` or `!` before the name.
    pub prefix: Option<char>,
    pub subscript: Word,
    /// Such as `:-` or `%%`. Empty when there is none.
    pub operator: &'static str,
    pub operand: Word,
}

impl Simple {
    /// Every word that is expanded before the command runs.
    pub fn all_words(&self) -> impl Iterator<Item = &Word> {
        let assigned =
            self.assignments.iter().chain(&self.declared).flat_map(|it| match &it.value {
                Assigned::Scalar(word) | Assigned::Element(word) => std::slice::from_ref(word),
                Assigned::Array(words) => words,
            });
        self.words.iter().chain(assigned).chain(self.redirects.iter().flat_map(Redirect::words))
    }
}

impl Redirect {
    pub fn words(&self) -> impl Iterator<Item = &Word> {
        [&self.target].into_iter().chain(&self.body)
    }
}
