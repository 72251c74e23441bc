//! The form that rules take between the parser and the bytecode.

use regorus::Value;

/// A position in [`super::RuleSet::rules`].
pub type RuleId = usize;
/// A variable, numbered within its branch. A function's parameters come first.
pub type Var = usize;

#[derive(Debug, Clone)]
pub enum Term {
    Const(Value),
    Var(Var),
    Input,
    /// The part of `data` that no rule defines: empty, unless `with` fills it.
    Data,
    Rule(RuleId),
    Index(Box<[Term; 2]>),
    Array(Vec<Term>),
    Set(Vec<Term>),
    Object(Vec<[Term; 2]>),
    Call(Callee, Vec<Term>),
    Collect(Box<Collect>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Callee {
    /// Operators too, under the names OPA gives them.
    Builtin(&'static str),
    Function(RuleId),
}

/// An array or set comprehension.
#[derive(Debug, Clone)]
pub struct Collect {
    pub into_set: bool,
    pub steps: Vec<Step>,
    pub item: Term,
}

#[derive(Debug, Clone)]
pub enum Step {
    /// Holds unless the term is false or undefined.
    Test(Term),
    Not(Term),
    /// Once the steps are in order, both sides are known and this is a test of equality.
    Unify([Term; 2]),
    Bind(Var, Term),
    /// Runs the steps after it once for each entry.
    Each {
        key: Var,
        value: Var,
        of: Term,
    },
    Every {
        key: Var,
        value: Var,
        of: Term,
        steps: Vec<Step>,
    },
    With(Vec<Mock>, Vec<Step>),
    /// Does nothing. Marks where a statement of a test starts, to say which one failed.
    Line(u32),
}

#[derive(Debug, Clone)]
pub struct Mock {
    pub target: Target,
    /// The part of `input` or `data` to replace; empty for all of it.
    pub path: Vec<Value>,
    pub replacement: Replacement<Var>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Input,
    Data,
    Rule(RuleId),
    Call(Callee),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Replacement<V> {
    Value(V),
    Call(Callee),
}

/// A body and what it yields. `keys` and `value` are constants or variables.
#[derive(Debug, Clone)]
pub struct Branch {
    pub steps: Vec<Step>,
    pub keys: Vec<Term>,
    pub value: Term,
}

/// Which rule of which file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub file: usize,
    pub rule: usize,
}

#[derive(Debug, Clone)]
pub struct Definition {
    /// None for a package's entry for one of its rules.
    pub origin: Option<Origin>,
    /// The body, then each `else`. Empty if it has an error.
    pub branches: Vec<Branch>,
    /// Written with `contains`.
    pub is_member: bool,
    pub is_default: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Value,
    Function {
        arity: usize,
    },
    Set,
    /// An object built from keyed heads, such as `owner[path] := team`.
    Object,
    /// The object of everything below a path.
    Package,
}

/// Every definition of one path in `data`.
#[derive(Debug, Clone)]
pub struct Rule {
    pub path: Vec<String>,
    pub kind: Kind,
    pub definitions: Vec<Definition>,
}

impl Term {
    pub fn index(self, key: Term) -> Self {
        Self::Index(Box::new([self, key]))
    }

    pub fn builtin(name: &'static str, arguments: impl Into<Vec<Term>>) -> Self {
        Self::Call(Callee::Builtin(name), arguments.into())
    }

    pub fn constant(value: impl Into<Value>) -> Self {
        Self::Const(value.into())
    }

    pub fn as_const(&self) -> Option<&Value> {
        if let Self::Const(value) = self { Some(value) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Const(Value::String(text)) = self { Some(text) } else { None }
    }

    /// The terms directly inside this one. A comprehension has none: it is a scope of its own.
    pub fn parts(&self) -> &[Term] {
        match self {
            Self::Index(pair) => &pair[..],
            Self::Array(items) | Self::Set(items) | Self::Call(_, items) => items,
            Self::Object(fields) => fields.as_flattened(),
            _ => &[],
        }
    }

    pub fn parts_mut(&mut self) -> &mut [Term] {
        match self {
            Self::Index(pair) => &mut pair[..],
            Self::Array(items) | Self::Set(items) | Self::Call(_, items) => items,
            Self::Object(fields) => fields.as_flattened_mut(),
            _ => &mut [],
        }
    }

    /// Visits this term and every term inside it, comprehensions included.
    pub fn visit(&self, visitor: &mut impl FnMut(&Term)) {
        visitor(self);
        self.parts().iter().for_each(|part| part.visit(visitor));
        if let Self::Collect(collect) = self {
            collect.steps.iter().for_each(|step| step.visit(visitor));
            collect.item.visit(visitor);
        }
    }
}

impl Step {
    /// The terms that the step itself evaluates, leaving out those of nested steps.
    pub fn terms(&self) -> &[Term] {
        match self {
            Self::Test(term) | Self::Not(term) | Self::Bind(_, term) => std::slice::from_ref(term),
            Self::Each { of, .. } | Self::Every { of, .. } => std::slice::from_ref(of),
            Self::Unify(sides) => sides,
            Self::With(..) | Self::Line(_) => &[],
        }
    }

    pub fn terms_mut(&mut self) -> &mut [Term] {
        match self {
            Self::Test(term) | Self::Not(term) | Self::Bind(_, term) => std::slice::from_mut(term),
            Self::Each { of, .. } | Self::Every { of, .. } => std::slice::from_mut(of),
            Self::Unify(sides) => sides,
            Self::With(..) | Self::Line(_) => &mut [],
        }
    }

    /// Visits every term, at any depth. What a `with` names counts as a term.
    pub fn visit(&self, visitor: &mut impl FnMut(&Term)) {
        self.terms().iter().for_each(|term| term.visit(visitor));
        if let Self::With(mocks, _) = self {
            for mock in mocks {
                match mock.target {
                    Target::Rule(rule) => visitor(&Term::Rule(rule)),
                    Target::Call(callee) => visitor(&Term::Call(callee, Vec::new())),
                    Target::Input | Target::Data => {}
                }
                match mock.replacement {
                    Replacement::Value(var) => visitor(&Term::Var(var)),
                    Replacement::Call(callee) => visitor(&Term::Call(callee, Vec::new())),
                }
            }
        }
        if let Self::Every { steps, .. } | Self::With(_, steps) = self {
            steps.iter().for_each(|step| step.visit(visitor));
        }
    }
}

impl Branch {
    pub fn visit(&self, visitor: &mut impl FnMut(&Term)) {
        self.steps.iter().for_each(|step| step.visit(visitor));
    }

    /// The rules and functions that the branch names.
    pub fn uses(&self) -> Vec<RuleId> {
        let mut used = Vec::new();
        self.visit(&mut |term| {
            if let Term::Rule(rule) | Term::Call(Callee::Function(rule), _) = term {
                used.push(*rule);
            }
        });
        used
    }

    /// What a variable was bound to, through any chain of assignments.
    pub fn follow<'a>(&'a self, mut term: &'a Term) -> &'a Term {
        for step in self.steps.iter().rev() {
            if let (Step::Bind(bound, value), Term::Var(var)) = (step, term)
                && bound == var
            {
                term = value;
            }
        }
        term
    }
}

impl Rule {
    pub fn name(&self) -> String {
        if self.path.is_empty() { "data".to_owned() } else { self.path.join(".") }
    }

    pub fn branches(&self) -> impl Iterator<Item = &Branch> {
        self.definitions.iter().flat_map(|definition| &definition.branches)
    }
}
