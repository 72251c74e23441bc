//! Puts anyone's text into Markdown, where it must stay text.

/// One line of text, with what stands between backticks as code. Nothing in it links, mentions or formats.
pub fn line(text: &str) -> String {
    let text = text.replace(['\n', '\r'], " ");
    let pieces: Vec<_> = text.split('`').collect();
    let piece = |(index, piece): (usize, &&str)| match index % 2 == 1 && index + 1 < pieces.len() {
        true => code(piece),
        false => piece
            .chars()
            .fold(String::new(), |mut plain, c| {
                match c {
                    '@' => plain.push_str("@\u{200b}"),
                    _ if "\\*_[]<>&|~#$".contains(c) => plain.extend(['\\', c]),
                    _ => plain.push(c),
                }
                plain
            })
            .replace("://", ":\u{200b}//")
            .replace("www.", "www\u{200b}."),
    };
    pieces.iter().enumerate().map(piece).collect()
}

/// Any text as inline code.
pub fn code(text: &str) -> String {
    let (text, fence) = (text.replace(['\n', '\r'], " "), fence_for(text, 1));
    let space = if text.contains('`') || text.is_empty() { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

/// Longer than any run of backticks in `text`.
pub fn fence_for(text: &str, at_least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(at_least, usize::max))
}
