//! What readers need to know about a statement's text.

use std::ops::Range;

use crate::{Lexer, Token, TokenKind};

/// The database that a `USE` statement names, quoted as it stands.
#[inline]
pub fn used_database(sql: &[u8]) -> Option<&[u8]> {
    let mut code = matches!(sql.first()?, b'u' | b'U' | b'/' | b' ' | b'\n')
        .then(|| Lexer::new(sql))?
        .filter(|token| !token.is_comment());
    code.next().filter(|token| token.is("use"))?;
    code.next()
        .filter(|token| matches!(token.kind, TokenKind::Word | TokenKind::QuotedName))
        .map(|token| token.text)
}

/// The statements of a text, without the `;` between them. A compound statement stays whole, and
/// so does whatever was sent with one.
pub fn split_statements(sql: &[u8]) -> Vec<Range<usize>> {
    let (mut parts, mut part, mut open_cases) = (Vec::new(), None::<Range<usize>>, 0_usize);
    for token in Lexer::new(sql) {
        if token.is(";") {
            parts.extend(part.take());
        } else if token.is("end") && open_cases == 0 {
            return std::iter::once(0..sql.len()).collect();
        } else if part.is_some() || token.kind != TokenKind::Comment {
            open_cases = open_cases + usize::from(token.is("case")) - usize::from(token.is("end"));
            part = Some(part.map_or(token.start, |part| part.start)..token.end());
        }
    }
    parts.extend(part);
    parts
}

/// Whether a fingerprint stops where no statement can: inside brackets, or where an operand is due.
pub fn is_unfinished(fingerprint: &[u8]) -> bool {
    const LEADS: [&str; 14] = [
        "select", "from", "where", "and", "or", "in", "by", "set", "into", "values", "join", "on",
        "limit", "update",
    ];
    let (mut depth, mut last) = (0_isize, None);
    for token in Lexer::new(fingerprint) {
        depth += isize::from(token.is("(")) - isize::from(token.is(")"));
        last = Some(token);
    }
    let is_lock = fingerprint.ends_with(b"for update");
    depth > 0
        || last.is_some_and(|last| {
            last.is_any(&LEADS) && !is_lock
                || last.kind == TokenKind::Symbol && !last.is_any(&["?", ")"])
        })
}

/// The code that stands outside all brackets, with the outermost brackets themselves.
pub fn outer_tokens(sql: &[u8]) -> impl Iterator<Item = Token<'_>> {
    let mut depth = 0_usize;
    Lexer::new(sql).filter(move |token| {
        let was_outside = depth == 0;
        depth = (depth + usize::from(token.is("("))).saturating_sub(usize::from(token.is(")")));
        (was_outside || depth == 0) && !token.is_comment()
    })
}
