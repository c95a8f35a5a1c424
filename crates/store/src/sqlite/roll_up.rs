//! Sums the fresh rows of `minutes` into hours and days, and joins the fragments that a follower left.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, params};

use super::catalog::{Clients, FileLayouts};
use super::codec::{seal, unseal};
use super::slice::{PlainColumns, RollupSpan, Second, Sums};
use super::state::RollupState;
use crate::client::StoredClient;
use crate::plan::kept_step_seconds;
use crate::{DAY, Error, HOUR};

/// The number of the rollups that hold all classes together, by host.
pub(crate) const ALL_CLASSES: i64 = 0;

struct Minute {
    id: i64,
    start_seconds: i64,
    class: i64,
    source: i64,
    columns: [Option<i64>; 4],
    slices: Vec<u8>,
}

/// The slices of one rollup, by the number of their group of clients.
type Rollup = BTreeMap<u32, Sums>;

/// The minutes of one source, in order of time, with the class whose rollups they go into.
type Job<'a> = (&'a [&'a Minute], i64);

/// What the two threads that sum take turns with.
struct RollupFile<'a> {
    connection: &'a mut Connection,
    layouts: FileLayouts,
    clients: Clients,
    groups: ClientGroups,
    group_numbers: HashMap<StoredClient, u32>,
    jobs: Vec<Job<'a>>,
}

struct Roller<'a, 'b> {
    file: &'a Mutex<RollupFile<'b>>,
    layouts: FileLayouts,
    groups: ClientGroups,
}

/// A client's group in the rollups of a class, and in those of all classes.
type ClientGroups = HashMap<u32, [u32; 2]>;

pub(crate) fn fresh_rows(connection: &Connection) -> Result<i64, Error> {
    let sql = "SELECT coalesce((SELECT max(id) FROM minutes) - rolled_up_id, 0) FROM state";
    Ok(connection.prepare_cached(sql)?.query_row([], |row| row.get(0))?)
}

/// Must run inside a writing transaction.
pub(crate) fn roll_up(connection: &mut Connection) -> Result<(), Error> {
    let minutes = fresh_minutes(connection)?;
    connection.execute("UPDATE state SET rolled_up_id = max(rolled_up_id, coalesce((SELECT max(id) FROM minutes), 0))", [])?;
    let mut by_time: Vec<_> = minutes.iter().collect();
    by_time.sort_by_key(|minute| (minute.source, minute.start_seconds));
    let mut by_class = by_time.clone();
    by_class.sort_by_cached_key(|minute| (minute.source, minute.class));
    let row_of = |minute: &Minute| (minute.source, minute.class, minute.start_seconds);
    for fragments in by_class.chunk_by(|a, b| row_of(a) == row_of(b)) {
        join(connection, fragments)?;
    }

    // One class at a time, since sums take far more memory than their bytes.
    let of_classes = by_class.chunk_by(|a, b| (a.source, a.class) == (b.source, b.class));
    let of_sources = by_time.chunk_by(|a, b| a.source == b.source);
    let jobs = (of_classes.rev().map(|minutes| (minutes, minutes[0].class)))
        .chain(of_sources.map(|minutes| (minutes, ALL_CLASSES)))
        .collect();
    let file = &Mutex::new(RollupFile {
        layouts: FileLayouts::load(connection)?,
        connection,
        clients: Clients::default(),
        groups: HashMap::default(),
        group_numbers: HashMap::default(),
        jobs,
    });
    thread::scope(|scope| {
        let helper = scope.spawn(|| Roller::work(file));
        Roller::work(file)
            .and(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn fresh_minutes(connection: &Connection) -> Result<Vec<Minute>, Error> {
    let state = RollupState::load(connection)?;
    let mut select = connection
        .prepare("SELECT * FROM minutes NOT INDEXED WHERE id > ? AND start_seconds >= ?")?;
    let minutes =
        select.query_and_then([state.rolled_up_id, state.horizon.expired_seconds], |row| {
            Ok(Minute {
                id: row.get(0)?,
                start_seconds: row.get(1)?,
                class: row.get(2)?,
                source: row.get(3)?,
                columns: [row.get(4)?, row.get(5)?, row.get(6)?, row.get(7)?],
                slices: unseal(row.get_ref(8)?.as_blob()?)?.to_vec(),
            })
        });
    minutes?.collect()
}

/// Makes one row of those of one class, source and minute.
fn join(connection: &Connection, fragments: &[&Minute]) -> Result<(), Error> {
    let [first, others @ ..] = fragments else { return Ok(()) };
    if others.is_empty() {
        return Ok(());
    }
    let (mut columns, mut bytes) = (PlainColumns::default(), Vec::new());
    for fragment in fragments {
        columns.add_values(fragment.columns);
        bytes.extend_from_slice(&fragment.slices);
    }
    for other in others {
        connection.prepare_cached("DELETE FROM minutes WHERE id = ?")?.execute([other.id])?;
    }
    seal(&mut bytes);
    let [events, nanos, examined, sent] = columns.values();
    connection
        .prepare_cached("UPDATE minutes SET (events, query_nanos, rows_examined, rows_sent, slices) = (?, ?, ?, ?, ?) WHERE id = ?")?
        .execute(params![events, nanos, examined, sent, bytes, first.id])?;
    Ok(())
}

impl<'a, 'b> Roller<'a, 'b> {
    fn work(file: &'a Mutex<RollupFile<'b>>) -> Result<(), Error> {
        let layouts = FileLayouts::load(lock(file).connection)?;
        let mut roller = Self { file, layouts, groups: HashMap::default() };
        std::iter::from_fn(|| lock(file).jobs.pop()).try_for_each(|job| roller.add(job))
    }

    fn add(&mut self, (minutes, class): Job<'_>) -> Result<(), Error> {
        let span = |minute: &Minute, seconds| RollupSpan::around(minute.start_seconds, seconds);
        let (source, mut second) = (minutes[0].source, Second::default());
        for of_day in minutes.chunk_by(|a, b| span(a, DAY) == span(b, DAY)) {
            let mut day = Rollup::new();
            for of_hour in of_day.chunk_by(|a, b| span(a, HOUR) == span(b, HOUR)) {
                let mut hour = Rollup::new();
                for minute in of_hour {
                    let mut bytes = &minute.slices[..];
                    while !bytes.is_empty() {
                        second.read(&mut bytes, Some(minute.start_seconds), &self.layouts)?;
                        hour.entry(self.group(second.client, class)?)
                            .or_default()
                            .add(&second, kept_step_seconds(HOUR));
                    }
                }
                for (&group, sums) in &hour {
                    day.entry(group).or_default().merge(sums, kept_step_seconds(DAY));
                }
                lock(self.file).write(hour, span(of_hour[0], HOUR), class, source)?;
            }
            lock(self.file).write(day, span(of_day[0], DAY), class, source)?;
        }
        Ok(())
    }

    #[inline]
    fn group(&mut self, client: u32, class: i64) -> Result<u32, Error> {
        let groups = match self.groups.get(&client) {
            Some(&groups) => groups,
            None => *self.groups.entry(client).or_insert(lock(self.file).groups(client)?),
        };
        Ok(groups[usize::from(class == ALL_CLASSES)])
    }
}

impl RollupFile<'_> {
    /// A class's rollup has a slice for each database, user and set of tags. Hosts are too many for
    /// that, so they are only counted there, and have their slices in the rollup of all classes.
    fn groups(&mut self, client: u32) -> Result<[u32; 2], Error> {
        if let Some(&groups) = self.groups.get(&client) {
            return Ok(groups);
        }
        let mut without_host = self.clients.get(self.connection, client)?.clone();
        let mut only_host = StoredClient::default();
        std::mem::swap(&mut without_host.names[2], &mut only_host.names[2]);
        let groups = [without_host, only_host].map(|group| {
            let next = self.group_numbers.len() as u32;
            *self.group_numbers.entry(group).or_insert(next)
        });
        Ok(*self.groups.entry(client).or_insert(groups))
    }

    /// Adds to the stored rollup.
    fn write(
        &mut self,
        mut rollup: Rollup,
        span: RollupSpan,
        class: i64,
        source: i64,
    ) -> Result<(), Error> {
        let key = [span.seconds, span.start_seconds, class, source];
        let stored: Option<Vec<u8>> = self.connection
            .prepare_cached("SELECT slices FROM rollups WHERE (span_seconds, start_seconds, class, source) = (?, ?, ?, ?)")?
            .query_row(key, |row| row.get(0))
            .optional()?;
        let (mut bytes, mut sums) =
            (stored.as_deref().map(unseal).transpose()?.unwrap_or_default(), Sums::default());
        while !bytes.is_empty() {
            let (client, body) = Sums::split_off(&mut bytes)?;
            sums.read(body, span, &self.layouts)?;
            rollup
                .entry(self.groups(client)?[usize::from(class == ALL_CLASSES)])
                .or_default()
                .merge(&sums, kept_step_seconds(span.seconds));
        }

        let (mut bytes, mut columns) = (Vec::new(), PlainColumns::default());
        // The numbers of the groups depend on which thread met them first.
        let mut slices: Vec<_> = rollup.values().collect();
        slices.sort_unstable_by_key(|sums| sums.clients.first());
        for sums in slices {
            let layout =
                self.layouts.id(self.connection, sums.stats.metrics().map(|(metric, _)| metric))?;
            sums.write(&mut bytes, span, layout);
            columns.add_stats(&sums.stats);
        }
        seal(&mut bytes);
        let [events, nanos, examined, sent] = columns.values();
        self.connection
            .prepare_cached("REPLACE INTO rollups VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?
            .execute(params![
                key[0], key[1], key[2], key[3], events, nanos, examined, sent, bytes
            ])?;
        Ok(())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
