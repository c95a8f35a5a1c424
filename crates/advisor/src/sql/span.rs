//! Runs of tokens, and the ways to take them apart.

use std::ops::{Deref, Range};
use std::sync::Arc;

use super::{Explainable, SqlToken};

/// A run of tokens of one statement.
pub(crate) type Span<'a> = &'a [SqlToken];

/// A span that can be kept.
#[derive(Clone, Debug, Default)]
pub(crate) struct Excerpt {
    tokens: Arc<[SqlToken]>,
    range: Range<usize>,
}

impl Deref for Excerpt {
    type Target = [SqlToken];

    fn deref(&self) -> Span<'_> {
        self.tokens.get(self.range.clone()).unwrap_or_default()
    }
}

impl Excerpt {
    /// With so many of the tokens before it, as the keywords of a clause are.
    pub fn with_before(&self, tokens: usize) -> Span<'_> {
        let start =
            if self.is_empty() { self.range.end } else { self.range.start.saturating_sub(tokens) };
        &self.tokens[start..self.range.end]
    }
}

impl Explainable {
    pub(crate) fn excerpt(&self, range: Range<usize>) -> Excerpt {
        Excerpt { tokens: self.tokens.clone(), range }
    }
}

/// Where a span lies among the tokens.
pub(crate) fn range(span: Span) -> Range<usize> {
    span.first().map_or(0..0, |first| first.at..first.at + span.len())
}

/// Where a span lies in the logged text.
pub(crate) fn bytes(span: Span) -> Range<usize> {
    span.first().zip(span.last()).map_or(0..0, |(first, last)| first.bytes.start..last.bytes.end)
}

/// A span as the sample spells it.
pub(crate) fn text(span: Span<'_>) -> &str {
    span.first().and_then(|first| first.logged.get(bytes(span))).unwrap_or_default()
}

pub(crate) fn contains(outer: Span, inner: Span) -> bool {
    inner.first().is_some_and(|first| range(outer).contains(&first.at))
}

/// The positions of the tokens that are inside no bracket and no `CASE`.
pub(crate) fn outermost(span: Span<'_>) -> impl Iterator<Item = usize> {
    let next = move |&at: &usize| Some(at + span.get(at)?.reach + 1);
    std::iter::successors(Some(0), next).take_while(move |&at| at < span.len())
}

/// The first of the words among the outermost tokens.
pub(crate) fn find(span: Span, words: &[&str]) -> Option<usize> {
    outermost(span).find(|&at| span[at].is_any(words))
}

/// Whether one of the words stands at any depth.
pub(crate) fn has(span: Span, words: &[&str]) -> bool {
    span.iter().any(|token| token.is_any(words))
}

/// The parts between outermost commas.
pub(crate) fn items(span: Span<'_>) -> Vec<Span<'_>> {
    let mut start = 0;
    let commas = outermost(span).filter(|&at| span[at].is(","));
    let ends = commas.chain((!span.is_empty()).then_some(span.len()));
    ends.map(|end| &span[std::mem::replace(&mut start, end + 1)..end]).collect()
}

/// What stands on either side of the first outermost `operator`.
pub(crate) fn sides<'a>(span: Span<'a>, operator: &str) -> Option<[Span<'a>; 2]> {
    let at = find(span, &[operator])?;
    Some([&span[..at], &span[at + 1..]])
}

/// What is inside, if the span is one pair of brackets.
pub(crate) fn bracketed(span: Span<'_>) -> Option<Span<'_>> {
    match span {
        [open, inside @ .., _] if open.is("(") && open.reach == span.len() - 1 => Some(inside),
        _ => None,
    }
}

/// Without the brackets that only group it.
pub(crate) fn bare(mut span: Span<'_>) -> Span<'_> {
    let is_query = |span: Span| span.first().is_some_and(|first| first.is_any(&["select", "with"]));
    while let Some(inside) = bracketed(span).filter(|inside| !is_query(inside)) {
        span = inside;
    }
    span
}

/// The arguments, if the span is a call of one of the functions.
pub(crate) fn call<'a>(span: Span<'a>, functions: &[&str]) -> Option<Vec<Span<'a>>> {
    let (_, rest) = bare(span).split_first().filter(|(name, _)| name.is_any(functions))?;
    bracketed(rest).map(items)
}

/// What follows LIKE, up to any ESCAPE clause.
pub(crate) fn without_escape(pattern: Span<'_>) -> Span<'_> {
    sides(pattern, "escape").map_or(pattern, |[pattern, _]| pattern)
}
