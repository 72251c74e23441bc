//! Groups a bundle's rules by the program they test for, so a call runs only those that can fire.
//!
//! A rule keeps its own test, so putting it in too wide a group costs time and changes no result.

use std::collections::{BTreeMap, BTreeSet};

use regorus::Value;

use super::rego::{
    Branch, Callee, DECISIONS, GUIDANCES, Kind, Origin, Rule, RuleId, RuleSet, Step, Term,
};
use super::vm::Root;

const UNGUARDED: &str = "*";

/// A rule that would be copied into more groups than this runs on every call instead, which keeps a
/// bundle's size linear in its source.
const MAX_COPIES: usize = 64;

/// How many helpers deep a test is looked for.
const MAX_HELPERS: usize = 2;

/// The keys of the groups that can fire for one input document.
pub fn group_keys(input: &Value) -> Vec<String> {
    let by_text = |field: Field, value: &Value| value.as_string().ok().map(|text| field.key(text));
    fn items(list: &Value) -> impl Iterator<Item = &Value> {
        list.as_array().into_iter().flat_map(|list| list.iter())
    }
    let (call, paths) = (&input["call"], &input["paths"]);
    let mut keys = vec![UNGUARDED.to_owned()];
    keys.extend(by_text(Field::Executable, &input["parsed"]["executable"]));
    keys.extend(by_text(Field::Program, &call["program"]));
    keys.extend(by_text(Field::ToolKind, &input["tool"]["kind"]));
    keys.extend(items(&call["code_from"]).next().map(|_| Field::AnyCode.key("")));
    keys.extend(items(paths).next().map(|_| Field::AnyPath.key("")));
    for access in items(paths).filter_map(|path| by_text(Field::PathAccess, &path["access"])) {
        if !keys.contains(&access) {
            keys.push(access);
        }
    }
    keys
}

/// One `decisions` or `guidances` rule as written.
pub struct Entry {
    pub origin: Origin,
    pub is_decision: bool,
    /// Each body, with its `else` branches. A branch's value is one decision or piece of guidance.
    pub bodies: Vec<Vec<Branch>>,
}

/// A bundle's entries, in the order of its files.
pub fn entries(set: &RuleSet, bundle: &str) -> Vec<Entry> {
    let mut entries = BTreeMap::new();
    for name in [DECISIONS, GUIDANCES] {
        let Some(id) = set.of_bundle(bundle, name) else { continue };
        let mut add = |origin: Option<Origin>, body| {
            let Some(origin) = origin else { return };
            let entry = Entry { origin, is_decision: name == DECISIONS, bodies: Vec::new() };
            entries.entry(origin).or_insert(entry).bodies.push(body);
        };
        let rule = &set.rules[id];
        if rule.kind == Kind::Value {
            let of = Term::builtin(
                "internal.results",
                [Term::Rule(id), Term::constant(format!("`{}`", rule.name()))],
            );
            let steps = vec![Step::Each { key: 0, value: 1, of }];
            add(set.origin(id), vec![Branch { steps, keys: Vec::new(), value: Term::Var(1) }]);
        } else if !matches!(rule.kind, Kind::Function { .. }) {
            for definition in &rule.definitions {
                let result = |branch: &Branch| Branch {
                    value: branch.keys.first().unwrap_or(&branch.value).clone(),
                    ..branch.clone()
                };
                add(definition.origin, definition.branches.iter().map(result).collect());
            }
        }
    }
    entries.into_values().collect()
}

impl Entry {
    pub fn branches(&self) -> impl Iterator<Item = &Branch> {
        self.bodies.iter().flatten()
    }

    pub fn roots<'a>(&'a self, set: &RuleSet) -> impl Iterator<Item = Root<'a>> + use<'a> {
        let tag = super::outcome::tag(
            &set.files[self.origin.file].rule_label(self.origin.rule),
            self.is_decision,
        );
        self.bodies.iter().map(move |branches| Root { tag: tag.clone(), branches })
    }
}

/// The entries, by position, that run for some keys.
pub struct Slice {
    pub keys: Vec<String>,
    pub entries: Vec<usize>,
}

impl Slice {
    /// Whether it runs for every shell command, or for most.
    pub fn is_common(&self) -> bool {
        let common = [UNGUARDED.to_owned(), Field::ToolKind.key("shell"), Field::AnyPath.key("")];
        self.keys.iter().any(|key| common.contains(key))
    }
}

pub fn slice(rules: &[Rule], entries: &[Entry]) -> Vec<Slice> {
    let keys_of = |entry: &Entry| {
        let guard = guard_of_all(rules, entry.branches(), &[], MAX_HELPERS);
        guard.map_or_else(|| BTreeSet::from([UNGUARDED.to_owned()]), |guard| guard.keys)
    };
    let mut keys: Vec<_> = entries.iter().map(keys_of).collect();
    let slices = group(&keys);
    let mut copies = vec![0; entries.len()];
    slices.iter().flat_map(|slice| &slice.entries).for_each(|entry| copies[*entry] += 1);
    if copies.iter().all(|count| *count <= MAX_COPIES) {
        return slices;
    }
    for (keys, _) in keys.iter_mut().zip(copies).filter(|(_, count)| *count > MAX_COPIES) {
        *keys = BTreeSet::from([UNGUARDED.to_owned()]);
    }
    group(&keys)
}

fn group(keys_by_entry: &[BTreeSet<String>]) -> Vec<Slice> {
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for (entry, keys) in keys_by_entry.iter().enumerate() {
        keys.iter().for_each(|key| by_key.entry(key).or_default().push(entry));
    }
    let mut by_entries = BTreeMap::<_, Vec<_>>::new();
    for (key, entries) in by_key {
        by_entries.entry(entries).or_default().push(key.clone());
    }
    by_entries.into_iter().map(|(entries, keys)| Slice { keys, entries }).collect()
}

/// Narrowest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Field {
    Executable,
    Program,
    /// `input.call.code_from` has an item.
    AnyCode,
    /// One of `input.paths` has this `access`.
    PathAccess,
    ToolKind,
    AnyPath,
}

impl Field {
    fn key(self, value: &str) -> String {
        let prefix = match self {
            Self::Executable => "e:",
            Self::Program => "p:",
            Self::AnyCode => "code",
            Self::PathAccess => "a:",
            Self::ToolKind => "k:",
            Self::AnyPath => "paths",
        };
        [prefix, value].concat()
    }
}

/// The values of one field without which a body cannot hold. One field, so that a call never runs
/// a rule twice.
struct Guard {
    field: Field,
    keys: BTreeSet<String>,
}

/// What is known of a term before any call.
#[derive(Clone)]
enum Known {
    /// The keys that lead to it, with null for an item that a loop has picked.
    Input(Vec<Value>),
    Const(Value),
}

struct Body<'a> {
    rules: &'a [Rule],
    branch: &'a Branch,
    arguments: &'a [Option<Known>],
    helpers_left: usize,
}

/// A guard that holds whenever one of the branches does.
fn guard_of_all<'a>(
    rules: &[Rule],
    branches: impl Iterator<Item = &'a Branch>,
    arguments: &[Option<Known>],
    helpers_left: usize,
) -> Option<Guard> {
    let mut guards = branches.map(|branch| Body { rules, branch, arguments, helpers_left }.guard());
    let first = guards.next()??;
    guards.try_fold(first, |mut all, guard| {
        all.keys.extend(guard.filter(|guard| guard.field == all.field)?.keys);
        all.checked()
    })
}

impl Guard {
    /// A call's paths can have several kinds of access, so a rule under two of them could run twice.
    fn checked(self) -> Option<Self> {
        (self.field != Field::PathAccess || self.keys.len() == 1).then_some(self)
    }
}

impl Body<'_> {
    fn guard(&self) -> Option<Guard> {
        self.branch
            .steps
            .iter()
            .filter_map(|step| self.guard_in(step))
            .min_by_key(|guard| guard.field)
    }

    fn guard_in(&self, step: &Step) -> Option<Guard> {
        let equality = |sides: &[Term]| match (self.known(&sides[0])?, self.known(&sides[1])?) {
            (Known::Input(path), Known::Const(value))
            | (Known::Const(value), Known::Input(path)) => one_of(&path, [&value]),
            _ => None,
        };
        match step {
            Step::Each { of, .. } => {
                let Known::Input(path) = self.known(of)? else { return None };
                let field = match names(&path)[..] {
                    [Some("paths")] => Field::AnyPath,
                    [Some("call"), Some("code_from")] => Field::AnyCode,
                    _ => return None,
                };
                Some(Guard { field, keys: [field.key("")].into() })
            }
            Step::Unify(sides) => equality(sides),
            Step::Test(Term::Call(Callee::Builtin("equal"), sides)) => equality(sides),
            Step::Test(Term::Call(Callee::Builtin("internal.member_2"), pair)) => {
                match (self.known(&pair[0])?, self.known(&pair[1])?) {
                    (Known::Input(path), Known::Const(Value::Set(values))) => {
                        one_of(&path, values.iter())
                    }
                    (Known::Input(path), Known::Const(Value::Array(values))) => {
                        one_of(&path, values.iter())
                    }
                    _ => None,
                }
            }
            Step::Test(Term::Index(pair)) | Step::Bind(_, Term::Index(pair)) => {
                match (self.known(&pair[1])?, self.known(&pair[0])?) {
                    (Known::Input(path), Known::Const(Value::Set(values))) => {
                        one_of(&path, values.iter())
                    }
                    (Known::Input(path), Known::Const(Value::Object(table))) => {
                        one_of(&path, table.keys())
                    }
                    _ => None,
                }
            }
            Step::Test(Term::Rule(helper)) => self.guard_of_helper(*helper, &[]),
            Step::Test(Term::Call(Callee::Function(helper), arguments)) => {
                self.guard_of_helper(*helper, arguments)
            }
            _ => None,
        }
    }

    /// A default is a branch with no steps, so a helper that has one has no guard.
    fn guard_of_helper(&self, helper: RuleId, arguments: &[Term]) -> Option<Guard> {
        let helper = Some(&self.rules[helper])
            .filter(|rule| matches!(rule.kind, Kind::Value | Kind::Function { .. }))?;
        let arguments: Vec<_> = arguments.iter().map(|argument| self.known(argument)).collect();
        guard_of_all(self.rules, helper.branches(), &arguments, self.helpers_left.checked_sub(1)?)
    }

    /// The item of a list in the input that one of this body's loops binds to `var`.
    fn picked_item(&self, var: usize) -> Option<Known> {
        let list = self.branch.steps.iter().find_map(|step| match step {
            Step::Each { value, of, .. } if *value == var => Some(of),
            _ => None,
        });
        let Known::Input(path) = self.known(list?)? else { return None };
        Some(Known::Input([path, vec![Value::Null]].concat()))
    }

    fn known(&self, term: &Term) -> Option<Known> {
        match self.branch.follow(term) {
            Term::Const(value) => Some(Known::Const(value.clone())),
            Term::Input => Some(Known::Input(Vec::new())),
            Term::Var(var) => {
                self.arguments.get(*var).cloned().unwrap_or_else(|| self.picked_item(*var))
            }
            Term::Index(pair) => match (self.known(&pair[0])?, pair[1].as_const()?) {
                (Known::Input(_), Value::Null) => None,
                (Known::Input(path), key) => Some(Known::Input([path, vec![key.clone()]].concat())),
                (Known::Const(value), key) => Some(Known::Const(value[key].clone())),
            },
            Term::Rule(id) => {
                let rule = Some(&self.rules[*id]).filter(|rule| rule.kind == Kind::Value)?;
                let mut branches = rule.branches();
                let (Some(branch), None) = (branches.next(), branches.next()) else { return None };
                Body {
                    branch,
                    arguments: &[],
                    helpers_left: self.helpers_left.checked_sub(1)?,
                    ..*self
                }
                .known(&branch.value)
            }
            _ => None,
        }
    }
}

fn one_of<'a>(path: &[Value], values: impl IntoIterator<Item = &'a Value>) -> Option<Guard> {
    let field = match names(path)[..] {
        [Some("parsed"), Some("executable")] => Field::Executable,
        [Some("call"), Some("program")] => Field::Program,
        [Some("tool"), Some("kind")] => Field::ToolKind,
        [Some("paths"), None, Some("access")] => Field::PathAccess,
        _ => return None,
    };
    let key =
        |value: &Value| if let Value::String(text) = value { Some(field.key(text)) } else { None };
    Guard { field, keys: values.into_iter().map(key).collect::<Option<_>>()? }.checked()
}

/// `None` stands for an item of a list.
fn names(path: &[Value]) -> Vec<Option<&str>> {
    path.iter().map(|key| key.as_string().ok().map(|name| &**name)).collect()
}
