//! Findings that a plan shows.

use super::{Finding, FindingKind};
use crate::catalog::Table;
use crate::cost::estimates::{self, Estimate, is_large, size, stops_early};
use crate::evidence::{Examined, ExplainRow};
use crate::words::{count, rows};

/// Sorting, grouping or looking up fewer rows costs about as much as the round trip.
const FEW_ROWS: f64 = 500.0;

/// `plan` is the server's, or the one that it is likely to have.
pub(super) fn findings(examined: &Examined, plan: &[ExplainRow]) -> Vec<Finding> {
    let mut found = Vec::new();
    let reads = estimates::of(plan, estimates::wanted(examined));
    let matters = plan.iter().any(|row| is_large(row, examined))
        && examined.logged.known_rows().is_none_or(|rows| rows >= FEW_ROWS);
    for &Estimate { row, loops, .. } in &reads {
        let (label, table) = (label(row, examined), examined.table_of(row).map(|it| &it.name));
        let mut add = |kind, message| {
            // A plan marks a sort on the first table of its block, whichever that is.
            let is_of_block = matches!(kind, FindingKind::Filesort | FindingKind::TemporaryTable);
            let table = if is_of_block { None } else { table.cloned() };
            found.push(Finding { kind, table, message, remedy: None, sql: None });
        };
        let is_read_whole = row.scans() && !stops_early(examined, plan, row);
        if is_read_whole && is_large(row, examined) {
            let read = rows_read(examined, plan, row);
            match (&row.key, row.access.as_deref()) {
                (Some(key), Some("index")) => add(
                    FindingKind::FullIndexScan,
                    format!("Full scan of the index {key} of {label}{read}."),
                ),
                _ => add(FindingKind::FullScan, format!("Full scan of {label}{read}.")),
            }
            if row.says("join buffer") || row.says("Range checked for each record") {
                let each = row.rows.map(|n| format!(": about {} to match", rows(n as f64)));
                let message =
                    format!("{label} is joined without an index{}.", each.unwrap_or_default());
                add(FindingKind::JoinWithoutIndex, message);
            }
        }

        let block: Vec<_> = reads.iter().filter(|read| read.row.select == row.select).collect();
        let least = if is_read_whole { size(row, examined) as f64 } else { 0.0 };
        let input = block.iter().map(|read| read.rows).fold(least, f64::max);
        // DISTINCT keeps a temporary table of just the rows that LIMIT lets it find.
        let ends_soon = row.scans() && !is_read_whole && row.says("Using temporary");
        if !matters || input < FEW_ROWS || ends_soon {
            continue;
        }
        // The estimates of a join multiply, and can exceed by far what was read.
        let logged = if plan.len() > 1 { examined.logged.known_rows() } else { None };
        let input = rows(logged.map_or(input, |logged| logged.min(input)));
        if row.says("Using temporary") {
            let message = format!("A temporary table is built while reading about {input}.");
            add(FindingKind::TemporaryTable, message);
        }
        if row.says("Using filesort") {
            let message =
                format!("The result is sorted without an index, after reading about {input}.");
            add(FindingKind::Filesort, message);
        }
        let leads = block.first().is_some_and(|first| std::ptr::eq(first.row, row));
        if leads && row.select_type.as_deref() == Some("DEPENDENT SUBQUERY") {
            let each = row.rows.map(|n| format!(", reading about {} each time", rows(n as f64)));
            let message = format!(
                "A subquery on {label} runs again for each of about {} of the outer query{}.",
                rows(loops),
                each.unwrap_or_default()
            );
            add(FindingKind::DependentSubquery, message);
        }
    }
    found
}

fn label(row: &ExplainRow, examined: &Examined) -> String {
    let shown = || row.table.clone().unwrap_or_else(|| "no table".into());
    examined.table_of(row).map_or_else(shown, Table::label)
}

/// The log's figures are of the whole query, so they stand for one table only if there is no other
/// and they agree with it: the table may have changed since, or be on another server.
fn rows_read(examined: &Examined, plan: &[ExplainRow], row: &ExplainRow) -> String {
    let size = size(row, examined) as f64;
    let agrees = |examined: &f64| (size / 2.0..size * 2.0).contains(examined);
    let logged = examined.logged.examined.filter(|examined| plan.len() == 1 && agrees(examined));
    let sent = if examined.statement.from_write { None } else { examined.logged.sent };
    match (logged, sent) {
        (Some(examined), Some(sent)) => {
            format!(": {} read to return {}", rows(examined), count(sent))
        }
        (Some(examined), None) => format!(": {} read", rows(examined)),
        (None, _) => format!(": about {}", rows(size)),
    }
}
