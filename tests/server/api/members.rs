//! How people come into a tenant and leave it.

use reqwest::Method;
use serde_json::json;

use super::plane::{
    OTHER_OWNER, Plane, assert_problem, assert_says, at_once, config, invitation, invited,
};
use crate::server::{OWNER, Server};
use crate::web::{request, send};

#[test]
fn the_first_owners_link_survives_looks_and_typos_and_makes_one_tenant() {
    let plane = Plane(Server::empty(&[]));
    let link = plane.first_link.clone().unwrap();
    let claim = |tenant: &str, email| {
        send(request(Method::POST, &link).form(&[("tenant", tenant), ("email", email)]))
    };
    send(request(Method::GET, &link)).success();
    assert_says(&claim("Not an id", OWNER), 400, "that cannot be a tenant");
    assert_says(&claim("acme", "nobody"), 400, "is not an email address");
    let mut statuses = at_once(6, |index| claim(&format!("tenant-{index}"), OWNER).status);
    statuses.sort();
    assert_eq!(statuses, [303, 404, 404, 404, 404, 404]);
    assert_eq!(plane.sql("SELECT email, role FROM members"), [format!("{OWNER}|platform_owner")]);
    assert_eq!(plane.replica().first_link, None);
}

#[test]
fn a_tenant_made_on_the_host_voids_the_first_owners_link() {
    let plane = Plane::new();
    let claim = request(Method::POST, plane.first_link.as_ref().unwrap());
    assert_says(&send(claim.form(&[("tenant", "mine"), ("email", OWNER)])), 404, "has been used");
    assert_eq!(plane.sql("SELECT id FROM tenants"), ["acme"]);
}

#[test]
fn a_link_works_once_and_not_when_it_is_withdrawn_or_expired() {
    let plane = Plane::new();
    let owner = plane.sign_in(OWNER);
    let [once, withdrawn, late] = ["a", "b", "c"]
        .map(|name| invitation(&owner, "acme", &format!("{name}@example.com"), "auditor"));
    let mut statuses = at_once(4, |_| send(request(Method::POST, &once)).status);
    statuses.sort();
    assert_eq!(statuses, [303, 404, 404, 404]);
    owner
        .post("/t/acme/members/remove", &[("email", "b@example.com"), ("role", "auditor")])
        .success();
    plane.sql("UPDATE links SET expires_at = 1 WHERE email = 'c@example.com'");
    for link in [withdrawn, late] {
        assert_says(&send(request(Method::POST, &link)), 404, "has been used or has expired");
    }
    let slow = invited(&owner, "acme", "d@example.com", "auditor");
    plane.sql("UPDATE invitations SET expires_at = 1");
    assert_says(&slow.post("/t/acme/join", &[]), 403, "is not a member");
    assert_eq!(plane.sql("SELECT email FROM members"), [OWNER]);
}

#[test]
fn a_link_from_one_tenants_owner_logs_no_device_in_to_another() {
    let plane = Plane::new();
    plane.add_tenant("other", OTHER_OWNER);
    let namesake = invited(&plane.sign_in(OTHER_OWNER), "other", OWNER, "developer");
    assert_says(
        &namesake.approve(&plane.begin_login(&[]).user_code, "acme"),
        403,
        "is not a member",
    );
    let others = |person| {
        plane.ask("/v1/me", &plane.login(person, "other").access_token).json()["other_tenants"]
            .take()
    };
    assert_eq!(others(&namesake), json!([]));
    assert_eq!(others(&plane.sign_in(OWNER)), json!(["acme"]));
    assert_eq!(plane.sql("SELECT count(*) FROM devices WHERE tenant = 'acme'"), ["0"]);
}

#[test]
fn a_verified_domain_lets_just_its_own_addresses_join_as_developers() {
    let plane = Plane::new();
    plane.host("tenant add-domain acme Example.NET").success();
    for stranger in ["a@sub.example.net", "a@badexample.net", "example.net@example.org"] {
        assert!(
            plane.run(&["login-link", stranger]).stderr.contains("is not a member of any tenant")
        );
    }
    let (early, late) = (plane.sign_in("Early@example.net"), plane.sign_in("late@example.net"));
    let device = plane.login(&early, "acme");
    plane.host("tenant remove-domain acme example.net").success();
    assert_says(&late.post("/t/acme/join", &[]), 403, "is not a member");
    let me = plane.ask("/v1/me", &device.access_token).json();
    assert_eq!(me["user"], "early@example.net");
    assert_eq!(me["roles"], json!([{"role": "developer", "node": null}]));
}

#[test]
fn a_role_goes_at_once_and_the_last_one_takes_the_devices_with_it() {
    let (plane, email) = (Plane::new(), "lead@example.com");
    let owner = plane.sign_in(OWNER);
    let person = invited(&owner, "acme", email, "auditor");
    let token = plane.login(&person, "acme").access_token;
    plane.host("member add lead@example.com --tenant acme --role team_lead --node web").success();
    plane.ask("/v1/devices", &token).success();
    owner.post("/t/acme/members/remove", &[("email", email), ("role", "auditor")]).success();
    assert_problem(
        &plane.ask("/v1/devices", &token),
        "insufficient_scope",
        "platform_owner or auditor",
    );
    assert_eq!(plane.ask("/v1/me", &token).json()["default_team"], "web");
    plane.host("member remove lead@example.com --tenant acme").success();
    assert_problem(&plane.ask("/v1/me", &token), "device_revoked", "was revoked");
    assert_says(&person.get("/t/acme"), 403, "is not a member");
}

#[test]
fn someone_whose_role_comes_from_a_group_is_listed_and_can_be_removed() {
    let (plane, email) = (Plane::new(), "lead@example.com");
    plane.sql("INSERT INTO group_roles VALUES ('acme', 'audit-team', 'auditor', '', 0)");
    plane.sql(&format!(
        "INSERT INTO person_groups VALUES ('{email}', 'audit-team'), ('{email}', 'chess')"
    ));
    let token = plane.login(&plane.sign_in(email), "acme").access_token;
    assert_says(
        &plane.sign_in(OWNER).get("/t/acme/members"),
        200,
        "from the group <code>audit-team",
    );
    assert_eq!(
        plane.host("member list --tenant acme --json").success().json()[0],
        json!({"email": email, "role": "auditor", "node": "", "from_group": "audit-team"})
    );
    let removal = plane.host("member remove Lead@example.com --tenant acme").success();
    assert!(removal.stdout.contains("the provider's groups too"), "{removal}");
    assert_problem(&plane.ask("/v1/me", &token), "device_revoked", "was revoked");
    assert_eq!(plane.sql("SELECT group_id FROM person_groups"), ["chess"]);
}

#[test]
fn a_groups_role_lapses_on_a_device_without_a_sign_in_but_its_profiles_go_on() {
    let (plane, email, url) = (Plane::new(), "lead@example.com", "https://db.example.com/mcp");
    plane.push("acme", "mcp: {add: [db]}", &[("mcp/db.yaml", &format!("url: {url}"))]).success();
    plane.set_mcp_credential(url, "hush-hush-1").success();
    let recently = jiff::Timestamp::now().as_second() - 29 * 86400;
    plane.sql(&format!(
        "INSERT INTO group_roles VALUES ('acme', 'audit-team', 'auditor', '', 0);
        INSERT INTO people VALUES ('{email}', 'issuer', '1', {recently});
        INSERT INTO person_groups VALUES ('{email}', 'audit-team')"
    ));
    let login = plane.login(&plane.sign_in(email), "acme");
    let token = &login.access_token;
    let gets_credential = || {
        let request = plane.post("/v1/mcp/session").bearer_auth(token).json(&json!({}));
        send(request).success().text().contains("hush-hush-1")
    };
    plane.ask("/v1/devices", token).success();
    assert!(gets_credential());

    plane.sql("UPDATE people SET signed_in_at = signed_in_at - 2 * 86400");
    assert_problem(&plane.ask("/v1/devices", token), "insufficient_scope", "over 30 days ago");
    assert!(!gets_credential());
    plane.ask("/v1/profile", token).success();
    plane.refresh(&login.refresh_token).success();

    plane.host("member add lead@example.com --tenant acme --role auditor").success();
    plane.ask("/v1/devices", token).success();
}

#[test]
fn signing_in_leads_nowhere_else_and_signing_out_ends_the_session() {
    let plane = Plane::new();
    let owner = plane.sign_in(OWNER);
    for (next, expected) in [
        ("/device", "/device"),
        ("//example.org", "/"),
        ("/\\example.org", "/"),
        ("https://example.org", "/"),
    ] {
        let begun = send(plane.get("/sign-in").query(&[("next", next)]));
        let link = request(Method::POST, &invitation(&owner, "acme", "a@example.com", "developer"));
        let reply =
            send(link.header("cookie", begun.header("set-cookie").split(';').next().unwrap()));
        assert_eq!(reply.header("location"), expected);
        assert!(reply.header("set-cookie").ends_with("HttpOnly; SameSite=Lax"));
    }
    assert_says(&owner.post("/sign-out", &[]), 200, "Signed out");
    assert_eq!(owner.get("/t/acme").header("location"), "/sign-in?next=%2Ft%2Facme");
}

#[test]
fn what_people_write_stays_text_in_pages() {
    let (plane, markup) = (Plane::new(), "<script>x</script>");
    let (owner, token) = (plane.sign_in(OWNER), plane.token("acme", "config"));
    plane.upload(&token, "", config(&format!("id: acme\nname: '{markup}'"))).success();
    let groups = format!("id: acme\ngroups: [{{id: '{markup}', role: auditor}}]");
    plane.upload(&token, &format!("title={markup}"), config(&groups)).success();
    invitation(&owner, "acme", "\"onfocus=\"x@example.com", "developer");
    let code = plane.begin_login(&[("hostname", markup), ("os", markup), ("account", markup)]);
    for page in [
        owner.get("/t/acme/config"),
        owner.get("/t/acme/members"),
        owner.get(&format!("/device?user_code={}", code.user_code)),
        owner.approve(&code.user_code, "acme"),
        owner.get("/t/acme/devices/%3Cscript%3E"),
        owner.post("/t/acme/invitations", &[("email", markup), ("role", "developer")]),
    ] {
        let text = page.text();
        assert!(
            text.contains("&lt;script&gt;")
                && !text.contains("<script")
                && !text.contains("\"onfocus"),
            "{page}"
        );
        assert!(page.header("content-security-policy").starts_with("default-src 'none'"));
    }
}
