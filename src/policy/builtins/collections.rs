//! Builtins over arrays, sets and objects.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use regorus::Value;

use super::{Called, Stop, array, integer, list, string, theirs};

pub const MAX_ITEMS_LOG2: u8 = 20;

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

/// Flattens one level.
pub fn flatten([items]: &[Value; 1]) -> Called {
    Ok(list(
        array(items)?
            .iter()
            .flat_map(|item| array(item).unwrap_or(std::slice::from_ref(item)))
            .cloned(),
    ))
}

pub fn slice([items, start, end]: &[Value; 3]) -> Called {
    let items = array(items)?;
    let within = |at| integer(at).map(|at| usize::try_from(at).unwrap_or(0).min(items.len()));
    Ok(items.get(within(start)?..within(end)?).unwrap_or_default().to_vec().into())
}

/// A key that is an array is a path.
pub fn get([object, key, default]: &[Value; 3]) -> Called {
    let Value::Object(_) = object else { return Err(Stop::Undefined) };
    let found = array(key)
        .unwrap_or(std::slice::from_ref(key))
        .iter()
        .fold(object, |value, key| &value[key]);
    Ok(if *found == Value::Undefined { default } else { found }.clone())
}

pub fn subset([whole, part]: &[Value; 2]) -> Called {
    fn contains(whole: &Value, part: &Value) -> Option<bool> {
        Some(match (whole, part) {
            (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(key, item)| {
                let is_same_kind = discriminant(&whole[key]) == discriminant(item);
                whole[key] == *item || (is_same_kind && contains(&whole[key], item) == Some(true))
            }),
            (Value::Set(whole), Value::Set(part)) => part.is_subset(whole),
            (Value::Array(whole), Value::Array(part)) => {
                part.is_empty()
                    || whole.as_slice().windows(part.len()).any(|run| run == part.as_slice())
            }
            (Value::Array(whole), Value::Set(part)) => {
                !whole.is_empty() && part.iter().all(|item| whole.contains(item))
            }
            _ => return None,
        })
    }
    contains(whole, part).map(Value::from).ok_or(Stop::Undefined)
}

/// `json.filter` keeps what the paths lead to, and `json.remove` keeps the rest.
pub fn by_paths(keep: bool, [document, paths]: &[Value; 2]) -> Called {
    fn prune(keep: bool, value: &Value, paths: &[&[Value]]) -> Value {
        let kept = entries(value).into_iter().filter_map(|(key, item)| {
            let is_key = |step: &Value| match value {
                Value::Array(_) => string(step).is_ok_and(|step| step == key.to_string()),
                _ => *step == key,
            };
            let below: Vec<_> = paths
                .iter()
                .filter_map(|path| path.split_first())
                .filter(|(step, _)| is_key(step))
                .map(|(_, rest)| rest)
                .collect();
            match (below.is_empty(), below.iter().any(|rest| rest.is_empty())) {
                (true, _) => (!keep).then(|| (key, item.clone())),
                (_, true) => keep.then(|| (key, item.clone())),
                _ => Some((key, prune(keep, item, &below))),
            }
        });
        match value {
            Value::Array(_) => list(kept.map(|(_, item)| item)),
            Value::Set(_) => kept.map(|(_, item)| item).collect::<BTreeSet<_>>().into(),
            Value::Object(_) => kept.collect::<BTreeMap<_, _>>().into(),
            scalar => scalar.clone(),
        }
    }
    let (Value::Object(_), Value::Array(_) | Value::Set(_)) = (document, paths) else {
        return Err(Stop::Undefined);
    };
    let steps = |path: &Value| match path {
        Value::String(path) if path.is_empty() => Ok(Vec::new()),
        Value::String(path) => Ok(path
            .trim_start_matches('/')
            .split('/')
            .map(|step| step.replace("~1", "/").replace("~0", "~").into())
            .collect()),
        _ => array(path).map(<[Value]>::to_vec),
    };
    let paths =
        entries(paths).into_iter().map(|(_, path)| steps(path)).collect::<Called<Vec<_>>>()?;
    Ok(prune(keep, document, &paths.iter().map(Vec::as_slice).collect::<Vec<_>>()))
}

/// The instruction budget cannot stop one builtin, so those that make a collection from a few
/// bytes have a limit of their own.
pub fn range<const ARITY: usize>(builtin: &str, arguments: &[Value; ARITY]) -> Called {
    let number = |at: usize| {
        arguments.get(at).map_or(Ok(1.0), |value| value.as_f64().map_err(|_| Stop::Undefined))
    };
    let step = number(2)?;
    if step >= 1.0 && (number(1)? - number(0)?).abs() / step > f64::from(1 << MAX_ITEMS_LOG2) {
        return Err(too_many(builtin));
    }
    theirs(builtin, arguments)
}

pub fn too_many(builtin: &str) -> Stop {
    Stop::Failed(format!("`{builtin}` would make more than {} items", 1 << MAX_ITEMS_LOG2))
}
