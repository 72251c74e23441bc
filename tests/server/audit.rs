//! The audit log, from the server to `audit verify`.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

use crate::client::device::Says;
use crate::server::Server;
use crate::support::{Laptop, Run};
use crate::{DENIES_DANGER, web};

struct Auditor<'a> {
    server: &'a Server,
    laptop: Laptop,
    token: String,
}

impl<'a> Auditor<'a> {
    fn of(server: &'a Server) -> Self {
        Self { server, laptop: Laptop::new(), token: server.token("acme", "audit") }
    }

    fn audit(&self, arguments: &[&str]) -> Run {
        self.server.admin(&self.laptop, &self.token, &[&["audit"], arguments].concat())
    }

    fn rows(&self, flags: &[&str]) -> Vec<Value> {
        let run = self.audit(&[&["export"], flags].concat()).success();
        run.stdout.lines().map(|line| line.parse().unwrap()).collect()
    }
}

#[test]
fn an_export_holds_each_change_of_its_tenant_alone_and_verifies_offline_after_a_rotation() {
    let mut server = Server::with_config(DENIES_DANGER, &[]);
    server.add_tenant("other", "someone@example.com");
    server.run(&["member", "add", "=zoë@example.com", "--tenant", "acme"]).success();
    let auditor = Auditor::of(&server);
    let actions: Vec<_> = auditor
        .rows(&[])
        .iter()
        .map(|row| format!("{} {}", row["actor"], row["action"]).replace('"', ""))
        .collect();
    insta::assert_snapshot!(actions.join("\n"), @"
    host tenant.create
    host member.grant
    host config_token.create
    config-token:config config.upload
    config-token:config config.publish
    host member.grant
    host audit_token.create
    ");

    auditor.audit(&["export", "--out", "log.jsonl", "--checkpoint", "kept"]).success();
    let keys = server
        .admin(&auditor.laptop, &server.token("", "operator"), &["keys", "rotate", "--json"])
        .success()
        .json();
    server.token("acme", "fleet");
    auditor
        .audit(&["export", "--format", "csv", "--out", "log.csv", "--checkpoint", "kept"])
        .success();
    let laptop = auditor.laptop;
    server.kill();

    let [new, old] = [0, 1].map(|index| keys[index]["key"].as_str().unwrap());
    let verify = |flags: &[&str]| {
        laptop.tempa(&[&["audit", "verify", "--strict", "--checkpoint", "kept"], flags].concat())
    };
    let run = verify(&["log.csv", "--key", old, "--key", new]).success();
    assert!(
        run.stdout.starts_with(
            "Rows 1 to 8 of acme are intact. A checkpoint vouches for all up to row 8."
        ),
        "{run}"
    );
    let unchecked = verify(&["log.csv"]).says(0, &format!("the signer {old} was not checked"));
    assert!(!unchecked.stdout.contains("vouches"), "{unchecked}");
    assert_eq!(verify(&["log.csv", "--json"]).json()["signer_checked"], false);
    for (flags, cause) in [
        (&["log.jsonl"][..], "it ends at row 7, but a checkpoint shows row 8"),
        (&["log.csv", "--key", new], "signed with another key"),
    ] {
        let run = verify(flags);
        assert!(run.code == 1 && run.stderr.contains(cause), "{run}");
    }
    laptop.write("kept", &laptop.read("kept").replace(r#""seq":8"#, r#""seq":6"#));
    assert!(
        verify(&["log.csv"])
            .stderr
            .contains("the signature on the checkpoint of row 6 does not match")
    );
}

#[test]
fn a_siem_polls_from_the_last_row_that_it_has() {
    let server = Server::new();
    let auditor = Auditor::of(&server);
    assert_eq!(auditor.rows(&["--since", "3"]), [] as [Value; 0]);
    server.token("acme", "fleet");
    let fresh = auditor.rows(&["--since", "3"]);
    assert_eq!((fresh.len(), &fresh[0]["prev"]), (1, &auditor.rows(&[])[2]["hash"]));

    auditor.laptop.write("log.jsonl", "from before");
    auditor.audit(&["export", "--since", "3", "--out", "log.jsonl"]).says(2, "would lose its rows");
    let run = auditor.audit(&["export", "--since", "5", "--out", "new.jsonl"]);
    assert!(run.code == 1 && run.stderr.contains("the log ends at row 4"), "{run}");
    assert_eq!(auditor.laptop.read("log.jsonl"), "from before");
    assert_eq!(auditor.laptop.git_status(), "?? log.jsonl\n");
    assert_eq!(
        server.admin(&auditor.laptop, &server.token("acme", "config"), &["audit", "export"]).code,
        3
    );
}

#[test]
fn a_poll_verifies_from_its_own_start_and_may_be_empty_only_if_nothing_is_new() {
    let server = Server::new();
    let auditor = Auditor::of(&server);
    let audit = |command: &str| auditor.audit(&Vec::from_iter(command.split(' ')));
    for format in ["jsonl", "csv"] {
        audit(&format!("export --since 3 --format {format} --out empty --checkpoint kept"))
            .success();
        audit("verify empty --since 3 --checkpoint kept").says(0, "ends at row 3");
    }
    audit("verify empty --checkpoint kept").says(1, "it holds no rows");
    audit("verify empty --since 3").says(1, "it holds no rows");

    server.token("acme", "fleet");
    audit("export --since 3 --out new --checkpoint kept").success();
    audit("verify new --since 3 --checkpoint kept").says(0, "Rows 4 to 4");
    audit("verify new --since 2").says(1, "should start after row 2");
    audit("verify empty --since 3 --checkpoint kept").says(1, "it holds no rows");
}

#[test]
fn rows_and_head_are_one_snapshot_while_changes_go_on() {
    let (server, is_done) = (Server::new(), AtomicBool::new(false));
    let (auditor, enrol) = (Auditor::of(&server), server.token("acme", "enrol"));
    let enrol = || {
        web::send(server.post("/v1/enrol").bearer_auth(&enrol).json(&serde_json::json!({})))
            .success()
    };
    let exports: Vec<_> = std::thread::scope(|threads| {
        for _ in 0..3 {
            threads.spawn(|| {
                (0..2000)
                    .take_while(|_| !is_done.load(Ordering::Relaxed))
                    .for_each(|_| drop(enrol()))
            });
        }
        let export = |format: &&str| {
            enrol();
            web::send(
                server
                    .get("/v1/tenant/audit/export")
                    .query(&[("format", format)])
                    .bearer_auth(&auditor.token),
            )
        };
        let exports = ["jsonl", "csv"].repeat(4).iter().map(export).collect();
        is_done.store(true, Ordering::Relaxed);
        exports
    });
    for export in exports {
        auditor.laptop.write("log", &export.text());
        auditor.laptop.write("kept", export.header("x-tempa-checkpoint"));
        auditor
            .audit(&[
                "verify",
                "log",
                "--strict",
                "--head",
                export.header("x-tempa-chain-head"),
                "--checkpoint",
                "kept",
            ])
            .success();
    }
}

#[test]
fn a_wrong_path_is_wrong_usage_and_costs_no_checkpoint() {
    let laptop = Laptop::new();
    laptop.write("kept", "checkpoints");
    laptop.admin(&["audit", "verify", "."]).says(2, "cannot read .");
    laptop.admin(&["audit", "verify", "kept", "--checkpoint", "none"]).says(2, "cannot read none");
    laptop
        .admin(&["audit", "export", "--out", "kept", "--checkpoint", "./kept"])
        .says(2, "would replace the checkpoints");
}
