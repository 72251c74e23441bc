//! Where a repo's profile comes from. The first of these that is there wins: the managed control
//! plane, the managed bundle, a login, the local bundle. Managed config shuts the last two out.

mod local;

use std::fmt;
use std::path::{Path, PathBuf};

pub(super) use local::{BUNDLE_FILE, STATE_FILE, signing_key};
pub use local::{KEY_FILE, Local, starter_dir};

use super::ClientError;
use super::plane::{Plane, background};
use super::store::Lock;
use crate::config::{Issue, RepoKey};
use crate::machine::Machine;
use crate::managed::Managed;
use crate::profile::{Bundle, ProfileError, PublicKey};

#[derive(Debug, Clone, PartialEq)]
pub enum Source {
    Plane(Box<Plane>),
    /// With the managed control plane that it stands in for, until that has sent a profile.
    ManagedBundle {
        path: PathBuf,
        keys: Vec<PublicKey>,
        awaits: Option<Box<Plane>>,
    },
    Local(Local),
}

/// The bundle in force after a look at where it comes from.
pub struct Refreshed {
    pub bundle: Bundle,
    pub rebuilt: bool,
    pub warnings: Vec<Issue>,
    /// Why there is no newer one, if this is the last good bundle.
    pub stale: Option<ClientError>,
}

impl Refreshed {
    fn unchanged(bundle: Bundle) -> Self {
        Self { bundle, rebuilt: false, warnings: Vec::new(), stale: None }
    }
}

impl Source {
    pub fn current(machine: &Machine, repo: Option<&RepoKey>) -> Result<Self, ClientError> {
        let managed = machine.binding_config()?;
        let plane = match managed {
            Some(managed) if managed.endpoint.is_none() => None,
            _ => Plane::for_repo(machine, repo)?.map(Box::new),
        };
        let has_nothing = |plane: &Plane| {
            plane.is_due(machine)
                && plane.open(machine).is_err_and(|error| error.is_lack_of_profile())
        };
        match (plane, managed.and_then(Self::managed_bundle)) {
            (Some(plane), Some(Self::ManagedBundle { path, keys, .. })) if has_nothing(&plane) => {
                Ok(Self::ManagedBundle { path, keys, awaits: Some(plane) })
            }
            (Some(plane), _) => Ok(Self::Plane(plane)),
            (None, Some(bundle)) => Ok(bundle),
            (None, None) => Local::current(machine).map(Self::Local),
        }
    }

    pub(super) fn managed_bundle(managed: &Managed) -> Option<Self> {
        Some(Self::ManagedBundle {
            path: managed.bundle.clone()?,
            keys: managed.signing_keys.clone(),
            awaits: None,
        })
    }

    /// Opens it for a hook, and has a newer profile fetched in the background if one is due. It
    /// waits for that only when there is no usable profile, or if it `wants_newest`.
    pub(super) fn open_for_hook(
        machine: &Machine,
        repo: Option<&RepoKey>,
        wants_newest: bool,
    ) -> Result<(Self, Bundle), ClientError> {
        let found = Self::current(machine, repo).map(|source| (source.open(machine), source));
        let (plane, bundle) = match &found {
            Ok((bundle, source)) => (source.plane(), bundle.as_ref().ok()),
            Err(_) => (None, None),
        };
        let needs_fetch = match plane {
            Some(plane) => bundle.is_none() || plane.is_due(machine),
            None => matches!(found, Err(ClientError::NoProfile)),
        };
        if needs_fetch && background::could_help(machine, plane) {
            background::start(machine, repo, plane.filter(|_| bundle.is_some()));
            let is_in_date = |bundle: &Bundle| {
                bundle.header.claims.expires_at.is_none_or(|end| machine.now.as_second() < end)
            };
            if wants_newest || !bundle.is_some_and(is_in_date) {
                return Self::open_after_fetch(machine, repo);
            }
        }
        let (bundle, source) = found?;
        Ok((source, bundle?))
    }

    /// Where there is still no profile, the fetch has the better reason.
    fn open_after_fetch(
        machine: &Machine,
        repo: Option<&RepoKey>,
    ) -> Result<(Self, Bundle), ClientError> {
        let fetched = background::wait(machine, repo);
        let opened = Self::current(machine, repo)
            .and_then(|source| source.open(machine).map(|bundle| (source, bundle)));
        opened.map_err(|error| match fetched {
            Err(cause) if error.is_lack_of_profile() => ClientError::FetchFailed(cause),
            _ => error,
        })
    }

    pub fn open(&self, machine: &Machine) -> Result<Bundle, ClientError> {
        match self {
            Self::Plane(plane) => plane.open(machine),
            Self::ManagedBundle { path, keys, .. } => Bundle::open(path, keys)
                .and_then(|bundle| bundle.ok_or(ProfileError::Damaged("it is not there")))
                .map_err(|cause| self.blame(cause)),
            Self::Local(local) => local.open(machine),
        }
    }

    /// Checks every byte, where the hook checks only those that it reads.
    pub fn open_whole(&self, machine: &Machine) -> Result<Bundle, ClientError> {
        let bundle = self.open(machine)?;
        bundle.verify_whole().map_err(|cause| self.blame(cause))?;
        Ok(bundle)
    }

    /// A sync cannot mend a bundle that an administrator put there.
    fn blame(&self, cause: ProfileError) -> ClientError {
        match self {
            Self::ManagedBundle { path, .. } => {
                ClientError::ManagedBundle { path: path.clone(), cause }
            }
            Self::Plane(_) | Self::Local(_) => cause.into(),
        }
    }

    /// Builds a local bundle again if its folder has changed. It uses no network.
    pub(super) fn refresh(
        &mut self,
        machine: &Machine,
        _held: &Lock,
        dry_run: bool,
    ) -> Result<Refreshed, ClientError> {
        match self {
            Self::Local(local) => local.refresh(machine, dry_run),
            _ => self.open_whole(machine).map(Refreshed::unchanged),
        }
    }

    /// Whether the next sync would build `bundle` again.
    pub fn has_changed_since(&self, bundle: &Bundle) -> bool {
        matches!(self, Self::Local(local) if local.has_changed_since(bundle))
    }

    pub fn config_dir(&self) -> Option<&Path> {
        if let Self::Local(local) = self { Some(&local.config_dir) } else { None }
    }

    pub fn plane(&self) -> Option<&Plane> {
        match self {
            Self::Plane(plane) => Some(plane),
            Self::ManagedBundle { awaits, .. } => awaits.as_deref(),
            Self::Local(_) => None,
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plane(plane) => plane.fmt(f),
            Self::ManagedBundle { path, .. } => write!(f, "the managed bundle {}", path.display()),
            Self::Local(local) => write!(f, "the config in {}", local.config_dir.display()),
        }
    }
}
