//! Holds a statement of any length in bounded memory, by dropping what its fingerprint ignores.

use std::ops::Range;

use crate::writer::FingerprintWriter;
use crate::{Lexer, Token, TokenKind};

/// A statement is shortened whenever it reaches this length.
pub const LONG_SQL_BYTES: usize = 16 << 20;
/// The start stays as it is, for the sample.
const HEAD_BYTES: usize = 512 << 10;
/// So does the end, where a reader may still be looking for the statement's end.
const TAIL_BYTES: usize = 5 << 20;
/// Shorter values and comments are not worth the trouble.
const LONG_TOKEN_BYTES: usize = 16;

/// Collects a statement from its pieces.
#[derive(Clone, Debug, Default)]
pub struct SqlBuffer(Vec<u8>);

impl SqlBuffer {
    #[inline]
    pub fn extend(&mut self, piece: &[u8]) {
        for part in piece.chunks(HEAD_BYTES) {
            self.0.extend_from_slice(part);
            if self.0.len() >= LONG_SQL_BYTES {
                shorten(&mut self.0, 0);
            }
        }
    }

    /// Also gives back the memory that a long statement took.
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
        self.0.shrink_to(HEAD_BYTES);
    }

    /// Text with the statement's fingerprint, start and end. Below [`LONG_SQL_BYTES`], it is the
    /// statement.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

/// Removes bytes from the middle of the unfinished statement at `text[start..]`, such that it has
/// the same fingerprint however it goes on. Afterwards it is well below [`LONG_SQL_BYTES`].
pub fn shorten(text: &mut Vec<u8>, start: usize) {
    let middle = |text: &[u8]| HEAD_BYTES..(text.len() - start).saturating_sub(TAIL_BYTES);
    let repeats = repeats(&text[start..], middle(text));
    remove(text, start, &repeats);
    if text.len() - start > HEAD_BYTES + TAIL_BYTES + (1 << 20) {
        let filling = filling(&text[start..], middle(text));
        remove(text, start, &filling);
    }
    // What is left is no SQL that a server would take, such as megabytes of one name.
    if text.len() - start > LONG_SQL_BYTES / 8 * 7 {
        let rest = middle(text);
        text.drain(start + rest.start + (2 << 20)..start + rest.end);
    }
}

/// Further rows, further items of IN lists, and whatever follows the longest fingerprint.
fn repeats(sql: &[u8], middle: Range<usize>) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    let mut last = None;
    FingerprintWriter::default().write_with(Lexer::new(sql), |at, written| {
        if !middle.contains(&at) {
            return;
        }
        match (last.replace((at, written)), ranges.last_mut()) {
            (Some((from, before)), Some(range)) if before == written && range.end == from => {
                range.end = at
            }
            (Some((from, before)), _) if before == written => ranges.push(from..at),
            _ => {}
        }
    });
    ranges
}

/// The inside of long strings, numbers, comments and spaces.
fn filling(sql: &[u8], middle: Range<usize>) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut add = |from: usize, to: usize, is_safe: &dyn Fn(usize) -> bool| {
        let inside = from.max(middle.start)..to.min(middle.end);
        let (first, last) =
            (inside.clone().find(|&at| is_safe(at)), inside.rev().find(|&at| is_safe(at)));
        ranges.extend(first.zip(last).map(|(first, last)| first..last));
    };
    let mut end = 0;
    for token in Lexer::new(sql) {
        if token.start > end + LONG_TOKEN_BYTES {
            add(end + 1, token.start, &|_| true);
        }
        end = token.end();
        if token.text.len() > LONG_TOKEN_BYTES
            && matches!(token.kind, TokenKind::String | TokenKind::Number | TokenKind::Comment)
        {
            add(token.start + 3, end - 2, &|at| can_join_at(&token, at - token.start));
        }
    }
    if sql.len() > end + LONG_TOKEN_BYTES {
        add(end + 1, sql.len(), &|_| true);
    }
    ranges
}

/// Whether what stands before `at` leaves the meaning of the next byte alone: it is not half of an
/// escape, of a doubled quote or of a comment's end.
fn can_join_at(token: &Token<'_>, at: usize) -> bool {
    let before = &token.text[1..at];
    let run = |byte: u8| before.iter().rev().take_while(|&&earlier| earlier == byte).count();
    match (token.kind, before.last()) {
        (TokenKind::String, Some(b'\\')) => run(b'\\') % 2 == 0,
        (TokenKind::String, Some(&last)) => last != token.text[0],
        (TokenKind::Comment, last) => last != Some(&b'*'),
        (_, last) => last.is_some_and(u8::is_ascii_hexdigit),
    }
}

/// `ranges` are in order, and count from `start`.
fn remove(text: &mut Vec<u8>, start: usize, ranges: &[Range<usize>]) {
    let (mut kept, mut read) = (start, start);
    let end = std::iter::once(text.len()..text.len());
    for range in ranges.iter().map(|range| start + range.start..start + range.end).chain(end) {
        text.copy_within(read..range.start, kept);
        kept += range.start - read;
        read = range.end;
    }
    text.truncate(kept);
}
