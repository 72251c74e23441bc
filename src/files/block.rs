//! Tempa's marked blocks in text files that are someone else's.

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// `text` with the block `name` holding `lines`, or without that block if there are none.
pub fn replace(text: &[u8], name: &str, lines: &str) -> Vec<u8> {
    let (opening, closing) = (format!("# >>> {name}"), format!("# <<< {name}"));
    let block =
        if lines.is_empty() { String::new() } else { format!("{opening}\n{lines}{closing}\n") };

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
