//! What could not be seen, and the privilege or the setting that would show it.

use slowlens_activity::{BlindSpot, Overview};
use slowlens_core::{LockKind, Notice};

use super::{ActivityReport, Observer, ServerState};
use crate::units;

/// A setting is named only where it would have told more.
pub(super) fn notices(
    report: &ActivityReport,
    overview: &Overview,
    observer: &Observer,
) -> Vec<Notice> {
    let account = if observer.redacts { "ACCOUNT" } else { &observer.account };
    let blockers = || report.blockers.iter().map(|view| &view.blocker);
    let lacks_holder = report.state == ServerState::Contended && overview.holders == 0;
    let is_guess = |kind| lacks_holder || blockers().any(|it| it.likely && it.kind == kind);
    let lacks = |spot| overview.blind_spots.contains(&spot);
    let hides_rows = is_guess(LockKind::RowLock) && !lacks(BlindSpot::TooManyWaits);
    let lacks_history = blockers().any(|it| it.idle && it.statements.is_empty());
    let unseen = match (hides_rows || is_guess(LockKind::MetadataLock), lacks_history) {
        (true, _) => Some("who holds a lock"),
        (_, true) => Some("what an idle transaction ran"),
        _ => None,
    };
    let notice = |spot: &BlindSpot| {
        let (kind, cause) = match spot {
            BlindSpot::OtherAccounts => {
                ("no_process", "the account sees only its own sessions".into())
            }
            BlindSpot::Transactions if !lacks(BlindSpot::OtherAccounts) => (
                "no_process",
                "the account sees no transactions, so a wait for a row lock looks like work".into(),
            ),
            BlindSpot::PerformanceSchemaDenied => (
                "no_performance_schema",
                format!("the account may not read performance_schema, which shows {}", unseen?),
            ),
            BlindSpot::PerformanceSchemaOff => (
                "no_performance_schema",
                format!("performance_schema is off, so the server does not show {}", unseen?),
            ),
            BlindSpot::MetadataLocksOff if is_guess(LockKind::MetadataLock) => {
                ("no_metadata_locks", "the server does not record who holds metadata locks".into())
            }
            BlindSpot::HistoryOff if lacks_history => {
                ("no_history", "the server does not record what a transaction ran".into())
            }
            BlindSpot::TooManyWaits if is_guess(LockKind::RowLock) => {
                let message = "so many sessions wait for rows that asking this server who holds them would hold it up";
                return Some(Notice::new("too_many_waits", message));
            }
            _ => return None,
        };
        let remedy = spot.remedy(account).map_or_else(
            || {
                format!(
                    "put these in its configuration and restart it: {}",
                    BlindSpot::OPTIONS.join(", ")
                )
            },
            |sql| format!("run: {sql}"),
        );
        Some(Notice::new(kind, format!("{cause}. To see that from now on, {remedy}")))
    };
    let backed_off = observer.backed_off_seconds.map(|seconds| {
        let pause = units::seconds(seconds);
        let message = format!("the server answered slowly, so its sessions were read less often, with pauses of up to {pause}");
        Notice::new("backed_off", message)
    });
    overview.blind_spots.iter().filter_map(notice).chain(backed_off).collect()
}
