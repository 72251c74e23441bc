//! Redirects and here-documents.

use std::ops::Range;

use shuck_ast as ast;

use super::{Reader, bare};
use crate::shell::limits::Gap;
use crate::shell::syntax::shuck::{self, range};
use crate::shell::syntax::word::{Mode, Scanner, ends_in_escape};
use crate::shell::syntax::{Piece, Redirect, Word};

impl Reader<'_> {
    pub(super) fn redirect(&mut self, redirect: &ast::Redirect) -> Redirect {
        use ast::RedirectKind as Kind;
        let op = match redirect.kind {
            Kind::Output => ">",
            Kind::Clobber => ">|",
            Kind::Append => ">>",
            Kind::Input => "<",
            Kind::ReadWrite => "<>",
            Kind::HereDoc | Kind::HereDocStrip => "<<",
            Kind::HereString => "<<<",
            Kind::DupOutput => ">&",
            Kind::DupInput => "<&",
            Kind::OutputBoth => "&>",
        };
        self.covered.extend(redirect.fd_var_span.map(range));
        let (target, body) = match &redirect.target {
            // The descriptor that `2>&1` copies has no place of its own in the source.
            ast::RedirectTarget::Word(word) if range(word.span).is_empty() => {
                let written = self.source.get(range(redirect.span)).unwrap_or_default();
                (bare(written.rsplit('&').next().unwrap_or_default()), None)
            }
            ast::RedirectTarget::Word(word) => (self.word(&[word]), None),
            ast::RedirectTarget::Heredoc(document) => {
                let (delimiter, body) = self.document(document);
                (vec![Piece::Quoted(delimiter)], Some(body))
            }
        };
        let before = self.source.get(..redirect.span.start.offset()).unwrap_or_default();
        let digits = before.trim_end_matches(|c: char| c.is_ascii_digit()).len()..before.len();
        let written =
            is_descriptor(self.source, digits.clone()).then(|| before[digits].parse().ok());
        let descriptor = redirect.fd.or(written.flatten());
        Redirect { descriptor, op, target, body }
    }

    /// A here-document's delimiter and body.
    fn document(&mut self, document: &ast::Heredoc) -> (String, Word) {
        let ast::Heredoc { delimiter, body } = document;
        // The parser's own `quoted` is wrong for the second here-document on a line.
        let written = self.scan(range(delimiter.span), Mode::Word, &[]);
        let is_quoted = written.iter().any(|piece| matches!(piece, Piece::Quoted(_)));
        let cooked = written.iter().map(|piece| match piece {
            Piece::Bare(text) | Piece::Quoted(text) => text,
            _ => "\n",
        });
        let cooked: String = cooked.collect();
        let is_same = shuck::ascii(&cooked) == delimiter.cooked.as_str();
        self.delimiters.push(cooked.clone());
        self.covered.push(range(body.span));
        let mut text = self.source.get(range(body.span)).unwrap_or_default().to_owned();
        if !is_quoted {
            text = join_continued_lines(&text);
        }
        if delimiter.strip_tabs {
            text = text.split_inclusive('\n').map(|line| line.trim_start_matches('\t')).collect();
        }
        if !is_same || text.split_terminator('\n').any(|line| line == cooked) {
            self.budget.gap(Gap::Unsupported("a here-document whose end is unclear"));
        }
        if is_quoted {
            return (cooked, vec![Piece::Quoted(text)]);
        }
        (cooked, Scanner::read(&text, 0..text.len(), Mode::Document, &[], self.budget))
    }
}

/// Whether a word is the `3` of `3<<EOF`, which the parser takes for an argument.
pub(super) fn is_descriptor(source: &str, word: Range<usize>) -> bool {
    source.get(word.end..).is_some_and(|after| after.starts_with("<<"))
        && source.get(..word.start).is_some_and(|before| before.ends_with([' ', '\t']))
        && source.get(word).is_some_and(|text| text.bytes().all(|byte| byte.is_ascii_digit()))
}

fn join_continued_lines(text: &str) -> String {
    text.split_inclusive('\n')
        .map(|line| {
            line.strip_suffix('\n')
                .filter(|it| ends_in_escape(it))
                .map_or(line, |it| &it[..it.len() - 1])
        })
        .collect()
}
