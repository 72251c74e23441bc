//! Policy authors' own tests and examples.

use super::*;
use crate::config::Decision;

const POLICY: &str = r#"package guard
limit := 2
size(words) := count(words)
too_long if size(input.words) > limit
owner := data.owners.repo
word := input.words[_]
"#;

fn outcomes(tests: &str) -> Vec<String> {
    let tests = format!("package guard_test\nimport data.guard\n{tests}");
    let results =
        run_tests(&files(&[("guard/main.rego", POLICY), ("guard/main_test.rego", &tests)]));
    results
        .iter()
        .map(|result| format!("{} {} {:?}", result.at.line, result.name, result.outcome))
        .collect()
}

#[test]
fn with_replaces_input_data_rules_and_functions() {
    for body in [
        r#"guard.too_long with input as {"words": [1, 2, 3]}"#,
        "not guard.too_long with input.words as [1]",
        "guard.too_long with input.words as [1] with guard.limit as 0",
        "guard.too_long with input.words as [] with data.guard.size as 9",
        "guard.too_long with input.words as [1] with guard.size as ten_times",
        "guard.too_long with input.words as [] with count as 9",
        r#"guard.owner == "web" with data.owners as {"repo": "web"}"#,
        "every n in [3, 4] { guard.too_long with input.words as numbers.range(1, n) }",
        "guard.too_long with input.words as [1, 2, 3]; not guard.too_long",
    ] {
        let tests = format!("test_it if {{ {body} }}\nten_times(words) := 10 * guard.size(words)");
        assert_eq!(outcomes(&tests), ["3 guard_test.test_it Passed"], "{body}");
    }
}

#[test]
fn each_test_says_why_it_failed() {
    let tests = "test_a if {\n\tguard.limit == 2\n\tguard.limit == 3\n}\ntest_a if true\ntest_b := 1\ntodo_test_c if false\n\
        test_d if guard.word with input.words as [1, 2]\ntest_e if unknown\ntest_f[n] if some n in [1]";
    insta::assert_snapshot!(outcomes(tests).join("\n"), @r#"
    3 guard_test.test_a Failed("line 5, `guard.limit == 3`, does not hold")
    7 guard_test.test_a Passed
    8 guard_test.test_b Failed("its value is 1, not true")
    9 guard_test.todo_test_c Skipped
    10 guard_test.test_d Failed("`guard.word` has two values, 1 and 2")
    11 guard_test.test_e Failed("it, or a rule that it uses, has an error")
    11 policies/guard/main_test.rego Failed("variable `unknown` is unsafe: nothing gives it a value. Fix: give it a value with `:=` or `some ... in`, outside any `not`")
    12 guard_test.test_f Failed("a test with a key in its head cannot fail for one case. Fix: loop over the cases with `every`")
    "#);
}

#[test]
fn a_test_file_that_does_not_parse_fails() {
    assert!(matches!(&outcomes("test_a if {")[..], [only] if only.contains("does not parse")));
}

#[test]
fn examples_belong_to_the_rule_below() {
    let (examples, issues) = examples(&guard(
        "# example deny: git push -f a:b\n# Prose between.\n#example pass read: .env\ndecisions contains 1\n\n\
         # example ask mcp: github/merge\n\ndecisions contains 2\n# example allow: ls\ndecisions_made := 1",
    ));
    let found: Vec<_> = examples
        .iter()
        .map(|it| (it.at.line, it.rule.as_deref(), it.expect, it.tool, it.text.as_str()))
        .collect();

    assert_eq!(issues, []);
    assert!(examples.iter().all(|example| example.bundle == "guard"));
    assert_eq!(
        found,
        [
            (
                2,
                Some("guard/main.rego:5"),
                Some(Decision::Deny),
                ExampleTool::Shell,
                "git push -f a:b"
            ),
            (4, Some("guard/main.rego:5"), None, ExampleTool::Read, ".env"),
            (7, None, Some(Decision::Ask), ExampleTool::Mcp, "github/merge"),
            (10, None, Some(Decision::Allow), ExampleTool::Shell, "ls"),
        ]
    );
}

#[test]
fn a_faulty_example_is_an_issue_and_prose_is_not() {
    for (comment, fix) in [
        ("# example denny: x", Some("did you mean `deny`?")),
        ("# example block: x", Some("expect deny, ask, allow or pass")),
        ("# exmaple deny: x", Some("write `example`, not `exmaple`")),
        ("# example deny git push", Some("write `# example deny: COMMAND`")),
        ("# example deny:", Some("write `# example deny: COMMAND`")),
        (
            "# example deny reed: x",
            Some("name the tool as read, write, fetch or mcp, or leave it out for a shell command"),
        ),
        ("# Example: git push -f", None),
        ("# example: git push -f", None),
        ("# example usage: f(x)", None),
        ("# Examples allow a reader to see: this", None),
        ("# For example deny: this", None),
    ] {
        let (examples, issues) = examples(&guard(comment));
        assert_eq!(
            (examples.len(), issues.first().map(|issue| issue.fix.as_str())),
            (0, fix),
            "{comment}"
        );
    }
}
