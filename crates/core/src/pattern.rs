//! What the figures of a class show that its text does not.

use crate::{ClassId, Metric, Queued, RunLengths, Sketch, Stats, Summary};

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    pub class: ClassId,
    pub fingerprint: String,
    /// The class's share of the load.
    pub load: f64,
    pub kind: PatternKind,
    /// Only a wait has this.
    pub queued: Option<Queued>,
}

/// The least that a class has waited, by the lock time of the log or in queues. A wait may be in both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Waits {
    /// Those with a long wait.
    pub calls: u64,
    pub nanos: u128,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PatternKind {
    Runs(RunLengths),
    /// With the share of its time that the server logged as waiting.
    LockWait(f64),
    /// A write of a few rows that is too slow to be working. MariaDB, and MySQL before 8.0.28,
    /// leave waits for rows out of the lock time.
    LikelyLockWait,
    /// Neither of those, but some of its calls queued.
    Queued,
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

impl Waits {
    const LONG_NANOS: u64 = 100_000_000;

    /// `None` if the lock time is no more than the server's bookkeeping.
    pub fn of(stats: &Stats) -> Option<Self> {
        let long_calls = |wait: &Summary| {
            let long = wait.buckets().filter(|&(at, _)| at >= Sketch::bucket_of(Self::LONG_NANOS));
            long.fold(0_u64, |all, (_, calls)| all.saturating_add(calls))
        };
        let waits = || {
            let logged = logged_waits(stats)
                .filter(|wait| wait.mean() >= PatternKind::MIN_WAIT_NANOS || long_calls(wait) > 0);
            logged.chain(stats.get(Metric::QUEUED_TIME))
        };
        let nanos = waits().map(|wait| wait.sum).max()?.min(stats.query_nanos()?);
        Some(Self { calls: waits().map(long_calls).max()?, nanos })
    }
}

fn logged_waits(stats: &Stats) -> impl Iterator<Item = &Summary> {
    let waits = stats.metrics().filter(|(metric, _)| PatternKind::WAITS.contains(&metric.name()));
    waits.map(|(_, wait)| wait)
}

fn lock_wait(fingerprint: &[u8], stats: &Stats) -> Option<PatternKind> {
    let queued = stats.get(Metric::QUEUED_TIME).map(|_| PatternKind::Queued);
    usual_lock_wait(fingerprint, stats).or(queued)
}

fn usual_lock_wait(fingerprint: &[u8], stats: &Stats) -> Option<PatternKind> {
    let time =
        stats.get(Metric::QUERY_TIME).filter(|time| time.mean() >= PatternKind::MIN_WAIT_NANOS)?;
    let share =
        logged_waits(stats).map(|wait| wait.sum).max().unwrap_or(0) as f64 / time.sum as f64;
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
