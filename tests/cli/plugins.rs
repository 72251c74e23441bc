//! `tempa doctor` where Tempa came as a plugin, laid out as each harness installs it.

use serde_json::{Value, json};

use crate::codecs::HARNESSES;
use crate::support::{Laptop, TEMPA};

/// The laptop, and the hook file that `harness` runs.
fn with_plugin(harness: &str, from_folder: bool) -> (Laptop, String) {
    let laptop = Laptop::with_config("", &[]);
    laptop.admin(&["plugins", "--tempa-path", TEMPA, "--out", "../out"]).success();
    let (source, copy, hooks) = match harness {
        "claude-code" => ("plugins/tempa", ".claude/plugins/cache/acme/tempa/1.0.0", "hooks/"),
        "codex" => ("plugins/tempa", ".codex/plugins/cache/acme/tempa/1.0.0", "hooks/"),
        "gemini-cli" => ("", ".gemini/extensions/tempa", "hooks/"),
        "copilot" => ("plugins/tempa", ".copilot/installed-plugins/acme/tempa", ""),
        "antigravity" => ("tempa", ".gemini/antigravity-cli/plugins/tempa", ""),
        _ => ("plugins/tempa", ".cursor/plugins/local/tempa", "hooks/"),
    };
    let (marketplace, mut settings) =
        (format!("~/out/{harness}"), json!({"enabledPlugins": {"tempa@acme": true}}));
    let mut plugin = format!("{marketplace}/{source}");
    if from_folder {
        let source = json!({"source": "directory", "path": laptop.path(&marketplace)});
        settings["extraKnownMarketplaces"] = json!({"acme": {"source": source}});
    } else {
        let target = laptop.home.join(copy);
        std::fs::create_dir_all(target.parent().unwrap()).unwrap();
        std::fs::rename(laptop.path(&plugin), target).unwrap();
        plugin = format!("~/{copy}");
    }
    match harness {
        "claude-code" => laptop.write("~/.claude/settings.json", &settings.to_string()),
        "copilot" => laptop.write("~/.copilot/settings.json", &settings.to_string()),
        "codex" => laptop.write("~/.codex/config.toml", "[plugins.'tempa@acme']\nenabled = true\n"),
        _ => {}
    }
    (laptop, format!("{plugin}/{hooks}hooks.json"))
}

fn check(laptop: &Laptop, harness: &str, name: &str) -> Value {
    let report = laptop.tempa(&["doctor", "--json"]).json();
    let mut checks = report["checks"].as_array().unwrap().iter();
    let found = checks.find(|check| check["harness"] == harness && check["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} for {harness}: {report:#}")).clone()
}

#[test]
fn a_plugin_counts_as_connected_and_its_hooks_are_tried() {
    let copied = HARNESSES.map(|harness| (harness, false));
    for (harness, from_folder) in
        copied.into_iter().chain([("claude-code", true), ("copilot", true)])
    {
        let (laptop, hooks) = with_plugin(harness, from_folder);
        let status = |name| check(&laptop, harness, name)["status"].clone();
        laptop.tempa(&["sync"]).success();
        assert_eq!(
            ["Hook entries", "Launch", "Rendered files"].map(status),
            ["ok"; 3],
            "{harness}"
        );

        laptop.write(&hooks, &laptop.read(&hooks).replace(TEMPA, "/gone/tempa"));
        let launch = check(&laptop, harness, "Launch");
        assert!(
            launch["status"] == "fail" && launch["fix"].to_string().contains("plugin"),
            "{launch}"
        );
        std::fs::remove_file(laptop.path(&hooks)).unwrap();
        assert_eq!(status("Hook entries"), "fail", "{harness}");
    }
}

#[test]
fn a_plugin_whose_files_are_not_found_is_not_called_healthy() {
    let laptop = Laptop::with_config("", &[]);
    laptop.write("~/.claude/settings.json", r#"{"enabledPlugins": {"tempa@acme": true}}"#);
    assert_eq!(check(&laptop, "claude-code", "Hook entries")["status"], "warn");
}

#[test]
fn a_gemini_extension_that_is_disabled_for_this_folder_fails() {
    let (laptop, _) = with_plugin("gemini-cli", false);
    let (home, repo) = (laptop.home.display(), laptop.repo.display());
    for (rules, expected) in [
        (vec![format!("!{home}/*")], "fail"),
        (vec![format!("!{home}/")], "ok"),
        (vec![format!("!{home}/*"), format!("{repo}/*")], "ok"),
        (vec![format!("{home}/*"), format!("!{repo}/")], "fail"),
    ] {
        let file = json!({"tempa": {"overrides": rules}}).to_string();
        laptop.write("~/.gemini/extensions/extension-enablement.json", &file);
        assert_eq!(check(&laptop, "gemini-cli", "Extension")["status"], expected, "{file}");
    }
}

#[test]
fn codex_must_trust_the_plugins_hook_as_it_is_now() {
    let (laptop, hooks) = with_plugin("codex", false);
    let trust = || check(&laptop, "codex", "Hook trust")["detail"].to_string();
    assert!(trust().contains("pre_tool_use is not trusted"), "{}", trust());

    let mut identity = laptop.read_json(&hooks)["hooks"]["PreToolUse"][0].take();
    (identity["event_name"], identity["hooks"][0]["async"]) = (json!("pre_tool_use"), json!(false));
    identity.sort_all_objects();
    let record = format!(
        "[hooks.state.'tempa@acme:hooks/hooks.json:pre_tool_use:0:0']\ntrusted_hash = 'sha256:{}'\n",
        tempa::digest::Digest::of(identity.to_string())
    );
    laptop.write("~/.codex/config.toml", &(laptop.read("~/.codex/config.toml") + &record));
    assert!(!trust().contains("pre_tool_use"), "{}", trust());

    laptop.write(&hooks, &laptop.read(&hooks).replace(".*", "Bash"));
    assert!(trust().contains("pre_tool_use has changed since it was trusted"), "{}", trust());
}
