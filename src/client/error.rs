//! What can go wrong on a developer's machine.

use std::path::PathBuf;

use super::plane::Account;
use crate::api::ApiError;
use crate::api::admin::TokenKind;
use crate::config::FolderError;
use crate::config::starter::StarterError;
use crate::disk::DiskError;
use crate::files::PlanError;
use crate::harness::RenderError;
use crate::managed::ManagedError;
use crate::profile::{KeyError, ProfileError, PublicKey};
use crate::publish::PublishError;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("Tempa has no profile on this machine")]
    NoProfile,
    #[error("this machine is not logged in to its company's control plane")]
    NotEnrolled,
    #[error("no profile of {0} has been fetched yet")]
    NotFetched(Account),
    /// From the background process, with its fix.
    #[error("{0}")]
    FetchFailed(String),
    #[error("the control plane's profile is refused: {0}")]
    WrongProfile(String),
    #[error("the control plane signs with the key {0}, which no pinned key has endorsed")]
    UnendorsedKey(PublicKey),
    #[error("no control plane is known")]
    NoEndpoint,
    #[error("this machine has no login{0}")]
    NoSuchLogin(String),
    #[error("this folder has no git remote to remember that choice by")]
    NoRemote,
    /// In the control plane's words, like `Revoked`.
    #[error("{0}")]
    LoginEnded(String),
    #[error("{0}, so it cannot enrol itself again")]
    Revoked(String),
    #[error("this needs a person's login, and no token will do")]
    NoPerson,
    #[error("there is no credential for this")]
    NoCredential(TokenKind),
    #[error("the token in {} is for the tenant {tenant}", kind.variable())]
    OtherTenantsToken { kind: TokenKind, tenant: String },
    #[error("{} is damaged: {cause}", path.display())]
    DamagedLogin { path: PathBuf, cause: String },
    #[error("{} cannot be used: {cause}", path.display())]
    BadSettings { path: PathBuf, cause: String },
    #[error("this machine's profile is set by the managed config in {0}")]
    IsManaged(String),
    #[error("the managed bundle {} cannot be used: {cause}", path.display())]
    ManagedBundle { path: PathBuf, cause: ProfileError },
    #[error("the signed profile is gone from the cache")]
    CacheMissing,
    #[error("{} is damaged: {cause}", path.display())]
    DamagedState { path: PathBuf, cause: String },
    #[error("{} is not Unicode, so it cannot be written into a settings file", .0.display())]
    NotUnicode(PathBuf),
    #[error("{harness} cannot start {binary}: {cause}")]
    UnusableBinaryPath { harness: &'static str, binary: String, cause: &'static str },
    #[error("no call is waiting for approval under the id `{0}`")]
    UnknownApproval(String),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Managed(#[from] ManagedError),
    #[error(transparent)]
    Folder(#[from] FolderError),
    #[error(transparent)]
    Starter(#[from] StarterError),
    #[error(transparent)]
    Publish(#[from] PublishError),
    #[error(transparent)]
    Profile(#[from] ProfileError),
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    Render(#[from] RenderError),
    #[error(transparent)]
    Disk(#[from] DiskError),
}

impl ClientError {
    /// The error and its fix on one line, for a harness to show.
    pub(super) fn with_fix(&self) -> String {
        match self {
            Self::FetchFailed(with_fix) => with_fix.clone(),
            _ => format!("{self}. Fix: {}.", self.remedy()),
        }
    }

    /// There is none yet, as opposed to one that was damaged.
    pub fn is_lack_of_profile(&self) -> bool {
        matches!(
            self,
            Self::NoProfile | Self::NotEnrolled | Self::NotFetched(_) | Self::FetchFailed(_)
        )
    }

    /// What to do about it, where the one who reads has no terminal open: in a harness, or in `doctor`.
    pub(super) fn remedy(&self) -> &'static str {
        match self {
            Self::NoProfile => "run `tempa login` or `tempa init` in a terminal",
            Self::NotEnrolled
            | Self::LoginEnded(_)
            | Self::Revoked(_)
            | Self::DamagedLogin { .. } => "run `tempa login` in a terminal",
            Self::Api(error) if error.code() == Some(crate::api::Code::InvalidToken) => {
                "run `tempa login` in a terminal"
            }
            Self::Managed(_) | Self::ManagedBundle { .. } => {
                "ask this machine's administrator to deploy it again"
            }
            Self::BadSettings { .. } => "mend or delete that file",
            Self::DamagedState { .. } => {
                "run `tempa init --config DIR` in a terminal, naming your config folder"
            }
            Self::Publish(PublishError::Invalid(_)) => "run `tempa sync` to see each issue",
            _ => "run `tempa sync`",
        }
    }
}
