use std::path::Path;

use serde_json::{Value, json};

use super::*;
use crate::shell::Reach;

const WORKSPACE: &str = "/home/dev/project";

fn places() -> Places {
    Places {
        workspace: Some(WORKSPACE.into()),
        home: Some("/home/dev".into()),
        temp: Some("/scratch".into()),
    }
}

fn as_json(document: &Document) -> Value {
    let flags = json!({"tested": true}).into();
    serde_json::from_str(&document.with_flags(flags).to_json_str().unwrap()).unwrap()
}

fn documents(call: &ToolCall) -> Vec<Value> {
    let documents = Documents::new(call, &places(), &["guard"]);
    Input::new(call, &places(), &[])
        .subjects
        .iter()
        .map(|subject| as_json(&documents.of(subject)))
        .collect()
}

fn last(action: Action) -> Value {
    documents(&ToolCall::trial(action, WORKSPACE)).pop().unwrap()
}

#[test]
fn parsed_keeps_the_pairing_that_existing_policies_expect() {
    for (command, pointer, expected) in [
        ("rm -rf build", "/parsed/options", json!({"-rf": "build"})),
        ("rm -rf build", "/parsed/arguments", json!([])),
        ("ls -l -a --sort='a b'", "/parsed/flags", json!(["-l", "-a"])),
        ("ls -l -a --sort='a b'", "/parsed/options", json!({"--sort": "a b"})),
        ("/usr/bin/git -C x status", "/parsed/subcommand", json!("status")),
        ("./git status", "/parsed/executable", json!("./git")),
        ("pytest tests/a.py b", "/parsed/subcommand", json!(null)),
        ("grep -e x -e y", "/parsed/repeated_options", json!({"-e": ["x"]})),
        ("[ -f a -a b -nt c -a -n d ]", "/parsed/test_paths", json!(["a", "b", "c"])),
        ("D=/tmp/x; cat ~/* \"$D\"", "/parsed/arguments", json!(["~/*", "/tmp/x"])),
        (
            "a 2>err 2>&1 <<EOF\nEOF",
            "/parsed/redirects",
            json!([{"op": ">", "path": "err"}, {"op": "<<", "path": "EOF"}]),
        ),
        ("uv run pytest", "/parsed/executable", json!("uv")),
        ("uv run pytest", "/call/program", json!("pytest")),
        ("timeout 5 pytest", "/parsed/executable", json!("pytest")),
        (
            "cat a ./b ~/c ../d",
            "/resolved_paths",
            json!({"./b": "b", "~/c": "/home/dev/c", "../d": "/home/dev/d"}),
        ),
        ("cd s; cat a ..", "/resolved_paths", json!({"a": "s/a", "..": "."})),
        ("cat $A --b=$B c", "/expanded_words", json!({"$A": true, "$B": true, "--b=$B": true})),
        ("git -c a=1 -c b=2 log", "/call/options", json!({"-c": ["a=1", "b=2"]})),
        ("ls", "/file_path", json!(false)),
    ] {
        assert_eq!(last(Action::shell(command)).pointer(pointer), Some(&expected), "{command}");
    }
}

#[test]
fn each_path_has_a_place() {
    for (word, place) in [
        (".", "workspace"),
        ("a/$X", "workspace"),
        ("../project2", "home"),
        ("~", "home"),
        ("/tmp/a", "temp"),
        ("/scratch/a*", "temp"),
        ("/scratch/*", "outside"),
        ("/tmp", "outside"),
        ("/home/other", "outside"),
        ("$X/a", "unknown"),
        ("a/$X/..", "unknown"),
    ] {
        assert_eq!(last(Action::shell(format!("ls {word}")))["paths"][0]["place"], place, "{word}");
    }
}

#[test]
fn a_pattern_reaches_what_it_could_match() {
    let reach = |above, equal, below| Reach { above, equal, below };
    for (word, expected) in [
        ("~/.tempa", reach(false, true, false)),
        ("~/.TEMPA/a", reach(false, false, true)),
        ("~", reach(true, false, false)),
        ("~/.t[a-f]m*", reach(false, true, false)),
        ("~/.t[!e]m*", Reach::default()),
        ("/home/*", reach(true, false, false)),
        ("/home/$USER/.tempa/a", reach(false, false, true)),
        ("~/.tempa/$X", reach(false, false, true)),
        ("$X/.tempa", reach(false, true, false)),
        ("$X/a", Reach::default()),
        ("$X", Reach::default()),
        ("~/.tempa2", Reach::default()),
    ] {
        let input = Input::new(
            &ToolCall::trial(Action::shell(format!("rm {word}")), WORKSPACE),
            &places(),
            &[],
        );
        let found = input.subjects[0].paths[0].reach(Path::new("/home/dev/.tempa"));
        assert_eq!(found, expected, "{word}");
    }
}

#[test]
fn the_host_is_the_one_that_would_be_contacted() {
    for (url, host) in [
        ("https://Example.com.:8443/a", "example.com"),
        ("https://example.com@example.org/", "example.org"),
        (r"https://example.org\@example.com/", "example.org"),
        ("https://example.org?@example.com", "example.org"),
        ("http://[::1]:80/", "::1"),
        ("https://%65xample.com", "example.com"),
        ("example.com:8080/a", "example.com"),
        ("file:///etc/hosts", ""),
    ] {
        assert_eq!(last(Action::fetch(url))["tool"]["host"], host, "{url}");
    }
}

#[test]
fn an_mcp_tool_reports_the_files_that_its_arguments_name() {
    let mut call =
        ToolCall::trial(Action::Mcp { server: "files".into(), tool: "get".into() }, WORKSPACE);
    call.parameters =
        json!({"paths": ["a", "~/b"], "url": "https://example.com/c", "query": "d/e"});
    let document = documents(&call).pop().unwrap();
    let paths: Vec<_> =
        document["paths"].as_array().unwrap().iter().map(|it| &it["path"]).collect();
    assert_eq!(paths, ["/home/dev/project/a", "/home/dev/b"]);
    assert_eq!(
        document["tool"],
        json!({"kind": "mcp", "server": "files", "name": "get", "host": ""})
    );
}

#[test]
fn parameters_are_cut_off_where_they_nest_too_deeply() {
    let mut call = ToolCall::trial(Action::Other { read_only: false }, WORKSPACE);
    call.parameters = (0..1_000).fold(json!(1), |inner, _| Value::Array(vec![inner]));
    let expected = (0..24).fold(Value::Null, |inner, _| json!([inner]));
    assert_eq!(documents(&call)[0]["event"]["parameters"], expected);
}

/// Checks the few keywords that the schema uses, and refuses any other.
fn conforms(value: &Value, schema: &Value) -> bool {
    schema.as_object().unwrap().iter().all(|(keyword, rule)| match keyword.as_str() {
        "$schema" | "title" | "description" | "properties" => true,
        "type" => match value {
            Value::Null => rule == "null",
            Value::Bool(_) => rule == "boolean",
            Value::Number(_) => rule == "number",
            Value::String(_) => rule == "string",
            Value::Array(_) => rule == "array",
            Value::Object(_) => rule == "object",
        },
        "const" => value == rule,
        "enum" => rule.as_array().unwrap().contains(value),
        "anyOf" => rule.as_array().unwrap().iter().any(|schema| conforms(value, schema)),
        "items" => value.as_array().unwrap().iter().all(|item| conforms(item, rule)),
        "required" => {
            rule.as_array().unwrap().iter().all(|name| value.get(name.as_str().unwrap()).is_some())
        }
        "additionalProperties" => value.as_object().unwrap().iter().all(|(name, field)| {
            let schema = schema["properties"].get(name).unwrap_or(rule);
            *schema != false && conforms(field, schema)
        }),
        unknown => panic!("{unknown}"),
    })
}

#[test]
fn every_document_matches_the_schema_exactly() {
    let calls = [
        Action::shell("cd s; A=1 git -c a=b -c c=d log $X >o | sh; [ -f ~/a ]; rm -r $Y/*; >p"),
        Action::Read { paths: vec!["src/**/*.rs".into()] },
        Action::Write { edits: vec![Edit::Delete { path: "/tmp/a".into() }] },
        Action::fetch("https://example.com"),
        Action::Mcp { server: "a".into(), tool: "b".into() },
        Action::Other { read_only: true },
    ]
    .map(|action| ToolCall::trial(action, WORKSPACE));
    let after_edit =
        as_json(&Documents::new(&calls[2], &Places::default(), &["guard"]).after_edit("/a.py"));
    assert_eq!(
        (&after_edit["file_path"], &after_edit["event"]["command"]),
        (&json!("/a.py"), &json!(""))
    );

    for mut document in calls.iter().flat_map(documents).chain([after_edit]) {
        assert!(conforms(&document, &crate::policy::input_schema()), "{document:#}");
        document["call"]["extra"] = json!(1);
        assert!(!conforms(&document, &crate::policy::input_schema()));
    }
}
