//! What the metrics from [`super::Queues`] say of a class.

use slowlens_fingerprint::{TableName, tables};

use crate::{ClassId, Metric, Stats, UnixMicros};

/// The calls of one class that queued.
#[derive(Clone, Debug, PartialEq)]
pub struct Queued {
    pub calls: u64,
    pub nanos: u128,
    /// Of the class's time.
    pub share: f64,
    /// As the fingerprint names them. There are several where the log does not tell which it was.
    pub tables: Vec<String>,
    /// The first release and the last, as whole seconds.
    pub released: (UnixMicros, UnixMicros),
    /// Of the last release.
    pub behind: Option<TableLocker>,
}

/// A statement like ALTER TABLE or LOCK TABLES that began before a queue, and ended with it.
#[derive(Clone, Debug, PartialEq)]
pub struct TableLocker {
    pub class: ClassId,
    pub fingerprint: String,
}

impl Queued {
    pub(crate) fn of(fingerprint: &[u8], stats: &Stats) -> Option<Self> {
        let waits = stats.get(Metric::QUEUED_TIME)?;
        Some(Self {
            calls: waits.count,
            nanos: waits.sum,
            share: (waits.sum as f64 / stats.query_nanos()?.max(1) as f64).min(1.0),
            tables: queue_tables(fingerprint, stats)?,
            released: releases(stats)?,
            behind: None,
        })
    }

    /// Whether this class locked one of the tables, and ended at the last release.
    pub(crate) fn is_behind(&self, fingerprint: &[u8], stats: &Stats) -> bool {
        let last = self.released.1;
        let bare = |name: &String| name.rsplit('.').next().map(str::to_owned);
        let is_shared = |name: &String| self.tables.iter().any(|own| bare(own) == bare(name));
        releases(stats).is_some_and(|ends| ends.0 == last || ends.1 == last)
            && queue_tables(fingerprint, stats).is_some_and(|names| names.iter().any(is_shared))
    }
}

impl TableLocker {
    pub(crate) fn is_in(stats: &Stats) -> bool {
        stats.get(Metric::RELEASED_AT).is_some() && stats.get(Metric::QUEUED_TIME).is_none()
    }
}

fn releases(stats: &Stats) -> Option<(UnixMicros, UnixMicros)> {
    let seconds = stats.get(Metric::RELEASED_AT)?;
    let time = |seconds| Some(UnixMicros(i64::try_from(seconds).ok()?.checked_mul(1_000_000)?));
    time(seconds.min()?).zip(time(seconds.max()?))
}

fn queue_tables(fingerprint: &[u8], stats: &Stats) -> Option<Vec<String>> {
    let bits = stats.get(Metric::QUEUE_TABLES)?;
    // Where the calls differ, the summary has not kept which tables they name.
    let bits = if bits.min() == bits.max() { bits.max()? } else { u64::MAX };
    let name = |TableName { database, table }| match database {
        Some(database) => format!("{database}.{table}"),
        None => table,
    };
    let all = (0..u64::BITS).zip(tables(fingerprint));
    Some(all.filter(|(at, _)| bits >> at & 1 == 1).map(|(_, table)| name(table)).collect())
}
