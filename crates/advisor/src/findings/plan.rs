//! Findings that a plan shows.

use crate::cost::reads::{self, Read, is_large, says, scans, size, stops_early};
use crate::output::words::{count, rows};
use crate::{Explained, Finding, FindingKind, PlanStep, Query, Table};

/// Sorting, grouping or looking up fewer rows costs about as much as the round trip.
const FEW_ROWS: f64 = 500.0;

pub(super) fn findings(query: &Query, explained: &Explained) -> Vec<Finding> {
    let mut found = Vec::new();
    let mut add = |kind, message| found.push(Finding { kind, message, remedy: None });
    let plan = &explained.plan;
    let reads = reads::reads(plan, reads::wanted(&explained.statement));
    let matters = plan.iter().any(|step| is_large(step, explained))
        && reads::examined(query).is_none_or(|rows| rows >= FEW_ROWS);
    for &Read { step, loops, .. } in &reads {
        let label = label(step, explained);
        let is_read_whole = scans(step) && !stops_early(query, explained, step);
        if is_read_whole && is_large(step, explained) {
            let read = rows_read(query, explained, step);
            match step.key.as_ref().filter(|_| step.access.as_deref() == Some("index")) {
                Some(key) => add(
                    FindingKind::FullIndexScan,
                    format!("Full scan of the index {key} of {label}{read}."),
                ),
                None => add(FindingKind::FullScan, format!("Full scan of {label}{read}.")),
            }
            if says(step, "join buffer") || says(step, "Range checked for each record") {
                let each = step.rows.map(|n| format!(": about {} to match", rows(n as f64)));
                let message =
                    format!("{label} is joined without an index{}.", each.unwrap_or_default());
                add(FindingKind::JoinWithoutIndex, message);
            }
        }

        let block: Vec<_> = reads.iter().filter(|read| read.step.select == step.select).collect();
        let least = if is_read_whole { size(step, explained) as f64 } else { 0.0 };
        let input = block.iter().map(|read| read.rows).fold(least, f64::max);
        // DISTINCT keeps a temporary table of just the rows that LIMIT lets it find.
        let ends_soon = scans(step) && !is_read_whole && says(step, "Using temporary");
        if !matters || input < FEW_ROWS || ends_soon {
            continue;
        }
        // The estimates of a join multiply, and can exceed by far what was read.
        let logged = reads::examined(query).filter(|_| plan.len() > 1);
        let input = rows(logged.map_or(input, |logged| logged.min(input)));
        if says(step, "Using temporary") {
            let message = format!("A temporary table is built while reading about {input}.");
            add(FindingKind::TemporaryTable, message);
        }
        if says(step, "Using filesort") {
            let message =
                format!("The result is sorted without an index, after reading about {input}.");
            add(FindingKind::Filesort, message);
        }
        let leads = block.first().is_some_and(|first| std::ptr::eq(first.step, step));
        if leads && step.select_type.as_deref() == Some("DEPENDENT SUBQUERY") {
            let each = step.rows.map(|n| format!(", reading about {} each time", rows(n as f64)));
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

fn label(step: &PlanStep, explained: &Explained) -> String {
    let shown = || step.table.clone().unwrap_or_else(|| "no table".into());
    explained.table_of(step).map_or_else(shown, Table::label)
}

/// The log's figures are of the whole query, so they stand for a step only if it is the only one
/// and they agree with it: the table may have changed since, or be on another server.
fn rows_read(query: &Query, explained: &Explained, step: &PlanStep) -> String {
    let size = size(step, explained) as f64;
    let agrees = |examined: &f64| (size / 2.0..size * 2.0).contains(examined);
    let logged =
        query.rows_examined.filter(|examined| explained.plan.len() == 1 && agrees(examined));
    let sent = query.rows_sent.filter(|_| !explained.statement.from_write);
    match (logged, sent) {
        (Some(examined), Some(sent)) => {
            format!(": {} read to return {}", rows(examined), count(sent))
        }
        (Some(examined), None) => format!(": {} read", rows(examined)),
        (None, _) => format!(": about {}", rows(size)),
    }
}
