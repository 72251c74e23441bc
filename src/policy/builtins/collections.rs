//! Builtins over arrays, sets and objects.

use regorus::Value;

use super::{Called, Stop, list};

/// Each key with its value. Other values than collections have none.
pub fn entries(collection: &Value) -> Vec<(Value, &Value)> {
    match collection {
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, item)| (at.into(), item)).collect()
        }
        Value::Set(items) => items.iter().map(|item| (item.clone(), item)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, item)| (key.clone(), item)).collect(),
        _ => Vec::new(),
    }
}

pub fn count([value]: &[Value; 1]) -> Called {
    Ok(match value {
        Value::Array(items) => items.len().into(),
        Value::Set(items) => items.len().into(),
        Value::Object(fields) => fields.len().into(),
        Value::String(text) => text.chars().count().into(),
        _ => return Err(Stop::Undefined),
    })
}

/// Every `[path, value]` in the argument, as one array.
pub fn walk([root]: &[Value; 1]) -> Called {
    let (mut found, mut pending) = (Vec::new(), vec![(Vec::new(), root)]);
    while let Some((path, value)) = pending.pop() {
        pending.extend(
            entries(value)
                .into_iter()
                .rev()
                .map(|(key, item)| ([&path[..], &[key]].concat(), item)),
        );
        found.push(list([path.into(), value.clone()]));
    }
    Ok(found.into())
}
