//! Builds the values of rules from their results, and fails where OPA finds a conflict.

use std::collections::{BTreeMap, BTreeSet};

use regorus::Value;

use super::{Called, Stop, array, list, string};

/// The one value of a rule or function.
pub fn single([values, name]: &[Value; 2]) -> Called {
    let (first, rest) = array(values)?.split_first().ok_or(Stop::Undefined)?;
    match rest.iter().find(|other| *other != first) {
        None => Ok(first.clone()),
        Some(other) => {
            Err(Stop::Failed(format!("{} has two values, {first} and {other}", string(name)?)))
        }
    }
}

/// An object from entries of the form `[keys..., value, is a member of a set]`.
pub fn object([entries, name]: &[Value; 2]) -> Called {
    let entries = array(entries)?.iter().map(array).collect::<Called<Vec<_>>>()?;
    branch(&entries).ok_or(Stop::Failed(format!("{} has two values for one key", string(name)?)))
}

fn branch(entries: &[&[Value]]) -> Option<Value> {
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for entry in entries {
        let (key, rest) = entry.split_first().filter(|_| entry.len() > 2)?;
        by_key.entry(key).or_default().push(rest);
    }
    let fields = by_key.into_iter().map(|(key, entries)| Some((key.clone(), node(&entries)?)));
    fields.collect::<Option<BTreeMap<_, _>>>().map(Value::from)
}

fn node(entries: &[&[Value]]) -> Option<Value> {
    match entries.first()? {
        [_, Value::Bool(true)] => {
            let members = entries
                .iter()
                .map(|entry| matches!(entry, [_, Value::Bool(true)]).then(|| entry[0].clone()));
            members.collect::<Option<BTreeSet<_>>>().map(Value::from)
        }
        first @ [value, _] => entries.iter().all(|entry| entry == first).then(|| value.clone()),
        _ => branch(entries),
    }
}

/// The results in a `decisions` or `guidances` that is written as one value.
pub fn results([value, name]: &[Value; 2]) -> Called {
    match value {
        Value::Array(_) | Value::Set(_) => Ok(value.clone()),
        Value::Object(results) => Ok(list(results.keys().cloned())),
        _ => Err(Stop::Failed(format!("{} is {value}, not a set of results", string(name)?))),
    }
}

/// `whole` with `part` at `path`, for `with`. Null stands for a whole that is undefined.
pub fn replace([whole, path, part]: &[Value; 3]) -> Called {
    fn put(whole: &Value, path: &[Value], part: &Value) -> Value {
        let Some((key, rest)) = path.split_first() else { return part.clone() };
        let mut fields = whole.as_object().cloned().unwrap_or_default();
        fields.insert(key.clone(), put(&whole[key], rest, part));
        fields.into_value()
    }
    Ok(put(whole, array(path)?, part))
}
