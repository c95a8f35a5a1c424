//! Writes the batches of one input, each in a transaction with all that belongs to it.

use rusqlite::{Connection, params};
use slowlens_core::{Bookmark, Notice, UnixMicros};

use super::Ingested;
use super::batch::Batch;
use super::ledger::{Ledger, Place};
use crate::Error;
use crate::catalog::source_id;
use crate::roll_up::{fresh_rows, roll_up};

/// After a failure it is of no more use, since what it remembers of the store was rolled back.
pub(super) struct Writer {
    pub(super) connection: Connection,
    source: String,
    ledger: Ledger,
    /// The hash of the input's first event, under which its notices are kept.
    first_hash: Option<u32>,
    /// How many events of the input were read by earlier runs, and how many with those of this one.
    resumed_events: u64,
    events: u64,
    last_seconds: Option<i64>,
    pub(super) ingested: Ingested,
}

/// What goes with a batch.
#[derive(Clone, Copy)]
pub(super) struct Turn<'a> {
    /// So many fresh rows are rolled up.
    pub(super) max_fresh_rows: i64,
    pub(super) is_last: bool,
    pub(super) commits: bool,
    pub(super) notices: Option<&'a [Notice]>,
    /// With the path that it is of.
    pub(super) bookmark: Option<(&'a str, &'a Bookmark)>,
}

impl Writer {
    pub(super) fn new(connection: Connection, source: &str) -> Self {
        Self {
            connection,
            source: source.to_owned(),
            ledger: Ledger::default(),
            first_hash: None,
            resumed_events: 0,
            events: 0,
            last_seconds: None,
            ingested: Ingested::default(),
        }
    }

    pub(super) fn resume(&mut self, path: &str) -> Result<(), Error> {
        let sql = "SELECT log, position, first_hash, events
                   FROM bookmarks JOIN sources ON id = source WHERE (name, path) = (?, ?)";
        let (log, position, first_hash, events): (Option<i64>, Option<i64>, _, i64) =
            self.connection.query_row(sql, [&self.source, path], |row| row.try_into())?;
        if let Some((log, position)) = log.zip(position) {
            self.ledger.resume(Place { log, position: position.unsigned_abs() });
        }
        (self.first_hash, self.events) = (first_hash, events.unsigned_abs());
        self.resumed_events = self.events;
        Ok(())
    }

    /// Empties the batch.
    pub(super) fn write(&mut self, batch: &mut Batch, turn: Turn<'_>) -> Result<(), Error> {
        let (connection, marks) = (&self.connection, batch.marks());
        if connection.is_autocommit() {
            connection.execute_batch("BEGIN IMMEDIATE")?;
        }
        let source = source_id(connection, &self.source)?;
        let seconds = marks.iter().map(|mark| mark.start.map(UnixMicros::seconds));
        self.last_seconds = seconds.fold(self.last_seconds, Option::max);
        self.first_hash = self.first_hash.or(marks.first().map(|mark| mark.hash));
        self.events += marks.len() as u64;
        connection
            .execute("UPDATE state SET events_read = events_read + ?", [marks.len() as i64])?;

        let is_new = self.ledger.sort_out(connection, source, marks, turn.is_last)?;
        batch.write(connection, source, &is_new, &mut self.ingested)?;
        if let Some(notices) = turn.notices {
            self.write_notices(source, notices)?;
        }
        if let Some((path, bookmark)) = turn.bookmark {
            self.write_bookmark(source, path, bookmark)?;
        }
        if fresh_rows(connection)? >= turn.max_fresh_rows {
            roll_up(connection)?;
        }
        if turn.commits {
            connection.execute_batch("COMMIT")?;
        }
        Ok(())
    }

    /// These notices replace those of any reading of the same input that this one includes.
    fn write_notices(&self, source: i64, notices: &[Notice]) -> Result<(), Error> {
        let [from, to] = [self.resumed_events, self.events].map(u64::cast_signed);
        let (connection, first_hash) = (&self.connection, self.first_hash.unwrap_or(0));
        let input = params![source, first_hash, from, to];
        let of_input = "FROM notices WHERE (source, first_hash) = (?1, ?2)";
        connection.execute(
            &format!("DELETE {of_input} AND from_event >= ?3 AND to_event <= ?4"),
            input,
        )?;
        // An input without events has nothing to be known by.
        connection.execute("DELETE FROM notices WHERE source = ? AND to_event = 0", [source])?;
        if connection
            .prepare(&format!(
                "SELECT 1 {of_input} AND from_event <= ?3 AND to_event >= ?4 AND to_event > ?3"
            ))?
            .exists(input)?
        {
            return Ok(());
        }
        for Notice { kind, message, skipped, offset_bytes } in notices {
            let (skipped, offset_bytes) =
                (skipped.cast_signed(), offset_bytes.map(u64::cast_signed));
            connection.execute(
                "INSERT INTO notices VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    source,
                    first_hash,
                    from,
                    to,
                    self.last_seconds,
                    kind,
                    message,
                    skipped,
                    offset_bytes
                ],
            )?;
        }
        Ok(())
    }

    fn write_bookmark(&self, source: i64, path: &str, bookmark: &Bookmark) -> Result<(), Error> {
        let place = self.ledger.cursor();
        self.connection.execute(
            "REPLACE INTO bookmarks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                source,
                path,
                bookmark.done_bytes.map(u64::cast_signed),
                bookmark.read_bytes.cast_signed(),
                bookmark.check,
                bookmark.database,
                bookmark.made.0,
                place.map(|place| place.log),
                place.map(|place| place.position.cast_signed()),
                self.first_hash,
                self.events.cast_signed(),
            ],
        )?;
        Ok(())
    }
}
