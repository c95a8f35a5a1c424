//! Shortens a fingerprint to the words that tell it from its neighbours.

use slowlens_core::GroupBy;
use slowlens_fingerprint::{Lexer, Token, TokenKind, tables};

const VERBS: [&str; 5] = ["select", "insert", "replace", "update", "delete"];
const TESTS: [&str; 14] = [
    "=", "!=", "<", "<=", ">", ">=", "<=>", "in", "is", "like", "between", "not", "regexp",
    "against",
];
const CONNECTIVES: [&str; 5] = ["where", "and", "or", "not", "is"];
/// More would not fit a row of any table.
const MAX_NAMES: usize = 6;
const MAX_LETTERS: usize = 200;

/// The verb, the tables, and the columns that are tested, grouped and sorted by. A statement
/// without tables has no shorter form than its fingerprint.
pub fn label(fingerprint: &str) -> String {
    let tokens: Vec<_> = Lexer::new(fingerprint.as_bytes()).collect();
    let tables = tables(fingerprint.as_bytes());
    let outer: Vec<_> = tokens
        .iter()
        .enumerate()
        .scan(0_usize, |depth, (at, token)| {
            *depth =
                (*depth + usize::from(token.is("("))).saturating_sub(usize::from(token.is(")")));
            Some((*depth == 0).then_some(at))
        })
        .flatten()
        .collect();
    let find = |words: &[&str]| outer.iter().copied().find(|&at| is_keyword(&tokens, at, words));
    let is_query = tokens.first().is_some_and(|first| first.is_any(&VERBS) || first.is("with"));
    let (Some(verb), true) = (find(&VERBS), is_query && !tables.is_empty()) else {
        let text = if fingerprint.is_empty() { "(only a comment)" } else { fingerprint };
        return text.chars().take(MAX_LETTERS).collect();
    };

    let mut label = tokens[verb].name().unwrap_or_default().to_uppercase();
    if let [_, function, open, ..] = &tokens[verb..]
        && function.is_any(&["count", "sum", "avg", "min", "max"])
        && open.is("(")
    {
        label += &format!(" {}", function.name().unwrap_or_default().to_uppercase());
    }
    append(&mut label, "", tables.into_iter().map(|name| name.table));
    let clause = |word: &str| {
        let start = find(&[word]).unwrap_or(tokens.len());
        let ends = |&at: &usize| {
            at > start
                && is_keyword(&tokens, at, &["group", "having", "order", "limit", "union", "for"])
        };
        &tokens[start..outer.iter().copied().find(ends).unwrap_or(tokens.len())]
    };
    append(&mut label, " WHERE", tested_columns(clause("where")));
    append(&mut label, " GROUP BY", listed_columns(clause("group")));
    append(&mut label, " ORDER BY", listed_columns(clause("order")));
    label.chars().take(MAX_LETTERS).collect()
}

/// Whether a token is one of these keywords. A fingerprint has no backticks, so where only a name can
/// stand, it is a name that is spelled like one.
pub fn is_keyword(tokens: &[Token<'_>], at: usize, words: &[&str]) -> bool {
    const LEADS: [&str; 14] = [
        "select", "distinct", "from", "join", "into", "on", "set", "where", "and", "or", "by",
        "having", "when", "then",
    ];
    let leads = |token: &Token<'_>| match token.kind {
        TokenKind::Symbol => !token.is_any(&["?", ")", "*", "("]),
        _ => token.is_any(&LEADS),
    };
    // In `where and = ?`, the first word that wants a name gets it, and the next is free again.
    let run = || tokens[..at].iter().rev().take_while(|token| leads(token));
    let follows_lead = || match run().position(|token| token.kind == TokenKind::Symbol) {
        Some(words) => words % 2 == 0,
        None => run().filter(|token| !token.is("distinct")).count() % 2 == 1,
    };
    let is_paired = || {
        !tokens[at].is_any(&["order", "group"])
            || tokens.get(at + 1).is_some_and(|next| next.is("by"))
    };
    tokens[at].is_any(words) && is_paired() && !follows_lead()
}

/// The title of the column that names the rows.
pub fn subject(group_by: &GroupBy) -> String {
    match group_by {
        GroupBy::Class => "Query".to_owned(),
        GroupBy::Tag(name) => format!("Tag {name}"),
        _ => group_by.name()[..1].to_uppercase() + &group_by.name()[1..],
    }
}

fn append(label: &mut String, keyword: &str, names: impl Iterator<Item = String>) {
    let mut distinct = Vec::new();
    for name in names {
        if distinct.len() < MAX_NAMES && !distinct.contains(&name) {
            distinct.push(name);
        }
    }
    if !distinct.is_empty() {
        *label += &format!("{keyword} {}", distinct.join(", "));
    }
}

/// The names in front of a test, also from inside a function as in `date(placed_at) = ?`.
fn tested_columns<'a>(clause: &'a [Token<'_>]) -> impl Iterator<Item = String> + 'a {
    (1..clause.len()).filter(|&at| clause[at].is_any(&TESTS)).filter_map(|at| {
        let operand =
            clause[..at].iter().rev().take(8).find(|token| token.kind != TokenKind::Symbol)?;
        if operand.is_any(&CONNECTIVES) || clause[at - 1].is("?") { None } else { operand.name() }
    })
}

fn listed_columns<'a>(clause: &'a [Token<'_>]) -> impl Iterator<Item = String> + 'a {
    let is_column = |at: usize| {
        !is_keyword(clause, at, &["asc", "desc", "with", "rollup"])
            && !clause.get(at + 1).is_some_and(|next| next.is_any(&[".", "("]))
    };
    (2..clause.len()).filter(move |&at| is_column(at)).filter_map(|at| clause[at].name())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_names_the_verb_the_tables_and_the_columns_that_matter() {
        for (fingerprint, expected) in [
            ("select * from clients where status = ?", "SELECT clients WHERE status"),
            (
                "select count(*) from a join b on a.x = b.x where ? = ? and date(a.day) > ? and b.k not in (?+) group by a.g order by f(n) desc limit ?",
                "SELECT COUNT a, b WHERE day, k GROUP BY g ORDER BY n",
            ),
            (
                "with r as (select x from a where y = ?) update b set c = ? where d is not null",
                "UPDATE a, b WHERE d",
            ),
            (
                "select order, t.group from t where order = ? and t.limit > ? order by order, desc desc limit ?",
                "SELECT t WHERE order, limit ORDER BY order, desc",
            ),
            (
                "select * from order where group = ? group by order",
                "SELECT order WHERE group GROUP BY order",
            ),
            ("update t set order = ? where id = ?", "UPDATE t WHERE id"),
            ("insert into notes(body) values (?+)", "INSERT notes"),
            ("select sleep(?)", "select sleep(?)"),
            ("create table t as select * from u", "create table t as select * from u"),
            ("", "(only a comment)"),
        ] {
            assert_eq!(label(fingerprint), expected);
        }
    }
}
