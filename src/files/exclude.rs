//! Tempa's marked blocks in `.git/info/exclude`, which keep rendered files out of `git status`.

use std::collections::BTreeSet;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// `text` with the block `name` listing exactly `paths`, or without that block if there are none.
pub fn with_block(text: &[u8], name: &str, paths: &BTreeSet<&str>) -> Vec<u8> {
    let (opening, closing) = (format!("# >>> {name}"), format!("# <<< {name}"));
    let mut block = String::new();
    if !paths.is_empty() {
        block = paths.iter().fold(format!("{opening}\n"), |block, path| push_pattern(block, path))
            + &closing
            + "\n";
    }

    let (mark, text) =
        text.split_at(if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 });
    let mut lines: Vec<_> = text.split_inclusive(|byte| *byte == b'\n').collect();
    let is = |line: &[u8], marker: &str| line.trim_ascii_end() == marker.as_bytes();
    let range = match lines.iter().position(|line| is(line, &opening)) {
        // With its closing line gone, what follows may be the user's own.
        Some(start) => {
            start
                ..start + 1 + lines[start..].iter().position(|line| is(line, &closing)).unwrap_or(0)
        }
        None if text.ends_with(b"\n") => lines.len()..lines.len(),
        // Going first spares a line end that could never be taken out again.
        None => 0..0,
    };
    lines.splice(range, [block.as_bytes()]);
    [mark, &lines.concat()].concat()
}

/// A pattern for this one file, so that the user's files beside it still show.
fn push_pattern(mut block: String, path: &str) -> String {
    block.push('/');
    for c in path.chars() {
        if matches!(c, '*' | '?' | '[' | '\\' | ' ') {
            block.push('\\');
        }
        block.push(c);
    }
    block + "\n"
}
