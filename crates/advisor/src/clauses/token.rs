//! The tokens of a sample, each of which knows its place in the text.

use std::ops::Range;

use slowlens_fingerprint::{Escapes, Lexer, TokenKind};

use crate::SqlMode;

/// A run of tokens.
pub(crate) type Span<'a> = &'a [Token<'a>];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    sql: &'a str,
    start: usize,
    /// How far ahead the `)` of a `(` stands, or the `END` of a `CASE`. Otherwise 0.
    pub reach: usize,
}

/// Leaves out comments and optimizer hints.
pub(crate) fn tokens(sql: &str, mode: SqlMode) -> Vec<Token<'_>> {
    let escapes = if mode.no_backslash_escapes { Escapes::None } else { Escapes::Backslash };
    let mut tokens: Vec<Token> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let mut in_hint = false;
    for lexed in Lexer::with_escapes(sql.as_bytes(), escapes) {
        in_hint = lexed.is("/*+") || in_hint && lexed.kind != TokenKind::CodeCommentEnd;
        if in_hint || lexed.is_comment() {
            continue;
        }
        let Some(text) = sql.get(lexed.start..lexed.end()) else { return Vec::new() };
        let dotted = sql[..lexed.start].ends_with('.') || sql[lexed.end()..].starts_with('.');
        let (kind, text) = match lexed.kind {
            TokenKind::Word if dotted => (TokenKind::QuotedName, text),
            TokenKind::String if mode.ansi_quotes && text.starts_with('"') => {
                (TokenKind::QuotedName, text)
            }
            kind => (kind, text),
        };
        let token = Token { kind, text, sql, start: lexed.start, reach: 0 };
        let at = tokens.len();
        if token.is_any(&["(", "case"]) {
            open.push(at);
        } else if let Some(opener) =
            open.pop_if(|&mut opener| token.is(if tokens[opener].is("(") { ")" } else { "end" }))
        {
            tokens[opener].reach = at - opener;
        }
        tokens.push(token);
    }
    if open.is_empty() { tokens } else { Vec::new() }
}

impl<'a> Token<'a> {
    /// Whether this is the given keyword or symbol, in any case.
    pub fn is(&self, text: &str) -> bool {
        self.kind != TokenKind::QuotedName && self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn name(&self) -> Option<String> {
        match (self.kind, self.text.get(..1)) {
            (TokenKind::QuotedName, Some(quote @ ("`" | "\""))) => {
                Some(self.inside()?.replace(&quote.repeat(2), quote))
            }
            (TokenKind::Word | TokenKind::QuotedName, _) => Some(self.text.to_owned()),
            _ => None,
        }
    }

    /// What stands between the quotes, escapes and all.
    pub fn inside(&self) -> Option<&'a str> {
        self.text.get(1..self.text.len().checked_sub(1)?)
    }
}

/// Where a span lies in the sample.
pub(crate) fn bytes(span: Span) -> Range<usize> {
    match (span.first(), span.last()) {
        (Some(first), Some(last)) => first.start..last.start + last.text.len(),
        _ => 0..0,
    }
}

/// A span as the sample spells it.
pub(crate) fn text<'a>(span: Span<'a>) -> &'a str {
    span.first().map_or("", |first| &first.sql[bytes(span)])
}

/// The positions of the tokens that are inside no bracket and no `CASE`.
pub(crate) fn outermost(span: Span<'_>) -> impl Iterator<Item = usize> {
    let next = move |&at: &usize| Some(at + span.get(at)?.reach + 1);
    std::iter::successors(Some(0), next).take_while(move |&at| at < span.len())
}

pub(crate) fn find(span: Span, words: &[&str]) -> Option<usize> {
    outermost(span).find(|&at| span[at].is_any(words))
}

/// The parts between outermost separators. The `AND` of a `BETWEEN` separates nothing.
pub(crate) fn split<'a>(span: Span<'a>, separators: &[&str]) -> Vec<Span<'a>> {
    let (mut parts, mut start, mut in_between) = (Vec::new(), 0, false);
    for at in outermost(span) {
        if span[at].is("between") {
            in_between = true;
        } else if in_between && span[at].is("and") {
            in_between = false;
        } else if span[at].is_any(separators) {
            parts.push(&span[start..at]);
            start = at + 1;
        }
    }
    parts.push(&span[start..]);
    parts
}

/// What is inside, if the span is one pair of brackets.
pub(crate) fn bracketed(span: Span<'_>) -> Option<Span<'_>> {
    match span {
        [open, inside @ .., _] if open.is("(") && open.reach == span.len() - 1 => Some(inside),
        _ => None,
    }
}

pub(crate) fn is_query(span: Span) -> bool {
    span.first().is_some_and(|first| first.is_any(&["select", "with"]))
}

/// Without the brackets that only group it.
pub(crate) fn bare(mut span: Span<'_>) -> Span<'_> {
    while let Some(inside) = bracketed(span).filter(|inside| !is_query(inside)) {
        span = inside;
    }
    span
}

/// The arguments, if the span is a call of one of the functions.
pub(crate) fn call<'a>(span: Span<'a>, functions: &[&str]) -> Option<Vec<Span<'a>>> {
    let (_, rest) = bare(span).split_first().filter(|(name, _)| name.is_any(functions))?;
    let inside = bracketed(rest)?;
    Some(if inside.is_empty() { Vec::new() } else { split(inside, &[","]) })
}

pub(crate) fn has(span: Span, words: &[&str]) -> bool {
    span.iter().any(|token| token.is_any(words))
}
