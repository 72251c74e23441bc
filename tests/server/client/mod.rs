//! `tempa` on a laptop that gets its profiles from the server.

mod clean;
mod cloud_agent;
pub mod device;
mod enrolment;
mod health;
mod hook;
mod keys;
mod logins;
mod managed;
mod mcp;
mod network;
mod profiles;
mod relay;
mod site;
mod telemetry;
mod tenants;

use crate::DENIES_DANGER;
use crate::server::Server;
use crate::support::Laptop;

#[test]
fn a_login_is_enough_to_be_guarded_even_once_the_server_is_gone() {
    let (mut server, laptop) = (Server::with_config(DENIES_DANGER, &[]), Laptop::new());
    server.log_in(&laptop).success();
    server.kill();
    assert_eq!(laptop.claude_shell("danger").claude_decision(), "deny");
    assert_eq!(laptop.claude_shell("make").claude_decision(), "pass");
}

#[test]
fn a_pack_without_a_pin_gets_the_endpoints_own_keys_and_shows_them() {
    let (server, laptop) = (Server::new(), Laptop::new());
    let keys = &crate::web::send(server.get("/.well-known/tempa.json")).json()["signing_keys"];
    let flags = ["--tempa-path", "/opt/tempa", "--out", "pack", "--endpoint", &server.url];
    let run = laptop.admin(&[&["lockdown", "codex"], &flags[..]].concat()).success();
    assert!(run.stdout.contains(keys[0].as_str().unwrap()), "{run}");
    assert_eq!(laptop.read_json("pack/tempa/config.json")["signing_keys"], *keys);
}
