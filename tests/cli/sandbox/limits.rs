//! Where a command can write, and whom it can reach. Every target belongs to the test.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::net::TcpListener;
use std::path::Path;

use super::{assert_refused, inside, inside_at, laptop, outside, shell};
use crate::support::{Laptop, TEMPA};

#[test]
fn it_writes_in_the_workspace_and_the_temp_folder_and_nowhere_else() {
    let laptop = laptop();
    laptop.write("src/a", "");
    laptop.write("~/notes", "mine");
    let script = "echo 1 > ../b; mv ../b c; echo 2 > $TMPDIR/d; echo > /dev/null; cat ~/notes";
    assert_eq!(inside_at(&laptop, "src", script).success().stdout, "mine");
    assert_eq!(laptop.read("src/c") + &laptop.read("~/../tmp/d"), "1\n2\n");

    outside(&laptop, "ln -s ../notes link");
    let before = laptop.snapshot("~/");
    for script in ["echo > ~/new", ": > ~/notes", "rm ~/notes", "mv ~/notes .", "echo >> link"] {
        assert_refused(&inside(&laptop, script));
    }
    let with_network = ["sandbox", "--network", "--", "mkdir", "../new"];
    assert_refused(&laptop.tempa(&with_network));
    assert_eq!(laptop.snapshot("~/"), before);
}

#[test]
fn caches_are_open_and_the_programs_and_settings_beside_them_are_not() {
    let laptop = laptop();
    laptop.write("~/.cargo/bin/tool", "");
    laptop.write("~/.npm/_cacache/old", "");
    laptop.write("~/.tempa/source.json", "");
    laptop.write("~/../bin/cargo", "");
    inside(&laptop, "echo > ~/.cargo/registry/new; echo > ~/.npm/_cacache/new").success();
    assert!(!laptop.path("~/.m2").exists(), "Maven is not installed");

    for file in [".cargo/bin/tool", ".cargo/config.toml", ".npm/_npx", ".tempa/source.json"] {
        assert_refused(&inside(&laptop, &format!("echo > ~/{file}")));
    }
    outside(&laptop, "ln -s ../.cargo/bin cache");
    for (cache, file) in [("~/", "new"), ("~/.tempa", ".tempa/new"), ("cache", ".cargo/bin/tool")] {
        let mut command = shell(&laptop, &format!("echo > ~/{file}"));
        assert_refused(&laptop.run(command.env("PIP_CACHE_DIR", laptop.path(cache))));
    }
}

#[test]
fn a_temp_folder_that_holds_home_stays_closed_and_another_stands_in() {
    let laptop = laptop();
    let mut command = shell(&laptop, "echo > $TMPDIR/a; printf %s $TMPDIR; echo > ~/new");
    let run = laptop.run(command.env("TMPDIR", &laptop.root));
    assert_refused(&run);
    assert!(run.stdout.starts_with("/tmp/") && !Path::new(&run.stdout).exists(), "{run}");

    let own = laptop.root.join("tmp/tempa");
    let mut command = shell(&laptop, "mkdir $TEMPA_HOME");
    assert_refused(&laptop.run(command.env("TEMPA_HOME", own)));
}

#[test]
fn home_the_root_and_tempas_folder_are_never_a_workspace() {
    let laptop = laptop();
    laptop.write("~/.tempa/local/tenant.yaml", "");
    outside(&laptop, "git init -q ~");
    for dir in ["~/", "~/..", "/", "~/.tempa/local"] {
        let run = inside_at(&laptop, dir, "echo ran");
        assert_eq!((run.code, run.stdout.as_str()), (2, ""), "{dir}: {run}");
        assert!(run.stderr.contains("cannot be the sandbox's workspace"), "{run}");
    }
    laptop.write("~/plain/a", "");
    inside_at(&laptop, "~/plain", "echo > b").success();
    assert_refused(&inside_at(&laptop, "~/plain", "echo > ../b"));
}

#[test]
fn a_git_file_opens_no_folder_that_is_not_gits() {
    let laptop = laptop();
    laptop.write("~/documents/a", "");
    laptop.write("~/other/.git", "gitdir: ../documents");
    assert_refused(&inside_at(&laptop, "~/other", "echo > ~/documents/a"));
}

#[test]
fn output_that_the_caller_sent_to_a_file_can_be_opened_by_name() {
    let laptop = laptop();
    let log = File::create(laptop.path("~/log")).unwrap();
    laptop.run(shell(&laptop, "echo said > /dev/stdout").stdout(log)).success();
    assert_eq!(laptop.read("~/log"), "said\n");
}

#[test]
fn tcp_is_refused_unless_it_is_asked_for() {
    let laptop = laptop();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("git://{}/repo", listener.local_addr().unwrap());
    assert_refused(&laptop.tempa(&["sandbox", "--", "git", "ls-remote", &url]));
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    listener.set_nonblocking(false).unwrap();
    let server = std::thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        // Git's way to say that there are no refs.
        std::io::Write::write_all(&mut client, b"0000").unwrap();
        std::io::read_to_string(client).unwrap()
    });
    laptop.tempa(&["sandbox", "--network", "--", "git", "ls-remote", &url]).success();
    assert!(server.join().unwrap().contains("git-upload-pack /repo"));
}

#[test]
fn tcp_that_landlock_misses_is_refused_too() {
    const PROBE: &str = r#"
        #include <arpa/inet.h>
        #include <stdio.h>
        #include <stdlib.h>
        int main(int count, char **words) {
            struct sockaddr_in to = {AF_INET, htons(atoi(words[1])), {htonl(INADDR_LOOPBACK)}};
            int tcp = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
            if (sendto(tcp, "x", 1, MSG_FASTOPEN, (void *)&to, sizeof to) == 1) puts("fast open");
            if (listen(socket(AF_INET, SOCK_STREAM, 0), 1) == 0) puts("unbound");
            if (socket(AF_UNIX, SOCK_STREAM, 0) >= 0) puts("unix");
        }"#;
    let laptop = laptop();
    laptop.write("probe.c", PROBE);
    let mut compiler = std::process::Command::new("cc");
    assert!(compiler.arg("probe.c").current_dir(laptop.path(".")).status().unwrap().success());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();

    assert_eq!(laptop.tempa(&["sandbox", "--", "./a.out", &port]).success().stdout, "unix\n");
    let open = laptop.tempa(&["sandbox", "--network", "--", "./a.out", &port]).success();
    assert!(open.stdout.ends_with("unbound\nunix\n"), "{open}");
}

#[test]
fn cargo_test_works_inside() {
    let laptop = Laptop::new();
    laptop.write("Cargo.toml", "[package]\nname = \"a\"\nedition = \"2024\"\n[workspace]\n");
    laptop.write("src/lib.rs", "#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n");
    fs::create_dir(laptop.path("~/.cargo")).unwrap();
    // The toolchain's own folder comes first, since rustup finds none in the laptop's home.
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().to_owned();
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths([toolchain].into_iter().chain(std::env::split_paths(&path)));
    let mut command = laptop.command(TEMPA, &["sandbox", "--", "cargo", "test"]);
    let run = laptop.run(command.env("PATH", path.unwrap())).success();
    assert!(run.stdout.contains("test adds ... ok") && !run.stderr.contains("warning"), "{run}");
}
