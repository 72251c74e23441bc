//! One-time approvals, for harnesses whose hooks cannot ask.
//!
//! The hook denies the call and records it. A person runs `tempa approve ID` and sees it. That exact
//! call, in that folder, then passes once within ten minutes.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::report::{Report, Reports};
use super::store::{self, Lock};
use super::{ClientError, mask};
use crate::decide::{Action, ToolCall, Verdict};
use crate::digest::Digest;
use crate::machine::Machine;
use crate::version::Version;

pub const VALID_FOR: Duration = Duration::from_secs(10 * 60);
const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);
const ID_LENGTH: usize = 8;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    version: Version<1>,
    /// Covers all that the call would do, and where.
    fingerprint: Digest,
    pub tool: String,
    /// The command, whole; for another tool, its arguments.
    pub call: String,
    pub cwd: PathBuf,
    pub reason: String,
    state: State,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Waiting,
    Approved {
        at: i64,
    },
    /// A second hook that reports the same call must get the same answer.
    Used {
        at: i64,
        by: Reports,
    },
}

pub(super) enum Standing {
    Approved,
    /// `how` is what the agent should tell the developer.
    Waiting {
        id: String,
        how: String,
    },
}

impl Request {
    fn of(call: &ToolCall) -> Self {
        // Where the summary says it all, other arguments, such as a description, may change between tries.
        let text = match call.action {
            Action::Shell { .. } | Action::Read { .. } | Action::Fetch { .. } => {
                call.action.summary().into_owned()
            }
            Action::Write { .. } | Action::Mcp { .. } | Action::Other { .. } => {
                format!("{} {} {}", call.tool_name, call.action.summary(), call.parameters)
            }
        };
        let fingerprint = Digest::of_all([
            call.action.kind().as_bytes(),
            text.as_bytes(),
            call.cwd.as_os_str().as_encoded_bytes(),
        ]);
        Self {
            version: Version,
            fingerprint,
            tool: call.tool_name.clone(),
            call: text,
            cwd: call.cwd.clone(),
            reason: String::new(),
            state: State::Waiting,
        }
    }

    fn id(&self) -> String {
        self.fingerprint.short()[..ID_LENGTH].to_owned()
    }

    /// What becomes of it when the call is made now.
    fn next_state(&self, machine: &Machine, report: Option<&Report>) -> State {
        // Also false when the clock has been set back.
        let is_fresh =
            |at: i64| (0..VALID_FOR.as_secs() as i64).contains(&(machine.now.as_second() - at));
        let stored =
            find(machine, &self.id()).ok().filter(|stored| stored.fingerprint == self.fingerprint);
        match stored.map(|stored| stored.state) {
            Some(State::Approved { at }) if is_fresh(at) => {
                State::Used { at, by: Reports::first(report) }
            }
            Some(State::Used { at, mut by }) => {
                let is_same_call = is_fresh(at) && report.is_some_and(|report| by.absorb(report));
                if is_same_call { State::Used { at, by } } else { State::Waiting }
            }
            _ => State::Waiting,
        }
    }
}

/// Looks, and uses nothing up.
pub(super) fn is_approved(machine: &Machine, call: &ToolCall, report: Option<&Report>) -> bool {
    Request::of(call).next_state(machine, report) != State::Waiting
}

pub(super) fn redeem_or_request(
    machine: &Machine,
    call: &ToolCall,
    report: Option<&Report>,
    verdict: &Verdict,
) -> Standing {
    let mut request = Request { reason: mask::secrets(&verdict.reason()), ..Request::of(call) };
    let id = request.id();
    let stored = Lock::hooks(machine).map_err(ClientError::from).and_then(|_lock| {
        request.state = request.next_state(machine, report);
        store::save(&path(machine, &id), &request)
    });
    let how = match stored {
        Ok(()) if request.state != State::Waiting => return Standing::Approved,
        Ok(()) => format!(
            "Ask the developer to run `tempa approve {id}` in their own terminal, then make exactly the same call again."
        ),
        Err(error) => format!(
            "Tempa could not record it for approval ({error}), so ask the developer to do it themselves."
        ),
    };
    Standing::Waiting { id, how }
}

pub fn find(machine: &Machine, id: &str) -> Result<Request, ClientError> {
    let is_id = id.len() == ID_LENGTH && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let stored = match is_id.then(|| store::load(&path(machine, id))) {
        // Making the call again writes a damaged record anew.
        None | Some(Err(ClientError::DamagedState { .. })) => None,
        Some(loaded) => loaded?,
    };
    stored.ok_or_else(|| ClientError::UnknownApproval(id.escape_debug().to_string()))
}

/// Approves `shown` itself, so nothing recorded under its id meanwhile can take its place.
pub fn approve(machine: &Machine, id: &str, shown: Request) -> Result<(), ClientError> {
    let _lock = Lock::hooks(machine)?;
    store::save(
        &path(machine, id),
        &Request { state: State::Approved { at: machine.now.as_second() }, ..shown },
    )
}

pub(super) fn prune(machine: &Machine) {
    store::prune(&machine.tempa_home.join("approvals"), machine.now, KEPT_FOR);
}

fn path(machine: &Machine, id: &str) -> PathBuf {
    machine.tempa_home.join("approvals").join(id.to_ascii_lowercase() + ".json")
}
