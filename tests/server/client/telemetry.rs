//! What points each harness's own telemetry at the control plane, and takes that back.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::device::{Device, Says};
use crate::server::Server;
use crate::support::{Run, TEMPA};

const CLAUDE: &str = "~/.claude/settings.json";
const BACKUP: &str = "~/.claude/settings.json.tempa-backup";
const MINE: &str = "{\n  // Mine.\n  \"env\": {\"EDITOR\": \"vi\"},\n  \"theme\": \"dark\"\n}\n";
const QUIET: (&str, &str) =
    ("nodes/quiet/node.yaml", "repos: [git.test/x/quiet]\nsettings: {telemetry: {value: false}}");

fn connected(server: &Server, device: Device, harnesses: &str) -> Device {
    device.tempa(&["setup", "--harness", harnesses, "--yes"]).success();
    server.enrol(&device, "acme").success();
    device
}

fn token_files(device: &Device) -> Vec<std::path::PathBuf> {
    let entries = std::fs::read_dir(device.path("~/.tempa/telemetry")).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn leave_token(device: &Device, seconds: i64) {
    let file = token_files(device).remove(0);
    let mut cached: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    cached["expires_at"] = (jiff::Timestamp::now().as_second() + seconds).into();
    std::fs::write(file, cached.to_string()).unwrap();
}

/// Runs `script` in the place of `program`, through its wrapper.
fn wrapped(device: &Device, program: &str, script: &str) -> Run {
    let stand_in = device.root.join("bin").join(program);
    std::fs::write(&stand_in, format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(stand_in, std::fs::Permissions::from_mode(0o755)).unwrap();
    let line = format!(
        ". ~/.tempa/{program}-otel.sh; {program} 'my word'; export -p | while read -r line; do echo \"after: $line\"; done"
    );
    let run = device.run(&mut device.command("/bin/sh", &["-c", &line])).success();
    assert!(
        !run.stdout.lines().any(|line| line.starts_with("after: ") && line.contains("ttt_")),
        "{run}"
    );
    run
}

#[test]
fn claude_codes_block_follows_the_profile_and_goes_without_a_trace() {
    let (server, device) = (Server::with_config("", &[]), Device::new());
    device.write(CLAUDE, MINE);
    device.tempa(&["setup", "--harness", "claude-code", "--yes"]).success();
    let before = device.read(CLAUDE);
    server.enrol(&device, "acme").says(0, "updated ~/.claude/settings.json");
    let settings = device.read_json(CLAUDE);
    assert_eq!(
        settings["env"],
        json!({
            "EDITOR": "vi", "CLAUDE_CODE_ENABLE_TELEMETRY": "1", "OTEL_LOGS_EXPORTER": "otlp", "OTEL_METRICS_EXPORTER": "otlp",
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf", "OTEL_EXPORTER_OTLP_ENDPOINT": server.url,
            "OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE": "delta",
            "OTEL_RESOURCE_ATTRIBUTES": format!("tempa.device={}", device.login("device_id")),
        })
    );
    let helper = device.run(
        &mut device.command("/bin/sh", &["-c", settings["otelHeadersHelper"].as_str().unwrap()]),
    );
    assert!(helper.json()["Authorization"].as_str().unwrap().starts_with("Bearer ttt_"));
    assert_eq!(device.doctor("Telemetry"), format!("ok: it goes to {}", server.url));
    assert!(!device.tempa(&["sync"]).success().stdout.contains("Telemetry"));

    server.push("acme", "log_prompts: {value: true}", &[]).success();
    device.tempa(&["sync"]).success();
    assert!(
        device.read(CLAUDE).contains("OTEL_LOG_USER_PROMPTS")
            && !device.read(CLAUDE).contains("TOOL_DETAILS")
    );

    server.push("acme", "telemetry: {value: false}", &[]).success();
    device.tempa(&["sync"]).success();
    let off = device.read(CLAUDE);
    assert!(off.contains("otelHeadersHelper") && off.contains(r#"{"EDITOR": "vi"}"#), "{off}");
    assert_eq!(device.tempa(&["otel-headers"]).says(1, "switches telemetry off").stdout, "");
    assert!(device.doctor("Telemetry").starts_with("ok: the profile switches"));

    server.push("acme", "", &[]).success();
    device.tempa(&["sync"]).success();
    device.write(CLAUDE, &device.read(CLAUDE).replace("otelHeadersHelper", "other"));
    assert!(device.doctor("Telemetry").starts_with("fail: Tempa's part of"));
    device.write(CLAUDE, &device.read(CLAUDE).replace("\"other\"", "\"otelHeadersHelper\""));
    device.tempa(&["logout"]).success();
    assert_eq!([device.read(CLAUDE), device.read(BACKUP)], [&*before; 2]);
    assert!(token_files(&device).is_empty());
}

#[test]
fn uninstall_takes_back_the_entries_the_wrappers_and_the_backups() {
    let (server, device) = (Server::with_config("", &[]), Device::new());
    device.write(CLAUDE, MINE);
    let before = device.snapshot("~/");
    let device = connected(&server, device, "all");
    assert_eq!(
        device.read_json("~/.gemini/settings.json")["telemetry"],
        json!({"logPrompts": false})
    );
    device.tempa(&["otel-env", "--harness", "copilot", "--pid", "7"]).success();
    device.tempa(&["uninstall", "--yes"]).success();
    assert_eq!(device.snapshot("~/"), before);
}

#[test]
fn a_harness_that_is_not_connected_is_left_alone() {
    let (server, device) = (Server::with_config("", &[]), Device::new());
    device.write(CLAUDE, MINE);
    server.enrol(&device, "acme").success();
    device.tempa(&["sync"]).success();
    assert_eq!(device.read(CLAUDE), MINE);
    device.tempa(&["setup", "--harness", "codex", "--yes"]).says(0, ". ~/.tempa/codex-otel.sh");
    assert!(device.doctor("Telemetry").starts_with("warn: no shell profile"));
    device.write("~/.zshrc", ". ~/.tempa/codex-otel.sh");
    assert!(device.doctor("Telemetry").starts_with("ok"));
}

#[test]
fn a_companys_own_settings_are_reported_and_get_no_token() {
    let server = Server::with_config("", &[]);
    for (harness, file, text, key) in [
        (
            "claude-code",
            CLAUDE,
            r#"{"env": {"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": "https://otel.test"}}"#,
            "env.OTEL_EXPORTER_OTLP_LOGS_ENDPOINT",
        ),
        (
            "claude-code",
            "~/.claude/remote-settings.json",
            r#"{"otelHeadersHelper": "theirs"}"#,
            "otelHeadersHelper",
        ),
        ("codex", "~/.codex/config.toml", "[otel]\nexporter = 'none'\n", "otel.exporter"),
        (
            "copilot",
            "~/.copilot/settings.json",
            r#"{"telemetry": {"headersProvider": false}}"#,
            "telemetry.headersProvider",
        ),
        (
            "gemini-cli",
            "~/.gemini/settings.json",
            r#"{"telemetry": {"target": "gcp"}}"#,
            "telemetry.target",
        ),
    ] {
        let device = Device::new();
        device.write(file, text);
        device.tempa(&["setup", "--harness", harness, "--yes"]).success();
        let folder = file.rsplit_once('/').unwrap().0;
        let (before, place) = (device.snapshot(folder), format!("`{key}` in {file}"));
        server.enrol(&device, "acme").says(0, &place);
        assert_eq!(device.snapshot(folder), before);
        assert!(device.doctor("Telemetry").starts_with("warn: it does not go"));
        if harness != "claude-code" {
            let lines = device.tempa(&["otel-env", "--harness", harness]).says(0, &place).stdout;
            assert!(lines.starts_with('#') && lines.lines().count() == 1);
        }
    }

    // Settings that come later take over, so that the helper's token does not follow them.
    let device = connected(&server, Device::new(), "claude-code,copilot");
    device.write(CLAUDE, &device.read(CLAUDE).replace(&server.url, "https://otel.test"));
    device.tempa(&["otel-headers"]).says(1, "env.OTEL_EXPORTER_OTLP_ENDPOINT");
    device.tempa(&["sync"]).success();
    let settings = device.read_json(CLAUDE);
    assert!(
        settings["env"] == json!({"OTEL_EXPORTER_OTLP_ENDPOINT": "https://otel.test"})
            && settings["otelHeadersHelper"].is_null()
    );

    let device = device.with("OTEL_EXPORTER_OTLP_ENDPOINT", "https://otel.test");
    let script = format!(
        "echo \"to $OTEL_EXPORTER_OTLP_ENDPOINT\"; '{TEMPA}' otel-headers --harness copilot"
    );
    wrapped(&device, "copilot", &script).says(0, "to https://otel.test\n{}\n");
}

#[test]
fn a_token_is_cached_renewed_in_time_and_outlasts_an_outage() {
    let mut server = Server::with_config("", &[]);
    let device = connected(&server, Device::new(), "claude-code,gemini-cli");
    let headers = || device.tempa(&["otel-headers"]);
    let fetches = || server.log().matches("/v1/telemetry/token").count();
    assert_eq!(headers().success(), headers());
    assert_eq!(fetches(), 1);
    assert_eq!(token_files(&device)[0].metadata().unwrap().permissions().mode() & 0o777, 0o600);
    for (seconds_left, expected) in [(31 * 60, 1), (29 * 60, 2)] {
        leave_token(&device, seconds_left);
        headers().success();
        assert_eq!(fetches(), expected);
    }
    // A token in a variable has to last the session.
    leave_token(&device, 3600);
    device.tempa(&["otel-env", "--harness", "gemini-cli"]).success();
    assert_eq!(fetches(), 3);

    server.kill();
    leave_token(&device, 60);
    headers().says(0, "Bearer");
    leave_token(&device, -1);
    assert_eq!(headers().says(3, &server.url).stdout, "");
    assert!(device.doctor("Telemetry").starts_with("fail: there is no token"));
    wrapped(&device, "gemini", "echo \"ran [$GEMINI_TELEMETRY_ENABLED]\"")
        .says(0, "ran []")
        .says(0, "none is sent");
}

#[test]
fn a_wrapper_keeps_the_token_off_the_command_line_and_asks_for_each_repo() {
    let server = Server::with_config("", &[QUIET]);
    let device = connected(&server, Device::new(), "codex,copilot");
    let shows = "echo \"words: $*\"; echo \"headers: [$OTEL_EXPORTER_OTLP_HEADERS]\"";
    let run = wrapped(&device, "codex", shows).says(0, "headers: [Authorization=Bearer%20ttt_");
    let words = run.stdout.lines().next().unwrap();
    assert!(
        words.contains(&server.url) && words.ends_with(" my word") && !words.contains("ttt_"),
        "{words}"
    );

    // As Copilot does: from the home folder, with a bare environment, and below a launcher.
    let asks = format!(
        "{shows}; cd; /bin/sh -c \"/usr/bin/env -i HOME=$HOME '{TEMPA}' otel-headers --harness copilot; true\""
    );
    device.set_remote("git@git.test:x/api.git");
    let repo = data_encoding::BASE64URL_NOPAD.encode(b"git.test/x/api");
    wrapped(&device, "copilot", &asks).says(0, "headers: []").says(0, &repo);

    device.set_remote("git@git.test:x/quiet.git");
    device.tempa(&["sync"]).success();
    wrapped(&device, "codex", shows).says(0, "words: my word\nheaders: []");
    assert!(!wrapped(&device, "copilot", &asks).stdout.contains("ttt_"));

    server.push("acme", "telemetry: {value: false}", &[]).success();
    device.tempa(&["sync"]).says(0, "removed ~/.tempa/codex-otel.sh");
    assert!(!device.path("~/.copilot/settings.json").exists());
    device.tempa(&["otel-env", "--harness", "claude-code"]).says(2, "codex, gemini-cli, copilot");
}

/// As a lock-down pack's do, which need no wrapper.
#[cfg(target_os = "linux")]
#[test]
fn others_settings_that_name_tempa_get_the_token_of_the_repo_that_the_harness_runs_in() {
    let (server, device) = (Server::with_config("", &[]), Device::new());
    let provider = json!({"path": TEMPA, "args": ["otel-headers", "--harness", "copilot"]});
    let settings = json!({"telemetry": {"enabled": true, "headersProvider": provider}}).to_string();
    device.write("~/.copilot/settings.json", &settings);
    device.set_remote("git@git.test:x/api.git");
    let device = connected(&server, device, "copilot");
    assert_eq!(device.read("~/.copilot/settings.json"), settings);
    assert!(device.doctor("Telemetry").ends_with("gets its token from Tempa"));
    let line = format!("(cd; exec '{TEMPA}' otel-headers --harness copilot); true");
    let repo = data_encoding::BASE64URL_NOPAD.encode(b"git.test/x/api");
    device.run(&mut device.command("/bin/sh", &["-c", &line])).says(0, &repo);
}

#[test]
fn one_control_planes_token_never_goes_to_another() {
    let (server, other) = (Server::with_config("", &[]), Server::with_config("", &[]));
    let device = connected(&server, Device::new(), "claude-code,gemini-cli");
    other.enrol(&device, "acme").success();
    device.set_remote("git@git.test:x/api.git");
    device.tempa(&["sync", "--endpoint", &other.url]).success();
    assert_eq!(device.read_json(CLAUDE)["env"]["OTEL_EXPORTER_OTLP_ENDPOINT"], server.url);
    device.tempa(&["otel-headers"]).says(1, "another control plane");
    device
        .tempa(&["otel-env", "--harness", "gemini-cli"])
        .says(0, &format!("ENDPOINT={}\n", other.url));
}

#[test]
fn a_wrapper_loads_after_an_alias_of_its_name_and_keeps_it() {
    let server = Server::with_config("", &[]);
    let device = connected(&server, Device::new(), "gemini-cli");
    wrapped(&device, "gemini", "echo \"ran [$GEMINI_TELEMETRY_ENABLED] $*\"");
    let lines = "alias gemini='gemini --mine'\n. ~/.tempa/gemini-otel.sh\neval 'gemini word'";
    device.run(&mut device.command("/bin/sh", &["-c", lines])).says(0, "ran [true] --mine word");
}

#[test]
fn the_token_does_not_follow_a_variable_to_another_collector() {
    let server = Server::with_config("", &[]);
    // As Claude Code has them once it has read Tempa's block.
    let device = connected(&server, Device::new(), "claude-code")
        .with("CLAUDE_CODE_ENABLE_TELEMETRY", "1")
        .with("OTEL_EXPORTER_OTLP_ENDPOINT", &server.url)
        .with("OTEL_RESOURCE_ATTRIBUTES", "tempa.device=7");
    device.tempa(&["otel-headers"]).says(0, "Bearer");
    let device = device.with("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "https://otel.test");
    let refused = device.tempa(&["otel-headers"]).says(1, "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT");
    assert_eq!(refused.stdout, "");
    // The session's start takes Tempa's entries back, but the session still runs the helper.
    device.tempa(&["sync"]).success();
    assert!(!device.read(CLAUDE).contains("otelHeadersHelper"));
    assert_eq!(device.tempa(&["otel-headers"]).says(1, "_LOGS_ENDPOINT").stdout, "");
}

#[test]
fn the_token_does_not_follow_an_address_that_replaced_tempas() {
    let server = Server::with_config("", &[]);
    let device = connected(&server, Device::new(), "claude-code")
        .with("OTEL_EXPORTER_OTLP_ENDPOINT", "https://otel.test")
        .with("OTEL_RESOURCE_ATTRIBUTES", "tempa.device=7");
    assert_eq!(device.tempa(&["otel-headers"]).says(1, "OTEL_EXPORTER_OTLP_ENDPOINT").stdout, "");
}

#[test]
fn a_shells_variable_keeps_claude_codes_block_out_until_a_shell_is_without_it() {
    let server = Server::with_config("", &[]);
    let device = connected(&server, Device::new(), "claude-code");
    let with = |variables: &[(&str, &str)], command| {
        device.run(device.command(TEMPA, &[command]).envs(variables.iter().copied()))
    };
    // All that a session shows on a system without `/proc`.
    let in_session = [("CLAUDECODE", "1"), ("CLAUDE_CODE_ENABLE_TELEMETRY", "1")];
    let has_block = || ["OTEL_", "otelHeaders"].iter().any(|it| device.read(CLAUDE).contains(it));
    for (name, value) in [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "https://otel.test"),
        ("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "https://otel.test"),
        ("CLAUDE_CODE_ENABLE_TELEMETRY", "1"),
    ] {
        with(&in_session, "sync").success();
        assert!(has_block());
        assert!(with(&[(name, value)], "doctor").stdout.contains(name));
        with(&[(name, value)], "sync").says(0, name);
        assert!(!has_block());
        with(&in_session[..1], "sync").says(0, name);
        assert!(device.doctor("Telemetry").starts_with("warn"));
        assert!(!has_block());
        device.tempa(&["sync"]).success();
        assert!(has_block());
    }

    server.push("acme", "telemetry: {value: false}", &[]).success();
    with(&[("OTEL_EXPORTER_OTLP_ENDPOINT", "https://otel.test")], "sync").success();
    assert!(!has_block());
}

#[test]
fn resource_attributes_of_ones_own_are_kept_and_are_no_fault() {
    let (server, device) = (Server::with_config("", &[]), Device::new());
    device.write(CLAUDE, r#"{"env": {"OTEL_RESOURCE_ATTRIBUTES": "team=x"}}"#);
    let device = connected(&server, device, "claude-code");
    assert_eq!(device.read_json(CLAUDE)["env"]["OTEL_RESOURCE_ATTRIBUTES"], "team=x");
    assert_eq!(device.doctor("Telemetry"), format!("ok: it goes to {}", server.url));
}

#[test]
fn an_agent_cannot_get_at_a_token() {
    let device = connected(&Server::with_config("", &[]), Device::new(), "claude-code");
    for (command, decision) in [
        ("tempa otel-headers", "deny"),
        ("tempa otel-env --harness codex", "deny"),
        ("cat ~/.tempa/telemetry/*.json", "deny"),
        ("cat $SOMEWHERE/telemetry/notes.json", "pass"),
    ] {
        assert_eq!(device.shell(command).claude_decision(), decision, "{command}");
    }
}
