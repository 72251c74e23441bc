//! The rules of a set of files, and which of them use which.

use std::collections::BTreeSet;

use super::file::File;
use super::ir::{Branch, Kind, Origin, Rule, RuleId};
use super::lower::{Context, lower};
use super::names::Names;
use crate::config::{Issue, Location, SourceFile};

/// How deep regorus's machine lets rules and functions call each other.
pub const MAX_DEPTH: usize = 17;

pub struct RuleSet {
    /// Those that parsed, sorted by path.
    pub files: Vec<File>,
    pub rules: Vec<Rule>,
    pub issues: Vec<Issue>,
    names: Names,
    /// For each rule, the rules it names.
    uses: Vec<BTreeSet<RuleId>>,
}

#[derive(Clone, Copy)]
enum Visit {
    Pending,
    Open,
    Done { depth: usize },
}

impl RuleSet {
    pub fn read<'a>(sources: impl IntoIterator<Item = &'a SourceFile>) -> Self {
        let (mut files, mut issues, mut incomplete) = (Vec::new(), Vec::new(), BTreeSet::new());
        for source in sources {
            match File::parse(source) {
                Ok(file) => files.push(file),
                Err(issue) => {
                    issues.push(issue);
                    incomplete.extend(File::bundle_of(&source.path).map(File::package_of));
                }
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));

        let mut rules = Vec::new();
        let (names, heads) = Names::declare(&files, &mut rules, &mut issues);
        for head in &heads {
            let context = Context {
                file: &files[head.origin.file],
                names: &names,
                rules: &rules,
                incomplete: &incomplete,
            };
            let definitions = lower(&context, head, &mut issues);
            rules[head.rule].definitions.extend(definitions);
        }
        let uses =
            rules.iter().map(|rule| rule.branches().flat_map(Branch::uses).collect()).collect();
        let mut set = Self { files, rules, issues, names, uses };
        set.check_defaults();
        let mut visits = vec![Visit::Pending; set.rules.len()];
        for rule in 0..set.rules.len() {
            if set.origin(rule).is_some() {
                set.check_depth(rule, &mut Vec::new(), &mut visits);
            }
        }
        set
    }

    /// The rule `name` of a bundle's own package.
    pub fn of_bundle(&self, bundle: &str, name: &str) -> Option<RuleId> {
        self.names.get(&[File::package_of(bundle), name.to_owned()])
    }

    /// Where the rule is first defined, preferring a definition that is not its default.
    pub fn origin(&self, rule: RuleId) -> Option<Origin> {
        self.rules[rule].definitions.iter().min_by_key(|definition| definition.is_default)?.origin
    }

    pub fn locate(&self, origin: Origin) -> Location {
        let file = &self.files[origin.file];
        file.locate(file.rule_span(origin.rule))
    }

    /// Every rule that the branches need, directly or not.
    pub fn reach<'a>(&self, branches: impl IntoIterator<Item = &'a Branch>) -> BTreeSet<RuleId> {
        let mut pending: Vec<_> = branches.into_iter().flat_map(Branch::uses).collect();
        let mut reached = BTreeSet::new();
        while let Some(rule) = pending.pop() {
            if reached.insert(rule) {
                pending.extend(&self.uses[rule]);
            }
        }
        reached
    }

    fn check_defaults(&mut self) {
        for rule in &self.rules {
            let defaults = rule.definitions.iter().filter(|definition| definition.is_default);
            let (allowed, problem) = match rule.kind {
                Kind::Object => (0, "has computed keys, so no part of it can have a default"),
                _ => (1, "has a second default"),
            };
            for origin in defaults.skip(allowed).filter_map(|definition| definition.origin) {
                let message = format!("`{}` {problem}", rule.name());
                self.issues.push(Issue::error(self.locate(origin), message, "remove this default"));
            }
        }
    }

    /// Reports recursion and chains that are too long. Returns the length of the longest below `rule`.
    fn check_depth(
        &mut self,
        rule: RuleId,
        chain: &mut Vec<RuleId>,
        visits: &mut [Visit],
    ) -> usize {
        match visits[rule] {
            Visit::Done { depth } => return depth,
            Visit::Open => {
                let cycle = &chain[chain.iter().position(|open| *open == rule).unwrap_or(0)..];
                let names: Vec<_> =
                    cycle.iter().chain([&rule]).map(|id| self.rules[*id].name()).collect();
                let fix =
                    "Rego has no recursion: loop with a comprehension, `walk` or `graph.reachable`";
                self.refuse(
                    cycle,
                    &format!("a rule depends on itself: {}", names.join(" -> ")),
                    fix,
                );
                return 0;
            }
            // The chain above is already too long, and is reported on the way back.
            Visit::Pending if chain.len() > MAX_DEPTH => return 0,
            Visit::Pending => visits[rule] = Visit::Open,
        }
        chain.push(rule);
        let below = self.uses[rule]
            .clone()
            .into_iter()
            .map(|used| self.check_depth(used, chain, visits))
            .max();
        let mut depth = 1 + below.unwrap_or(0);
        if depth > MAX_DEPTH {
            let message = format!(
                "`{}` starts a chain of more than {MAX_DEPTH} rules and functions",
                self.rules[rule].name()
            );
            chain.reverse();
            self.refuse(chain, &message, "fold some of them into the rules that use them");
            chain.reverse();
            depth = 0;
        }
        chain.pop();
        visits[rule] = Visit::Done { depth };
        depth
    }

    /// Reports at the first of `rules` that is written in a file.
    fn refuse(&mut self, rules: &[RuleId], message: &str, fix: &str) {
        if let Some(origin) = rules.iter().find_map(|rule| self.origin(*rule)) {
            self.issues.push(Issue::error(self.locate(origin), message, fix));
        }
    }
}
