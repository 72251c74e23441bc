//! Where an administrator governs the Gemini CLI.

use crate::harness::Enforced;
use crate::managed::stores::Layer;
use crate::system::SystemPath;

pub const SETTINGS: SystemPath = SystemPath {
    linux: "/etc/gemini-cli/settings.json",
    macos: "/Library/Application Support/GeminiCli/settings.json",
    windows: "C:/ProgramData/gemini-cli/settings.json",
};

pub const POLICY: SystemPath = SystemPath {
    linux: "/etc/gemini-cli/policies/tempa-lockdown.toml",
    macos: "/Library/Application Support/GeminiCli/policies/tempa-lockdown.toml",
    windows: "C:/ProgramData/gemini-cli/policies/tempa-lockdown.toml",
};

/// Names a file that it reads in place of [`SETTINGS`].
pub const SYSTEM_SETTINGS_VARIABLE: &str = "GEMINI_CLI_SYSTEM_SETTINGS_PATH";

pub fn enforced() -> Enforced {
    let settings = Vec::from_iter(Layer::file(SETTINGS.here().as_ref()));
    Enforced::of(&settings).off_if(&settings, "hooksConfig.enabled", false)
}
