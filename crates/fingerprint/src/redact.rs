//! Takes out of a statement all that may be private: literals, comments and the names of accounts.

use crate::{Escapes, Fingerprinter, Lexer, NameDigits, Token, TokenKind, mask_passwords};

/// What follows a string without a space in valid SQL. Any other word is the rest of a value whose
/// quote was not escaped.
#[rustfmt::skip]
const TOUCHING_WORDS: [&str; 22] = [
    "and", "or", "xor", "as", "from", "where", "then", "else", "end", "when", "order", "group", "limit", "union",
    "like", "in", "is", "not", "collate", "on", "having", "escape",
];

/// MySQL's and MariaDB's, without the `NO_` that most may have.
#[rustfmt::skip]
const HINTS: [&str; 30] = [
    "bka", "bnl", "derived_condition_pushdown", "group_index", "hash_join", "icp", "index", "index_merge",
    "join_fixed_order", "join_index", "join_order", "join_prefix", "join_suffix", "max_execution_time", "merge",
    "mrr", "order_index", "qb_name", "range_optimization", "resource_group", "rowid_filter", "semijoin", "set_var",
    "skip_scan", "split_materialized", "subquery", "use_index", "force_index", "ignore_index", "read_from_storage",
];

/// The statement with `?` for each literal. Where its quotes do not add up, nothing shows which
/// part is a value, so it ends at the first quote.
pub fn redact(sql: &str) -> String {
    let sql = mask_passwords(sql.as_bytes());
    let mut tokens: Vec<_> = Lexer::new(&sql).collect();
    if sql.starts_with(crate::ADMIN_COMMAND) && tokens.len() == 1 {
        return String::from_utf8_lossy(&sql).into_owned();
    }
    drop_false_hints(&mut tokens);
    tokens.retain(|token| token.kind != TokenKind::Comment);
    let first_quote =
        if quotes_add_up(&sql) { None } else { tokens.iter().position(is_quoted_value) };
    let end = account_start(&tokens).into_iter().chain(first_quote).min().unwrap_or(tokens.len());

    let (mut text, mut last_end, mut in_definer) = (Vec::new(), 0, false);
    for (at, token) in tokens[..end].iter().enumerate() {
        let was_in_definer = in_definer;
        in_definer = at >= 2 && tokens[at - 2].is("definer") && tokens[at - 1].is("=")
            || in_definer && (token.kind == TokenKind::Variable || tokens[at - 1].is("@"));
        let gap = &sql[std::mem::replace(&mut last_end, token.end())..token.start];
        if in_definer && was_in_definer {
            continue;
        }
        if !text.is_empty() && !gap.is_empty() {
            text.extend_from_slice(if gap.trim_ascii().is_empty() { gap } else { b" " });
        }
        let is_value = in_definer || token.kind == TokenKind::Number || is_quoted_value(token);
        text.extend_from_slice(if is_value { b"?" } else { token.text });
    }
    if end < tokens.len() {
        text.extend_from_slice(b" ?");
    }
    String::from_utf8_lossy(&text).into_owned()
}

/// A fingerprint has no literals, but it has accounts, and the words of a value that was badly quoted.
/// `sample` is one of its statements, if that is whole.
pub fn redact_fingerprint(fingerprint: &str, sample: Option<&str>) -> String {
    match sample {
        Some(sql) if !quotes_add_up(sql.as_bytes()) => redact(sql).to_lowercase(),
        // A fingerprint does not show which of its words stood in a hint.
        Some(sql) if drop_false_hints(&mut Lexer::new(sql.as_bytes()).collect()) => {
            let mut fingerprinter = Fingerprinter::new(NameDigits::Keep);
            redact(&String::from_utf8_lossy(fingerprinter.fingerprint(redact(sql).as_bytes()).text))
        }
        _ => redact(fingerprint),
    }
}

/// The server passes over a `/*+ ... */` that holds anything but hints, so that is a comment like any
/// other. Returns whether there was one.
fn drop_false_hints(tokens: &mut Vec<Token<'_>>) -> bool {
    let is_hint = |token: &Token<'_>| {
        let name = String::from_utf8_lossy(token.text).to_lowercase();
        HINTS.contains(&name.trim_start_matches("no_")) || token.is(",")
    };
    let (mut kept, mut hint_start, mut depth, mut is_sound) = (Vec::new(), None, 0_usize, true);
    for &token in tokens.iter() {
        kept.push(token);
        match hint_start {
            None if token.is("/*+") => {
                (hint_start, depth, is_sound) = (Some(kept.len() - 1), 0, true)
            }
            None => {}
            Some(start) if token.kind == TokenKind::CodeCommentEnd => {
                kept.truncate(if is_sound { kept.len() } else { start });
                hint_start = None;
            }
            Some(_) => {
                depth += usize::from(token.is("("));
                is_sound &= depth > 0 || is_hint(&token);
                depth = depth.saturating_sub(usize::from(token.is(")")));
            }
        }
    }
    kept.truncate(hint_start.unwrap_or(kept.len()));
    std::mem::replace(tokens, kept).len() > tokens.len()
}

/// A name in backticks that never closes has swallowed the rest.
fn is_quoted_value(token: &Token<'_>) -> bool {
    token.kind == TokenKind::String
        || token.kind == TokenKind::QuotedName
            && crate::quoted_end(token.text, 0, Escapes::None).is_none()
}

/// False too if they add up only under `NO_BACKSLASH_ESCAPES`, as those of a cut statement can, or
/// differently under it.
fn quotes_add_up(sql: &[u8]) -> bool {
    string_ends(sql, Escapes::Backslash)
        .is_some_and(|usual| string_ends(sql, Escapes::None).is_none_or(|other| other == usual))
}

/// `None` if a quote is left open, or seems to close too early.
fn string_ends(sql: &[u8], escapes: Escapes) -> Option<Vec<usize>> {
    let (mut lexer, mut ends) = (Lexer::with_escapes(sql, escapes), Vec::new());
    let is_sound = lexer.by_ref().all(|token| {
        let touches = ends.last() == Some(&token.start)
            && matches!(token.kind, TokenKind::Word | TokenKind::Number | TokenKind::Variable);
        ends.extend((token.kind == TokenKind::String).then(|| token.end()));
        // The `@` of a quoted account is no value's rest.
        !touches || token.is_any(&TOUCHING_WORDS) || token.is("@")
    });
    (is_sound && lexer.unclosed().is_none()).then_some(ends)
}

/// Where a statement about accounts begins to name them. They need no quotes.
fn account_start(tokens: &[Token<'_>]) -> Option<usize> {
    let words: &[&str] = match tokens.first()? {
        verb if verb.is_any(&["create", "alter", "drop", "rename"]) => &["user", "role"],
        verb if verb.is_any(&["grant", "revoke"]) => {
            return tokens.iter().position(|token| token.is_any(&["to", "from"])).map(|at| at + 1);
        }
        verb if verb.is("show") => &["grants", "user"],
        verb if verb.is("set") => &["password", "role"],
        _ => return None,
    };
    let at = tokens.iter().take(4).position(|token| token.is_any(words))?;
    tokens[1..at]
        .iter()
        .all(|token| token.is_any(&["or", "replace", "create", "default"]))
        .then_some(at + 1)
}
