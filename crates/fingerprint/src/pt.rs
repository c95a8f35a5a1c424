//! pt-query-digest's fingerprint and Query ID, as its manual and its output show them.
//!
//! That tool edits the text in passes and knows no tokens, so `t1.b2` becomes `t?` and a quote in a
//! comment opens a string. Tickets are keyed by the result, so the quirks are kept.

mod clauses;
mod values;

use std::fmt;

use md5::{Digest, Md5};
use memchr::memmem;

/// The MD5 of a fingerprint, or of whatever else a report is grouped by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueryId(u128);

impl QueryId {
    pub fn of(fingerprint: &[u8]) -> Self {
        Self(u128::from_be_bytes(Md5::digest(fingerprint).into()))
    }

    pub fn of_statement(sql: &[u8]) -> Self {
        Self::of(&fingerprint(sql))
    }

    /// The digits of a word that may be part of an id, as in `0x62256D82BDDACF4C22ED5FC67B...`.
    pub fn digits_in(word: &str) -> Option<String> {
        let digits = word.trim_start_matches("0x").trim_end_matches('.');
        (digits.len() >= 8 && digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .then(|| digits.to_ascii_uppercase())
    }
}

impl fmt::Display for QueryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032X}", self.0)
    }
}

/// A statement as that tool holds it: a command of the protocol has no `# `.
pub fn statement(sql: &[u8]) -> &[u8] {
    if sql.starts_with(crate::ADMIN_COMMAND) { &sql[2..] } else { sql }
}

pub fn fingerprint(sql: &[u8]) -> Vec<u8> {
    let sql = statement(sql);
    if sql.starts_with(b"SELECT /*!40001 SQL_NO_CACHE */ * FROM `") {
        return b"mysqldump".to_vec();
    }
    if has_checksum_mark(sql) {
        return b"percona-toolkit".to_vec();
    }
    if sql.starts_with(&crate::ADMIN_COMMAND[2..]) {
        return sql.to_vec();
    }
    if let Some(call) = clauses::call(sql) {
        return call.to_ascii_lowercase();
    }
    let text = values::without_comments(clauses::up_to_second_row(sql));
    if clauses::is_use(&text) {
        return b"use ?".to_vec();
    }
    let text = values::without_values(&text);
    clauses::collapsed(&text)
}

/// Like `/*shop.orders:3/7*/`, which pt-table-checksum puts in its statements.
fn has_checksum_mark(sql: &[u8]) -> bool {
    memmem::find_iter(sql, b"/*").any(|at| {
        let table = word_end(sql, at + 2);
        let chunk = word_end(sql, table + 1);
        table > at + 2
            && chunk > table + 1
            && sql.get(table) == Some(&b'.')
            && matches!(
                sql.get(chunk..),
                Some([b':', b'0'..=b'9', b'/', b'0'..=b'9', b'*', b'/', ..])
            )
    })
}

/// Copies a text, letting `rule` replace what starts at each offset: it returns where that ends, and
/// what stands for it.
fn rewrite<'a>(text: &[u8], mut rule: impl FnMut(usize) -> Option<(usize, &'a [u8])>) -> Vec<u8> {
    let (mut out, mut copied, mut at) = (Vec::with_capacity(text.len()), 0, 0);
    while at < text.len() {
        if let Some((end, replacement)) = rule(at) {
            out.extend_from_slice(&text[copied..at]);
            out.extend_from_slice(replacement);
            (copied, at) = (end, end);
        } else {
            at += 1;
        }
    }
    out.extend_from_slice(&text[copied..]);
    out
}

fn run_end(text: &[u8], at: usize, belongs: impl Fn(u8) -> bool) -> usize {
    at + text.iter().skip(at).take_while(|&&byte| belongs(byte)).count()
}

fn spaces_end(text: &[u8], at: usize) -> usize {
    run_end(text, at, |byte| byte.is_ascii_whitespace())
}

fn word_end(text: &[u8], at: usize) -> usize {
    run_end(text, at, is_word)
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Where `expected` ends, if it stands at `at` in any case and not in the middle of a word.
#[inline]
fn words_at(text: &[u8], at: usize, expected: &str) -> Option<usize> {
    let end = at + expected.len();
    (*text.get(at)? | 0x20 == expected.as_bytes()[0]
        && text.get(at..end)?.eq_ignore_ascii_case(expected.as_bytes())
        && (at == 0 || !is_word(text[at - 1])))
    .then_some(end)
}

/// Likewise, and the word ends there.
#[inline]
fn whole_word_at(text: &[u8], at: usize, expected: &str) -> Option<usize> {
    words_at(text, at, expected).filter(|&end| word_end(text, end) == end)
}
