//! Gathers from this machine what `decide` needs to judge a call.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::ClientError;
use super::plane::{CREDENTIALS_FILE, Plane};
use super::source::{KEY_FILE, Source};
use crate::config::{Guardrails, Preferences, RepoKey};
use crate::decide::input::{Documents, Input, Subject};
use crate::decide::{Flags, HookFile, Judge, Places, Protected, ToolCall, Verdict};
use crate::disk::RealPath;
use crate::harness::{self, Harness};
use crate::machine::Machine;
use crate::profile::{Bundle, Profile};
use crate::shell::{Gap, Part};

/// Where an agent works.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workspace {
    /// `None` in the home folder and above it.
    pub root: Option<PathBuf>,
    pub is_repo: bool,
    pub repo: Option<RepoKey>,
}

impl Workspace {
    pub fn around(machine: &Machine, dir: &Path) -> Self {
        let dir = dir.real().unwrap_or_else(|_| dir.to_owned());
        match machine.repo_around(&dir) {
            Some(repo) => Self { repo: repo.key(), is_repo: true, root: Some(repo.root) },
            None => Self {
                root: Some(dir).filter(|dir| machine.can_be_workspace(dir)),
                ..Self::default()
            },
        }
    }

    /// A session keeps the repo that it started in. Otherwise a call uses the repo that it runs in.
    pub(super) fn for_call(machine: &Machine, started_in: Option<&Self>, cwd: &Path) -> Self {
        if let Some(repo) = started_in.filter(|start| start.is_repo) {
            return repo.clone();
        }
        let here = Self::around(machine, cwd);
        if here.is_repo { here } else { started_in.cloned().unwrap_or(here) }
    }
}

/// This machine's profiles, opened for one decision.
pub(super) struct Guard<'a> {
    machine: &'a Machine,
    source: Source,
    bundle: Bundle,
}

impl<'a> Guard<'a> {
    pub fn open(machine: &'a Machine, workspace: &Workspace) -> Result<Self, ClientError> {
        let source = Source::current(machine, workspace.repo.as_ref())?;
        Ok(Self { machine, bundle: source.open(machine)?, source })
    }

    /// The same, and it keeps a control plane's profile up to date.
    pub fn for_hook(machine: &'a Machine, workspace: &Workspace) -> Result<Self, ClientError> {
        let (source, bundle) = Source::open_for_hook(machine, workspace.repo.as_ref(), false)?;
        Ok(Self { machine, source, bundle })
    }

    pub fn plane(&self) -> Option<&Plane> {
        self.source.plane()
    }

    pub fn profile(&self, workspace: &Workspace) -> Result<Profile<'_>, ClientError> {
        Ok(self.bundle.profile(workspace.repo.as_ref())?)
    }

    pub fn preferences(&self, workspace: &Workspace) -> Result<Preferences, ClientError> {
        Ok(self.profile(workspace)?.preferences()?)
    }

    pub fn judge<T>(
        &self,
        workspace: &Workspace,
        judge: impl FnOnce(&Judge<'_>) -> T,
    ) -> Result<T, ClientError> {
        let machine = self.machine;
        let mut profile = self.profile(workspace)?;
        let revoked = self.source.plane().and_then(Plane::ended).filter(|ended| ended.revoked);
        profile.withdrawn = revoked
            .map(|ended| format!("Tempa: {}. Run `tempa login` in a terminal.", ended.reason));
        Ok(judge(&Judge {
            profile: &profile,
            places: &places(machine, workspace),
            protected: Some(&Protection { machine, config_dir: self.source.config_dir() }),
            now: machine.now.as_second(),
        }))
    }
}

/// Decides a call as the hook would at the start of a session, and records nothing. Also says
/// whether the config folder has changed since the profile was built.
pub fn check(machine: &Machine, call: &ToolCall) -> Result<(Verdict, bool), ClientError> {
    let workspace = Workspace::around(machine, &call.cwd);
    let guard = Guard::open(machine, &workspace)?;
    let verdict = guard.judge(&workspace, |judge| judge.before(call, &Flags::default()))?;
    Ok((verdict, guard.source.has_changed_since(&guard.bundle)))
}

/// A call as policies see it.
pub struct Parsed {
    pub parts: Vec<ParsedPart>,
    pub gaps: Vec<Gap>,
}

pub struct ParsedPart {
    pub text: String,
    pub document: regorus::Value,
}

/// Works without a profile, and then knows no bundles and none of the tenant's wrappers.
pub fn parse(machine: &Machine, call: &ToolCall) -> Result<Parsed, ClientError> {
    let workspace = Workspace::around(machine, &call.cwd);
    let guardrails = match Guard::open(machine, &workspace) {
        Err(error) if error.is_lack_of_profile() => Guardrails::default(),
        guard => guard?.bundle.profile(workspace.repo.as_ref())?.guardrails,
    };
    let places = places(machine, &workspace);
    let (input, documents) = (
        Input::new(call, &places, &guardrails.wrappers),
        Documents::new(call, &places, &guardrails.bundle_names()),
    );
    let part = |subject: &Subject| ParsedPart {
        text: subject.part.text.clone(),
        document: documents.of(subject).with_flags(regorus::Value::new_object()),
    };
    Ok(Parsed { parts: input.subjects.iter().map(part).collect(), gaps: input.gaps })
}

pub(super) fn places(machine: &Machine, workspace: &Workspace) -> Places {
    Places {
        workspace: workspace.root.clone(),
        home: Some(machine.home.clone()),
        temp: Some(machine.temp.clone()),
    }
}

pub(super) struct Protection<'a> {
    pub machine: &'a Machine,
    pub config_dir: Option<&'a Path>,
}

impl Protected for Protection<'_> {
    fn own_folder(&self) -> &Path {
        &self.machine.tempa_home
    }

    fn secrets(&self) -> &[&str] {
        &[KEY_FILE, CREDENTIALS_FILE]
    }

    fn secret_folder(&self) -> &str {
        super::plane::tokens::FOLDER
    }

    fn managed_files(&self) -> Vec<PathBuf> {
        let managed = self.machine.managed.iter().flatten();
        let origins = managed.clone().flat_map(|managed| &managed.origins).map(PathBuf::from);
        let files = origins.chain(managed.filter_map(|managed| managed.bundle.clone()));
        files.filter(|file| file.has_root()).collect()
    }

    fn config_folder(&self) -> Option<&Path> {
        self.config_dir
    }

    fn binary(&self) -> Option<PathBuf> {
        (self.machine.binary)().ok()
    }

    fn switches_hooks_off(&self, part: &Part) -> bool {
        harness::ALL.iter().filter(|harness| harness.about().program == part.program).any(
            |harness| {
                // Its hooks inherit these, and would find other settings or no profile.
                let redirects = |name: &str| {
                    name == "HOME"
                        || name.starts_with("TEMPA_")
                        || harness.hook_variables().contains(&name)
                };
                harness.switches_hooks_off(part.argv.get(1..).unwrap_or_default())
                    || part.env.iter().any(|(name, _)| redirects(name))
            },
        )
    }

    fn hook_files(&self) -> Vec<HookFile> {
        let files = |harness: &dyn Harness| {
            [harness.hook_files(self.machine), harness.managed_hook_files()]
        };
        harness::ALL.into_iter().flat_map(files).flatten().collect()
    }

    fn plugin_hook_files(&self) -> Vec<HookFile> {
        harness::ALL.iter().filter_map(|harness| harness.plugin_hooks(self.machine)).collect()
    }
}
