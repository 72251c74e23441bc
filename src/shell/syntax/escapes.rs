//! Backslash escapes, as `$'...'`, `printf` and `echo -e` read them.

use crate::shell::text;

pub fn unescape(source: &str) -> String {
    let mut decoded = String::with_capacity(source.len());
    let mut rest = source;
    while let Some((before, after)) = rest.split_once('\\') {
        decoded.push_str(before);
        let (c, length) = escape(after);
        decoded.push(c);
        rest = &after[length..];
    }
    decoded + rest
}

/// The character that the text after a backslash stands for, and how many bytes that takes.
fn escape(after: &str) -> (char, usize) {
    let number = |skip: usize, radix: u32, most: usize| {
        let digits = after[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let code = u32::from_str_radix(&after[skip..skip + digits], radix).ok()?;
        let c = char::from_u32(code).filter(|c| !text::is_mark(*c));
        Some((c.unwrap_or(char::REPLACEMENT_CHARACTER), skip + digits))
    };
    let decoded = match after.chars().next() {
        Some('n') => Some(('\n', 1)),
        Some('t') => Some(('\t', 1)),
        Some('r') => Some(('\r', 1)),
        Some('a') => Some(('\x07', 1)),
        Some('b') => Some(('\x08', 1)),
        Some('f') => Some(('\x0c', 1)),
        Some('v') => Some(('\x0b', 1)),
        Some('e' | 'E') => Some(('\x1b', 1)),
        Some(c @ ('\\' | '\'' | '"' | '?')) => Some((c, 1)),
        Some('x') => number(1, 16, 2),
        Some('u') => number(1, 16, 4),
        Some('U') => number(1, 16, 8),
        Some('0'..='7') => number(0, 8, 3),
        _ => None,
    };
    decoded.unwrap_or(('\\', 0))
}
