//! Why the server is slow, in a sentence or two.

use serde::Serialize;
use slowlens_activity::{BlindSpot, Overview};

use super::blocker::{awaited, sessions};
use super::{ActiveClass, ActivityReport, BlockerView, Sessions, mean};
use crate::units;

/// Mean sessions. With fewer, the server is idle most of the time.
const QUIET_LOAD: f64 = 0.2;
/// Of the load. Some waiting comes with any writes.
const NOTABLE_WAITING: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ServerState {
    /// Sessions waited for a blocker.
    Blocked,
    /// Sessions waited for locks, and no one holder was found.
    Contended,
    Busy,
    Quiet,
    /// It looks quiet, but the account sees only its own sessions.
    Unknown,
}

pub(super) fn verdict(report: &ActivityReport, overview: &Overview) -> (ServerState, String) {
    let Sessions { load, waiting, .. } = report.sessions;
    let (deadlocks, period) = (report.deadlocks.unwrap_or(0), report.period());
    let (state, sentence) = if let Some(worst) = report.blockers.first() {
        (ServerState::Blocked, blocked(worst, report))
    } else if load >= QUIET_LOAD && waiting >= load * NOTABLE_WAITING {
        (ServerState::Contended, contended(report, overview))
    } else if load >= QUIET_LOAD {
        (ServerState::Busy, busy(report, overview))
    } else if deadlocks > 0 {
        (ServerState::Contended, "The load is low.".to_owned())
    } else if overview.blind_spots.contains(&BlindSpot::OtherAccounts) {
        let sentence = "Nothing can be said of the server: this account sees only its own sessions, and they are quiet.";
        (ServerState::Unknown, sentence.to_owned())
    } else if load == 0.0 {
        let sentence = format!("The server is quiet: no running statement was seen in {period}.");
        (ServerState::Quiet, sentence)
    } else {
        let load = mean(load);
        let sentence =
            format!("The server is quiet: over {period}, {load} sessions were busy on average.");
        (ServerState::Quiet, sentence)
    };
    if deadlocks == 0 {
        return (state, sentence);
    }
    let deadlocks = units::counted(deadlocks, "deadlock", "deadlocks");
    let broken = format!(
        "{sentence} The server broke {deadlocks} in {period}, each by rolling back a transaction. \
         Transactions avoid that by locking rows in the same order; SHOW ENGINE INNODB STATUS has the latest one."
    );
    (state, broken)
}

fn blocked(worst: &BlockerView, report: &ActivityReport) -> String {
    if !worst.blocker.likely || worst.end.is_some() {
        return worst.sentence();
    }
    let among = match report.blockers.iter().filter(|other| other.is_rival_of(worst)).count() {
        1 => "The likely holder".to_owned(),
        count => format!("Of {count} likely holders, the first"),
    };
    format!(
        "{} for {}, and the server does not show who holds it. {among} is connection {}, which {}.",
        sessions(worst.blocker.waiting)
            + if worst.blocker.waiting == 1 { " waits" } else { " wait" },
        awaited(worst.blocker.kind, &worst.blocker.tables),
        worst.blocker.name(),
        worst.doing
    )
}

fn contended(report: &ActivityReport, overview: &Overview) -> String {
    let waiting = sessions_are(report.sessions.waiting);
    let most = most(report, |sessions| sessions.waiting);
    let place = most.map(|class| format!(", most of all in #{}, {}", class.rank, class.label));
    let reason = if overview.holders > 1 || most.is_none_or(|class| class.longest_seconds < 2) {
        "The locks keep changing hands, so no one session is to blame: many transactions want the same rows or tables."
    } else {
        "The server does not show who holds them."
    };
    format!("On average, {waiting} waiting for locks{}. {reason}", place.unwrap_or_default())
}

fn busy(report: &ActivityReport, overview: &Overview) -> String {
    let working = report.sessions.working;
    let start = if overview.blind_spots.contains(&BlindSpot::Transactions) {
        format!(
            "On average, {} running or waiting for a row lock: this account cannot tell which.",
            sessions_are(working)
        )
    } else {
        format!(
            "The server is busy with work, not with waiting for locks: on average, {} running a statement.",
            sessions_are(working)
        )
    };
    let Some(class) = most(report, |sessions| sessions.working) else { return start };
    let advice = report.advised.as_ref().and_then(|advised| advised.advice.as_ref());
    let cure =
        advice.and_then(|it| it.indexes.iter().find(|index| index.classes.contains(&class.id)));
    let cure = cure
        .map(|it| format!(", which needs an index on {} ({})", it.table, it.columns.join(", ")));
    format!(
        "{start} {} of that is #{}, {}{}.",
        units::percent(class.sessions.working / working),
        class.rank,
        class.label,
        cure.unwrap_or_default()
    )
}

fn sessions_are(count: f64) -> String {
    match mean(count) {
        one if one == "1" => "1 session is".to_owned(),
        many => format!("{many} sessions are"),
    }
}

fn most(report: &ActivityReport, figure: fn(&Sessions) -> f64) -> Option<&ActiveClass> {
    report.classes.iter().rev().max_by(|a, b| figure(&a.sessions).total_cmp(&figure(&b.sessions)))
}
