//! Paths as text: joining, `~`, `..` and drive letters, the same on every system.

use super::pattern::Pattern;
use super::text::{self, Unknowns};
use super::walk::expand_braces;
use super::{Context, limits::Budget};

/// Where a path points, split where it stops being literal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    /// The literal start, absolute, with any `..` left for whoever follows symlinks. Empty when
    /// even the start is unknown.
    pub start: String,
    /// What follows `start`, as it was written.
    pub rest: String,
    pub pattern: Pattern,
    /// Whether it ends in `/` or `/.`, which makes even a delete follow a last symlink.
    pub is_folder: bool,
}

impl Location {
    /// A path that a file tool names.
    pub fn of_file(path: &str, context: &Context) -> Self {
        Self::of_marked(&text::without_marks(path), context)
    }

    /// The paths that a search tool's file pattern, with wildcards and braces, stands for.
    pub fn of_search(pattern: &str, context: &Context) -> Vec<Self> {
        let pattern = text::with_braces(&text::with_wildcards(&text::without_marks(pattern)));
        let alternatives = expand_braces(&pattern, &mut Budget::default());
        alternatives.iter().map(|path| Self::of_marked(path, context)).collect()
    }

    fn of_marked(path: &str, context: &Context) -> Self {
        let mut unknowns = Unknowns::default();
        let mut or_unknown = |folder: Option<&str>, spelling| {
            folder.map_or_else(|| unknowns.value(spelling, &[]).to_string(), str::to_owned)
        };
        let (cwd, home) = (or_unknown(context.cwd, "$PWD"), or_unknown(context.home, "~"));
        Self::new(&absolute(path, &cwd, &home, has_drive(&cwd)), &unknowns)
    }

    /// Splits marked text that [`absolute`] returned.
    pub(super) fn new(path: &str, unknowns: &Unknowns) -> Self {
        let is_folder = path.ends_with('/') || path.ends_with("/.");
        let Some(first_mark) = text::has_marks(path).then(|| path.find(text::is_mark)).flatten()
        else {
            let (start, rest) = (path.to_owned(), String::new());
            return Self { start, rest, pattern: Pattern::default(), is_folder };
        };
        let path = normalise(path);
        let literal = path.find(text::is_mark).unwrap_or(path.len());
        if literal == path.len() && first_mark > 0 {
            return Self { is_folder, ..Self::new(&path, unknowns) };
        }
        // A `..` that is still there follows an unknown value, and so leads anywhere.
        let is_lost = path.split('/').any(|component| component == "..");
        let split = if is_lost { 0 } else { path[..literal].rfind('/').map_or(0, |at| at + 1) };
        let (start, rest) = path.split_at(split);
        let components = rest.split('/').filter(|component| !component.is_empty());
        Self {
            start: normalise(start),
            rest: unknowns.show(rest),
            pattern: Pattern(components.map(str::to_owned).collect()),
            is_folder,
        }
    }
}

pub(super) fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':'] | [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

/// Splits off a leading `/` or `C:/`. The root is empty for a relative path.
pub fn split_root(path: &str) -> (&str, &str) {
    let length =
        if has_drive(path) { path.len().min(3) } else { usize::from(path.starts_with('/')) };
    path.split_at(length)
}

/// Removes `.`, `..` and repeated slashes, without looking at the disk.
pub fn normalise(path: &str) -> String {
    let (root, rest) = split_root(path);
    let mut kept: Vec<&str> = Vec::new();
    for component in rest.split('/') {
        match (component, kept.last()) {
            ("" | ".", _) => {}
            ("..", None) if !root.is_empty() => {}
            ("..", Some(last)) if *last != ".." && !last.contains(text::is_unknown_path) => {
                kept.pop();
            }
            _ => kept.push(component),
        }
    }
    root.to_owned() + &kept.join("/")
}

/// Makes marked text absolute, unless it starts with an unknown value.
pub(super) fn absolute(path: &str, cwd: &str, home: &str, is_windows: bool) -> String {
    if is_windows && path.contains('\\') {
        let path = path.strip_prefix(r"\\?\").unwrap_or(path);
        return absolute(&path.replace('\\', "/"), cwd, home, is_windows);
    }
    if let Some(named) = path.strip_prefix('~') {
        let (user, rest) = named.split_at(named.find('/').unwrap_or(named.len()));
        return match user {
            "" => format!("{home}{rest}"),
            "+" => format!("{cwd}{rest}"),
            _ if base_name(home) == user => format!("{home}{rest}"),
            "root" => format!("/root{rest}"),
            _ => format!("{}{rest}", normalise(&format!("{home}/../{user}"))),
        };
    }
    match path.as_bytes() {
        _ if is_windows && has_drive(path) => {
            format!("{}:/{}", path[..1].to_ascii_uppercase(), split_root(path).1)
        }
        // Git Bash writes `C:\Users` as `/c/Users`.
        [b'/', drive] | [b'/', drive, b'/', ..]
            if has_drive(cwd) && drive.is_ascii_alphabetic() =>
        {
            format!("{}:/{}", path[1..2].to_ascii_uppercase(), path.get(3..).unwrap_or(""))
        }
        [b'/', ..] => path.to_owned(),
        _ if path.starts_with(text::is_unknown_path) => path.to_owned(),
        _ => format!("{}/{path}", cwd.trim_end_matches('/')),
    }
}

pub(super) fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

/// Whether a word of unknown purpose is likely to name a file.
pub(super) fn looks_like_path(word: &str) -> bool {
    let is_anchored = word.starts_with(['/', '~']) || word.starts_with("./") || has_drive(word);
    let is_plain = |c: char| !c.is_whitespace() && !"\"'`(){}<>|;,=:".contains(c);
    let has_extension = |(_, extension): (&str, &str)| extension.contains(char::is_alphabetic);
    word.len() <= 4096
        && !word.contains('\n')
        && (is_anchored
            || word.chars().all(is_plain)
                && (word.contains('/')
                    || word.starts_with('.')
                    || word.rsplit_once('.').is_some_and(has_extension)))
}
