//! Whether a class has begun to read a whole table.

use slowlens_advisor::{FindingKind, QueryAdvice};
use slowlens_core::Change;

use super::{ComparedClass, Rates};
use crate::{ScanEvidence, scan, units};

/// A class that was there before must also read this many times the rows that it did.
const GROWTH: f64 = 10.0;

pub(super) fn from_log(
    change: Change,
    before: Option<&Rates>,
    after: Option<&Rates>,
) -> Option<ScanEvidence> {
    let examined = |rates: &Rates| rates.metrics.mean("rows_examined").unwrap_or(0.0);
    let after = after?;
    let is_new = before.map_or(change == Change::New, |before| {
        scans(before).is_none()
            && examined(after) >= GROWTH * examined(before)
            && (change == Change::Slower || is_steady(before, after))
    });
    if is_new { scans(after) } else { None }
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
        .and_then(|after| after.metrics.mean("rows_examined"))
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
    scan::in_log(&rates.metrics, rates.count)
}
