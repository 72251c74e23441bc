//! What `tempa clean --all` takes out of the user's settings.

use super::device::{Device, Says};
use crate::server::Server;

#[test]
fn only_all_takes_back_claude_codes_telemetry_entries_and_their_backup() {
    const SETTINGS: &str = "~/.claude/settings.json";
    let (server, device) = (Server::with_config("", &[]), Device::new());
    device.tempa(&["setup", "--harness", "claude-code,codex", "--yes"]).success();
    let with_hooks = device.read(SETTINGS);
    server.enrol(&device, "acme").success();

    device.tempa(&["clean"]).success();
    device.tempa(&["clean", "--all", "--dry-run"]).says(0, "would update ~/.claude/settings.json");
    assert!(device.read(SETTINGS).contains("otelHeadersHelper"));

    device.tempa(&["clean", "--all"]).success();
    assert_eq!(device.read(SETTINGS), with_hooks);
    assert!(!device.path("~/.claude/settings.json.tempa-backup").exists());
    assert!(device.path("~/.tempa/codex-otel.sh").exists());
    device.tempa(&["clean", "--all"]).says(0, "Nothing to clean.");
}
