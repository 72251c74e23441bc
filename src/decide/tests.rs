use serde_json::json;

use super::*;
use crate::config::Decision::{self, Allow, Ask, Deny};
use crate::config::{Folder, RepoKey};
use crate::policy::{Expiry, Flag};
use crate::profile::{Bundle, Claims, SigningKey};
use crate::publish::Checked;
use crate::testing::judge;

const RULES: &str = r#"package p

decisions contains {"action": "deny"} if input.call.program == "danger"

decisions contains {"action": "allow"} if input.call.program in {"fine", "cd"}

decisions contains {"action": input.call.operands[0]} if input.call.program == "odd"
"#;

const TEAM_RULES: &str = r#"package q

decisions contains {"action": "allow"} if input.call.program in {"ours", "danger"}

decisions contains {"action": "ask"} if input.call.program == "maybe"
"#;

struct Team(Bundle);

impl Team {
    fn new(tenant: &str, team: &str) -> Self {
        Self::signed(tenant, team, Claims::default())
    }

    fn signed(tenant: &str, team: &str, claims: Claims) -> Self {
        let (tenant, team) = (
            format!("id: acme\nsettings: {{{tenant}}}"),
            format!("repos: [example.com/r]\nsettings: {{{team}}}"),
        );
        let files = [
            ("tenant.yaml", &*tenant),
            ("nodes/team/node.yaml", &team),
            ("policies/p/x.rego", RULES),
            ("policies/q/x.rego", TEAM_RULES),
        ];
        let key = SigningKey::generate().unwrap();
        Self(
            Bundle::from_bytes(
                Checked::new(&Folder::from_texts(files)).bundle(claims, &key).unwrap(),
                &[key.public()],
            )
            .unwrap(),
        )
    }

    fn verdict(&self, action: Action) -> Verdict {
        judge(
            &self.0.profile(RepoKey::from_remote("example.com/r").as_ref()).unwrap(),
            &ToolCall::trial(action, "/home/dev/project"),
        )
    }

    #[track_caller]
    fn assert(&self, cases: &[(&str, Decision)]) {
        for (command, expected) in cases {
            assert_eq!(self.verdict(Action::shell(*command)).decision(), *expected, "{command}");
        }
    }
}

fn read(path: &str) -> Action {
    Action::Read { paths: vec![path.into()] }
}

#[test]
fn the_default_applies_to_each_part_of_a_shell_command_that_no_rule_matched() {
    let team = Team::new("policies: {bundles: [p]}, default_decision: {value: ask}", "");
    team.assert(&[
        ("fine && fine", Allow),
        ("fine && other", Ask),
        ("", Ask),
        ("other; danger", Deny),
        ("LD_PRELOAD=x fine", Ask),
        ("cd $X && fine", Ask),
    ]);
    assert_eq!(team.verdict(read("a.txt")).decision(), Allow);
}

#[test]
fn a_team_cannot_soften_a_locked_default_or_a_deny() {
    let team = "policies: {bundles: [q]}, permissions: {ask: ['Bash(other)']}";
    let under = |mode: &str| {
        Team::new(
            &format!(
                "policies: {{mode: locked, bundles: [p]}}, default_decision: {{mode: {mode}, value: deny}}"
            ),
            team,
        )
    };
    under("locked").assert(&[
        ("fine", Allow),
        ("ours", Deny),
        ("maybe", Deny),
        ("other", Deny),
        ("danger", Deny),
    ]);
    under("open").assert(&[("ours", Allow), ("maybe", Ask), ("other", Ask), ("danger", Deny)]);
}

#[test]
fn what_cannot_be_judged_asks_and_a_deny_stands() {
    let too_long = format!("echo {}", "x".repeat(1 << 20));
    let team = Team::new("policies: {bundles: [p]}", "");
    team.assert(&[
        ("echo 'unclosed", Ask),
        (&too_long, Ask),
        ("odd nonsense", Ask),
        ("odd nonsense; danger", Deny),
        ("odd nonsense; odd DENY", Deny),
    ]);
    assert_eq!(team.verdict(Action::shell("odd nonsense")).rules(), ["tempa/policy-error"]);
}

#[test]
fn an_observed_bundle_neither_blocks_nor_allows() {
    let team = Team::new("policies: {observe: [p]}", "");
    team.assert(&[("danger", Allow), ("odd nonsense", Allow)]);
    assert_eq!(team.verdict(Action::shell("danger")).as_if_enforced().unwrap().decision(), Deny);
    Team::new("policies: {observe: [p]}, default_decision: {value: ask}", "")
        .assert(&[("fine", Ask)]);
}

#[test]
fn an_expired_profile_keeps_its_denies_and_asks_for_the_rest() {
    let expiring = |at, settings| {
        Team::signed(
            "policies: {bundles: [p]}",
            settings,
            Claims { expires_at: Some(at), ..Claims::default() },
        )
    };
    expiring(3601, "").assert(&[("fine", Allow)]);
    expiring(3600, "").assert(&[("fine", Ask), ("danger", Deny)]);
    assert_eq!(expiring(3600, "").verdict(read("a.txt")).decision(), Allow);
    expiring(3600, "when_expired: {value: keep}").assert(&[("fine", Allow), ("danger", Deny)]);
}

#[test]
fn a_wrapper_shows_more_and_hides_nothing() {
    let team = Team::new(
        "policies: {bundles: [p]}, default_decision: {value: ask}, wrappers: {value: [{program: inside, runner: false}]}",
        "wrappers: {value: [{program: danger}]}",
    );
    team.assert(&[("inside danger", Deny), ("danger fine", Deny)]);
}

fn denying(rule: &str) -> Team {
    Team::new(&format!("permissions: {{deny: [{}]}}", json!(rule)), "")
}

#[test]
fn shell_permissions_match_commands_and_not_text() {
    for (rule, matching, others) in [
        (
            "Bash(git push:*)",
            &["git push", "cd x && /usr/bin/git -C y push origin", "sh -c 'X=1 git \"push\"'"][..],
            &["git pushy", "echo git push", "git log push"][..],
        ),
        (
            "Bash(git push --force *)",
            &["git push --force", "git push origin --force"],
            &["git push --force-with-lease", "git push"],
        ),
        ("Bash(rm -rf:*)", &["rm -rf a", "rm -f -r a"], &["rm -f a"]),
        (
            "Bash(npm publish)",
            &["npm publish", "timeout 5 npm publish"],
            &["npm publish --dry-run"],
        ),
        ("Bash(./deploy.sh:*)", &["./deploy.sh prod"], &["cat ./deploy.sh"]),
        ("Bash(docker * --privileged*)", &["docker run --privileged x"], &["docker run x"]),
        (
            "Bash(git * main:*)",
            &["git checkout main", "git push origin main -q"],
            &["git checkout mainline"],
        ),
        ("Bash(pytest:*)", &["uv run pytest -q"], &["uv run mypy"]),
        ("Bash", &["ls"], &[]),
        (
            "Read(secrets/**)",
            &["cat secrets/a/b", "cd secrets && head x", "grep -r x secrets"],
            &["cat src/secrets/a", "echo x > secrets/a"],
        ),
        ("Edit(*.lock)", &["rm web/yarn.lock", "echo > Cargo.lock"], &["cat Cargo.lock"]),
        (
            "Edit(infra/prod/**)",
            &["rm -r infra", "mv infra old"],
            &["rm -r infra/dev", "cp -r infra old"],
        ),
        ("Read(données/**)", &["cat données/a", "cat donne\u{301}es/a"], &["cat donnees/a"]),
        ("Edit(dev)", &["touch dev/a", "touch /dev/a"], &["touch a"]),
        ("Write(~/.bashrc)", &["echo x >> ../.bashrc"], &["echo x >> .bashrc"]),
        ("Read(//opt/keys)", &["cat /opt/keys/a"], &["cat /opt/keys2", "cat opt/keys"]),
    ] {
        let team = denying(rule);
        matching.iter().for_each(|command| team.assert(&[(command, Deny)]));
        others.iter().for_each(|command| team.assert(&[(command, Allow)]));
    }
}

#[test]
fn permissions_cover_the_other_tools() {
    let fetch = |urls: &str| Action::Fetch { urls: urls.split(' ').map(str::to_owned).collect() };
    let mcp = |server: &str, tool: &str| Action::Mcp { server: server.into(), tool: tool.into() };
    for (rule, matching, other) in [
        ("Read(./.env)", read("src/../.env"), read("src/.env")),
        ("Read", read("a"), Action::shell("cat a")),
        (
            "WebFetch(domain:example.com)",
            fetch("https://a.test https://me@Docs.Example.com:8443/x"),
            fetch("https://example.com@notexample.com/example.com"),
        ),
        ("mcp__github", mcp("github", "x"), mcp("github2", "x")),
        ("mcp__github__delete_repo", mcp("", "delete_repo"), mcp("", "get_repo")),
        ("mcp__github__delete_*", mcp("github", "delete_repo"), mcp("github", "get_repo")),
    ] {
        let team = denying(rule);
        assert_eq!(
            (team.verdict(matching).rules(), team.verdict(other).decision()),
            (vec![rule], Allow)
        );
    }
}

#[test]
fn flags_lapse_on_time() {
    let flag = |name: &str, expiry| ("p", Flag { name: name.into(), value: json!(1), expiry });
    let set = vec![
        flag("timed", Some(Expiry::Seconds(5))),
        flag("never seen", Some(Expiry::Invocations(0))),
        flag("lasting", None),
    ];
    let flags = Flags::default().after(1, set, 100).unwrap();
    assert_eq!(json!(flags.of("p", 104)), json!({"lasting": 1, "timed": 1}));
    assert_eq!(json!(flags.of("p", 105)), json!({"lasting": 1}));
    assert_eq!((flags.of("q", 100).len(), flags.after(1, Vec::new(), 101)), (0, None));
}
