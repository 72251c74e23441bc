//! `sprintf` and template strings.
//!
//! regorus's `sprintf` is undefined when the arguments do not fit the format, which would drop a
//! deny over a slip in its reason. Go's writes the slip into the text, and so does this one.

use std::borrow::Cow;
use std::fmt::Write;

use regorus::Value;

use super::{Called, Stop, array, list, string, theirs};

pub fn sprintf([format, arguments]: &[Value; 2]) -> Called {
    let (mut rest, arguments) = (string(format)?, array(arguments)?);
    let (mut out, mut next, mut is_reordered) = (String::with_capacity(rest.len() + 32), 0, false);
    while let Some((before, directive)) = rest.split_once('%') {
        out.push_str(before);
        let (mut options, after) = directive.split_at(
            directive.find(|next| !"+-# .0123456789[]".contains(next)).unwrap_or(directive.len()),
        );
        let Some(verb) = after.chars().next() else { return Ok((out + "%!(NOVERB)").into()) };
        rest = &after[verb.len_utf8()..];
        if let Some((plain, position)) =
            options.strip_suffix(']').and_then(|options| options.split_once('['))
        {
            (options, next, is_reordered) =
                (plain, position.parse::<usize>().unwrap_or(0).wrapping_sub(1), true);
        }
        match arguments.get(next) {
            _ if verb == '%' => out.push('%'),
            None => {
                _ = write!(out, "%!{verb}({})", if is_reordered { "BADINDEX" } else { "MISSING" })
            }
            Some(argument) => {
                out.push_str(&format_one(options, verb, argument));
                next += 1;
            }
        }
    }
    out.push_str(rest);
    if !is_reordered && next < arguments.len() {
        let extra: Vec<_> = arguments[next..]
            .iter()
            .map(|extra| format!("{}={}", go_type(extra), text(extra)))
            .collect();
        _ = write!(out, "%!(EXTRA {})", extra.join(", "));
    }
    Ok(out.into())
}

fn format_one<'a>(options: &str, verb: char, argument: &'a Value) -> Cow<'a, str> {
    let go_type = go_type(argument);
    let verbs = match go_type {
        "int" => "vdbcoOqxXU",
        "float64" => "vbeEfFgGxX",
        _ => "vsqxX",
    };
    if !verbs.contains(verb) {
        return format!("%!{verb}({go_type}={})", format_one(options, 'v', argument)).into();
    }
    if options.is_empty() && matches!(verb, 'v' | 's' | 'd') {
        return text(argument);
    }
    match (go_type, verb) {
        ("string", 'v' | 's') => return pad(options, &text(argument)).into(),
        ("string", 'x') => return hex::encode(&*text(argument)).into(),
        ("string", 'X') => return hex::encode_upper(&*text(argument)).into(),
        _ => {}
    }
    let operand =
        if go_type == "string" { text(argument).as_ref().into() } else { argument.clone() };
    match theirs("sprintf", &[format!("%{options}{verb}").into(), list([operand])]) {
        Ok(Value::String(formatted)) => formatted.to_string().into(),
        _ => text(argument),
    }
}

/// Applies options such as `-8.3` to a string, which regorus leaves as it is.
fn pad(options: &str, text: &str) -> String {
    let sizes = options.trim_start_matches(['+', '-', '#', ' ', '0']);
    let flags = &options[..options.len() - sizes.len()];
    let (width, most) = sizes
        .split_once('.')
        .map_or((sizes, usize::MAX), |(width, most)| (width, most.parse().unwrap_or(0)));
    let (width, text) = (
        usize::from(width.parse::<u16>().unwrap_or(0)),
        text.chars().take(most).collect::<String>(),
    );
    match (flags.contains('-'), flags.contains('0')) {
        (true, _) => format!("{text:<width$}"),
        (false, true) => format!("{text:0>width$}"),
        (false, false) => format!("{text:>width$}"),
    }
}

/// OPA hands Go everything but a number as a string.
fn go_type(value: &Value) -> &'static str {
    match value {
        Value::Number(number) if number.is_integer() => "int",
        Value::Number(_) => "float64",
        _ => "string",
    }
}

/// The text of one `{...}` in a template string, from the set of its values.
pub fn interpolate([values]: &[Value; 1]) -> Called {
    let Value::Set(values) = values else { return Err(Stop::Undefined) };
    if values.len() > 1 {
        return Err(Stop::Failed("an expression in a template string has two values".to_owned()));
    }
    Ok(values.first().map_or("<undefined>".into(), text).as_ref().into())
}

fn text(value: &Value) -> Cow<'_, str> {
    string(value).map_or_else(|_| rego_text(value).into(), Cow::Borrowed)
}

/// A value as it is written in Rego.
fn rego_text(value: &Value) -> String {
    let join = |items: &mut dyn Iterator<Item = String>| items.collect::<Vec<_>>().join(", ");
    match value {
        Value::Array(items) => format!("[{}]", join(&mut items.iter().map(rego_text))),
        Value::Set(items) if items.is_empty() => "set()".to_owned(),
        Value::Set(items) => format!("{{{}}}", join(&mut items.iter().map(rego_text))),
        Value::Object(fields) => {
            let field = |(key, item)| format!("{}: {}", rego_text(key), rego_text(item));
            format!("{{{}}}", join(&mut fields.iter().map(field)))
        }
        Value::Number(number) => number.format_decimal(),
        scalar => scalar.to_string(),
    }
}
