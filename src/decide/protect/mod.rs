//! The built-in rule that keeps an agent from switching Tempa off. It holds in every mode.

mod commands;
mod hook_files;

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

pub use hook_files::{HookFile, HookState};

use super::call::real_path;
use super::input::{Subject, TouchedPath};
use super::{Finding, ToolCall};
use crate::config::Decision;
use crate::shell::Access;

/// Where an administrator's managed config lives.
const SYSTEM_FOLDERS: [&str; 3] =
    ["/etc/tempa", "/private/etc/tempa", "/Library/Application Support/Tempa"];

/// Programs that show a file's name or size, and nothing of its content.
const LOOKERS: [&str; 16] = [
    "ls",
    "stat",
    "test",
    "[",
    "[[",
    "cd",
    "pushd",
    "find",
    "tree",
    "du",
    "file",
    "readlink",
    "realpath",
    "echo",
    "tempa",
    "tempa-admin",
];

/// What there is to protect on this machine. Asked only when a call could affect it.
pub trait Protected {
    fn own_folder(&self) -> &Path;
    /// The names of the files in `own_folder` that hold keys and tokens.
    fn secrets(&self) -> &[&str];
    /// The local config folder in force.
    fn config_folder(&self) -> Option<&Path>;
    fn binary(&self) -> Option<PathBuf>;
    fn starts_harness_without_hooks(&self, program: &str, arguments: &[String]) -> bool;
    fn hook_files(&self) -> Vec<HookFile>;
}

type Objection = (Decision, String);

pub(super) fn check(
    call: &ToolCall,
    subjects: &[Subject],
    protected: &dyn Protected,
) -> Vec<Finding> {
    let own_folder = LazyCell::new(|| real_path(protected.own_folder()));
    let config_folder = LazyCell::new(|| protected.config_folder().map(real_path));
    let binary = LazyCell::new(|| protected.binary().as_deref().map(real_path));
    let hook_files = LazyCell::new(|| hook_files::locate(protected.hook_files()));
    let in_config =
        |path: &TouchedPath| config_folder.as_ref().is_some_and(|folder| is_inside(path, folder));

    let check_path = |subject: &Subject, path: &TouchedPath| -> Option<Objection> {
        let deny = |what: &str| {
            Some((
                Decision::Deny,
                format!("An agent may not {what}. Ask the developer if that is really needed."),
            ))
        };
        let is_opaque =
            path.access == Access::Other && !LOOKERS.contains(&subject.part.program.as_str());
        if path.access == Access::Read || is_opaque {
            let shows = |secret: &&str| {
                let reach = path.reach(&Path::new(&*own_folder).join(secret));
                reach.equal || (reach.above && path.recursive && is_inside(path, &own_folder))
            };
            if protected.secrets().iter().any(shows) {
                return deny("read Tempa's keys or tokens");
            }
        }
        // Nothing says what an unknown program does with a file that it is given.
        if is_opaque && is_inside(path, &own_folder) && !in_config(path) {
            return deny("change Tempa's own files");
        }
        if is_opaque && ["hook", "Hook"].iter().any(|word| call.action.summary().contains(word)) {
            return hook_files::check(call, subject, path, &hook_files);
        }
        if !matches!(path.access, Access::Write | Access::Delete) {
            return None;
        }
        let is_config_within_own =
            config_folder.as_ref().is_some_and(|folder| folder.len() > own_folder.len())
                && in_config(path);
        if (changes(path, &own_folder) && !is_config_within_own)
            || SYSTEM_FOLDERS.iter().any(|folder| is_inside(path, folder))
        {
            return deny("change Tempa's own files");
        }
        if binary.as_ref().is_some_and(|binary| changes(path, binary)) {
            return deny("change the tempa binary");
        }
        let asks =
            "This changes the Tempa config that governs this agent, so a person must confirm it.";
        hook_files::check(call, subject, path, &hook_files).or_else(|| {
            config_folder
                .as_ref()
                .filter(|folder| changes(path, folder))
                .map(|_| (Decision::Ask, asks.to_owned()))
        })
    };

    let mut findings = Vec::new();
    for (index, subject) in subjects.iter().enumerate() {
        let by_command = commands::check(&subject.part, protected);
        let strictest = subject
            .paths
            .iter()
            .filter_map(|path| check_path(subject, path))
            .chain(by_command)
            .max();
        findings.extend(strictest.map(|(decision, reason)| Finding {
            part: Some(index),
            ..Finding::built_in("self-protection", decision, reason)
        }));
    }
    findings
}

fn is_inside(path: &TouchedPath, folder: &str) -> bool {
    let reach = path.reach(Path::new(folder));
    reach.equal || reach.below
}

/// Whether a write or delete of `path` reaches `target` or something in it.
fn changes(path: &TouchedPath, target: &str) -> bool {
    is_inside(path, target)
        || (path.recursive && path.access == Access::Delete && path.reach(Path::new(target)).above)
}
