use serde_json::json;

use super::{Finder, Reference, Step};
use crate::config::RepoKey;
use crate::decide::input::Input;
use crate::decide::{Action, Places, ToolCall};

fn found(repo: &str, find: impl Fn(&Finder<'_>) -> Option<Reference>) -> String {
    let trackers = json!([{"tracker": "desk", "pattern": r"\bINC\d+\b|\bOPS-\d+\b", "url": "https://desk.example.com/?q={key}"}]);
    let reference = find(&Finder::new(RepoKey::from_remote(repo).as_ref(), &trackers));
    reference
        .map(|one| Vec::from_iter([one.key].into_iter().chain(one.url)).join(" "))
        .unwrap_or_default()
}

const GITHUB: &str = "git@github.com:Org/Api.git";

#[test]
fn an_address_or_a_key_gives_its_reference_and_nothing_else() {
    for (repo, given, expected) in [
        (
            GITHUB,
            "https://user:secret@github.com/Org/Web/issues/7?x=1#issuecomment-2",
            "github.com/org/web#7 https://github.com/Org/Web/issues/7",
        ),
        (
            GITHUB,
            "https://gitlab.example.com/a/b/c/-/issues/12/designs",
            "gitlab.example.com/a/b/c#12 https://gitlab.example.com/a/b/c/-/issues/12",
        ),
        (
            GITHUB,
            "https://acme.atlassian.net/browse/ABC-123?focusedId=9",
            "ABC-123 https://acme.atlassian.net/browse/ABC-123",
        ),
        (
            GITHUB,
            "https://acme.atlassian.net/jira/software/projects/ABC/boards/1?selectedIssue=ABC-5",
            "ABC-5 https://acme.atlassian.net/browse/ABC-5",
        ),
        (
            GITHUB,
            "https://linear.app/acme/issue/ENG-42/secret-title",
            "ENG-42 https://linear.app/acme/issue/ENG-42",
        ),
        (
            GITHUB,
            "https://dev.azure.com/Acme/Shop/_workitems/edit/88/",
            "dev.azure.com/acme#88 https://dev.azure.com/Acme/Shop/_workitems/edit/88",
        ),
        (
            GITHUB,
            "https://acme.visualstudio.com/Shop/_workitems/edit/88",
            "dev.azure.com/acme#88 https://acme.visualstudio.com/Shop/_workitems/edit/88",
        ),
        (GITHUB, " abc-123 ", "ABC-123"),
        (GITHUB, "ops-4", "OPS-4 https://desk.example.com/?q=OPS-4"),
        (GITHUB, "INC0042", "INC0042 https://desk.example.com/?q=INC0042"),
        (GITHUB, "#123", "github.com/org/api#123 https://github.com/org/api/issues/123"),
        ("gitlab.com/a/b/c", "123", "gitlab.com/a/b/c#123 https://gitlab.com/a/b/c/-/issues/123"),
        (
            "https://dev.azure.com/acme/shop/_git/api",
            "#88",
            "dev.azure.com/acme#88 https://dev.azure.com/acme/shop/_workitems/edit/88",
        ),
        ("", "#123", ""),
        (GITHUB, "https://example.com/about", ""),
        (GITHUB, "javascript:alert(1)/a/issues/1", ""),
        (GITHUB, "the login bug", ""),
    ] {
        assert_eq!(found(repo, |finder| finder.given(given)), expected, "{given}");
    }
}

#[test]
fn a_prompt_names_an_issue_but_a_standard_or_a_colour_is_none() {
    for (prompt, expected) in [
        (
            "Decode it as UTF-8 and hash it with SHA-256 (see RFC-4648, CVE-2024-3094, ISO-8601).",
            "",
        ),
        ("Use GPT-5 in us-east-1, make the border #333, and skip step #2.", ""),
        ("Why does this fail?\n```\nERR-42 in ABC-1\n```", ""),
        ("The UTF-8 bug in ABC-123, like ABC-7.", "ABC-123"),
        ("Please fix #12.", "github.com/org/api#12"),
        ("#12: make it faster", "github.com/org/api#12"),
        ("ABC-1 is [this one](https://linear.app/acme/issue/ENG-42/title).", "ENG-42"),
        ("ABC-1 caused INC77", "INC77"),
    ] {
        assert_eq!(
            found(GITHUB, |finder| finder.in_prompt(prompt)).split(' ').next(),
            Some(expected),
            "{prompt}"
        );
    }
}

#[test]
fn a_branch_names_an_issue_but_a_version_or_a_date_is_none() {
    for (branch, expected) in [
        ("feature/ABC-123-login", "ABC-123"),
        ("someone/eng-42-fix-utf-8", "ENG-42"),
        ("123-login", "github.com/org/api#123"),
        ("fix/issue-9", "github.com/org/api#9"),
        ("hotfix-ops-4", "OPS-4"),
        ("404-fix-thing", "github.com/org/api#404"),
        ("123-page-is-slow", "github.com/org/api#123"),
        ("issue-404-page", "github.com/org/api#404"),
        ("404-page", ""),
        ("fix/500-error-on-login", ""),
        ("main", ""),
        ("release/app-2", ""),
        ("fix-2", ""),
        ("add-2-factor-auth", ""),
        ("me/handle-404-errors", ""),
        ("node-20", ""),
        ("2026-01-04-cleanup", ""),
        ("dependabot/cargo/serde-1", ""),
    ] {
        assert_eq!(
            found(GITHUB, |finder| finder.in_branch(branch)).split(' ').next(),
            Some(expected),
            "{branch}"
        );
    }
}

#[test]
fn commands_give_their_step_away() {
    for (command, expected) in [
        ("cd api && cargo test --locked", Some(Step::Test)),
        ("uv run pytest -x", Some(Step::Test)),
        ("python3 -m unittest", Some(Step::Test)),
        ("npm run test:unit", Some(Step::Test)),
        ("./gradlew clean test", Some(Step::Test)),
        ("./gradlew :app:test", Some(Step::Test)),
        ("./gradlew build -x test", None),
        ("mvn -pl core test", Some(Step::Test)),
        ("mvn spotless:check", None),
        ("make -j 4 check", Some(Step::Test)),
        ("cargo +nightly test", Some(Step::Test)),
        ("cargo check", None),
        ("yarn jest", Some(Step::Test)),
        ("yarn add jest", None),
        ("node --test", Some(Step::Test)),
        ("python manage.py test", Some(Step::Test)),
        ("git -C api commit -m 'cargo test'", Some(Step::Commit)),
        ("git push && gh pr create --fill", Some(Step::PrOpen)),
        ("gh pr merge --squash", Some(Step::Merge)),
        ("gh pr create --help", None),
        ("npm install test", None),
        ("echo pytest", None),
    ] {
        let call = ToolCall::trial(Action::shell(command), "/work");
        let subjects = Input::new(&call, &Places::default(), &[]).subjects;
        assert_eq!(
            subjects.iter().filter_map(|subject| Step::of_command(&subject.part)).max(),
            expected,
            "{command}"
        );
    }
    assert_eq!(Step::PrOpen.followed_by(Step::Test), Step::PrOpen);
    assert_eq!(Step::PrOpen.followed_by(Step::Code), Step::Feedback);
}
