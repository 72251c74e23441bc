//! Rewrites OPA's pattern syntaxes for the `regex` crate.
//!
//! In Go's RE2, `\w`, `\d`, `\s` and `\b` are ASCII, `\Q...\E` quotes, a `{` that starts no
//! repetition is itself, and classes neither nest nor have set operators.

use std::fmt::Write;
use std::str::Chars;

pub fn push_literal(out: &mut String, character: char) {
    if character.is_ascii_alphanumeric() {
        out.push(character);
    } else {
        _ = write!(out, r"\x{{{:x}}}", u32::from(character));
    }
}

pub fn translate(pattern: &str) -> String {
    let (mut out, mut rest) = (String::with_capacity(pattern.len()), pattern.chars());
    while let Some(character) = rest.next() {
        match character {
            '\\' => _ = escape(&mut rest, &mut out),
            '[' => class(&mut rest, &mut out),
            '{' if !starts_repetition(rest.as_str()) => out.push_str(r"\{"),
            other => out.push(other),
        }
    }
    out
}

fn starts_repetition(after_brace: &str) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let Some((counts, _)) = after_brace.split_once('}') else { return false };
    let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
    is_number(least) && (most.is_empty() || is_number(most))
}

/// Copies what follows a backslash. True if it is one character, which can start a range.
fn escape(rest: &mut Chars, out: &mut String) -> bool {
    let Some(character) = rest.next() else {
        out.push('\\');
        return false;
    };
    let after = rest.as_str();
    match character {
        'w' | 'W' | 'd' | 'D' | 's' | 'S' => {
            let members = match character.to_ascii_lowercase() {
                'w' => "0-9A-Za-z_",
                'd' => "0-9",
                _ => r"\t\n\f\r ",
            };
            out.extend([if character.is_ascii_uppercase() { "[^" } else { "[" }, members, "]"]);
            return false;
        }
        'b' | 'B' => _ = write!(out, r"(?-u:\{character})"),
        'Q' => {
            let (quoted, after) = after.split_once(r"\E").unwrap_or((after, ""));
            quoted.chars().for_each(|character| push_literal(out, character));
            *rest = after.chars();
        }
        'p' | 'P' | 'x' => {
            let length = match after.find('}') {
                Some(end) if after.starts_with('{') => after[..=end].chars().count(),
                _ => 1 + usize::from(character == 'x'),
            };
            let name: String = rest.take(length).collect();
            match name.strip_prefix("{^") {
                Some(negated) => {
                    out.extend([if character == 'p' { r"\P{" } else { r"\p{" }, negated])
                }
                None => _ = write!(out, r"\{character}{name}"),
            }
            return character == 'x';
        }
        '0'..='7' if character == '0' || after.starts_with(|next: char| next.is_digit(8)) => {
            let digits = after.chars().take(2).take_while(|digit| digit.is_digit(8)).count();
            let code = [character]
                .into_iter()
                .chain(rest.take(digits))
                .fold(0, |code, digit| code * 8 + (digit as u32 - '0' as u32));
            _ = write!(out, r"\x{{{code:x}}}");
        }
        other if other.is_ascii_alphanumeric() => out.extend(['\\', other]),
        other => push_literal(out, other),
    }
    true
}

fn class(rest: &mut Chars, out: &mut String) {
    out.push('[');
    if rest.as_str().starts_with('^') {
        out.extend(rest.next());
    }
    let mut is_first = true;
    while let Some(character) = rest.next() {
        if character == ']' && !is_first {
            return out.push(']');
        }
        is_first = false;
        if member(character, rest, out)
            && rest.as_str().starts_with('-')
            && !rest.as_str().starts_with("-]")
        {
            out.extend(rest.next());
            if let Some(end) = rest.next() {
                member(end, rest, out);
            }
        }
    }
}

/// Copies one member of a class. True if it can start a range.
fn member(first: char, rest: &mut Chars, out: &mut String) -> bool {
    let named = rest
        .as_str()
        .strip_prefix(':')
        .filter(|_| first == '[')
        .and_then(|after| after.split_once(":]"));
    match (first, named) {
        ('\\', _) => return escape(rest, out),
        (_, Some((name, after))) => {
            out.extend(["[:", name, ":]"]);
            *rest = after.chars();
        }
        _ => push_literal(out, first),
    }
    named.is_none()
}

/// The RE2 pattern for a glob, in which `*` and `?` do not match a delimiter. None if it is malformed.
pub fn from_glob(glob: &str, delimiters: &str) -> Option<String> {
    let mut any = ".".to_owned();
    if !delimiters.is_empty() {
        any = "[^".to_owned();
        delimiters.chars().for_each(|delimiter| push_literal(&mut any, delimiter));
        any.push(']');
    }
    let (mut out, mut rest, mut depth) = ("(?s)^".to_owned(), glob.chars().peekable(), 0);
    while let Some(character) = rest.next() {
        match character {
            '*' if rest.next_if_eq(&'*').is_some() => out.push_str(".*"),
            '*' => out.extend([&any, "*"]),
            '?' => out.push_str(&any),
            '\\' => rest.next().into_iter().for_each(|escaped| push_literal(&mut out, escaped)),
            '{' => {
                depth += 1;
                out.push_str("(?:");
            }
            ',' if depth > 0 => out.push('|'),
            '}' if depth > 0 => {
                depth -= 1;
                out.push(')');
            }
            '[' => {
                out.push_str(if rest.next_if_eq(&'!').is_some() { "[^" } else { "[" });
                // A class is one range, or else a list.
                let mut members = 0;
                while let Some(member) = Some(rest.next()?).filter(|member| *member != ']') {
                    match member {
                        '-' if members == 1 => out.push('-'),
                        '\\' => push_literal(&mut out, rest.next()?),
                        other => push_literal(&mut out, other),
                    }
                    members += 1;
                }
                out.push(']');
            }
            other => push_literal(&mut out, other),
        }
    }
    Some(out + &")".repeat(depth) + "$")
}
