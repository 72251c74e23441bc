//! Makes text a single word for a shell.

use std::borrow::Cow;

pub fn sh(word: &str) -> Cow<'_, str> {
    let is_plain = !word.is_empty()
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:@%+,=".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")).into() }
}
