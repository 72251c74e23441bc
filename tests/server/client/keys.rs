//! Which signing keys a device follows.

use serde_json::json;

use super::device::{Device, Says};
use super::relay::Fault;
use super::site::{DENIES_RISK, Site, profile_from};

#[test]
fn missed_rotations_are_followed_and_a_retired_key_is_refused() {
    let site = Site::new();
    let (first_key, token) = (site.key(), site.token("acme", "enrol"));
    let pinned = || {
        Device::managed(
            json!({"endpoint": site.url, "signing_keys": [first_key], "enrol_token": token}),
        )
    };
    let (own, managed) = (site.enrolled(), pinned());
    managed.tempa(&["sync"]).success();
    site.push("acme", "", &[]).success();
    let of_first_key = profile_from(&site, &own, "");
    for _ in 0..3 {
        site.as_admin("operator", &["keys", "rotate"]);
    }
    site.as_admin("operator", &["keys", "retire", &first_key]);
    site.push("acme", DENIES_RISK, &[]).success();

    for device in [own, managed, pinned()] {
        site.relay.mend();
        device.tempa(&["sync"]).says(0, "version 3");
        let kept = device.profiles();
        site.relay.spoil("/v1/profile", Fault::ok(of_first_key.clone()));
        device.tempa(&["sync"]).says(1, &format!("{first_key}, which no pinned key has endorsed"));
        assert_eq!(device.profiles(), kept);
        assert_eq!(device.shell("risk").claude_decision(), "deny");
    }
}

#[test]
fn a_cached_profile_ends_with_its_key_even_if_managed_config_pins_that() {
    let site = Site::new();
    let (key, token) = (site.key(), site.token("acme", "enrol"));
    let device =
        Device::managed(json!({"endpoint": site.url, "signing_keys": [key], "enrol_token": token}));
    let sync = |repo: &str| {
        device.set_remote(&format!("https://example.com/acme/{repo}"));
        device.tempa(&["sync"]).success();
    };
    sync("web");
    site.as_admin("operator", &["keys", "rotate"]);
    site.as_admin("operator", &["keys", "retire", &key]);
    sync("api");

    device.set_remote("https://example.com/acme/web");
    let profile = device.status()["profile"].to_string();
    assert!(profile.contains(&format!("{key}, which this machine does not trust")), "{profile}");
    device.assert_guarded();
    assert_eq!(device.status()["profile"]["tenant"], "acme");
}

#[test]
fn a_server_with_other_keys_is_trusted_only_through_a_login_and_never_against_managed_pins() {
    let mut site = Site::new();
    let (device, old_key) = (site.enrolled(), site.key());
    site.server = crate::server::Server::empty(&["--public-url", &site.relay.url]);
    site.relay.lead_to(&site.address);
    site.add_tenant("acme", crate::server::OWNER);
    site.push("acme", DENIES_RISK, &[]).success();
    let token = site.token("acme", "enrol");

    let device = device.with("TEMPA_ENROL_TOKEN", &token);
    device.tempa(&["sync"]).says(1, "stays in force");
    device.tempa(&["sync"]).says(1, "no pinned key has endorsed");
    assert_eq!(device.check("danger"), "deny");
    let managed = json!({"endpoint": site.url, "signing_keys": [old_key], "enrol_token": token});
    Device::managed(managed).tempa(&["login"]).says(1, "no pinned key has endorsed");
    assert_eq!(site.devices().len(), 0);

    device.tempa(&["login"]).says(0, "its signing keys are new");
    assert_eq!(device.check("risk"), "deny");
}
