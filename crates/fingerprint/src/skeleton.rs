//! A statement's skeleton is its text with one stand-in for each kind of literal and comment.
//!
//! Applications send the same text with other values again and again, and finding the values takes
//! far less time than lexing all the names between them. The search knows no context, so it may
//! take a digit inside backticks for a number. [`is_sound`] tells, and its verdict holds for every
//! statement with that skeleton: up to each stand-in, the lexer reads the same bytes in all of them.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::{FixedState, FoldHasher};

use crate::blocks::{digits_end, is_word_byte, next_literal, word_end};
use crate::{Escapes, Lexer, TokenKind, comment_end, quoted_end};

/// The hash of the skeleton of `sql`. `None` if a quote or comment seems to stay open.
#[inline]
pub(crate) fn hash(sql: &[u8], hasher: FoldHasher<'_>) -> Option<u64> {
    hash_with(sql, hasher, |_| {})
}

/// Whether the lexer agrees with all that the skeleton leaves out.
pub(crate) fn is_sound(sql: &[u8]) -> bool {
    let mut left_out = Vec::new();
    if hash_with(sql, FixedState::default().build_hasher(), |range| left_out.push(range)).is_none()
    {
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
fn hash_with(
    sql: &[u8],
    mut hasher: FoldHasher<'_>,
    mut leave_out: impl FnMut(Range<usize>),
) -> Option<u64> {
    let (mut hashed, mut at) = (0, 0);
    loop {
        at = next_literal(sql, at);
        let Some(&first) = sql.get(at) else { break };
        // A string's or a comment's opening stands for it. A number shows only in where one `write`
        // ends and the next starts, which foldhash, unlike some hashers, tells apart.
        let (opening, end) = match first {
            b'\'' | b'"' => (1, quoted_end(sql, at, Escapes::Backslash)?),
            b'/' if starts_plain_comment(&sql[at..]) => (2, comment_end(sql, at)?),
            b'/' => {
                at += 1;
                continue;
            }
            _ => match number_end(sql, at) {
                Some(end) => (0, end),
                None => {
                    at = word_end(sql, at);
                    continue;
                }
            },
        };
        hasher.write(&sql[hashed..at + opening]);
        let opens_list = first != b'/' && opens_in_list(&sql[..at]);
        leave_out(at..end);
        at = opens_list.then(|| list_end(sql, end)).flatten().unwrap_or(end);
        hashed = at;
    }
    hasher.write(&sql[hashed..]);
    Some(hasher.finish())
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
    let end = digits_end(sql, start);
    let end = match sql[end..] {
        [b'.', ..] => digits_end(sql, end + 1),
        [b'x', digit, ..] if sql[start..end] == *b"0" && digit.is_ascii_hexdigit() => {
            end + 1 + sql[end + 1..].iter().take_while(|byte| byte.is_ascii_hexdigit()).count()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_values_of_literals_leave_the_hash_as_it_is() {
        let hash = |sql: &str| hash(sql.as_bytes(), FixedState::default().build_hasher()).unwrap();
        assert_eq!(hash("a 1, 'b' IN (2) /*c*/"), hash("a 3.5, '' IN (4, 5) /**/"));
        let others = [
            "a , b",
            "a 1, b",
            "a ,1 b",
            "a '', b",
            "a \"\", b",
            "a /**/, b",
            "a /1, b",
            "a , b 1",
            "a , b ",
        ];
        let hashes: foldhash::HashSet<_> = others.into_iter().map(hash).collect();
        assert_eq!(hashes.len(), others.len());
    }
}
