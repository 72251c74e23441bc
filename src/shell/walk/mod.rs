//! Follows the tree as a shell would, with every branch taken and nothing run.
//!
//! This file has the control flow. A variable or folder that depends on a branch keeps all of its
//! possible values, and a command that uses it is reported once for each.

mod braces;
mod builtins;
mod command;
mod expand;
mod files;
mod finders;
mod nested;
mod output;
mod parameter;
mod redirects;
mod report;
mod state;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

pub use braces::expand_braces;

use self::redirects::Opened;
use self::state::State;
use super::limits::{Budget, Gap, MAX_VARIABLES};
use super::syntax::{self, Link, Node, Piece, Word};
use super::text::{self, Unknowns};
use super::{Analysis, Context, Dialect, Part, Written};

pub fn walk(command: &str, context: &Context) -> Analysis {
    let mut walker = Walker { context: *context, ..Walker::default() };
    if command.contains('\0') {
        // Some ways of starting a shell drop it, and others end the command there.
        walker.budget.gap(Gap::Unsupported("a NUL character"));
    }
    let frame = Frame { dialect: context.dialect, ..Frame::default() };
    let script = syntax::parse(&text::without_marks(command), context.dialect, &mut walker.budget);
    walker.run(&script, &frame);
    walker.run_traps(0, &frame);
    walker.run_uncalled_functions(&frame);
    if walker.unknowns.is_full() {
        walker.budget.gap(Gap::TooLarge);
    }
    Analysis { parts: walker.parts, gaps: walker.budget.gaps }
}

/// All text held here and in a [`Frame`] is marked text.
#[derive(Default)]
struct Walker<'a> {
    context: Context<'a>,
    budget: Budget,
    unknowns: Unknowns,
    state: State,
    parts: Vec<Part>,
    /// Counts repeated parts too.
    reported: usize,
    /// Every definition of each function, since any of them may be the one in force.
    functions: BTreeMap<String, Vec<Rc<Node>>>,
    called: BTreeSet<String>,
    /// The functions and aliases being run, with the variables that each made local.
    calls: Vec<(String, BTreeSet<String>)>,
    aliases: BTreeMap<String, String>,
    traps: Vec<String>,
    /// The states in which `break`, `continue` or `return` left the code being run.
    jumped: Option<State>,
    /// What this command line has written, by absolute path.
    files: BTreeMap<String, String>,
    /// The names of its process substitutions.
    pipes: BTreeSet<char>,
    /// Links and renames that it has made, as `(new path, old path)`.
    links: Vec<(String, String)>,
    /// The programs in the substitutions of the command being expanded.
    substituted: Vec<String>,
    /// The `>(...)` of that command, which run once its output is known.
    sinks: Vec<Rc<Node>>,
}

/// What a command inherits from the commands around it.
#[derive(Clone, Default)]
struct Frame {
    dialect: Dialect,
    stdin: Option<Rc<Stream>>,
    /// Whether anything reads the output, so that it is worth working out.
    is_captured: bool,
    redirects: Vec<Rc<Opened>>,
    env: Vec<Rc<(String, String)>>,
    wrappers: Vec<String>,
    /// The project runner that this runs behind.
    runner: Option<Arc<Written>>,
    /// Whether paths name the files of a new container, and none that matter.
    is_contained: bool,
    in_loop: bool,
    in_function: bool,
}

/// Text on its way from one command to another.
#[derive(Debug, Clone, Default)]
struct Stream {
    text: String,
    /// The programs that it has come through.
    from: Vec<String>,
}

impl Stream {
    fn append(&mut self, other: Self) {
        self.text.push_str(&other.text);
        text::add_programs(&mut self.from, &other.from);
    }
}

impl Walker<'_> {
    fn run(&mut self, node: &Node, frame: &Frame) -> Stream {
        let mut output = Stream::default();
        if !self.budget.step() {
            return output;
        }
        match node {
            Node::Simple(simple) => output = self.simple(simple, frame),
            Node::List(nodes) => nodes.iter().for_each(|node| output.append(self.run(node, frame))),
            Node::Chain(first, rest) => output = self.chain(first, rest, frame),
            Node::Pipeline(stages) => output = self.pipeline(stages, frame),
            Node::Group(body) => output = self.nested(|walker| walker.run(body, frame)),
            Node::Subshell(body) => output = self.nested(|walker| walker.subshell(body, frame)),
            Node::Branch(arms, otherwise) => {
                output = self.nested(|walker| walker.branch(arms, otherwise, frame))
            }
            Node::For { name, words, body } => {
                output = self.nested(|walker| walker.each(name, words, body, frame))
            }
            Node::Loop(body) => {
                output = self.nested(|walker| {
                    walker.in_loop(frame, |walker, frame| walker.repeat(body, frame))
                })
            }
            Node::Function { name, body } => self.define(name, body),
            Node::Redirected(body, redirects) => output = self.redirected(body, redirects, frame),
            Node::Expand(word) => {
                self.string(word, frame);
                self.run_sinks(&output, frame);
            }
        }
        if self.state.len() > MAX_VARIABLES {
            self.budget.stop(Gap::TooLarge);
        }
        output
    }

    fn nested(&mut self, run: impl FnOnce(&mut Self) -> Stream) -> Stream {
        if !self.budget.enter() {
            return Stream::default();
        }
        let output = run(self);
        self.budget.leave();
        output
    }

    fn subshell(&mut self, body: &Node, frame: &Frame) -> Stream {
        self.isolated(frame, |walker| walker.run(body, frame))
    }

    /// Runs something as another process, which leaves this shell as it was.
    fn isolated(&mut self, frame: &Frame, run: impl FnOnce(&mut Self) -> Stream) -> Stream {
        let (state, jumped, traps) = (self.state.clone(), self.jumped.take(), self.traps.len());
        let output = run(self);
        self.run_traps(traps, frame);
        (self.state, self.jumped) = (state, jumped);
        output
    }

    fn chain(&mut self, first: &Node, rest: &[(Link, Node)], frame: &Frame) -> Stream {
        let mut before_last = self.state.clone();
        let mut output = self.run(first, frame);
        let mut failed = can_fail(first).then(|| self.state.clone());
        let mut is_certain = true;
        for (link, node) in rest {
            let succeeded = self.state.clone();
            let is_skippable = *link == Link::Or || failed.is_some();
            if *link == Link::Or {
                self.state = failed.take().unwrap_or(before_last);
            }
            before_last = self.state.clone();
            let more = self.run(node, frame);
            if !(*link == Link::Or && more.text == output.text) {
                is_certain &= more.text.is_empty() || !is_skippable;
                output.append(more);
            }
            if can_fail(node) || self.state.has_ended {
                failed = Some(self.state.merged(failed.as_ref()));
            }
            if *link == Link::Or {
                self.state = self.state.merged(Some(&succeeded));
            }
        }
        self.state = self.state.merged(failed.as_ref());
        if is_certain { output } else { self.uncertain(output) }
    }

    fn pipeline(&mut self, stages: &[Node], frame: &Frame) -> Stream {
        let Some((last, earlier)) = stages.split_last() else { return Stream::default() };
        let mut piped = Frame { is_captured: true, ..frame.clone() };
        for stage in earlier {
            piped.stdin = Some(Rc::new(self.subshell(stage, &piped)));
        }
        // The last stage is a subshell in bash, and the shell itself in zsh.
        let before = self.state.clone();
        let output = self.run(last, &Frame { is_captured: frame.is_captured, ..piped });
        self.state = before.merged(Some(&self.state));
        output
    }

    fn branch(&mut self, arms: &[(Node, Node)], otherwise: &Node, frame: &Frame) -> Stream {
        let mut output = Stream::default();
        let mut after = None;
        for (condition, body) in arms {
            let before = self.state.clone();
            output.append(self.run(condition, frame));
            // A condition such as `cd x` that failed has changed nothing.
            let failed = if can_fail(condition) {
                self.state.clone()
            } else {
                before.merged(Some(&self.state))
            };
            output.append(self.run(body, frame));
            after = Some(self.state.merged(after.as_ref()));
            self.state = failed;
        }
        output.append(self.run(otherwise, frame));
        self.state = self.state.merged(after.as_ref());
        self.uncertain(output)
    }

    fn each(&mut self, name: &str, words: &[Word], body: &Node, frame: &Frame) -> Stream {
        self.for_each_case(words, |walker| {
            let mut values = Vec::new();
            words.iter().for_each(|word| walker.fields(word, frame, &mut values));
            walker.in_loop(frame, |walker, frame| {
                let mut output = Stream::default();
                for value in values {
                    // A glob or an unknown value stands for any number of rounds.
                    let is_many = text::has_marks(&value);
                    walker.state.set(name, vec![value]);
                    output.append(if is_many {
                        walker.repeat(body, frame)
                    } else {
                        walker.round(body, frame)
                    });
                }
                output
            })
        })
    }

    fn in_loop(&mut self, frame: &Frame, run: impl FnOnce(&mut Self, &Frame) -> Stream) -> Stream {
        let outer = self.jumped.take();
        let output = run(self, &Frame { in_loop: true, ..frame.clone() });
        // `return` and `break 2` leave more than this loop.
        self.jumped = self.jumped.take().map(|inner| inner.merged(outer.as_ref())).or(outer);
        output
    }

    fn round(&mut self, body: &Node, frame: &Frame) -> Stream {
        let output = self.run(body, frame);
        self.state = self.state.merged(self.jumped.as_ref());
        output
    }

    /// Runs `body` until another round would see nothing new.
    fn repeat(&mut self, body: &Node, frame: &Frame) -> Stream {
        let mut output = Stream::default();
        for round in 0..3 {
            let before = self.state.clone();
            output.append(self.round(body, frame));
            self.state = before.merged(Some(&self.state));
            if self.state == before {
                break;
            } else if round == 1 {
                let unknown = self.unknowns.value("$(...)", &[]);
                self.state.widen_changed(&before, unknown);
            }
        }
        self.uncertain(output)
    }

    /// Marks output that may or may not be printed, so that it is never taken for one known value.
    fn uncertain(&mut self, mut output: Stream) -> Stream {
        if !output.text.is_empty() && !output.text.starts_with(text::is_unknown) {
            output.text.insert_str(0, &format!("{}\n", self.unknowns.value("$(...)", &[])));
        }
        output
    }

    fn define(&mut self, name: &str, body: &Rc<Node>) {
        let bodies = self.functions.entry(name.to_owned()).or_default();
        if !bodies.last().is_some_and(|last| Rc::ptr_eq(last, body)) {
            bodies.push(Rc::clone(body));
            self.called.remove(name);
        }
    }

    /// A harness may keep its shell, so a function that is only defined can run in a later call.
    fn run_uncalled_functions(&mut self, frame: &Frame) {
        let mut done = BTreeSet::new();
        loop {
            let is_left = |name: &&String| !self.called.contains(*name) && !done.contains(*name);
            let names: Vec<String> = self.functions.keys().filter(is_left).cloned().collect();
            if names.is_empty() || self.budget.is_spent() {
                return;
            }
            for name in names {
                if !self.called.contains(&name) {
                    self.isolated(frame, |walker| walker.call_function(&name, None, frame));
                }
                done.insert(name);
            }
        }
    }

    /// Runs the traps set since there were `kept`, with the values that variables have at exit.
    fn run_traps(&mut self, kept: usize, frame: &Frame) {
        while self.traps.len() > kept
            && let Some(script) = self.traps.pop()
        {
            self.script(&script, frame);
        }
    }
}

/// Whether what follows `node &&` should be thought of as optional. Taking `cd` to succeed keeps
/// `cd a; make; cd ..` from being in two folders at once.
fn can_fail(node: &Node) -> bool {
    match node {
        Node::Simple(simple) => match simple.words.first().map(Vec::as_slice) {
            Some([Piece::Bare(name)]) => {
                !text::listed("cd pushd popd mkdir echo export set true", name)
            }
            Some(_) => true,
            None => false,
        },
        Node::List(nodes) => nodes.last().is_some_and(can_fail),
        _ => true,
    }
}
