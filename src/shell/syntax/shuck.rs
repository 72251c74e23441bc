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

use crate::shell::limits::Budget;

/// Bounds the size of the parser's tree, and so its memory.
const FUEL: usize = 100_000;

/// `None` if the parser panics.
pub fn parse(source: &str, budget: &Budget) -> Option<ParseResult> {
    let depth = budget.depth_left() + 2;
    let run = |source: &str| {
        let profile = || ShellProfile::native(ShellDialect::Bash);
        catch_unwind(|| Parser::with_limits_and_profile(source, depth, FUEL, profile()).parse())
            .ok()
    };
    let source = ascii(source);
    let parsed = run(&source)?;
    let masked = parsed.is_err().then(|| masked(&source)).filter(|masked| *masked != source);
    masked.as_deref().and_then(run).filter(ParseResult::is_ok).or(Some(parsed))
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
pub fn is_substitution(source: &str, budget: &Budget) -> bool {
    let Some(parsed) = parse(source, budget) else { return false };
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
