//! Whether a class has begun to read a whole table.

use serde::Serialize;
use slowlens_advisor::{FindingKind, QueryAdvice};
use slowlens_core::Change;

use super::{ComparedClass, Rates};
use crate::units;

/// The fields in which servers count scans: MariaDB and Percona Server, performance_schema, and
/// the rows that MySQL read by scanning.
const FLAGS: [&str; 2] = ["full_scan", "no_index_used"];
const SCANNED_ROWS: &str = "read_rnd_next";
/// A scan of fewer rows does no harm yet, even in a small test database.
const MIN_ROWS: f64 = 100.0;
/// Where the log has no such field, so many rows for each one that is used look like a scan.
const TELLING_ROWS: f64 = 1000.0;
const TELLING_RATIO: f64 = 100.0;
/// A class that was there before must also read this many times the rows that it did.
const GROWTH: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ScanEvidence {
    Plan,
    /// The server marked the events.
    Log,
    /// The rows examined and the rows sent.
    Rows,
}

pub(super) fn from_log(
    change: Change,
    before: Option<&Rates>,
    after: Option<&Rates>,
) -> Option<ScanEvidence> {
    let examined = |rates: &Rates| rates.mean("rows_examined").unwrap_or(0.0);
    let after = after?;
    let is_new = before.map_or(change == Change::New, |before| {
        scans(before).is_none()
            && examined(after) >= GROWTH * examined(before)
            && (change == Change::Slower || is_steady(before, after))
    });
    scans(after).filter(|_| is_new)
}

pub(super) fn from_plans(
    class: &ComparedClass,
    before: Option<&QueryAdvice>,
    after: &QueryAdvice,
) -> Option<ScanEvidence> {
    let scans = |advice: &QueryAdvice| {
        let kinds =
            [FindingKind::FullScan, FindingKind::FullIndexScan, FindingKind::JoinWithoutIndex];
        advice.findings.iter().any(|finding| kinds.contains(&finding.kind))
    };
    // The plan may be that of today, with the cure applied; what the server marked did happen.
    let logged = class.new_full_scan.filter(|&evidence| evidence == ScanEvidence::Log);
    let is_new = before
        .map_or(class.change == Change::New || class.new_full_scan.is_some(), |before| {
            !scans(before) || class.before.is_none()
        });
    (scans(after) && is_new).then_some(ScanEvidence::Plan).or(logged)
}

pub(super) fn sentence(evidence: ScanEvidence, after: Option<&Rates>) -> String {
    let rows = after
        .and_then(|after| after.mean("rows_examined"))
        .map(|rows| format!(": {} rows read per call", units::count(rows)));
    let start = match evidence {
        ScanEvidence::Plan => "A new full scan, by its plan",
        ScanEvidence::Log => "A new full scan, by the server's log",
        ScanEvidence::Rows => "Likely a new full scan",
    };
    format!("{start}{}.", rows.unwrap_or_default())
}

/// Whether there are events enough for their means to be compared.
fn is_steady(before: &Rates, after: &Rates) -> bool {
    before.count.min(after.count) >= 3
}

fn scans(rates: &Rates) -> Option<ScanEvidence> {
    let examined = rates.mean("rows_examined")?;
    let used =
        ["rows_sent", "rows_affected"].into_iter().filter_map(|name| rates.mean(name)).sum::<f64>();
    // MariaDB writes its flag only for events that have any such flag set, so the mean would overstate it.
    let flagged = FLAGS
        .into_iter()
        .find_map(|name| Some(rates.metrics.get(name)?.sum.value() / rates.count as f64));
    let marked = flagged
        .map(|share| share >= 0.5)
        .or_else(|| Some(rates.mean(SCANNED_ROWS)? >= examined / 2.0));
    match marked {
        Some(true) => (examined >= MIN_ROWS).then_some(ScanEvidence::Log),
        Some(false) => None,
        None => (examined >= TELLING_ROWS.max(TELLING_RATIO * used)).then_some(ScanEvidence::Rows),
    }
}
