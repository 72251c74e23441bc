//! Runs OPA-style tests: every rule whose name starts with `test_`.
//!
//! Tests are compiled and run exactly as shipped rules are, so a pass here holds in the hook.

use std::collections::BTreeSet;

use regorus::Value;

use super::rego::{Branch, Definition, Kind, Rule, RuleSet, Step, Term, is_test_file};
use super::vm::{self, Machine, Root};
use crate::config::{Issue, Location, SourceFile};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TestResult {
    /// `package.rule`, or the path of a test file that has an error.
    pub name: String,
    pub at: Location,
    pub outcome: TestOutcome,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TestOutcome {
    Passed,
    /// Its name starts with `todo_test_`.
    Skipped,
    Failed(String),
}

/// Each error in a test file is a failed result. Errors in other files are [`super::compile`]'s to report.
pub fn run_tests(files: &[SourceFile]) -> Vec<TestResult> {
    if !files.iter().any(|file| {
        is_test_file(&file.path)
            || file.text.contains("\ntest_")
            || file.text.contains("\ntodo_test_")
    }) {
        return Vec::new();
    }
    let set = RuleSet::read(files);
    let errors = || set.issues.iter().filter(|issue| issue.is_error());
    let mut results: Vec<_> =
        errors().filter(|issue| is_test_file(&issue.at.file)).map(unreadable).collect();
    let flawed: BTreeSet<_> = errors().map(|issue| &issue.at).collect();
    for rule in
        set.rules.iter().filter(|rule| !matches!(rule.kind, Kind::Function { .. } | Kind::Package))
    {
        let name = rule.path.last().map_or("", String::as_str);
        for definition in rule.definitions.iter().filter(|definition| !definition.is_default) {
            let outcome = match name {
                _ if name.starts_with("todo_test_") => TestOutcome::Skipped,
                _ if name.starts_with("test_") => run(&set, rule, definition, &flawed)
                    .map_or_else(TestOutcome::Failed, |()| TestOutcome::Passed),
                _ => continue,
            };
            results.extend(definition.origin.map(|origin| TestResult {
                name: rule.name(),
                at: set.locate(origin),
                outcome,
            }));
        }
    }
    results.sort_by(|a, b| a.at.cmp(&b.at));
    results
}

fn unreadable(issue: &Issue) -> TestResult {
    let outcome = TestOutcome::Failed(format!("{}. Fix: {}", issue.message, issue.fix));
    TestResult { name: issue.at.file.clone(), at: issue.at.clone(), outcome }
}

fn run(
    set: &RuleSet,
    rule: &Rule,
    test: &Definition,
    flawed: &BTreeSet<&Location>,
) -> Result<(), String> {
    if rule.kind != Kind::Value {
        return Err("a test with a key in its head cannot fail for one case. Fix: loop over the cases with `every`".to_owned());
    }
    let has_error = |definition: &Definition| {
        definition.branches.is_empty()
            || (!flawed.is_empty()
                && definition.origin.is_some_and(|origin| flawed.contains(&set.locate(origin))))
    };
    if has_error(test)
        || set
            .reach(&test.branches)
            .iter()
            .any(|used| set.rules[*used].definitions.iter().any(has_error))
    {
        return Err("it, or a rule that it uses, has an error".to_owned());
    }
    let values = values(set, &test.branches)?;
    match values.iter().find(|value| **value != Value::Bool(true)) {
        Some(value) => Err(format!("its value is {value}, not true")),
        None if values.is_empty() => Err(format!("{} does not hold", first_failure(set, test))),
        None => Ok(()),
    }
}

fn values(set: &RuleSet, branches: &[Branch]) -> Result<Vec<Value>, String> {
    let bytecode = vm::emit(&set.rules, [Root { tag: Value::Null, branches }])
        .map_err(|cause| format!("it is too large: {cause}"))?;
    let results = Machine::load(&bytecode).and_then(|mut machine| machine.run(&Value::Undefined));
    let results = results.map_err(|error| error.to_string())?;
    Ok(results
        .as_array()
        .into_iter()
        .flat_map(|results| results.iter().skip(1).step_by(2).cloned())
        .collect())
}

/// Finds the line to blame by running ever longer beginnings of the test's body.
fn first_failure(set: &RuleSet, test: &Definition) -> String {
    let blame = || {
        let (origin, [branch]) = (test.origin?, &test.branches[..]) else { return None };
        let fails = |length: &usize| {
            let start = Branch {
                steps: branch.steps[..*length].to_vec(),
                keys: Vec::new(),
                value: Term::constant(true),
            };
            values(set, &[start]).is_ok_and(|values| values.is_empty())
        };
        let length = (1..=branch.steps.len()).find(fails)?;
        let line = branch.steps[..length]
            .iter()
            .rev()
            .find_map(|step| if let Step::Line(line) = step { Some(*line) } else { None })?;
        Some(format!("line {line}, `{}`,", set.files[origin.file].line(line).trim()))
    };
    blame().unwrap_or_else(|| "its body".to_owned())
}
