//! Which rules go in which group, and that grouping changes no result.

use proptest::prelude::*;
use proptest::sample::select;

use super::*;

const HELPERS: &str = r#"
shells := {"bash", "sh"}
program := input.call.program
is_git if input.call.program == "git"
runs(name) if input.call.program == name
is_shell(name) if name == "bash"
is_shell(name) if name == "sh"
default maybe := true
maybe if input.call.program == "git"
either if input.call.program == "git"
either if input.parsed.executable == "rm"
"#;

/// A condition, and the keys of a rule that has only that condition.
const CONDITIONS: &[(&str, &str)] = &[
    (r#"input.call.program == "git""#, "p:git"),
    (r#""rm" = input["parsed"].executable"#, "e:rm"),
    (r#"input.call.program in {"git", "rm"}"#, "p:git p:rm"),
    (r#"input.parsed.executable in ["sh"]"#, "e:sh"),
    (r#"input.tool.kind == "read""#, "k:read"),
    (r#"input.tool.kind == "shell"; input.call.program == "rm""#, "p:rm"),
    ("program in shells", "p:bash p:sh"),
    ("shells[input.call.program]", "p:bash p:sh"),
    ("is_git", "p:git"),
    (r#"runs("rm")"#, "p:rm"),
    ("is_shell(input.parsed.executable)", "e:bash e:sh"),
    ("maybe", "*"),
    ("either", "*"),
    ("not is_git", "*"),
    ("is_git == true", "*"),
    (r#"input.call.program != "git""#, "*"),
    (r#"not input.call.program == "git""#, "*"),
    (r#"input.call.program == "git" with input.call.program as "git""#, "*"),
    (r#"input.call.program in input.call.operands"#, "*"),
    (r#"[1 | input.call.program == "git"]"#, "*"),
    (r#"every word in input.call.operands { input.call.program == "git" }"#, "*"),
    (r#"_ = (input.call.program == "git")"#, "*"),
    (r#""x" in input.call.operands"#, "*"),
    (r#"some one in input.paths; one.access == "read""#, "a:read"),
    (r#"input.paths[_].access == "delete""#, "a:delete"),
    (r#"input.paths[_].access in {"read", "delete"}"#, "paths"),
    (r#"some other in input.paths; not other.access == "read""#, "paths"),
    (r#"not input.paths[0].access == "read""#, "*"),
    (r#"every each in input.paths { each.access == "read" }"#, "*"),
    (r#"input.call.code_from[_]"#, "code"),
];

fn keys(rules: &str) -> Vec<String> {
    groups(&guard(&format!("{rules}\n{HELPERS}")))
        .iter()
        .map(|group| group.keys.join(" "))
        .collect()
}

fn deny_if(condition: &str) -> String {
    format!("decisions contains {{\"action\": \"deny\"}} if {{ {condition} }}\n")
}

#[test]
fn only_a_test_that_must_hold_narrows_a_rule() {
    for (condition, expected) in CONDITIONS {
        assert_eq!(keys(&deny_if(condition)), [*expected], "{condition}");
    }
    assert_eq!(keys(&deny_if(r#"name := input.call.program; name == "git""#)), ["p:git"]);
    assert_eq!(keys(&deny_if(r#"program := "git"; program == "git""#)), ["*"]);
    assert_eq!(
        keys(r#"decisions[{"action": "ask"}] if { is_git } else if { runs("rm") }"#),
        ["p:git p:rm"]
    );
    assert_eq!(keys(r#"decisions[{"action": "ask"}] if { is_git } { true }"#), ["*"]);
    assert_eq!(keys(r#"guidances contains {"content": ""} if is_git"#), ["p:git"]);
}

#[test]
fn programs_with_the_same_rules_share_a_group() {
    let rules =
        [r#"program in {"a", "b", "c"}"#, r#"program == "c""#, "true"].map(deny_if).concat();
    assert_eq!(keys(&rules), ["p:a p:b", "p:c", "*"]);
}

#[test]
fn size_grows_in_step_with_the_source() {
    let size = |programs: usize| {
        let names: Vec<_> = (0..programs).map(|n| format!("tool{n}")).collect();
        let rules = names.iter().map(|name| {
            format!(
                "{}{name} if input.paths[_]\n",
                deny_if(&format!("program == {name:?}; {name}"))
            )
        });
        let for_all = deny_if(&format!("program in {names:?}"));
        let groups = groups(&guard(&format!("{}{for_all}{HELPERS}", rules.collect::<String>())));
        assert_eq!(groups.len(), programs + 1);
        groups.iter().map(|group| group.bytecode.len() + group.source.len()).sum::<usize>()
    };
    assert!(size(1000) < 11 * size(100));
}

#[test]
fn the_order_of_files_changes_no_byte() {
    let rules = format!(
        "package guard\n{}",
        CONDITIONS.iter().map(|(condition, _)| deny_if(condition)).collect::<String>()
    );
    let mut files =
        files(&[("guard/a.rego", &rules), ("guard/b.rego", &format!("{rules}{HELPERS}"))]);
    let first = groups(&files);
    files.reverse();
    assert_eq!(groups(&files), first);
}

fn rule() -> impl Strategy<Value = String> {
    let body = || {
        prop::sample::subsequence(CONDITIONS, 1..3).prop_shuffle().prop_map(|all| {
            all.iter().map(|(condition, _)| *condition).collect::<Vec<_>>().join("; ")
        })
    };
    (0..5, body(), body()).prop_map(|(form, a, b)| match form {
        0 => deny_if(&a),
        1 => format!(
            "decisions[d] if {{ {a}; d := {{\"action\": \"ask\", \"reason\": program}} }}\n"
        ),
        2 => format!("decisions[{{\"action\": \"allow\"}}] if {{ {a} }} else if {{ {b} }}\n"),
        3 => format!("decisions[{{\"action\": \"ask\"}}] if {{ {a} }} {{ {b} }}\n"),
        _ => {
            format!("guidances contains {{\"content\": $\"{{count(decisions)}}\"}} if {{ {a} }}\n")
        }
    })
}

proptest! {
    #![proptest_config(crate::testing::seeded(192))]

    #[test]
    fn sliced_equals_whole(
        rules in prop::collection::vec(rule(), 1..8),
        calls in prop::collection::vec((select(&["git", "rm", "sh", "ls"][..]), select(&["git", "rm", "bash", ""][..]), select(&["shell", "read"][..]), any::<bool>(), prop::collection::vec(select(&["read", "delete", "other"][..]), 0..3)), 6),
    ) {
        let files = guard(&format!("{}{}{HELPERS}", deny_if("false"), rules.concat()));
        let set = rego::RuleSet::read(&files);
        let entries = slice::entries(&set, "guard");
        let whole = vm::emit(&set.rules, entries.iter().flat_map(|entry| entry.roots(&set))).unwrap();
        let groups = groups(&files);
        let sorted = |mut outcome: Outcome| {
            outcome.decisions.sort_by_key(|fired| fired.location.clone());
            outcome.guidance.sort();
            outcome
        };
        for (executable, program, kind, has_operand, accesses) in calls {
            let mut input = call(executable, program, kind, if has_operand { &["x", "git"] } else { &[] });
            input["call"]["code_from"] = input["call"]["operands"].clone();
            input["paths"] = accesses.iter().map(|access| serde_json::json!({"access": access})).collect();
            let expected = Program::load(&whole).unwrap().evaluate(&to_value(&input)).unwrap();
            prop_assert_eq!(sorted(evaluate(&groups, &input).unwrap()), sorted(expected));
        }
    }
}
