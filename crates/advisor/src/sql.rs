//! Decides what may be sent to a server. Plain `EXPLAIN` evaluates constant subqueries and stored
//! functions, so it can write and it can stall.
//!
//! The text that is sent is printed from the tokens that were checked, never copied from the log.
//! So a comment or a quote that the server reads differently from the lexer can hide nothing.

mod builtins;
mod clauses;
mod placeholders;
mod select;
pub(crate) mod span;
mod tables;
mod token;
mod tree;
mod whole;

use std::sync::Arc;

pub(crate) use builtins::is_aggregate;
pub(crate) use clauses::{Clauses, LimitClause, without_direction};
pub(crate) use placeholders::{ASSUMED_LIMIT, ASSUMED_PATTERN, fill_placeholders};
use slowlens_fingerprint::TokenKind;
pub use tables::TableRef;
pub use token::SqlMode;
pub(crate) use token::{SqlToken, print, tokenize};
pub(crate) use tree::{ParseError, position};

use crate::workload::QuerySample;

const MAX_BYTES: usize = 1 << 20;

/// Exactly one SELECT that calls only harmless built-ins. Only [`vet`] builds one.
///
/// Two checks need the server and are left to the sender: that each view among [`Self::tables`]
/// passes [`vet`] too, and that no stored function has a name among [`Self::functions`].
#[derive(Clone, Debug)]
pub struct Explainable {
    sql: String,
    /// Those of the sample as it was logged.
    pub(crate) tokens: Arc<[SqlToken]>,
    /// Those of the SELECT.
    select: Vec<SqlToken>,
    pub(crate) mode: SqlMode,
    /// Whether the sample was an UPDATE, a DELETE or an `INSERT ... SELECT`.
    pub(crate) from_write: bool,
    /// Whether it was one of the first two, which write the rows that they find.
    pub(crate) changes_rows: bool,
    /// Whether it locks the rows that it passes, as those two and `FOR UPDATE` do.
    pub(crate) locks: bool,
}

/// Why a statement is not sent. Each message continues "Not analysed, because".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the log holds only a part of it")]
    Truncated,
    #[error("it is past slowlens's limit of 1 MB, 60 nested brackets or 500 tables")]
    TooLarge,
    #[error("it is not complete, well-formed SQL")]
    Malformed,
    #[error("it holds several statements")]
    SeveralStatements,
    #[error("an index can only speed up a SELECT, UPDATE or DELETE")]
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
    let mut tokens = tokenize(sql, mode)?;
    while tokens.pop_if(|token| token.is(";")).is_some() {}
    if span::has(&tokens, &[";"]) {
        return Err(Refusal::SeveralStatements);
    }
    let inserted = select::inserted(&tokens);
    let (locking, changes_rows) = select::as_select(inserted.unwrap_or(&tokens))?;
    let from_write = inserted.is_some() || changes_rows;
    let select = select::without_locks(&locking);
    let locks = changes_rows || select.len() < locking.len();
    (0..select.len()).try_for_each(|at| check_token(&select, at))?;
    let (sql, tokens) = (print(&select), tokens.into());
    Ok(Explainable { sql, tokens, select, mode, from_write, changes_rows, locks })
}

impl Explainable {
    pub fn sql(&self) -> &str {
        &self.sql
    }

    /// Every name that stands where a table can. Some may turn out to be no table.
    pub fn tables(&self) -> Vec<TableRef> {
        tables::named_in(&self.select)
    }

    /// The words that stand before a bracket, in lower case. A server that lacks one of them as
    /// a built-in would look for a stored function of that name.
    pub fn functions(&self) -> impl Iterator<Item = String> {
        self.select
            .windows(2)
            .filter(|pair| pair[0].kind == TokenKind::Word && pair[1].is("("))
            .map(|pair| pair[0].text.to_lowercase())
    }

    /// The sample as it was logged.
    pub(crate) fn logged(&self) -> &str {
        self.tokens.first().map_or("", |first| &first.logged)
    }

    /// Whether a value is not the one that the server saw, being masked or not UTF-8.
    pub(crate) fn has_altered_values(&self) -> bool {
        self.sql.contains("'<secret>'") || self.sql.contains(char::REPLACEMENT_CHARACTER)
    }
}

fn check_token(tokens: &[SqlToken], at: usize) -> Result<(), Refusal> {
    let token = &tokens[at];
    let ahead = |by: usize, text: &str| tokens.get(at + by).is_some_and(|token| token.is(text));
    let qualified = at > 0 && tokens[at - 1].is(".");
    if let Some(clause) = ["INTO", "PROCEDURE"].into_iter().find(|word| token.is(word)) {
        return Err(Refusal::Clause(clause));
    }
    if token.is(":=") || token.kind == TokenKind::Variable && !token.text.starts_with("@@") {
        return Err(Refusal::UserVariable);
    }
    if token.is("?") {
        return Err(Refusal::Placeholder);
    }
    if token.kind == TokenKind::Symbol && !builtins::is_operator(&token.text) {
        return Err(Refusal::Malformed);
    }
    if token.is_any(&["next", "previous"]) && ahead(1, "value") && ahead(2, "for") {
        return Err(Refusal::Sequence);
    }
    let Some(name) = token.name() else { return Ok(()) };
    // MariaDB's Oracle mode writes `sequence.nextval`.
    if name.eq_ignore_ascii_case("nextval") && (qualified || ahead(1, "(")) {
        return Err(Refusal::Sequence);
    }
    let harmless = token.kind == TokenKind::Word && !qualified && builtins::is_harmless(&name);
    if ahead(1, "(") && !harmless && !names_columns(&tokens[at + 2..]) {
        return Err(Refusal::Function(name));
    }
    Ok(())
}

/// Whether the text after a bracket is the `a, b) AS (` of a common table expression.
fn names_columns(rest: &[SqlToken]) -> bool {
    let names = rest.iter().take_while(|token| token.is_name() || token.is(",")).count();
    matches!(&rest[names..], [close, word, open, ..] if close.is(")") && word.is("as") && open.is("("))
}

#[cfg(test)]
mod tests;
