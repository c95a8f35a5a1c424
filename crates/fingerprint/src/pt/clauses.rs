//! The passes that shorten lists and clauses.

use memchr::{memchr_iter, memmem, memrchr};

use super::{rewrite, run_end, spaces_end, whole_word_at, words_at};

/// A call up to its arguments, if they touch the name.
pub(super) fn call(sql: &[u8]) -> Option<&[u8]> {
    let sql = sql.trim_ascii_start();
    let name = Some(spaces_end(sql, words_at(sql, 0, "call")?)).filter(|&name| name > 4)?;
    let end = run_end(sql, name, |byte| !byte.is_ascii_whitespace());
    memrchr(b'(', &sql[name..end]).filter(|&length| length > 0).map(|length| &sql[..name + length])
}

/// Of an `INSERT INTO`, all from the first `), (` on is dropped, even inside a string.
pub(super) fn up_to_second_row(sql: &[u8]) -> &[u8] {
    let first_row_end = || {
        let verb = words_at(sql, 0, "insert").or_else(|| words_at(sql, 0, "replace"))?;
        let verb = match words_at(sql, verb + 1, "ignore") {
            Some(end) if sql[verb] == b' ' => end,
            _ => verb,
        };
        let into = words_at(sql, spaces_end(sql, verb), "into")?;
        let row = (into + 1..sql.len()).find_map(|at| {
            sql[at..].get(..6).filter(|word| word.eq_ignore_ascii_case(b"values"))?;
            after(sql, at + 6, b'(')
        })?;
        let mut ends = memchr_iter(b')', &sql[row..]).map(|at| row + at + 1);
        ends.find(|&end| after(sql, end, b',').and_then(|at| after(sql, at, b'(')).is_some())
    };
    &sql[..first_row_end().unwrap_or(sql.len())]
}

pub(super) fn is_use(sql: &[u8]) -> bool {
    let name = words_at(sql, 0, "use ").map_or(&b""[..], |end| &sql[end..]);
    let name = name.strip_suffix(b"\n").unwrap_or(name);
    !name.is_empty() && !name.iter().any(u8::is_ascii_whitespace)
}

/// `text` has no values left.
pub(super) fn collapsed(text: &[u8]) -> Vec<u8> {
    without_asc(&with_short_limit(with_short_unions(with_short_lists(text))))
}

/// Past `byte`, if only spaces come before it.
fn after(text: &[u8], at: usize, byte: u8) -> Option<usize> {
    let at = spaces_end(text, at);
    (text.get(at) == Some(&byte)).then_some(at + 1)
}

fn with_short_lists(text: &[u8]) -> Vec<u8> {
    let list_end = |at: usize| {
        let open = after(text, run_end(text, at, |byte| b" ,".contains(&byte)), b'(')?;
        after(text, run_end(text, open, |byte| b" ?,".contains(&byte)), b')')
    };
    rewrite(text, |at| {
        let words = [("in", "in(?+)"), ("values", "values(?+)"), ("value", "value(?+)")];
        words.into_iter().find_map(|(word, short)| {
            let first = list_end(words_at(text, at, word)?)?;
            let last = std::iter::successors(Some(first), |&end| list_end(end)).last()?;
            Some((last, short.as_bytes()))
        })
    })
}

/// A `SELECT` that is repeated after `UNION` stands once.
fn with_short_unions(text: Vec<u8>) -> Vec<u8> {
    /// Each `SELECT` is tried against this many of the `UNION`s after it, which bounds the time.
    const MAX_TRIES: usize = 64;
    let unions: Vec<_> = memmem::find_iter(&text, b" union ").collect();
    if unions.is_empty() {
        return text;
    }
    let repeat = |select: &[u8], at: usize| {
        [" union all ", " union "].into_iter().find_map(|union| {
            let rest = text[at..].strip_prefix(union.as_bytes())?.strip_prefix(select)?;
            Some((text.len() - rest.len(), union.trim()))
        })
    };
    let (mut out, mut copied) = (Vec::new(), 0);
    for start in memmem::find_iter(&text, b"select ") {
        if start < copied || words_at(&text, start, "select").is_none() {
            continue;
        }
        let later = &unions[unions.partition_point(|&at| at < start + 7)..];
        let repeated = later.iter().take(MAX_TRIES).find_map(|&end| {
            let select = &text[start..end];
            let repeats = std::iter::successors(repeat(select, end), |&(at, _)| repeat(select, at));
            Some((end, repeats.last()?))
        });
        if let Some((end, (last_end, union))) = repeated {
            out.extend_from_slice(&text[copied..end]);
            out.extend_from_slice(format!(" /*repeat {union}*/").as_bytes());
            copied = last_end;
        }
    }
    out.extend_from_slice(&text[copied..]);
    out
}

/// Only the first `LIMIT` loses its offset.
fn with_short_limit(mut text: Vec<u8>) -> Vec<u8> {
    if let Some(end) = (0..text.len()).find_map(|at| words_at(&text, at, "limit ?")) {
        let offsets = [", ?", ",?", " offset ?"];
        let offset = offsets.iter().find(|offset| text[end..].starts_with(offset.as_bytes()));
        text.drain(end..end + offset.map_or(0, |offset| offset.len()));
    }
    text
}

/// After `ORDER BY`, even where it only starts a word.
fn without_asc(text: &[u8]) -> Vec<u8> {
    let order = (0..text.len()).find_map(|at| {
        whole_word_at(text, at, "order by").filter(|&end| text.get(end) == Some(&b' '))
    });
    rewrite(text, |at| {
        (order.is_some_and(|end| at > end + 1) && text[at..].starts_with(b" asc"))
            .then_some((at + 4, b""))
    })
}
