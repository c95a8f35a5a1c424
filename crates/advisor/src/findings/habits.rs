//! Ways of asking that only a change to the application can cure.

use super::conditions::label;
use super::{Finding, FindingKind};
use crate::catalog::Table;
use crate::cost::estimates;
use crate::evidence::Examined;
use crate::query::Select;
use crate::sql::LimitClause;
use crate::sql::span::{call, has, items};
use crate::words::rows;

const DEEP_OFFSET_ROWS: u64 = 1000;

pub(super) fn findings(examined: &Examined) -> Vec<Finding> {
    let (mut found, model) = (Vec::new(), &examined.model);
    let mut add = |kind, message, remedy: &str| {
        found.push(Finding {
            kind,
            table: None,
            message,
            remedy: Some(remedy.to_owned()),
            sql: None,
        });
    };
    let planned = estimates::of(&examined.plan, None).iter().map(|read| read.rows).reduce(f64::max);
    let read = examined.logged.known_rows().or(planned);
    if read.is_some_and(|rows| rows < Table::TINY_ROWS as f64) {
        return found;
    }
    let figure = read.map(|n| format!(": about {} are read", rows(n))).unwrap_or_default();

    let limit = LimitClause::of(&examined.statement);
    if limit.is_some_and(|limit| limit.offset >= DEEP_OFFSET_ROWS) {
        add(
            FindingKind::DeepOffset,
            format!("The offset reads and discards all the rows before the page{figure}."),
            "Use keyset pagination: end the ORDER BY with a unique column, keep the last row's values, and \
             ask for the rows after them in place of an offset. Every page then costs the same.",
        );
    }
    if limit.is_some() && has(&examined.statement.tokens, &["sql_calc_found_rows"]) {
        add(
            FindingKind::FoundRows,
            format!("SQL_CALC_FOUND_ROWS keeps LIMIT from ending the query early{figure}."),
            "Drop it. Ask for one row more than a page to learn whether another follows, or run a \
             separate COUNT(*) and cache it.",
        );
    }
    let is_random = |select: &Select| {
        items(&select.clauses.order).first().is_some_and(|first| call(first, &["rand"]).is_some())
    };
    if model.selects.values().any(is_random) {
        add(
            FindingKind::RandomOrder,
            format!(
                "ORDER BY RAND() draws a number for every matching row and sorts them{figure}."
            ),
            "Pick random key values in the application and fetch the row at or after each, or \
             store an indexed random number with each row.",
        );
    }
    for four in examined.statement.tokens.windows(4) {
        let is_not_in = four[0].is("not") && four[1].is("in");
        let inner = model
            .selects
            .get(&four[3].at)
            .filter(|inner| is_not_in && !has(&inner.clauses.filter, &["null"]));
        let column = inner.and_then(|inner| model.column(&inner.clauses.list));
        if let Some(column) = column.filter(|&c| model.definition(c).is_some_and(|c| c.nullable)) {
            add(
                FindingKind::NullableNotIn,
                format!(
                    "NOT IN is tested against {}, where one NULL would reject every row, so the \
                     server has to look for those too{figure}.",
                    label(examined, column)
                ),
                "Use NOT EXISTS if NULLs are to be ignored, or declare the column NOT NULL.",
            );
        }
    }
    found
}
