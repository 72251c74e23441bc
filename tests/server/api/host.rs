//! The commands on the server's host.

use serde_json::json;

use super::plane::{OTHER_OWNER, Plane};
use crate::server::{OWNER, SERVER};
use crate::support::Laptop;

#[test]
fn each_refusal_names_its_cause_and_changes_nothing() {
    let plane = Plane::new();
    plane.add_tenant("other", OTHER_OWNER);
    plane.host("tenant add-domain other example.org").success();
    let state = || {
        (
            plane.state_of("acme"),
            plane.state_of("other"),
            plane.sql("SELECT * FROM chains ORDER BY 1"),
        )
    };
    let before = state();
    for (command, code, words) in [
        ("tenant create acme --owner a@example.com", 1, "exists already"),
        ("tenant create @installation --owner a@example.com", 1, "cannot be a tenant's id"),
        ("tenant create new --owner nobody", 1, "is not an email address"),
        ("tenant add-domain acme example.org", 1, "belongs to a tenant already"),
        ("tenant add-domain acme *.example.com", 1, "is not a domain"),
        ("tenant remove-domain acme example.org", 1, "is not a domain of this tenant"),
        ("member add a@example.com --tenant typo", 1, "there is no tenant `typo`"),
        ("member add a@example.com --tenant acme --role auditor --node web", 1, "not for a node"),
        ("member add a@example.com --tenant acme --role king", 2, "platform_owner"),
        ("member list --tenant typo", 1, "there is no tenant `typo`"),
        ("member remove a@example.com --tenant acme", 1, "has no such role"),
        ("member remove owner@example.com --tenant acme", 1, "must keep one platform owner"),
        ("member unbind owner@example.com", 1, "has never signed in"),
        ("login-link a@example.com", 1, "is not a member of any tenant"),
        ("token create --kind config", 2, "name it with `--tenant`"),
        ("token create --kind operator --tenant acme", 2, "belongs to no tenant"),
        ("token create --kind fleet --tenant @installation", 1, "there is no tenant"),
        ("token create --kind enrol --tenant acme --days 31", 1, "1 to 30 days"),
        ("token create --kind fleet --tenant acme --days 0", 1, "1 to 366 days"),
        ("token create --kind fleet --tenant acme --uses 3", 1, "only an enrolment token has uses"),
        ("token create --kind enrol --tenant acme --uses 0", 1, "at least one"),
        ("token list --tenant typo", 1, "there is no tenant `typo`"),
        ("token revoke 123", 1, "no token has that id"),
    ] {
        let run = plane.host(command);
        assert!(
            run.code == code && run.stderr.contains(words) && run.stdout.is_empty(),
            "{command}: {run}"
        );
    }
    assert_eq!(state(), before);
}

#[test]
fn lists_show_what_was_made_and_never_a_token() {
    let plane = Plane::new();
    plane.host("tenant add-domain acme example.com").success();
    let tenants = json!([{"id": "acme", "name": "acme", "version": 0, "domains": ["example.com"]}]);
    assert_eq!(plane.host("tenant list --json").json(), tenants);
    let members = json!([{"email": OWNER, "role": "platform_owner", "node": "", "from_group": ""}]);
    assert_eq!(plane.host("member list --tenant acme --json").json(), members);
    let (token, _) = (plane.token("acme", "enrol"), plane.token("", "operator"));
    let listed = plane.host("token list --tenant acme --json");
    assert_eq!(
        (listed.json().as_array().unwrap().len(), &listed.json()[0]["uses_left"]),
        (1, &json!(10_000))
    );
    assert!(token.starts_with("tet_acme.") && !listed.stdout.contains(&token));
    assert_eq!(plane.host("openapi").json(), crate::web::send(plane.get("/openapi.json")).json());
}

#[test]
fn unbinding_an_address_drops_its_account_groups_and_sessions() {
    let plane = Plane::new();
    let owner = plane.sign_in(OWNER);
    plane.sql(&format!("INSERT INTO people VALUES ('{OWNER}', 'issuer', '1', 0); INSERT INTO person_groups VALUES ('{OWNER}', 'g')"));
    plane.run(&["member", "unbind", OWNER]).success();
    assert_eq!(
        plane.sql("SELECT count(*) FROM people; SELECT count(*) FROM person_groups"),
        ["0", "0"]
    );
    assert!(owner.get("/t/acme").header("location").starts_with("/sign-in"));
}

#[test]
fn a_mistyped_data_folder_is_not_a_new_server() {
    let host = Laptop::new();
    let run = host.run(&mut host.command(SERVER, &["tenant", "list", "--data", "typo"]));
    assert!(run.code == 1 && run.stderr.contains("there is no database at ~/repo/typo"), "{run}");
    assert!(!host.path("typo").exists());
}
