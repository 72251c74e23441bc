//! Reads what a program's rules yield as decisions and guidance.

use std::collections::BTreeSet;

use regorus::Value;

use super::EvalError;
use crate::config::Decision;

/// Both lists are in the order of the rules in their files.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Outcome {
    pub decisions: Vec<Fired>,
    pub guidance: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fired {
    /// None if the rule only sets flags.
    pub action: Option<Decision>,
    pub reason: Option<String>,
    pub id: Option<String>,
    /// `bundle/file.rego:line`.
    pub location: String,
    pub flags: Vec<Flag>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Flag {
    pub name: String,
    pub value: serde_json::Value,
    pub expiry: Option<Expiry>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expiry {
    Seconds(u64),
    Invocations(u64),
}

const GUIDANCE_MARK: char = '?';

/// What a program puts before each result of the rule at `location`.
pub(super) fn tag(location: &str, is_decision: bool) -> Value {
    if is_decision { location.into() } else { format!("{GUIDANCE_MARK}{location}").into() }
}

impl Outcome {
    pub(super) fn read(results: &Value) -> Result<Self, EvalError> {
        let Value::Array(results) = results else {
            return Err(EvalError::unreadable("it gave no list of results"));
        };
        let (mut outcome, mut seen) = (Self::default(), BTreeSet::new());
        // A rule that loops may yield one result many times.
        for pair in
            results.as_slice().chunks(2).filter(|pair| results.len() == 2 || seen.insert(*pair))
        {
            let [Value::String(tag), result] = pair else {
                return Err(EvalError::unreadable("a result names no rule"));
            };
            let location = tag.trim_start_matches(GUIDANCE_MARK);
            let added = outcome.add(result, location, location.len() == tag.len());
            added.map_err(|cause| EvalError::Malformed { location: location.to_owned(), cause })?;
        }
        Ok(outcome)
    }

    /// Fails with what is wrong with the result.
    pub(super) fn add(
        &mut self,
        result: &Value,
        location: &str,
        is_decision: bool,
    ) -> Result<(), String> {
        if !matches!(result, Value::Object(_)) {
            return Err(format!("{result} is not an object"));
        }
        let flags = match field(result, "flags") {
            None => Vec::new(),
            Some(Value::Array(flags)) => flags.iter().map(flag).collect::<Result<_, _>>()?,
            Some(Value::Set(flags)) => flags.iter().map(flag).collect::<Result<_, _>>()?,
            Some(other) => return Err(format!("`flags` is {other}, not a list")),
        };
        let mut fired =
            Fired { action: None, reason: None, id: None, location: location.to_owned(), flags };
        if is_decision {
            fired.action = text(result, "action")?.map(action).transpose()?;
            fired.reason = text(result, "reason")?.map(str::to_owned);
            fired.id = text(result, "id")?.map(str::to_owned);
            // A reason with no action is most likely a deny whose `action` is misspelt.
            if fired.action.is_none()
                && (field(result, "flags").is_none() || fired.reason.is_some())
            {
                return Err("it has no `action`".to_owned());
            }
        } else {
            self.guidance.push(text(result, "content")?.ok_or("it has no `content`")?.to_owned());
        }
        if fired.action.is_some() || !fired.flags.is_empty() {
            self.decisions.push(fired);
        }
        Ok(())
    }
}

/// Null counts as absent. Searching spares allocating a key, and results have few fields.
fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    entry(object, name).filter(|value| !matches!(value, Value::Null))
}

fn entry<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    let Value::Object(fields) = object else { return None };
    fields
        .iter()
        .find(|(key, _)| matches!(key, Value::String(key) if **key == *name))
        .map(|(_, value)| value)
}

fn text<'a>(object: &'a Value, name: &str) -> Result<Option<&'a str>, String> {
    match field(object, name) {
        None => Ok(None),
        Some(Value::String(text)) => Ok(Some(text)),
        Some(other) => Err(format!("`{name}` is {other}, not a string")),
    }
}

fn action(word: &str) -> Result<Decision, String> {
    let actions = [("allow", Decision::Allow), ("ask", Decision::Ask), ("deny", Decision::Deny)];
    let found = actions.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
    found
        .map(|(_, action)| action)
        .ok_or_else(|| format!("the action `{word}` is not allow, ask or deny"))
}

fn flag(flag: &Value) -> Result<Flag, String> {
    let name = text(flag, "name")?.ok_or("a flag has no `name`")?.to_owned();
    let value = entry(flag, "value")
        .map_or(Ok(true.into()), serde_json::to_value)
        .map_err(|error| error.to_string())?;
    let count = field(flag, "expires_after").map(|count| {
        count
            .as_u64()
            .map_err(|_| format!("`expires_after` is {count}, not a whole number of 0 or more"))
    });
    let expiry = match (count.transpose()?, text(flag, "expires_unit")?) {
        (Some(count), Some("seconds")) | (Some(count @ 0), None) => Some(Expiry::Seconds(count)),
        (Some(count), Some("invocations")) => Some(Expiry::Invocations(count)),
        (None, Some("seconds" | "invocations")) | (_, None) => None,
        (_, Some(unit)) => {
            return Err(format!("`expires_unit` is `{unit}`, not seconds or invocations"));
        }
    };
    Ok(Flag { name, value, expiry })
}
