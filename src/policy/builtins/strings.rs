//! Builtins over strings, by Go's rules.

use regorus::Value;

use super::{Called, Stop, array, integer, list, string, theirs};

/// Go maps one character to one: `İ` becomes `i`, and a last `Σ` becomes `σ`.
pub fn lower([text]: &[Value; 1]) -> Called {
    Ok(string(text)?
        .chars()
        .filter_map(|character| character.to_lowercase().next())
        .collect::<String>()
        .into())
}

/// `ß` stays as it is.
pub fn upper([text]: &[Value; 1]) -> Called {
    let upper = |character: char| {
        Some(character.to_uppercase())
            .filter(|upper| upper.len() == 1)
            .and_then(|mut upper| upper.next())
    };
    Ok(string(text)?
        .chars()
        .map(|character| upper(character).unwrap_or(character))
        .collect::<String>()
        .into())
}

pub fn split([text, delimiter]: &[Value; 2]) -> Called {
    let (text, delimiter) = (string(text)?, string(delimiter)?);
    Ok(if delimiter.is_empty() {
        list(text.chars().map(String::from))
    } else {
        list(text.split(delimiter))
    })
}

pub fn index_of(builtin: &str, arguments: &[Value; 2]) -> Called {
    if string(&arguments[1])?.is_empty() {
        Err(Stop::Undefined)
    } else {
        theirs(builtin, arguments)
    }
}

/// A negative length takes the rest.
pub fn substring([text, start, length]: &[Value; 3]) -> Called {
    let start = usize::try_from(integer(start)?).map_err(|_| Stop::Undefined)?;
    let length = usize::try_from(integer(length)?).unwrap_or(usize::MAX);
    Ok(string(text)?.chars().skip(start).take(length).collect::<String>().into())
}

/// One pass, so a replacement is never itself replaced.
pub fn replace_n([replacements, text]: &[Value; 2]) -> Called {
    let Value::Object(replacements) = replacements else { return Err(Stop::Undefined) };
    let pairs = replacements
        .iter()
        .map(|(old, new)| Ok((string(old)?, string(new)?)))
        .collect::<Called<Vec<_>>>()?;
    let (mut out, mut rest, mut took_empty) = (String::new(), string(text)?, false);
    loop {
        let found =
            pairs.iter().find(|(old, _)| rest.starts_with(old) && !(took_empty && old.is_empty()));
        took_empty = found.is_some_and(|(old, _)| old.is_empty());
        let (length, new) = match (found, rest.chars().next()) {
            (Some((old, new)), _) => (old.len(), *new),
            (None, Some(kept)) => (kept.len_utf8(), &rest[..kept.len_utf8()]),
            (None, None) => return Ok(out.into()),
        };
        out.push_str(new);
        rest = &rest[length..];
    }
}

/// Go also reads `+1`, `010`, `.5` and `1_000`.
pub fn to_number([value]: &[Value; 1]) -> Called {
    let Value::String(text) = value else {
        return theirs("to_number", std::slice::from_ref(value));
    };
    if text.trim_start_matches(['+', '-']).starts_with("0x") && text.contains(['p', 'P']) {
        return Err(Stop::Failed(format!(
            "`to_number` cannot read the hexadecimal fraction `{text}`"
        )));
    }
    let is_digit = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    if !text.match_indices('_').all(|(at, _)| is_digit(at.wrapping_sub(1)) && is_digit(at + 1)) {
        return Err(Stop::Undefined);
    }
    let text = text.replace('_', "");
    let fraction = || text.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::from);
    text.parse::<i128>().ok().map(Value::from).or_else(fraction).ok_or(Stop::Undefined)
}

/// OPA accepts a leading `v`.
pub fn semver<const ARITY: usize>(builtin: &str, versions: &[Value; ARITY]) -> Called {
    let bare = |version: &Value| {
        string(version)
            .ok()
            .and_then(|text| text.strip_prefix('v'))
            .map_or(version.clone(), Value::from)
    };
    theirs(builtin, &versions.each_ref().map(bare))
}

pub fn concat([separator, pieces]: &[Value; 2]) -> Called {
    Ok(strings_in(pieces)?.join(string(separator)?).into())
}

pub fn trim_affix(
    strip: for<'a> fn(&'a str, &str) -> Option<&'a str>,
    [text, affix]: &[Value; 2],
) -> Called {
    Ok(strip(string(text)?, string(affix)?).map_or_else(|| text.clone(), Value::from))
}

/// Either argument is a string or a collection of them.
pub fn any_match(matches: fn(&str, &str) -> bool, arguments: &[Value; 2]) -> Called {
    let [texts, affixes] = arguments
        .each_ref()
        .map(|value| string(value).map(|text| vec![text]).or_else(|_| strings_in(value)));
    let (texts, affixes) = (texts?, affixes?);
    Ok(texts.iter().any(|text| affixes.iter().any(|affix| matches(text, affix))).into())
}

fn strings_in(collection: &Value) -> Called<Vec<&str>> {
    match collection {
        Value::Set(items) => items.iter().map(string).collect(),
        _ => array(collection)?.iter().map(string).collect(),
    }
}
