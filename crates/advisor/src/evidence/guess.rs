//! Stands in for the counts where no probe can run: fixed shares, corrected by the log.

use crate::cost::fit::Fit;
use crate::cost::path::Demand;
use crate::cost::plan::{Leg, Route};
use crate::cost::planner::Router;
use crate::evidence::probe::Counts;
use crate::query::{Access, Block, Condition, Conditions, Test};
use crate::{ColumnKind, KeyPart, PlanStep, Query, Table};

/// The size of a table of which nothing is known. Large enough for its indexes to matter.
const UNKNOWN_ROWS: f64 = 100_000.0;

/// The counts of a query on one table. `step` is how the server reads it, if that is known.
pub(crate) fn alone(
    access: &Access,
    step: Option<&PlanStep>,
    query: &Query,
    sends_rows: bool,
    limit: Option<u64>,
) -> Counts {
    let table = &*access.table;
    let known = table.rows.max(step.and_then(|step| step.rows)).filter(|&rows| rows > 1);
    let size = known.map_or(UNKNOWN_ROWS, |rows| rows as f64);
    let mut shares: Vec<f64> = access.conditions.iter().map(|c| share(c, table, size)).collect();
    let fit = Fit::of(likely_key(access, table, &shares), access, access.filter);
    let stops = fit.ordered && access.output.stop_after.is_some();
    let planned = step.and_then(|step| step.rows).map(|rows| rows as f64);
    let read = query.rows_examined.or(planned).filter(|_| !stops);
    let rows = match (known, read) {
        (None, Some(read)) => read / product(&shares, fit.sought),
        _ => size.max(query.rows_examined.unwrap_or(0.0)),
    }
    .max(1.0);
    if let Some(read) = read {
        rescale(&mut shares, fit.sought, read / rows);
    }
    // The rows sent are the rows that match, unless they were grouped or cut short.
    let whole = |sent: &f64| limit.is_none_or(|limit| *sent < limit as f64);
    let lists = sends_rows && !access.output.grouped && !access.output.totals;
    if let Some(sent) = query.rows_sent.filter(whole).filter(|_| lists) {
        let entries = rows * product(&shares, fit.sought);
        rescale(&mut shares, access.filter.without(fit.sought), sent.max(1.0) / entries);
    }
    Counts::guessed(rows.round() as u64, shares)
}

/// The counts of one table among several, of which the log tells only an upper bound.
pub(crate) fn joined(access: &Access, known_rows: u64, examined: Option<f64>) -> Counts {
    let rows = if known_rows > 1 {
        known_rows as f64
    } else {
        examined.unwrap_or(UNKNOWN_ROWS).min(UNKNOWN_ROWS)
    };
    let rows = rows.max(1.0);
    let shares = access.conditions.iter().map(|condition| share(condition, &access.table, rows));
    Counts::guessed(rows as u64, shares.collect())
}

/// The steps that a route stands for, where no server gave a plan.
pub(crate) fn plan(router: &Router, route: &Route) -> Vec<PlanStep> {
    let step = |leg: &Leg| {
        let Demand { table, access, logged, .. } = router.demands[leg.node]?;
        let key = table.usable_indexes().find(|(_, key)| leg.uses(key));
        let in_block = |block: &Block| block.nodes >> leg.node & 1 == 1;
        let sorts = leg.sorts == Some(true) && !access.output.grouped;
        let extra =
            sorts.then_some("Using filesort").or(leg.buffered.then_some("Using join buffer"));
        Some(PlanStep {
            select: router.shape.blocks.iter().position(in_block).map(|at| at as u64 + 1),
            table: Some(access.alias.clone()),
            access: Some(if key.is_some() { "range" } else { "ALL" }.into()),
            key: key.map(|(index, _)| index.name.clone()),
            rows: logged.map(|rows| rows as u64),
            extra: extra.map(str::to_owned),
            ..PlanStep::default()
        })
    };
    route.legs.iter().filter_map(step).collect()
}

/// The share of a table that a condition is taken to keep.
fn share(condition: &Condition, table: &Table, rows: f64) -> f64 {
    let Some(seek) = condition.seek else { return 0.8 };
    let column = &table.columns[seek.column];
    let unique = table.is_unique(seek.column);
    let few_values =
        column.kind == ColumnKind::Enum || ["tinyint", "bit"].contains(&&*column.data_type);
    match seek.test {
        Test::Equal if condition.sql.ends_with("IS NULL") => 0.6,
        Test::Equal if unique => 1.0 / rows,
        Test::In if unique => (10.0 / rows).min(1.0),
        Test::Equal | Test::In if few_values => 0.4,
        Test::Equal => 0.01,
        Test::In => 0.05,
        Test::Range if seek.start_chars > 0 => 0.02,
        Test::Range if condition.sql.ends_with("IS NOT NULL") => 0.6,
        Test::Range => 0.15,
    }
}

/// The existing key that seeks the furthest, else one that lets LIMIT end the read. Empty for a scan.
fn likely_key<'t>(access: &Access, table: &'t Table, shares: &[f64]) -> &'t [KeyPart] {
    let rank = |key| {
        let fit = Fit::of(key, access, access.filter);
        (product(shares, fit.sought), !(fit.ordered && access.output.stop_after.is_some()))
    };
    let keys = table.usable_indexes().map(|(_, key)| key);
    keys.fold(&[], |best, key| if rank(key) < rank(best) { key } else { best })
}

fn product(shares: &[f64], among: Conditions) -> f64 {
    among.positions().filter_map(|at| shares.get(at)).product()
}

/// Makes the conditions keep `target` together. Those taken to be narrow change the most.
fn rescale(shares: &mut [f64], among: Conditions, target: f64) {
    let now = product(shares, among);
    if now < 1.0 {
        let power = target.clamp(1e-12, 1.0).ln() / now.ln();
        among.positions().for_each(|at| shares[at] = shares[at].powf(power));
    }
}
