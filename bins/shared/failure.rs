//! The one place that words a failure's fix and picks its exit code.

use std::fmt::Display;
use std::io::ErrorKind;
use std::process::ExitCode;

use tempa::api::admin::TokenKind;
use tempa::api::{ApiError, Code, Problem, ReleasesError};
use tempa::client::ClientError;
use tempa::client::cloud_agent::CloudError;
use tempa::config::starter::StarterError;
use tempa::config::{FolderError, Issue};
use tempa::disk::DiskError;
use tempa::files::PlanError;
use tempa::lockdown::machine::InstallError;
use tempa::lockdown::pack::PackError;
use tempa::profile::{KeyError, ProfileError};
use tempa::publish::PublishError;
use tempa::sandbox::SandboxError;

pub struct Failure {
    message: String,
    fix: String,
    issues: Vec<Issue>,
    code: u8,
}

impl Failure {
    /// The check failed, or the request was refused.
    pub fn new(message: impl Display, fix: impl Into<String>) -> Self {
        Self { message: message.to_string(), fix: fix.into(), issues: Vec::new(), code: 1 }
    }

    pub fn usage(message: impl Display, fix: impl Into<String>) -> Self {
        Self { code: 2, ..Self::new(message, fix) }
    }

    #[allow(dead_code, reason = "only `tempa` reports a failure in JSON too")]
    pub fn message(&self) -> &str {
        &self.message
    }

    pub fn report(&self) -> ExitCode {
        for issue in &self.issues {
            warn!("{issue}");
        }
        warn!("error: {}\nFix: {}", self.message, self.fix);
        self.code.into()
    }
}

pub fn exit(result: Result<ExitCode, Failure>) -> ExitCode {
    result.unwrap_or_else(|failure| failure.report())
}

// No catch-all arms below: a new error needs its own advice.

impl From<ClientError> for Failure {
    fn from(error: ClientError) -> Self {
        match error {
            ClientError::NoProfile => {
                Self::new(error, "run `tempa login --endpoint URL`, or `tempa init`")
            }
            ClientError::NotEnrolled | ClientError::DamagedLogin { .. } => {
                Self::new(error, "run `tempa login`")
            }
            ClientError::NotFetched(_) | ClientError::FetchFailed(_) => {
                Self::new(error, "run `tempa sync`")
            }
            ClientError::WrongProfile(_) => {
                Self::new(error, "run `tempa sync`; if this stays, tell your administrator")
            }
            ClientError::UnendorsedKey(_) => Self::new(
                error,
                "confirm the key with your administrator, then run `tempa login`; on a managed machine they must pin it",
            ),
            ClientError::NoEndpoint => {
                Self::usage(error, "name your company's with `--endpoint URL`")
            }
            ClientError::NoSuchLogin(_) => {
                Self::new(error, "run `tempa login` with the same `--endpoint` and `--tenant`")
            }
            ClientError::NoRemote => Self::usage(
                error,
                "run this in a repo with a remote, or use `tempa login --default`",
            ),
            ClientError::LoginEnded(_) | ClientError::NoPerson => {
                Self { code: 3, ..Self::new(error, "run `tempa login`") }
            }
            ClientError::Revoked(_) => Self {
                code: 3,
                ..Self::new(error, "have a person run `tempa login`, without TEMPA_ENROL_TOKEN")
            },
            ClientError::NoCredential(kind) => {
                let login = if matches!(kind, TokenKind::Operator | TokenKind::Audit) {
                    ""
                } else {
                    ", or run `tempa login`"
                };
                Self { code: 3, ..Self::new(error, format!("set {}{login}", kind.variable())) }
            }
            ClientError::OtherTenantsToken { .. } => {
                Self { code: 3, ..Self::new(error, "use the right tenant's token") }
            }
            ClientError::BadSettings { .. } => Self::new(error, "mend or delete that file"),
            ClientError::Api(error) => error.into(),
            ClientError::IsManaged(_) => {
                Self::new(error, "run `tempa sync` to use it; only an administrator can change it")
            }
            ClientError::Managed(_) | ClientError::ManagedBundle { .. } => {
                Self::new(error, "ask this machine's administrator to deploy it again")
            }
            ClientError::CacheMissing => Self::new(error, "run `tempa sync`"),
            ClientError::DamagedState { .. } => Self::new(
                error,
                "run `tempa init --config DIR`, naming your config folder (the starter is ~/.tempa/local)",
            ),
            ClientError::NotUnicode(_) => Self::new(error, "move or rename it"),
            ClientError::UnusableBinaryPath { .. } => {
                Self::new(error, "install tempa under a path with only letters, digits and dashes")
            }
            ClientError::UnknownApproval(_) => Self::new(
                error,
                "have the agent make the call again, and use the id that it reports",
            ),
            ClientError::Render(_) => Self::new(error, "report this as a bug in Tempa"),
            ClientError::Folder(error) => error.into(),
            ClientError::Starter(error) => error.into(),
            ClientError::Publish(error) => error.into(),
            ClientError::Profile(error) => error.into(),
            ClientError::Key(error) => error.into(),
            ClientError::Plan(error) => error.into(),
            ClientError::Disk(error) => error.into(),
        }
    }
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        let fix = match error {
            ApiError::Unreachable { .. } => "check the address, your network and your proxy",
            ApiError::Untrusted { .. } => {
                "check the address, and add your company's authority to the system's trust store or to the managed `ca_file`"
            }
            ApiError::Unexpected { .. } => "check the address, and any proxy in front of it",
            ApiError::Settings(_) => return Self::new(error, "mend `ca_file` or `proxy`"),
            ApiError::Refused(problem) => return problem.into(),
        };
        Self { code: 3, ..Self::new(error, fix) }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        let (code, fix) = match problem.error {
            Code::AuthorizationPending | Code::SlowDown | Code::ExpiredToken => {
                (1, "run `tempa login` again, and approve it in the browser")
            }
            Code::AccessDenied => (1, "ask an owner of the tenant for an invitation, or try again"),
            Code::InvalidGrant | Code::DeviceRevoked => (3, "run `tempa login`"),
            Code::InvalidToken => (3, "check the token and the endpoint, or have a new token made"),
            Code::InsufficientScope => (3, "use a credential that may do this"),
            Code::UnsupportedGrantType
            | Code::UnsupportedMediaType
            | Code::InvalidRequest
            | Code::NotFound
            | Code::Conflict => (1, "check what you asked for; nothing was changed"),
            Code::NoConfig => (1, "have an owner run `tempa-admin config push`"),
            Code::InvalidConfig => (1, "follow the advice above, then run this again"),
            Code::TooLarge => (1, "send less"),
            Code::RateLimited | Code::TemporarilyUnavailable => (3, "try again in a moment"),
            Code::ServerError => (3, "have its operator look at the server's log"),
        };
        Self { code, issues: problem.issues, ..Self::new(problem.error_description, fix) }
    }
}

impl From<CloudError> for Failure {
    fn from(error: CloudError) -> Self {
        let (code, fix) = match error {
            CloudError::NotARepo(_) => {
                (1, "run this in a clone of the repo, or name one with `--repo`")
            }
            CloudError::NoRemote | CloudError::NotOnGitHub(_) => (
                1,
                "point `origin` at the repo on GitHub by its real host name; GitHub Enterprise Server has no cloud agent",
            ),
            CloudError::UnusableBinary { .. } => {
                (1, "name the tempa binary for Linux on x86-64 with `--cli PATH`")
            }
            CloudError::TooLarge(_) => {
                (1, "name a release build with `--cli PATH`, and keep large files out of skills")
            }
            CloudError::NoGuardrails(_) => {
                (1, "switch on a bundle under `policies` for this repo's node")
            }
            CloudError::BadBranchName(_) => (2, "choose a name that `git branch` accepts"),
            CloudError::NotASideBranch(_) => (2, "name another branch with `--branch`"),
            CloudError::NoBase(_) => (1, "name a branch that is on GitHub with `--base`"),
            CloudError::CheckedOut(_) => {
                (1, "switch to another branch, or name one with `--branch`")
            }
            CloudError::Diverged(_) => {
                (1, "merge the two, delete the local one, or name another with `--branch`")
            }
            CloudError::Unreachable(_) => {
                (3, "make `git fetch` work in this repo, or commit offline with `--no-push`")
            }
            CloudError::NotPushed(_) => {
                (1, "check that you may push that branch, then run this again")
            }
            CloudError::Git(_) => (1, "put right what git reports, then run this again"),
            CloudError::Client(error) => return error.into(),
        };
        Self { code, ..Self::new(error, fix) }
    }
}

impl From<PackError> for Failure {
    fn from(error: PackError) -> Self {
        match error {
            PackError::BadProgram { example, .. } => Self::usage(
                error,
                format!("give one such as {example}, with no quotes or variables in it"),
            ),
            PackError::RefusedProgram(_) => Self::usage(
                error,
                "install tempa under a path with only letters, digits and dashes, or make the other harnesses' packs one by one",
            ),
            PackError::IdleFlag { ref offered_by, .. } => {
                Self::usage(&error, format!("leave it out; it is for {}", offered_by.join(", ")))
            }
            PackError::KeptHooks { .. } => {
                Self::new(error, "give a JSON hook file that the harness itself accepts")
            }
            PackError::Certificates { .. } => {
                Self::new(error, "name a file with only `BEGIN CERTIFICATE` blocks")
            }
            PackError::LiveFolder { .. } => Self::new(
                error,
                "choose another `--out`, review the files there, then deploy them; nothing was written",
            ),
            PackError::NotAFolder(_) | PackError::ForeignFile { .. } => {
                Self::new(error, "choose a new or empty folder; nothing was written")
            }
            PackError::Encoding(_) | PackError::Render(_) => {
                Self::new(error, "report this as a bug in Tempa")
            }
            PackError::Publish(error) => error.into(),
            PackError::Key(error) => error.into(),
            PackError::Disk(error) => error.into(),
        }
    }
}

impl From<FolderError> for Failure {
    fn from(error: FolderError) -> Self {
        match error {
            FolderError::NotAConfigFolder(_) => Self::usage(
                error,
                "name the folder that holds tenant.yaml, or start one with `tempa-admin config init DIR`",
            ),
            FolderError::TooManyFiles | FolderError::TooLarge => Self::new(
                error,
                "move build output and large files out of its skills and other folders",
            ),
            FolderError::NotAPack(_) => Self::usage(
                error,
                "name the folder that holds pack.yaml, or start one with `tempa-admin library init DIR`",
            ),
            FolderError::NoMarker(_) => Self::usage(error, "pack the folder itself"),
            FolderError::BadArchive(_) => {
                Self::new(error, "pack the folder again, with plain files only")
            }
            FolderError::Disk(error) => error.into(),
        }
    }
}

impl From<InstallError> for Failure {
    fn from(error: InstallError) -> Self {
        let fix = match error {
            InstallError::UnknownPart(_) | InstallError::Deployment(_) => {
                "run the pack's own script, with the version of tempa that the pack was made with"
            }
            InstallError::DamagedRecord { .. } => "run the pack's install script again",
            InstallError::InTheWay { .. } => {
                "mend that file, or make a pack that agrees with it; nothing was written"
            }
            InstallError::Stuck { .. } => "mend that file, then run this again",
            InstallError::Exposed(_) => {
                "check its content, then let everyone read it and only root write it; nothing was written"
            }
            InstallError::TokenWithoutEndpoint => "leave the token out; nothing was written",
            InstallError::Plan(PlanError::Manifest { .. }) => {
                "delete that file, then run the pack's install script again"
            }
            InstallError::Plan(error) => return error.into(),
            InstallError::Disk(error) => return error.into(),
        };
        Self::new(error, fix)
    }
}

impl From<StarterError> for Failure {
    fn from(error: StarterError) -> Self {
        match error {
            StarterError::BadTenant { ref fix, .. } => Self::usage(&error, fix),
            StarterError::InTheWay(_) => {
                Self::new(error, "choose a new or empty folder; nothing was written")
            }
            StarterError::Disk(error) => error.into(),
        }
    }
}

impl From<PublishError> for Failure {
    fn from(error: PublishError) -> Self {
        match error {
            PublishError::Invalid(ref issues) | PublishError::InvalidPack(ref issues) => Self {
                issues: issues.clone(),
                ..Self::new(&error, "follow the advice above, then run this again")
            },
            PublishError::Profile(error) => error.into(),
            PublishError::Key(error) => error.into(),
        }
    }
}

impl From<ProfileError> for Failure {
    fn from(error: ProfileError) -> Self {
        match error {
            ProfileError::Damaged(_)
            | ProfileError::UnknownFormat(_)
            | ProfileError::UnpinnedKey(_)
            | ProfileError::Policy(_) => Self::new(error, "run `tempa sync` to build it again"),
            ProfileError::Unwritable(_) => Self::new(error, "make the config smaller"),
            ProfileError::Disk(error) => error.into(),
        }
    }
}

impl From<KeyError> for Failure {
    fn from(error: KeyError) -> Self {
        match error {
            KeyError::NotAKey(_) => {
                Self::new(error, "name the file that `tempa-admin keys generate` wrote")
            }
            KeyError::Exists(_) => Self::new(
                error,
                "choose another file: replacing a key would make everything that it signed unusable",
            ),
            KeyError::Generation(_) => {
                Self::new(error, "check that this system offers random numbers")
            }
            KeyError::Disk(error) => error.into(),
        }
    }
}

impl From<PlanError> for Failure {
    fn from(error: PlanError) -> Self {
        match error {
            PlanError::Manifest { .. } => Self::new(
                error,
                "delete that file; the next sync recognises the files that are still as Tempa wrote them",
            ),
            PlanError::Git(_) => {
                Self::new(error, "make `git status` work in that repo; nothing was changed")
            }
            PlanError::Disk(error) => error.into(),
        }
    }
}

impl From<SandboxError> for Failure {
    fn from(error: SandboxError) -> Self {
        match error {
            SandboxError::Unsupported(ref why) => {
                Self { code: 7, ..Self::new(&error, why.remedy()) }
            }
            SandboxError::NoWorkspace(_) => Self::usage(error, "run this in a project's folder"),
            // As a shell has them.
            SandboxError::Start { ref source, .. } => Self {
                code: if source.kind() == ErrorKind::NotFound { 127 } else { 126 },
                ..Self::new(error, "name a program; for shell text, use `-- sh -c 'TEXT'`")
            },
            SandboxError::Watch(_) => {
                Self::new(error, "look over .git/hooks and .git/config before you next run git")
            }
            SandboxError::Disk(error) => error.into(),
        }
    }
}

impl From<DiskError> for Failure {
    fn from(error: DiskError) -> Self {
        let fix = match error.source.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                "free some disk space, then run this again"
            }
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
                "check who may use that path, then run this again"
            }
            _ => "check that path, then run this again",
        };
        Self::new(error, fix)
    }
}

impl From<ReleasesError> for Failure {
    fn from(error: ReleasesError) -> Self {
        Self {
            code: 3,
            ..Self::new(error, "check the network, or give another place with `--from`")
        }
    }
}
