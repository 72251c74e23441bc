//! `tempa copilot cloud-agent enable`, with a bare repo for GitHub and a script for `gh`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::{Laptop, Run};
use crate::{POLICY, USES_POLICY};

const TOKEN: &str = "t0ps3cret";
const REMOTE: &str = "https://me:t0ps3cret@github.com/acme/api.git";
const BRANCH: &str = "tempa/cloud-agent";
const ENABLE: [&str; 3] = ["copilot", "cloud-agent", "enable"];

/// A clone of acme/api, whose `trunk` is pushed. Another team has a standard and a repo of its own.
fn clone_of_api() -> Laptop {
    let laptop = Laptop::with_config(
        USES_POLICY,
        &[
            POLICY,
            ("standards/ours.md", "Version every endpoint."),
            ("standards/theirs.md", "The merger is secret."),
            (
                "nodes/api/node.yaml",
                "repos: [github.com/acme/api]\nsettings: {standards: {add: [ours]}}",
            ),
            (
                "nodes/deals/node.yaml",
                "repos: [github.com/acme/deals]\nsettings: {standards: {add: [theirs]}}",
            ),
        ],
    );
    laptop.git(&["init", "-q", "--bare", "-b", "trunk", "../github.git"]);
    laptop.git(&["remote", "add", "origin", REMOTE]);
    laptop.git(&[
        "config",
        &format!("url.{}.insteadOf", laptop.path("~/github.git").display()),
        REMOTE,
    ]);
    laptop.git(&["switch", "-qc", "trunk"]);
    commit(&laptop, ".gitattributes", "* text eol=crlf ident filter=lfs\n");
    laptop.git(&["push", "-q", "origin", "trunk"]);
    write_binary(&laptop, 62, "first");
    laptop
}

/// Small, and as much like Tempa for Linux as can be told without running it.
fn write_binary(laptop: &Laptop, cpu: u8, version: &str) {
    let mut header = [0; 64];
    header[..7].copy_from_slice(b"\x7fELF\x02\x01\x01");
    (header[16], header[18], header[24]) = (3, cpu, 1);
    let rest = format!("a tempa for the Copilot cloud agent, form 1\n$Id$\r\n{version}");
    fs::write(laptop.path("~/cli"), [&header, rest.as_bytes()].concat()).unwrap();
}

fn commit(laptop: &Laptop, path: &str, text: &str) {
    laptop.write(path, text);
    laptop.git(&["add", path]);
    laptop.git(&["commit", "-qm", path]);
}

fn enable(laptop: &Laptop, flags: &[&str]) -> Run {
    let cli: &[&str] = if flags.contains(&"--cli") { &[] } else { &["--cli", "../cli"] };
    let run = laptop.tempa(&[&ENABLE[..], cli, flags].concat());
    assert!(!run.to_string().contains(TOKEN), "{run}");
    run
}

fn status(laptop: &Laptop) -> Value {
    enable(laptop, &["--json"]).success().json()["status"].take()
}

fn on_github(laptop: &Laptop, arguments: &[&str]) -> String {
    laptop.git(&[&["-C", "../github.git"], arguments].concat())
}

fn pushed_file(laptop: &Laptop, name: &str) -> String {
    on_github(laptop, &["show", &format!("{BRANCH}:.github/tempa/{name}")])
}

/// Records its arguments in `~/gh.log`, then runs `answer`.
fn install_gh(laptop: &Laptop, answer: &str) {
    let gh = laptop.root.join("bin/gh");
    fs::write(&gh, format!("#!/bin/sh\necho \"$@\" >> \"$HOME/gh.log\"\n{answer}\n")).unwrap();
    fs::set_permissions(gh, Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn it_pushes_one_commit_on_the_remotes_base_and_leaves_the_checkout_alone() {
    let laptop = clone_of_api();
    commit(&laptop, "unpushed", "mine");
    laptop.write("staged", "mine");
    laptop.git(&["add", "staged"]);
    let checkout = || (laptop.git_status(), laptop.git(&["log"]), laptop.snapshot(".git/index"));
    let before = checkout();

    insta::assert_snapshot!(enable(&laptop, &[]), @r"
    exit: 0
    stdout:
    Pushed this binary and the profile acme/api to tempa/cloud-agent.
    Pull request: https://github.com/acme/api/compare/trunk...tempa/cloud-agent?expand=1
    It applies to the cloud agent once a person has merged it into the default branch.
    stderr:
    ");
    assert_eq!(checkout(), before);
    insta::assert_snapshot!(on_github(&laptop, &["log", "--format=%s", "--summary", &format!("trunk..{BRANCH}")]), @r"
    Apply Tempa's guardrails to the Copilot cloud agent

     create mode 100644 .github/hooks/tempa.json
     create mode 100644 .github/tempa/.gitattributes
     create mode 100644 .github/tempa/config.json
     create mode 100644 .github/tempa/profile.bundle
     create mode 100644 .github/tempa/standards.json
     create mode 100755 .github/tempa/tempa
    ");
    let bundle = pushed_file(&laptop, "profile.bundle");
    assert!(bundle.contains("Version every endpoint.") && !bundle.contains("merger"));

    laptop.git(&["clone", "-q", "-b", BRANCH, "../github.git", "../fresh"]);
    assert_eq!(laptop.read("~/fresh/.github/tempa/tempa"), laptop.read("~/cli"));
    let filter = laptop.git(&["-C", "../fresh", "check-attr", "filter", ".github/tempa/tempa"]);
    assert!(filter.ends_with("unset\n"), "{filter}");
}

#[test]
fn gh_opens_the_pull_request_once_and_its_failure_leaves_a_link() {
    let laptop = clone_of_api();
    let url = "https://github.com/acme/api/pull/7";
    install_gh(&laptop, &format!("echo {url}"));
    assert!(enable(&laptop, &[]).success().stdout.contains(&format!("Opened {url}")));
    let calls = laptop.read("~/gh.log");
    assert!(calls.contains(
        "\npr create --repo github.com/acme/api --base trunk --head tempa/cloud-agent --title "
    ));
    assert_eq!((status(&laptop), laptop.read("~/gh.log")), ("unchanged".into(), calls));

    write_binary(&laptop, 62, "second");
    install_gh(&laptop, &format!("printf 'a pull request already exists:\\n{url}\\n' >&2; exit 1"));
    assert!(enable(&laptop, &[]).success().stdout.contains(&format!("Updated {url}")));

    write_binary(&laptop, 183, "for ARM");
    install_gh(&laptop, &format!("echo not logged in to {REMOTE} >&2; exit 4"));
    let run = enable(&laptop, &[]).success();
    assert!(run.stdout.contains("/compare/") && run.stderr.contains("not logged in"), "{run}");
    assert!(run.stderr.contains("not for x86-64"), "{run}");
}

#[test]
fn a_public_repo_gets_the_commit_but_no_push() {
    let laptop = clone_of_api();
    install_gh(&laptop, "echo PUBLIC");
    for _ in 0..2 {
        let run = enable(&laptop, &[]).success();
        assert!(run.stderr.contains("is public, so nothing was pushed"), "{run}");
    }
    assert!(laptop.git(&["branch"]).contains(BRANCH));
    assert!(!on_github(&laptop, &["branch"]).contains(BRANCH));
    assert!(!laptop.read("~/gh.log").contains("pr create"));
}

#[test]
fn a_refresh_follows_this_nodes_config_and_keeps_a_reviewers_commit() {
    let laptop = clone_of_api();
    assert_eq!(status(&laptop), "pushed");
    laptop.write("~/config/standards/theirs.md", "Another team's change.");
    assert_eq!(status(&laptop), "unchanged");

    laptop.git(&["switch", "-q", "--detach", BRANCH]);
    commit(&laptop, "CODEOWNERS", "reviewed");
    laptop.git(&["push", "-q", "origin", &format!("HEAD:{BRANCH}")]);
    let review = laptop.git(&["rev-parse", "HEAD"]);
    laptop.write("~/config/standards/ours.md", "Paginate every list.");
    assert_eq!(status(&laptop), "pushed");
    assert_eq!(on_github(&laptop, &["rev-parse", &format!("{BRANCH}^")]), review);
    assert_eq!(on_github(&laptop, &["show", &format!("{BRANCH}:CODEOWNERS")]), "reviewed");
    assert!(pushed_file(&laptop, "profile.bundle").contains("Paginate"));

    laptop.git(&["switch", "-qC", BRANCH, &format!("{BRANCH}^")]);
    commit(&laptop, "other", "local");
    assert!(enable(&laptop, &[]).stderr.contains("different commits here and on GitHub"));
}

#[test]
fn a_refresh_after_any_kind_of_merge_merges_cleanly() {
    for (how, deletes_branch) in [("--no-ff", false), ("--squash", false), ("--squash", true)] {
        let laptop = clone_of_api();
        for version in ["second", "third"] {
            assert_eq!(status(&laptop), "pushed", "{how}");
            laptop.git(&["merge", "-q", "--no-commit", how, BRANCH]);
            commit(&laptop, version, "later work");
            laptop.git(&["push", "-q", "origin", "trunk"]);
            assert!(laptop.read(".github/tempa/tempa") == laptop.read("~/cli"));
            if deletes_branch {
                on_github(&laptop, &["branch", "-D", BRANCH]);
            }
            assert_eq!(status(&laptop), "up-to-date", "{how}");
            write_binary(&laptop, 62, version);
        }
    }
}

#[test]
fn no_push_works_offline_and_a_later_run_pushes_that_commit() {
    let laptop = clone_of_api();
    fs::rename(laptop.path("~/github.git"), laptop.path("~/away")).unwrap();
    assert_eq!(enable(&laptop, &[]).code, 3);
    let offline = enable(&laptop, &["--no-push", "--branch", "opt#in", "--json"]).success().json();
    assert_eq!(offline["status"], "committed");
    assert_eq!(
        offline["compare_url"],
        "https://github.com/acme/api/compare/trunk...opt%23in?expand=1"
    );

    fs::rename(laptop.path("~/away"), laptop.path("~/github.git")).unwrap();
    enable(&laptop, &["--branch", "opt#in"]).success();
    assert_eq!(on_github(&laptop, &["rev-parse", "opt#in"]).trim(), offline["commit"]);
}

#[test]
fn each_refusal_names_its_cause_and_moves_no_branch() {
    let laptop = clone_of_api();
    laptop.git(&["switch", "-qc", "current"]);
    laptop.write("~/script", "#!/bin/sh\n");
    laptop.write("~/other", &laptop.read("~/cli").replace("tempa", "other"));
    fs::File::create(laptop.path("~/huge")).unwrap().set_len((100 << 20) + 1).unwrap();
    let branches = || (laptop.git(&["branch", "-v"]), on_github(&laptop, &["branch", "-v"]));
    let before = branches();
    let refuses = |flags: &[&str], code: i32, cause: &str| {
        let run = enable(&laptop, flags);
        assert!(run.code == code && run.stderr.contains(cause), "{flags:?}: {run}");
        assert_eq!(branches(), before);
    };
    refuses(&["--cli", "../script"], 1, "not a 64-bit Linux executable");
    refuses(&["--cli", "../other"], 1, "not a tempa");
    #[cfg(target_os = "linux")]
    refuses(&["--cli", env!("CARGO_BIN_EXE_tempa-admin")], 1, "not a tempa");
    refuses(&["--cli", "../huge"], 1, "100 MiB");
    refuses(&["--cli", "../config"], 1, "not a file");
    refuses(&["--cli", "../absent"], 1, "cannot read");
    refuses(&["--branch", "trunk"], 2, "only a merge");
    refuses(&["--branch", "a..b"], 2, "not a valid name");
    refuses(&["--branch=--force"], 2, "not a valid name");
    refuses(&["--branch", "current"], 1, "checked out");
    refuses(&["--base", "current"], 1, "no branch `current`");
    laptop.configure("policies: {bundles: [absent]}", &[]);
    refuses(&[], 1, "absent");
    laptop.configure("", &[]);
    refuses(&[], 1, "would enforce nothing");
    laptop.git(&["remote", "set-url", "origin", &REMOTE.replace("github.com", "git.example.com")]);
    refuses(&[], 1, "git.example.com/acme/api is not a repo on github.com");
    laptop.git(&["remote", "remove", "origin"]);
    refuses(&[], 1, "not on GitHub");
}

/// The committed hook lines, with the real binary.
#[cfg(target_os = "linux")]
mod hook {
    use serde_json::json;

    use super::*;

    const IN_CLOUD: &[(&str, &str)] = &[("COPILOT_AGENT_PROMPT", "")];

    /// A machine with an empty home, and a fresh clone of the branch.
    fn runner() -> Laptop {
        let (author, runner) = (clone_of_api(), Laptop::new());
        author.tempa(&[&ENABLE[..], &["--no-push"]].concat()).success();
        runner.link_program("cat");
        runner.git(&["pull", "-q", author.repo.to_str().unwrap(), BRANCH]);
        runner
    }

    /// What starts the hook for `event`, with variables and a command. Like Copilot, it reads the file once.
    fn hook<'a>(
        runner: &'a Laptop,
        event: &str,
    ) -> impl Fn(&[(&str, &str)], &str) -> String + use<'a> {
        let line = runner.read_json(".github/hooks/tempa.json")["hooks"][event][0]["bash"].take();
        move |variables, command| {
            let payload = json!({"sessionId": "s", "cwd": runner.repo, "toolName": "bash", "toolArgs": {"command": command}});
            let mut bash = runner
                .command(crate::support::find_program("bash"), &["-c", line.as_str().unwrap()]);
            bash.envs(variables.iter().copied());
            let run = runner.run_with_input(&mut bash, payload.to_string().as_bytes()).success();
            let answer = if run.stdout.is_empty() { json!({}) } else { run.json() };
            let fields: Vec<_> =
                answer.as_object().unwrap().values().filter_map(Value::as_str).collect();
            fields.join(": ")
        }
    }

    #[test]
    fn it_decides_offline_protects_itself_and_fails_closed_without_locking_developers_out() {
        let runner = runner();
        let (start, before) = (hook(&runner, "sessionStart"), hook(&runner, "preToolUse"));
        for place in [IN_CLOUD, &[]] {
            assert!(start(place, "").contains("Version every endpoint."));
            assert_eq!(before(place, "fine"), "");
            assert!(before(place, "danger").starts_with("deny: Use fine instead."));
        }
        assert!(before(IN_CLOUD, "risky").starts_with("deny: This needs a person to approve it"));
        assert!(before(&[], "risky").starts_with("ask: "));
        assert_eq!(hook(&runner, "postToolUse")(IN_CLOUD, "fine"), "");
        for command in [
            "rm -r .github/hooks",
            "git rm .github/hooks/tempa.json",
            "mv .github/hooks elsewhere",
            "echo {} > .github/hooks/tempa.json",
            "sed -i s/preToolUse/never/ .github/hooks/tempa.json",
            "sed -i s/version/other/ .github/hooks/tempa.json",
            "rm -r .github/tempa",
            "echo {} > .github/tempa/config.json",
            "cp other .github/tempa/profile.bundle",
            "cp other .github/tempa/tempa",
        ] {
            assert!(before(IN_CLOUD, command).contains("self-protection"), "{command}");
        }
        assert_eq!(before(IN_CLOUD, "echo {} > .github/hooks/format.json; git add -A"), "");
        assert_eq!(runner.git(&["status", "--porcelain", "--ignored"]), "");

        runner.write("~/.tempa/source.json", "{}");
        assert_eq!(
            (start(&[], ""), before(&[], "danger")),
            Default::default(),
            "with its own Tempa"
        );
        assert!(before(IN_CLOUD, "danger").starts_with("deny: Use fine instead."));
        fs::remove_file(runner.path("~/.tempa/source.json")).unwrap();

        let denies = || [IN_CLOUD, &[]].map(|place| before(place, "fine").starts_with("deny: "));
        runner.write(".github/tempa/profile.bundle", "damaged");
        assert_eq!(denies(), [true, true], "a damaged bundle");
        let binary = runner.path(".github/tempa/tempa");
        write_binary(&runner, 0, "for no CPU");
        fs::rename(runner.path("~/cli"), &binary).unwrap();
        assert_eq!(denies(), [true, true], "not executable");
        fs::set_permissions(&binary, Permissions::from_mode(0o755)).unwrap();
        assert_eq!(denies(), [true, false], "another CPU");
        fs::remove_file(binary).unwrap();
        assert_eq!(denies(), [true, true], "missing");
        fs::remove_dir_all(runner.path(".github")).unwrap();
        assert_eq!(denies(), [true, false], "a branch from before the hook");
    }
}
