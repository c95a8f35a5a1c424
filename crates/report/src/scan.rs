//! What a log alone shows of whether a class reads a whole table.

use serde::Serialize;

use crate::Metrics;

/// The fields in which servers count scans: MariaDB and Percona Server, performance_schema, and
/// the rows that MySQL read by scanning.
const FLAGS: [&str; 2] = ["full_scan", "no_index_used"];
const SCANNED_ROWS: &str = "read_rnd_next";
/// A scan of fewer rows does no harm yet, even in a small test database.
const MIN_ROWS: f64 = 100.0;
/// Where the log has no such field, so many rows for each one that is used look like a scan.
const TELLING_ROWS: f64 = 1000.0;
const TELLING_RATIO: f64 = 100.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ScanEvidence {
    Plan,
    /// The server marked the events.
    Log,
    /// The rows examined and the rows sent.
    Rows,
}

pub(crate) fn in_log(metrics: &Metrics, calls: u64) -> Option<ScanEvidence> {
    let mean = |name| metrics.get(name).map(|metric| metric.mean);
    let examined = mean("rows_examined")?;
    let used = ["rows_sent", "rows_affected"].into_iter().filter_map(mean).sum::<f64>();
    // MariaDB writes its flag only for events that have any such flag set, so the mean would overstate it.
    let flagged =
        FLAGS.into_iter().find_map(|name| Some(metrics.get(name)?.sum.value() / calls as f64));
    match flagged.map(|share| share >= 0.5).or_else(|| Some(mean(SCANNED_ROWS)? >= examined / 2.0))
    {
        Some(true) => (examined >= MIN_ROWS).then_some(ScanEvidence::Log),
        Some(false) => None,
        None => (examined >= TELLING_ROWS.max(TELLING_RATIO * used)).then_some(ScanEvidence::Rows),
    }
}

/// Whether a class reads rows enough for its scan to show.
pub(crate) fn could_show(metrics: &Metrics) -> bool {
    let is_marked = FLAGS.iter().chain([&SCANNED_ROWS]).any(|name| metrics.get(name).is_some());
    metrics.mean("rows_examined") >= Some(if is_marked { MIN_ROWS } else { TELLING_ROWS })
}
