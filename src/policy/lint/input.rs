//! Holds what a rule expects of `input` against its schema. Each mismatch is a rule that never fires.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regorus::Value;
use serde_json::Value as Json;

use crate::config::{Issue, Location, closest};
use crate::policy::input_schema;
use crate::policy::rego::{Branch, Callee, Step, Term};

static SCHEMA: LazyLock<Json> = LazyLock::new(input_schema);

const TEXT_BUILTINS: [&str; 6] = ["contains", "startswith", "endswith", "lower", "upper", "split"];

/// Checks a reference to `input` that starts with `path`.
pub fn input_field(path: &[String], at: impl FnOnce() -> Location) -> Option<Issue> {
    if path.first()? == "pypi_metadata" {
        let message =
            "`input.pypi_metadata` is always undefined: nothing is looked up online while deciding";
        return Some(Issue::warning(
            at(),
            message,
            "list the packages you allow in the policy, or ask",
        ));
    }
    let (message, fix) =
        path.iter().try_fold(Known::input(), |known, name| known.field(name)).err()?;
    Some(Issue::warning(at(), message, fix))
}

/// Follows parts of `input` through a branch's variables and loops.
pub fn input_uses(branch: &Branch, at: impl Fn() -> Location) -> impl Iterator<Item = Issue> {
    let mut uses = Uses::default();
    uses.steps(&branch.steps);
    uses.mistakes.into_iter().map(move |(message, fix)| Issue::warning(at(), message, fix))
}

/// What is wrong, and its fix.
type Mistake = (String, String);

/// A part of `input`. Its schema is null where that says nothing.
#[derive(Clone)]
struct Known {
    name: String,
    schema: &'static Json,
}

impl Known {
    fn input() -> Self {
        Self { name: "input".into(), schema: &SCHEMA }
    }

    fn item(&self) -> Self {
        Self { name: format!("{}[_]", self.name), schema: &self.schema["items"] }
    }

    fn field(&self, field: &str) -> Result<Self, Mistake> {
        let name = format!("{}.{field}", self.name);
        match self.schema["properties"].as_object() {
            Some(fields) if !fields.contains_key(field) => Err((
                format!("the input has no `{name}`, so it is undefined"),
                choose(field, fields.keys().map(String::as_str).collect()),
            )),
            _ => Ok(Self { name, schema: &self.schema["properties"][field] }),
        }
    }

    fn never_is(&self, value: &Value) -> Option<Mistake> {
        let text: &str = value.as_string().ok()?;
        let values: Vec<_> =
            self.schema["enum"].as_array()?.iter().filter_map(Json::as_str).collect();
        (!values.contains(&text))
            .then(|| (format!("`{}` is never \"{text}\"", self.name), choose(text, values)))
    }
}

fn choose(written: &str, known: Vec<&str>) -> String {
    match closest(written, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("use one of {}", known.join(", ")),
    }
}

#[derive(Default)]
struct Uses {
    variables: BTreeMap<usize, Known>,
    mistakes: Vec<Mistake>,
}

impl Uses {
    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            let known: Vec<_> = step.terms().iter().map(|term| self.term(term)).collect();
            match (step, &known[..]) {
                (Step::Bind(variable, _), [Some(known)]) => {
                    drop(self.variables.insert(*variable, known.clone()))
                }
                (Step::Each { value, .. } | Step::Every { value, .. }, [Some(list)]) => {
                    drop(self.variables.insert(*value, list.item()))
                }
                (Step::Unify(sides), _) => self.compare(sides, &known),
                _ => {}
            }
            // What a `with` puts in the input's place is up to its author.
            if let Step::Every { steps, .. } = step {
                self.steps(steps);
            }
        }
    }

    fn term(&mut self, term: &Term) -> Option<Known> {
        let parts: Vec<_> = term.parts().iter().map(|part| self.term(part)).collect();
        match (term, &parts[..]) {
            (Term::Input, _) => return Some(Known::input()),
            (Term::Var(variable), _) => return self.variables.get(variable).cloned(),
            (Term::Index(pair), [Some(whole), _]) => {
                match pair[1].as_str().map(|field| whole.field(field)) {
                    None => return Some(whole.item()),
                    Some(Ok(field)) => return Some(field),
                    // `input_field` has reported the others, where they are written.
                    Some(Err(mistake)) => {
                        self.mistakes.extend(whole.name.contains('[').then_some(mistake))
                    }
                }
            }
            (Term::Call(Callee::Builtin("equal" | "neq" | "internal.member_2"), sides), _) => {
                self.compare(sides, &parts)
            }
            (Term::Call(Callee::Builtin(name), _), [Some(list), ..])
                if TEXT_BUILTINS.contains(name) && list.schema["type"] == "array" =>
            {
                self.mistakes.push((
                    format!("`{name}` takes a string, and `{}` is a list", list.name),
                    format!("write `\"x\" in {0}`, or loop with `some item in {0}`", list.name),
                ));
            }
            (Term::Collect(collect), _) => {
                self.steps(&collect.steps);
                self.term(&collect.item);
            }
            _ => {}
        }
        None
    }

    fn compare(&mut self, sides: &[Term], known: &[Option<Known>]) {
        for (known, other) in known.iter().zip(sides.iter().rev()) {
            let values: Vec<_> = match other.as_const() {
                Some(Value::Set(values)) => values.iter().collect(),
                Some(Value::Array(values)) => values.iter().collect(),
                value => value.into_iter().collect(),
            };
            self.mistakes
                .extend(values.into_iter().filter_map(|value| known.as_ref()?.never_is(value)));
        }
    }
}
