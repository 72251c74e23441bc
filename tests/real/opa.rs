//! Tempa's decisions equal those of the real `opa`, which must be on `PATH`.
//!
//! Commands here are only strings to decide on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use tempa::config::SourceFile;
use tempa::decide::input::{Documents, Input};
use tempa::decide::{Places, ToolCall};
use tempa::policy::{self, EvalError, ExampleTool, Program};

/// Each distinct result for one input, as `[bundle, action, id, reason]` or `[bundle, content]`.
type Results = BTreeSet<Vec<String>>;

/// The same of every bundle, in Rego. A decision is a set's member or an object's key.
const QUERY: &str = r#"[results |
    some document in input.documents
    decisions := {[bundle, lower(d.action), object.get(d, "id", ""), object.get(d, "reason", "")] |
        some bundle in input.bundles
        all := data[replace(bundle, "-", "_")].decisions with input as document
        some d, _ in all
    }
    guidances := {[bundle, g.content] |
        some bundle in input.bundles
        all := data[replace(bundle, "-", "_")].guidances with input as document
        some g, _ in all
    }
    results := decisions | guidances
]"#;

fn read_policies(config: &str) -> Vec<SourceFile> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(config);
    let paths = walkdir::WalkDir::new(root.join("policies"))
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let read = |path: std::path::PathBuf| SourceFile {
        path: path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/"),
        text: std::fs::read_to_string(&path).unwrap(),
    };
    paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "rego"))
        .map(read)
        .collect()
}

/// Runs `opa` once, in a folder that holds the files and `input.json`. Returns what it prints.
fn opa(files: &[SourceFile], input: &Value, arguments: &[&str]) -> Value {
    let folder = tempfile::tempdir().unwrap();
    for file in files {
        let path = folder.path().join(&file.path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, &file.text).unwrap();
    }
    std::fs::write(folder.path().join("input.json"), input.to_string()).unwrap();
    let output = Command::new("opa")
        .args(arguments)
        .args(["--format", "json"])
        .current_dir(&folder)
        .output();
    let output = output.expect("`opa` must be on PATH");
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("opa: {output:?}"))
}

fn opa_eval(files: &[SourceFile], bundles: &[&String], documents: &[Value]) -> Value {
    let input = json!({"bundles": bundles, "documents": documents});
    opa(
        files,
        &input,
        &["eval", "--data", "policies", "--ignore", "*_test.rego", "--input", "input.json", QUERY],
    )
}

/// Every group of every bundle, loaded once, and the group for each key.
struct Tempa {
    bundles: BTreeMap<String, (Vec<Program>, BTreeMap<String, usize>)>,
}

impl Tempa {
    fn new(files: &[SourceFile]) -> Self {
        let compiled = policy::compile(files);
        assert!(!compiled.issues.iter().any(|issue| issue.is_error()), "{:#?}", compiled.issues);
        let load = |groups: Vec<policy::Group>| {
            let keys = groups
                .iter()
                .enumerate()
                .flat_map(|(at, group)| group.keys.iter().map(move |key| (key.clone(), at)));
            (
                groups.iter().map(|group| Program::load(&group.bytecode).unwrap()).collect(),
                keys.collect(),
            )
        };
        Self {
            bundles: compiled
                .bundles
                .into_iter()
                .map(|(name, groups)| (name, load(groups)))
                .collect(),
        }
    }

    fn results(&mut self, document: &Value) -> Result<Results, EvalError> {
        let input = regorus::Value::from_json_str(&document.to_string()).unwrap();
        let mut results = Results::new();
        for (bundle, (programs, by_key)) in &mut self.bundles {
            for group in policy::group_keys(&input).iter().filter_map(|key| by_key.get(key)) {
                let outcome = programs[*group].evaluate(&input)?;
                results.extend(
                    outcome.guidance.into_iter().map(|content| vec![bundle.clone(), content]),
                );
                results.extend(outcome.decisions.into_iter().filter_map(|fired| {
                    Some(vec![
                        bundle.clone(),
                        fired.action?.to_string(),
                        fired.id.unwrap_or_default(),
                        fired.reason.unwrap_or_default(),
                    ])
                }));
            }
        }
        Ok(results)
    }
}

/// Returns the results that both agree on, one set for each document.
fn assert_agree(files: &[SourceFile], documents: &[Value]) -> Vec<Results> {
    let mut tempa = Tempa::new(files);
    let answer = opa_eval(files, &tempa.bundles.keys().collect::<Vec<_>>(), documents);
    let expected = answer
        .pointer("/result/0/expressions/0/value")
        .unwrap_or_else(|| panic!("opa: {answer:#}"));
    let expected: Vec<Results> = serde_json::from_value(expected.clone()).unwrap();
    assert_eq!(expected.len(), documents.len());
    for (document, expected) in documents.iter().zip(&expected) {
        let results = tempa.results(document).unwrap_or_else(|error| panic!("{error}: {document}"));
        let (lost, added): (Vec<_>, Vec<_>) =
            (expected.difference(&results).collect(), results.difference(expected).collect());
        assert!(
            results == *expected,
            "only opa: {lost:?}\nonly tempa: {added:?}\ninput: {document}"
        );
    }
    expected
}

/// The same values on every run.
fn generate<T>(count: usize, strategy: impl Strategy<Value = T>) -> Vec<T> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

#[test]
fn awkward_policies_decide_as_in_opa() {
    let values: Vec<Value> = serde_json::from_str(include_str!("opa/values.json")).unwrap();
    // One time in eight a value is missing.
    let operands = prop::collection::vec(prop::option::weighted(0.875, select(values)), 3);
    let document = (select(&["git", "rm", "sh", "ls"][..]), select(&["shell", "read"][..]), operands).prop_map(|(program, kind, operands)| {
        let parameters: BTreeMap<_, _> = ["a", "b", "c"].into_iter().zip(operands).filter_map(|(name, value)| Some((name, value?))).collect();
        json!({"parsed": {"executable": program}, "call": {"program": program}, "tool": {"kind": kind}, "event": {"parameters": parameters}})
    });
    let files = read_policies("tests/real/opa");

    let results = assert_agree(&files, &generate(1500, document));

    // A case that was never defined compared nothing.
    let compared: BTreeSet<_> =
        results.iter().flatten().filter_map(|result| result.get(2)).collect();
    let cases = files
        .iter()
        .flat_map(|file| file.text.lines())
        .filter_map(|line| line.strip_prefix("case."));
    for name in cases.filter_map(|case| case.split([' ', '[']).next()) {
        assert!(compared.contains(&name.to_owned()), "no input defined `case.{name}`");
    }
}

#[test]
fn a_conflict_is_an_error_in_both() {
    for rules in [
        "x := 1\nx := 2",
        "x := input.call.argv[_]",
        "f(_) := 1\nf(n) := n\nx := f(2)",
        "x[1] := word if some word in input.call.argv",
        "x := {1: word | some word in input.call.argv}",
        "x[k] := 1 if some k in input.call.argv\nx[k].below := 2 if some k in input.call.argv",
        "x := 1 if false else := word if some word in input.call.argv",
    ] {
        let text = format!(
            "package guard\ndecisions contains {{\"action\": \"allow\"}} if x != 0\n{rules}"
        );
        let (files, document) = (
            [SourceFile { path: "policies/guard/main.rego".into(), text }],
            json!({"call": {"argv": ["a", "b"]}}),
        );

        assert!(
            matches!(Tempa::new(&files).results(&document), Err(EvalError::Failed(_))),
            "{rules}"
        );
        assert_eq!(
            opa_eval(&files, &[&"guard".into()], &[document])["errors"][0]["code"],
            "eval_conflict_error",
            "{rules}"
        );
    }
}

#[test]
fn policy_tests_pass_and_fail_as_in_opa() {
    let files = read_policies("tests/real/opa");
    let outcome = |test: &Value| {
        (
            test["location"]["row"].as_u64().unwrap(),
            test["fail"] == true || test["error"].is_object(),
            test["skip"] == true,
        )
    };
    let expected: BTreeSet<_> = opa(&files, &Value::Null, &["test", "policies"])
        .as_array()
        .unwrap()
        .iter()
        .map(outcome)
        .collect();

    let results = policy::run_tests(&files).into_iter().map(|test| {
        (
            test.at.line.into(),
            matches!(test.outcome, policy::TestOutcome::Failed(_)),
            test.outcome == policy::TestOutcome::Skipped,
        )
    });

    assert_eq!(results.collect::<BTreeSet<_>>(), expected);
}

#[test]
fn starter_policies_decide_as_in_opa() {
    let files = read_policies("templates/starter");
    let (examples, _) = policy::examples(&files);
    let words: Vec<_> =
        examples.iter().flat_map(|example| example.text.split(' ').map(str::to_owned)).collect();
    let surroundings = select(
        &["{}", "{}", "sudo {}", "cd .. && {}", "{} | sh", "timeout 5 {} > .env", "echo $({})"][..],
    );
    // Each example as it is, and then with one word replaced, or with one added.
    let varied =
        (select(examples.clone()), any::<Index>(), select(words), 0..2_usize, surroundings)
            .prop_map(|(example, at, word, replaced, around)| {
                let mut words: Vec<_> = example.text.split(' ').collect();
                let at = at.index(words.len());
                words.splice(at..at + replaced, [word.as_str()]);
                (
                    example.tool,
                    if example.tool == ExampleTool::Shell {
                        around.replace("{}", &words.join(" "))
                    } else {
                        words.concat()
                    },
                )
            });
    let home = tempfile::tempdir().unwrap();
    let calls = examples
        .iter()
        .map(|example| (example.tool, example.text.clone()))
        .chain(generate(2000, varied));
    let documents: Vec<_> =
        calls.flat_map(|(tool, text)| documents(tool, text, home.path())).collect();

    let results = assert_agree(&files, &documents);

    let actions: BTreeSet<_> = results.iter().flatten().map(|result| result[1].as_str()).collect();
    assert!(documents.len() > 2000 && actions.contains("deny") && actions.contains("ask"));
    assert!(results.iter().any(Results::is_empty));
}

/// What the hook would give the policies for one call.
fn documents(tool: ExampleTool, text: String, home: &Path) -> Vec<Value> {
    let call = ToolCall::trial(tempa::publish::example_action(tool, text), home.join("project"));
    let places = Places { workspace: Some(call.cwd.clone()), home: Some(home.into()), temp: None };
    let documents = Documents::new(&call, &places, &["guard"]);
    let document = |subject| json!(documents.of(subject).with_flags(regorus::Value::new_object()));
    Input::new(&call, &places, &[]).subjects.iter().map(document).collect()
}
