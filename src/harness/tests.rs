use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::decide::{Action, Edit};
use crate::machine::Machine;

fn machine() -> Machine {
    let binary = || Ok("/opt/tempa".into());
    Machine {
        managed: Ok(None),
        home: "/home/dev".into(),
        tempa_home: "/home/dev/.tempa".into(),
        temp: "/tmp".into(),
        now: jiff::Timestamp::UNIX_EPOCH,
        variables: |_| None,
        binary,
    }
}

#[test]
fn braces_are_spelt_out_for_readers_that_split_on_commas() {
    for (paths, expected) in [
        (json!(["**/*.{ts,tsx}"]), "**/*.ts,**/*.tsx"),
        (json!("src/{a,b/{c,d}}.rs, docs/**"), "src/a.rs,src/b/c.rs,src/b/d.rs,docs/**"),
        (json!(["a{b"]), "a{b"),
        (json!(["{a,b}".repeat(40)]), "**"),
    ] {
        assert_eq!(frontmatter::comma_separated(&frontmatter::list(&paths)), expected);
    }
}

#[test]
fn a_patch_gives_every_file_that_it_touches() {
    let patch = "*** Begin Patch\n*** Add File: a.txt\n+rm -rf /\n*** Update File: b.txt\n@@ fn main\n keep\n-old\n+new\n@@\n-x\n  *** Delete File: c d.txt\r\n*** Update File: e\n*** Move to: f\n*** End Patch";
    let pair = |old: &str, new: &str| (old.to_owned(), new.to_owned());
    let edits = vec![
        Edit::Create { path: "a.txt".into(), content: "rm -rf /\n".into() },
        Edit::Change {
            path: "b.txt".into(),
            replacements: vec![pair("keep\nold\n", "keep\nnew\n"), pair("x\n", "")],
        },
        Edit::Delete { path: "c d.txt".into() },
        Edit::Delete { path: "e".into() },
        Edit::Change { path: "f".into(), replacements: Vec::new() },
    ];
    assert_eq!(patch::action(patch).unwrap(), Action::Write { edits });
    assert!(patch::action("not a patch").is_err());
}

#[test]
fn a_windows_path_is_quoted_for_powershell_or_refused() {
    let line = |id: &str, binary| {
        by_id(id).unwrap().hooks(binary)["SessionStart"][0]["hooks"][0]["command"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert!(
        line("gemini-cli", "C:/Program Files/O’Brien's/tempa.exe")
            .starts_with("& 'C:/Program Files/O’’Brien''s/tempa.exe' hook")
    );
    assert!(line("codex", "C:/Tempa/tempa.exe").starts_with("C:/Tempa/tempa.exe hook"));
    assert!(by_id("antigravity").unwrap().refuses_path("C:/My Tools/tempa.exe").is_some());
    assert_eq!(by_id("antigravity").unwrap().refuses_path("C:/Program Files/tempa.exe"), None);
}

#[test]
fn cursors_server_is_found_in_a_workspace_as_cursor_spells_it() {
    let (workspace, url) = (tempfile::tempdir().unwrap(), "https://mcp.example.com/mcp");
    let servers = json!({"mcpServers": {"docs": {"url": url}}});
    std::fs::create_dir(workspace.path().join(".cursor")).unwrap();
    std::fs::write(workspace.path().join(".cursor/mcp.json"), servers.to_string()).unwrap();
    // On Windows that is `/C:/...`.
    let root = format!("/{}", setup::path_text(workspace.path()).trim_start_matches('/'));
    let json = json!({"hook_event_name": "beforeMCPExecution", "tool_name": "search", "url": url, "workspace_roots": [root]});
    let payload = Payload::read(json.to_string().as_bytes()).unwrap();

    let event = by_id("cursor").unwrap().decode(EventKind::PreTool, payload, &machine()).unwrap();

    let expected = Action::Mcp { server: "docs".into(), tool: "search".into() };
    assert!(matches!(&event, Event::PreTool(tool) if tool.call.action == expected), "{event:?}");
}

const KEYS: &str = "hook_event_name session_id cwd tool_name tool_input toolName toolArgs toolCall name args command file_path path paths edits \
    old_string new_string mcp_server mcp_context mcp_server_name server_name workspace_roots workspacePaths generation_id Arguments prompt";
const WORDS: &str = "PreToolUse preToolUse beforeMCPExecution afterFileEdit Bash bash Edit apply_patch Grep grep mcp__ mcp__é__ a-b MCP:x é \
    run_command call_mcp_tool web_fetch Write Delete /abs {\"command\":1}";

fn any_json() -> impl Strategy<Value = Value> {
    let word =
        prop::sample::select(WORDS.split(' ').chain(["", "*** Move to: x\né"]).collect::<Vec<_>>());
    let leaf =
        prop_oneof![8 => word.prop_map(Value::from), 1 => Just(Value::Null), 1 => Just(json!(0))];
    leaf.prop_recursive(3, 64, 16, |inner| prop_oneof![1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from), 3 => object_of(inner)])
}

fn object_of(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    prop::collection::vec(
        (prop::sample::select(KEYS.split(' ').collect::<Vec<_>>()), values),
        0..24,
    )
    .prop_map(Value::from_iter)
}

proptest! {
    #![proptest_config(crate::testing::seeded(1500))]

    #[test]
    fn any_payload_is_decoded_or_refused_and_a_refusal_denies(json in object_of(any_json())) {
        let mut payload = Payload::read(json.to_string().as_bytes()).unwrap();
        payload.process_dir = Some("/work".into());
        for harness in ALL {
            harness.kind_of(&payload);
            if let Err(error) = harness.decode(EventKind::PreTool, payload.clone(), &machine()) {
                let reply = harness.encode(EventKind::PreTool, &Answer::failure(EventKind::PreTool, &error.to_string()));
                prop_assert!(reply.stdout.contains("\"deny\""));
            }
        }
    }
}
