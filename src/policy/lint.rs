//! Finds Rego that is valid but does not do what its author meant.

use std::collections::BTreeMap;

use regorus::Value;

use super::rego::{Branch, Callee, DECISIONS, File, GUIDANCES, Kind, LIBRARY, Rule, RuleSet, Term};
use super::slice::Entry;
use super::{Outcome, builtins};
use crate::config::{Issue, Location, closest};

/// The fields of the input document, by parent. The keys of other objects vary with the call.
const INPUT_FIELDS: &[(&str, &[&str])] = &[
    (
        "",
        &[
            "call",
            "event",
            "expanded_words",
            "file_path",
            "parsed",
            "paths",
            "resolved_paths",
            "session_flags",
            "tool",
        ],
    ),
    (
        "call",
        &[
            "argv",
            "code_from",
            "cwd",
            "dynamic",
            "env",
            "flags",
            "input_from",
            "operands",
            "options",
            "program",
            "wrappers",
        ],
    ),
    (
        "event",
        &[
            "command",
            "enabled_bundles",
            "parameters",
            "session_id",
            "source_client",
            "tool_is_bash",
            "tool_name",
            "workspace_root",
        ],
    ),
    (
        "parsed",
        &[
            "arguments",
            "executable",
            "flags",
            "options",
            "original",
            "redirects",
            "repeated_options",
            "subcommand",
            "test_paths",
        ],
    ),
    ("tool", &["host", "kind", "name", "server"]),
];

/// Names under which other tools look for a policy's results.
const RESULT_NAMES: &[&str] = &["allow", "ask", "deny", "violation", "violations", "warn"];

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
    let (length, known) =
        [("", 1), (path[0].as_str(), 2)].into_iter().find_map(|(parent, length)| {
            let (_, known) = INPUT_FIELDS.iter().find(|(name, _)| *name == parent)?;
            (!known.contains(&path.get(length - 1)?.as_str())).then_some((length, known))
        })?;
    let fix = match closest(&path[length - 1], known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("use one of {}", known.join(", ")),
    };
    Some(Issue::warning(
        at(),
        format!("the input has no `input.{}`, so it is undefined", path[..length].join(".")),
        fix,
    ))
}

/// Checks what the entries yield, and that no other rule was meant to be one.
pub fn results<'a>(
    set: &RuleSet,
    entries: impl Iterator<Item = &'a Entry> + Clone,
    issues: &mut Vec<Issue>,
) {
    for entry in entries.clone() {
        issues.extend(entry.branches().filter_map(|branch| malformed(set, entry, branch)));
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
