//! Values as marked text, so that lists, options and loop variables survive joining.
//!
//! Each item of a list ends with [`BREAK`]. The marks defined here never leave the scanner.

use crate::shell::limits::Budget;
use crate::shell::text::{self, BREAK};

/// Ends each item of a list that holds lists.
pub const ROW: char = '\u{10FF10}';
/// Stands between the name of an option and its value.
pub const KEY: char = '\u{10FF11}';
// A choice, of which a loop takes each side in turn.
const EITHER: char = '\u{10FF12}';
const OR: char = '\u{10FF13}';
const END: char = '\u{10FF14}';
// Values of which only the kind is known.
pub const STDIN: char = '\u{10FF15}';
pub const DOWNLOAD: char = '\u{10FF16}';
pub const REGEX: char = '\u{10FF17}';

pub fn list(items: &[String]) -> String {
    let end = if items.iter().any(|item| is_list(item)) { ROW } else { BREAK };
    items.iter().map(|item| format!("{}{end}", item.replace(ROW, ""))).collect()
}

pub fn is_list(value: &str) -> bool {
    text::has_marks(value) && value.contains([BREAK, ROW])
}

/// The items of a list, with nested lists flattened and the names of options dropped.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split_terminator(ROW).flat_map(|row| row.split_terminator(BREAK)).map(without_key)
}

fn without_key(item: &str) -> &str {
    item.rsplit(KEY).next().unwrap_or(item)
}

pub fn option<'a>(options: &'a [String], name: &str) -> Option<&'a str> {
    let mut items = options.iter().flat_map(|it| it.split([BREAK, ROW]));
    items.find_map(|item| item.strip_prefix(name)?.strip_prefix(KEY))
}

/// Any item of `list`, or the given column of any of its rows.
pub fn any_item(list: &str, column: Option<usize>) -> String {
    let rows = list.split_terminator(if list.contains(ROW) { ROW } else { BREAK });
    choice(rows.map(|row| column.and_then(|at| items(row).nth(at)).unwrap_or(without_key(row))))
}

pub fn choice<'a>(sides: impl Iterator<Item = &'a str>) -> String {
    let mut sides: Vec<&str> = sides.collect();
    sides.dedup();
    match sides[..] {
        [only] => only.to_owned(),
        _ => format!("{EITHER}{}{END}", sides.join(&OR.to_string())),
    }
}

/// The outside source whose text `value` holds.
pub fn source(value: &str) -> Option<char> {
    [STDIN, DOWNLOAD].into_iter().find(|mark| value.contains(*mark))
}

/// Each text that `value` can be, with only [`BREAK`] left of the marks of a value.
pub fn cases(value: &str, unknown: &str, budget: &mut Budget) -> Vec<String> {
    let (mut cases, mut pending) = (Vec::new(), vec![value.to_owned()]);
    while let Some(value) = pending.pop() {
        let innermost = value.find(END).and_then(|end| Some((value[..end].rfind(EITHER)?, end)));
        let Some((start, end)) = innermost else {
            let flat = items(&value).collect::<Vec<_>>().join(&BREAK.to_string());
            cases.push(flat.replace(|c| (ROW..=REGEX).contains(&c), unknown));
            continue;
        };
        // A variable that is used twice has the same value both times.
        let around: Vec<&str> = value.split(&value[start..end + END.len_utf8()]).collect();
        for side in value[start + EITHER.len_utf8()..end].rsplit(OR) {
            let case = around.join(side);
            if !(budget.step() && budget.text(case.len())) {
                return cases;
            }
            pending.push(case);
        }
    }
    cases
}
