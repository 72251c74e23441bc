//! `tempa update`.

use std::fs;

use serde_json::json;
use tiny_http::{Header, Response, Server};

use crate::support::{Laptop, Run, TEMPA};

const OWN: &str = env!("CARGO_PKG_VERSION");

/// Runs a copy of the binary that lies in `folder`.
fn update_in(laptop: &Laptop, folder: &str) -> Run {
    let binary = laptop.path(&format!("{folder}/tempa"));
    fs::create_dir_all(laptop.path(folder)).unwrap();
    fs::hard_link(TEMPA, &binary).unwrap();
    let mut command = laptop.command(binary, &["update"]);
    laptop.run(command.env("TEMPA_RELEASES_URL", laptop.path("~/new release"))).success()
}

#[test]
fn it_compares_versions_and_names_the_way_that_this_copy_was_installed() {
    let laptop = Laptop::new();
    for (latest, is_newer) in [(OWN, false), ("0.0.9", false), ("\u{feff}100.0.0\r\n", true)] {
        laptop.write("~/new release/VERSION", latest);
        let said = laptop.tempa(&["update", "--from", "../new release", "--json"]).success().json();
        assert_eq!((&said["current"], &said["newer"]), (&json!(OWN), &json!(is_newer)));
    }
    laptop.write("~/.cargo/.crates.toml", "");
    for prefix in ["~/.local", "~/my tools"] {
        laptop.write(&format!("{prefix}/share/tempa/installed-files"), "");
    }
    for (folder, how) in [
        ("~/.local/bin", "Run: sh '~/new release/install.sh' --from '~/new release'\n"),
        ("~/my tools/bin", "--from '~/new release' --prefix '~/my tools'\n"),
        ("~/brew/Cellar/tempa/1/bin", "brew upgrade tempa"),
        ("~/.cargo/bin", "cargo install"),
    ] {
        let said = update_in(&laptop, folder).stdout;
        assert!(said.starts_with("tempa 100.0.0 is out") && said.contains(how), "{said}");
    }
}

#[test]
fn it_follows_a_redirect_unless_that_gives_up_https() {
    let server = Server::http("127.0.0.1:0").unwrap();
    let address = format!("http://{}", server.server_addr());
    let elsewhere = address.replace("127.0.0.1", "localhost") + "/v/VERSION";
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let to = |place: &str| {
                let location = Header::from_bytes("Location", place).unwrap();
                Response::from_string("").with_status_code(302).with_header(location)
            };
            let answer = match request.url() {
                "/latest/VERSION" => to("/v/VERSION"),
                "/v/VERSION" => Response::from_string("100.0.0\n"),
                "/plain/VERSION" => to(&elsewhere),
                "/loop/VERSION" => to("/loop/VERSION"),
                "/portal/VERSION" => Response::from_string("<html>".repeat(100)),
                _ => Response::from_string("").with_status_code(404),
            };
            request.respond(answer).unwrap();
        }
    });
    let laptop = Laptop::new();
    let update = |path| laptop.tempa(&["update", "--from", &format!("{address}/{path}")]);
    let said = update("latest").success().stdout;
    assert!(said.contains(&format!("curl -fsSL {address}/latest/install.sh | sh")), "{said}");
    for (path, cause) in
        [("plain", "without https"), ("loop", "too often"), ("portal", "no version"), ("no", "404")]
    {
        let run = update(path);
        assert!(run.code == 3 && run.stderr.contains(cause), "{run}");
    }
}

#[test]
fn with_nowhere_to_ask_it_claims_nothing() {
    let run = Laptop::new().tempa(&["update"]);
    assert!(run.code == 2 && run.stderr.contains("`--from URL`"), "{run}");
}
