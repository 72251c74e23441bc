//! Tempa's MCP server in each harness's settings, plugins and packs, and the packs' telemetry flags.

use serde_json::{Value, json};
use tempa::files::parse_toml;

use crate::support::{Laptop, Run, TEMPA};

/// Each harness, with the file of its user's servers and the same in its plugin.
const FILES: [(&str, &str, &str); 6] = [
    ("claude-code", ".claude.json", "plugins/tempa/.mcp.json"),
    ("codex", ".codex/config.toml", "plugins/tempa/.mcp.json"),
    ("gemini-cli", ".gemini/settings.json", "gemini-extension.json"),
    ("copilot", ".copilot/mcp-config.json", "plugins/tempa/.mcp.json"),
    ("antigravity", ".gemini/config/mcp_config.json", "tempa/mcp_config.json"),
    ("cursor", ".cursor/mcp.json", "plugins/tempa/mcp.json"),
];

fn settings(laptop: &Laptop, path: &str) -> Value {
    match path.ends_with(".toml") {
        true => parse_toml(&laptop.read(path)).unwrap(),
        false => laptop.read_json(path),
    }
}

fn servers(laptop: &Laptop, path: &str) -> Value {
    settings(laptop, path)[if path.ends_with(".toml") { "mcp_servers" } else { "mcpServers" }]
        .take()
}

fn doctors_line(laptop: &Laptop) -> String {
    let report = laptop.tempa(&["doctor"]).stdout;
    report.lines().find(|line| line.contains("MCP server")).unwrap_or(&report).to_owned()
}

fn pack(laptop: &Laptop, target: &str, flags: &[&str]) -> Run {
    let usual = ["lockdown", target, "--tempa-path", "/opt/tempa", "--out", "../pack"];
    laptop.admin(&[&usual, flags].concat())
}

#[test]
fn setup_and_plugins_name_the_same_server_and_uninstall_leaves_the_developers_own() {
    let laptop = Laptop::new();
    for (_, file, _) in FILES {
        let theirs = match file.ends_with(".toml") {
            true => "# mine\n[mcp_servers.mine]\ncommand = 'x'\n\n[tools]\nweb = false\n",
            false => "{\n  \"mcpServers\": {\"mine\": {\"command\": \"x\"}}\n}\n",
        };
        laptop.write(&format!("~/{file}"), theirs);
    }
    let before = laptop.snapshot("~/");
    laptop.tempa(&["setup", "--harness", "all", "--yes"]).success();
    let binary = laptop.path("~/.tempa/bin/tempa");
    let out = ["--out", "../../plugins"];
    laptop
        .admin(&[&["plugins", "--tempa-path", binary.to_str().unwrap()], &out[..]].concat())
        .success();
    for (id, file, in_plugin) in FILES {
        let servers = servers(&laptop, &format!("~/{file}"));
        assert_eq!(servers["mine"]["command"], "x");
        assert_eq!(servers["tempa"]["command"], json!(binary));
        assert_eq!(servers["tempa"]["args"], json!(["mcp", "--harness", id]));
        let plugin = laptop.read_json(&format!("../../plugins/{id}/{in_plugin}"));
        assert_eq!(plugin["mcpServers"]["tempa"], servers["tempa"]);
    }
    let report = laptop.tempa(&["doctor"]).stdout;
    assert_eq!(report.matches("[ ok ] MCP server").count(), FILES.len(), "{report}");
    laptop.tempa(&["uninstall", "--yes"]).success();
    assert_eq!(laptop.snapshot("~/"), before);
}

#[test]
fn claude_codes_servers_move_with_its_folder() {
    let laptop = Laptop::new();
    let mut setup = laptop.command(TEMPA, &["setup", "--harness", "claude-code", "--yes"]);
    laptop.run(setup.env("CLAUDE_CONFIG_DIR", laptop.path("~/moved"))).success();
    assert!(servers(&laptop, "~/moved/.claude.json")["tempa"].is_object());
}

#[test]
fn claude_codes_early_file_gets_the_server_while_it_exists() {
    let laptop = Laptop::new();
    laptop.write("~/.claude/.config.json", "{}\n");
    laptop.tempa(&["setup", "--harness", "claude-code", "--yes"]).success();
    assert!(servers(&laptop, "~/.claude/.config.json")["tempa"].is_object());
    assert!(!laptop.path("~/.claude.json").exists());
}

#[test]
fn a_server_of_the_same_name_or_a_broken_file_stays_and_costs_no_hook() {
    for (theirs, cause) in [
        (
            r#"{"mcpServers": {"tempa": {"url": "https://example.com"}}}"#,
            "`mcpServers.tempa` already",
        ),
        ("{", "not valid JSON"),
    ] {
        let laptop = Laptop::new();
        laptop.write("~/.cursor/mcp.json", theirs);
        let run = laptop.tempa(&["setup", "--yes"]);
        assert!(
            run.code == 1
                && run.stderr.contains("but not its MCP server")
                && run.stderr.contains(cause),
            "{run}"
        );
        assert_eq!(laptop.read("~/.cursor/mcp.json"), theirs);
        assert!(laptop.read("~/.cursor/hooks.json").contains("beforeShellExecution"));
    }
}

#[test]
fn doctor_tells_a_missing_entry_from_one_that_does_not_start_and_setup_mends_both() {
    let laptop = Laptop::new();
    laptop.tempa(&["init", "--harness", "cursor", "--yes"]).success();
    let with = |program| json!({"mcpServers": {"tempa": {"command": program, "args": ["mcp", "--harness", "cursor"]}}});
    for (servers, mark, detail) in [
        (json!({}), "[warn]", "not registered"),
        (with("/no/such/tempa"), "[FAIL]", "cannot start"),
        (with("true"), "[FAIL]", "it gave no answer"),
    ] {
        laptop.write("~/.cursor/mcp.json", &servers.to_string());
        let line = doctors_line(&laptop);
        assert!(line.starts_with(mark) && line.contains(detail), "{line}");
        laptop.tempa(&["setup", "--yes"]).success();
        assert!(doctors_line(&laptop).starts_with("[ ok ]"));
    }
}

#[test]
fn setup_takes_its_entry_back_once_the_plugin_brings_the_server() {
    let laptop = Laptop::new();
    laptop.tempa(&["init", "--harness", "cursor", "--yes"]).success();
    laptop.admin(&["plugins", "--tempa-path", TEMPA, "--out", "../plugins"]).success();
    laptop.write("~/.cursor/plugins/notes", "");
    let (made, installed) = ("~/plugins/cursor/plugins", "~/.cursor/plugins/local");
    std::fs::rename(laptop.path(made), laptop.path(installed)).unwrap();
    laptop.tempa(&["setup", "--yes"]).success();
    assert!(!laptop.path("~/.cursor/mcp.json").exists());
    assert!(doctors_line(&laptop).contains("plugins/local/tempa/mcp.json names it"));
}

#[test]
fn a_pack_lists_the_allowed_servers_and_names_the_collector_in_each_harnesss_form() {
    let laptop = Laptop::new();
    let allowed = "docs=https://mcp.example.com/docs/,wiki=https://wiki.example.com/mcp";
    pack(&laptop, "all", &["--allow-mcp", allowed, "--otel-endpoint", "https://otel.example.com/"])
        .success();
    let mut shown = String::new();
    for (file, keys) in [
        (
            "claude-code/managed-settings.d/50-tempa.json",
            &["allowManagedMcpServersOnly", "allowedMcpServers", "env", "otelHeadersHelper"][..],
        ),
        (
            "claude-code/windows/managed-settings.d/50-tempa.json",
            &["extraKnownMarketplaces", "otelHeadersHelper"],
        ),
        ("copilot/managed-settings.json", &["allowedMcpServers", "telemetry"]),
        ("codex/requirements.toml", &["mcp_servers", "plugins"]),
        ("codex/windows/requirements.toml", &["mcp_servers"]),
        ("gemini/settings.json", &["mcp", "mcpServers"]),
        ("antigravity/mcp-allow-list.json", &["mcpServers"]),
    ] {
        let settings = settings(&laptop, &format!("~/pack/{file}"));
        shown.extend(keys.iter().map(|key| format!("{file}: {key} = {}\n", settings[key])));
    }
    insta::assert_snapshot!(shown);

    let profile = laptop
        .read("~/pack/copilot/macos/com.github.copilot.plist")
        .replace(char::is_whitespace, "");
    assert!(
        profile.contains("<key>telemetry.endpoint</key><string>https://otel.example.com</string>")
    );
    assert!(
        !laptop
            .read("~/pack/claude-code/macos/com.anthropic.claudecode.plist")
            .contains("enabledPlugins")
    );
}

#[test]
fn a_bad_server_or_collector_is_refused_by_its_cause_and_never_repeated() {
    let laptop = Laptop::new();
    for (target, flags, cause) in [
        ("all", "--allow-mcp docs", "takes ID=URL"),
        ("all", "--allow-mcp =https://example.com", "letters, digits and hyphens"),
        ("all", "--allow-mcp tempa-hook=https://example.com", "starts with `tempa`"),
        ("all", "--allow-mcp a=https://example.com,a=https://example.org", "same ID twice"),
        ("all", "--allow-mcp a=https://*.example.com", "`*`"),
        ("all", "--allow-mcp a=http://example.com", "needs https"),
        ("all", "--allow-mcp a=https://example.com/?key=hunter2", "needs https"),
        ("all", "--otel-endpoint https://me:hunter2@example.com", "no user name"),
        ("all", "--otel-endpoint https://example.com --no-telemetry", "cannot be used with"),
        ("cursor", "--only-tempa-mcp", "does nothing for the cursor pack"),
        ("codex", "--otel-endpoint https://example.com", "does nothing for the codex pack"),
    ] {
        let run = pack(&laptop, target, &Vec::from_iter(flags.split(' ')));
        assert!(
            run.code == 2 && run.stderr.contains(cause) && !run.stderr.contains("hunter2"),
            "{run}"
        );
    }
    assert!(!laptop.path("~/pack").exists());
}
