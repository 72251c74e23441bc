//! Calls `shuck-parser`, within limits and around its faults.
//!
//! Only positions are taken from its tree, so it can be given a stand-in for the text: one of the
//! same length, without what it is known to get wrong.

use std::borrow::Cow;
use std::ops::Range;
use std::panic::catch_unwind;

use shuck_ast as ast;
use shuck_parser::parser::{ParseResult, Parser};
use shuck_parser::{ShellDialect, ShellProfile};

use super::blank::blanked;
use crate::shell::limits::{Budget, Gap, MAX_DEPTH};

/// Bounds the size of the parser's tree, and so its memory.
const FUEL: usize = 100_000;

/// The parser's time grows with brackets times length, and its stack with brackets. Text within
/// both of these is safe as it is.
const SMALL_BYTES: usize = 16 << 10;
const FEW_OPENERS: usize = 128;
/// Limits for other text, once its strings and here-documents are blank.
const MAX_OPENERS: usize = 1024;
const MAX_SYNTAX_BYTES: usize = 60_000;
const MAX_DOUBTFUL_PARAMETERS: usize = 12;

/// An error means that the parser could not be used at all.
pub fn parse(source: &str, budget: &mut Budget) -> Result<ParseResult, Gap> {
    let mut source = ascii(source);
    let mut count = openers(&source);
    if source.len() > SMALL_BYTES || count > FEW_OPENERS || is_hazardous(&source) {
        source = blanked(&source).ok_or(Gap::TooDeep)?.into();
        count = openers(&source);
        let syntax = source.bytes().filter(|byte| b" \t\n;&|<>$`'\"\\,*?".contains(byte)).count();
        if count > MAX_OPENERS || syntax > MAX_SYNTAX_BYTES || is_hazardous(&source) {
            return Err(Gap::TooLarge);
        }
    }
    let retries = 1usize << doubtful_parameters(&source);
    if !budget.parse(count * (count + source.len() / 32) + retries * (source.len() / 256)) {
        return Err(Gap::TooLarge);
    }
    let depth = budget.depth_left() + 2;
    let run = |source: &str| {
        let profile = || ShellProfile::native(ShellDialect::Bash);
        catch_unwind(|| Parser::with_limits_and_profile(source, depth, FUEL, profile()).parse())
            .ok()
    };
    let parsed = run(&source).ok_or_else(|| Gap::Syntax("the parser failed".to_owned()))?;
    let masked = parsed.is_err().then(|| masked(&source)).filter(|masked| *masked != source);
    Ok(masked.as_deref().and_then(run).filter(ParseResult::is_ok).unwrap_or(parsed))
}

/// Counts what makes the parser look ahead.
fn openers(source: &str) -> usize {
    source.bytes().filter(|byte| b"({[<".contains(byte)).count()
}

fn is_hazardous(source: &str) -> bool {
    has_many_prefixes(source) || doubtful_parameters(source) > MAX_DOUBTFUL_PARAMETERS
}

/// Counts each `${` that is not plainly closed. The parser's time can double with each.
fn doubtful_parameters(source: &str) -> usize {
    let (mut doubtful, mut open, mut previous) = (0, 0usize, 0);
    for byte in source.bytes() {
        match byte {
            b'{' if previous == b'$' => open += 1,
            b'}' => open = open.saturating_sub(1),
            b'"' | b'\'' | b'`' | b'\\' | b'(' | b'{' | b'\n' => {
                doubtful += std::mem::take(&mut open)
            }
            _ => {}
        }
        previous = byte;
    }
    doubtful + open
}

/// The parser recurses on these keywords without counting the depth.
fn has_many_prefixes(source: &str) -> bool {
    let words = || source.split(|c: char| !c.is_ascii_alphabetic());
    source.len() > MAX_DEPTH
        && words().filter(|word| matches!(*word, "time" | "coproc")).count() > MAX_DEPTH / 2
}

/// `text` with a dot for each byte that is not ASCII. The parser can slice through such a character.
pub fn ascii(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    text.bytes().map(|byte| if byte.is_ascii() { char::from(byte) } else { '.' }).collect()
}

/// `source` with the valid text that the parser trips on replaced: an escaped quote in `$'...'`,
/// a `}` that closes nothing, and `<(`, inside which it understands less than inside `$(`.
fn masked(source: &str) -> String {
    let mut masked = String::with_capacity(source.len());
    let (mut in_escapes, mut in_quotes, mut braces) = (false, false, 0usize);
    let mut chars = source.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' if !in_quotes => match chars.next() {
                Some('\'' | '"' | '{' | '}' | '(' | ')') => masked.push_str("__"),
                next => masked.extend([c].into_iter().chain(next)),
            },
            '<' | '>' if !in_quotes && chars.as_str().starts_with('(') => masked.push('$'),
            '}' if braces == 0 => masked.push('_'),
            _ => {
                match c {
                    '\'' if in_escapes => in_escapes = false,
                    '\'' if !in_quotes && masked.ends_with('$') => in_escapes = true,
                    '\'' => in_quotes = !in_quotes,
                    '{' => braces += 1,
                    '}' => braces -= 1,
                    _ => {}
                }
                masked.push(c);
            }
        }
    }
    masked
}

/// Whether `source` is exactly one `$(...)`.
pub fn is_substitution(source: &str, budget: &mut Budget) -> bool {
    let Ok(parsed) = parse(source, budget) else { return false };
    let [ast::Stmt { command: ast::Command::Simple(command), .. }] = &parsed.file.body.stmts[..]
    else {
        return false;
    };
    let mut found = Vec::new();
    substitutions(&command.name.parts, &mut found);
    parsed.is_ok() && found.first() == Some(&(0..source.len()))
}

pub fn range(span: ast::Span) -> Range<usize> {
    span.start.offset()..span.end.offset()
}

/// Collects where the parser saw substitutions start and end.
pub fn substitutions(parts: &[ast::WordPartNode], found: &mut Vec<Range<usize>>) {
    for part in parts {
        match &part.kind {
            ast::WordPart::DoubleQuoted { parts, .. } => substitutions(parts, found),
            ast::WordPart::CommandSubstitution { .. }
            | ast::WordPart::ProcessSubstitution { .. } => found.push(range(part.span)),
            _ => {}
        }
    }
}
