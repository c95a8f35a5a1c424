//! Makes a statement fit a read-only transaction, which refuses even to explain a write or,
//! on MariaDB, a locking read.

use slowlens_fingerprint::TokenKind;

use super::{Piece, Refusal, check_brackets, top_level};

/// The SELECT that finds the rows of the statement, and whether the statement was a write.
pub(super) fn as_select(pieces: Vec<Piece>) -> Result<(Vec<Piece>, bool), Refusal> {
    let first = pieces.iter().position(|piece| !piece.is("(")).ok_or(Refusal::OtherStatement)?;
    if pieces[first].is("set") && pieces.get(first + 1).is_some_and(|next| next.is("statement")) {
        return Err(Refusal::LiftsLimits("SET STATEMENT"));
    }
    if !pieces[first].is_any(&["select", "with", "update", "delete"]) {
        return Err(Refusal::OtherStatement);
    }
    let verb = top_level(&pieces, &["select", "update", "delete", "insert", "replace"]);
    let locks = |at: usize| at > 0 && pieces[at - 1].is("for");
    let Some(verb) = verb.filter(|&at| !pieces[at].is("select") && !locks(at)) else {
        let reads = pieces[first].is_any(&["select", "with"]);
        return if reads { Ok((pieces, false)) } else { Err(Refusal::Malformed) };
    };

    let mut select = pieces[..verb].to_vec();
    select.push(Piece::new(TokenKind::Word, "SELECT"));
    let mut rest = &pieces[verb + 1..];
    while let [piece, tail @ ..] = rest {
        if piece.kind == TokenKind::Comment {
            select.push(piece.clone());
        } else if !piece.is_any(&["low_priority", "quick", "ignore"]) {
            break;
        }
        rest = tail;
    }
    select.push(Piece::new(TokenKind::Symbol, "*"));
    let from = Piece::new(TokenKind::Word, "FROM");
    if pieces[verb].is("update") {
        let (tables, assignments) =
            rest.split_at(top_level(rest, &["set"]).ok_or(Refusal::Malformed)?);
        let end = top_level(assignments, &["where", "order", "limit"]);
        let (assignments, clauses) = assignments.split_at(end.unwrap_or(assignments.len()));
        for subquery in subqueries(assignments) {
            select.push(Piece::new(TokenKind::Symbol, ","));
            select.extend_from_slice(subquery);
        }
        select.push(from);
        select.extend_from_slice(tables);
        select.extend_from_slice(clauses);
    } else if pieces[verb].is("delete") {
        select.push(from);
        select.extend_from_slice(deleted_from(rest)?);
    } else {
        return Err(Refusal::OtherStatement);
    }
    Ok((select, true))
}

/// The query of `INSERT ... SELECT` or `REPLACE ... SELECT`.
pub(super) fn inserted(pieces: &[Piece]) -> Option<&[Piece]> {
    if !pieces.first()?.is_any(&["insert", "replace"]) {
        return None;
    }
    let start = pieces.iter().position(|p| p.is_any(&["select", "with", "values", "set"]))?;
    let lists_values = top_level(&pieces[..start], &["value"]).is_some();
    if lists_values || pieces[start].is_any(&["values", "set"]) {
        return None;
    }
    let brackets = pieces[..start].iter().rev().take_while(|piece| piece.is("(")).count();
    let query = &pieces[start - brackets..];
    check_brackets(query).ok()?;
    let upsert = query.windows(2).position(|pair| pair[0].is("on") && pair[1].is("duplicate"));
    let query = &query[..upsert.or(top_level(query, &["returning"])).unwrap_or(query.len())];
    check_brackets(query).ok().map(|()| query)
}

/// The subqueries of a SET clause that give one value from a table. They run for each changed row.
fn subqueries(mut pieces: &[Piece]) -> Vec<&[Piece]> {
    let mut found = Vec::new();
    while let Some(start) = pieces.windows(2).position(|p| p[0].is("(") && p[1].is("select")) {
        let Some(length) = top_level(&pieces[start..], &[")"]) else { break };
        let (subquery, rest) = pieces[start..].split_at(length + 1);
        let tests = pieces[..start]
            .last()
            .is_some_and(|word| word.is_any(&["in", "exists", "any", "some", "all"]));
        if !tests && subquery.iter().any(|piece| piece.is("from")) {
            found.push(subquery);
        }
        pieces = rest;
    }
    found
}

/// The tables and clauses of `[targets] FROM tables ...` or `FROM targets USING tables ...`.
fn deleted_from(pieces: &[Piece]) -> Result<&[Piece], Refusal> {
    let mut rest = &pieces[top_level(pieces, &["from"]).ok_or(Refusal::Malformed)? + 1..];
    if let Some(at) = top_level(rest, &["using", "join"]).filter(|&at| rest[at].is("using")) {
        rest = &rest[at + 1..];
    }
    Ok(&rest[..top_level(rest, &["returning"]).unwrap_or(rest.len())])
}

pub(super) fn without_locks(mut pieces: &[Piece]) -> Vec<Piece> {
    let mut kept = Vec::with_capacity(pieces.len());
    while let [piece, rest @ ..] = pieces {
        pieces = after_lock(pieces).unwrap_or_else(|| {
            kept.push(piece.clone());
            rest
        });
    }
    kept
}

/// What follows the locking clause that `pieces` starts with, if it starts with one.
fn after_lock(pieces: &[Piece]) -> Option<&[Piece]> {
    let mut rest = after(pieces, &["for", "update"])
        .or_else(|| after(pieces, &["for", "share"]))
        .or_else(|| after(pieces, &["lock", "in", "share", "mode"]))?;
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

fn after<'a>(pieces: &'a [Piece], words: &[&str]) -> Option<&'a [Piece]> {
    let (start, rest) = pieces.split_at_checked(words.len())?;
    start.iter().zip(words).all(|(piece, word)| piece.is(word)).then_some(rest)
}
