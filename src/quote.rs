//! Makes text a single word for a shell.

use std::borrow::Cow;

pub fn sh(word: &str) -> Cow<'_, str> {
    let is_plain = !word.is_empty()
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:@%+,=".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")).into() }
}

/// A program's path as the first word of a PowerShell line. A plain one also works in `cmd`.
pub fn powershell_program(path: &str) -> Cow<'_, str> {
    if path.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:\\".contains(c)) {
        return path.into();
    }
    // PowerShell also ends a string at a typographic apostrophe.
    let doubled = path.chars().flat_map(|c| {
        std::iter::repeat_n(c, if "'\u{2018}\u{2019}\u{201a}\u{201b}".contains(c) { 2 } else { 1 })
    });
    format!("& '{}'", doubled.collect::<String>()).into()
}
