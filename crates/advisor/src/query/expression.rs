//! The expressions that a functional index can hold, and whether one holds them already.

use slowlens_fingerprint::TokenKind;

use crate::catalog::{ColumnKind, Table};
use crate::sql::span::{Span, bare, call};
use crate::sql::{SqlMode, SqlToken, print, tokenize};

/// Each gives the same value for the same row in any session, and fails for none.
const STEADY: [&str; 18] = [
    "lower",
    "upper",
    "lcase",
    "ucase",
    "trim",
    "ltrim",
    "rtrim",
    "left",
    "right",
    "substring",
    "substr",
    "reverse",
    "md5",
    "sha1",
    "date",
    "year",
    "month",
    "abs",
];
/// A JSON value that is longer cannot be written once the index is there.
pub(crate) const JSON_CHARS: u32 = 255;

/// What a functional index would be built on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Expression {
    /// With bare column names, as the index's definition holds it.
    pub sql: String,
    /// The one column that it is worked out from.
    pub column: usize,
}

impl Expression {
    /// `operand` has bare column names.
    pub(super) fn of(operand: Span, column: usize, table: &Table) -> Option<Self> {
        let definition = &table.columns[column];
        if definition.kind == ColumnKind::Unindexable {
            // The server matches the operand to this cast only in the collation that `->>` gives.
            let sql = format!("CAST({} AS CHAR({JSON_CHARS})) COLLATE utf8mb4_bin", print(operand));
            return json_path(operand).map(|_| Self { sql, column });
        }
        // A TIMESTAMP reads as the session's time zone has it.
        let is_held = table.can_index_whole(column) && definition.data_type != "timestamp";
        (is_held && is_steady(operand)).then(|| Self { sql: print(operand), column })
    }
}

/// Steady functions of one column, with whole numbers for their other arguments.
fn is_steady(expression: Span) -> bool {
    let is_number = |argument: &Span| matches!(argument, [only] if only.kind == TokenKind::Number);
    match call(expression, &STEADY).as_deref() {
        Some([first, rest @ ..]) => is_steady(first) && rest.iter().all(is_number),
        _ => matches!(bare(expression), [only] if only.kind == TokenKind::QuotedName),
    }
}

/// The column and the path of `column ->> path`, or of the two functions that mean the same.
fn json_path(operand: Span<'_>) -> Option<[&SqlToken; 2]> {
    match bare(operand) {
        [column, arrow, path] if arrow.is("->>") => Some([column, path]),
        operand => match call(call(operand, &["json_unquote"])?.first()?, &["json_extract"])?[..] {
            [[column], [path]] => path.inside().map(|_| [column, path]),
            _ => None,
        },
    }
}

/// The position of the index that starts with this very expression.
pub(super) fn functional_index(operand: Span, table: &Table) -> Option<usize> {
    let word = |token: &SqlToken| match token.inside() {
        Some(string) => string.replace('\\', ""),
        None => token.name().unwrap_or_else(|| token.text.clone()).to_lowercase(),
    };
    let words = |tokens: Span| -> Vec<String> {
        tokens.iter().filter(|token| !token.is_any(&["(", ")"])).map(word).collect()
    };
    table.indexes.iter().position(|index| {
        // MySQL shows the quotes in an expression with backslashes before them.
        let sql = index.expression.as_ref().map(|sql| sql.replace("\\'", "'"));
        let Some(Ok(indexed)) = sql.map(|sql| tokenize(&sql, SqlMode::default())) else {
            return false;
        };
        let indexed = words(&indexed);
        match json_path(operand) {
            Some(parts) => {
                parts.iter().all(|part| indexed.contains(&word(part)))
                    && indexed.iter().any(|word| word == "utf8mb4_bin")
            }
            None => words(operand) == indexed,
        }
    })
}
