//! Session flags: what a bundle's rules remember from one call to the next.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::policy::{Expiry, Flag};

/// By bundle, then by name. A bundle sees only its own.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Flags(BTreeMap<String, BTreeMap<String, Stored>>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Stored {
    value: serde_json::Value,
    /// In Unix seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    until: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    calls_left: Option<u64>,
}

impl Stored {
    fn holds(&self, now: i64) -> bool {
        self.until.is_none_or(|until| now < until) && self.calls_left != Some(0)
    }
}

impl Flags {
    /// The bundle's `input.session_flags`.
    pub(super) fn of(&self, bundle: &str, now: i64) -> serde_json::Map<String, serde_json::Value> {
        let flags = self.0.get(bundle).into_iter().flatten().filter(|(_, flag)| flag.holds(now));
        flags.map(|(name, flag)| (name.clone(), flag.value.clone())).collect()
    }

    /// The flags once `calls` more calls have been made and `set` has been set, if that changes them.
    pub(super) fn after(&self, calls: u64, set: Vec<(&str, Flag)>, now: i64) -> Option<Self> {
        let mut next = self.clone();
        for flag in next.0.values_mut().flat_map(BTreeMap::values_mut) {
            flag.calls_left = flag.calls_left.map(|left| left.saturating_sub(calls));
        }
        for (bundle, flag) in set {
            let (until, calls_left) = match flag.expiry {
                Some(Expiry::Seconds(seconds)) => {
                    (Some(now.saturating_add_unsigned(seconds)), None)
                }
                Some(Expiry::Invocations(count)) => (None, Some(count)),
                None => (None, None),
            };
            next.0
                .entry(bundle.to_owned())
                .or_default()
                .insert(flag.name, Stored { value: flag.value, until, calls_left });
        }
        next.0.retain(|_, flags| {
            flags.retain(|_, flag| flag.holds(now));
            !flags.is_empty()
        });
        (next != *self).then_some(next)
    }
}
