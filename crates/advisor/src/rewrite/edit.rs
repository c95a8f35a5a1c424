//! Changes to a sample's text, which leave the rest of it as it was logged.

use std::ops::Range;

use crate::sql::span::{Span, bytes, find, text};

pub(super) struct Edit {
    bytes: Range<usize>,
    sql: String,
}

impl Edit {
    pub fn replace(span: Span, sql: impl Into<String>) -> Self {
        Self { bytes: bytes(span), sql: sql.into() }
    }

    pub fn after(span: Span, sql: impl Into<String>) -> Self {
        Self { bytes: bytes(span).end..bytes(span).end, sql: sql.into() }
    }

    /// Replaces all from the end of one span to the end of a later one.
    pub fn after_through(before: Span, last: Span, sql: impl Into<String>) -> Self {
        Self { bytes: bytes(before).end..bytes(last).end, sql: sql.into() }
    }

    /// Replaces all from the start of one span to the end of the last of the others.
    pub fn replace_through(first: Span, others: &[Span], sql: impl Into<String>) -> Self {
        let end = others.iter().map(|span| bytes(span).end).fold(bytes(first).end, usize::max);
        Self { bytes: bytes(first).start..end, sql: sql.into() }
    }
}

/// Of edits that overlap, the first is made.
pub(super) fn splice(sql: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|edit| (edit.bytes.start, edit.bytes.end));
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut spliced, mut copied) = (String::new(), 0);
    for Edit { bytes, sql: new } in edits {
        let Some(kept) = sql.get(copied..bytes.start) else { continue };
        spliced.push_str(kept);
        // Quotes and brackets need no space around them, but what replaces them may.
        if spliced.ends_with(is_word) && new.starts_with(|c| is_word(c) || c == '(') {
            spliced.push(' ');
        }
        spliced.push_str(&new);
        copied = bytes.end;
        if new.is_empty() && !sql[copied..].starts_with(|c: char| is_word(c) || "`(".contains(c)) {
            spliced.truncate(spliced.trim_end_matches(' ').len());
        } else if sql[copied..].starts_with(is_word) && !spliced.ends_with([' ', '(']) {
            spliced.push(' ');
        }
    }
    spliced + &sql[copied..]
}

/// A condition, in a form that can stand beside AND.
pub(super) fn operand(condition: Span) -> String {
    match find(condition, &["or", "xor", "||"]) {
        Some(_) => format!("({})", text(condition)),
        None => text(condition).to_owned(),
    }
}

/// Like ` WHERE a AND b`, or nothing.
pub(super) fn where_all(conditions: impl IntoIterator<Item = String>) -> String {
    clause("WHERE", &conditions.into_iter().collect::<Vec<_>>().join(" AND "))
}

/// Like ` ORDER BY a DESC, b`.
pub(super) fn order_by(terms: impl IntoIterator<Item = (impl AsRef<str>, bool)>) -> String {
    let term = |(sql, descends): (_, bool)| {
        format!("{}{}", AsRef::<str>::as_ref(&sql), if descends { " DESC" } else { "" })
    };
    clause("ORDER BY", &terms.into_iter().map(term).collect::<Vec<_>>().join(", "))
}

/// Like ` ORDER BY a`, or nothing.
pub(super) fn clause(keyword: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!(" {keyword} {body}") }
}
