//! Reads what Codex's `config.toml` files say about a project.

use std::path::Path;

use toml_edit::DocumentMut;

use super::{ABOUT, Codex};
use crate::git::Repo;
use crate::harness::Setup;
use crate::machine::Machine;

pub const PROJECT_CONFIG: &str = ".codex/config.toml";

/// The user's.
pub struct Config(pub DocumentMut);

impl Config {
    pub fn of(machine: &Machine) -> Self {
        Self(read(&Codex.config_dir(machine).join("config.toml")))
    }

    /// `None` until the developer has said. Trust in a repo's main worktree covers its others.
    pub fn trusts(&self, root: &Path) -> Option<bool> {
        let level =
            |dir: &Path| self.0.get("projects")?.get(dir.to_str()?)?.get("trust_level")?.as_str();
        let level = level(root).or_else(|| level(Repo::at(root)?.common_dir.parent()?))?;
        Some(level == "trusted")
    }

    /// How much of a repo's instructions reaches the model. The project's own limit counts only
    /// once it is trusted, which can happen as a session starts, so the smaller one is taken.
    pub fn instruction_bytes(&self, root: &Path) -> usize {
        let limit = |config: &DocumentMut| {
            usize::try_from(config.get("project_doc_max_bytes")?.as_integer()?).ok()
        };
        let user = limit(&self.0).unwrap_or(ABOUT.max_standards_bytes);
        let project = || limit(&read(&root.join(PROJECT_CONFIG))).unwrap_or(user);
        match self.trusts(root) {
            Some(false) => 0,
            Some(true) => project(),
            None => project().min(user),
        }
    }
}

/// Empty if it is missing or broken.
fn read(path: &Path) -> DocumentMut {
    let text = path.is_file().then(|| std::fs::read_to_string(path).ok()).flatten();
    text.and_then(|text| text.parse().ok()).unwrap_or_default()
}
