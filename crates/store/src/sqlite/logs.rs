//! The hashes of the stored events.

use std::ops::Range;

use rusqlite::{Connection, OptionalExtension, params};

use crate::Error;
use crate::ingest::{EventMark, LedgerPosition, Logs, PART_EVENTS, times};

pub(super) struct FileLogs<'a> {
    connection: &'a Connection,
    source: i64,
    /// The log and the number of the part that was read last, and its hashes.
    part: Option<((i64, u64), Vec<u32>)>,
}

impl<'a> FileLogs<'a> {
    pub(super) fn new(connection: &'a Connection, source: i64) -> Self {
        Self { connection, source, part: None }
    }

    fn hashes(&self, log: i64, number: u64) -> Result<Vec<u32>, Error> {
        let mut select = self
            .connection
            .prepare_cached("SELECT hashes FROM log_parts WHERE (log, number) = (?, ?)")?;
        let bytes: Option<Vec<u8>> =
            select.query_row([log, number.cast_signed()], |row| row.get(0)).optional()?;
        Ok(bytes
            .unwrap_or_default()
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u32::from_le_bytes)
            .collect())
    }
}

impl Logs for FileLogs<'_> {
    fn parts_near(
        &mut self,
        seconds: Option<(i64, i64)>,
        or_undated: bool,
    ) -> Result<Vec<(i64, Range<u64>)>, Error> {
        let (first, last) = seconds.unzip();
        let mut select = self.connection.prepare_cached(
            "SELECT log, number, events FROM (
                 SELECT log, number FROM log_parts WHERE source = ?1 AND last_seconds >= ?2 AND first_seconds <= ?3
                 UNION ALL SELECT log, number FROM log_parts WHERE ?4 AND source = ?1 AND last_seconds IS NULL
             ) JOIN logs ON id = log ORDER BY log, number",
        )?;
        let parts = select.query_map(params![self.source, first, last, or_undated], |row| {
            let (log, number, events): (i64, u32, i64) = row.try_into()?;
            let start = u64::from(number) * PART_EVENTS;
            Ok((log, start..events.unsigned_abs().min(start + PART_EVENTS)))
        })?;
        Ok(parts.collect::<Result<_, _>>()?)
    }

    fn hashes_from(&mut self, place: LedgerPosition) -> Result<&[u32], Error> {
        let key = (place.log, place.position / PART_EVENTS);
        let (_, hashes) = match self.part.take() {
            Some(part) if part.0 == key => self.part.insert(part),
            _ => self.part.insert((key, self.hashes(key.0, key.1)?)),
        };
        Ok(hashes.get((place.position % PART_EVENTS) as usize..).unwrap_or_default())
    }

    fn append(
        &mut self,
        cursor: Option<LedgerPosition>,
        mut marks: &[EventMark],
    ) -> Result<LedgerPosition, Error> {
        let (connection, events) = (self.connection, marks.len() as i64);
        let mut grow = connection
            .prepare_cached("UPDATE logs SET events = events + ? WHERE (id, events) = (?, ?)")?;
        let start = match cursor {
            Some(end @ LedgerPosition { log, position })
                if !self
                    .hashes_from(LedgerPosition { log, position: position.saturating_sub(1) })?
                    .is_empty()
                    && grow.execute([events, log, position.cast_signed()])? == 1 =>
            {
                end
            }
            _ => LedgerPosition {
                log: connection
                    .prepare_cached("INSERT INTO logs (events) VALUES (?)")?
                    .insert([events])?,
                position: 0,
            },
        };
        let mut write = connection.prepare_cached(
            "INSERT INTO log_parts VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET hashes = ?6,
             first_seconds = coalesce(min(first_seconds, ?4), first_seconds, ?4),
             last_seconds = coalesce(max(last_seconds, ?5), last_seconds, ?5)",
        )?;
        let mut number = start.position / PART_EVENTS;
        let mut hashes = self.hashes(start.log, number)?;
        while !marks.is_empty() {
            let part;
            (part, marks) = marks
                .split_at(marks.len().min((PART_EVENTS as usize).saturating_sub(hashes.len())));
            let bytes: Vec<_> = hashes
                .drain(..)
                .chain(part.iter().map(|mark| mark.hash))
                .flat_map(u32::to_le_bytes)
                .collect();
            let (first, last) = times(part).unzip();
            write.execute(params![
                start.log,
                number.cast_signed(),
                self.source,
                first,
                last,
                bytes
            ])?;
            number += 1;
        }
        self.part = None;
        Ok(start)
    }
}
