//! Marked text: strings in which single private-use characters stand for what is not literal.
//!
//! A value that is only known at run time is one such character, and so is each live wildcard.
//! Both therefore survive joining, splitting, variables and being parsed again by `sh -c`, and an
//! unknown value remembers which programs produced it. Marks never leave the `shell` module.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::rc::Rc;

/// The first mark of an unknown value, which may hold anything.
const VALUES: u32 = 0x10_0000;
/// The first mark of an unknown name, such as a number, which holds no `/`.
const NAMES: u32 = 0x10_8000;
const MAX_UNKNOWNS: usize = 0x7000;
const MAX_SPELLING_CHARS: usize = 120;

/// An unquoted `*`.
pub const STAR: char = '\u{10FF00}';
/// An unquoted `?`.
pub const ANY: char = '\u{10FF01}';
/// An unquoted `[` that opens a class.
pub const CLASS: char = '\u{10FF02}';
/// Any number of folders, as a path component.
pub const DEEP: &str = "\u{10FF00}\u{10FF00}";
// The rest exist only while one word is being expanded.
pub const OPEN: char = '\u{10FF03}';
pub const COMMA: char = '\u{10FF04}';
pub const CLOSE: char = '\u{10FF05}';
/// Ends a field.
pub const BREAK: char = '\u{10FF06}';
/// Keeps a field that is otherwise empty, as quotes do.
pub const KEEP: char = '\u{10FF07}';

pub fn is_mark(c: char) -> bool {
    c as u32 >= VALUES
}

pub fn is_unknown(c: char) -> bool {
    is_mark(c) && c < STAR
}

/// Whether `c` is an unknown value that could span folders.
pub fn is_unknown_path(c: char) -> bool {
    (VALUES..NAMES).contains(&(c as u32))
}

pub fn is_wildcard(c: char) -> bool {
    matches!(c, STAR | ANY | CLASS)
}

pub fn has_marks(text: &str) -> bool {
    // Every mark starts with this byte in UTF-8, and no other character does.
    text.as_bytes().contains(&0xF4)
}

pub fn has_unknown(text: &str) -> bool {
    has_marks(text) && text.contains(is_unknown)
}

/// Makes the wildcards in `text` live.
pub fn with_wildcards(text: &str) -> String {
    let last_bracket = text.rfind(']').unwrap_or(0);
    let mark = |(at, c)| match c {
        '*' => STAR,
        '?' => ANY,
        '[' if at + 1 < last_bracket => CLASS,
        c => c,
    };
    text.char_indices().map(mark).collect()
}

/// Makes the braces and commas in `text` live.
pub fn with_braces(text: &str) -> String {
    let mark = |c| match c {
        '{' => OPEN,
        ',' => COMMA,
        '}' => CLOSE,
        c => c,
    };
    text.chars().map(mark).collect()
}

/// The character that a mark of syntax was written as.
pub fn unmarked(c: char) -> char {
    match c {
        STAR => '*',
        ANY => '?',
        CLASS => '[',
        OPEN => '{',
        COMMA => ',',
        CLOSE => '}',
        c => c,
    }
}

/// Replaces characters of outside text that would be taken for marks.
pub fn without_marks(text: &str) -> Cow<'_, str> {
    if has_marks(text) { text.replace(is_mark, "\u{FFFD}").into() } else { text.into() }
}

pub fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

/// The length of the variable name that `text` starts with.
pub fn name_length(text: &str) -> usize {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

/// Whether `word` is in a list of words separated by single spaces.
pub fn listed(list: &str, word: &str) -> bool {
    list.as_bytes().split(|byte| *byte == b' ').any(|item| item == word.as_bytes())
        && !word.is_empty()
}

/// Adds the program names that `list` lacks.
pub fn add_programs<'a>(list: &mut Vec<String>, names: impl IntoIterator<Item = &'a String>) {
    for name in names {
        if !name.is_empty() && !list.contains(name) {
            list.push(name.clone());
        }
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Unknown {
    spelling: String,
    from: Vec<String>,
}

/// What each mark of an unknown value stands for.
#[derive(Debug, Default)]
pub struct Unknowns {
    entries: Vec<Rc<Unknown>>,
    indices: BTreeMap<Rc<Unknown>, usize>,
}

impl Unknowns {
    /// The mark for a value written as `spelling` and produced by the programs `from`.
    pub fn value(&mut self, spelling: &str, from: &[String]) -> char {
        self.mark(VALUES, spelling, from)
    }

    /// Like [`Self::value`], for a value that holds no `/`.
    pub fn name(&mut self, spelling: &str, from: &[String]) -> char {
        self.mark(NAMES, spelling, from)
    }

    /// A mark like `mark` that is shown as `spelling`.
    pub fn respelled(&mut self, mark: char, spelling: &str) -> char {
        let from = self.get(mark).map(|unknown| unknown.from.clone()).unwrap_or_default();
        self.mark(if is_unknown_path(mark) { VALUES } else { NAMES }, spelling, &from)
    }

    pub fn is_full(&self) -> bool {
        self.entries.len() == MAX_UNKNOWNS
    }

    /// The programs that produced the unknown values in `text`.
    pub fn add_sources(&self, text: &str, list: &mut Vec<String>) {
        if has_marks(text) {
            for unknown in text.chars().filter_map(|c| self.get(c)) {
                add_programs(list, &unknown.from);
            }
        }
    }

    /// An upper bound on the bytes that showing `text` and finding its sources goes through.
    pub fn cost(&self, text: &str) -> usize {
        if !has_marks(text) {
            return text.len();
        }
        let unknowns = text.chars().filter_map(|c| self.get(c));
        text.len() + unknowns.map(|u| u.spelling.len() + u.from.len().pow(2)).sum::<usize>()
    }

    /// `text` with each mark replaced by the way it was written.
    pub fn show(&self, text: &str) -> String {
        if !has_marks(text) {
            return text.to_owned();
        }
        let mut shown = String::with_capacity(text.len());
        for c in text.chars() {
            match self.get(c) {
                Some(unknown) => shown.push_str(&unknown.spelling),
                None => shown.push(unmarked(c)),
            }
        }
        shown
    }

    fn get(&self, c: char) -> Option<&Unknown> {
        let index = is_unknown(c).then_some((c as u32 % (NAMES - VALUES)) as usize)?;
        self.entries.get(index).map(Rc::as_ref)
    }

    fn mark(&mut self, first: u32, spelling: &str, from: &[String]) -> char {
        let start = |text: &str| text.chars().take(MAX_SPELLING_CHARS).collect::<String>();
        let unknown =
            Unknown { spelling: start(&self.show(&start(spelling))), from: from.to_vec() };
        let index = self.indices.get(&unknown).copied().unwrap_or(self.entries.len());
        if index == self.entries.len() && !self.is_full() {
            let unknown = Rc::new(unknown);
            self.indices.insert(Rc::clone(&unknown), index);
            self.entries.push(unknown);
        }
        char::from_u32(first + index as u32).unwrap_or(STAR)
    }
}
