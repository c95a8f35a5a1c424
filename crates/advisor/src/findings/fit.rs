//! Says why a query is given an index when its plan shows no scan and no sort.

use super::{Finding, FindingKind};
use crate::cost::NewIndex;
use crate::evidence::{Examined, ExplainRow};
use crate::words::{count, rows};

/// `plan` is the server's, or the one that it is likely to have.
pub(super) fn finding(examined: &Examined, plan: &[ExplainRow], new: &NewIndex) -> Finding {
    // The sample's tenant may have the index already, and then its plan says nothing of the others.
    let is_on_table =
        |row: &&ExplainRow| examined.table_of(row).is_some_and(|it| it.is_like(new.table));
    let row = plan.iter().filter(is_on_table).max_by_key(|row| row.rows);
    // With tenants, the index may be described on another database's table than the sample's.
    let table = row.and_then(|row| examined.table_of(row)).unwrap_or(new.table);
    let (label, figures) = (table.label(), figures(examined).unwrap_or_default());
    let message = match row.and_then(|row| row.key.as_deref()) {
        // A join that reaches the table by its primary key uses that fully, and lacks another index.
        None | Some("PRIMARY") => format!("No index of {label} fits this query well{figures}."),
        Some(key) => format!("The index {key} of {label} fits this query only in part{figures}."),
    };
    let (kind, table) = (FindingKind::NoFittingIndex, Some(table.name.clone()));
    Finding { kind, table, message, remedy: None, sql: None }
}

/// Only where the log itself shows the waste. Its figures are of the whole query.
fn figures(examined: &Examined) -> Option<String> {
    let (read, sent) = (examined.logged.known_rows()?, examined.logged.sent.unwrap_or(0.0));
    if read < 2.0 * sent.max(1.0) {
        None
    } else if examined.statement.from_write || examined.logged.sent.is_none() {
        Some(format!(": {} read", rows(read)))
    } else {
        Some(format!(": {} read to return {}", rows(read), count(sent)))
    }
}
