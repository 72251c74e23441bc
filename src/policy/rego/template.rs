//! Writes template strings (`$"rm {path}"`), which regorus cannot parse, as calls to `concat`.
//!
//! Line numbers are kept. A template that is not closed is left for the parser to report.

use std::borrow::Cow;

/// The parser refuses deeper expressions anyway.
const MAX_NESTING: usize = 8;

pub fn expand(text: &str) -> Cow<'_, str> {
    if !text.contains("$\"") && !text.contains("$`") {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len());
    match copy_code(text, &mut out, 0) {
        Some(_) => Cow::Owned(out),
        None => Cow::Borrowed(text),
    }
}

/// Copies code up to the end or, inside a template, its closing brace. Returns what follows.
fn copy_code<'a>(mut rest: &'a str, out: &mut String, nesting: usize) -> Option<&'a str> {
    let mut braces = 0_usize;
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '$' if rest[1..].starts_with(['"', '`']) && nesting < MAX_NESTING => {
                rest = copy_template(&rest[1..], out, nesting + 1)?;
                continue;
            }
            '}' if braces == 0 && nesting > 0 => return Some(&rest[1..]),
            '{' | '}' => {
                braces = if first == '{' { braces + 1 } else { braces.saturating_sub(1) };
                1
            }
            '#' => rest.find('\n').unwrap_or(rest.len()),
            '`' => rest[1..].find('`')? + 2,
            '"' => quoted_length(rest)?,
            other => other.len_utf8(),
        };
        out.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    (nesting == 0).then_some(rest)
}

fn quoted_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().skip(1);
    loop {
        match bytes.next()? {
            (_, b'\\') => drop(bytes.next()),
            (at, b'"') => return Some(at + 1),
            _ => {}
        }
    }
}

fn copy_template<'a>(text: &'a str, out: &mut String, nesting: usize) -> Option<&'a str> {
    let mut characters = text.chars();
    let quote = characters.next()?;
    out.push_str("concat(\"\", [");
    out.push(quote);
    loop {
        match characters.next()? {
            '\\' if characters.as_str().starts_with('{') => out.extend(characters.next()),
            '\\' if quote == '"' => out.extend(['\\', characters.next()?]),
            '{' => {
                out.push(quote);
                out.push_str(", internal.interpolate({__part__ | __part__ := ");
                characters = copy_code(characters.as_str(), out, nesting)?.chars();
                out.push_str("}), ");
                out.push(quote);
            }
            last if last == quote => break,
            other => out.push(other),
        }
    }
    out.push(quote);
    out.push_str("])");
    Some(characters.as_str())
}
