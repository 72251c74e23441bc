//! Lowers expressions. Literals with nothing computed in them become constants.

use std::collections::{BTreeMap, BTreeSet};

use regorus::Value;
use regorus::unstable::{ArithOp, BinOp, BoolOp, Expr, ExprRef, Query, Span};

use super::Lowering;
use crate::policy::rego::file::Segment;
use crate::policy::rego::ir::{Collect, Term};

impl Lowering<'_> {
    pub(super) fn term(&mut self, expr: &Expr) -> Term {
        match expr {
            Expr::String { value, .. }
            | Expr::RawString { value, .. }
            | Expr::Number { value, .. }
            | Expr::Bool { value, .. }
            | Expr::Null { value, .. } => Term::Const(value.clone()),
            Expr::Var { .. } | Expr::RefDot { .. } | Expr::RefBrack { .. } => self.reference(expr),
            Expr::Array { items, .. } => fold(Term::Array(self.terms(items))),
            Expr::Set { items, .. } => fold(Term::Set(self.terms(items))),
            Expr::Object { fields, .. } => fold(Term::Object(
                fields.iter().map(|(_, key, value)| [self.term(key), self.term(value)]).collect(),
            )),
            Expr::ArrayCompr { term, query, .. } => {
                self.collect(false, query, |this| this.term(term))
            }
            Expr::SetCompr { term, query, .. } => self.collect(true, query, |this| this.term(term)),
            Expr::ObjectCompr { key, value, query, span, .. } => {
                let entry = |this: &mut Self| {
                    Term::Array(vec![this.term(key), this.term(value), Term::constant(false)])
                };
                let name = format!("the comprehension at {}:{}", self.context.file.path, span.line);
                Term::builtin(
                    "internal.object",
                    [self.collect(false, query, entry), Term::constant(name)],
                )
            }
            Expr::Call { fcn, params, .. } => self.call(fcn, params, false).0,
            Expr::UnaryExpr { expr, span, .. } if is_misread_minus(span, expr) => self.refuse(
                span,
                "it is unclear how much this minus sign applies to",
                "put it in brackets, as in `(-x) + 1`",
            ),
            Expr::UnaryExpr { expr, .. } => {
                Term::builtin("minus", [Term::constant(0_u64), self.term(expr)])
            }
            Expr::BinExpr { op, lhs, rhs, .. } => {
                let name = if *op == BinOp::Union { "or" } else { "and" };
                Term::builtin(name, [self.term(lhs), self.term(rhs)])
            }
            Expr::BoolExpr { op, lhs, rhs, .. } => {
                Term::builtin(comparison(op), [self.term(lhs), self.term(rhs)])
            }
            Expr::ArithExpr { op, lhs, rhs, .. } => {
                Term::builtin(arithmetic(op), [self.term(lhs), self.term(rhs)])
            }
            Expr::Membership { key: None, value, collection, .. } => {
                Term::builtin("internal.member_2", [self.term(value), self.term(collection)])
            }
            Expr::Membership { key: Some(key), value, collection, .. } => Term::builtin(
                "internal.member_3",
                [self.term(key), self.term(value), self.term(collection)],
            ),
            Expr::AssignExpr { span, .. } => {
                self.refuse(span, "an assignment has no value", "put it on a line of its own")
            }
        }
    }

    pub(super) fn terms(&mut self, exprs: &[ExprRef]) -> Vec<Term> {
        exprs.iter().map(|expr| self.term(expr)).collect()
    }

    pub(super) fn segment(&mut self, segment: Segment) -> Term {
        match segment {
            Segment::Name(name) => Term::constant(name),
            Segment::Computed(expr) => self.term(expr),
        }
    }

    /// Lowers a term that declares its variables. Parameters may repeat one, as in `same(x, x)`.
    pub(super) fn pattern(&mut self, expr: &Expr, may_repeat: bool) -> Term {
        match expr {
            Expr::Var { span, .. } => {
                let repeated = self.find(&self.declared, span.text()).filter(|_| may_repeat);
                Term::Var(repeated.unwrap_or_else(|| self.declare(span)))
            }
            Expr::Array { items, .. } => {
                Term::Array(items.iter().map(|item| self.pattern(item, may_repeat)).collect())
            }
            Expr::Object { fields, .. } => Term::Object(
                fields
                    .iter()
                    .map(|(_, key, value)| [self.term(key), self.pattern(value, may_repeat)])
                    .collect(),
            ),
            _ => self.term(expr),
        }
    }

    fn collect(
        &mut self,
        into_set: bool,
        query: &Query,
        item: impl FnOnce(&mut Self) -> Term,
    ) -> Term {
        self.nested(|this| {
            let mut steps = Vec::new();
            this.statements(&query.stmts, &mut steps);
            let item = item(this);
            let item = this.hoist(item, &mut steps);
            Term::Collect(Box::new(Collect { into_set, steps, item }))
        })
    }
}

/// regorus reads `-x + 1` as `-(x + 1)`.
fn is_misread_minus(minus: &Span, operand: &Expr) -> bool {
    let between = minus
        .text()
        .get(..operand.span().start.saturating_sub(minus.start) as usize)
        .unwrap_or_default();
    let is_infix = matches!(
        operand,
        Expr::ArithExpr { .. }
            | Expr::BinExpr { .. }
            | Expr::BoolExpr { .. }
            | Expr::Membership { .. }
    );
    is_infix && !between.contains('(')
}

fn fold(term: Term) -> Term {
    let Some(values) =
        term.parts().iter().map(|part| part.as_const().cloned()).collect::<Option<Vec<_>>>()
    else {
        return term;
    };
    Term::Const(match term {
        Term::Set(_) => Value::from(BTreeSet::from_iter(values)),
        Term::Object(_) => Value::from(BTreeMap::from_iter(
            values.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())),
        )),
        _ => Value::from(values),
    })
}

fn comparison(op: &BoolOp) -> &'static str {
    match op {
        BoolOp::Eq => "equal",
        BoolOp::Ne => "neq",
        BoolOp::Lt => "lt",
        BoolOp::Le => "lte",
        BoolOp::Gt => "gt",
        BoolOp::Ge => "gte",
    }
}

fn arithmetic(op: &ArithOp) -> &'static str {
    match op {
        ArithOp::Add => "plus",
        ArithOp::Sub => "minus",
        ArithOp::Mul => "mul",
        ArithOp::Div => "div",
        ArithOp::Mod => "rem",
    }
}
