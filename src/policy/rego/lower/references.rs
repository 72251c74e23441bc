//! Resolves names: variables, imports, rules, functions and the targets of `with`.

use regorus::Value;
use regorus::unstable::{Expr, ExprRef, Span, WithModifier};

use super::Lowering;
use crate::config::{Issue, closest};
use crate::policy::rego::file::{
    File, Segment, is_test_file, leading_names, split_reference, static_path,
};
use crate::policy::rego::ir::{Callee, Kind, Mock, Replacement, RuleId, Step, Target, Term};
use crate::policy::{builtins, lint};

/// What a name stands for, if it is not a variable.
enum Global {
    Input(Vec<String>),
    Data(Vec<String>),
}

impl Lowering<'_> {
    pub(super) fn reference(&mut self, expr: &Expr) -> Term {
        let (root, segments) = split_reference(expr);
        let names: Vec<_> = leading_names(&segments).collect();
        let (base, used) = match root {
            Expr::Var { span, .. } => match self.global(span.text(), &names) {
                Some(Global::Input(path)) => {
                    self.issues.extend(lint::input_field(&path, || self.context.file.locate(span)));
                    (index_by(Term::Input, &path), names.len())
                }
                Some(Global::Data(path)) => (self.document(&path, span), names.len()),
                None => (self.variable(span), 0),
            },
            _ => (self.term(root), 0),
        };
        segments[used..]
            .iter()
            .fold(base, |base, segment: &Segment| base.index(self.segment(*segment)))
    }

    fn variable(&mut self, name: &Span) -> Term {
        let known = self
            .find(&self.declared, name.text())
            .or_else(|| self.find(&self.undeclared, name.text()));
        Term::Var(known.unwrap_or_else(|| {
            let var = self.fresh(Some(name));
            self.undeclared.push(var);
            var
        }))
    }

    fn global(&self, root: &str, rest: &[&str]) -> Option<Global> {
        if self.find(&self.declared, root).is_some() {
            return None;
        }
        let file = self.context.file;
        let mut imports = file
            .module
            .imports
            .iter()
            .filter(|import| matches!(import.path[0].as_str(), "data" | "input"));
        let imported =
            imports.find(|import| import.alias == root).map(|import| import.path.clone());
        let own = || {
            let path = [&["data".to_owned()], &file.package[..], &[root.to_owned()]].concat();
            self.context.names.is_declared(&path[1..]).then_some(path)
        };
        let mut path = if matches!(root, "data" | "input") {
            vec![root.to_owned()]
        } else {
            imported.or_else(own)?
        };
        path.extend(rest.iter().map(|name| (*name).to_owned()));
        Some(if path.remove(0) == "input" { Global::Input(path) } else { Global::Data(path) })
    }

    /// The rule or package that `path` is in, and how many of its names lead there.
    fn enclosing(&self, path: &[String]) -> Option<(RuleId, usize)> {
        (0..=path.len())
            .rev()
            .find_map(|length| Some((self.context.names.get(&path[..length])?, length)))
    }

    fn document(&mut self, path: &[String], at: &Span) -> Term {
        let Some((id, length)) = self.enclosing(path) else { return index_by(Term::Data, path) };
        let rule = &self.context.rules[id];
        match rule.kind {
            Kind::Function { .. } => self.refuse(
                at,
                format!("`{}` is a function", rule.name()),
                "call it with its arguments",
            ),
            Kind::Package if length < path.len() && !self.is_below_own_rule(&rule.path) => {
                if !self.is_incomplete(path) && !is_test_file(&self.context.file.path) {
                    let fix = match closest(&path[length], self.context.names.children(&rule.path))
                    {
                        Some(near) => format!("did you mean `{near}`?"),
                        None => "define it as a rule; policies are given no other data".to_owned(),
                    };
                    let message = format!(
                        "no rule defines `data.{}`, so it is undefined",
                        path[..=length].join(".")
                    );
                    self.issues.push(Issue::warning(self.context.file.locate(at), message, fix));
                }
                index_by(Term::Data, path)
            }
            _ => index_by(Term::Rule(id), &path[length..]),
        }
    }

    /// True of `a` in a package with the rule `a.b := 1`: an object, not a package of files.
    fn is_below_own_rule(&self, path: &[String]) -> bool {
        (1..=path.len()).any(|length| self.context.names.is_declared(&path[..length]))
    }

    /// Whether a missing name may be in a file that did not parse. If so, this rule fails with it.
    fn is_incomplete(&mut self, path: &[String]) -> bool {
        let is_incomplete =
            path.first().is_some_and(|package| self.context.incomplete.contains(package));
        self.failed |= is_incomplete;
        is_incomplete
    }

    fn global_at(&self, path: &[String]) -> Option<Global> {
        self.global(path.first()?, &path[1..].iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// The function or builtin of that name, and its number of arguments.
    fn callee(&self, path: &[String]) -> Option<(Callee, usize)> {
        if let Some(Global::Data(path)) = self.global_at(path)
            && let Some(id) = self.context.names.get(&path)
            && let Kind::Function { arity } = self.context.rules[id].kind
        {
            return Some((Callee::Function(id), arity));
        }
        builtins::find(&path.join("."))
            .map(|(name, (_, arity))| (Callee::Builtin(name), usize::from(arity)))
    }

    /// Lowers a call. As a statement it may have one more argument, for its result: `walk(x, [path, value])`.
    pub(super) fn call(
        &mut self,
        function: &Expr,
        arguments: &[ExprRef],
        is_statement: bool,
    ) -> (Term, Option<Term>) {
        let (path, at) =
            (static_path(function).unwrap_or_default(), split_reference(function).0.span());
        let Some((callee, arity)) = self.callee(&path) else {
            return (self.other_call(function, &path, arguments), None);
        };
        let mut arguments = self.terms(arguments);
        let output =
            if is_statement && arguments.len() == arity + 1 { arguments.pop() } else { None };
        if arguments.len() != arity {
            let message = format!("`{}` is given {} arguments", path.join("."), arguments.len());
            return (self.refuse(at, message, format!("give it {arity}")), None);
        }
        if let Callee::Builtin(name) = callee
            && let Err((message, fix)) = builtins::check_literals(name, &arguments)
        {
            return (self.refuse(at, message, fix), None);
        }
        let call = Term::Call(callee, arguments);
        // `walk` has many results, and the builtin returns them as one array.
        (
            if callee == Callee::Builtin("walk") {
                call.index(Term::Var(self.fresh(None)))
            } else {
                call
            },
            output,
        )
    }

    fn other_call(&mut self, function: &Expr, path: &[String], arguments: &[ExprRef]) -> Term {
        let (name, file, names) = (path.join("."), self.context.file, self.context.names);
        let full_path = match self.global_at(path) {
            Some(Global::Data(full)) if arguments.is_empty() && names.get(&full).is_some() => {
                return self.reference(function);
            }
            Some(Global::Data(full)) => full,
            _ if name == "print" => return Term::constant(true),
            _ => vec![File::package_of(&file.bundle)],
        };
        let at = split_reference(function).0.span();
        if let Some((message, fix)) = builtins::refusal(&name) {
            return self.refuse(at, message, fix);
        }
        if self.is_incomplete(&full_path) {
            return Term::Data;
        }
        let parent =
            if full_path.len() > 1 { &full_path[..full_path.len() - 1] } else { &file.package };
        let sibling = path
            .last()
            .and_then(|last| closest(last, names.children(parent).filter(|other| other != last)));
        let fix = match sibling.or_else(|| closest(&name, builtins::names())) {
            _ if path.len() > 1 && names.get(path).is_some() => {
                format!("add `import data.{}`", path[0])
            }
            Some(near) => format!("did you mean `{near}`?"),
            None => "define it, or use one of the builtins that docs/rego.md lists".to_owned(),
        };
        self.refuse(at, format!("there is no function `{name}`"), fix)
    }

    pub(super) fn mock(&mut self, with: &WithModifier, steps: &mut Vec<Step>) -> Option<Mock> {
        let path = static_path(&with.refr).unwrap_or_default();
        let Some((target, path, arity)) = self.target(&path) else {
            let fix = "name `input` or a part of it, one whole rule or function, or data that no rule defines";
            self.refuse(&with.span, format!("`with` cannot replace `{}`", path.join(".")), fix);
            return None;
        };
        let is_variable = |path: &[String]| self.find(&self.declared, &path[0]).is_some();
        let function = static_path(&with.r#as)
            .filter(|path| !is_variable(path))
            .and_then(|path| self.callee(&path));
        let replacement = match function {
            Some((callee, other)) if Some(other) == arity => Replacement::Call(callee),
            _ => {
                let (var, value) = (self.fresh(None), self.term(&with.r#as));
                steps.push(Step::Unify([Term::Var(var), value]));
                Replacement::Value(var)
            }
        };
        Some(Mock { target, path: path.into_iter().map(Value::from).collect(), replacement })
    }

    /// What `with` replaces, the path inside it, and its number of arguments if it is a function.
    fn target(&self, path: &[String]) -> Option<(Target, Vec<String>, Option<usize>)> {
        if let Some((callee, arity)) = self.callee(path) {
            return Some((Target::Call(callee), Vec::new(), Some(arity)));
        }
        match self.global_at(path)? {
            Global::Input(path) => Some((Target::Input, path, None)),
            Global::Data(path) => {
                let (id, length) = self.enclosing(&path)?;
                match (self.context.rules[id].kind == Kind::Package, length == path.len()) {
                    (true, false) => Some((Target::Data, path, None)),
                    (false, true) => Some((Target::Rule(id), Vec::new(), None)),
                    _ => None,
                }
            }
        }
    }
}

fn index_by(base: Term, path: &[String]) -> Term {
    path.iter().fold(base, |base, name| base.index(Term::constant(name.as_str())))
}
