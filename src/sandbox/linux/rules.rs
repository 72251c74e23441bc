//! What is asked of the kernel.

use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Errno, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

use super::sockets::NoStreams;
use crate::sandbox::Unsupported;

/// The first version that stops `truncate`. Version 1 also refuses every move between folders.
const FOR_WRITES: ABI = ABI::V3;
const FOR_TCP: ABI = ABI::V4;
const FOR_SCOPES: ABI = ABI::V6;

const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];
/// Scripts open these again by name, and the caller may have pointed them at any file.
const OUTPUTS: [&str; 2] = ["/dev/stdout", "/dev/stderr"];

pub fn support(network: bool) -> Result<(), Unsupported> {
    required(network).map(drop)
}

fn required(network: bool) -> Result<Ruleset, Unsupported> {
    let writes = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V1))
        .map_err(|_| Unsupported::NoLandlock)?
        .handle_access(AccessFs::from_write(FOR_WRITES))
        .map_err(|_| Unsupported::Writes)?;
    match network {
        true => Ok(writes),
        false => writes.handle_access(AccessNet::from_all(FOR_TCP)).map_err(|_| Unsupported::Tcp),
    }
}

pub struct Rules {
    landlock: RulesetCreated,
    sockets: Option<NoStreams>,
}

impl Rules {
    pub fn new(writable: &[PathBuf], network: bool) -> Result<Self, Unsupported> {
        let landlock = Self::allowing(required(network)?, writable).map_err(refused)?;
        Ok(Self {
            landlock,
            sockets: (!network).then(NoStreams::new).transpose().map_err(refused)?,
        })
    }

    fn allowing(required: Ruleset, writable: &[PathBuf]) -> Result<RulesetCreated, RulesetError> {
        // Root could write to any disk through a device file of its own making.
        let writes = AccessFs::from_write(FOR_WRITES) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
        let outputs = OUTPUTS.into_iter().filter(|output| Path::new(output).is_file());
        let streams = DEVICES.into_iter().chain(outputs);
        required
            .set_compatibility(CompatLevel::BestEffort)
            .scope(Scope::from_all(FOR_SCOPES))?
            .create()?
            .set_compatibility(CompatLevel::HardRequirement)
            .add_rules(path_beneath_rules(writable, writes))?
            .add_rules(path_beneath_rules(streams, AccessFs::WriteFile | AccessFs::Truncate))
    }

    /// Binds this thread and all that it starts, for good. It allocates nothing, so it can follow a fork.
    pub fn enforce(self) -> io::Result<()> {
        let failed = |cause| io::Error::from_raw_os_error(*Errno::from(cause));
        self.landlock.restrict_self().map_err(failed)?;
        self.sockets.as_ref().map_or(Ok(()), NoStreams::enforce)
    }
}

fn refused(cause: impl std::error::Error + Send + Sync + 'static) -> Unsupported {
    Unsupported::Refused(io::Error::other(cause))
}
