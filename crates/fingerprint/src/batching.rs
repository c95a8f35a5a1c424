//! The one statement that can stand for a run of one-row statements.

use crate::{Token, TokenKind, outer_tokens};

/// A fingerprint that looks up rows by a value, with an IN list in its place; or one that inserts
/// a row, with more rows. `None` for any other.
pub fn batched(fingerprint: &str) -> Option<String> {
    let outer: Vec<_> = outer_tokens(fingerprint.as_bytes()).collect();
    match outer.first()?.text {
        b"select" => in_list(fingerprint, &outer),
        b"insert" | b"replace" => more_rows(fingerprint, &outer),
        _ => None,
    }
}

fn more_rows(text: &str, outer: &[Token<'_>]) -> Option<String> {
    if let Some(at) = outer.iter().position(|token| token.is_any(&["values", "value"])) {
        let (open, close) = (outer.get(at + 1).filter(|open| open.is("("))?, outer.get(at + 2)?);
        let (start, rest) = text.split_at(close.end());
        return Some(format!("{start}, {}, ...{rest}", &start[open.start..]));
    }
    // `INSERT INTO t SET a = ?, b = ?`
    let set = outer.iter().find(|token| token.is("set"))?;
    let columns: Option<Vec<_>> =
        text[set.end()..].split(',').map(|part| part.trim().strip_suffix(" = ?")).collect();
    Some(format!("{}({}) values (?+), (?+), ...", &text[..set.start], columns?.join(", ")))
}

fn in_list(text: &str, outer: &[Token<'_>]) -> Option<String> {
    let find = |word| outer.iter().position(|token| token.is(word));
    let (from, conditions) = (find("from")?, find("where")?);
    if from < 2 || outer.iter().any(|token| token.is_any(&["or", "union", "group", "offset"])) {
        return None;
    }
    let lookups = (conditions + 2..outer.len() - 1).filter_map(|at| {
        let start = (conditions..at).rfind(|&at| outer[at].is_any(&["where", "and"]))? + 1;
        let is_column = outer[start..at].iter().all(|part| part.name().is_some() || part.is("."));
        let ends = outer.get(at + 2).is_none_or(|next| next.kind == TokenKind::Word);
        (outer[at].is("=") && outer[at + 1].is("?") && start < at && is_column && ends)
            .then(|| (&text[outer[start].start..outer[at - 1].end()], at))
    });
    // The fingerprint does not show which value changes from call to call. An id is the likeliest.
    let (column, at) = lookups.max_by_key(|(column, _)| {
        (column.rsplit('.').next() == Some("id"), column.ends_with("id"))
    })?;

    let selected = text[outer[0].end()..outer[from].start].trim();
    let is_total = outer[..from]
        .windows(2)
        .any(|pair| pair[0].is_any(&["count", "sum", "avg", "min", "max"]) && pair[1].is("("));
    let tells_rows_apart =
        selected.ends_with('*') || selected.split(", ").any(|item| item == column);
    let key = if tells_rows_apart { String::new() } else { format!(", {column}") };
    let later = &outer[at + 2..];
    let start_of = |words| later.iter().find(|token| token.is_any(words)).map(|token| token.start);
    let end = start_of(&["order", "limit", "for", "lock"]).unwrap_or(text.len());
    let group = if is_total { format!(" group by {column}") } else { String::new() };
    let lock =
        start_of(&["for", "lock"]).map_or_else(String::new, |at| format!(" {}", &text[at..]));
    Some(format!(
        "select {selected}{key} {}in (?+){}{group}{lock}",
        &text[outer[from].start..outer[at].start],
        text[outer[at + 1].end()..end].trim_end(),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lookup_gets_a_list_and_an_insert_more_rows() {
        for (fingerprint, expected) in [
            ("select * from t where id = ?", "select * from t where id in (?+)"),
            (
                "select t.a from t where t.user_id = ? and t.kind = ? limit ? for update",
                "select t.a, t.user_id from t where t.user_id in (?+) and t.kind = ? for update",
            ),
            (
                "select count(*) from t where k = ?",
                "select count(*), k from t where k in (?+) group by k",
            ),
            (
                "insert into t(a, b) values (?, now()) on duplicate key update a = values(a)",
                "insert into t(a, b) values (?, now()), (?, now()), ... on duplicate key update a = values(a)",
            ),
            ("insert into t set a = ?, b = ?", "insert into t (a, b) values (?+), (?+), ..."),
        ] {
            assert_eq!(batched(fingerprint).as_deref(), Some(expected));
        }
    }

    #[test]
    fn other_statements_have_no_batched_form() {
        for fingerprint in [
            "",
            "select ?",
            "select from where",
            "select a from t where id > ? limit ?",
            "select a from t where id in (?+)",
            "select a from t where a = ? or b = ?",
            "select a from t where f(a) = ?",
            "insert into t select * from u where id = ?",
            "insert into t values",
            "update t set a = ? where id = ?",
        ] {
            assert_eq!(batched(fingerprint), None, "{fingerprint}");
        }
    }
}
