//! Builtins over strings.

use regorus::Value;

use super::{Called, Stop};

/// The text of one `{...}` in a template string, from the set of its values.
pub fn interpolate([values]: &[Value; 1]) -> Called {
    let Value::Set(values) = values else { return Err(Stop::Undefined) };
    match values.first() {
        _ if values.len() > 1 => {
            Err(Stop::Failed("an expression in a template string has two values".to_owned()))
        }
        None => Ok("<undefined>".into()),
        Some(text @ Value::String(_)) => Ok(text.clone()),
        Some(other) => Ok(rego_text(other).into()),
    }
}

/// A value as OPA prints it.
fn rego_text(value: &Value) -> String {
    let join = |items: &mut dyn Iterator<Item = String>| items.collect::<Vec<_>>().join(", ");
    match value {
        Value::Array(items) => format!("[{}]", join(&mut items.iter().map(rego_text))),
        Value::Set(items) if items.is_empty() => "set()".to_owned(),
        Value::Set(items) => format!("{{{}}}", join(&mut items.iter().map(rego_text))),
        Value::Object(fields) => {
            format!(
                "{{{}}}",
                join(&mut fields.iter().map(|(key, item)| format!(
                    "{}: {}",
                    rego_text(key),
                    rego_text(item)
                )))
            )
        }
        scalar => scalar.to_string(),
    }
}
