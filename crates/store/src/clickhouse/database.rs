//! Reads and writes the tables of one store, on one server or a cluster.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Url;
use super::http::{Http, Request};
use super::profile::demand_whole_answers;
use super::wire::{Put, Take, take_all};
use crate::retry::{Showing, retry};
use crate::{DAY, Error};

/// The partition of what has no time, which never expires.
pub(super) const UNDATED_DAY: i32 = i32::MAX;
/// A server refuses an insert into more than 100 partitions.
pub(super) const MAX_DAYS_PER_INSERT: usize = 30;

/// Shows as its name in SQL.
pub(super) struct Database {
    http: Http,
    showing: Showing,
    pub(super) name: String,
    pub(super) topology: Topology,
    /// While this is set, no further statement is sent.
    pub(super) is_interrupted: Arc<AtomicBool>,
    /// Whether it is known to have all of the current format.
    pub(super) is_current: AtomicBool,
}

#[derive(Default)]
pub(super) struct Topology {
    pub(super) cluster: Option<String>,
    /// Of each shard. Zero if the tables are not replicated.
    pub(super) replicas: u64,
}

/// Rows that wait for an insert, by the day of their partition.
#[derive(Default)]
pub(super) struct DayRows(BTreeMap<i32, Vec<u8>>);

impl Database {
    pub(super) fn new(url: &Url) -> Result<Self, Error> {
        let mut http = Http::new(url)?;
        demand_whole_answers(&mut http)?;
        Ok(Self {
            http,
            showing: Showing(url.timeout),
            name: url.database.clone(),
            topology: Topology::default(),
            is_interrupted: Arc::default(),
            is_current: AtomicBool::default(),
        })
    }

    pub(super) fn select<T: Take>(&self, sql: &str) -> Result<Vec<T>, Error> {
        if self.is_interrupted.swap(false, Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        take_all(&self.http.ask(&format!("{sql} FORMAT RowBinary"))?)
    }

    pub(super) fn select_one<T: Take>(&self, sql: &str) -> Result<T, Error> {
        self.select(sql)?.pop().ok_or(Error::Damaged)
    }

    /// A server may answer an insert before it shows the rows, as replicas and asynchronous inserts do.
    /// This repeats a SELECT of one row until it gives what is due.
    pub(super) fn await_answer<T: Take + Default>(
        &self,
        sql: &str,
        is_whole: impl Fn(&T) -> bool,
    ) -> Result<T, Error> {
        retry(&self.showing, || {
            // An old server has no row for the sum of nothing.
            let answer = self.select(sql)?.pop().unwrap_or_default();
            if is_whole(&answer) { Ok(answer) } else { Err(Error::NotShown) }
        })
    }

    pub(super) fn await_rows(&self, table: &str, condition: &str, rows: u64) -> Result<(), Error> {
        let sql = format!("SELECT count() FROM {self}.{table} WHERE {condition}");
        self.await_answer(&sql, |&shown: &u64| shown >= rows).map(drop)
    }

    pub(super) fn insert_row(&self, table: &str, row: impl Put) -> Result<(), Error> {
        let mut bytes = Vec::new();
        row.put(&mut bytes);
        self.insert(table, &bytes)
    }

    pub(super) fn insert(&self, table: &str, rows: &[u8]) -> Result<(), Error> {
        match rows.is_empty() {
            true => Ok(()),
            false => {
                self.write(&format!("INSERT INTO {self}.{table} FORMAT RowBinary"), Some(rows))
            }
        }
    }

    pub(super) fn insert_days(&self, table: &str, rows: &mut DayRows) -> Result<(), Error> {
        let days: Vec<_> = std::mem::take(&mut rows.0).into_values().collect();
        days.chunks(MAX_DAYS_PER_INSERT).try_for_each(|days| match days {
            [day] => self.insert(table, day),
            _ => self.insert(table, &days.concat()),
        })
    }

    /// Returns once every shard and replica that the rows belong on has them, so any node can be read next.
    pub(super) fn write(&self, sql: &str, rows: Option<&[u8]>) -> Result<(), Error> {
        let mut settings = Vec::new();
        settings.extend(
            self.topology.cluster.as_ref().map(|_| ("insert_distributed_sync", "1".to_owned())),
        );
        settings.extend(
            (self.topology.replicas > 1)
                .then(|| ("insert_quorum", self.topology.replicas.to_string())),
        );
        self.http.send(Request { sql, rows, settings: &settings }).map(drop)
    }

    /// Runs a CREATE or an ALTER on every node. `ON CLUSTER` would stand between the two halves.
    pub(super) fn define(&self, what: &str, how: &str) -> Result<(), Error> {
        let place = match &self.topology.cluster {
            Some(cluster) if self.http.hosts() == 1 => format!(" ON CLUSTER `{cluster}`"),
            _ => String::new(),
        };
        let request = Request { sql: &format!("{what}{place} {how}"), ..Request::default() };
        // The first host is the one that is asked whether the store is whole.
        (0..self.http.hosts()).rev().try_for_each(|host| self.http.send_to(host, request).map(drop))
    }

    /// The table that holds a node's own rows.
    pub(super) fn local_table(&self, table: &str) -> String {
        format!("{table}{}", if self.topology.cluster.is_some() { "_local" } else { "" })
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.name)
    }
}

impl DayRows {
    pub(super) fn of_day(&mut self, day: i32) -> &mut Vec<u8> {
        self.0.entry(day).or_default()
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }
}

pub(super) fn day(seconds: i64) -> i32 {
    seconds.div_euclid(DAY) as i32
}
