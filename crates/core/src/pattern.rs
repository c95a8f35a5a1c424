//! What the figures of a class show that its text does not.

use crate::{ClassId, Metric, RunLengths, Stats};

/// Below this per call, the lock time is the server's bookkeeping and no wait.
const MIN_WAIT_NANOS: f64 = 1e6;
/// No disk takes this long to change a few rows.
const SLOW_WRITE_NANOS: f64 = 250e6;
const FEW_ROWS: u64 = 10;

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    pub class: ClassId,
    pub fingerprint: String,
    /// The class's share of the load.
    pub load: f64,
    pub kind: PatternKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PatternKind {
    Runs(RunLengths),
    /// With the share of its time that the server logged as waiting.
    LockWait(f64),
    /// A write of a few rows that is too slow to be working. MariaDB, and MySQL before 8.0.28,
    /// leave waits for rows out of the lock time.
    LikelyLockWait,
}

impl PatternKind {
    pub(crate) fn of(fingerprint: &[u8], stats: &Stats) -> impl Iterator<Item = Self> {
        RunLengths::of(stats).map(Self::Runs).into_iter().chain(lock_wait(fingerprint, stats))
    }
}

fn lock_wait(fingerprint: &[u8], stats: &Stats) -> Option<PatternKind> {
    let time = stats.get(Metric::QUERY_TIME).filter(|time| time.mean() >= MIN_WAIT_NANOS)?;
    // Percona Server counts a wait for a row in both.
    let waits = stats.metrics().filter(|(metric, _)| {
        *metric == Metric::LOCK_TIME || metric.name() == "innodb_rec_lock_wait"
    });
    let share = waits.map(|(_, wait)| wait.sum).max().unwrap_or(0) as f64 / time.sum as f64;
    if share >= 0.5 {
        return Some(PatternKind::LockWait(share.min(1.0)));
    }
    let locks_rows = fingerprint.starts_with(b"update ")
        || fingerprint.starts_with(b"delete ")
        || fingerprint.ends_with(b" for update");
    let most_rows = stats.get(Metric::ROWS_EXAMINED)?.max()?;
    (locks_rows && most_rows <= FEW_ROWS && time.mean() >= SLOW_WRITE_NANOS)
        .then_some(PatternKind::LikelyLockWait)
}
