//! What `doctor` says about the control plane, and what the control plane hears about a device.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::device::{Device, Says};
use super::site::Site;
use crate::DENIES_DANGER;

#[test]
fn doctor_checks_the_endpoint_and_the_login() {
    let mut site = Site::new();
    let device = Device::managed(json!({"endpoint": site.url}));
    assert_eq!(device.doctor("Login"), format!("fail: there is none for {}", site.url));
    site.enrol(&device, "acme").success();
    assert_eq!(device.doctor("Endpoint"), format!("ok: {}", site.url));
    assert_eq!(device.doctor("Login"), "ok: an unverified device in acme");
    assert_eq!(device.doctor("Version"), format!("ok: {}", env!("CARGO_PKG_VERSION")));

    site.server.kill();
    assert!(device.doctor("Endpoint").starts_with("fail: cannot reach"));
    assert_eq!(device.doctor("Login"), "warn: an unverified device in acme, not checked");
    device.tempa(&["status"]).says(0, "not checked: cannot reach");
    device.let_pass(3 * 86_400);
    assert_eq!(device.doctor("Profile"), "warn: it has not been checked for a long time");
}

#[test]
fn below_the_minimum_version_doctor_fails_a_session_warns_and_guarding_goes_on() {
    let (mut of_server, of_tenant) = (Site::new(), Site::without_config());
    of_server.server.kill();
    of_server.server.flags.extend(["--min-cli-version".into(), "99.0.0".into()]);
    of_server.server.start();
    let settings = format!("{DENIES_DANGER}, min_cli_version: {{value: 99.0.0}}");
    of_tenant.push("acme", &settings, &[]).success();
    for site in [of_server, of_tenant] {
        let device = site.enrolled();
        assert!(device.doctor("Version").starts_with("fail: "));
        device.start_session().says(0, "older than the 99.0.0");
        device.tempa(&["sync"]).says(0, "older than the 99.0.0");
        device.tempa(&["update"]).says(0, "tempa 99.0.0 is out");
        device.write("~/mirror/VERSION", "0.0.1");
        device.tempa(&["update", "--from", "../mirror"]).says(0, "requires 99.0.0");
        device.assert_guarded();
    }
}

#[test]
fn a_heartbeat_holds_versions_the_profile_and_each_hooks_state() {
    let site = Site::new();
    let device = site.enrolled();
    let claude = device.root.join("bin/claude");
    fs::write(&claude, "#!/bin/sh\necho '2.1.7 (Claude Code)'\n").unwrap();
    fs::set_permissions(claude, Permissions::from_mode(0o755)).unwrap();
    device.start_session();
    let node = device.tempa(&["sync", "--json"]).success().json()["node"].clone();
    let report = &site.devices()[0]["report"];
    let last_fired = report["harnesses"]["claude-code"]["last_fired"].as_str().unwrap();
    let claude = json!({"version": "2.1.7", "last_fired": last_fired, "lockdown": "missing"});
    assert_eq!(report["harnesses"]["claude-code"], claude);
    assert_eq!(report["cli_version"], env!("CARGO_PKG_VERSION"));
    assert_eq!((&report["config_version"], &report["node"]), (&json!(1), &node));
}

#[test]
fn an_attestation_goes_with_the_next_heartbeat_and_so_does_its_withdrawal() {
    let site = Site::new();
    let device = site.enrolled();
    device.start_session();
    let attested = device.tempa(&["attest", "--no-training", "--json"]).success().json();
    device.tempa(&["sync"]).success();
    let report = &site.devices()[0]["report"];
    assert!(report["attestation"].is_object());
    assert_eq!(
        (&report["attestation"], &report["claude_account"]),
        (&attested["attestation"], &json!("unknown"))
    );
    device.tempa(&["attest", "--withdraw"]).success();
    device.tempa(&["sync"]).success();
    assert!(site.devices()[0]["report"]["attestation"].is_null());
}
