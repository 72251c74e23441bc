//! `tempa mcp` as a proxy.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::device::{Device, eventually};
use crate::mcp_client::Mcp;
use crate::server::Server;
use crate::support::Laptop;
use crate::upstream::{Mood, Upstream};

const TOKEN: &str = "hush-7f3a9c1e";
const BEARER: &str = "Bearer hush-7f3a9c1e";

fn publish(server: &Server, more_settings: &str, upstreams: &[(&str, &Upstream)]) {
    let names = Vec::from_iter(upstreams.iter().map(|(name, _)| *name)).join(", ");
    let files = upstreams.iter().map(|(name, it)| (format!("mcp/{name}.yaml"), it.file()));
    let files = Vec::from_iter(files);
    let files = Vec::from_iter(files.iter().map(|(path, text)| (&**path, &**text)));
    server.push("acme", &format!("mcp: {{add: [{names}]}}, {more_settings}"), &files).success();
}

/// With `TOKEN` set for each upstream, and a device that a person is signed in on.
fn company(upstreams: &[(&str, &Upstream)]) -> (Server, Device) {
    let (server, device) = (Server::new(), Device::new());
    publish(&server, "", upstreams);
    for (_, upstream) in upstreams {
        server.set_mcp_credential(&upstream.url, TOKEN).success();
    }
    server.log_in(&device).success();
    (server, device)
}

fn proxied(mcp: &mut Mcp) -> Vec<String> {
    let (proxied, own): (_, Vec<_>) = mcp.tools().into_iter().partition(|it| it.contains("__"));
    assert!(own.contains(&"work_item".into()));
    proxied
}

fn echoes(mcp: &mut Mcp, server: &str) -> Result<(), String> {
    let said = mcp.call(&format!("{server}__echo"), json!({"n": [1, "é"]}))?;
    assert_eq!(said, r#"{"n":[1,"é"]}"#);
    Ok(())
}

fn is_list_change(message: &Value) -> bool {
    message["method"] == "notifications/tools/list_changed"
}

fn files_with_token(laptop: &Laptop) -> Vec<PathBuf> {
    let paths = walkdir::WalkDir::new(&laptop.root).into_iter().flatten();
    let holds = |bytes: Vec<u8>| memchr::memmem::find(&bytes, TOKEN.as_bytes()).is_some();
    paths.map(|it| it.into_path()).filter(|path| std::fs::read(path).is_ok_and(holds)).collect()
}

#[test]
fn the_credential_reaches_its_server_and_neither_the_model_nor_a_disk() {
    let upstream = Upstream::new(Mood::Wants(BEARER));
    let (server, device) = company(&[("db", &upstream)]);
    let mut mcp = Mcp::on(&device);
    assert_eq!(
        proxied(&mut mcp),
        ["db__drop_table", "db__echo", "db__fail", "db__flood", "db__hang", "db__tell"]
    );
    echoes(&mut mcp, "db").unwrap();
    let exact = mcp.call("db__echo", json!({"x": 0.212_918_907_267_134_58})).unwrap();
    assert_eq!(exact, r#"{"x":0.21291890726713458}"#);
    assert_eq!(mcp.call("db__drop_table", json!({})).unwrap(), "dropped");
    assert_eq!(mcp.request("tools/call", json!({"name": "db__nope"}))["error"]["code"], -32602);

    assert_eq!(mcp.call("db__tell", json!({})).unwrap(), "You sent Bearer [credential].");
    assert_eq!(
        mcp.request("tools/call", json!({"name": "db__fail"}))["error"],
        json!({"code": -32000, "message": "You sent Bearer [credential].", "data": "Bearer [credential]"})
    );
    assert!(!mcp.request("tools/list", json!({})).to_string().contains(TOKEN));
    let elsewhere = Upstream::new(Mood::Fine);
    for (mood, cause) in [
        (Mood::Wants("another"), "it refuses this device"),
        (Mood::Broken, "502 Bad Gateway"),
        (Mood::Page, "not one that MCP defines"),
        (Mood::Accepts, "no answer to it. The tool may have run"),
        (Mood::Confused, "no answer to it. The tool may have run"),
        (Mood::MovedTo(elsewhere.url.clone()), "it redirects"),
    ] {
        upstream.turn(mood);
        // Once on the link that was open, and once on a new one.
        for _ in 0..2 {
            let said = echoes(&mut mcp, "db").unwrap_err();
            assert!(said.contains(cause) && !said.contains("You sent"), "{said}");
        }
        upstream.turn(Mood::Fine);
        echoes(&mut mcp, "db").unwrap();
    }
    assert_eq!(elsewhere.headers("authorization"), []);
    let said = mcp.call("db__flood", json!({})).unwrap_err();
    assert!(said.contains("too large. The tool may have run"), "{said}");

    assert!(!mcp.end(&device).success().stderr.contains(TOKEN));
    device.settle();
    assert_eq!(
        [files_with_token(&device), files_with_token(&server.host)].concat(),
        [] as [PathBuf; 0]
    );
}

#[test]
fn a_server_that_is_down_or_slow_holds_up_nothing_else_and_joins_later() {
    let [fine, slow, broken] = [Mood::Fine, Mood::Silent, Mood::Broken].map(Upstream::new);
    let mut gone = Upstream::new(Mood::Fine);
    let closed_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    gone.url = format!("http://{closed_port}/mcp");
    let (_server, device) =
        company(&[("broken", &broken), ("gone", &gone), ("slow", &slow), ("well", &fine)]);
    let (mut mcp, started) = (Mcp::on(&device), Instant::now());
    let list = mcp.send("tools/list", json!({}));
    mcp.call("work_item", json!({})).unwrap();
    assert!(mcp.others.iter().all(|message| message["id"] != list));
    echoes(&mut mcp, "well").unwrap();
    assert!(proxied(&mut mcp).iter().all(|name| name.starts_with("well__")));
    assert!(started.elapsed() < Duration::from_secs(9));
    assert!(
        echoes(&mut mcp, "gone")
            .unwrap_err()
            .contains("`gone` is not available: it cannot be reached")
    );

    for (name, upstream) in [("slow__echo", slow), ("broken__echo", broken)] {
        mcp.others.clear();
        upstream.turn(Mood::Fine);
        mcp.wait_for(is_list_change);
        assert!(proxied(&mut mcp).contains(&name.into()));
    }
    let said = mcp.end(&device).success().stderr;
    assert_eq!(said.matches("`broken` is not available").count(), 1, "{said}");
}

#[test]
fn a_call_that_hangs_blocks_no_other_and_its_cancellation_is_passed_on() {
    let upstream = Upstream::new(Mood::Fine);
    let (_server, device) = company(&[("db", &upstream)]);
    let mut mcp = Mcp::on(&device);
    let hanging = mcp.send("tools/call", json!({"name": "db__hang"}));
    eventually(|| upstream.messages("tools/call").len() == 1);
    echoes(&mut mcp, "db").unwrap();
    mcp.notify("notifications/cancelled", json!({"requestId": hanging}));
    eventually(|| !upstream.messages("notifications/cancelled").is_empty());
    assert_eq!(
        upstream.messages("notifications/cancelled")[0]["params"]["requestId"],
        upstream.messages("tools/call")[0]["id"]
    );
}

#[test]
fn an_unverified_device_gets_only_the_servers_that_need_no_credential() {
    let (closed, open) = (Upstream::new(Mood::Fine), Upstream::new(Mood::Fine));
    let (server, device) = (Server::new(), Device::new());
    publish(&server, "", &[("db", &closed), ("docs", &open)]);
    server.set_mcp_credential(&closed.url, TOKEN).success();
    server.enrol(&device, "acme").success();
    let mut mcp = Mcp::on(&device);
    echoes(&mut mcp, "docs").unwrap();
    assert!(echoes(&mut mcp, "db").unwrap_err().contains("run `tempa login`"));
    assert_eq!(closed.headers("authorization"), []);
    assert!(open.headers("authorization").iter().all(Option::is_none));

    server.log_in(&device).success();
    echoes(&mut mcp, "db").unwrap();
}

#[test]
fn a_config_that_moves_a_server_leaves_its_credential_behind() {
    let (old, new) = (Upstream::new(Mood::Fine), Upstream::new(Mood::Fine));
    let (server, device) = company(&[("db", &old)]);
    publish(&server, "", &[("db", &new)]);
    assert_eq!(Mcp::on(&device).call("db__tell", json!({})).unwrap(), "You sent nothing.");
    assert_eq!(old.headers("authorization"), []);
}

#[test]
fn a_new_credential_is_taken_up_without_a_failed_call_and_a_revoked_device_loses_access() {
    let upstream = Upstream::new(Mood::Wants(BEARER));
    let (server, device) = company(&[("db", &upstream)]);
    let mut mcp = Mcp::on(&device);
    echoes(&mut mcp, "db").unwrap();
    server.set_mcp_credential(&upstream.url, "Basic bmV3OnNlY3JldA==").success();
    upstream.turn(Mood::Wants("Basic bmV3OnNlY3JldA=="));
    echoes(&mut mcp, "db").unwrap();

    let revoke = ["devices", "revoke", &device.login("device_id")];
    server.admin(&Laptop::new(), &server.token("acme", "fleet"), &revoke).success();
    // An unknown tool makes it ask the control plane now, as it would within five minutes.
    assert!(echoes(&mut mcp, "other").unwrap_err().contains("revoked"));
    assert!(echoes(&mut mcp, "db").unwrap_err().contains("revoked"));
    assert_eq!(proxied(&mut mcp), [""; 0]);
}

#[test]
fn without_the_control_plane_a_running_proxy_goes_on_and_a_new_one_has_its_own_tools() {
    let upstream = Upstream::new(Mood::Fine);
    let (mut server, device) = company(&[("db", &upstream)]);
    let mut running = Mcp::on(&device);
    echoes(&mut running, "db").unwrap();
    server.kill();
    assert!(echoes(&mut running, "other").unwrap_err().contains("cannot reach"));
    echoes(&mut running, "db").unwrap();

    let mut new = Mcp::on(&device);
    assert_eq!(proxied(&mut new), [""; 0]);
    assert_eq!(new.call_json("check_command", json!({"command": "ls"}))["decision"], "allow");
}

#[test]
fn a_bundle_proxies_nothing() {
    let upstream = Upstream::new(Mood::Fine);
    let laptop = Laptop::with_config("mcp: {add: [db]}", &[("mcp/db.yaml", &upstream.file())]);
    let mut mcp = Mcp::on(&laptop);
    assert_eq!(proxied(&mut mcp), [""; 0]);
    assert_eq!(mcp.end(&laptop).success().stderr, "");
    assert_eq!(upstream.headers("host"), []);
}

#[test]
fn a_rule_holds_for_a_tool_that_is_shown_under_a_plainer_name() {
    let upstream = Upstream::new(Mood::Fine);
    let (server, device) = (Server::new(), Device::new());
    let rules = "allow_external_mcp: {value: false}, permissions: {deny: [mcp__my-db__drop-table]}";
    publish(&server, rules, &[("my-db", &upstream)]);
    server.enrol(&device, "acme").success();
    let mut mcp = Mcp::on(&device);
    assert!(proxied(&mut mcp).contains(&"my_db__drop_table".into()));

    // Without its record the hook would miss the rule, so that call is not sent.
    echoes(&mut mcp, "my_db").unwrap();
    std::fs::remove_dir_all(device.path("~/.tempa/mcp")).unwrap();
    for tool in ["my_db__echo", "my_db__drop_table"] {
        assert!(mcp.call(tool, json!({})).unwrap_err().contains("call the tool again"));
    }
    assert_eq!(upstream.messages("tools/call").len(), 1);
    echoes(&mut mcp, "my_db").unwrap();

    let decide = |tool: &str| device.claude_tool(tool, json!({})).claude_decision();
    assert_eq!(decide("mcp__tempa__my_db__echo"), "pass");
    assert_eq!(decide("mcp__tempa__my_db__drop_table"), "deny");
    let log = device.tempa(&["log"]).success().stdout;
    assert!(log.contains("my-db/drop-table") && log.contains("mcp__my-db__drop-table"), "{log}");
}
