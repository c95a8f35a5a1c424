//! How many rows each row of a server's plan reads, by the server's own estimates.

use crate::catalog::Table;
use crate::evidence::{Examined, ExplainRow};
use crate::sql::span::{find, has};

#[derive(Clone, Copy)]
pub(crate) struct Estimate<'a> {
    pub row: &'a ExplainRow,
    /// How often the table is read.
    pub loops: f64,
    /// Over all its loops.
    pub rows: f64,
    /// The rows that the join has produced after it.
    kept: f64,
}

/// `wanted` is the number of rows after which the first block stops, unless it has to sort them.
pub(crate) fn of(plan: &[ExplainRow], wanted: Option<f64>) -> Vec<Estimate<'_>> {
    let mut all: Vec<Estimate> = Vec::new();
    for row in plan {
        let before = all.iter().rfind(|before| before.row.select == row.select);
        let outer = all.iter().rfind(|outer| row.is_dependent() && !outer.row.is_dependent());
        let loops = before.or(outer).map_or(1.0, |before| before.kept);
        let share = (row.filtered.unwrap_or(100.0) / 100.0).clamp(1e-4, 1.0);
        let mut each = row.rows.unwrap_or(0) as f64;
        if all.is_empty() && !row.sorts(plan) {
            each = each.min(wanted.map_or(each, |wanted| wanted / share));
        }
        if row.says("FirstMatch") && !row.says("join buffer") {
            each = each.min(1.0 / share);
        }
        // A join buffer reads the table once, for all the rows before it.
        let rows = if row.says("join buffer") && row.scans() { each } else { loops * each };
        all.push(Estimate { row, loops, rows, kept: (loops * each * share).max(1.0) });
    }
    all
}

/// The most that the server's plan could read, were no LIMIT to end it.
pub(crate) fn most_rows(examined: &Examined) -> f64 {
    let plan = &examined.plan;
    // The lookup of a NOT IN reads the rows that are NULL too, which its estimate leaves out.
    let is_unbounded =
        |row: &&ExplainRow| row.scans() || row.access.as_deref() == Some("index_subquery");
    let scanned = plan.iter().filter(is_unbounded).map(|row| size(row, examined));
    let planned: f64 = of(plan, None).iter().map(|estimate| estimate.rows).sum();
    planned.max(scanned.max().unwrap_or(0) as f64)
}

/// The position of the row that reads the most, unless even that is little.
pub(crate) fn costly_row(examined: &Examined) -> Option<usize> {
    let all = of(&examined.plan, wanted(examined));
    let (at, most) = all.iter().enumerate().rev().max_by(|a, b| a.1.rows.total_cmp(&b.1.rows))?;
    (most.rows >= Table::TINY_ROWS as f64).then_some(at)
}

/// The offset and the rows of a LIMIT that can end the reading.
pub(crate) fn wanted(examined: &Examined) -> Option<f64> {
    let [arm] = examined.model.arms[..] else { return None };
    let (_, read) =
        examined.model.reads().find(|(node, _)| examined.model.block_of(*node) == Some(arm))?;
    if read.output.grouped || read.output.totals {
        return None;
    }
    read.output.stop_after.map(|rows| rows as f64)
}

/// The rows of the table that a row of the plan reads.
pub(crate) fn size(row: &ExplainRow, examined: &Examined) -> u64 {
    row.rows.max(examined.table_of(row).and_then(|table| table.rows)).unwrap_or(0)
}

/// A name in angle brackets is a result of the query itself, on which no index can be missing.
pub(crate) fn is_large(row: &ExplainRow, examined: &Examined) -> bool {
    row.table.as_ref().is_some_and(|name| !name.starts_with('<'))
        && size(row, examined) >= Table::TINY_ROWS
}

/// Whether LIMIT or EXISTS ends a scan well before the end of the table. The plan shows a scan
/// either way, so the log decides where it can.
pub(crate) fn stops_early(examined: &Examined, plan: &[ExplainRow], row: &ExplainRow) -> bool {
    let tokens = &examined.statement.tokens;
    let leads = plan.iter().find(|other| other.select == row.select);
    if !leads.is_some_and(|first| std::ptr::eq(first, row))
        || !has(tokens, &["limit", "exists"])
        || row.says("Using filesort")
    {
        return false;
    }
    let half = size(row, examined) as f64 / 2.0;
    match examined.logged.examined {
        Some(examined) => examined < half,
        // MariaDB shows only the wanted rows of a DISTINCT, and then reads them all.
        None if row.says("Using temporary") => false,
        None => {
            let unfiltered = std::ptr::eq(&plan[0], row)
                && find(tokens, &["where"]).is_none()
                && wanted(examined).is_some_and(|rows| rows < half);
            unfiltered || row.rows.is_some_and(|rows| (rows as f64) < half)
        }
    }
}
