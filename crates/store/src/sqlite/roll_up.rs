//! Sums the fresh rows of `minutes` into hours and days, and joins the fragments that a follower left.

use std::collections::BTreeMap;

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

struct Roller<'a> {
    connection: &'a Connection,
    layouts: FileLayouts,
    clients: Clients,
    /// A client's group in the rollups of a class, and in those of all classes.
    groups: HashMap<u32, [u32; 2]>,
    group_numbers: HashMap<StoredClient, u32>,
}

pub(crate) fn fresh_rows(connection: &Connection) -> Result<i64, Error> {
    let sql = "SELECT coalesce((SELECT max(id) FROM minutes) - rolled_up_id, 0) FROM state";
    Ok(connection.prepare_cached(sql)?.query_row([], |row| row.get(0))?)
}

/// Must run inside a writing transaction.
pub(crate) fn roll_up(connection: &Connection) -> Result<(), Error> {
    let mut minutes = fresh_minutes(connection)?;
    connection.execute("UPDATE state SET rolled_up_id = max(rolled_up_id, coalesce((SELECT max(id) FROM minutes), 0))", [])?;
    let mut roller = Roller {
        connection,
        layouts: FileLayouts::load(connection)?,
        clients: Clients::default(),
        groups: HashMap::default(),
        group_numbers: HashMap::default(),
    };
    // One class at a time, since sums take far more memory than their bytes.
    minutes.sort_by_key(|minute| (minute.source, minute.class, minute.start_seconds));
    for of_class in minutes.chunk_by(|a, b| (a.source, a.class) == (b.source, b.class)) {
        roller.add(of_class, of_class[0].class)?;
        let mut of_minutes = of_class.chunk_by(|a, b| a.start_seconds == b.start_seconds);
        of_minutes.try_for_each(|fragments| join(connection, fragments))?;
    }
    minutes.sort_by_key(|minute| (minute.source, minute.start_seconds));
    minutes
        .chunk_by(|a, b| a.source == b.source)
        .try_for_each(|of_source| roller.add(of_source, ALL_CLASSES))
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
fn join(connection: &Connection, fragments: &[Minute]) -> Result<(), Error> {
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

impl Roller<'_> {
    /// Adds minutes of one source, which are in order of time, to the rollups of `class`.
    fn add(&mut self, minutes: &[Minute], class: i64) -> Result<(), Error> {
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
                self.write(hour, span(&of_hour[0], HOUR), class, source)?;
            }
            self.write(day, span(&of_day[0], DAY), class, source)?;
        }
        Ok(())
    }

    /// A class's rollup has a slice for each database, user and set of tags. Hosts are too many for
    /// that, so they are only counted there, and have their slices in the rollup of all classes.
    #[inline]
    fn group(&mut self, client: u32, class: i64) -> Result<u32, Error> {
        let groups = match self.groups.get(&client) {
            Some(&groups) => groups,
            None => {
                let mut without_host = self.clients.get(self.connection, client)?.clone();
                let mut only_host = StoredClient::default();
                std::mem::swap(&mut without_host.names[2], &mut only_host.names[2]);
                let groups = [without_host, only_host].map(|group| {
                    let next = self.group_numbers.len() as u32;
                    *self.group_numbers.entry(group).or_insert(next)
                });
                *self.groups.entry(client).or_insert(groups)
            }
        };
        Ok(groups[usize::from(class == ALL_CLASSES)])
    }

    /// Adds to the stored rollup.
    fn write(
        &mut self,
        mut rollup: Rollup,
        span: RollupSpan,
        class: i64,
        source: i64,
    ) -> Result<(), Error> {
        let (connection, key) =
            (self.connection, [span.seconds, span.start_seconds, class, source]);
        let stored: Option<Vec<u8>> = connection
            .prepare_cached("SELECT slices FROM rollups WHERE (span_seconds, start_seconds, class, source) = (?, ?, ?, ?)")?
            .query_row(key, |row| row.get(0))
            .optional()?;
        let (mut bytes, mut sums) =
            (stored.as_deref().map(unseal).transpose()?.unwrap_or_default(), Sums::default());
        while !bytes.is_empty() {
            let (client, body) = Sums::split_off(&mut bytes)?;
            sums.read(body, span, &self.layouts)?;
            rollup
                .entry(self.group(client, class)?)
                .or_default()
                .merge(&sums, kept_step_seconds(span.seconds));
        }

        let (mut bytes, mut columns) = (Vec::new(), PlainColumns::default());
        for sums in rollup.values() {
            let layout =
                self.layouts.id(connection, sums.stats.metrics().map(|(metric, _)| metric))?;
            sums.write(&mut bytes, span, layout);
            columns.add_stats(&sums.stats);
        }
        seal(&mut bytes);
        let [events, nanos, examined, sent] = columns.values();
        connection
            .prepare_cached("REPLACE INTO rollups VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?
            .execute(params![
                key[0], key[1], key[2], key[3], events, nanos, examined, sent, bytes
            ])?;
        Ok(())
    }
}
