//! Finds the tables of a statement from its tokens, so that no view escapes vetting in SQL that
//! the parser cannot read. A name too many does no harm; a name too few would.

use super::SqlToken;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TableRef {
    pub database: Option<String>,
    pub table: String,
    /// The name that follows the table's, which the plan then shows in its place.
    pub(crate) alias: Option<String>,
}

const BEFORE_TABLE: [&str; 4] = ["from", "join", "straight_join", "table"];
const AFTER_TABLE: [&str; 24] = [
    "where",
    "on",
    "using",
    "join",
    "inner",
    "left",
    "right",
    "cross",
    "natural",
    "straight_join",
    "use",
    "force",
    "ignore",
    "group",
    "order",
    "having",
    "limit",
    "window",
    "union",
    "except",
    "intersect",
    "for",
    "partition",
    "fetch",
];

pub(super) fn named_in(tokens: &[SqlToken]) -> Vec<TableRef> {
    let mut names = Vec::new();
    // Whether a comma brings a table, here and in each enclosing bracket.
    let (mut in_from, mut enclosing) = (false, Vec::new());
    let mut expects_table = false;
    for (at, token) in tokens.iter().enumerate() {
        if token.is("(") {
            enclosing.push(in_from);
            in_from = expects_table;
        } else if token.is(")") {
            (in_from, expects_table) = (enclosing.pop().unwrap_or(false), false);
        } else if token.is_any(&["select", "where"]) {
            (in_from, expects_table) = (false, false);
        } else if token.is_any(&BEFORE_TABLE) {
            (in_from, expects_table) = (true, true);
        } else if token.is(",") {
            expects_table = in_from;
        } else if expects_table && token.is_name() {
            names.extend(name_at(&tokens[at..]));
            expects_table = false;
        }
    }
    names.sort();
    names.dedup();
    names
}

pub(super) fn name_at(tokens: &[SqlToken]) -> Option<TableRef> {
    let (database, table, mut rest) = match tokens {
        [database, dot, table, rest @ ..] if dot.is(".") => (database.name(), table.name()?, rest),
        [table, rest @ ..] => (None, table.name()?, rest),
        [] => return None,
    };
    if rest.first().is_some_and(|token| token.is("partition")) {
        rest = &rest[rest.iter().position(|token| token.is(")")).map_or(0, |at| at + 1)..];
    }
    let alias = rest.iter().find(|token| !token.is("as"));
    let alias = alias.filter(|token| !token.is_any(&AFTER_TABLE)).and_then(SqlToken::name);
    Some(TableRef { database, table, alias })
}
