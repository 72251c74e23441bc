//! `tempa setup`, `tempa uninstall` and `tempa-admin plugins`.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::codecs::{HARNESSES, start_session};
use crate::support::{Laptop, TEMPA};

#[test]
fn it_only_looks_until_it_is_told_yes() {
    let laptop = Laptop::new();
    laptop.write("~/.codex/config.toml", "");
    let before = laptop.snapshot("~/");
    insta::assert_snapshot!(laptop.tempa(&["setup"]));
    assert_eq!(laptop.snapshot("~/"), before);
    laptop.tempa(&["setup", "--yes"]).success();
    assert!(laptop.path("~/.codex/hooks.json").exists() && !laptop.path("~/.claude").exists());
    assert!(
        laptop.tempa(&["setup", "--yes"]).success().stdout.contains("Codex is connected already")
    );
}

#[test]
fn each_harness_gets_its_entries_in_its_own_home() {
    let laptop = Laptop::new();
    let mut setup = laptop.command(TEMPA, &["setup", "--harness", "all", "--yes", "--json"]);
    for variable in
        ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME", "GEMINI_HOME"]
    {
        setup.env(variable, laptop.home.join(variable));
    }
    let report = laptop.run(&mut setup).success().json();
    let paths = report["harnesses"]
        .as_array()
        .unwrap()
        .iter()
        .map(|harness| harness["files"][0]["path"].as_str().unwrap());
    let written: String =
        paths.map(|path| format!("{path}\n{}\n", laptop.read_json(path))).collect();
    insta::assert_snapshot!(written.replace(laptop.home.to_str().unwrap(), "~"));
}

#[test]
fn antigravitys_app_and_ide_count_as_found() {
    let laptop = Laptop::new();
    laptop.write("~/.gemini/antigravity-ide/state", "");
    let mut setup = laptop.command(TEMPA, &["setup", "--harness", "antigravity", "--json"]);
    let report = laptop.run(setup.env("TEMPA_ANTIGRAVITY_APP", &laptop.repo)).success().json();
    assert_eq!(
        report["harnesses"][0]["found"],
        json!(["the App (~/repo)", "the IDE (~/.gemini/antigravity-ide)"])
    );
}

#[test]
fn one_broken_file_fails_its_harness_and_no_other() {
    let laptop = Laptop::new();
    laptop.write("~/.gemini/settings.json", "{\"hooks\": [}");
    laptop.write("~/.cursor/hooks.json", "");
    let run = laptop.tempa(&["setup", "--yes"]);
    assert!(
        run.code == 1
            && run.stderr.contains("Gemini CLI is not connected: ~/.gemini/settings.json"),
        "{run}"
    );
    assert_eq!(
        (
            laptop.read("~/.gemini/settings.json").as_str(),
            &laptop.read_json("~/.cursor/hooks.json")["version"]
        ),
        ("{\"hooks\": [}", &json!(1))
    );
}

#[test]
fn setup_sync_and_uninstall_leave_home_and_repo_byte_for_byte() {
    for has_own_files in [false, true] {
        let laptop = Laptop::with_home("dév's home");
        if has_own_files {
            for (path, text) in [
                (
                    "~/dotfiles/claude.json",
                    "{\r\n\t\"z\": 1, // mine\r\n\t\"hooks\": {\"PreToolUse\": [{\"hooks\": []},],},\r\n}",
                ),
                ("~/.codex/hooks.json", "{\"hooks\":{}}"),
                ("~/.gemini/settings.json", "\u{feff}{ }\n\n"),
                ("~/.gemini/config/hooks.json", "{\n    \"mine\": {}\n}\n"),
                (
                    "~/.gemini/antigravity-cli/settings.json",
                    "{\"permissions\": {\"ask\": [\"command(gh repo delete)\"], \"allow\": []}}",
                ),
                ("~/.cursor/hooks.json", "{\"version\": 1, \"hooks\": {\"stop\": []}}"),
                ("~/.claude/notes", ""),
                (".geminiignore", "build"),
                (".claude/settings.local.json", ""),
                (".github/workflows/ci.yml", ""),
            ] {
                laptop.write(path, text);
            }
            symlink("../dotfiles/claude.json", laptop.path("~/.claude/settings.json")).unwrap();
            std::fs::set_permissions(
                laptop.path("~/.codex/hooks.json"),
                PermissionsExt::from_mode(0o640),
            )
            .unwrap();
        }
        let before = laptop.snapshot("~/");
        for arguments in
            [&["init"][..], &["setup", "--harness", "all", "--yes"], &["sync", "--harness", "all"]]
        {
            laptop.tempa(arguments).success();
        }
        for harness in HARNESSES {
            start_session(&laptop, harness);
        }
        laptop.claude_shell("ls");

        let installed = laptop.snapshot("~/");
        assert!(
            laptop
                .tempa(&["uninstall", "--dry-run"])
                .success()
                .stdout
                .contains("would remove ~/.copilot/hooks/tempa.json")
        );
        assert_eq!(laptop.tempa(&["uninstall"]).code, 1);
        assert_eq!(laptop.snapshot("~/"), installed);
        laptop.tempa_on_terminal(&["uninstall"], "y\n").success();
        assert_eq!(laptop.snapshot("~/"), before);
    }
}

#[test]
fn uninstall_keeps_an_edited_config_and_the_binary_of_a_hook_that_stays() {
    let laptop = Laptop::new();
    laptop.tempa(&["init", "--harness", "claude-code", "--yes"]).success();
    laptop.write("~/.tempa/local/standards/ours.md", "Months of work");
    let settings = laptop.read("~/.claude/settings.json");
    laptop.write("~/.claude/settings.json", &format!("{settings},"));
    let run = laptop.tempa(&["uninstall", "--yes"]);
    assert!(
        run.code == 1
            && run.stderr.contains("~/.claude/settings.json by hand")
            && laptop.path("~/.tempa/bin/tempa").exists(),
        "{run}"
    );

    laptop
        .write("~/.claude/settings.json", &settings.replace("\"timeout\": 10", "\"timeout\": 20"));
    assert!(laptop.tempa(&["uninstall", "--yes"]).success().stdout.contains("kept ~/.tempa/local"));
    assert!(!laptop.path("~/.claude/settings.json").exists(), "an edited entry is still Tempa's");
    assert_eq!(std::fs::read_dir(laptop.path("~/.tempa")).unwrap().count(), 1);
    assert_eq!(laptop.read("~/.tempa/local/standards/ours.md"), "Months of work");
}

#[test]
fn init_asks_on_a_terminal_and_writes_no_user_level_rules_before_a_yes() {
    let laptop = Laptop::new();
    laptop.write("~/.gemini/settings.json", "{}");
    let before = laptop.snapshot("~/.gemini");
    assert!(
        laptop
            .tempa_on_terminal(&["init"], "n\n")
            .success()
            .stdout
            .contains("Add Tempa's hook and MCP server to the settings of Gemini CLI")
    );
    assert_eq!(laptop.snapshot("~/.gemini"), before);
    laptop.tempa_on_terminal(&["init"], "y\n").success();
    assert!(laptop.read("~/.gemini/settings.json").contains("BeforeTool"));
}

#[test]
fn plugins_hold_the_hooks_of_setup_and_go_only_into_a_folder_of_their_own() {
    let laptop = Laptop::new();
    laptop.tempa(&["setup", "--harness", "all", "--yes"]).success();
    let plugins =
        |binary: &str, out: &str| laptop.admin(&["plugins", "--tempa-path", binary, "--out", out]);
    for _ in 0..2 {
        plugins(laptop.path("~/.tempa/bin/tempa").to_str().unwrap(), "out").success();
    }
    for (plugin, settings) in [
        ("claude-code/plugins/tempa/hooks/hooks.json", ".claude/settings.json"),
        ("codex/plugins/tempa/hooks/hooks.json", ".codex/hooks.json"),
        ("gemini-cli/hooks/hooks.json", ".gemini/settings.json"),
        ("copilot/plugins/tempa/hooks.json", ".copilot/hooks/tempa.json"),
        ("antigravity/tempa/hooks.json", ".gemini/config/hooks.json"),
        ("cursor/plugins/tempa/hooks/hooks.json", ".cursor/hooks.json"),
    ] {
        let mut settings = laptop.read_json(&format!("~/{settings}"));
        settings.as_object_mut().unwrap().remove("mcpServers");
        assert_eq!(laptop.read_json(&format!("out/{plugin}")), settings);
    }
    assert_eq!(
        [plugins("bin/tempa", "new"), plugins("\"/bin/tempa\"", "new"), plugins("/bin/tempa", ".")]
            .map(|run| run.code),
        [2, 2, 1]
    );
    assert!(!laptop.path("new").exists() && !laptop.path("README.md").exists());
}

#[test]
fn entries_name_homebrews_link_even_when_that_is_not_on_the_path() {
    let laptop = Laptop::new();
    let [binary, link] = ["~/brew/Cellar/tempa/1/bin/tempa", "~/brew/bin/tempa"].map(|path| {
        std::fs::create_dir_all(laptop.path(path).parent().unwrap()).unwrap();
        laptop.path(path)
    });
    std::fs::hard_link(crate::support::TEMPA, &binary).unwrap();
    std::os::unix::fs::symlink(binary, &link).unwrap();
    laptop.write("~/.claude/settings.json", "{}");
    laptop.run(&mut laptop.command(&link, &["setup", "--yes"])).success();
    assert!(laptop.read("~/.claude/settings.json").contains(link.to_str().unwrap()));
}
