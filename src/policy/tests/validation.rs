//! What `compile` refuses or warns of, where, and the fix it gives.

use super::*;

fn issues(files: &[SourceFile]) -> Vec<String> {
    let line = |issue: &crate::config::Issue| {
        issue.to_string().replace("\n ", "").replace("policies/guard/main.rego:", "")
    };
    compile(files).issues.iter().map(line).collect()
}

/// Each case gives one issue, which has the words before and after the ellipsis.
fn check(cases: &[(&str, &str)]) {
    for (rules, expected) in cases {
        let (issues, (start, rest)) =
            (issues(&guard(rules)), expected.split_once('…').unwrap_or((expected, "")));
        assert!(
            matches!(&issues[..], [issue] if issue.starts_with(start) && issue.contains(rest)),
            "{rules}: {issues:#?}"
        );
        assert_eq!(
            compile(&guard(rules)).bundles.is_empty(),
            expected.contains("error:"),
            "{rules}"
        );
    }
}

#[test]
fn what_opa_refuses_is_refused() {
    check(&[
        ("a if {\n\t\t1 +\n\t}", "4:2: error: this Rego does not parse"),
        ("a { true }", "2:3: error: this is Rego v0…opa fmt"),
        ("a[x] { x := 1 }", "2:6: error: this is Rego v0"),
        (
            "a if {\n\tword := 1\n\twrod == 1\n}",
            "4:2: error: variable `wrod` is unsafe…did you mean `word`?",
        ),
        ("a if not input.paths[_]", "2:22: error: variable `_` is unsafe"),
        ("a if not is_null(input.paths[_])", "2:30: error: variable `_` is unsafe"),
        ("a[1]", "2:1: error: this is Rego v0"),
        ("a := 1\n\"stray\"\nb := 1", "3:2: error: this Rego does not parse: expecting a rule"),
        ("a contains 1 if false else := 2", "2:1: error: this Rego does not parse…`else`"),
        ("a contains x if true", "2:12: error: variable `x` is unsafe"),
        ("a if { x := y + 1 }", "2:13: error: variable `y` is unsafe"),
        ("a if [1 | x > 1]", "2:11: error: variable `x` is unsafe"),
        ("a if { x := 1; x := 2 }", "2:16: error: variable `x` is declared twice"),
        (
            "a if startwith(\"a\", \"b\")",
            "2:6: error: there is no function `startwith`…`startswith`",
        ),
        (
            "is_safe(_) := 1\na if is_save(1)",
            "3:6: error: there is no function `is_save`…`is_safe`",
        ),
        ("a if lower()", "2:6: error: `lower` is given 0 arguments…give it 1"),
        ("f(_) := 1\na := f", "3:6: error: `guard.f` is a function"),
        ("a if b\nb if a", "2:1: error: a rule depends on itself: guard.a -> guard.b -> guard.a"),
        ("a if data.guard[_]", "2:1: error: a rule depends on itself"),
        (
            "a := 1\na contains 1",
            "3:1: error: this rule conflicts with `guard.a`, which is already a single value",
        ),
        ("f(_) := 1\nf(_, _) := 1", "3:1: error: this rule conflicts…a function of 1 argument"),
        ("default a := 1\ndefault a := 2", "3:1: error: `guard.a` has a second default"),
    ]);
}

#[test]
fn what_can_never_match_the_input_is_pointed_out() {
    check(&[
        (
            "a if { some p in input.paths; p.acess == 1 }",
            "2:1: warning: the input has no `input.paths[_].acess`…`access`",
        ),
        (
            "a := [p | p := input.paths[_]; p.access == \"edit\"]",
            "2:1: warning: `input.paths[_].access` is never \"edit\"",
        ),
        (
            "a if input.tool.kind in {\"read\", \"bash\"}",
            "2:1: warning: `input.tool.kind` is never…shell",
        ),
        (
            "a if contains(input.call.flags, \"-f\")",
            "2:1: warning: `contains` takes a string…in input.call.flags",
        ),
        (
            r#"decisions contains {"action": "deny", "message": "No."}"#,
            "2:1: warning: nothing reads a decision's `message`",
        ),
        (
            r#"decisions contains {"action": "allow", "id": "tempa/approved"}"#,
            "2:1: error: ids that start with `tempa/`",
        ),
        ("a if input.call.program == 'npm'", "2:28: error: this Rego does not parse…double quotes"),
    ]);
}

#[test]
fn what_could_not_be_trusted_is_refused() {
    let chain: String = (0..17).map(|n| format!("r{n} := r{}\n", n + 1)).collect();
    let variables: String = (0..300).map(|n| format!("v{n} := input.paths\n")).collect();
    check(&[
        ("a if { x := 1; -x + 1 == 0 }", "2:16: error: it is unclear…`(-x) + 1`"),
        ("a := http.send({})", "2:6: error: `http.send` is refused…write the data into the policy"),
        ("a := time.now_ns()", "2:6: error: `time.now_ns` is refused…a flag that expires"),
        ("a := rand.intn(\"\", 2)", "2:6: error: `rand.intn` is refused"),
        ("a := yaml.marshal(1)", "2:6: error: the builtin `yaml.marshal` is not available"),
        (
            "a if regex.match(`a(?!b)`, \"\")",
            "2:6: error: the pattern `a(?!b)` is not valid…look-around",
        ),
        ("a if glob.match(`[a`, [], \"\")", "2:6: error: the glob `[a` is not valid"),
        (
            r#"decisions contains {"action": "block"}"#,
            "2:1: error: this rule's decision is malformed: the action `block`",
        ),
        (
            r#"decisions[d] if d := {"acton": "deny", "reason": input.file_path}"#,
            "2:1: error: this rule's decision…no `action`",
        ),
        (r#"decisions contains "no""#, "2:1: error: this rule's decision…not an object"),
        (
            r#"decisions["push"] := {"action": "deny"}"#,
            "2:1: error: this rule's decision…not an object",
        ),
        (
            r#"decisions contains {"flags": [{"name": "a", "expires_unit": "days"}]}"#,
            "2:1: error: this rule's decision…`days`",
        ),
        (r#"guidances contains {"text": "a"}"#, "2:1: error: this rule's guidance…no `content`"),
        ("decisions(_) := 1", "2:1: error: `decisions` cannot be a function"),
        (&format!("{chain}r17 := 1"), "2:1: error: `guard.r0` starts a chain of more than 17"),
        (
            &format!("decisions contains input.call if {{\n{variables}}}"),
            "2:1: error: this rule…255 values",
        ),
    ]);
}

#[test]
fn likely_mistakes_are_warnings() {
    check(&[
        ("decision contains 1", "2:1: warning: nothing reads `decision`…`decisions`"),
        ("deny contains \"no\"", "2:1: warning: nothing reads `deny`…`decisions`"),
        ("guidance contains 1", "2:1: warning: nothing reads `guidance`…`guidances`"),
        ("guidance_activations contains \"a\"", "2:1: warning: `guidance_activations` is not used"),
        (
            "a := input.pypi_metadata.name",
            "2:6: warning: `input.pypi_metadata` is always undefined",
        ),
        (
            "a := input.parsed.excutable",
            "2:6: warning: the input has no `input.parsed.excutable`…`executable`",
        ),
        (
            "import input.calls\na := calls.program",
            "3:6: warning: the input has no `input.calls`…`call`",
        ),
        (
            "names := 1\na := data.guard.name",
            "3:6: warning: no rule defines `data.guard.name`…`names`",
        ),
        (
            "odd if regex.match(`a`, input.file_path)\ndecisions contains {\"action\": \"ask\"} if odd",
            "3:1: warning: this rule can slow every command: it uses `regex.match`…input.call.program",
        ),
    ]);
}

#[test]
fn sound_policies_have_no_issues() {
    let long_line = format!("a := [{}]", "1, ".repeat(1000));
    for rules in [
        "deny contains \"no\"\ndecisions contains {\"action\": \"deny\", \"reason\": why} if some why in deny",
        r#"decisions contains {"action": "ask"} if { input.tool.kind == "read"; regex.match(`a`, input.file_path) }"#,
        "a := input.session_flags.anything",
        "import rego.v1\nimport future.keywords.in\na if print(1)",
        &long_line,
    ] {
        assert_eq!(issues(&guard(rules)), [""; 0], "{rules}");
    }
}

#[test]
fn a_package_belongs_to_its_folder() {
    let issues = issues(&files(&[
        ("a-b/x.rego", "package a_b"),
        ("a_b/x.rego", "package a_b"),
        ("helpers/x.rego", "package helpers\ndecisions contains 1"),
        ("loose.rego", "package loose"),
        ("team/git/x.rego", "package team.git\ndecisions contains 1"),
        ("web/x.rego", "\npackage team"),
    ]));
    let expected = [
        "policies/a_b/x.rego:1:1: error: bundles `a-b` and `a_b` would share one package",
        "policies/helpers/x.rego:2:1: warning: `helpers.decisions` never runs",
        "policies/loose.rego:1:1: error: this policy is in no bundle",
        "policies/team/git/x.rego:2:1: warning: `team.git.decisions` never runs",
        "policies/web/x.rego:2:1: error: package `team` is in the folder of bundle `web`",
    ];
    assert!(
        issues.len() == expected.len()
            && issues.iter().zip(expected).all(|(issue, start)| issue.starts_with(start)),
        "{issues:#?}"
    );
}

#[test]
fn an_error_removes_only_the_bundles_it_touches() {
    let uses = |package: &str, condition: &str| {
        format!("package {package}\ndecisions contains {{\"action\": \"deny\"}} if {condition}")
    };
    for helper in ["package helpers\nrisky(", "package helpers\nrisky(_) if unknown\nlimit := 1"] {
        let compiled = compile(&files(&[
            ("helpers/x.rego", helper),
            ("calls/x.rego", &uses("calls", "data.helpers.risky(1)")),
            ("reads/x.rego", &uses("reads", "data.helpers.limit")),
            ("through/x.rego", &uses("through", "data.calls.decisions[_]")),
            ("apart/x.rego", &uses("apart", "true")),
        ]));
        assert_eq!(compiled.bundles.keys().collect::<Vec<_>>(), ["apart"]);
        assert_eq!(
            compiled.issues.iter().map(|issue| &issue.at.file).collect::<Vec<_>>(),
            ["policies/helpers/x.rego"]
        );
    }
}

#[test]
fn a_missing_import_is_named() {
    let helper = ("helpers/x.rego", "package helpers\nf(_) := 1\nlimit := 1");
    let issues = issues(&files(&[
        helper,
        ("guard/main.rego", "package guard\na if helpers.f(1)\nb if helpers.limit"),
    ]));
    assert!(
        issues.len() == 2
            && issues.iter().all(|issue| issue.ends_with("add `import data.helpers`")),
        "{issues:#?}"
    );
}

#[test]
fn the_manual_lists_every_builtin() {
    let manual = include_str!("../../../docs/rego.md");
    let missing: Vec<_> =
        builtins::names().filter(|name| !manual.contains(&format!("`{name}`"))).collect();
    assert_eq!(missing, [""; 0]);
}

#[test]
fn no_damaged_policy_panics() {
    let rules = "import input.call as c\nf([a, {\"k\": b}]) := $\"é{a}\" if { every k, v in b { not v[k] } } else := -1\n\
        p.q[k] contains {x: 1 | some x in c} if { walk(c, [k, _]) with f as 1 }\ndecisions[d] if d := f(p)";
    for (at, character) in rules.char_indices() {
        for damaged in
            [rules[..at].to_owned(), [&rules[..at], &rules[at + character.len_utf8()..]].concat()]
        {
            let compiled = compile(&guard(&damaged));
            match compiled.bundles.get("guard") {
                Some(groups) => _ = evaluate(groups, &shell("ls", &[])),
                None => assert!(compiled.issues.iter().any(|issue| issue.is_error()), "{damaged}"),
            }
        }
    }
}
