//! Finds the path in `data` that each rule defines, and what kind of document is there.

use std::collections::{BTreeMap, BTreeSet};

use regorus::unstable::{self as ast, RuleHead};

use super::file::{File, Segment, leading_names, split_reference};
use super::ir::{Branch, Definition, Kind, Origin, Rule, RuleId, Step, Term};
use crate::config::Issue;

pub const DECISIONS: &str = "decisions";
pub const GUIDANCES: &str = "guidances";

#[derive(Default)]
pub struct Names {
    ids: BTreeMap<Vec<String>, RuleId>,
    /// A package's path and the first name of one of its rules: what a bare name can refer to.
    declared: BTreeSet<Vec<String>>,
}

/// A rule as written, and the document it belongs to.
pub struct Head<'a> {
    pub origin: Origin,
    pub rule: RuleId,
    /// Where in that document it puts its value.
    pub keys: Vec<Segment<'a>>,
}

impl Names {
    pub fn get(&self, path: &[String]) -> Option<RuleId> {
        self.ids.get(path).copied()
    }

    pub fn is_declared(&self, path: &[String]) -> bool {
        self.declared.contains(path)
    }

    /// The last name of everything directly below `parent`.
    pub fn children<'a>(&'a self, parent: &[String]) -> impl Iterator<Item = &'a str> {
        let below =
            self.ids.range(parent.to_vec()..).take_while(move |(path, _)| path.starts_with(parent));
        below
            .filter(move |(path, _)| path.len() == parent.len() + 1)
            .map(move |(path, _)| path[parent.len()].as_str())
    }

    /// Adds an empty rule to `rules` for each document that `files` define.
    pub fn declare<'a>(
        files: &'a [File],
        rules: &mut Vec<Rule>,
        issues: &mut Vec<Issue>,
    ) -> (Self, Vec<Head<'a>>) {
        let mut names = Self::default();
        let written: Vec<_> = files
            .iter()
            .enumerate()
            .flat_map(|(at, file)| {
                (0..file.module.rules.len())
                    .map(move |rule| Written::new(files, Origin { file: at, rule }))
            })
            .collect();
        let keyed: BTreeSet<_> = written.iter().filter_map(Written::keyed_path).collect();

        let mut heads = Vec::new();
        for rule in &written {
            let file = &files[rule.origin.file];
            names.declared.insert(rule.path[..=file.package.len()].to_vec());
            let object = (1..=rule.path.len())
                .map(|length| &rule.path[..length])
                .find(|path| keyed.contains(path));
            let path = object.unwrap_or(&rule.path);
            let keys = &rule.segments[path.len()..];
            let kind = match rule.kind {
                Kind::Value | Kind::Set if !keys.is_empty() => Kind::Object,
                // A bundle may mix `decisions contains d` with `decisions[d]`.
                Kind::Set if object.is_some() && is_result(path) => Kind::Object,
                kind => kind,
            };
            match names.add(path, kind, rules) {
                Ok(id) => heads.push(Head { origin: rule.origin, rule: id, keys: keys.to_vec() }),
                Err(other) => issues.push(conflict(file, rule.origin, &rules[other])),
            }
        }
        (names, heads)
    }

    /// Fails with the rule that is in the way.
    fn add(
        &mut self,
        path: &[String],
        kind: Kind,
        rules: &mut Vec<Rule>,
    ) -> Result<RuleId, RuleId> {
        if let Some(id) = self.get(path) {
            return if rules[id].kind == kind { Ok(id) } else { Err(id) };
        }
        if let Some((name, parent)) = path.split_last() {
            let parent = self.add(parent, Kind::Package, rules)?;
            if !matches!(kind, Kind::Function { .. }) {
                let steps = vec![Step::Bind(0, Term::Rule(rules.len()))];
                let branches = vec![Branch {
                    steps,
                    keys: vec![Term::constant(name.as_str())],
                    value: Term::Var(0),
                }];
                rules[parent].definitions.push(Definition {
                    origin: None,
                    branches,
                    is_member: false,
                    is_default: false,
                });
            }
        }
        self.ids.insert(path.to_vec(), rules.len());
        rules.push(Rule { path: path.to_vec(), kind, definitions: Vec::new() });
        Ok(rules.len() - 1)
    }
}

fn is_result(path: &[String]) -> bool {
    matches!(path, [_, name] if name == DECISIONS || name == GUIDANCES)
}

struct Written<'a> {
    origin: Origin,
    /// The package, then the head.
    segments: Vec<Segment<'a>>,
    /// The segments up to the first computed one.
    path: Vec<String>,
    kind: Kind,
}

impl<'a> Written<'a> {
    fn new(files: &'a [File], origin: Origin) -> Self {
        let file = &files[origin.file];
        let function = |arity| if arity == 0 { Kind::Value } else { Kind::Function { arity } };
        let (head, kind) = match &file.module.rules[origin.rule] {
            ast::Rule::Default { refr, args, .. }
            | ast::Rule::Spec { head: RuleHead::Func { refr, args, .. }, .. } => {
                (refr, function(args.len()))
            }
            ast::Rule::Spec { head: RuleHead::Set { refr, .. }, .. } => (refr, Kind::Set),
            ast::Rule::Spec { head: RuleHead::Compr { refr, .. }, .. } => (refr, Kind::Value),
        };
        let (root, rest) = split_reference(head);
        let names = file.package.iter().map(String::as_str).chain([root.span().text()]);
        let segments: Vec<_> = names.map(Segment::Name).chain(rest).collect();
        let path = leading_names(&segments).map(str::to_owned).collect();
        Self { origin, segments, path, kind }
    }

    /// The object that this rule adds a key to, if it has to be built at run time.
    fn keyed_path(&self) -> Option<&[String]> {
        match self.path.get(..2) {
            Some(result) if is_result(result) && self.segments.len() > 2 => Some(result),
            _ => (self.segments.len() > self.path.len()).then_some(&self.path),
        }
    }
}

fn conflict(file: &File, origin: Origin, other: &Rule) -> Issue {
    let kind = match other.kind {
        Kind::Value => "a single value".to_owned(),
        Kind::Function { arity } => {
            format!("a function of {arity} argument{}", if arity == 1 { "" } else { "s" })
        }
        Kind::Set => "a set".to_owned(),
        Kind::Object => "an object".to_owned(),
        Kind::Package => "a package".to_owned(),
    };
    Issue::error(
        file.locate(file.rule_span(origin.rule)),
        format!("this rule conflicts with `{}`, which is already {kind}", other.name()),
        "give every definition of the rule the same form, or rename one",
    )
}
