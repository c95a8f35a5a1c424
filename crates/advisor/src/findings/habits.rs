//! Ways of asking that only a change to the application can cure.

use crate::clauses::Block;
use crate::clauses::token::{call, has, split};
use crate::cost::reads::{self, reads};
use crate::output::words::{count, rows};
use crate::query::Limit;
use crate::{Explained, Finding, FindingKind, Query, Table};

const DEEP_OFFSET_ROWS: u64 = 1000;

pub(super) fn findings<'a>(
    query: &Query,
    explained: &Explained,
    blocks: &'a [Block<'a>],
) -> Vec<Finding> {
    let mut found = Vec::new();
    let mut add = |kind, message, remedy: &str| {
        found.push(Finding { kind, message, remedy: Some(remedy.to_owned()) });
    };
    let planned = reads(&explained.plan, None).iter().map(|read| read.rows).reduce(f64::max);
    let read = reads::examined(query).or(planned);
    if read.is_some_and(|rows| rows < Table::TINY_ROWS as f64) {
        return found;
    }
    let figure = read.map(|n| format!(": about {} are read", rows(n))).unwrap_or_default();

    let limit = Limit::of(&explained.statement);
    if let Some(limit) = limit.as_ref().filter(|limit| limit.offset >= DEEP_OFFSET_ROWS) {
        let (skipped, sent) = (rows(limit.offset as f64), count(limit.rows as f64));
        add(
            FindingKind::DeepOffset,
            format!("The offset reads and discards up to {skipped} to return {sent}."),
            "Page by key: end the ORDER BY with a unique column, keep the last row's values, and \
             ask for the rows after them in place of an offset. Every page then costs the same.",
        );
    }
    if limit.is_some() && blocks.iter().any(|block| has(block.list, &["sql_calc_found_rows"])) {
        add(
            FindingKind::FoundRows,
            format!("SQL_CALC_FOUND_ROWS keeps LIMIT from ending the query early{figure}."),
            "Drop it. Ask for one row more than a page to learn whether another follows, or run a \
             separate COUNT(*) and cache it.",
        );
    }
    let is_random = |block: &Block| {
        split(block.order, &[","]).first().is_some_and(|first| call(first, &["rand"]).is_some())
    };
    if blocks.iter().any(is_random) {
        add(
            FindingKind::RandomOrder,
            format!(
                "ORDER BY RAND() draws a number for every matching row and sorts them{figure}."
            ),
            "Pick random key values in the application and fetch the row at or after each, or \
             store an indexed random number with each row.",
        );
    }
    for pair in blocks.iter().flat_map(|block| block.filter.windows(4)) {
        let [not, word, _, verb] = pair else { continue };
        if !not.is("not") || !word.is("in") || !verb.is("select") {
            continue;
        }
        let inner = blocks.iter().find(|block| std::ptr::eq(&block.whole[0], verb));
        let field = inner.filter(|block| !has(block.filter, &["null"])).and_then(|block| {
            block.field(block.list.get(usize::from(has(block.list, &["distinct"]))..)?)
        });
        if let Some(field) = field.filter(|field| field.column().nullable) {
            add(
                FindingKind::NullableNotIn,
                format!(
                    "NOT IN is tested against {}, where one NULL would reject every row, so the \
                     server has to look for those too{figure}.",
                    field.label()
                ),
                "Use NOT EXISTS if NULLs are to be ignored, or declare the column NOT NULL.",
            );
        }
    }
    found
}
