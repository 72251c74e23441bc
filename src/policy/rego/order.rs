//! Puts a body's steps in an order in which every variable is bound before it is read.
//!
//! Iteration that Rego leaves implicit (`xs[_]`) and destructuring become steps of their own.

use super::ir::{Branch, Replacement, Step, Term, Var};

/// The variables that nothing binds.
pub type Unsafe = Vec<Var>;

/// Orders a branch that has `parameters` parameters and `variables` variables in all.
pub fn order(branch: &mut Branch, parameters: usize, variables: usize) -> Result<(), Unsafe> {
    let mut state = vec![State::Elsewhere; variables];
    state[..parameters].fill(State::Bound);
    let results: Vec<_> = branch.keys.iter().chain([&branch.value]).collect();
    Scope { state }.body(&mut branch.steps, &results)
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Not of this body or one around it, so a comprehension may bind it for itself.
    Elsewhere,
    Unbound,
    Bound,
}

enum Stuck {
    /// Another step may yet bind these.
    Waiting(Unsafe),
    Never(Unsafe),
}

#[derive(Clone)]
struct Scope {
    state: Vec<State>,
}

impl Scope {
    fn body(mut self, steps: &mut Vec<Step>, results: &[&Term]) -> Result<(), Unsafe> {
        self.claim_steps(steps);
        results.iter().for_each(|term| self.claim(term));
        let mut ordered = Vec::with_capacity(steps.len());
        self.steps(std::mem::take(steps), &mut ordered)
            .map_err(|(Stuck::Waiting(vars) | Stuck::Never(vars))| vars)?;
        *steps = ordered;
        let unbound = self.unbound(results.iter().copied());
        if unbound.is_empty() { Ok(()) } else { Err(unbound) }
    }

    fn claim_steps(&mut self, steps: &[Step]) {
        for step in steps {
            step.terms().iter().for_each(|term| self.claim(term));
            if let Step::With(_, inner) = step {
                self.claim_steps(inner);
            }
        }
    }

    fn claim(&mut self, term: &Term) {
        match term {
            Term::Var(var) if self.state[*var] == State::Elsewhere => {
                self.state[*var] = State::Unbound
            }
            _ => term.parts().iter().for_each(|part| self.claim(part)),
        }
    }

    fn steps(&mut self, mut pending: Vec<Step>, out: &mut Vec<Step>) -> Result<(), Stuck> {
        while !pending.is_empty() {
            let (count, mut waiting_for) = (pending.len(), Vec::new());
            for step in std::mem::take(&mut pending) {
                let (before, length) = (self.clone(), out.len());
                match self.step(step.clone(), out) {
                    Ok(()) => {}
                    Err(Stuck::Waiting(vars)) => {
                        *self = before;
                        out.truncate(length);
                        waiting_for.extend(vars);
                        pending.push(step);
                    }
                    Err(never) => return Err(never),
                }
            }
            if pending.len() == count {
                return Err(Stuck::Waiting(waiting_for));
            }
        }
        Ok(())
    }

    fn step(&mut self, mut step: Step, out: &mut Vec<Step>) -> Result<(), Stuck> {
        // Neither a negation nor its operands loop.
        let mut progress = !matches!(step, Step::Not(_) | Step::Bind(..));
        while std::mem::take(&mut progress) {
            for term in step.terms_mut() {
                progress |= self.iterate(term, out)?;
            }
        }
        if let Step::Unify([left, right]) = step {
            return self.unify(left, right, out);
        }
        step.terms_mut().iter_mut().try_for_each(|term| self.finish(term))?;
        match &mut step {
            Step::Bind(var, _) => self.bind([*var]),
            Step::Each { key, value, .. } => self.bind([*key, *value]),
            Step::Every { key, value, steps, .. } => {
                let mut unbound = Vec::new();
                steps
                    .iter()
                    .for_each(|step| step.visit(&mut |term| self.note_unbound(term, &mut unbound)));
                wait_for(unbound)?;
                let mut inner = self.clone();
                inner.bind([*key, *value]);
                inner.body(steps, &[]).map_err(Stuck::Never)?;
            }
            Step::With(mocks, steps) => {
                for mock in mocks {
                    if let Replacement::Value(var) = mock.replacement {
                        self.finish(&mut Term::Var(var))?;
                    }
                }
                self.steps(std::mem::take(steps), steps)?;
            }
            _ => {}
        }
        out.push(step);
        Ok(())
    }

    /// Turns each `known[pattern]` into a loop. True if there was one.
    fn iterate(&mut self, term: &mut Term, out: &mut Vec<Step>) -> Result<bool, Stuck> {
        let mut found = false;
        for part in term.parts_mut() {
            found |= self.iterate(part, out)?;
        }
        let Term::Index(pair) = term else { return Ok(found) };
        if self.is_known(&pair[1]) || !self.is_pattern(&pair[1]) || !self.is_known(&pair[0]) {
            return Ok(found);
        }
        let [mut of, pattern] = (**pair).clone();
        self.finish(&mut of)?;
        let (key, value) = (self.fresh(), self.fresh());
        out.push(Step::Each { key, value, of });
        self.unify(pattern, Term::Var(key), out)?;
        *term = Term::Var(value);
        Ok(true)
    }

    fn unify(&mut self, mut left: Term, mut right: Term, out: &mut Vec<Step>) -> Result<(), Stuck> {
        match (self.is_known(&left), self.is_known(&right)) {
            (true, true) => {
                self.finish(&mut left)?;
                self.finish(&mut right)?;
                out.push(Step::Unify([left, right]));
                Ok(())
            }
            (false, true) if self.is_pattern(&left) => self.destructure(left, right, out),
            (true, false) if self.is_pattern(&right) => self.destructure(right, left, out),
            _ => match pair_up(&left, &right) {
                Some(pairs) => self.steps(pairs, out),
                None => Err(Stuck::Waiting(self.unbound([&right, &left]))),
            },
        }
    }

    fn destructure(
        &mut self,
        pattern: Term,
        mut value: Term,
        out: &mut Vec<Step>,
    ) -> Result<(), Stuck> {
        self.finish(&mut value)?;
        let (is_shape, fields): (_, Vec<_>) = match pattern {
            Term::Var(var) => {
                self.bind([var]);
                out.push(Step::Bind(var, value));
                return Ok(());
            }
            Term::Array(items) => (
                "is_array",
                items
                    .into_iter()
                    .enumerate()
                    .map(|(at, item)| [Term::constant(at), item])
                    .collect(),
            ),
            Term::Object(fields) => ("is_object", fields),
            other => return Err(Stuck::Waiting(self.unbound([&other]))),
        };
        let whole = self.fresh();
        out.push(Step::Bind(whole, value));
        out.push(Step::Test(Term::builtin(is_shape, [Term::Var(whole)])));
        out.push(Step::Unify([
            Term::builtin("count", [Term::Var(whole)]),
            Term::constant(fields.len()),
        ]));
        fields
            .into_iter()
            .try_for_each(|[key, item]| self.unify(item, Term::Var(whole).index(key), out))
    }

    /// Requires the term's variables to be bound, and orders the comprehensions in it.
    fn finish(&self, term: &mut Term) -> Result<(), Stuck> {
        wait_for(self.unbound([&*term]))?;
        self.order_comprehensions(term).map_err(Stuck::Never)
    }

    fn order_comprehensions(&self, term: &mut Term) -> Result<(), Unsafe> {
        match term {
            Term::Collect(collect) => self.clone().body(&mut collect.steps, &[&collect.item]),
            _ => term.parts_mut().iter_mut().try_for_each(|part| self.order_comprehensions(part)),
        }
    }

    fn is_known(&self, term: &Term) -> bool {
        self.unbound([term]).is_empty()
    }

    fn is_pattern(&self, term: &Term) -> bool {
        match term {
            Term::Var(_) => true,
            Term::Array(items) => items.iter().all(|item| self.is_pattern(item)),
            Term::Object(fields) => {
                fields.iter().all(|[key, item]| self.is_known(key) && self.is_pattern(item))
            }
            _ => self.is_known(term),
        }
    }

    fn unbound<'a>(&self, terms: impl IntoIterator<Item = &'a Term>) -> Unsafe {
        let mut unbound = Vec::new();
        terms
            .into_iter()
            .for_each(|term| term.visit(&mut |term| self.note_unbound(term, &mut unbound)));
        unbound
    }

    fn note_unbound(&self, term: &Term, unbound: &mut Unsafe) {
        if let Term::Var(var) = term
            && self.state[*var] == State::Unbound
        {
            unbound.push(*var);
        }
    }

    fn bind(&mut self, vars: impl IntoIterator<Item = Var>) {
        vars.into_iter().for_each(|var| self.state[var] = State::Bound);
    }

    fn fresh(&mut self) -> Var {
        self.state.push(State::Bound);
        self.state.len() - 1
    }
}

fn wait_for(unbound: Unsafe) -> Result<(), Stuck> {
    if unbound.is_empty() { Ok(()) } else { Err(Stuck::Waiting(unbound)) }
}

/// Splits `[a, 1] = [2, b]`, or the same of objects, into one step for each pair.
fn pair_up(left: &Term, right: &Term) -> Option<Vec<Step>> {
    let unify = |a: &Term, b: &Term| Step::Unify([a.clone(), b.clone()]);
    match (left, right) {
        (Term::Array(a), Term::Array(b)) if a.len() == b.len() => {
            Some(a.iter().zip(b).map(|(a, b)| unify(a, b)).collect())
        }
        (Term::Object(a), Term::Object(b)) if a.len() == b.len() => {
            let partner = |key| b.iter().find(|[other, _]| other.as_const() == Some(key));
            a.iter().map(|[key, item]| Some(unify(item, &partner(key.as_const()?)?[1]))).collect()
        }
        _ => None,
    }
}
