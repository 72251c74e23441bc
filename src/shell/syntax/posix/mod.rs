//! The structure of a POSIX or bash command, from `shuck-parser`.
//!
//! That parser silently misses some substitutions, so only its statements and the extent of each
//! word are taken. `word` reads the words again, and afterwards any text that is neither a word
//! nor plain syntax is a gap.

mod coverage;
mod redirects;

use std::ops::Range;
use std::rc::Rc;

use shuck_ast as ast;

use self::redirects::is_descriptor;
use super::shuck::{self, range, substitutions};
use super::word::{Mode, Scanner};
use super::{Assigned, Assignment, Link, Node, Piece, Simple, Word};
use crate::shell::limits::{Budget, Gap};
use crate::shell::text::listed;

const KEYWORDS: &str = "if then elif else fi for select while until do done case in esac function \
    time coproc";

pub fn parse(source: &str, budget: &mut Budget) -> Node {
    if let Some(plain) = plain_command(source) {
        return plain;
    }
    let parsed = match shuck::parse(source, budget) {
        Ok(parsed) => parsed,
        Err(gap) => {
            budget.gap(gap);
            return salvage(source, budget);
        }
    };
    let mut reader = Reader::new(source, budget);
    let node = reader.list(&parsed.file.body);
    let read_to: Vec<usize> =
        reader.covered.iter().map(|range| range.end).filter(|_| parsed.is_err()).collect();
    let first_problem = parsed.diagnostics.first().map(|problem| problem.message.clone());
    match first_problem.or_else(|| parsed.terminal_error.as_ref().map(ToString::to_string)) {
        Some(message) if message.contains("too deep") => budget.gap(Gap::TooDeep),
        Some(message) if message.contains("fuel") => budget.gap(Gap::TooLarge),
        Some(message) => budget.gap(Gap::Syntax(message.chars().take(200).collect())),
        None => {
            reader.check_coverage();
            return node;
        }
    }
    // The parser drops the whole line that it failed on.
    let failed_at = parsed.diagnostics.first().map_or(source.len(), |it| it.span.start.offset());
    let line_start = read_to.into_iter().filter(|end| *end <= failed_at).max().unwrap_or(0);
    let line = source.get(line_start..).unwrap_or_default().trim_start_matches([';', ' ', '\n']);
    Node::List(vec![node, salvage(line, budget)])
}

/// The commands at the start of text that does not parse as a whole.
fn salvage(text: &str, budget: &mut Budget) -> Node {
    let cuts: Vec<usize> =
        text.match_indices([';', '&', '|', '\n']).map(|(at, _)| at).take(16).collect();
    for source in cuts.into_iter().rev().map(|cut| &text[..cut]) {
        if budget.parse(source.len())
            && let Some(parsed) = shuck::parse(source, budget).ok().filter(|parsed| parsed.is_ok())
        {
            return Reader::new(source, budget).list(&parsed.file.body);
        }
    }
    Node::default()
}

/// Most commands are a few bare words, and skipping the parser for them saves paging it in.
fn plain_command(source: &str) -> Option<Node> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b" -_./:=,@+%~".contains(&byte);
    let program = source.split(' ').next()?;
    if source.len() > 1024
        || !source.bytes().all(is_plain)
        || program.is_empty()
        || program.contains('=')
        || listed(KEYWORDS, program)
        || listed("export declare typeset local readonly", program)
    {
        return None;
    }
    let words = source.split_ascii_whitespace().map(|word| vec![Piece::Bare(word.to_owned())]);
    Some(Node::Simple(Simple { words: words.collect(), ..Simple::default() }))
}

fn bare(text: &str) -> Word {
    vec![Piece::Bare(text.to_owned())]
}

struct Reader<'a> {
    source: &'a str,
    budget: &'a mut Budget,
    /// The text that has been read as words or names.
    covered: Vec<Range<usize>>,
    delimiters: Vec<String>,
}

impl<'a> Reader<'a> {
    fn new(source: &'a str, budget: &'a mut Budget) -> Self {
        Self { source, budget, covered: Vec::new(), delimiters: Vec::new() }
    }

    fn list(&mut self, list: &ast::StmtSeq) -> Node {
        Node::List(list.stmts.iter().map(|statement| self.statement(statement)).collect())
    }

    fn statement(&mut self, statement: &ast::Stmt) -> Node {
        let node = match &statement.command {
            ast::Command::Simple(command) => {
                let name = (!range(command.name.span).is_empty()).then_some(&command.name);
                let words = name.into_iter().chain(&command.args);
                let source = self.source;
                let words =
                    self.words(words.filter(|word| !is_descriptor(source, range(word.span))));
                self.simple(&command.assignments, words, Vec::new())
            }
            ast::Command::Builtin(command) => self.jump(command),
            ast::Command::Decl(command) => self.declaration(command),
            ast::Command::Binary(command) => self.binary(command),
            ast::Command::Compound(command) => self.nested(|reader| reader.compound(command)),
            ast::Command::Function(function) => self.nested(|reader| reader.function(function)),
            ast::Command::AnonymousFunction(_) => self.zsh_only(),
        };
        let redirects: Vec<_> = statement.redirects.iter().map(|it| self.redirect(it)).collect();
        let node = match node {
            node if redirects.is_empty() => node,
            Node::Simple(simple) => Node::Simple(Simple { redirects, ..simple }),
            node => Node::Redirected(Box::new(node), redirects),
        };
        match statement.terminator {
            Some(ast::StmtTerminator::Background(_)) => Node::Subshell(Box::new(node)),
            _ => node,
        }
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Node) -> Node {
        if !self.budget.enter() {
            return Node::default();
        }
        let node = read(self);
        self.budget.leave();
        node
    }

    fn zsh_only(&mut self) -> Node {
        self.budget.gap(Gap::Unsupported("syntax that only zsh has"));
        Node::default()
    }

    fn simple(
        &mut self,
        before: &[ast::Assignment],
        words: Vec<Word>,
        declared: Vec<Assignment>,
    ) -> Node {
        let assignments = before.iter().map(|assignment| self.assignment(assignment)).collect();
        Node::Simple(Simple { assignments, words, declared, redirects: Vec::new() })
    }

    fn jump(&mut self, command: &ast::BuiltinCommand) -> Node {
        use ast::BuiltinCommand::{Break, Continue, Exit, Return};
        let (name, first, rest, assignments, span) = match command {
            Break(it) => ("break", &it.depth, &it.extra_args, &it.assignments, it.span),
            Continue(it) => ("continue", &it.depth, &it.extra_args, &it.assignments, it.span),
            Return(it) => ("return", &it.code, &it.extra_args, &it.assignments, it.span),
            Exit(it) => ("exit", &it.code, &it.extra_args, &it.assignments, it.span),
        };
        let text = self.source.get(range(span)).unwrap_or_default();
        let start = span.start.offset() + text.find(name).unwrap_or(0);
        self.covered.push(start..start + name.len());
        let mut words = vec![bare(name)];
        words.extend(self.words(first.iter().chain(rest)));
        self.simple(assignments, words, Vec::new())
    }

    fn declaration(&mut self, command: &ast::DeclClause) -> Node {
        let mut words = vec![self.scan(range(command.variant_span), Mode::Word, &[])];
        let mut declared = Vec::new();
        for operand in &command.operands {
            match operand {
                ast::DeclOperand::Flag(word) | ast::DeclOperand::Dynamic(word) => {
                    words.push(self.word(&[word]));
                }
                ast::DeclOperand::Name(name) => {
                    words.push(self.scan(range(name.span), Mode::Loose, &[]));
                }
                ast::DeclOperand::Assignment(it) => declared.push(self.assignment(it)),
            }
        }
        self.simple(&command.assignments, words, declared)
    }

    fn assignment(&mut self, assignment: &ast::Assignment) -> Assignment {
        let (name, append) = (assignment.target.name.to_string(), assignment.append);
        let whole = range(assignment.span);
        let value_start = whole.start + name.len() + 1 + usize::from(append);
        let is_sequential = |item: &ast::ArrayElem| matches!(item, ast::ArrayElem::Sequential(_));
        let is_whole = assignment.target.subscript.is_none();
        let value = match &assignment.value {
            ast::AssignmentValue::Scalar(word) if is_whole => {
                let mut known = Vec::new();
                substitutions(&word.parts, &mut known);
                Assigned::Scalar(self.scan(value_start..whole.end, Mode::Word, &known))
            }
            ast::AssignmentValue::Compound(array)
                if is_whole && array.elements.iter().all(is_sequential) =>
            {
                Assigned::Array(self.words(array.elements.iter().map(|item| &item.value().word)))
            }
            _ => Assigned::Element(self.scan(whole.clone(), Mode::Loose, &[])),
        };
        self.covered.push(whole.start..value_start);
        Assignment { name, append, value }
    }

    /// The parser nests a chain to the left, one level per link; this makes it flat.
    fn binary(&mut self, command: &ast::BinaryCommand) -> Node {
        let link = |op| match op {
            ast::BinaryOp::And => Some(Link::And),
            ast::BinaryOp::Or => Some(Link::Or),
            ast::BinaryOp::Pipe | ast::BinaryOp::PipeAll => None,
        };
        let is_pipeline = link(command.op).is_none();
        let mut links = vec![command];
        let mut first = &command.left;
        while let ast::Command::Binary(left) = &first.command
            && link(left.op).is_none() == is_pipeline
            && first.redirects.is_empty()
        {
            links.push(left);
            first = &left.left;
        }
        let first = self.statement(first);
        let rest = links.iter().rev().map(|it| (link(it.op), self.statement(&it.right)));
        if is_pipeline {
            Node::Pipeline([first].into_iter().chain(rest.map(|(_, node)| node)).collect())
        } else {
            let rest = rest.filter_map(|(link, node)| Some((link?, node)));
            Node::Chain(Box::new(first), rest.collect())
        }
    }

    fn function(&mut self, function: &ast::FunctionDef) -> Node {
        let [entry] = &function.header.entries[..] else { return self.zsh_only() };
        self.covered.push(range(entry.word.span));
        let name = self.source.get(range(entry.word.span)).unwrap_or_default().to_owned();
        Node::Function { name, body: Rc::new(self.statement(&function.body)) }
    }

    fn compound(&mut self, command: &ast::CompoundCommand) -> Node {
        use ast::CompoundCommand as Compound;
        match command {
            Compound::Subshell(body) => Node::Subshell(Box::new(self.list(body))),
            Compound::BraceGroup(body) => Node::Group(Box::new(self.list(body))),
            Compound::If(it) => self.branches(it),
            Compound::Case(it) => self.case(it),
            Compound::For(it) => match &it.targets[..] {
                [target] => self.each(target.span, it.words.as_deref(), &it.body),
                _ => self.zsh_only(),
            },
            Compound::Select(it) => self.each(it.variable_span, Some(&it.words), &it.body),
            Compound::While(it) => self.repeat(&it.condition, &it.body),
            Compound::Until(it) => self.repeat(&it.condition, &it.body),
            Compound::ArithmeticFor(it) => {
                let header = self.arithmetic(it.left_paren_span, it.right_paren_span);
                Node::Loop(Box::new(Node::List(vec![header, self.list(&it.body)])))
            }
            Compound::Arithmetic(it) => self.arithmetic(it.left_paren_span, it.right_paren_span),
            Compound::Conditional(it) => {
                let inside =
                    it.left_bracket_span.end.offset()..it.right_bracket_span.start.offset();
                Node::Expand(self.scan(inside, Mode::Loose, &[]))
            }
            Compound::Time(it) => {
                let time = self.simple(&[], vec![bare("time")], Vec::new());
                let timed = it.command.as_ref().map(|timed| self.statement(timed));
                Node::Group(Box::new(Node::List([time].into_iter().chain(timed).collect())))
            }
            Compound::Coproc(it) => {
                self.covered.extend(it.name_span.map(range));
                Node::Subshell(Box::new(self.statement(&it.body)))
            }
            Compound::Repeat(_) | Compound::Foreach(_) | Compound::Always(_) => self.zsh_only(),
        }
    }

    fn branches(&mut self, command: &ast::IfCommand) -> Node {
        let mut arms = vec![(self.list(&command.condition), self.list(&command.then_branch))];
        for (condition, body) in &command.elif_branches {
            arms.push((self.list(condition), self.list(body)));
        }
        let otherwise = command.else_branch.as_ref().map(|body| self.list(body));
        Node::Branch(arms, Box::new(otherwise.unwrap_or_default()))
    }

    fn case(&mut self, command: &ast::CaseCommand) -> Node {
        let mut subject = self.word(&[&command.word]);
        let mut arms = Vec::new();
        for item in &command.cases {
            for pattern in &item.patterns {
                subject.extend(self.scan(range(pattern.span), Mode::Loose, &[]));
            }
            arms.push((Node::default(), self.list(&item.body)));
        }
        let mut nodes = vec![Node::Expand(subject)];
        if command.cases.iter().all(|item| item.terminator == ast::CaseTerminator::Break) {
            let last_pattern = command.cases.last().and_then(|item| item.patterns.last());
            let has_default =
                last_pattern.and_then(|it| self.source.get(range(it.span))) == Some("*");
            let otherwise = arms.pop_if(|_| has_default).unwrap_or_default().1;
            nodes.push(Node::Branch(arms, Box::new(otherwise)));
        } else {
            // With fall-through, any of the arms may run, in order.
            nodes.extend(arms.into_iter().map(|arm| Node::Branch(vec![arm], Box::default())));
        }
        Node::List(nodes)
    }

    fn each(&mut self, name: ast::Span, words: Option<&[ast::Word]>, body: &ast::StmtSeq) -> Node {
        self.covered.push(range(name));
        let name = self.source.get(range(name)).unwrap_or_default().to_owned();
        let words = match words {
            Some(words) => self.words(words),
            None => vec![Scanner::read("\"$@\"", 0..4, Mode::Word, &[], self.budget)],
        };
        Node::For { name, words, body: Box::new(self.list(body)) }
    }

    fn repeat(&mut self, condition: &ast::StmtSeq, body: &ast::StmtSeq) -> Node {
        Node::Loop(Box::new(Node::List(vec![self.list(condition), self.list(body)])))
    }

    fn arithmetic(&mut self, open: ast::Span, close: ast::Span) -> Node {
        let inside = self.scan(open.end.offset()..close.start.offset(), Mode::Document, &[]);
        Node::Expand(vec![Piece::Arithmetic(inside)])
    }

    fn words<'w>(&mut self, words: impl IntoIterator<Item = &'w ast::Word>) -> Vec<Word> {
        // The parser ends a word early at some braces and brackets.
        let words: Vec<&ast::Word> = words.into_iter().collect();
        let joined =
            words.chunk_by(|left, right| left.span.end.offset() == right.span.start.offset());
        joined.map(|pieces| self.word(pieces)).collect()
    }

    fn word(&mut self, pieces: &[&ast::Word]) -> Word {
        let mut known = Vec::new();
        pieces.iter().for_each(|piece| substitutions(&piece.parts, &mut known));
        let whole = pieces
            .iter()
            .map(|piece| range(piece.span))
            .reduce(|first, last| first.start..last.end);
        self.scan(whole.unwrap_or_default(), Mode::Word, &known)
    }

    fn scan(&mut self, range: Range<usize>, mode: Mode, known: &[Range<usize>]) -> Word {
        self.covered.push(range.clone());
        Scanner::read(self.source, range, mode, known, self.budget)
    }
}
