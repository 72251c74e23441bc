//! Blanks the strings, comments and here-documents of a long command, so that the parser's cost
//! depends on the command's structure and not on the data in it.
//!
//! This reading is rough. Where it is wrong, the words read from the real text disagree with the
//! parser, and that is a gap.

use crate::shell::limits::MAX_DEPTH;

/// ASCII `source` with dots for its data, or `None` if it nests too deeply.
pub fn blanked(source: &str) -> Option<String> {
    let mut text = source.as_bytes().to_vec();
    // The brackets and double quotes that are open.
    let mut open: Vec<u8> = Vec::new();
    let mut delimiters = Vec::new();
    let mut at = 0;
    while let Some(rest) = source.get(at..).filter(|rest| !rest.is_empty()) {
        let until = |end: char| at + 1 + rest[1..].find(end).unwrap_or(rest.len() - 1);
        let mut blank = 0..0;
        let mut next = at + 1;
        match (rest.as_bytes(), open.last() == Some(&b'"')) {
            ([b'\\', ..], in_quotes) => {
                next = (at + 2).min(source.len());
                blank = if in_quotes { at..next } else { blank };
            }
            ([b'"', ..], true) => drop(open.pop()),
            ([b'$', bracket @ (b'(' | b'{'), ..], _) => {
                open.push(*bracket);
                next += 1;
            }
            (_, true) => blank = at..next,
            ([opener @ (b'"' | b'(' | b'{' | b'['), ..], _) => open.push(*opener),
            ([b')', ..], _) => drop(open.pop_if(|it| *it == b'(')),
            ([b'}', ..], _) => drop(open.pop_if(|it| *it == b'{')),
            ([b']', ..], _) => drop(open.pop_if(|it| *it == b'[')),
            ([b'\'', ..], _) => (blank, next) = (at + 1..until('\''), until('\'') + 1),
            ([b'#', ..], _) if at == 0 || source[..at].ends_with([' ', '\t', '\n']) => {
                (blank, next) = (at + 1..until('\n'), until('\n'));
            }
            ([b'<', b'<', b'<', ..], _) => next += 2,
            ([b'<', b'<', ..], _) => {
                let word = rest[2..].trim_start_matches(['-', ' ']);
                let length = word.find(|c| " \t\n;&|<>()".contains(c)).unwrap_or(word.len());
                delimiters.push(word[..length].trim_matches(['\'', '"', '\\']));
                next = source.len() - word.len() + length;
            }
            ([b'\n', ..], _) => {
                for delimiter in delimiters.drain(..) {
                    next = blank_document(source, next, delimiter, &mut text);
                }
            }
            _ => {}
        }
        text[blank].fill(b'.');
        at = next;
        if open.len() > MAX_DEPTH * 2 {
            return None;
        }
    }
    String::from_utf8(text).ok()
}

/// Blanks the here-document at `start`, and returns where the text after its delimiter starts.
fn blank_document(source: &str, start: usize, delimiter: &str, text: &mut [u8]) -> usize {
    let mut end = start;
    for line in source[start..].split_inclusive('\n') {
        if line.trim_start_matches('\t').trim_end_matches('\n') == delimiter {
            text[start..end.saturating_sub(1).max(start)].fill(b'.');
            return end + line.len();
        }
        end += line.len();
    }
    text[start..].fill(b'.');
    end
}
