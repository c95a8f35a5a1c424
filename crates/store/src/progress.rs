//! Tells the new events of a log from those that an earlier ingest stored.

use rusqlite::{Connection, OptionalExtension, params};
use slowlens_core::{Event, MAX_SAMPLE_BYTES, Metric, Notice};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Error;

/// A log is the sequence of its events, so a copy is known under any name, and from a pipe too.
pub(crate) struct Progress {
    source: u32,
    first_hash: u64,
    read: Mark,
    stored: Mark,
}

/// A number of events from the start of a log, and the hash of them all.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Mark {
    events: u64,
    hash: u64,
}

impl Progress {
    pub(crate) fn new(source: u32) -> Self {
        Self { source, first_hash: 0, read: Mark::default(), stored: Mark::default() }
    }

    pub(crate) fn is_new(
        &mut self,
        connection: &Connection,
        event: &Event<'_>,
    ) -> Result<bool, Error> {
        self.read = Mark { events: self.read.events + 1, hash: hash(event, self.read.hash) };
        if self.read.events == 1 {
            self.first_hash = self.read.hash;
            let stored: Option<(i64, i64)> = connection
                .query_row(
                    "SELECT events, events_hash FROM logs WHERE source = ? AND first_hash = ?",
                    params![self.source, self.first_hash.cast_signed()],
                    |row| row.try_into(),
                )
                .optional()?;
            let (events, hash) = stored.unwrap_or_default();
            self.stored = Mark { events: events.cast_unsigned(), hash: hash.cast_unsigned() };
        }
        if self.read.events == self.stored.events && self.read != self.stored {
            return Err(Error::Diverged);
        }
        Ok(self.read.events > self.stored.events)
    }

    pub(crate) fn known_events(&self) -> u64 {
        self.read.events.min(self.stored.events)
    }

    /// Records how far the log was read. Its notices replace the earlier ones, which they include.
    pub(crate) fn save(&self, connection: &Connection, notices: &[Notice]) -> Result<(), Error> {
        if self.read.events < self.stored.events {
            return Ok(());
        }
        let [first_hash, events, hash] =
            [self.first_hash, self.read.events, self.read.hash].map(u64::cast_signed);
        let log: i64 = connection.query_row(
            "INSERT INTO logs (source, first_hash, events, events_hash) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET events = ?3, events_hash = ?4 RETURNING id",
            params![self.source, first_hash, events, hash],
            |row| row.get(0),
        )?;
        connection.execute("DELETE FROM notices WHERE log = ?", [log])?;
        for notice in notices {
            let (skipped, offset_bytes) =
                (notice.skipped.cast_signed(), notice.offset_bytes.map(u64::cast_signed));
            connection.execute(
                "INSERT INTO notices VALUES (?, ?, ?, ?, ?)",
                params![log, notice.kind, notice.message, skipped, offset_bytes],
            )?;
        }
        Ok(())
    }
}

/// Leaves out the SQL, since a password could be guessed from its hash, and what depends on how the
/// log was read: the class, a general log's client, and the length of a huge statement.
fn hash(event: &Event<'_>, previous: u64) -> u64 {
    let figures = [
        event.start.map_or(0, |start| start.0.cast_unsigned()),
        event.metric(Metric::QUERY_TIME).unwrap_or(0),
        event.metric(Metric::ROWS_EXAMINED).unwrap_or(0),
        event.sql.len().min(MAX_SAMPLE_BYTES) as u64,
    ];
    xxh3_64_with_seed(figures.map(u64::to_le_bytes).as_flattened(), previous)
}
