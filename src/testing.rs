//! Support for the library's own tests.

use proptest::test_runner::{Config, RngSeed};

use crate::decide::{Flags, Judge, Places, ToolCall, Verdict};
use crate::profile::Profile;

/// The same cases on every run, so a failure can always be repeated.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Decides a call in the made-up workspace `/home/dev/project`, one hour into 1970.
pub fn judge(profile: &Profile<'_>, call: &ToolCall) -> Verdict {
    let places = &Places {
        workspace: Some("/home/dev/project".into()),
        home: Some("/home/dev".into()),
        temp: None,
    };
    Judge { profile, places, protected: None, now: 3600 }.before(call, &Flags::default())
}
