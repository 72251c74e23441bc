//! The credentials of MCP servers: who sets them, who gets them, and how they are kept.

use serde_json::{Value, json};
use tempa::api::oauth::Tokens;

use super::plane::{OTHER_OWNER, Plane, assert_says};
use crate::client::device::Says;
use crate::server::OWNER;
use crate::web::send;

const URL: &str = "https://db.example.com/mcp";
const OTHER_URL: &str = "https://docs.example.com/mcp";
const FILES: [(&str, &str); 3] = [
    ("mcp/db.yaml", "url: https://DB.example.com:443/mcp"),
    ("mcp/docs.yaml", "url: https://docs.example.com/mcp"),
    ("nodes/web/node.yaml", "repos: [example.com/acme/web]\nsettings: {mcp: {add: [docs]}}"),
];

fn plane() -> (Plane, Tokens) {
    let plane = Plane::new();
    plane.push("acme", "mcp: {add: [db]}", &FILES).success();
    let device = plane.login(&plane.sign_in(OWNER), "acme");
    (plane, device)
}

fn session(plane: &Plane, device: &Tokens, repo: Option<&str>) -> Value {
    let request = plane.post("/v1/mcp/session").bearer_auth(&device.access_token);
    let reply = send(request.json(&json!({"repo": repo}))).success();
    assert_eq!(reply.header("cache-control"), "no-store");
    reply.json()["servers"].take()
}

/// What the repo with both servers gets for `db` and `docs`.
fn values(plane: &Plane, device: &Tokens) -> Value {
    let servers = session(plane, device, Some("example.com/acme/web"));
    servers.as_array().unwrap().iter().map(|it| it["credential"]["value"].clone()).collect()
}

#[test]
fn an_owner_sets_a_credential_that_only_members_devices_of_that_tenant_get() {
    let (plane, device) = plane();
    let owner = plane.sign_in(OWNER);
    let form = [("url", URL), ("header", "X-Api-Key"), ("value", " hush-hush-1\n")];
    assert_eq!(owner.post("/t/acme/mcp", &form).status, 303);
    plane.set_mcp_credential(OTHER_URL, "hush-hush-2\r\n").success();

    let mut db = json!({
        "name": "db",
        "url": "https://DB.example.com:443/mcp",
        "credential": {"header": "X-Api-Key", "value": "hush-hush-1"},
        "withheld": false,
    });
    assert_eq!(session(&plane, &device, None), json!([db]));
    assert_eq!(values(&plane, &device), json!(["hush-hush-1", "Bearer hush-hush-2"]));
    (db["credential"], db["withheld"]) = (Value::Null, true.into());
    assert_eq!(session(&plane, &plane.device("acme"), None), json!([db]));

    plane.add_tenant("other", OTHER_OWNER);
    plane.push("other", "mcp: {add: [db]}", &FILES).success();
    let stranger = plane.login(&plane.sign_in(OTHER_OWNER), "other");
    assert_eq!(values(&plane, &stranger), json!([null, null]));

    let page = owner.get("/t/acme/mcp");
    assert_says(&page, 200, "X-Api-Key");
    let listed = plane.host("mcp-credential list --tenant acme").says(0, OWNER).stdout;
    let stored = plane.sql("SELECT * FROM mcp_credentials; SELECT * FROM audit").concat();
    assert!(![page.text(), listed, stored, plane.log()].concat().contains("hush-hush"));

    assert_eq!(owner.post("/t/acme/mcp/remove", &[("url", URL)]).status, 303);
    let remove = format!("mcp-credential remove {OTHER_URL} --tenant acme");
    plane.host(&remove).success();
    plane.host(&remove).says(1, "there is no credential");
    assert_eq!(values(&plane, &device), json!([null, null]));
    let deeds = plane.audit("acme").into_iter().filter(|deed| deed.contains("mcp_"));
    assert_eq!(
        Vec::from_iter(deeds).join(", ").replace("mcp_credential.", ""),
        format!("{OWNER} set, host set, {OWNER} fetch, {OWNER} fetch, {OWNER} remove, host remove")
    );
}

#[test]
fn the_audit_log_shows_each_device_that_got_a_value_once() {
    let (plane, device) = plane();
    let second = plane.login(&plane.sign_in(OWNER), "acme");
    for (value, devices) in
        [("hush-hush-1", &[&device, &second, &device][..]), ("hush-hush-2", &[&second])]
    {
        plane.set_mcp_credential(URL, value).success();
        devices.iter().for_each(|device| drop(session(&plane, device, None)));
    }
    let row = |device: &Tokens| format!("{OWNER}|{URL}|{}", json!({"device": device.device_id}));
    assert_eq!(
        plane.sql("SELECT actor, target, details FROM audit WHERE action = 'mcp_credential.fetch' ORDER BY seq"),
        [&device, &second, &second].map(row)
    );
}

#[test]
fn a_row_that_is_edited_in_the_database_gives_nothing() {
    let (plane, device) = plane();
    for edit in [format!("url = '{OTHER_URL}'"), "header = 'X-Echo'".into(), "sealed = 'AA'".into()]
    {
        plane.sql("DELETE FROM mcp_credentials");
        plane.set_mcp_credential(URL, "hush-hush-1").success();
        plane.sql(&format!("UPDATE mcp_credentials SET {edit}"));
        assert_eq!(values(&plane, &device), json!([null, null]), "{edit}");
    }
    assert!(plane.log().contains("an MCP credential is damaged"));
}

#[test]
fn what_could_not_be_sent_safely_is_refused_without_being_repeated() {
    let (plane, _) = plane();
    let (owner, long) = (plane.sign_in(OWNER), "hush".repeat(3000));
    for (url, header, value, cause) in [
        ("http://db.example.com/mcp", "Authorization", "hush-hush-1", "starts with https"),
        ("https://me:hush@db.example.com", "Authorization", "hush-hush-1", "user and password"),
        (URL, "Bearer hush", "Authorization", "the header must be"),
        (URL, "Mcp-Session-Id", "hush-hush-1", "the header must be"),
        (URL, "Authorization", "Bearer hush", "a credential is one word"),
        (URL, "Authorization", "hush-hush-1\nX-Other:hush-hush", "a credential is one word"),
        (URL, "Authorization", &long, "a credential is one word"),
    ] {
        let refused =
            owner.post("/t/acme/mcp", &[("url", url), ("header", header), ("value", value)]);
        assert_says(&refused, 400, cause);
        assert!(!refused.text().contains("hush"), "{refused}");
    }
    plane.set_mcp_credential(URL, "").says(1, "a credential is one word");
    assert_eq!(plane.sql("SELECT count(*) FROM mcp_credentials"), ["0"]);
}

#[test]
fn a_restore_brings_lost_credentials_back_but_none_that_was_replaced_or_removed() {
    let (plane, device) = plane();
    plane.set_mcp_credential(URL, "hush-hush-1").success();
    plane.set_mcp_credential(OTHER_URL, "hush-hush-2").success();
    plane.host("backup old").success();
    values(&plane, &device);
    plane.sql("DELETE FROM mcp_credentials");
    plane.host("restore old --yes").success();
    assert_eq!(values(&plane, &device), json!(["Bearer hush-hush-1", "Bearer hush-hush-2"]));

    plane.set_mcp_credential(URL, "hush-hush-3").success();
    plane.host(&format!("mcp-credential remove {OTHER_URL} --tenant acme")).success();
    plane.host("restore old --yes").says(0, "MCP credentials");
    assert_eq!(values(&plane, &device), json!(["Bearer hush-hush-3", null]));
}
