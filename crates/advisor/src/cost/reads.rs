//! How many rows each step of a plan reads, by the server's own estimates.

use crate::query::Limit;
use crate::sql::{is_aggregate, top_level};
use crate::{Explainable, Explained, PlanStep, Query, Table};

#[derive(Clone, Copy)]
pub(crate) struct Read<'a> {
    pub step: &'a PlanStep,
    /// How often the step runs.
    pub loops: f64,
    /// Over all its runs.
    pub rows: f64,
    /// The rows that the join has produced after it.
    pub kept: f64,
}

/// `wanted` is the number of rows after which the first block stops, unless it has to sort them.
pub(crate) fn reads(plan: &[PlanStep], wanted: Option<f64>) -> Vec<Read<'_>> {
    let mut reads: Vec<Read> = Vec::new();
    for step in plan {
        let before = reads.iter().rfind(|read| read.step.select == step.select);
        let outer = reads.iter().rfind(|read| is_dependent(step) && !is_dependent(read.step));
        let loops = before.or(outer).map_or(1.0, |read| read.kept);
        let share = (step.filtered.unwrap_or(100.0) / 100.0).clamp(1e-4, 1.0);
        let mut each = step.rows.unwrap_or(0) as f64;
        if let Some(wanted) = wanted.filter(|_| reads.is_empty() && !sorts(plan, step)) {
            each = each.min(wanted / share);
        }
        if says(step, "FirstMatch") && !says(step, "join buffer") {
            each = each.min(1.0 / share);
        }
        // A join buffer reads the table once, for all the rows before it.
        let rows = if says(step, "join buffer") && scans(step) { each } else { loops * each };
        reads.push(Read { step, loops, rows, kept: (loops * each * share).max(1.0) });
    }
    reads
}

/// The position of the step that reads the most rows, unless even those are few.
pub(crate) fn costly_step(explained: &Explained) -> Option<usize> {
    let reads = reads(&explained.plan, wanted(&explained.statement));
    let (at, most) =
        reads.iter().enumerate().rev().max_by(|(_, a), (_, b)| a.rows.total_cmp(&b.rows))?;
    (most.rows >= Table::TINY_ROWS as f64).then_some(at)
}

/// Whether the block of a step has to see all its rows before it returns one.
pub(crate) fn sorts(plan: &[PlanStep], step: &PlanStep) -> bool {
    let mut block = plan.iter().filter(|other| other.select == step.select);
    block.any(|step| says(step, "Using filesort") || says(step, "Using temporary"))
}

/// The offset and the rows of a LIMIT that can end the reading.
pub(crate) fn wanted(statement: &Explainable) -> Option<f64> {
    let pieces = &statement.pieces;
    let list = &pieces[..top_level(pieces, &["from"])?];
    let in_subquery = list.iter().skip(1).any(|piece| piece.is("select"));
    let aggregates = !in_subquery
        && list
            .windows(2)
            .any(|pair| pair[1].is("(") && is_aggregate(&pair[0].text.to_lowercase()));
    let reads_all = top_level(pieces, &["sql_calc_found_rows", "group", "having", "over", "union"]);
    let limit = Limit::of(statement).filter(|_| !aggregates && reads_all.is_none())?;
    Some(limit.offset.saturating_add(limit.rows) as f64)
}

/// The rows that a call examined. Servers log 0 for some statements that read a whole table.
pub(crate) fn examined(query: &Query) -> Option<f64> {
    query.rows_examined.filter(|&rows| rows > 0.0)
}

/// The rows of the table that a step reads.
pub(crate) fn size(step: &PlanStep, explained: &Explained) -> u64 {
    step.rows.max(explained.table_of(step).and_then(|table| table.rows)).unwrap_or(0)
}

/// A name in angle brackets is a result of the query itself, on which no index can be missing.
pub(crate) fn is_large(step: &PlanStep, explained: &Explained) -> bool {
    step.table.as_ref().is_some_and(|name| !name.starts_with('<'))
        && size(step, explained) >= Table::TINY_ROWS
}

/// Whether LIMIT or EXISTS ends a scan well before the end of the table. The plan shows a scan
/// either way, so the log decides where it can.
pub(crate) fn stops_early(query: &Query, explained: &Explained, step: &PlanStep) -> bool {
    let (statement, plan) = (&explained.statement, &explained.plan);
    let leads = plan.iter().find(|other| other.select == step.select);
    if !leads.is_some_and(|first| std::ptr::eq(first, step))
        || !statement.pieces.iter().any(|piece| piece.is_any(&["limit", "exists"]))
        || says(step, "Using filesort")
    {
        return false;
    }
    let half = size(step, explained) as f64 / 2.0;
    match query.rows_examined {
        Some(examined) => examined < half,
        // MariaDB shows only the wanted rows of a DISTINCT, and then reads them all.
        None if says(step, "Using temporary") => false,
        None => {
            let outermost = plan.first().is_some_and(|first| std::ptr::eq(first, step));
            let unfiltered = outermost
                && top_level(&statement.pieces, &["where"]).is_none()
                && wanted(statement).is_some_and(|rows| rows < half);
            unfiltered || step.rows.is_some_and(|rows| (rows as f64) < half)
        }
    }
}

pub(crate) fn says(step: &PlanStep, words: &str) -> bool {
    step.extra.as_ref().is_some_and(|extra| extra.contains(words))
}

/// Whether a step reads a table or an index from one end.
pub(crate) fn scans(step: &PlanStep) -> bool {
    matches!(step.access.as_deref(), Some("ALL" | "index" | "hash_ALL" | "hash_index"))
}

/// Whether the block of a step runs again for each row of another.
pub(crate) fn is_dependent(step: &PlanStep) -> bool {
    let kind = step.select_type.as_deref().unwrap_or_default();
    kind.starts_with("DEPENDENT") || kind.starts_with("LATERAL")
}

pub(crate) fn is_on(step: &PlanStep, alias: &str) -> bool {
    step.table.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(alias))
}
