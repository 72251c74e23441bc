//! What the policy tests share. Agreement with the real OPA is checked in `tests/real/opa.rs`.

mod authoring;
mod evaluation;
mod slicing;
mod validation;

use serde_json::json;

use super::*;
use crate::config::SourceFile;

/// Files by their path below `policies/`.
fn files(files: &[(&str, &str)]) -> Vec<SourceFile> {
    files
        .iter()
        .map(|(path, text)| SourceFile {
            path: format!("policies/{path}"),
            text: (*text).to_owned(),
        })
        .collect()
}

/// One file of the bundle `guard`. Its rules start on line 2.
fn guard(rules: &str) -> Vec<SourceFile> {
    files(&[("guard/main.rego", &format!("package guard\n{rules}\n"))])
}

fn groups(files: &[SourceFile]) -> Vec<Group> {
    let mut compiled = compile(files);
    compiled.bundles.remove("guard").unwrap_or_else(|| panic!("{files:?}: {:#?}", compiled.issues))
}

fn call(executable: &str, program: &str, kind: &str, operands: &[&str]) -> serde_json::Value {
    json!({"parsed": {"executable": executable}, "call": {"program": program, "operands": operands}, "tool": {"kind": kind}})
}

fn shell(program: &str, operands: &[&str]) -> serde_json::Value {
    call(program, program, "shell", operands)
}

fn to_value(input: &serde_json::Value) -> regorus::Value {
    regorus::Value::from_json_str(&input.to_string()).unwrap()
}

/// Runs the groups that the hook would, and checks that each one's source agrees with its bytecode.
fn evaluate(groups: &[Group], input: &serde_json::Value) -> Result<Outcome, EvalError> {
    let mut all = Outcome::default();
    for key in group_keys(&to_value(input)) {
        let Some(group) = groups.iter().find(|group| group.keys.contains(&key)) else { continue };
        assert_eq!(
            excerpt::Excerpt::compile(&group.source).as_ref(),
            Ok(&group.bytecode),
            "{}",
            String::from_utf8_lossy(&group.source)
        );
        let outcome = Program::load(&group.bytecode)?.evaluate(&to_value(input))?;
        all.decisions.extend(outcome.decisions);
        all.guidance.extend(outcome.guidance);
    }
    Ok(all)
}

#[test]
fn the_engine_names_the_locked_regorus() {
    let lock = include_str!("../../../Cargo.lock");
    let version =
        lock.split_once("name = \"regorus\"\nversion = \"").unwrap().1.split('"').next().unwrap();
    assert!(ENGINE.starts_with(&format!("regorus-{version}+")), "{ENGINE} is not {version}");
}
