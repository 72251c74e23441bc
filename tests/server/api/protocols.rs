//! What OAuth, HTTP and browsers expect of a server.

use super::plane::{Plane, assert_problem};
use crate::server::OWNER;
use crate::web::{Browser, send};

#[test]
fn a_refusal_challenges_as_bearer_tokens_prescribe() {
    let plane = Plane::new();
    for (reply, challenge) in [
        (send(plane.get("/v1/me")), r#"Bearer realm="tempa""#),
        (plane.ask("/v1/me", "wrong"), r#"Bearer error="invalid_token""#),
        (
            plane.ask("/v1/me", &plane.token("acme", "audit")),
            r#"Bearer error="insufficient_scope""#,
        ),
    ] {
        assert_eq!(reply.header("www-authenticate"), challenge);
    }
}

#[test]
fn tokens_are_never_cached_and_an_empty_parameter_is_a_missing_one() {
    let plane = Plane::new();
    let reply = plane.refresh(&plane.device("acme").refresh_token).success();
    assert_eq!([reply.header("cache-control"), reply.header("pragma")], ["no-store", "no-cache"]);
    assert_problem(&plane.refresh(""), "invalid_request", "is missing");
    let empty = send(plane.post("/oauth/token").form(&[("grant_type", "")]));
    assert_problem(&empty, "invalid_request", "is missing");
}

#[test]
fn a_star_matches_any_profile() {
    let plane = Plane::new();
    plane.push("acme", "", &[]).success();
    let request = plane.get("/v1/profile").bearer_auth(plane.device("acme").access_token);
    assert_eq!(send(request.header("if-none-match", "*")).status, 304);
}

#[test]
fn over_https_only_a_cookie_that_no_other_host_can_set_is_a_session() {
    const PUBLIC: &str = "https://localhost";
    let mut plane = Plane::new();
    plane.kill();
    plane.flags.push(format!("--public-url={PUBLIC}"));
    plane.start();
    let link = plane.run(&["login-link", OWNER]).success().stdout;
    let owner =
        Browser::using_link(&link.trim().replace(PUBLIC, &format!("http://{}", plane.address)));
    let plain = owner.cookie.strip_prefix("__Host-").unwrap().to_owned();
    assert_eq!(owner.get("/t/acme").status, 200);
    assert_eq!(Browser { cookie: plain, ..owner }.get("/t/acme").status, 303);
}
