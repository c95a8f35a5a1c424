//! Makes a statement fit a read-only transaction, which refuses even to explain a write or,
//! on MariaDB, a locking read.

use slowlens_fingerprint::TokenKind;

use super::{Piece, Refusal, top_level};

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
    select.extend([Piece::new(TokenKind::Symbol, "*"), Piece::new(TokenKind::Word, "FROM")]);
    if pieces[verb].is("update") {
        let (tables, assignments) =
            rest.split_at(top_level(rest, &["set"]).ok_or(Refusal::Malformed)?);
        select.extend_from_slice(tables);
        if let Some(clauses) = top_level(assignments, &["where", "order", "limit"]) {
            select.extend_from_slice(&assignments[clauses..]);
        }
    } else if pieces[verb].is("delete") {
        select.extend_from_slice(deleted_from(rest)?);
    } else {
        return Err(Refusal::OtherStatement);
    }
    Ok((select, true))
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
