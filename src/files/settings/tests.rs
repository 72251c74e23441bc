//! Merging entries into the text of a settings file, with no disk.

use proptest::prelude::*;
use serde_json::json;

use crate::files::manifest::OwnedEntries;
use crate::files::{Entry, json_edit, parse_json};

fn merge(text: &str, owned: &OwnedEntries, entries: &[Entry]) -> (String, OwnedEntries) {
    let merged = super::merge::<json_edit::Document>(
        Some(text.as_bytes()),
        owned,
        &entries.iter().collect::<Vec<_>>(),
        false,
    )
    .unwrap();
    (String::from_utf8(merged.bytes.unwrap()).unwrap(), merged.owned)
}

fn deny(rule: &str) -> Entry {
    Entry::item(&["permissions", "deny"], rule)
}

#[test]
fn entries_take_on_the_style_of_their_file() {
    for (before, after) in [
        (r#"{"a":1}"#, r#"{"a":1, "permissions": {"deny":["x"]}}"#),
        (
            "{\r\n\t\"a\": 1 // one\r\n}",
            "{\r\n\t\"a\": 1, // one\r\n\t\"permissions\": {\r\n\t\t\"deny\": [\r\n\t\t\t\"x\"\r\n\t\t]\r\n\t}\r\n}",
        ),
        (
            "{\n    \"permissions\": {\"deny\": [\"mine\",],},\n}",
            "{\n    \"permissions\": {\"deny\": [\"mine\", \"x\",],},\n}",
        ),
    ] {
        assert_eq!(merge(before, &OwnedEntries::default(), &[deny("x")]).0, after);
    }
}

#[test]
fn the_users_entries_stay_theirs_even_when_equal_or_added_later() {
    let (text, owned) = merge(
        r#"{"permissions": {"deny": ["same"]}}"#,
        &OwnedEntries::default(),
        &[deny("same"), deny("x")],
    );
    let edited = text.replace(r#""x"]"#, r#""x", "later"], "allow": []"#);
    assert_eq!(
        merge(&edited, &owned, &[]).0,
        r#"{"permissions": {"deny": ["same", "later"], "allow": []}}"#
    );
}

#[test]
fn a_member_that_the_user_has_set_is_reported_and_kept() {
    let merged = super::merge::<json_edit::Document>(
        Some(br#"{"a": {"b": 1}}"#),
        &OwnedEntries::default(),
        &[&Entry::member(&["a"], "b", 2)],
        false,
    )
    .unwrap();
    assert_eq!(
        (merged.bytes.unwrap(), merged.conflicts),
        (br#"{"a": {"b": 1}}"#.to_vec(), vec!["a.b".to_owned()])
    );
}

/// Settings files in every style: each `~` becomes some whitespace or a comment.
fn settings_text() -> impl Strategy<Value = String> {
    let skeleton = prop::sample::select(vec![
        "~",
        "~{~}~",
        r#"{~"a"~:~"é,]}"~}"#,
        r#"{~"a":[1]~,~}~"#,
        r#"{~"permissions":~{~}~,~"z":1~}"#,
        r#"{~"permissions":{~"deny":~[~]~}~}"#,
        r#"{"permissions":{"deny":[~"mine"~,~"x"~]~,~"ask":[~"q"~,~]~}~,~"hooks":{~}~}"#,
    ]);
    let filler = prop::sample::select(vec![
        "",
        " ",
        "\n",
        "\n    ",
        "\r\n\t",
        "\n\n",
        " // note, ]\n",
        " /* { */ ",
    ]);
    (any::<bool>(), skeleton, prop::collection::vec(filler, 16)).prop_map(
        |(mark, skeleton, fillers)| {
            let text: String = skeleton
                .split('~')
                .zip([""].iter().chain(&fillers))
                .flat_map(|(piece, filler)| [*filler, piece])
                .collect();
            if mark { format!("\u{feff}{text}") } else { text }
        },
    )
}

proptest! {
    #![proptest_config(crate::testing::seeded(3000))]

    #[test]
    fn taking_entries_out_gives_back_the_same_bytes(original in settings_text()) {
        let hook = Entry::item(&["hooks", "Pre/Tool"], json!({"hooks": [{"command": "a \"b\""}]}));
        let (first, owned) = merge(&original, &OwnedEntries::default(), &[deny("x"), deny("y"), hook.clone()]);
        let (second, owned) = merge(&first, &owned, &[deny("y"), deny("z"), hook.clone(), Entry::item(&["permissions", "ask"], "w"), Entry::member(&[], "v", 1)]);
        let parsed = parse_json(&second).unwrap();
        prop_assert!(parsed["permissions"]["deny"].as_array().unwrap().ends_with(&[json!("y"), json!("z")]));
        prop_assert_eq!(&parsed["hooks"]["Pre/Tool"], &json!([hook.value]));
        prop_assert_eq!(merge(&second, &owned, &[]).0, original);
    }
}
