//! Decides what may be sent to a server. Plain `EXPLAIN` evaluates constant subqueries and stored
//! functions, so it can write and it can stall.
//!
//! The text that is sent is printed from the tokens that were checked, never copied from the log.
//! So a comment or a quote that the server reads differently from the lexer can hide nothing.

mod builtins;
mod pieces;
mod select;
mod tables;

pub(crate) use builtins::is_aggregate;
pub use pieces::SqlMode;
pub(crate) use pieces::{Piece, print, top_level};
use slowlens_fingerprint::TokenKind;
pub use tables::TableName;

use crate::QuerySample;

const MAX_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 60;

/// Exactly one SELECT that calls only harmless built-ins. Only [`vet`] builds one.
///
/// Two checks need the server and are left to the sender: that each view among [`Self::tables`]
/// passes [`vet`] too, and that no stored function has a name among [`Self::functions`].
#[derive(Clone, Debug)]
pub struct Explainable {
    sql: String,
    pub(crate) pieces: Vec<Piece>,
    pub(crate) mode: SqlMode,
    /// Whether the sample was an UPDATE, a DELETE or an `INSERT ... SELECT`.
    pub(crate) from_write: bool,
    /// Whether it was one of the first two, which write the rows that they find.
    pub(crate) changes_rows: bool,
}

/// Why a statement is not sent. Each message continues "Not explained, because".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the log holds only a part of it")]
    Truncated,
    #[error("it is too long or too deeply nested")]
    TooLarge,
    #[error("it is not complete, well-formed SQL")]
    Malformed,
    #[error("it holds several statements")]
    SeveralStatements,
    #[error("it is not a SELECT, UPDATE or DELETE")]
    OtherStatement,
    #[error("it calls {0}(), which is not among the built-in functions known to be harmless")]
    Function(String),
    #[error("it uses a sequence")]
    Sequence,
    #[error("it assigns or reads a user variable")]
    UserVariable,
    #[error("it has placeholders in place of values")]
    Placeholder,
    #[error("its {0} clause can have side effects")]
    Clause(&'static str),
    #[error("its {0} could lift the time limits")]
    LiftsLimits(&'static str),
}

/// Turns a sample into the SELECT that finds the same rows, without locks, or refuses it.
pub fn vet(sample: &QuerySample, mode: SqlMode) -> Result<Explainable, Refusal> {
    if sample.truncated {
        return Err(Refusal::Truncated);
    }
    vet_sql(&sample.sql, mode)
}

pub(crate) fn vet_sql(sql: &str, mode: SqlMode) -> Result<Explainable, Refusal> {
    if sql.len() > MAX_BYTES {
        return Err(Refusal::TooLarge);
    }
    let mut pieces = pieces::split(sql, mode)?;
    while pieces.pop_if(|piece| piece.is(";")).is_some() {}
    if pieces.iter().any(|piece| piece.is(";")) {
        return Err(Refusal::SeveralStatements);
    }
    check_brackets(&pieces)?;
    let inserted = select::inserted(&pieces).map(<[Piece]>::to_vec);
    let inserts = inserted.is_some();
    let (pieces, changes_rows) = select::as_select(inserted.unwrap_or(pieces))?;
    let from_write = inserts || changes_rows;
    let pieces = select::without_locks(&pieces);
    (0..pieces.len()).try_for_each(|at| check_piece(&pieces, at))?;
    Ok(Explainable { sql: print(&pieces), pieces, mode, from_write, changes_rows })
}

impl Explainable {
    pub fn sql(&self) -> &str {
        &self.sql
    }

    /// Every name that stands where a table can. Some may turn out to be no table.
    pub fn tables(&self) -> Vec<TableName> {
        tables::named_in(&self.pieces)
    }

    /// The words that stand before a bracket, in lower case. A server that lacks one of them as
    /// a built-in would look for a stored function of that name.
    pub fn functions(&self) -> impl Iterator<Item = String> {
        self.pieces
            .windows(2)
            .filter(|pair| pair[0].kind == TokenKind::Word && pair[1].is("("))
            .map(|pair| pair[0].text.to_lowercase())
    }
}

fn check_brackets(pieces: &[Piece]) -> Result<(), Refusal> {
    let mut depth = 0_usize;
    for piece in pieces {
        depth += usize::from(piece.is("("));
        depth = depth.checked_sub(usize::from(piece.is(")"))).ok_or(Refusal::Malformed)?;
        if depth > MAX_DEPTH {
            return Err(Refusal::TooLarge);
        }
    }
    if depth == 0 { Ok(()) } else { Err(Refusal::Malformed) }
}

fn check_piece(pieces: &[Piece], at: usize) -> Result<(), Refusal> {
    let piece = &pieces[at];
    let ahead = |by: usize, text: &str| pieces.get(at + by).is_some_and(|piece| piece.is(text));
    let qualified = at > 0 && pieces[at - 1].is(".");
    if let Some(clause) = ["INTO", "PROCEDURE"].into_iter().find(|word| piece.is(word)) {
        return Err(Refusal::Clause(clause));
    }
    if piece.is(":=") || piece.kind == TokenKind::Variable && !piece.text.starts_with("@@") {
        return Err(Refusal::UserVariable);
    }
    if piece.is("?") {
        return Err(Refusal::Placeholder);
    }
    if piece.kind == TokenKind::Symbol && !builtins::is_operator(&piece.text) {
        return Err(Refusal::Malformed);
    }
    if piece.is_any(&["next", "previous"]) && ahead(1, "value") && ahead(2, "for") {
        return Err(Refusal::Sequence);
    }
    let Some(name) = piece.name() else { return Ok(()) };
    // MariaDB's Oracle mode writes `sequence.nextval`.
    if name.eq_ignore_ascii_case("nextval") && (qualified || ahead(1, "(")) {
        return Err(Refusal::Sequence);
    }
    let harmless = piece.kind == TokenKind::Word && !qualified && builtins::is_harmless(&name);
    if ahead(1, "(") && !harmless && !names_columns(&pieces[at + 2..]) {
        return Err(Refusal::Function(name));
    }
    Ok(())
}

/// Whether the text after a bracket is the `a, b) AS (` of a common table expression.
fn names_columns(rest: &[Piece]) -> bool {
    let names = rest.iter().take_while(|piece| piece.is_name() || piece.is(",")).count();
    matches!(&rest[names..], [close, word, open, ..] if close.is(")") && word.is("as") && open.is("("))
}

#[cfg(test)]
mod tests;
