//! Makes a statement fit a read-only transaction, which refuses even to explain a write or,
//! on MariaDB, a locking read.

use slowlens_fingerprint::TokenKind;

use super::span::{find, outermost};
use super::{Refusal, SqlToken};

/// The SELECT that finds the rows of the statement, and whether the statement was a write.
pub(super) fn as_select(tokens: &[SqlToken]) -> Result<(Vec<SqlToken>, bool), Refusal> {
    let first = tokens.iter().position(|token| !token.is("(")).ok_or(Refusal::OtherStatement)?;
    if tokens[first].is("set") && tokens.get(first + 1).is_some_and(|next| next.is("statement")) {
        return Err(Refusal::LiftsLimits("SET STATEMENT"));
    }
    if !tokens[first].is_any(&["select", "with", "update", "delete"]) {
        return Err(Refusal::OtherStatement);
    }
    let verb = find(tokens, &["select", "update", "delete", "insert", "replace"]);
    let locks = |at: usize| at > 0 && tokens[at - 1].is("for");
    let Some(verb) = verb.filter(|&at| !tokens[at].is("select") && !locks(at)) else {
        let reads = tokens[first].is_any(&["select", "with"]);
        return if reads { Ok((tokens.to_vec(), false)) } else { Err(Refusal::Malformed) };
    };

    let added = |kind, text| tokens[verb].replaced(kind, text);
    let mut select = tokens[..verb].to_vec();
    select.push(added(TokenKind::Word, "SELECT"));
    let mut rest = &tokens[verb + 1..];
    while let [token, tail @ ..] = rest {
        if token.kind == TokenKind::Comment {
            select.push(token.clone());
        } else if !token.is_any(&["low_priority", "quick", "ignore"]) {
            break;
        }
        rest = tail;
    }
    select.push(added(TokenKind::Symbol, "*"));
    let from = added(TokenKind::Word, "FROM");
    if tokens[verb].is("update") {
        let (tables, assignments) = rest.split_at(find(rest, &["set"]).ok_or(Refusal::Malformed)?);
        let end = find(assignments, &["where", "order", "limit"]);
        let (assignments, clauses) = assignments.split_at(end.unwrap_or(assignments.len()));
        for subquery in subqueries(assignments) {
            select.push(added(TokenKind::Symbol, ","));
            select.extend_from_slice(subquery);
        }
        select.push(from);
        select.extend_from_slice(tables);
        select.extend_from_slice(clauses);
    } else if tokens[verb].is("delete") {
        select.push(from);
        select.extend_from_slice(deleted_from(rest)?);
    } else {
        return Err(Refusal::OtherStatement);
    }
    Ok((select, true))
}

/// The query of `INSERT ... SELECT` or `REPLACE ... SELECT`.
pub(super) fn inserted(tokens: &[SqlToken]) -> Option<&[SqlToken]> {
    if !tokens.first()?.is_any(&["insert", "replace"]) {
        return None;
    }
    let start = tokens.iter().position(|p| p.is_any(&["select", "with", "values", "set"]))?;
    let lists_values = find(&tokens[..start], &["value"]).is_some();
    if lists_values || tokens[start].is_any(&["values", "set"]) {
        return None;
    }
    let brackets = tokens[..start].iter().rev().take_while(|token| token.is("(")).count();
    let query = &tokens[start - brackets..];
    let end = outermost(query).find(|&at| {
        query[at].is_any(&["returning", ")"]) || after(&query[at..], &["on", "duplicate"]).is_some()
    });
    let (query, rest) = query.split_at(end.unwrap_or(query.len()));
    (!rest.first().is_some_and(|next| next.is(")"))).then_some(query)
}

/// The subqueries of a SET clause that give one value from a table. They run for each changed row.
fn subqueries(mut tokens: &[SqlToken]) -> Vec<&[SqlToken]> {
    let mut found = Vec::new();
    while let Some(start) = tokens.windows(2).position(|p| p[0].is("(") && p[1].is("select")) {
        let (subquery, rest) = tokens[start..].split_at(tokens[start].reach + 1);
        let tests = tokens[..start]
            .last()
            .is_some_and(|word| word.is_any(&["in", "exists", "any", "some", "all"]));
        if !tests && subquery.iter().any(|token| token.is("from")) {
            found.push(subquery);
        }
        tokens = rest;
    }
    found
}

/// The tables and clauses of `[targets] FROM tables ...` or `FROM targets USING tables ...`.
fn deleted_from(tokens: &[SqlToken]) -> Result<&[SqlToken], Refusal> {
    let mut rest = &tokens[find(tokens, &["from"]).ok_or(Refusal::Malformed)? + 1..];
    if let Some(at) = find(rest, &["using", "join"]).filter(|&at| rest[at].is("using")) {
        rest = &rest[at + 1..];
    }
    Ok(&rest[..find(rest, &["returning"]).unwrap_or(rest.len())])
}

pub(super) fn without_locks(mut tokens: &[SqlToken]) -> Vec<SqlToken> {
    let mut kept = Vec::with_capacity(tokens.len());
    while let [token, rest @ ..] = tokens {
        tokens = after_lock(tokens).unwrap_or_else(|| {
            kept.push(token.clone());
            rest
        });
    }
    kept
}

/// What follows the locking clause that `tokens` starts with, if it starts with one.
fn after_lock(tokens: &[SqlToken]) -> Option<&[SqlToken]> {
    let mut rest = after(tokens, &["for", "update"])
        .or_else(|| after(tokens, &["for", "share"]))
        .or_else(|| after(tokens, &["lock", "in", "share", "mode"]))?;
    let mut separators: &[&str] = &["of"];
    while let [separator, name, tail @ ..] = rest
        && separator.is_any(separators)
        && name.is_name()
    {
        (rest, separators) = (tail, &[",", "."]);
    }
    after(rest, &["nowait"])
        .or_else(|| after(rest, &["skip", "locked"]))
        .or_else(|| after(rest, &["wait"])?.get(1..))
        .or(Some(rest))
}

fn after<'a>(tokens: &'a [SqlToken], words: &[&str]) -> Option<&'a [SqlToken]> {
    let (start, rest) = tokens.split_at_checked(words.len())?;
    start.iter().zip(words).all(|(token, word)| token.is(word)).then_some(rest)
}
