//! Stands in for the counts where no probe can run: the columns' statistics or else fixed shares,
//! corrected by the log.

use super::{Counts, ExplainRow, Logged};
use crate::catalog::{ColumnKind, KeyPart, Table};
use crate::query::{Condition, Conditions, Fit, SeekKind, TableRead};

/// The size of a table of which nothing is known. Large enough for its indexes to matter.
pub(crate) const UNKNOWN_ROWS: f64 = 100_000.0;
pub(crate) const RANGE_SHARE: f64 = 0.15;
/// The values that a list is taken to have.
const LISTED_VALUES: f64 = 3.0;

/// The counts of a query on one table of `known` rows. `row` is how the server reads it. `sent` are
/// the rows that pass the filter, if the log shows that.
pub(super) fn alone(
    read: &TableRead,
    known: Option<u64>,
    row: Option<&ExplainRow>,
    logged: Logged,
    sent: Option<f64>,
) -> Counts {
    let table = &*read.table;
    let size = known.map_or(UNKNOWN_ROWS, |rows| rows as f64);
    let mut shares: Vec<f64> = read.conditions.iter().map(|c| share(c, table, size)).collect();
    let fit = Fit::of(likely_key(read, table, &shares), read, read.filter);
    let stops = fit.ordered && read.output.stop_after.is_some();
    let planned = row.and_then(|row| row.rows).map(|rows| rows as f64);
    let examined = if stops { None } else { logged.examined.or(planned) };
    // An index that serves the whole filter reads what it sends. A log that shows more is older.
    let is_served = !read.filter.is_empty() && fit.sought == read.filter && !fit.on_prefix;
    let examined = match sent {
        Some(sent) if is_served => Some(sent.max(1.0).min(examined.unwrap_or(f64::INFINITY))),
        _ => examined,
    };
    // A dump tells a table's size only by its next id, so a logged scan knows better.
    let is_scan_of_dump = row.is_none() && table.statistics.is_none() && fit.sought.is_empty();
    let rows = match examined {
        Some(examined) if known.is_none() && !is_served || is_scan_of_dump => {
            examined / product(&shares, fit.sought)
        }
        _ => size,
    }
    .max(logged.examined.unwrap_or(1.0));
    if let Some(examined) = examined {
        rescale(read, &mut shares, fit.sought, examined / rows);
    }
    if let Some(sent) = sent {
        let entries = rows * product(&shares, fit.sought);
        rescale(read, &mut shares, read.filter.without(fit.sought), sent.max(1.0) / entries);
    }
    Counts::guessed(table, rows.round() as u64, shares)
}

/// The counts of one table among several, of which the log tells only an upper bound.
pub(super) fn joined(read: &TableRead, known: Option<u64>, examined: Option<f64>) -> Counts {
    let unknown = examined.unwrap_or(UNKNOWN_ROWS).clamp(1.0, UNKNOWN_ROWS);
    let rows = known.map_or(unknown, |rows| rows as f64);
    let shares =
        read.conditions.iter().map(|condition| share(condition, &read.table, rows.max(1.0)));
    Counts::guessed(&read.table, rows as u64, shares.collect())
}

/// The share of a table that a condition is taken to keep.
fn share(condition: &Condition, table: &Table, rows: f64) -> f64 {
    let Some(seek) = condition.seek else {
        return if condition.functional_index.is_some() || condition.expression.is_some() {
            0.001
        } else {
            0.8
        };
    };
    if let Some(known) = table.statistics_of(seek.column) {
        let held = 1.0 - known.null_share;
        // A query seldom asks for the value that most rows have, and a log shows when it does.
        let other = (held - known.top_share) / known.distinct.saturating_sub(1).max(1) as f64;
        let one = if known.distinct > 1 { other.max(held / rows) } else { held };
        let share = match seek.kind {
            SeekKind::Equal if seek.tests_null => known.null_share,
            SeekKind::Range if seek.tests_null => held,
            SeekKind::Equal => one,
            SeekKind::In => (LISTED_VALUES * one).min(held),
            SeekKind::Range if seek.start_chars > 0 => one.max(0.02 * held),
            SeekKind::Range => RANGE_SHARE * held,
        };
        return share.clamp(1e-12, 1.0).max((1.0 / rows).min(1.0));
    }
    let column = &table.columns[seek.column];
    let unique = table.is_unique(seek.column);
    let few_values =
        column.kind == ColumnKind::Enum || ["tinyint", "bit"].contains(&&*column.data_type);
    match seek.kind {
        SeekKind::Equal | SeekKind::Range if seek.tests_null => 0.6,
        SeekKind::Equal if unique => 1.0 / rows,
        SeekKind::In if unique => (10.0 / rows).min(1.0),
        SeekKind::Equal | SeekKind::In if few_values => 0.4,
        SeekKind::Equal => 0.01,
        SeekKind::In => 0.05,
        SeekKind::Range if seek.start_chars > 0 => 0.02,
        SeekKind::Range => RANGE_SHARE,
    }
}

/// The existing key that seeks the furthest, else one that lets LIMIT end the read. Empty for a scan.
fn likely_key<'t>(read: &TableRead, table: &'t Table, shares: &[f64]) -> &'t [KeyPart] {
    let rank = |key| {
        let fit = Fit::of(key, read, read.filter);
        (product(shares, fit.sought), !(fit.ordered && read.output.stop_after.is_some()))
    };
    let keys = table.usable_indexes().map(|(_, key)| key);
    keys.fold(&[], |best, key| if rank(key) < rank(best) { key } else { best })
}

fn product(shares: &[f64], among: Conditions) -> f64 {
    among.positions().filter_map(|at| shares.get(at)).product()
}

/// Makes the conditions keep `target` together. Those taken to be narrow change the most.
fn rescale(read: &TableRead, shares: &mut [f64], among: Conditions, target: f64) {
    // A column's most common value is the better explanation, where it fits.
    for (at, seek) in
        read.seeks(among).filter(|(_, it)| it.kind < SeekKind::Range && !it.tests_null)
    {
        let Some(known) = read.table.statistics_of(seek.column) else { continue };
        let short = (target / product(shares, among)).ln();
        if known.top_share > 0.5 && 2.0 * short > (known.top_share / shares[at]).ln() {
            shares[at] = shares[at].max(known.top_share);
        }
    }
    let now = product(shares, among);
    if now < 1.0 {
        let power = target.clamp(1e-12, 1.0).ln() / now.ln();
        among.positions().for_each(|at| shares[at] = shares[at].powf(power));
    }
}
