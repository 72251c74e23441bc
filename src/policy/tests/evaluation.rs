//! What compiled rules yield, and when they fail.

use super::*;
use crate::config::Decision;

fn decide(rules: &str) -> Result<Outcome, EvalError> {
    evaluate(&groups(&guard(rules)), &shell("git", &["push", "é", "7"]))
}

fn summary(outcome: &Outcome) -> String {
    let fired = outcome
        .decisions
        .iter()
        .map(|fired| format!("{} {}", fired.action.unwrap(), fired.location));
    fired.collect::<Vec<_>>().join(", ").replace("guard/main.rego:", "")
}

#[test]
fn every_way_to_write_a_head_names_its_line() {
    for (rules, expected) in [
        (r#"decisions contains {"action": "deny"}"#, "deny 2"),
        (r#"decisions contains d if d := {"action": "ASK"}"#, "ask 2"),
        (r#"decisions[d] if { d := {"action": "Allow"} }"#, "allow 2"),
        (r#"decisions[{"action": "deny"}] if true"#, "deny 2"),
        (r#"decisions contains {"action": "ask"} if { false } { true }"#, "ask 2"),
        (r#"decisions[d] := 1 if d := {"action": "deny"}"#, "deny 2"),
        (
            r#"decisions[d] if { d := {"action": "ask"} } { d := {"action": "deny"} }"#,
            "ask 2, deny 2",
        ),
        (
            r#"decisions[d] if { false; d := {"action": "ask"} } else if { d := {"action": "deny"} }"#,
            "deny 2",
        ),
        (
            "decisions[{\"action\": \"ask\"}] if true\n\ndecisions contains {\"action\": \"deny\"}",
            "ask 2, deny 4",
        ),
        (
            "default decisions := []\ndecisions := [{\"action\": \"ask\"}] if false else := [{\"action\": \"deny\"}]",
            "deny 3",
        ),
        (r#"decisions := {{"action": a} | some a in ["ask", "deny"]}"#, "ask 2, deny 2"),
        (r#"decisions contains {"action": "deny"} if input.call.operands[_]"#, "deny 2"),
        (r#"decisions contains {"action": "deny"} if false"#, ""),
    ] {
        assert_eq!(summary(&decide(rules).unwrap()), expected, "{rules}");
    }
}

#[test]
fn a_decision_carries_its_reason_id_and_flags() {
    let outcome = decide(
        r#"decisions contains {"action": "deny", "reason": $"no {input.call.operands[0]}", "id": "push", "note": 1}
        decisions contains {"flags": [
            {"name": "a"},
            {"name": "b", "value": [null], "expires_after": 5, "expires_unit": "seconds"},
            {"name": "c", "value": false, "expires_after": 2, "expires_unit": "invocations"},
            {"name": "d", "expires_after": 0},
        ]}
        guidances contains {"content": "rebase first", "flags": [{"name": "told"}]}
        guidances[g] if { count(decisions) == 2; g := {"content": "two fired"} }"#,
    )
    .unwrap();

    let flag = |name: &str, value, expiry| Flag { name: name.to_owned(), value, expiry };
    let fired = |line, flags| Fired {
        action: None,
        reason: None,
        id: None,
        location: format!("guard/main.rego:{line}"),
        flags,
    };
    let deny = Fired {
        action: Some(Decision::Deny),
        reason: Some("no push".into()),
        id: Some("push".into()),
        ..fired(2, vec![])
    };
    let flags = vec![
        flag("a", json!(true), None),
        flag("b", json!([null]), Some(Expiry::Seconds(5))),
        flag("c", json!(false), Some(Expiry::Invocations(2))),
        flag("d", json!(true), Some(Expiry::Seconds(0))),
    ];
    assert_eq!(
        outcome.decisions,
        [deny, fired(3, flags), fired(9, vec![flag("told", json!(true), None)])]
    );
    assert_eq!(outcome.guidance, ["rebase first", "two fired"]);
}

#[test]
fn conditions_hold_as_they_do_in_opa() {
    let helpers = "yes(_) := true\nno(_) := false\ndefault size(_) := 0\nsize(x) := 1 if x == 1\nprogram := input.call.program";
    for (condition, holds) in [
        ("not input.event.command", true),
        ("not input.event.command == 1", true),
        ("not input.event.command != 1", false),
        ("not no(input.event.command)", false),
        ("yes(input.event.command)", false),
        (r#"not "a" in input.event.command"#, false),
        ("size(2) == 0", true),
        (r#"sprintf("%s %s", ["a"]) == "a %!s(MISSING)""#, true),
        ("0.1 + 0.2 == 0.3", true),
        ("12345678901234567890123 - 12345678901234567890122 == 1", true),
        (r#"net.cidr_contains("10.0.0.0/8", "::ffff:10.0.0.1")"#, true),
        ("x := 2; 0 - 2 == -x; (-x) + 1 == -(x - 1)", true),
        (r#"walk(input, [["call", "program"], "git"])"#, true),
        (r#"regex.match(`^\w$`, input.call.operands[1])"#, false),
        (r#"regex.match(`^\W$`, input.call.operands[1])"#, true),
        (r#"glob.match("*:b", [":"], "a:c:b")"#, false),
        (r#"program == "rm" with input.call.program as "rm""#, true),
        ("some x in [\"a\", 2]; x + 1 == 3", true),
        ("x == 2; y = 1; x = y + 1", true),
        ("every x in input.event.command { x }", false),
    ] {
        let outcome = decide(&format!(
            "decisions contains {{\"action\": \"deny\"}} if {{ {condition} }}\n{helpers}"
        ))
        .unwrap();
        assert_eq!(!outcome.decisions.is_empty(), holds, "{condition}");
    }
}

#[test]
fn what_could_hide_a_deny_is_an_error() {
    let deny_if = |condition: &str, rules: &str| {
        format!("decisions contains {{\"action\": \"deny\"}} if {condition}\n{rules}")
    };
    for (rules, cause) in [
        (deny_if("level", "level := 1\nlevel := 2"), "`guard.level` has two values, 1 and 2"),
        (deny_if("word", "word := input.call.operands[_]"), "`guard.word` has two values"),
        (deny_if("not f(1)", "f(_) := 1\nf(x) := x + 1"), "`guard.f` has two values"),
        (
            deny_if("last", "last[1] := word if some word in input.call.operands"),
            "`guard.last` has two values for one key",
        ),
        (
            deny_if("count({1: w | some w in input.call.operands})", ""),
            "comprehension at policies/guard/main.rego:2 has two",
        ),
        (
            deny_if("regex.match(concat(\"(\", input.call.operands), \"\")", ""),
            "is not valid: unclosed group",
        ),
        (
            r#"decisions contains {"action": input.call.program}"#.to_owned(),
            "guard/main.rego:2 gave a malformed result: the action `git`",
        ),
        (deny_if("numbers.range(1, 1e12)", ""), "`numbers.range` would make more than"),
        (deny_if("net.cidr_expand(\"::/0\")", ""), "`net.cidr_expand` would make more than"),
        ("decisions contains input.call.program".to_owned(), r#""git" is not an object"#),
        ("decisions contains input.call".to_owned(), "it has no `action`"),
        (
            r#"decisions contains {"action": "deny", "reason": input.call}"#.to_owned(),
            "`reason` is",
        ),
        ("guidances contains input.call".to_owned(), "it has no `content`"),
        ("decisions := input.call.program".to_owned(), "not a set of results"),
    ] {
        let error = decide(&rules).unwrap_err().to_string();
        assert!(error.contains(cause), "{rules}: {error}");
    }
}

#[test]
fn the_longest_chain_that_compiles_also_runs() {
    let chain: String = (1..16).map(|n| format!("f{n}(x) := f{}(x)\n", n + 1)).collect();
    let outcome =
        decide(&format!("{chain}f16(x) := x\ndecisions contains f1({{\"action\": \"ask\"}})"));
    assert!(outcome.is_ok_and(|outcome| outcome.decisions.len() == 1));
}

#[test]
fn a_runaway_policy_is_stopped() {
    let rules = r#"decisions contains {"action": "deny"} if { n := numbers.range(1, 1000); n[_]; n[_]; n[_] == 0 }"#;
    assert_eq!(decide(rules), Err(EvalError::OverBudget));
}

#[test]
fn a_program_starts_afresh_after_a_failure() {
    let groups = groups(&guard(
        "word := input.call.operands[_]\ndecisions contains {\"action\": \"ask\", \"reason\": word}",
    ));
    let mut program = Program::from_source(&groups[0].source).unwrap();
    let mut reason = |operands| {
        program
            .evaluate(&to_value(&shell("ls", operands)))
            .map(|outcome| outcome.decisions[0].reason.clone())
    };

    assert_eq!(reason(&["a"]), Ok(Some("a".into())));
    assert!(reason(&["a", "b"]).is_err());
    assert_eq!(reason(&["b"]), Ok(Some("b".into())));
}

#[test]
fn bundles_use_helpers_subfolders_and_each_other() {
    let files = files(&[
        ("helpers/words.rego", "package helpers.words\nhas(word) if word in input.call.operands"),
        (
            "team-a/main.rego",
            "package team_a\ndecisions contains {\"action\": \"ask\"} if input.call.program == \"git\"",
        ),
        (
            "guard/git/push.rego",
            "package guard\nimport data.helpers.words as w\n\ndecisions contains {\"action\": \"deny\"} if w.has(`push`)",
        ),
        (
            "guard/main.rego",
            "package guard\nimport data[\"team_a\"]\nimport input.call\ndecisions contains d if { some d in team_a.decisions; call.program != \"\" }",
        ),
        ("guard/main_test.rego", "package guard\ndecisions contains {\"action\": \"allow\"}"),
    ]);

    assert_eq!(compile(&files).bundles.keys().collect::<Vec<_>>(), ["guard", "team-a"]);
    assert_eq!(
        summary(&evaluate(&groups(&files), &shell("git", &["push"])).unwrap()),
        "deny guard/git/push.rego:4, ask 4"
    );
}

#[test]
fn a_cut_off_program_is_an_error() {
    let group =
        groups(&guard(r#"decisions contains {"action": "deny"} if count(input.paths) > 0"#))
            .remove(0);
    for length in 0..group.bytecode.len() {
        assert!(matches!(Program::load(&group.bytecode[..length]), Err(EvalError::Unreadable(_))));
    }
    for length in 0..group.source.len() {
        assert!(matches!(
            Program::from_source(&group.source[..length]),
            Err(EvalError::Unreadable(_))
        ));
    }
}
