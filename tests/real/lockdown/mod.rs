//! Lock-down packs, installed by their own scripts and obeyed by the real harnesses.

mod enforcement;
mod enrolment;
mod pack;
mod scripts;
mod servers;
mod session;
mod switches;
mod system;
mod telemetry;

pub use pack::rule_against;
pub use session::obeys;
