//! Tempa's own version, and the one that each of its JSON formats carries.

use serde::{Deserialize, Serialize};

#[expect(clippy::expect_used, reason = "Cargo refuses a package with any other version")]
pub fn of_this_build() -> semver::Version {
    env!("CARGO_PKG_VERSION").parse().expect("a semantic version")
}

/// A `version` field that is written as `N` and reads nothing else.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct Version<const N: u32>;

impl<const N: u32> TryFrom<u32> for Version<N> {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        if version == N {
            Ok(Self)
        } else {
            Err(format!("it has version {version}, from another release of Tempa"))
        }
    }
}

impl<const N: u32> From<Version<N>> for u32 {
    fn from(_: Version<N>) -> Self {
        N
    }
}
