//! Finds Rego that is valid but does not do what its author meant.

mod input;

use std::collections::BTreeMap;

use regorus::Value;

pub use input::input_field;

use super::rego::{Branch, Callee, DECISIONS, File, GUIDANCES, Kind, LIBRARY, Rule, RuleSet, Term};
use super::slice::Entry;
use super::{Outcome, builtins};
use crate::config::{Issue, Location, closest};

/// Names under which other tools look for a policy's results.
const RESULT_NAMES: &[&str] = &["allow", "ask", "deny", "violation", "violations", "warn"];

/// Checks what the entries yield, and that no other rule was meant to be one.
pub fn results<'a>(
    set: &RuleSet,
    entries: impl Iterator<Item = &'a Entry> + Clone,
    issues: &mut Vec<Issue>,
) {
    for entry in entries.clone() {
        issues.extend(entry.branches().filter_map(|branch| {
            malformed(set, entry, branch).or_else(|| misnamed(set, entry, branch))
        }));
    }
    for definition in set.rules.iter().flat_map(|rule| &rule.definitions) {
        let Some(origin) = definition.origin else { continue };
        issues.extend(
            definition
                .branches
                .iter()
                .flat_map(|branch| input::input_uses(branch, || set.locate(origin))),
        );
    }
    let used = set.reach(entries.flat_map(Entry::branches));
    for (id, rule) in set.rules.iter().enumerate().filter(|(id, _)| !used.contains(id)) {
        if let Some(origin) = set.origin(id) {
            issues.extend(never_runs(rule, &set.files[origin.file], || set.locate(origin)));
        }
    }
}

fn malformed(set: &RuleSet, entry: &Entry, branch: &Branch) -> Option<Issue> {
    let cause =
        Outcome::default().add(&sample(branch, &branch.value)?, "", entry.is_decision).err()?;
    let (what, fix) = if entry.is_decision {
        (
            "decision",
            r#"yield an object such as {"action": "deny", "reason": "..."}; the actions are allow, ask and deny"#,
        )
    } else {
        ("guidance", r#"yield an object such as {"content": "..."}"#)
    };
    Some(Issue::error(
        set.locate(entry.origin),
        format!("this rule's {what} is malformed: {cause}"),
        fix,
    ))
}

/// Checks a decision's keys and id.
fn misnamed(set: &RuleSet, entry: &Entry, branch: &Branch) -> Option<Issue> {
    let result =
        serde_json::to_value(sample(branch, &branch.value).filter(|_| entry.is_decision)?).ok()?;
    if result["id"].as_str().is_some_and(|id| id.starts_with("tempa/")) {
        return Some(Issue::error(
            set.locate(entry.origin),
            "ids that start with `tempa/` are Tempa's own",
            "start it with the bundle's name",
        ));
    }
    let unread = result
        .as_object()?
        .keys()
        .find(|key| !["action", "id", "flags"].contains(&key.as_str()))?;
    result.get("reason").is_none().then(|| {
        Issue::warning(
            set.locate(entry.origin),
            format!("nothing reads a decision's `{unread}`, so the agent is given no reason"),
            "name it `reason`",
        )
    })
}

/// A result with the literal parts of `term`, and something valid in place of each computed field.
fn sample(branch: &Branch, term: &Term) -> Option<Value> {
    let field = |[key, value]: &[Term; 2]| {
        let stand_in = match key.as_str()? {
            "action" => "deny".into(),
            "flags" => Value::new_array(),
            "expires_after" => 1_u64.into(),
            "expires_unit" => "seconds".into(),
            _ => "".into(),
        };
        Some((key.as_const()?.clone(), sample(branch, value).unwrap_or(stand_in)))
    };
    match branch.follow(term) {
        Term::Const(value) => Some(value.clone()),
        Term::Object(fields) => {
            fields.iter().map(field).collect::<Option<BTreeMap<_, _>>>().map(Value::from)
        }
        Term::Array(items) => {
            Some(items.iter().filter_map(|item| sample(branch, item)).collect::<Vec<_>>().into())
        }
        _ => None,
    }
}

/// Checks a rule that no entry uses.
fn never_runs(rule: &Rule, file: &File, at: impl FnOnce() -> Location) -> Option<Issue> {
    let name = rule.path.last()?.as_str();
    let is_top_level = rule.path.len() == 2 && file.bundle != LIBRARY;
    let is_function = matches!(rule.kind, Kind::Function { .. });
    let (message, fix) = match name {
        DECISIONS | GUIDANCES if is_top_level && is_function => {
            return Some(Issue::error(at(), format!("`{name}` cannot be a function"), format!("write `{name} contains result if ...`")));
        }
        DECISIONS | GUIDANCES if is_top_level => return None,
        _ if is_function => return None,
        DECISIONS | GUIDANCES if file.bundle == LIBRARY => {
            (format!("`{}` never runs: `{LIBRARY}` is a library", rule.name()), "move the rule to a bundle".to_owned())
        }
        DECISIONS | GUIDANCES => (
            format!("`{}` never runs: only the bundle's own package is read", rule.name()),
            format!("write `package {}`; the file can stay in its subfolder", rule.path[0]),
        ),
        "guidance_activations" => (
            "`guidance_activations` is not used: there are no built-in checks to turn on".to_owned(),
            r#"remove it, or give the advice itself with `guidances contains {"content": "..."} if ...`"#.to_owned(),
        ),
        _ if is_top_level => {
            let meant = closest(name, [DECISIONS, GUIDANCES]).or(RESULT_NAMES.contains(&name).then_some(DECISIONS))?;
            (format!("nothing reads `{name}`, so it has no effect"), format!("name the rule `{meant}`, or use it in one"))
        }
        _ => return None,
    };
    Some(Issue::warning(at(), message, fix))
}

/// Checks an entry that runs for every shell command.
pub fn slow_rule(set: &RuleSet, entry: &Entry) -> Option<Issue> {
    let used = set.reach(entry.branches());
    let mut slow = None;
    for branch in entry.branches().chain(used.iter().flat_map(|rule| set.rules[*rule].branches())) {
        branch.visit(&mut |term| match term {
            Term::Call(Callee::Builtin(name), _) if builtins::is_slow(name) => {
                slow = slow.or(Some(*name))
            }
            _ => {}
        });
    }
    Some(Issue::warning(
        set.locate(entry.origin),
        format!("this rule can slow every command: it uses `{}` and tests for no program", slow?),
        r#"add a test such as `input.call.program == "git"`, or use `startswith`, `endswith` or `contains`"#,
    ))
}
