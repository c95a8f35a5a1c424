//! Puts values in the place of a statement's placeholders, so that it can be modelled like any other.
//! Only their types matter: they are never counted, and never sent to a server.

use slowlens_fingerprint::TokenKind;

use super::{SqlMode, SqlToken, tokenize};
use crate::catalog::Column;

/// What `LIMIT ?` is taken for.
pub(crate) const ASSUMED_LIMIT: u64 = 20;
pub(crate) const ASSUMED_PATTERN: &str = "'start%'";
/// How far before a placeholder its column is looked for, not counting the rest of a list.
const REACH: usize = 12;

/// `column` gives the definition that a name in the statement has.
pub(crate) fn fill_placeholders<'a>(
    sql: &str,
    mode: SqlMode,
    column: impl Fn(&str) -> Option<&'a Column>,
) -> String {
    let (tokens, mut filled, mut end) = (tokenize(sql, mode).unwrap_or_default(), String::new(), 0);
    let mut before: Vec<&SqlToken> = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        if token.is("?") {
            filled += &sql[end..token.bytes.start];
            filled += &value(&tokens, at, &before, &column);
            end = token.bytes.end;
        } else if !token.is(",") {
            before.push(token);
        }
    }
    filled + &sql[end..]
}

/// No two are equal, and a later one is the greater, as the end of a range must be.
fn value<'a>(
    tokens: &[SqlToken],
    at: usize,
    before: &[&SqlToken],
    column: impl Fn(&str) -> Option<&'a Column>,
) -> String {
    let is_after = |words: &[&str]| before.last().is_some_and(|last| last.is_any(words));
    let is_followed = tokens.get(at + 1).is_some_and(|next| next.is(","));
    if is_after(&["offset"]) || is_after(&["limit"]) && is_followed {
        return "0".to_owned();
    } else if is_after(&["limit"]) || at > 2 && tokens[at - 3].is("limit") {
        return ASSUMED_LIMIT.to_string();
    } else if is_after(&["interval"]) {
        return "1".to_owned();
    } else if is_after(&["like"]) {
        return ASSUMED_PATTERN.to_owned();
    }
    let defined = |token: &SqlToken| column(&token.name()?);
    let is_subject_later =
        tokens.get(at + 1).is_some_and(|next| next.is_any(&["=", "<", ">", "<=", ">=", "between"]));
    let later = tokens[at..].iter().take(if is_subject_later { REACH } else { 0 });
    let mut near = later.chain(before.iter().rev().take(REACH).copied());
    let found = near.find_map(|token| Some((token.at, defined(token)?)));
    let (number, day) = (at + 1, format!("2026-01-{:02}", (1 + at / 4).min(28)));
    let Some((place, column)) = found else { return format!("'{number}'") };
    // In `DATE(t.placed) = ?`, the function decides the type.
    let mut lead = tokens[..place]
        .iter()
        .rev()
        .skip_while(|it| it.is(".") || it.kind == TokenKind::QuotedName);
    let function = lead.next().filter(|it| it.is("(")).and(lead.next());
    match (function.map(|name| name.text.to_lowercase()).as_deref(), &*column.data_type) {
        (Some("date"), _) => format!("'{day}'"),
        (Some("year"), _) => "2026".to_owned(),
        (Some("month" | "day" | "hour" | "weekday" | "length" | "count" | "unix_timestamp"), _) => {
            number.to_string()
        }
        (_, "date") => format!("'{day}'"),
        (_, "datetime" | "timestamp") => format!("'{day} 00:00:00'"),
        (_, "time") => format!("'{:02}:00:00'", (at / 2).min(23)),
        _ if column.collation.is_some() || column.is_string() => format!("'value {number}'"),
        _ => number.to_string(),
    }
}
