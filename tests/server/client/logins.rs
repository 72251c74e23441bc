//! Logging in and out, and keeping tokens fresh and secret.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::json;

use super::device::{CREDENTIALS, Device, Says, at_once, eventually};
use super::relay::{Fault, Relay};
use super::site::Site;
use crate::server::{OWNER, login_with};
use crate::support::TEMPA;
use crate::web;

const REFRESH: &str = "grant_type=refresh_token";

#[test]
fn with_no_endpoint_there_is_nothing_to_log_in_to() {
    let device = Device::new();
    device.tempa(&["login"]).says(2, "--endpoint");
    device.tempa(&["login", "--endpoint", "tempa.example"]).says(2, "an address such as");
    device.tempa(&["status"]).says(1, "Not logged in");
    device.tempa(&["logout"]).says(0, "There was no such login");
    assert!(!device.path("~/.tempa").exists());
}

#[test]
fn a_login_shows_in_status_is_private_and_leaves_nothing_after_logout() {
    let (site, device) = (Site::new(), Device::new());
    site.add_tenant("beta", OWNER);
    let logged_in = format!("Logged in to acme at {} as {OWNER}.", site.url);
    site.log_in(&device).says(0, &logged_in).says(0, "Your other tenants: beta.");
    device.tempa(&["sync"]).success();
    let status = device.tempa(&["status"]).says(0, &format!("User: {OWNER}"));
    let status = status.says(0, &format!("Endpoint: {} (from ~/.tempa/config.json)", site.url));
    status.says(0, &format!("Device: {}\n  State: logged in\n", device.login("device_id")));
    let asked = site.relay.count("/");
    device.tempa(&["status", "--offline"]).says(0, "not checked");
    assert_eq!(site.relay.count("/"), asked);
    for entry in walkdir::WalkDir::new(device.path("~/.tempa")).into_iter().flatten() {
        let private = if entry.file_type().is_dir() { 0o700 } else { 0o600 };
        assert_eq!(
            entry.path().metadata().unwrap().permissions().mode() & 0o777,
            private,
            "{entry:?}"
        );
    }

    device.tempa(&["logout"]).says(0, "Logged out of acme").says(0, "stays registered");
    assert!(!device.path(CREDENTIALS).exists() && device.profiles().is_empty());
    assert!(!device.path("~/.tempa/pinned-keys.json").exists());
    device.tempa(&["status"]).says(1, "Not logged in. Run `tempa login`.");
    assert_eq!(device.decisions(), ["ask", "ask", "pass"]);
    assert_eq!(site.devices()[0]["state"], "verified");
}

#[test]
fn a_login_that_is_denied_foreign_or_expired_stops_with_its_own_error() {
    let (site, late) = (Site::without_config(), Site::without_config());
    site.add_tenant("beta", "other@example.com");
    let expired = json!({"error": "expired_token", "error_description": "it came too late"});
    late.relay.spoil("/oauth/token", Fault::Answer("400 Bad".into(), expired.to_string().into()));
    let owner = site.sign_in(OWNER);
    std::thread::scope(|scope| {
        for (url, tenant, decision, message) in [
            (&site.url, "acme", "deny", "denied in the browser"),
            (&site.url, "beta", "approve", "is not a member of"),
            (&late.url, "acme", "approve", "too late\nFix: run `tempa login` again"),
        ] {
            let owner = &owner;
            scope.spawn(move || {
                let device = Device::new();
                let answer = |code: &str| {
                    let form = [("user_code", code), ("tenant", tenant), ("decision", decision)];
                    owner.post("/device", &form);
                };
                login_with(&device, &["--endpoint", url, "--tenant", tenant], answer)
                    .says(1, message);
                assert!(!device.path("~/.tempa").exists());
            });
        }
    });
}

#[test]
fn fifty_processes_refresh_once() {
    let site = Site::new();
    let device = site.enrolled();
    device.edit_login("expires_at", 0.into());
    for run in at_once(50, || device.tempa(&["status"])) {
        run.says(0, "State: logged in\n");
    }
    assert_eq!(site.relay.count(REFRESH), 1);
}

#[test]
fn a_process_that_is_killed_while_it_refreshes_blocks_no_one() {
    let site = Site::new();
    let device = site.enrolled();
    device.edit_login("expires_at", 0.into());
    site.relay.spoil("/oauth/token", Fault::Silence);
    let mut holder = device.command(TEMPA, &["sync"]).stdout(Stdio::null()).spawn().unwrap();
    eventually(|| site.relay.count(REFRESH) == 1);
    holder.kill().and_then(|()| holder.wait()).unwrap();
    assert!(device.path("~/.tempa/credentials.lock").exists());

    // The server refreshes, and its answer is lost.
    site.relay.spoil("/oauth/token", Fault::Edit(Vec::clear));
    device.tempa(&["sync"]).says(1, "cannot reach");
    site.relay.mend();
    device.tempa(&["sync"]).says(0, "Profile:");
}

#[test]
fn a_copied_login_ends_and_its_rules_hold() {
    let site = Site::new();
    let device = site.enrolled();
    device.edit_login("expires_at", 0.into());
    let copy = device.read(CREDENTIALS);
    device.tempa(&["sync"]).success();
    device.write(CREDENTIALS, &copy);
    device.tempa(&["sync"]).says(1, "used twice");
    device.tempa(&["status", "--offline"]).says(1, "Run `tempa login`");
    device.start_session().says(0, "used twice");
    device.assert_guarded();
}

#[test]
fn nothing_is_sent_off_the_endpoints_origin() {
    let (site, elsewhere, device) = (Site::new(), Relay::new(), Device::new());
    let login = || device.tempa(&["login", "--endpoint", &site.url]);
    let discovery = site.discovery();
    for field in ["issuer", "api_url", "device_authorization_endpoint", "token_endpoint"] {
        let mut document = discovery.clone();
        document[field] = elsewhere.url.as_str().into();
        site.relay.spoil("/.well-known", Fault::ok(document.to_string()));
        login().says(3, "did not answer as a Tempa control plane").says(3, &elsewhere.url);
    }
    site.relay.mend();
    let mut code = web::send(site.post("/oauth/device").form(&[("client_id", "test")])).json();
    code["verification_uri_complete"] = elsewhere.url.as_str().into();
    site.relay.spoil("/oauth/device", Fault::ok(code.to_string()));
    login().says(3, "on another origin");
    let redirect = Fault::Answer(format!("307 Moved\r\nlocation: {}", elsewhere.url), Vec::new());
    site.relay.spoil("/", redirect.clone());
    login().says(3, "it redirects");
    assert!(!device.path("~/.tempa").exists());

    site.relay.mend();
    site.enrol(&device, "acme").success();
    site.relay.spoil("/", redirect);
    device.tempa(&["sync"]).says(1, "it redirects");
    device.edit_login("expires_at", 0.into());
    device.tempa(&["sync"]).says(1, "it redirects");
    assert_eq!(elsewhere.count(""), 0);
}

#[test]
fn no_password_token_or_command_leaks() {
    let site = Site::new();
    site.add_tenant("beta", OWNER);
    let device = site.enrolled();
    site.enrol(&device, "beta").success();
    device.set_remote("https://me:hunter2@github.com/acme/api.git");
    let runs = [
        device.start_session(),
        device.tempa(&["sync", "--json"]).success(),
        device.shell("danger"),
        device.tempa(&["status", "--json"]),
        device.tempa(&["doctor"]),
    ];
    assert!(site.relay.count("resolve?remote=github.com%2Facme%2Fapi ") > 0);
    assert_eq!(site.relay.count("hunter2") + site.relay.count("danger"), 0);
    let files = walkdir::WalkDir::new(device.path("~/.tempa")).into_iter().flatten();
    let files = files.filter(|file| file.file_name() != "credentials.json");
    let stored = files.filter_map(|file| fs::read(file.path()).ok());
    let stored = stored.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let secrets = ["hunter2".into(), device.login("access_token"), device.login("refresh_token")];
    for text in stored.chain(runs.map(|run| run.to_string())).chain([site.log()]) {
        assert!(!secrets.iter().any(|secret| text.contains(secret)), "{text}");
    }
}

#[test]
fn the_users_settings_are_read_as_editors_save_them_or_named() {
    let site = Site::new();
    let device = Device::new().with("TEMPA_ENROL_TOKEN", &site.token("acme", "enrol"));
    for broken in ["{", "[]", "7", r#"{"endpoint": 7}"#, r#"{"endpoint": "tempa.example"}"#] {
        device.write("~/.tempa/config.json", broken);
        device.tempa(&["login", "--endpoint", &site.url]).says(1, "config.json cannot be used");
        assert_eq!(device.read("~/.tempa/config.json"), broken);
    }
    let saved = format!(
        "\u{feff}{{\r\n\"endpoint\": \"{}/\",\r\n\"decide_timeout_ms\": 9,\r\n}}",
        site.url
    );
    device.write("~/.tempa/config.json", &saved);
    device.tempa(&["login"]).says(0, "Enrolled in acme");
    assert_eq!(device.read("~/.tempa/config.json"), saved);

    device.write("~/.tempa/config.json", r#"{"decide_timeout_ms": "3s"}"#);
    device.tempa(&["status"]).says(0, r#"`decide_timeout_ms` is "3s", not a whole number"#);
    device.assert_guarded();

    device.wait_for_profiles(9);
    device.tempa(&["login", "--endpoint", &site.url]).success();
    let settings = json!({"decide_timeout_ms": 9, "endpoint": site.url});
    assert_eq!(device.read_json("~/.tempa/config.json"), settings);
}
