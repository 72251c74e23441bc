//! Who gets a candidate, and what each kind of push does to it.

use serde_json::{Value, json};

use crate::api::plane::{Plane, assert_says, config};
use crate::server::OWNER;
use crate::web::{Reply, send};

struct Staging {
    plane: Plane,
    token: String,
}

impl Staging {
    /// Version 1 is live, and version 2 is the candidate for a tenth.
    fn new() -> Self {
        let plane = Plane::new();
        let staging = Self { token: plane.token("acme", "config"), plane };
        for query in ["rollout=10", "rollout=10&draft=true"] {
            assert_says(
                &staging.push("one", query),
                409,
                "the first version must go to every device",
            );
        }
        staging.push("one", "").success();
        staging.push("two", "rollout=10").success();
        staging
    }

    fn push(&self, name: &str, query: &str) -> Reply {
        self.plane.upload(&self.token, query, config(&format!("id: acme\nname: {name}")))
    }

    fn set(&self, request: Value) -> Reply {
        send(self.plane.post("/v1/config/rollout").bearer_auth(&self.token).json(&request))
    }

    /// Such as `2 candidate 10, 1 live`.
    fn history(&self) -> String {
        let versions = self.plane.ask("/v1/config/versions", &self.token).json();
        let line = |one: &Value| {
            format!("{} {} {}", one["version"], one["state"], one["rollout"])
                .replace('"', "")
                .replace(" null", "")
        };
        Vec::from_iter(versions.as_array().unwrap().iter().map(line)).join(", ")
    }
}

#[test]
fn about_a_tenth_gets_it_and_keeps_it_as_it_widens_or_is_replaced() {
    let staging = Staging::new();
    let token = staging.plane.token("acme", "enrol");
    (0..400).for_each(|_| drop(staging.plane.enrol_as(&token, "").success()));
    let chosen = || {
        let devices = staging.plane.fleet("devices list --json").json();
        let chosen =
            devices.as_array().unwrap().iter().filter(|device| device["assigned_version"] != 1);
        Vec::from_iter(chosen.map(|device| device["id"].clone()))
    };
    let tenth = chosen();
    assert!((10..=80).contains(&tenth.len()), "{}", tenth.len());
    staging.push("three", "").success();
    assert_eq!(
        (chosen(), staging.history()),
        (tenth.clone(), "3 candidate 10, 2 withdrawn 10, 1 live".into())
    );
    staging.set(json!({"percent": 50})).success();
    let half = chosen();
    assert!((140..=260).contains(&half.len()) && tenth.iter().all(|id| half.contains(id)));
}

#[test]
fn pushing_the_same_files_again_never_narrows_and_the_live_ones_withdraw() {
    let staging = Staging::new();
    for (name, query, history) in [
        ("two", "", "2 candidate 10, 1 live"),
        ("two", "rollout=30", "2 candidate 30, 1 live"),
        ("two", "rollout=10", "2 candidate 30, 1 live"),
        ("two", "rollout=100&draft=true", "2 candidate 30, 1 live"),
        ("one", "draft=true", "2 candidate 30, 1 live"),
        ("one", "", "2 withdrawn 30, 1 live"),
        ("two", "rollout=5", "3 candidate 5, 2 withdrawn 30, 1 live"),
        ("four", "rollout=100", "4 live, 3 withdrawn 5, 2 withdrawn 30, 1 past"),
    ] {
        staging.push(name, query).success();
        assert_eq!(staging.history(), history, "{name} {query}");
    }
}

#[test]
fn what_was_meant_for_another_candidate_changes_nothing() {
    let staging = Staging::new();
    let slow = "commit=aaaaaaaaaaaa&commit_time=1";
    staging.push("two", "commit=bbbbbbbbbbbb&commit_time=2&ancestors=aaaaaaaaaaaa").success();
    let draft = staging.push("three", "draft=true").json();
    let before = staging.plane.state_of("acme");
    assert_eq!(staging.push("one", slow).json()["outcome"], "unchanged");
    assert_says(
        &staging.push("four", "base=1"),
        409,
        "the candidate version is 2, and no longer 1",
    );
    assert_says(&staging.set(json!({"percent": 100, "version": 1})), 409, "is now version 2");
    for percent in [0, 101] {
        assert_says(&staging.set(json!({"percent": percent})), 400, "1 to 100 percent");
        assert_says(&staging.push("four", &format!("rollout={percent}")), 400, "1 to 100 percent");
    }
    assert_eq!(staging.plane.state_of("acme"), before);

    staging.plane.order("/v1/config/rollout/abort", &staging.token).success();
    let publish = format!("/v1/config/drafts/{}/publish", draft["id"].as_str().unwrap());
    assert_says(&staging.plane.order(&publish, &staging.token), 409, "version 2 was withdrawn");
    assert_says(&staging.set(json!({"percent": 20})), 409, "no rollout is under way");
    assert!(staging.plane.audit("acme").last().unwrap().ends_with("rollout.abort"));
}

#[test]
fn an_aborted_change_does_not_return_with_the_next_push() {
    for (name, query, history) in [
        ("one", "", "3 live, 2 withdrawn 10, 1 past"),
        ("mended", "rollout=100", "4 live, 3 past, 2 withdrawn 10, 1 past"),
    ] {
        let staging = Staging::new();
        staging.plane.order("/v1/config/rollout/abort", &staging.token).success();
        staging.push("one", "draft=true").success();
        for unreverted in ["two", "two and more"] {
            assert_says(&staging.push(unreverted, ""), 409, "version 2 was withdrawn");
        }
        staging.push(name, query).success();
        staging.push("next", "").success();
        assert_eq!(staging.history(), history);
    }
}

#[test]
fn groups_need_an_owner_and_give_no_role_until_every_device_has_them() {
    let staging = Staging::new();
    let draft = staging.push("three\ngroups: [{id: security, role: auditor}]", "rollout=20").json();
    assert_eq!(draft["needs_owner"], true);
    let publish = format!("/t/acme/drafts/{}/publish", draft["id"].as_str().unwrap());
    staging
        .plane
        .host("member add editor@example.com --tenant acme --role standards_owner")
        .success();
    assert_says(
        &staging.plane.sign_in("editor@example.com").post(&publish, &[]),
        403,
        "only a platform owner",
    );
    staging.plane.sign_in(OWNER).post(&publish, &[]).success();
    assert!(staging.history().starts_with("3 candidate 20"));
    assert!(staging.plane.sql("SELECT group_id FROM group_roles").is_empty());
    staging.set(json!({"percent": 100})).success();
    assert_eq!(staging.plane.sql("SELECT group_id FROM group_roles"), ["security"]);
}

#[test]
fn a_restore_says_that_a_withdrawn_candidate_goes_out_again() {
    let staging = Staging::new();
    let lost = || {
        let report = staging.plane.host("restore one.backup --dry-run --json").success().json();
        let lost = report["lost"].as_array().unwrap().iter();
        json!(Vec::from_iter(lost.map(|one| [&one["what"], &one["names"][0]])))
    };
    staging.plane.host("backup one.backup").success();
    assert_eq!(lost(), json!([]));
    staging.set(json!({"percent": 50})).success();
    assert_eq!(lost(), json!([["rollouts, as they stand now", "acme 2 at 50%"]]));
    staging.plane.order("/v1/config/rollout/abort", &staging.token).success();
    assert_eq!(lost(), json!([["ends of rollouts, which are under way again", "acme 2 at 10%"]]));
}
