//! A bundle that is built from a local config folder, and signed with a key of this machine's own.
//!
//! The cache holds the bundle as signed, and every read verifies it against the key pinned outside
//! the cache. A build that fails leaves the previous bundle in force.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Refreshed;
use crate::client::ClientError;
use crate::client::store::{self, Lock};
use crate::config::{Listing, TENANT_FILE, starter};
use crate::digest::Digest;
use crate::disk::{Access, AtPath, RealPath, Replace};
use crate::machine::Machine;
use crate::policy::ENGINE;
use crate::profile::{Bundle, Claims, PublicKey, SigningKey};
use crate::publish::{self, Checked};
use crate::threads;
use crate::version::Version;

pub const KEY_FILE: &str = "local.key";
pub const STATE_FILE: &str = "source.json";
pub const BUNDLE_FILE: &str = "cache/local.bundle";
const STARTER_DIR: &str = "local";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Local {
    version: Version<1>,
    pub config_dir: PathBuf,
    key: PublicKey,
}

impl Local {
    pub(super) fn current(machine: &Machine) -> Result<Self, ClientError> {
        store::load(&state_path(machine))?.ok_or(ClientError::NoProfile)
    }

    /// Puts `config_dir` in force, or with none the folder in force already, or else the starter.
    /// Nothing changes unless it builds.
    pub fn init(
        machine: &Machine,
        config_dir: Option<&Path>,
    ) -> Result<(Self, Refreshed), ClientError> {
        if let Some(managed) = machine.binding_config()? {
            return Err(ClientError::IsManaged(managed.origins.join(" and ")));
        }
        let _lock = Lock::files(machine)?;
        let is_starter =
            |dir: &Path| machine.tempa_home.real().is_ok_and(|home| dir == home.join(STARTER_DIR));
        let config_dir = match (config_dir, Self::current(machine)) {
            (Some(dir), _) => dir.to_owned(),
            // A folder that is gone, as on an unmounted disk, must not be swapped for the starter.
            (None, Ok(source)) if source.config_dir.exists() || !is_starter(&source.config_dir) => {
                source.config_dir
            }
            (None, Err(error)) if !matches!(error, ClientError::NoProfile) => return Err(error),
            (None, _) => {
                let dir = starter_dir(machine);
                if !dir.join(TENANT_FILE).exists() {
                    starter::write(&dir, starter::DEFAULT_TENANT)?;
                }
                dir
            }
        };
        let listing = Listing::of(&config_dir)?;
        let mut source = Self {
            version: Version,
            config_dir: config_dir.real().at("read", &config_dir)?,
            key: signing_key(machine)?.public(),
        };
        let refreshed = source.build(machine, listing, false)?;
        Ok((source, refreshed))
    }

    pub(super) fn open(&self, machine: &Machine) -> Result<Bundle, ClientError> {
        Bundle::open(&bundle_path(machine), &[self.key])?.ok_or(ClientError::CacheMissing)
    }

    /// Builds the bundle again if the folder has changed or the cache is damaged.
    pub(super) fn refresh(
        &mut self,
        machine: &Machine,
        dry_run: bool,
    ) -> Result<Refreshed, ClientError> {
        let built = match threads::both(
            || Listing::of(&self.config_dir),
            || self.open(machine).ok().filter(|bundle| bundle.verify_whole().is_ok()),
        ) {
            (Ok(listing), Some(bundle)) if is_built_from(&bundle, &listing) => {
                Ok(Refreshed::unchanged(bundle))
            }
            (listing, cached) => listing
                .map_err(ClientError::from)
                .and_then(|listing| self.build(machine, listing, dry_run))
                .map_err(|error| (error, cached)),
        };
        built.or_else(|(error, cached)| match cached {
            Some(bundle) => Ok(Refreshed { stale: Some(error), ..Refreshed::unchanged(bundle) }),
            None => Err(error),
        })
    }

    /// Whether the next sync would build `bundle` again.
    pub(super) fn has_changed_since(&self, bundle: &Bundle) -> bool {
        !Listing::of(&self.config_dir).is_ok_and(|listing| is_built_from(bundle, &listing))
    }

    fn build(
        &mut self,
        machine: &Machine,
        listing: Listing,
        dry_run: bool,
    ) -> Result<Refreshed, ClientError> {
        let claims = Claims {
            issuer: publish::BUNDLE_ISSUER.into(),
            built_from: Some(fingerprint(&listing)),
            ..Claims::default()
        };
        let checked = Checked::new(&listing.read()?);
        let key = if dry_run { SigningKey::generate()? } else { signing_key(machine)? };
        let bytes = checked.bundle(claims, &key)?;
        self.key = key.public();
        if !dry_run {
            Replace { access: Access::Private, precious: true }
                .write(&bundle_path(machine), &bytes)?;
            if Self::current(machine).ok().as_ref() != Some(self) {
                store::save(&state_path(machine), self)?;
            }
        }
        Ok(Refreshed {
            bundle: Bundle::from_bytes(bytes, &[self.key])?,
            rebuilt: true,
            warnings: checked.issues,
            stale: None,
        })
    }
}

pub fn starter_dir(machine: &Machine) -> PathBuf {
    machine.tempa_home.join(STARTER_DIR)
}

fn state_path(machine: &Machine) -> PathBuf {
    machine.tempa_home.join(STATE_FILE)
}

fn bundle_path(machine: &Machine) -> PathBuf {
    machine.tempa_home.join(BUNDLE_FILE)
}

/// Covers Tempa's version too: a newer one may check or compile the same folder differently.
fn fingerprint(listing: &Listing) -> Digest {
    Digest::of_all([
        &listing.fingerprint().0,
        env!("CARGO_PKG_VERSION").as_bytes(),
        ENGINE.as_bytes(),
    ])
}

fn is_built_from(bundle: &Bundle, listing: &Listing) -> bool {
    bundle.header.claims.built_from == Some(fingerprint(listing))
}

/// The key only ever signs this machine's own bundle, so one that is lost or damaged is replaced.
pub(in crate::client) fn signing_key(machine: &Machine) -> Result<SigningKey, ClientError> {
    let path = machine.tempa_home.join(KEY_FILE);
    match SigningKey::load(&path) {
        Ok(key) => Ok(key),
        Err(_) => {
            let key = SigningKey::generate()?;
            crate::disk::remove(&path)?;
            key.save(&path)?;
            Ok(key)
        }
    }
}
