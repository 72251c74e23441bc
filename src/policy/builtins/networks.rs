//! The `net.cidr_` builtins.

use std::net::{IpAddr, Ipv6Addr};

use regorus::Value;

use super::collections::{MAX_ITEMS_LOG2, too_many};
use super::{Called, Stop, string, theirs};

/// Go takes `::ffff:10.0.0.1` for `10.0.0.1`, so that spelling cannot slip past a range.
pub fn contains([range, inner]: &[Value; 2]) -> Called {
    let as_ipv4 = |text: &str| {
        let (address, prefix) = text.split_once('/').unwrap_or((text, "128"));
        let address = address.parse::<Ipv6Addr>().ok()?.to_ipv4_mapped()?;
        Some(Value::from(format!("{address}/{}", prefix.parse::<u8>().ok()?.checked_sub(96)?)))
    };
    let range = Some(string(range)?)
        .filter(|text| text.contains('/'))
        .and_then(as_ipv4)
        .unwrap_or(range.clone());
    theirs("net.cidr_contains", &[range, as_ipv4(string(inner)?).unwrap_or(inner.clone())])
}

pub fn expand(arguments: &[Value; 1]) -> Called {
    let (address, prefix) = string(&arguments[0])?.split_once('/').ok_or(Stop::Undefined)?;
    let bits =
        if address.parse::<IpAddr>().map_err(|_| Stop::Undefined)?.is_ipv4() { 32 } else { 128 };
    if prefix.parse::<u8>().is_ok_and(|prefix| prefix < bits - MAX_ITEMS_LOG2) {
        return Err(too_many("net.cidr_expand"));
    }
    theirs("net.cidr_expand", arguments)
}
