//! Writes the new entries of a batch: their classes, minutes and samples.

use rusqlite::{Connection, OptionalExtension, params};
use slowlens_core::Stats;

use super::catalog::{FileLayouts, NO_CLIENT, add_class};
use super::codec::seal;
use super::read::read_rank;
use super::slice::{PlainColumns, Second};
use crate::ingest::{BatchEntry, EntryFigures, EventBatch};
use crate::{Error, MINUTE};

/// Up to this many events of one second and client take less room singly than summed.
const MAX_SINGLES: usize = 6;
/// Each statement opens the table and its index, and reads and writes the last id.
const ROWS_PER_INSERT: usize = 64;

pub(super) struct BatchWriter<'a> {
    connection: &'a Connection,
    source: i64,
    batch: &'a EventBatch,
    /// The store's number of each class that has new events.
    numbers: Vec<Option<i64>>,
}

impl<'a> BatchWriter<'a> {
    pub(super) fn new(connection: &'a Connection, source: i64, batch: &'a EventBatch) -> Self {
        Self { connection, source, batch, numbers: vec![None; batch.classes().len()] }
    }

    pub(super) fn write(
        mut self,
        entries: Vec<&BatchEntry>,
        expired_seconds: i64,
    ) -> Result<(), Error> {
        for entry in &entries {
            let at = entry.class as usize;
            if self.numbers[at].is_none() {
                let class = &self.batch.classes()[at];
                self.numbers[at] = Some(add_class(self.connection, class.id, &class.fingerprint)?);
            }
        }
        self.write_minutes(entries)?;
        self.write_samples(expired_seconds)
    }

    fn write_minutes(&self, mut entries: Vec<&BatchEntry>) -> Result<(), Error> {
        let connection = self.connection;
        let minute = |entry: &BatchEntry| entry.seconds.map(|seconds| seconds.div_euclid(MINUTE));
        let row_of = |entry: &BatchEntry| (minute(entry), self.numbers[entry.class as usize]);
        // Logs are nearly in order of time, and a minute's entries fit the processor's cache.
        entries.sort_by_key(|entry| minute(entry));
        for of_minute in entries.chunk_by_mut(|a, b| minute(a) == minute(b)) {
            of_minute.sort_by_cached_key(|entry| {
                let second = entry.seconds.unwrap_or(0).rem_euclid(MINUTE) as u8;
                (self.numbers[entry.class as usize].unwrap_or(0), second, entry.client)
            });
        }
        let mut writer =
            RowWriter { connection, layouts: FileLayouts::load(connection)?, bytes: Vec::new() };
        let rows: Vec<_> = entries.chunk_by(|a, b| row_of(a) == row_of(b)).collect();
        let (groups, rest) = rows.as_chunks::<ROWS_PER_INSERT>();
        let [of_group, of_one] = [ROWS_PER_INSERT, 1].map(|rows| {
            // With OR FAIL, SQLite keeps no copies to undo the one statement. After an error the writer undoes them all.
            format!(
                "INSERT OR FAIL INTO minutes VALUES {}",
                vec!["(NULL, ?, ?, ?, ?, ?, ?, ?, ?)"; rows].join(", ")
            )
        });
        let groups = groups.iter().map(|group| (&group[..], &of_group));
        for (rows, sql) in groups.chain(rest.chunks(1).map(|row| (row, &of_one))) {
            let mut insert = connection.prepare_cached(sql)?;
            for (row, first) in rows.iter().zip((1..).step_by(8)) {
                let columns = self.encode_row(row, &mut writer)?;
                let ((minute, class), [events, nanos, examined, sent]) =
                    (row_of(row[0]), columns.values());
                let start = minute.map(|minute| minute * MINUTE);
                for (at, value) in
                    (first..).zip([start, class, Some(self.source), events, nanos, examined, sent])
                {
                    insert.raw_bind_parameter(at, value)?;
                }
                insert.raw_bind_parameter(first + 7, &writer.bytes)?;
            }
            insert.raw_execute()?;
        }
        Ok(())
    }

    /// Replaces the writer's bytes with the slices of one row of `minutes`.
    fn encode_row(
        &self,
        row: &[&BatchEntry],
        writer: &mut RowWriter<'_>,
    ) -> Result<PlainColumns, Error> {
        let mut columns = PlainColumns::default();
        writer.bytes.clear();
        for slice in row.chunk_by(|a, b| (a.seconds, a.client) == (b.seconds, b.client)) {
            writer.write(slice, self.client(slice[0].client)?, self.batch, &mut columns)?;
        }
        seal(&mut writer.bytes);
        Ok(columns)
    }

    fn write_samples(&self, expired_seconds: i64) -> Result<(), Error> {
        let connection = self.connection;
        let mut select = connection.prepare_cached(
            "SELECT start_micros, query_nanos, sequence, statement FROM samples
             WHERE (span_seconds, start_seconds, class, source, account) = (?, ?, ?, ?, ?)",
        )?;
        let mut write_sample = connection
            .prepare_cached("REPLACE INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        let mut write_text =
            connection.prepare_cached("REPLACE INTO statements VALUES (?, ?, ?)")?;
        for candidate in self.batch.samples(expired_seconds) {
            let (slot, rank) = (candidate.slot, candidate.rank);
            let Some(class) = self.numbers[slot.class as usize] else { continue };
            let account = slot.account.map_or(Ok(NO_CLIENT), |account| self.client(account))?;
            let span = candidate.stored_span();
            let key = params![span, slot.start_seconds, class, self.source, account];
            let stored = select
                .query_row(key, |row| Ok((read_rank(row, span)?, row.get::<_, i64>(3)?)))
                .optional()?;
            if stored.is_some_and(|(stored, _)| !rank.beats(&stored)) {
                continue;
            }
            let Some((sql, truncated)) = candidate.text() else { continue };
            let statement = write_text.insert(params![stored.map(|(_, id)| id), truncated, sql])?;
            let (start, nanos) =
                (rank.start.map(|start| start.0), rank.query_nanos.map(u64::cast_signed));
            let rest = params![
                self.client(candidate.client)?,
                start,
                nanos,
                rank.sequence.cast_signed(),
                statement
            ];
            write_sample.execute(&[key, rest].concat()[..])?;
        }
        Ok(())
    }

    /// The store's number for the client at this place in the batch.
    #[inline]
    fn client(&self, place: u32) -> Result<u32, Error> {
        let known = &self.batch.clients()[place as usize];
        let number = known.number.get().map_or_else(|| known.client.id(self.connection), Ok)?;
        known.number.set(Some(number));
        Ok(number)
    }
}

struct RowWriter<'a> {
    connection: &'a Connection,
    layouts: FileLayouts,
    bytes: Vec<u8>,
}

impl RowWriter<'_> {
    /// Appends the entries of one second and client.
    fn write(
        &mut self,
        entries: &[&BatchEntry],
        client: u32,
        batch: &EventBatch,
        columns: &mut PlainColumns,
    ) -> Result<(), Error> {
        let second = entries[0].seconds.unwrap_or(0).rem_euclid(MINUTE) as u32;
        let mut stats = Stats::default();
        for entry in entries {
            match &entry.figures {
                EntryFigures::Totals(totals) => stats.merge(totals),
                EntryFigures::Event(range, weight) => {
                    let metrics = batch.metrics(range);
                    if entries.len() > MAX_SINGLES || *weight > 1 {
                        stats.add_scaled(None, metrics, *weight);
                        continue;
                    }
                    let layout = self
                        .layouts
                        .id(self.connection, metrics.iter().map(|&(metric, _)| metric))?;
                    Second::write_single(&mut self.bytes, [client, second, layout], metrics);
                    columns.add(1, metrics.iter().map(|&(metric, value)| (metric, value.into())));
                }
            }
        }
        if stats.count > 0 {
            let layout =
                self.layouts.id(self.connection, stats.metrics().map(|(metric, _)| metric))?;
            Second::write_several(&mut self.bytes, [client, second, layout], &stats);
            columns.add_stats(&stats);
        }
        Ok(())
    }
}
