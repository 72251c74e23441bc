//! Devices that enrol with a token, and with nobody there.

use serde_json::json;

use super::device::{CREDENTIALS, Device, Says, at_once};
use super::site::Site;
use crate::server::OWNER;

fn deployed(site: &Site) -> Device {
    Device::managed(json!({"endpoint": site.url, "enrol_token": site.token("acme", "enrol")}))
}

#[test]
fn an_enrolled_device_is_unverified_until_a_person_signs_in_on_it() {
    let site = Site::new();
    let device = deployed(&site);
    device.tempa(&["login"]).says(0, "unverified");
    site.enrol(&device, "acme").says(0, "unverified");
    device.assert_guarded();
    let [before] = &site.devices()[..] else { panic!("not one device") };
    assert!(before["state"] == "unverified" && before["hostname"] != "", "{before}");

    site.log_in(&device).says(0, OWNER);
    let [after] = &site.devices()[..] else { panic!("not one device") };
    assert_eq!((&after["id"], &after["state"]), (&before["id"], &json!("verified")));
}

#[test]
fn parallel_first_hooks_enrol_once_and_are_all_guarded() {
    let site = Site::new();
    let device = deployed(&site);
    assert_eq!(at_once(12, || device.shell("danger").claude_decision()), ["deny"; 12]);
    assert_eq!((site.relay.count("/v1/enrol"), site.devices().len()), (1, 1));
}

#[test]
fn the_first_hook_enrols_from_a_variable_into_a_moved_home() {
    let site = Site::new();
    let device = Device::new().with("TEMPA_ENROL_TOKEN", &site.token("acme", "enrol"));
    let device = device.with("TEMPA_HOME", "../moved/tempa");
    let settings = json!({"endpoint": site.url, "decide_timeout_ms": 4000});
    device.write("~/moved/tempa/config.json", &settings.to_string());
    device.assert_guarded();
    assert!(device.path("~/moved/tempa/credentials.json").exists());
}

#[test]
fn a_token_that_is_wrong_enrols_nothing() {
    let site = Site::new();
    for (token, tenant, message) in [
        ("nonsense".into(), "acme", "Fix: check the token"),
        (site.token("acme", "enrol"), "beta", "for another tenant"),
    ] {
        let device = Device::new().with("TEMPA_ENROL_TOKEN", &token);
        device.tempa(&["login", "--endpoint", &site.url, "--tenant", tenant]).says(3, message);
        assert!(!device.path(CREDENTIALS).exists());
    }
}

#[test]
fn a_revoked_device_asks_and_never_enrols_itself_again() {
    let site = Site::new();
    let device = deployed(&site);
    device.tempa(&["login"]).success();
    site.revoke(&device);
    device.let_pass(3600);
    device.shell("make").success();
    device.settle();
    assert_eq!(device.decisions(), ["deny", "ask", "pass"]);
    device.shell("make").says(0, "was revoked on");
    device.tempa(&["sync"]).says(1, "was revoked on");
    device.tempa(&["status"]).says(1, "was revoked on");
    assert!(device.doctor("Login").starts_with("fail: this device was revoked"));
    device.tempa(&["logout"]).says(0, "Logged out of acme");
    assert_eq!(device.decisions(), ["deny", "ask", "pass"]);
    site.enrol(&device, "acme").says(3, "cannot enrol itself again");

    std::fs::remove_dir_all(device.path("~/.tempa")).unwrap();
    device.wait_for_profiles(4000);
    device.shell("make").says(0, "cannot enrol itself again");
    assert_eq!(device.decisions(), ["ask", "ask", "pass"]);
    assert_eq!(site.devices().len(), 1);
}
