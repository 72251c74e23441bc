use serde_json::json;

use super::*;

const RULE: &str = "package x";

/// A tenant with the nodes `opco` and, below it, `team`, each with the given `settings`.
fn tree(tenant: &str, opco: &str, team: &str) -> (Config, Vec<Issue>) {
    let (tenant, opco, team) = (
        format!("id: acme\nsettings: {{{tenant}}}"),
        format!("settings: {{{opco}}}"),
        format!("settings: {{{team}}}"),
    );
    Config::load(&Folder::from_texts([
        ("tenant.yaml", tenant.as_str()),
        ("nodes/opco/node.yaml", &opco),
        ("nodes/opco/group/team/node.yaml", &team),
        ("standards/a.md", "A"),
        ("standards/b.md", "B"),
        ("policies/p/x.rego", RULE),
        ("policies/q/x.rego", RULE),
    ]))
}

fn team(tenant: &str, opco: &str, team: &str) -> Resolved {
    let (config, issues) = tree(tenant, opco, team);
    assert!(!issues.iter().any(Issue::is_error), "{issues:#?}");
    config.node("team").unwrap().settings.clone()
}

fn report(issues: &[Issue]) -> String {
    issues.iter().map(Issue::to_string).collect::<Vec<_>>().join("\n")
}

fn standards(settings: &Resolved) -> Vec<(&str, bool)> {
    settings.enabled("standards").map(|standard| (standard.name, standard.locked)).collect()
}

#[test]
fn lists_follow_their_mode() {
    assert_eq!(
        standards(&team(
            "standards: {mode: open, add: [a]}",
            "",
            "standards: {remove: [a], add: [b]}"
        )),
        [("b", false)]
    );
    assert_eq!(
        standards(&team("standards: {mode: extendable, add: [a]}", "", "standards: {add: [a, b]}")),
        [("a", true), ("b", true)]
    );
    assert_eq!(
        standards(&team(
            "standards: {mode: locked, add: [a]}",
            "",
            "standards: {mode: open, add: [a]}"
        )),
        [("a", true)]
    );
    let own_addition = team(
        "standards: {mode: extendable, add: [a]}",
        "standards: {mode: open, add: [b]}",
        "standards: {remove: [b]}",
    );
    assert_eq!(standards(&own_addition), [("a", true)]);
}

#[test]
fn a_lower_level_cannot_undo_a_higher_one_even_by_reopening_it() {
    for (tenant, below, expected) in [
        (
            "standards: {mode: extendable, add: [a]}",
            "standards: {remove: [a]}",
            "`a` cannot be removed: `standards` is extendable (tenant.yaml:2:",
        ),
        (
            "standards: {mode: locked, add: [a]}",
            "standards: {add: [b]}",
            "`b` cannot be added: `standards` is locked",
        ),
        (
            "permissions: {mode: locked}",
            "permissions: {ask: [WebFetch]}",
            "`WebFetch` cannot be added",
        ),
        (
            "telemetry: {mode: locked, value: true}",
            "telemetry: {value: false}",
            "the value cannot be changed",
        ),
        (
            "telemetry: {mode: extendable, value: true}",
            "telemetry: {value: false}",
            "the value cannot be changed",
        ),
        (
            "approve_allowed: {mode: locked}",
            "approve_allowed: {value: true}",
            "the value cannot be changed",
        ),
        (
            "default_decision: {mode: locked, value: ask}",
            "default_decision: {value: deny}",
            "the value cannot be changed",
        ),
        (
            "default_decision: {mode: extendable, value: ask}",
            "default_decision: {value: allow}",
            "can only be made stricter",
        ),
        (
            "enforcement: {mode: extendable}",
            "enforcement: {value: observe}",
            "can only be made stricter",
        ),
        (
            "policies: {mode: open, bundles: [p]}",
            "policies: {observe: [p]}",
            "a higher level enforces it",
        ),
        (
            "policies: {mode: open, bundles: [p]}",
            "policies: {remove: [p]}",
            "`policies` has no key `remove`",
        ),
    ] {
        let reopened = format!("{}: {{mode: open}}", tenant.split(':').next().unwrap());
        let (_, issues) = tree(tenant, &reopened, below);
        assert_eq!(issues.len(), 1, "{below}: {issues:#?}");
        assert!(
            issues[0].is_error() && issues[0].message.contains(expected),
            "{below}: {issues:#?}"
        );
        assert_eq!(issues[0].at.file, "nodes/opco/group/team/node.yaml");
    }
}

#[test]
fn extendable_values_tighten_or_grow() {
    let settings = team(
        "default_decision: {mode: extendable, value: ask}, wrappers: {mode: extendable, value: [{program: a}]}",
        "",
        "default_decision: {value: deny}, wrappers: {value: [{program: b, operands: 1}]}",
    );
    let guardrails = settings.guardrails();
    assert_eq!(
        guardrails.default_decision,
        Staged { enforced: Decision::Deny, observed: Decision::Deny }
    );
    assert_eq!(
        guardrails.wrappers.iter().map(|wrapper| wrapper.program.as_str()).collect::<Vec<_>>(),
        ["a", "b"]
    );
}

#[test]
fn a_bundle_added_below_a_locked_default_cannot_lift_it() {
    let lifts = |default: &str| {
        let settings = team(
            &format!("policies: {{mode: locked, bundles: [p]}}, {default}"),
            "",
            "policies: {bundles: [q]}",
        );
        settings.guardrails().policies.iter().map(|bundle| bundle.lifts_default).collect::<Vec<_>>()
    };
    assert_eq!(lifts("default_decision: {mode: locked, value: ask}"), [true, false]);
    assert_eq!(lifts("default_decision: {mode: open, value: ask}"), [true, true]);
}

#[test]
fn observe_mode_covers_only_what_its_level_may_loosen() {
    let guarded =
        "policies: {bundles: [p]}, permissions: {deny: [WebFetch]}, default_decision: {value: ask}";
    let observing =
        "enforcement: {value: observe}, policies: {bundles: [q]}, default_decision: {value: deny}";
    let observed = |guardrails: &Guardrails| {
        (
            guardrails.policies[0].observe,
            guardrails.permissions[0].observe,
            guardrails.policies[1].observe,
        )
    };

    let own = team(guarded, "", observing).guardrails();
    assert_eq!((observed(&own), own.observe_only), ((false, false, true), false));
    assert_eq!(own.default_decision, Staged { enforced: Decision::Ask, observed: Decision::Deny });
    assert!(
        report(&tree(guarded, "", observing).1)
            .contains("warning: guardrails from higher levels stay enforced")
    );

    for tenant in ["enforcement: {mode: open}", "enforcement: {value: observe}"] {
        let all = team(&format!("{guarded}, {tenant}"), "", observing).guardrails();
        assert_eq!(
            (observed(&all), all.observe_only, all.default_decision.enforced),
            ((true, true, true), true, Decision::Allow)
        );
    }
}

#[test]
fn a_lower_level_may_enforce_an_observed_bundle() {
    let observes = |below| {
        team("policies: {bundles: [p], observe: [p]}", "", below).guardrails().policies[0].observe
    };
    assert!(observes(""));
    assert!(!observes("policies: {bundles: [p]}"));
}

#[test]
fn repos_find_their_node_in_any_spelling() {
    let (config, issues) = Config::load(&Folder::from_texts([
        ("tenant.yaml", "id: acme\ndefault_node: '007'"),
        ("nodes/a/node.yaml", "id: 007"),
        ("nodes/a/no/node.yaml", "repos: ['https://token@GitHub.com/Org/Api.git']"),
    ]));
    assert_eq!(issues, []);
    let listing = |remote| config.node_listing(&RepoKey::from_remote(remote).unwrap());
    let lineage = config.lineage(listing("git@github.com:org/api").unwrap());
    assert_eq!(
        lineage.iter().map(|node| node.id.as_str()).collect::<Vec<_>>(),
        ["acme", "007", "no"]
    );
    assert!(listing("github.com/org/api-2").is_none());
    assert_eq!(config.default_node().id, "007");
}

#[test]
fn what_would_silently_do_nothing_or_leak_is_reported() {
    let rule = |rule: &str| {
        ("nodes/a/node.yaml", format!("settings: {{permissions: {{deny: ['{rule}']}}}}"))
    };
    let repo = |repo: &str| ("nodes/a/node.yaml", format!("repos: ['{repo}']"));
    let key = format!("-----BEGIN PRIVATE KEY-----\n{}", "A".repeat(64));
    for ((path, text), expected) in [
        (rule("Bash(curl * | sh)"), "one simple command"),
        (rule("Read($HOME/.ssh)"), "variables are not filled in"),
        (rule("Read(/etc/shadow)"), "write `//etc/shadow`"),
        (rule("Edit(src/[a)"), "close the bracket"),
        (rule("Bash(git push:*), Bash(zip:*)"), "on its own line"),
        (rule("Bash(git push:*)\n  - Read(.env)"), "on its own line"),
        (rule("mcp__a,mcp__b"), "on its own line"),
        (rule("Bash(git push –force:*)"), "long dash"),
        (rule("Bash(git\u{a0}* --force)"), "U+00A0"),
        (rule(r"Read(.\secrets\**)"), "write `/` between folders"),
        (rule("Read(C:/keys/**)"), "write `//C:/keys/**`"),
        (rule("WebFetch(domain: example.com)"), "with no space"),
        (repo("git@example.com:org/a.git, git@example.com:org/b.git"), "on its own line"),
        (repo("gitlab.com/org/a\n  - gitlab.com/org/b"), "on its own line"),
        (repo("github.com/org/a,"), "on its own line"),
        (repo("“github.com/org/a”"), "curly quotes"),
        (repo("github.com/org/a\u{200b}"), "U+200B"),
        (("standards/a.md", "---\npaths:\n  - “src/**”\n---\nA".into()), "curly quotes"),
        (("standards/a.md", "---\npaths: src\\**\n---\nA".into()), "between folders"),
        (("policies/p/x.REGO.TXT", RULE.into()), "rename it to `policies/p/x.rego`"),
        (("nodes/a/node.yaml", "name: a\n---\nname: b".into()), "remove the `---`"),
        (repo("github.com/org"), "an organisation is not matched"),
        (repo("https://github.com/org/api/tree/main"), "end it after"),
        (repo("https://gitlab.com/org/api/-/tree/main"), "end it after"),
        (("nodes/a/node.yaml", "\n".into()), "is empty"),
        (("nodes/a/node.yaml", "repos:\n\u{a0}\u{a0}- a\nname: b".into()), "no-break spaces"),
        (("standards/a.md", "---\ndescription: A\n---\n".into()), "has no text"),
        (("standards/a.md", key), "private key"),
    ] {
        let (_, issues) =
            Config::load(&Folder::from_texts([("tenant.yaml", "id: acme"), (path, &text)]));
        assert!(report(&issues).contains(expected), "{text}: {}", report(&issues));
    }
}

#[test]
fn every_issue_is_reported_at_once_with_its_place_and_fix() {
    let tenant = "id: acme
default_node: wbe
profile_ttl: 7
settings:
  standard: { add: [a] }
  skills: { mode: Locked, add: [review, missing] }
  commands: { add: ship }
  policies: { bundles: [helpers, gaurd] }
  permissions: { deny: ['bash(rm:*)', 'Bash(rm'] }
  telemetry: true
  log_prompts: { value: yes }
  work_references: { value: [{ tracker: x, pattern: '(' }] }
  min_cli_version: { value: 1.2 }
";
    let (_, issues) = Config::load(&Folder::from_texts([
        ("tenant.yaml", tenant),
        ("nodes/api/node.yaml", "id: web\nrepos: [github.com/org/a, org/b, 'https://me:secret@']"),
        ("nodes/web/node.yaml", "repos:\n  - git@github.com:Org/A.git"),
        ("nodes/ops/node.yml", ""),
        ("nodes/qa/node.yaml", "name: QA\nname: Test"),
        ("nodes/sre/node.yaml", "settings:\n\tskills: {}"),
        ("skills/review/skill.md", ""),
        ("agents/a.md", "---\ndescription: Use when: asked\n---\n"),
        ("agents/b.md", "---\ndescription: B\n"),
        ("policies/helpers/x.rego", RULE),
        ("policies/guard/x.rego", RULE),
        ("policies/guard/y.REGO", RULE),
        ("policies/loose.rego", RULE),
        ("mcp/docs.yaml", "description: Docs"),
    ]));
    insta::assert_snapshot!(report(&issues));
}

#[test]
fn files_saved_on_windows_load_like_clean_ones() {
    let clean = starter::folder("acme").unwrap();
    let summary = |folder: &Folder| {
        let (config, issues) = Config::load(folder);
        assert_eq!(issues, []);
        let settings: Vec<_> =
            config.nodes.iter().map(|node| json!(node.settings.explain())).collect();
        (settings, config.content.assets, config.content.policies)
    };
    let encodings: [fn(String) -> Vec<u8>; 2] =
        [String::into_bytes, |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect()];
    for encode in encodings {
        let mut saved = clean.clone();
        for file in saved.files.values_mut() {
            file.bytes = encode(format!(
                "\u{feff}{}",
                String::from_utf8_lossy(&file.bytes).replace('\n', "\r\n")
            ));
        }
        assert_eq!(summary(&saved), summary(&clean));
    }
}

#[test]
fn odd_names_that_are_meant_stay_valid() {
    for rule in [
        r"Edit(web/\[id\].tsx)",
        "Read(Zoë’s notes – 2030/**)",
        "Edit(app/(shop)/(cart)/**)",
        "Bash(echo $(date) $(id))",
    ] {
        assert_eq!(permission::check(rule), Ok(()), "{rule}");
    }
}

#[test]
fn a_skills_scripts_and_accents_work_wherever_they_were_saved() {
    let files = [
        ("skills/a/SKILL.md", "Read café.txt"),
        ("skills/a/cafe\u{301}.txt", "a\r\n"),
        ("skills/a/run", "\u{feff}#!/bin/sh\r\ntrue\r\n"),
        ("skills/a/run.ps1", "\u{feff}#!/usr/bin/env pwsh\r\n"),
    ];
    let load = |folder: &Folder| {
        let mut issues = Vec::new();
        (Asset::load(folder, AssetKind::Skill, "a", &mut issues).unwrap(), report(&issues))
    };
    let (skill, issues) = load(&Folder::from_texts(files));
    let found = skill.files.iter().map(|file| (&*file.path, str::from_utf8(&file.bytes).unwrap()));
    assert_eq!(
        Vec::from_iter(found),
        [("café.txt", "a\r\n"), ("run", "#!/bin/sh\ntrue\n"), ("run.ps1", files[3].1)]
    );
    assert_eq!(issues, "");

    let mut folder = Folder::from_texts(files.into_iter().chain([("skills/a/Café.txt", "")]));
    let key = format!("\u{feff}-----BEGIN PRIVATE KEY-----\r\n{}", "A".repeat(64));
    let bytes = key.encode_utf16().flat_map(u16::to_le_bytes).collect();
    folder.files.insert("skills/a/key.pem".into(), FolderFile { bytes, executable: false });
    let (_, issues) = load(&folder);
    assert!(issues.contains("are one file on macOS") && issues.contains("private key"), "{issues}");
}

#[test]
fn what_editors_and_file_managers_leave_is_not_read() {
    for name in [
        "a.yaml.bak",
        "a.md.ORIG",
        "#a.yaml#",
        "~$notes.docx",
        "a.md:Zone.Identifier",
        "Desktop.ini",
        "Icon\r",
        "__MACOSX/a",
    ] {
        assert!(!Layout::CONFIG.uses(&format!("skills/a/{name}")), "{name}");
    }
    assert!(Layout::CONFIG.uses("nodes/api.tmp/node.yaml"));
}

#[test]
fn a_zip_from_windows_keeps_its_accents_and_names_a_misspelt_file() {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for name in ["c/Tenant.yml.txt", "c/skills/a/caf@.txt"] {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
    }
    let mut bytes = zip.finish().unwrap().into_inner();
    for at in Vec::from_iter(memchr::memmem::find_iter(&bytes, b"@.txt")) {
        bytes[at] = 0x82; // `é` in code page 437
    }
    let folder = Folder::from_archive(&bytes, Layout::CONFIG).unwrap();
    assert_eq!(Vec::from_iter(folder.files.keys()), ["skills/a/café.txt"]);
    assert!(report(folder.left_out()).ends_with("rename it to `tenant.yaml`"));
}

#[test]
fn text_in_another_encoding_is_named_with_its_place() {
    let issue = SourceFile::decode("standards/a.md", b"# Menu\ncaf\xe9\n").unwrap_err();
    assert_eq!(
        issue.to_string(),
        "standards/a.md:2:4: error: the file is not UTF-8 text\n  Fix: save it with the UTF-8 encoding"
    );
}

#[test]
fn yaml_that_expands_or_nests_without_end_is_an_issue() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10));
    let laughs = format!("a0: &a0 x\n{}", (1..12).map(level).collect::<String>());
    for text in [laughs, "[".repeat(100_000)] {
        let (_, issues) = Config::load(&Folder::from_texts([("tenant.yaml", text.as_str())]));
        assert!(report(&issues).contains("error: this is not valid YAML"), "{issues:?}");
    }
}

#[cfg(unix)]
#[test]
fn only_config_files_are_read_and_links_are_refused() {
    let dir = tempfile::tempdir().unwrap();
    for path in [
        "tenant.yaml",
        "README.md",
        "scripts/x.sh",
        ".github/x.yml",
        "skills/a/SKILL.md",
        "skills/a/.env",
        "Nodes/a/node.yaml",
    ] {
        crate::disk::Replace::SHARED.write(&dir.path().join(path), b"id: acme").unwrap();
    }
    std::os::unix::fs::symlink("../../README.md", dir.path().join("skills/a/notes.md")).unwrap();
    let folder = Folder::read(dir.path()).unwrap();
    assert_eq!(folder.files.keys().collect::<Vec<_>>(), ["skills/a/SKILL.md", "tenant.yaml"]);
    let (_, issues) = Config::load(&folder);
    assert_eq!(
        issues.iter().map(|issue| issue.at.file.as_str()).collect::<Vec<_>>(),
        ["Nodes", "skills/a/notes.md"]
    );
}

#[test]
fn a_folder_over_the_size_limit_is_refused_unread() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::File::create(dir.path().join("tenant.yaml"))
        .unwrap()
        .set_len(folder::MAX_BYTES + 1)
        .unwrap();
    assert!(matches!(Listing::of(dir.path()), Err(FolderError::TooLarge)));
}

#[test]
fn a_node_file_with_another_ending_is_not_passed_over() {
    for path in ["nodes/api/node", "nodes/api/node.json", "nodes/api/Node.txt"] {
        let (_, issues) = Config::load(&Folder::from_texts([("tenant.yaml", "id: a"), (path, "")]));
        assert!(issues[0].to_string().contains("nodes/api/node.yaml"), "{path}");
    }
}
