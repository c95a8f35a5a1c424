//! A statement's skeleton is its text with one stand-in for each kind of literal and comment.
//!
//! Applications send the same text with other values again and again, and finding the values takes
//! far less time than lexing all the names between them. The search knows no context, so it may
//! take a digit inside backticks for a number. [`is_sound`] tells, and its verdict holds for every
//! statement with that skeleton: up to each stand-in, the lexer reads the same bytes in all of them.

use std::ops::Range;

use crate::blocks::{extend, is_word_byte, next_literal, word_end};
use crate::{Escapes, Lexer, TokenKind, comment_end, quoted_end};

/// Replaces `skeleton` with that of `sql`. `None` if a quote or comment seems to stay open.
#[inline]
pub(crate) fn write(sql: &[u8], skeleton: &mut Vec<u8>) -> Option<()> {
    write_with(sql, skeleton, |_| {})
}

/// Whether the lexer agrees with all that the skeleton leaves out.
pub(crate) fn is_sound(sql: &[u8]) -> bool {
    let mut left_out = Vec::new();
    if write_with(sql, &mut Vec::new(), |range| left_out.push(range)).is_none() {
        return false;
    }
    let (mut left_out, mut follows_dot) = (left_out.into_iter().peekable(), false);
    for token in Lexer::new(sql) {
        if matches!(token.kind, TokenKind::String | TokenKind::Number | TokenKind::Comment) {
            left_out.next_if_eq(&(token.start..token.end()));
        }
        // A function that is named `in` keeps all its arguments.
        if follows_dot && token.is("in") {
            return false;
        }
        follows_dot = token.text == b"." || follows_dot && token.is_comment();
    }
    left_out.peek().is_none()
}

#[inline(always)]
fn write_with(
    sql: &[u8],
    skeleton: &mut Vec<u8>,
    mut leave_out: impl FnMut(Range<usize>),
) -> Option<()> {
    skeleton.clear();
    let (mut copied, mut at) = (0, 0);
    loop {
        at = next_literal(sql, at);
        let Some(&first) = sql.get(at) else { break };
        let (stand_in, end): (&[u8; 4], _) = match first {
            b'\'' => (b"''  ", quoted_end(sql, at, Escapes::Backslash)?),
            b'"' => (b"\"\"  ", quoted_end(sql, at, Escapes::Backslash)?),
            b'/' if starts_plain_comment(&sql[at..]) => (b"/**/", comment_end(sql, at)?),
            b'/' => {
                at += 1;
                continue;
            }
            _ => match number_end(sql, at) {
                Some(end) => (b"0   ", end),
                None => {
                    at = word_end(sql, at);
                    continue;
                }
            },
        };
        extend(skeleton, &sql[copied..], at - copied);
        let opens_list = first != b'/' && opens_in_list(&sql[..at]);
        skeleton.extend_from_slice(stand_in);
        skeleton.truncate(skeleton.len() - 4 + stand_in.trim_ascii_end().len());
        leave_out(at..end);
        at = opens_list.then(|| list_end(sql, end)).flatten().unwrap_or(end);
        copied = at;
    }
    skeleton.extend_from_slice(&sql[copied..]);
    Some(())
}

/// The others may hold code.
#[inline(always)]
fn starts_plain_comment(text: &[u8]) -> bool {
    text.starts_with(b"/*") && !matches!(text[2..], [b'+' | b'!', ..] | [b'M', b'!', ..])
}

/// The end of the number at `start`, if what surrounds it leaves no doubt that it is one.
#[inline(always)]
fn number_end(sql: &[u8], start: usize) -> Option<usize> {
    let joins = |byte: &u8| is_word_byte(*byte) || *byte == b'.';
    // After `/*!`, digits are a version.
    if sql[..start].last().is_some_and(|byte| joins(byte) || *byte == b'!') {
        return None;
    }
    let run_end = |at: usize, belongs: fn(&u8) -> bool| {
        at + sql[at..].iter().take_while(|byte| belongs(byte)).count()
    };
    let end = run_end(start, u8::is_ascii_digit);
    let end = match sql[end..] {
        [b'.', ..] => run_end(end + 1, u8::is_ascii_digit),
        [b'x', digit, ..] if sql[start..end] == *b"0" && digit.is_ascii_hexdigit() => {
            run_end(end + 1, u8::is_ascii_hexdigit)
        }
        _ => end,
    };
    (!sql.get(end).is_some_and(joins)).then_some(end)
}

#[inline(always)]
fn opens_in_list(before: &[u8]) -> bool {
    matches!(
        before,
        [.., b' ', b'I' | b'i', b'N' | b'n', b' ', b'(']
            | [.., b' ', b'I' | b'i', b'N' | b'n', b'(']
    )
}

/// Where the bracket stands that closes a list, if only literals come before it. Lists of any
/// length have one fingerprint.
fn list_end(sql: &[u8], mut at: usize) -> Option<usize> {
    while *sql.get(at)? == b',' {
        at += 1 + usize::from(sql.get(at + 1) == Some(&b' '));
        at = match sql.get(at)? {
            b'\'' => quoted_end(sql, at, Escapes::Backslash)?,
            b'0'..=b'9' => number_end(sql, at)?,
            _ => return None,
        };
    }
    (sql[at] == b')').then_some(at)
}
