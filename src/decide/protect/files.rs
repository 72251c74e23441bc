//! Calls that reach Tempa's own files, its config folder or a harness's hooks.

use std::cell::OnceCell;
use std::path::Path;

use super::{HookFile, Objection, Protected, changes, hook_files, is_inside, reach};
use crate::config::Decision;
use crate::decide::input::{Subject, TouchedPath, real_path};
use crate::decide::{Action, ToolCall};
use crate::managed::FOLDER;
use crate::shell::{Access, Part, listed};

/// Where an administrator's managed config lives.
const SYSTEM_FOLDERS: [&str; 4] =
    [FOLDER.linux, "/private/etc/tempa", FOLDER.macos, FOLDER.windows];

/// Programs that show nothing of a file's content that is secret, and change it only through `WRITING_OPTIONS`.
const LOOKERS: &str =
    "ls stat test [ [[ cd pushd find tree du file readlink realpath echo tempa tempa-admin";
/// With one of these, a program that Tempa does not know is taken to write the files that it is given.
const WRITING_OPTIONS: &str = "--out --output --junit --write --fix --in-place";
const WRITING_VERBS: &str =
    "write edit create update move rename delete remove replace patch append put save";
const GIT_REWRITES: &str =
    "am apply checkout cherry-pick clean merge mv pull rebase reset restore revert rm stash switch";

/// The real paths of what is protected, each looked up when it is first needed.
pub struct Files<'a> {
    call: &'a ToolCall,
    protected: &'a dyn Protected,
    mentions_hooks: OnceCell<bool>,
    own_folder: OnceCell<String>,
    config_folder: OnceCell<Option<String>>,
    binary: OnceCell<Option<String>>,
    managed_files: OnceCell<Vec<String>>,
    hook_files: OnceCell<Vec<(String, HookFile)>>,
    plugin_files: OnceCell<Vec<(String, HookFile)>>,
}

impl<'a> Files<'a> {
    pub fn new(call: &'a ToolCall, protected: &'a dyn Protected) -> Self {
        let (own_folder, config_folder, binary, managed_files, hook_files, plugin_files) =
            Default::default();
        Self {
            call,
            protected,
            mentions_hooks: OnceCell::new(),
            own_folder,
            config_folder,
            binary,
            managed_files,
            hook_files,
            plugin_files,
        }
    }

    pub fn check(&self, subject: &Subject) -> Option<Objection> {
        let by_paths = subject.paths.iter().filter_map(|path| self.check_path(subject, path)).max();
        by_paths.or_else(|| self.rewrites_config(subject).then(confirm))
    }

    fn check_path(&self, subject: &Subject, path: &TouchedPath) -> Option<Objection> {
        let is_unknown = path.access == Access::Other && !listed(LOOKERS, &subject.part.program);
        let writes = matches!(path.access, Access::Write | Access::Delete)
            || (path.access == Access::Other && self.looks_like_a_write(&subject.part));
        if (path.access == Access::Read || is_unknown) && self.shows_a_secret(path) {
            return deny("read Tempa's keys or tokens");
        }
        if !writes && !is_unknown {
            return None;
        }
        let is_config = || {
            self.config_folder().is_some_and(|folder| {
                folder.len() > self.own_folder().len() && is_inside(path, folder)
            })
        };
        if (changes(path, self.own_folder()) && !is_config())
            || (writes && SYSTEM_FOLDERS.iter().any(|folder| is_inside(path, folder)))
        {
            return deny("change Tempa's own files");
        }
        let check_hooks = || self.check_hooks(subject, path);
        if !writes {
            // Inline code that opens a settings file gives itself away by what it mentions.
            return self.mentions_hooks().then(check_hooks)?;
        }
        let managed = self.managed_files.get_or_init(|| {
            self.protected.managed_files().iter().map(|file| real_path(file)).collect()
        });
        if managed.iter().any(|file| changes(path, file)) {
            return deny("change Tempa's own files");
        }
        if self
            .binary
            .get_or_init(|| self.protected.binary().as_deref().map(real_path))
            .as_ref()
            .is_some_and(|binary| changes(path, binary))
        {
            return deny("change the tempa binary");
        }
        check_hooks().or_else(|| {
            self.config_folder().is_some_and(|folder| changes(path, folder)).then(confirm)
        })
    }

    fn check_hooks(&self, subject: &Subject, path: &TouchedPath) -> Option<Objection> {
        let in_settings =
            self.hook_files.get_or_init(|| hook_files::locate(self.protected.hook_files()));
        hook_files::check(self.call, subject, path, in_settings).or_else(|| {
            // Every plugin is in a folder of this name.
            let may_reach_one = path.recursive || path.glob || path.path.contains("/tempa");
            let in_plugins = || {
                self.plugin_files
                    .get_or_init(|| hook_files::locate(self.protected.plugin_hook_files()))
            };
            hook_files::check(self.call, subject, path, may_reach_one.then(in_plugins)?)
        })
    }

    fn shows_a_secret(&self, path: &TouchedPath) -> bool {
        // Its name is a common one, so a path that could be anywhere must name Tempa's folder too.
        let folder = || format!("{}/{}", self.own_folder(), self.protected.secret_folder());
        let is_in_folder = is_inside(path, self.own_folder()) && is_inside(path, &folder());
        is_in_folder
            || self.protected.secrets().iter().any(|secret| {
                let reach = reach(path, &Path::new(self.own_folder()).join(secret));
                reach.equal || (reach.above && path.recursive && is_inside(path, self.own_folder()))
            })
    }

    fn looks_like_a_write(&self, part: &Part) -> bool {
        match &self.call.action {
            Action::Mcp { tool, .. } => {
                WRITING_VERBS.split(' ').any(|verb| tool.to_ascii_lowercase().contains(verb))
            }
            _ => part.flags.iter().any(|flag| listed(WRITING_OPTIONS, flag)),
        }
    }

    /// Git and `patch` change the files of the folder that they run in without naming them.
    fn rewrites_config(&self, Subject { part, paths, .. }: &Subject) -> bool {
        let rewrites = part.program == "patch"
            || (part.program == "git"
                && part.operands.first().is_some_and(|command| listed(GIT_REWRITES, command)));
        let Some((cwd, config)) = part
            .cwd
            .as_deref()
            .filter(|_| rewrites)
            .and_then(|cwd| Some((cwd, self.config_folder()?)))
        else {
            return false;
        };
        let is_moved = part.flags.iter().any(|flag| flag == "-C");
        paths.iter().any(|path| is_inside(path, config))
            || (!is_moved && Path::new(&real_path(Path::new(cwd))).starts_with(config))
    }

    fn mentions_hooks(&self) -> bool {
        *self.mentions_hooks.get_or_init(|| {
            let summary = self.call.action.summary();
            summary.contains("hook") || summary.contains("Hook")
        })
    }

    fn own_folder(&self) -> &str {
        self.own_folder.get_or_init(|| real_path(self.protected.own_folder()))
    }

    fn config_folder(&self) -> Option<&str> {
        self.config_folder.get_or_init(|| self.protected.config_folder().map(real_path)).as_deref()
    }
}

fn deny(what: &str) -> Option<Objection> {
    Some((
        Decision::Deny,
        format!("An agent may not {what}. Ask the developer if that is really needed."),
    ))
}

fn confirm() -> Objection {
    (
        Decision::Ask,
        "This changes the Tempa config that governs this agent, so a person must confirm it."
            .into(),
    )
}
