//! Arithmetic and set operators. The machine's own instructions abandon a whole rule on a type
//! error, with any entries that its loops had yet to try.

use std::cmp::Ordering;

use regorus::Value;

use super::collections::entries;
use super::{Called, Stop};

/// Applies a method of regorus's numbers, whose type is not public.
macro_rules! arithmetic {
    ($operands:expr, $method:ident) => {
        match $operands {
            [Value::Number(a), Value::Number(b)] => {
                a.clone().$method(b).map(Value::from).map_err(|_| Stop::Undefined)
            }
            _ => Err(Stop::Undefined),
        }
    };
}

pub fn plus(operands: &[Value; 2]) -> Called {
    arithmetic!(operands, add).map(as_decimal)
}

pub fn minus(operands: &[Value; 2]) -> Called {
    match operands {
        [Value::Set(a), Value::Set(b)] => Ok(a.difference(b).into_value()),
        _ => arithmetic!(operands, sub).map(as_decimal),
    }
}

pub fn mul(operands: &[Value; 2]) -> Called {
    arithmetic!(operands, mul).map(as_decimal)
}

pub fn div(operands: &[Value; 2]) -> Called {
    arithmetic!(operands, divide)
}

pub fn rem(operands: &[Value; 2]) -> Called {
    arithmetic!(operands, modulo)
}

/// OPA computes with more bits than a float has, so that `0.1 + 0.2 == 0.3`.
fn as_decimal(value: Value) -> Value {
    match &value {
        Value::Number(number) if !number.is_integer() => number
            .as_f64()
            .and_then(|float| format!("{float:.14e}").parse::<f64>().ok())
            .map_or(value, Value::from),
        _ => value,
    }
}

/// OPA sorts objects before sets, and regorus after.
pub fn compare(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::Object(_), Value::Set(_)) | (Value::Set(_), Value::Object(_)) => b.cmp(a),
        (Value::Array(_), Value::Array(_))
        | (Value::Set(_), Value::Set(_))
        | (Value::Object(_), Value::Object(_)) => {
            let (a, b) = (entries(a), entries(b));
            let pairs =
                a.iter().zip(&b).map(|(a, b)| compare(&a.0, &b.0).then_with(|| compare(a.1, b.1)));
            pairs
                .chain([a.len().cmp(&b.len())])
                .find(|order| order.is_ne())
                .unwrap_or(Ordering::Equal)
        }
        _ => a.cmp(b),
    }
}

pub fn and(operands: &[Value; 2]) -> Called {
    let [Value::Set(a), Value::Set(b)] = operands else { return Err(Stop::Undefined) };
    Ok(a.intersection(b).into_value())
}

pub fn or(operands: &[Value; 2]) -> Called {
    let [Value::Set(a), Value::Set(b)] = operands else { return Err(Stop::Undefined) };
    Ok(a.union(b).into_value())
}

pub fn member([value, of]: &[Value; 2]) -> Called {
    Ok(entries(of).iter().any(|(_, item)| *item == value).into())
}
