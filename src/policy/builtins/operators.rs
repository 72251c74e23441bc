//! Arithmetic and set operators. The machine's own instructions abandon a whole rule on a type
//! error, with any entries that its loops had yet to try.

use regorus::Value;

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
    arithmetic!(operands, add)
}

pub fn minus(operands: &[Value; 2]) -> Called {
    match operands {
        [Value::Set(a), Value::Set(b)] => Ok(a.difference(b).into_value()),
        _ => arithmetic!(operands, sub),
    }
}

pub fn mul(operands: &[Value; 2]) -> Called {
    arithmetic!(operands, mul)
}

pub fn div(operands: &[Value; 2]) -> Called {
    arithmetic!(operands, divide)
}

pub fn rem(operands: &[Value; 2]) -> Called {
    arithmetic!(operands, modulo)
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
    Ok(super::collections::entries(of).iter().any(|(_, item)| *item == value).into())
}
