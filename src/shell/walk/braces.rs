//! Brace expansion: `{a,b}` and `{1..3}`.

use crate::shell::limits::Budget;
use crate::shell::text::{self, CLOSE, COMMA, OPEN};

/// A longer run of numbers becomes its two ends and a glob for the rest.
const MAX_SEQUENCE: u64 = 64;

/// Expands the marked braces in `word`.
pub fn expand_braces(word: &str, budget: &mut Budget) -> Vec<String> {
    let mut done = Vec::new();
    let mut pending = vec![word.to_owned()];
    while let Some(word) = pending.pop() {
        let Some((before, alternatives, after)) = first_group(&word) else {
            let unmark = |c| if matches!(c, OPEN | COMMA | CLOSE) { text::unmarked(c) } else { c };
            done.push(word.chars().map(unmark).collect());
            continue;
        };
        for alternative in alternatives.iter().rev() {
            if !budget.step() || !budget.text(word.len()) {
                return done;
            }
            pending.push(format!("{before}{alternative}{after}"));
        }
    }
    done
}

/// The text before the first outermost group, its alternatives, and the text after it.
fn first_group(word: &str) -> Option<(&str, Vec<String>, &str)> {
    const WIDTH: usize = OPEN.len_utf8();
    // For each open brace, where it is and where its own commas are.
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut first: Option<Vec<usize>> = None;
    for (at, c) in word.char_indices() {
        if c == OPEN {
            open.push(vec![at]);
        } else if let (COMMA, Some(group)) = (c, open.last_mut()) {
            group.push(at);
        } else if let Some(mut group) = open.pop_if(|_| c == CLOSE)
            && first.as_ref().is_none_or(|first| group[0] < first[0])
            && (group.len() > 1 || sequence(&word[group[0] + WIDTH..at]).is_some())
        {
            group.push(at);
            first = Some(group);
        }
    }
    let group = first?;
    let (start, end) = (group[0], *group.last()?);
    let alternatives = match group.len() {
        2 => sequence(&word[start + WIDTH..end])?,
        _ => group.windows(2).map(|pair| word[pair[0] + WIDTH..pair[1]].to_owned()).collect(),
    };
    Some((&word[..start], alternatives, &word[end + WIDTH..]))
}

fn sequence(inside: &str) -> Option<Vec<String>> {
    let (first, rest) = inside.split_once("..").filter(|_| inside.len() <= 40)?;
    let (last, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let step = step.parse::<i32>().ok()?.unsigned_abs().max(1);
    let run = |from: i64, to: i64| {
        let stride = if from <= to { i64::from(step) } else { -i64::from(step) };
        (0..=(to - from) / stride).map(move |n| from + n * stride)
    };
    if let ([from], [to]) = (first.as_bytes(), last.as_bytes())
        && from.is_ascii_alphabetic()
        && to.is_ascii_alphabetic()
    {
        let letters = run(i64::from(*from), i64::from(*to)).filter_map(|n| u8::try_from(n).ok());
        return Some(letters.map(|letter| char::from(letter).to_string()).collect());
    }
    let (from, to) = (i64::from(first.parse::<i32>().ok()?), i64::from(last.parse::<i32>().ok()?));
    if from.abs_diff(to) / u64::from(step) >= MAX_SEQUENCE {
        return Some(vec![first.to_owned(), text::with_wildcards("[0-9]*"), last.to_owned()]);
    }
    let width = if first.starts_with('0') && first.len() > 1 { first.len() } else { 0 };
    Some(run(from, to).map(|n| format!("{n:0width$}")).collect())
}
