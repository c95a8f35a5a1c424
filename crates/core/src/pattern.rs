//! What the figures of a class show that its text does not.

use crate::{ClassId, Metric, RunLengths, Stats};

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
    /// Below this per call, the lock time is the server's bookkeeping and no wait.
    pub const MIN_WAIT_NANOS: f64 = 1e6;
    pub const MIN_WAIT_SHARE: f64 = 0.5;
    /// Percona Server counts a wait for a row in both.
    pub const WAITS: [&str; 2] = ["lock_time", "innodb_rec_lock_wait"];
    /// No disk takes this long to change a few rows.
    pub const SLOW_WRITE_NANOS: f64 = 250e6;
    pub const FEW_ROWS: u64 = 10;

    pub(crate) fn of(fingerprint: &[u8], stats: &Stats) -> impl Iterator<Item = Self> {
        RunLengths::of(stats).map(Self::Runs).into_iter().chain(lock_wait(fingerprint, stats))
    }
}

fn lock_wait(fingerprint: &[u8], stats: &Stats) -> Option<PatternKind> {
    let time =
        stats.get(Metric::QUERY_TIME).filter(|time| time.mean() >= PatternKind::MIN_WAIT_NANOS)?;
    let waits = stats.metrics().filter(|(metric, _)| PatternKind::WAITS.contains(&metric.name()));
    let share = waits.map(|(_, wait)| wait.sum).max().unwrap_or(0) as f64 / time.sum as f64;
    if share >= PatternKind::MIN_WAIT_SHARE {
        return Some(PatternKind::LockWait(share.min(1.0)));
    }
    let locks_rows = fingerprint.starts_with(b"update ")
        || fingerprint.starts_with(b"delete ")
        || fingerprint.ends_with(b" for update");
    let most_rows = stats.get(Metric::ROWS_EXAMINED)?.max()?;
    (locks_rows
        && most_rows <= PatternKind::FEW_ROWS
        && time.mean() >= PatternKind::SLOW_WRITE_NANOS)
        .then_some(PatternKind::LikelyLockWait)
}
