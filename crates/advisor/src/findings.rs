//! Reads a plan for what is worth a person's attention.

use crate::access::Limit;
use crate::words::{count, rows};
use crate::{Explained, Finding, FindingKind, PlanStep, Query, Table};

/// Sorting or grouping fewer rows costs less than the round trip.
const FEW_ROWS: f64 = 100.0;
const DEEP_OFFSET_ROWS: u64 = 1000;

pub(crate) fn findings(query: &Query, explained: &Explained) -> Vec<Finding> {
    let mut found = Vec::new();
    let mut add = |kind, message| {
        let finding = Finding { kind, message, remedy: None };
        if !found.contains(&finding) {
            found.push(finding);
        }
    };
    let plan = &explained.plan;
    for (at, step) in plan.iter().enumerate() {
        let block: Vec<_> = plan.iter().filter(|other| other.select == step.select).collect();
        let label = label(step, explained);
        let scans = matches!(step.access.as_deref(), Some("ALL" | "index"));
        if scans && is_large(step, explained) && !(at == 0 && stops_early(query, explained)) {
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

        let input =
            block.iter().filter_map(|step| step.rows).map(|rows| rows as f64).reduce(f64::max);
        let matters = plan.iter().any(|step| is_large(step, explained));
        if let Some(input) = input.filter(|&input| matters && input >= FEW_ROWS).map(rows) {
            if says(step, "Using temporary") {
                let message = format!("A temporary table is built while reading about {input}.");
                add(FindingKind::TemporaryTable, message);
            }
            if says(step, "Using filesort") {
                let message =
                    format!("The result is sorted without an index, after reading about {input}.");
                add(FindingKind::Filesort, message);
            }
        }

        let dependent = step.select_type.as_deref() == Some("DEPENDENT SUBQUERY");
        if dependent && matters && block.first().is_some_and(|first| std::ptr::eq(*first, step)) {
            let each = step.rows.map(|n| format!(", reading about {} each time", rows(n as f64)));
            let message = format!(
                "A subquery on {label} runs again for each row of the outer query{}.",
                each.unwrap_or_default()
            );
            add(FindingKind::DependentSubquery, message);
        }
    }
    if let Some(limit) = Limit::of(&explained.statement).filter(|l| l.offset >= DEEP_OFFSET_ROWS) {
        let (skipped, sent) = (rows(limit.offset as f64), count(limit.rows as f64));
        let message = format!("The offset reads and discards up to {skipped} to return {sent}.");
        add(FindingKind::DeepOffset, message);
    }
    found
}

fn says(step: &PlanStep, words: &str) -> bool {
    step.extra.as_ref().is_some_and(|extra| extra.contains(words))
}

fn label(step: &PlanStep, explained: &Explained) -> String {
    let shown = || step.table.clone().unwrap_or_else(|| "no table".into());
    explained.table_of(step).map_or_else(shown, Table::label)
}

/// A name in angle brackets is a result of the query itself, on which no index can be missing.
fn is_large(step: &PlanStep, explained: &Explained) -> bool {
    step.table.as_ref().is_some_and(|name| !name.starts_with('<'))
        && size(step, explained) >= Table::TINY_ROWS
}

fn size(step: &PlanStep, explained: &Explained) -> u64 {
    step.rows.max(explained.table_of(step).and_then(|table| table.rows)).unwrap_or(0)
}

/// Whether LIMIT ends the scan of the first table well before its end. The plan shows a scan
/// either way, so the log decides where it can.
fn stops_early(query: &Query, explained: &Explained) -> bool {
    let Some(first) = explained.plan.first() else { return false };
    if Limit::of(&explained.statement).is_none()
        || says(first, "Using filesort")
        || says(first, "Using temporary")
    {
        return false;
    }
    let half = size(first, explained) as f64 / 2.0;
    match query.rows_examined {
        Some(examined) => examined < half,
        None => {
            let unfiltered = explained
                .access
                .as_ref()
                .is_ok_and(|access| access.filter.is_empty() && access.output.stop_after.is_some());
            unfiltered || first.rows.is_some_and(|rows| (rows as f64) < half)
        }
    }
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
