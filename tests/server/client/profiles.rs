//! Whatever is sent in a profile's place, and whatever happens to the cache, no rule is lost.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use tempa::api::{ApiError, Http, Network};

use super::device::{CREDENTIALS, Device, Says, eventually};
use super::relay::Fault;
use super::site::{DENIES_RISK, Site, profile_from};
use crate::DENIES_DANGER;
use crate::server::OWNER;

const PROFILE: &str = "/v1/profile";

#[test]
fn a_profile_that_is_not_whole_genuine_and_ours_is_refused() {
    let (mut site, stranger) = (Site::new(), Site::new());
    let device = site.enrolled();
    let older = profile_from(&site, &device, "");
    site.push("acme", &format!("{DENIES_DANGER}, sync_interval: {{value: 1h}}"), &[]).success();
    device.tempa(&["sync"]).success();
    let kept = device.snapshot("~/.tempa/cache/profiles");

    site.push("acme", "", &[]).success();
    site.add_tenant("beta", OWNER);
    site.push("beta", "", &[]).success();
    let of_beta = Device::new();
    site.enrol(&of_beta, "beta").success();
    site.server.flags.clear();
    let elsewhere = site.replica();
    let good = profile_from(&site, &device, "");
    let changed_at = |place: usize| {
        let mut bytes = good.clone();
        bytes[place] ^= 1;
        Fault::ok(bytes)
    };
    let in_header = memchr::memmem::find(&good, b"acme").unwrap();
    let sent = |server, device, query| Fault::ok(profile_from(server, device, query));
    let of_stranger = stranger.enrolled();
    let gateway = Fault::Answer("502 Bad Gateway".into(), br#"{"error":"upstream"}"#.into());
    for (fault, message) in [
        (changed_at(in_header), "profile is refused"),
        (changed_at(good.len() - 1), "profile is refused"),
        (Fault::ok(&good[..good.len() - 60]), "profile is refused"),
        (Fault::ok(""), "profile is refused"),
        (Fault::ok("<html>Sign in to the guest network</html>"), "profile is refused"),
        (sent(&stranger, &of_stranger, ""), "no pinned key has endorsed"),
        (sent(&site, &of_beta, ""), "it is for the tenant beta"),
        (sent(&site, &device, "?repo=github.com/acme/other"), "it is for another repo"),
        (sent(&elsewhere, &device, ""), &format!("it was issued by {}", elsewhere.url)),
        (Fault::ok(older), "older than one that this machine has had"),
        (Fault::Edit(|answer| answer.truncate(answer.len() - 60)), "cannot reach"),
        (Fault::Endless, "its answer is too large"),
        (gateway, "its status was 502"),
    ] {
        site.relay.spoil(PROFILE, fault);
        device.tempa(&["sync"]).says(1, message).says(1, "stays in force");
        assert_eq!(device.snapshot("~/.tempa/cache/profiles"), kept, "{message}");
    }
    device.assert_guarded();
    site.relay.mend();
    device.tempa(&["sync"]).says(0, "version 3");
    assert_eq!(device.check("danger"), "allow");
}

#[test]
fn a_dripping_answer_runs_out_of_time_and_holds_up_no_hook() {
    let site = Site::new();
    let device = site.enrolled();
    let kept = device.profiles();
    site.relay.spoil(PROFILE, Fault::Drip);
    let http = Http::new(&site.url.parse().unwrap(), &Network::default()).unwrap();
    let error = http.send_large(http.get(PROFILE).timeout(Duration::from_millis(200))).err();
    assert!(
        matches!(&error, Some(ApiError::Unreachable { cause, .. }) if cause.contains("timed out")),
        "{error:?}"
    );

    let before = site.relay.count(PROFILE);
    device.let_pass(3600);
    device.assert_guarded();
    eventually(|| site.relay.count(PROFILE) > before);
    site.relay.mend();
    device.settle();
    assert_eq!(device.profiles(), kept);
}

#[test]
fn only_a_newer_signature_ends_an_expiry() {
    let site = Site::short_lived();
    let device = site.enrolled();
    let older = profile_from(&site, &device, "");
    eventually(|| profile_from(&site, &device, "") != older);
    device.tempa(&["sync"]).success();
    let kept = device.profiles();
    eventually(|| device.status()["profile"]["expired"] == true);
    for (fault, code, message) in [
        (Fault::ok(kept[0].clone()), 0, "profile has expired"),
        (Fault::Answer("304 Not Modified".into(), Vec::new()), 0, "profile has expired"),
        (Fault::ok(older), 1, "older than one"),
    ] {
        site.relay.spoil(PROFILE, fault);
        device.tempa(&["sync"]).says(code, message);
        assert_eq!(device.decisions(), ["deny", "ask", "pass"]);
        assert_eq!(device.profiles(), kept);
    }
    assert_eq!(device.doctor("Profile"), "fail: it has expired");
    let end = || device.status()["profile"]["expires_at"].as_str().unwrap().to_owned();
    let before = end();
    site.relay.mend();
    device.tempa(&["sync"]).says(0, "version 1");
    assert!(end() > before);
}

#[test]
fn a_profile_that_is_only_signed_anew_rewrites_no_rendered_file() {
    let site = Site::without_config();
    let settings = format!("{DENIES_DANGER}, standards: {{add: [style]}}");
    site.push("acme", &settings, &[("standards/style.md", "Be brief.")]).success();
    let device = site.enrolled();
    device.tempa(&["sync", "--harness", "all"]).success();
    let stamps = || {
        let files = walkdir::WalkDir::new(&device.repo).sort_by_file_name().into_iter();
        let files = files.filter_entry(|entry| entry.file_name() != ".git").flatten();
        let stamp = |file: walkdir::DirEntry| {
            let metadata = file.path().metadata().unwrap();
            (file.into_path(), metadata.ino(), metadata.modified().unwrap())
        };
        Vec::from_iter(files.filter(|entry| entry.file_type().is_file()).map(stamp))
    };
    let (rendered, profiles) = (stamps(), device.profiles());
    assert!(rendered.len() > 3);
    site.as_admin("operator", &["keys", "rotate"]);
    device.tempa(&["sync", "--harness", "all"]).says(0, "up to date");
    assert_ne!(device.profiles(), profiles);
    assert_eq!(stamps(), rendered);
}

#[test]
fn a_server_that_is_restored_from_a_backup_is_still_followed() {
    let mut site = Site::without_config();
    // A copy of the folder is a backup only of SQLite.
    site.server.kill();
    if site.server.database_url.take().is_some() {
        site.server.start();
        site.add_tenant("acme", OWNER);
    } else {
        site.server.start();
    }
    site.push("acme", DENIES_DANGER, &[]).success();
    let (device, data) = (site.enrolled(), site.host.path("~/.tempa-server"));
    site.server.kill();
    let files = walkdir::WalkDir::new(&data).into_iter().flatten().map(|entry| entry.into_path());
    let backup: Vec<_> = files.filter_map(|file| Some((fs::read(&file).ok()?, file))).collect();
    site.server.start();
    site.push("acme", DENIES_RISK, &[]).success();
    device.edit_login("expires_at", 0.into());
    device.tempa(&["sync"]).says(0, "version 2");

    site.server.kill();
    backup.iter().for_each(|(bytes, file)| fs::write(file, bytes).unwrap());
    site.server.start();
    device.edit_login("expires_at", 0.into());
    device.tempa(&["sync"]).says(0, "version 1");
    device.assert_guarded();
}

#[test]
fn a_damaged_cache_lifts_no_rule_and_is_fetched_again() {
    let site = Site::new();
    let device = site.enrolled();
    device.wait_for_profiles(4000);
    let profile = device.cached("profiles", "profile").remove(0);
    for content in [Some(&b"garbage"[..]), Some(b""), None] {
        content
            .map_or_else(|| fs::remove_file(&profile), |bytes| fs::write(&profile, bytes))
            .unwrap();
        site.relay.spoil("/", Fault::ok(""));
        assert_eq!(device.decisions(), ["ask", "ask", "ask"]);
        site.relay.mend();
        device.let_pass(61);
        device.assert_guarded();
    }
    fs::write(profile.with_extension("json"), "{").unwrap();
    device.assert_guarded();
    device.settle();
    assert!(fs::read_to_string(profile.with_extension("json")).unwrap().contains("sequence"));
}

#[test]
fn damaged_pins_or_credentials_are_named_and_a_login_mends_them() {
    let site = Site::new();
    let device = site.enrolled();
    let kept = device.profiles();
    for file in ["~/.tempa/pinned-keys.json", CREDENTIALS] {
        device.write(file, "{\"version\":");
        let message = format!("{file} is damaged");
        device.tempa(&["sync"]).says(1, &message).says(1, "Fix: run `tempa login`");
        device.shell("make").says(0, &message);
        assert_eq!(device.decisions(), ["ask", "ask", "ask"]);
        assert_eq!(device.profiles(), kept);
        site.enrol(&device, "acme").success();
        device.assert_guarded();
    }
    device.write(CREDENTIALS, "");
    device.tempa(&["logout"]).success();
    assert!(!device.path(CREDENTIALS).exists() && device.profiles().is_empty());
}

#[test]
fn a_jump_of_the_clock_either_way_puts_no_check_off() {
    let site = Site::new();
    let device = site.enrolled();
    for (seconds, settings, risk) in [(-86_400, DENIES_RISK, "deny"), (86_400, "", "allow")] {
        site.push("acme", settings, &[]).success();
        device.let_pass(seconds);
        device.shell("make").success();
        device.settle();
        assert_eq!(device.check("risk"), risk);
    }
    // The token looks fresh to a clock that was set back, but not to the server.
    device.edit_login("expires_at", i64::MAX.into());
    device.edit_login("access_token", "stale".into());
    device.tempa(&["sync"]).success();
    device.edit_login("expires_at", i64::MIN.into());
    device.tempa(&["sync"]).success();
    assert_eq!(site.relay.count("grant_type=refresh_token"), 2);
}
