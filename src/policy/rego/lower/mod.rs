//! Turns one rule's syntax tree into definitions: heads and statements here, expressions in
//! `terms`, and names in `references`.

mod references;
mod terms;

use std::collections::BTreeSet;

use regorus::unstable::{self as ast, AssignOp, Expr, Literal, LiteralStmt, Query, RuleHead, Span};

use super::file::{File, Segment, is_test_file};
use super::ir::{Branch, Callee, Collect, Definition, Kind, Rule, Step, Term, Var};
use super::names::{Head, Names};
use super::order::order;
use crate::config::{Issue, closest};

pub struct Context<'a> {
    pub file: &'a File,
    pub names: &'a Names,
    pub rules: &'a [Rule],
    /// Packages with a file that did not parse. A name missing from one is not reported.
    pub incomplete: &'a BTreeSet<String>,
}

/// A rule with several bodies gives one definition for each.
pub fn lower(context: &Context, head: &Head, issues: &mut Vec<Issue>) -> Vec<Definition> {
    let (parameters, value, bodies, is_member, is_default) = match &context.file.module.rules
        [head.origin.rule]
    {
        ast::Rule::Default { args, value, .. } => (&args[..], Some(value), &[][..], false, true),
        ast::Rule::Spec { head, bodies, .. } => match head {
            RuleHead::Compr { assign, .. } => {
                (&[][..], assign.as_ref().map(|a| &a.value), &bodies[..], false, false)
            }
            RuleHead::Func { args, assign, .. } => {
                (&args[..], assign.as_ref().map(|a| &a.value), &bodies[..], false, false)
            }
            RuleHead::Set { key, .. } => (&[][..], key.as_ref(), &bodies[..], true, false),
        },
    };
    let mut branch = |query: Option<&Query>, value: Option<&ast::ExprRef>| {
        let lowering = Lowering::new(context, issues);
        lowering.branch(parameters, query, &head.keys, value.map(AsRef::as_ref))
    };
    let mut chains = Vec::new();
    for chain in bodies.chunk_by(|_, next| next.is_else) {
        let branches = chain.iter().map(|body| {
            let value =
                if body.is_else { body.assign.as_ref().map(|assign| &assign.value) } else { value };
            branch(Some(&body.query), value)
        });
        chains.push(branches.collect::<Vec<_>>());
    }
    if bodies.is_empty() {
        chains.push(vec![branch(None, value)]);
    }
    let is_mixed_in =
        is_member && head.keys.is_empty() && context.rules[head.rule].kind == Kind::Object;
    let definition = |chain: Vec<Option<Branch>>| {
        let mut branches = chain.into_iter().collect::<Option<Vec<_>>>().unwrap_or_default();
        for branch in branches.iter_mut().filter(|_| is_mixed_in) {
            branch.keys.push(std::mem::replace(&mut branch.value, Term::constant(true)));
        }
        Definition {
            origin: Some(head.origin),
            branches,
            is_member: is_member && !is_mixed_in,
            is_default,
        }
    };
    chains.into_iter().map(definition).collect()
}

/// The state of lowering one branch.
struct Lowering<'a> {
    context: &'a Context<'a>,
    issues: &'a mut Vec<Issue>,
    failed: bool,
    /// Where each variable first appears; None for those made up here.
    variables: Vec<Option<Span>>,
    /// Variables declared by `:=`, `some` or a parameter, innermost last.
    declared: Vec<Var>,
    /// Where the current body's own start in `declared`.
    body_start: usize,
    /// Variables that were used without being declared. They belong to the whole rule.
    undeclared: Vec<Var>,
}

impl<'a> Lowering<'a> {
    fn new(context: &'a Context<'a>, issues: &'a mut Vec<Issue>) -> Self {
        let (variables, declared, undeclared) = Default::default();
        Self { context, issues, failed: false, variables, declared, body_start: 0, undeclared }
    }

    fn branch(
        mut self,
        parameters: &[ast::ExprRef],
        query: Option<&Query>,
        keys: &[Segment],
        value: Option<&Expr>,
    ) -> Option<Branch> {
        self.variables.resize(parameters.len(), None);
        let mut steps = Vec::new();
        for (at, parameter) in parameters.iter().enumerate() {
            steps.push(Step::Unify([self.pattern(parameter, true), Term::Var(at)]));
        }
        self.statements(query.map_or(&[], |query| &query.stmts), &mut steps);
        let keys: Vec<_> = keys.iter().map(|key| self.segment(*key)).collect();
        let keys = keys.into_iter().map(|key| self.hoist(key, &mut steps)).collect();
        let value = value.map_or(Term::constant(true), |value| self.term(value));
        let value = self.hoist(value, &mut steps);
        let mut branch = Branch { steps, keys, value };
        if !self.failed
            && let Err(unbound) = order(&mut branch, parameters.len(), self.variables.len())
        {
            self.report_unsafe(&unbound);
        }
        (!self.failed).then_some(branch)
    }

    fn report_unsafe(&mut self, unbound: &[Var]) {
        self.failed = true;
        let Context { file, names, incomplete, .. } = self.context;
        // A declared variable is usually unbound only because an undeclared one is.
        let named =
            || unbound.iter().filter_map(|var| Some((var, self.variables.get(*var)?.as_ref()?)));
        let culprit =
            named().find(|(var, _)| self.undeclared.contains(var)).or_else(|| named().next());
        let Some((_, span)) =
            culprit.filter(|_| !incomplete.contains(&File::package_of(&file.bundle)))
        else {
            return;
        };
        let name = span.text();
        let variables = self.variables.iter().flatten().map(Span::text);
        let known = variables
            .chain(names.children(&file.package))
            .chain(["input"])
            .filter(|other| *other != name);
        let fix = if names.get(&[name.to_owned()]).is_some() {
            format!("add `import data.{name}`")
        } else if let Some(near) = closest(name, known).filter(|_| name.len() > 2) {
            format!("did you mean `{near}`?")
        } else {
            "give it a value with `:=` or `some ... in`, outside any `not`".to_owned()
        };
        self.issues.push(Issue::error(
            file.locate(span),
            format!("variable `{name}` is unsafe: nothing gives it a value"),
            fix,
        ));
    }

    /// Lowers a nested body, whose declarations end with it.
    fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer_start = std::mem::replace(&mut self.body_start, self.declared.len());
        let result = lower(self);
        self.declared.truncate(self.body_start);
        self.body_start = outer_start;
        result
    }

    fn statements(&mut self, statements: &[LiteralStmt], steps: &mut Vec<Step>) {
        for statement in statements {
            if is_test_file(&self.context.file.path) {
                steps.push(Step::Line(statement.span.line));
            }
            if statement.with_mods.is_empty() {
                self.literal(&statement.literal, steps);
            } else {
                let mocks =
                    statement.with_mods.iter().filter_map(|with| self.mock(with, steps)).collect();
                let mut inner = Vec::new();
                self.literal(&statement.literal, &mut inner);
                steps.push(Step::With(mocks, inner));
            }
        }
    }

    fn literal(&mut self, literal: &Literal, steps: &mut Vec<Step>) {
        match literal {
            Literal::SomeVars { vars, .. } => vars.iter().for_each(|name| _ = self.declare(name)),
            Literal::SomeIn { key: key_pattern, value: value_pattern, collection, .. } => {
                let (of, key, value) = (self.term(collection), self.fresh(None), self.fresh(None));
                steps.push(Step::Each { key, value, of });
                if let Some(pattern) = key_pattern {
                    steps.push(Step::Unify([self.pattern(pattern, false), Term::Var(key)]));
                }
                steps.push(Step::Unify([self.pattern(value_pattern, false), Term::Var(value)]));
            }
            Literal::Every { key, value, domain, query, .. } => {
                let of = self.term(domain);
                steps.push(self.nested(|this| {
                    let key =
                        if let Some(key) = key { this.declare(key) } else { this.fresh(None) };
                    let (value, mut steps) = (this.declare(value), Vec::new());
                    this.statements(&query.stmts, &mut steps);
                    Step::Every { key, value, of, steps }
                }));
            }
            Literal::Expr { expr, .. } => steps.push(self.condition(expr)),
            Literal::NotExpr { expr, .. }
                if self.context.file.module.negates_whole_expressions() =>
            {
                // regorus reads a body of one expression as a set.
                let expr = if let Expr::Set { items, .. } = expr.as_ref()
                    && let [only] = &items[..]
                {
                    only
                } else {
                    expr
                };
                let steps_inside = vec![self.nested(|this| this.condition(expr))];
                let holds =
                    Collect { into_set: true, steps: steps_inside, item: Term::constant(true) };
                steps.push(Step::Not(Term::Collect(Box::new(holds)).index(Term::constant(true))));
            }
            Literal::NotExpr { expr, .. } => {
                let negated = self.negation(expr, steps);
                steps.push(Step::Not(negated));
            }
        }
    }

    fn condition(&mut self, expr: &Expr) -> Step {
        match expr {
            Expr::AssignExpr { op, lhs, rhs, .. } => {
                let value = self.term(rhs);
                Step::Unify([
                    if *op == AssignOp::ColEq { self.pattern(lhs, false) } else { self.term(lhs) },
                    value,
                ])
            }
            Expr::Call { fcn, params, .. } => match self.call(fcn, params, true) {
                (call, Some(output)) => Step::Unify([output, call]),
                (call, None) => Step::Test(call),
            },
            _ => Step::Test(self.term(expr)),
        }
    }

    /// OPA evaluates operands before the `not`, so `not f(input.missing)` fails. Only a reference
    /// that stands alone, or as one side of an equality, may be undefined inside it.
    fn negation(&mut self, expr: &Expr, steps: &mut Vec<Step>) -> Term {
        match self.condition(expr) {
            Step::Unify([output, mut call]) if matches!(expr, Expr::Call { .. }) => {
                self.hoist_parts(&mut call, steps);
                Term::builtin("equal", [self.hoist_operand(output, steps), call])
            }
            Step::Unify(sides) => {
                Term::builtin("equal", sides.map(|side| self.hoist_all_but_reference(side, steps)))
            }
            Step::Test(Term::Call(Callee::Builtin("equal"), sides)) => {
                let sides: Vec<_> = sides
                    .into_iter()
                    .map(|side| self.hoist_all_but_reference(side, steps))
                    .collect();
                Term::builtin("equal", sides)
            }
            Step::Test(mut call @ Term::Call(..)) => {
                self.hoist_parts(&mut call, steps);
                call
            }
            other => self.hoist_all_but_reference(other.terms()[0].clone(), steps),
        }
    }

    fn hoist_parts(&mut self, term: &mut Term, steps: &mut Vec<Step>) {
        for part in term.parts_mut() {
            *part = self.hoist_operand(std::mem::replace(part, Term::Input), steps);
        }
    }

    fn hoist_all_but_reference(&mut self, term: Term, steps: &mut Vec<Step>) -> Term {
        match term {
            Term::Index(pair) => {
                let [base, key] = *pair;
                self.hoist_all_but_reference(base, steps).index(self.hoist_operand(key, steps))
            }
            Term::Rule(_) | Term::Input => term,
            _ => self.hoist_operand(term, steps),
        }
    }

    /// An operand of a negation may loop only inside a call: `not f(xs[_])` is unsafe.
    fn hoist_operand(&mut self, term: Term, steps: &mut Vec<Step>) -> Term {
        let mut has_call = false;
        term.visit(&mut |part| has_call |= matches!(part, Term::Call(..)));
        if has_call || matches!(term, Term::Const(_) | Term::Var(_)) {
            return self.hoist(term, steps);
        }
        let var = self.fresh(None);
        steps.push(Step::Bind(var, term));
        Term::Var(var)
    }

    /// Evaluates the term in a step of its own, and returns what stands for it.
    fn hoist(&mut self, term: Term, steps: &mut Vec<Step>) -> Term {
        if matches!(term, Term::Const(_) | Term::Var(_)) {
            return term;
        }
        let var = self.fresh(None);
        steps.push(Step::Unify([Term::Var(var), term]));
        Term::Var(var)
    }

    fn fresh(&mut self, name: Option<&Span>) -> Var {
        self.variables.push(name.cloned());
        self.variables.len() - 1
    }

    fn find(&self, among: &[Var], name: &str) -> Option<Var> {
        let is_named =
            |var: &Var| self.variables[*var].as_ref().is_some_and(|span| span.text() == name);
        among.iter().rev().copied().find(is_named).filter(|_| name != "_")
    }

    fn declare(&mut self, name: &Span) -> Var {
        if self.find(&self.declared[self.body_start..], name.text()).is_some() {
            let message = format!("variable `{}` is declared twice", name.text());
            self.refuse(name, message, "compare with `==`, or use another name");
        }
        let var = self.fresh(Some(name));
        self.declared.push(var);
        var
    }

    fn refuse(&mut self, at: &Span, message: impl Into<String>, fix: impl Into<String>) -> Term {
        self.failed = true;
        self.issues.push(Issue::error(self.context.file.locate(at), message, fix));
        Term::Data
    }
}
