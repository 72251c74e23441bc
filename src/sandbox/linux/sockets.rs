//! Refuses to make an internet stream socket at all.
//!
//! Landlock only watches `bind` and `connect` on plain TCP. It misses Multipath TCP, on which Go
//! listens by default, TCP Fast Open, and `listen` on a socket that was never bound.

use std::io;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

/// The bits above are flags such as `SOCK_CLOEXEC`.
const TYPE_BITS: u64 = 0xf;

pub struct NoStreams(BpfProgram);

impl NoStreams {
    pub fn new() -> Result<Self, BackendError> {
        let argument = |index, comparison, value: libc::c_int| {
            SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value as u64)
        };
        let streams_of = |family| {
            SeccompRule::new(vec![
                argument(0, SeccompCmpOp::Eq, family)?,
                argument(1, SeccompCmpOp::MaskedEq(TYPE_BITS), libc::SOCK_STREAM)?,
            ])
        };
        let rules = vec![streams_of(libc::AF_INET)?, streams_of(libc::AF_INET6)?];
        let mut program = BpfProgram::try_from(SeccompFilter::new(
            [(libc::SYS_socket, rules)].into(),
            SeccompAction::Allow,
            SeccompAction::Errno(libc::EACCES.cast_unsigned()),
            std::env::consts::ARCH.try_into()?,
        )?)?;
        // The filter would kill a 32-bit program, which a build may need. Landlock still binds that.
        let kills = program.iter_mut().filter(|step| step.k == libc::SECCOMP_RET_KILL_PROCESS);
        kills.for_each(|step| step.k = libc::SECCOMP_RET_ALLOW);
        Ok(Self(program))
    }

    /// It allocates nothing, so it can follow a fork.
    pub fn enforce(&self) -> io::Result<()> {
        seccompiler::apply_filter(&self.0).map_err(|_| io::Error::last_os_error())
    }
}
