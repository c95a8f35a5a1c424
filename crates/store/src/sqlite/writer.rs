//! Writes the batches of one input, each in a transaction with all that belongs to it.

use rusqlite::{Connection, OptionalExtension, params};
use slowlens_core::{Bookmark, Notice, UnixMicros};

use super::Sqlite;
use super::batch::BatchWriter;
use super::catalog::source_id;
use super::logs::FileLogs;
use super::roll_up::{fresh_rows, roll_up};
use super::state::RollupState;
use crate::backend::InputWriter;
use crate::ingest::{EventBatch, IngestProgress, LedgerPosition, Pace, Resumption, WriteOptions};
use crate::{Error, Ingested};

pub(super) struct FileWriter {
    file: Sqlite,
    source: String,
    first_sequence: u64,
    progress: IngestProgress,
}

impl FileWriter {
    pub(super) fn new(file: &Sqlite, source: &str) -> Result<Self, Error> {
        Ok(Self {
            file: file.clone(),
            source: source.to_owned(),
            first_sequence: RollupState::load(&file.connection())?.events_read,
            progress: IngestProgress::default(),
        })
    }

    /// These notices replace those of any reading of the same input that this one includes.
    fn write_notices(
        &self,
        connection: &Connection,
        source: i64,
        notices: &[Notice],
    ) -> Result<(), Error> {
        let [from, to] = [self.progress.resumed_events, self.progress.events].map(u64::cast_signed);
        let first_hash = self.progress.first_hash.unwrap_or(0);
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
                    self.progress.last_seconds,
                    kind,
                    message,
                    skipped,
                    offset_bytes
                ],
            )?;
        }
        Ok(())
    }

    fn write_bookmark(
        &self,
        connection: &Connection,
        source: i64,
        path: &str,
        bookmark: &Bookmark,
    ) -> Result<(), Error> {
        let Resumption { place, first_hash, events } = self.progress.resumption();
        connection.execute(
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
                first_hash,
                events.cast_signed(),
            ],
        )?;
        Ok(())
    }
}

impl InputWriter for FileWriter {
    fn first_sequence(&self) -> u64 {
        self.first_sequence
    }

    fn resume(&mut self, path: &str) -> Result<(), Error> {
        let found = bookmark(&self.file.connection(), &self.source, path)?;
        found.into_iter().for_each(|(_, resumption)| self.progress.resume(resumption));
        Ok(())
    }

    fn write(&mut self, batch: &EventBatch, turn: WriteOptions<'_>) -> Result<Ingested, Error> {
        let connection = &*self.file.connection();
        if connection.is_autocommit() {
            connection.execute_batch("BEGIN IMMEDIATE")?;
        }
        let source = source_id(connection, &self.source)?;
        connection.execute(
            "UPDATE state SET events_read = events_read + ?",
            [batch.events().cast_signed()],
        )?;

        let expired_seconds = RollupState::load(connection)?.horizon.expired_seconds;
        let mut logs = FileLogs::new(connection, source);
        let entries = self.progress.sort_out(batch, &mut logs, turn.pace, expired_seconds)?;
        BatchWriter::new(connection, source, batch).write(entries, expired_seconds)?;
        if let Some(notices) = turn.notices {
            self.write_notices(connection, source, notices)?;
        }
        if let Some((path, bookmark)) = turn.bookmark {
            self.write_bookmark(connection, source, path, bookmark)?;
        }
        let max_fresh_rows = match turn.pace {
            Pace::Following => 10_000,
            Pace::Reading => 100_000,
            Pace::Last => 1,
        };
        if fresh_rows(connection)? >= max_fresh_rows {
            roll_up(connection)?;
        }
        if turn.commits {
            // A checkpoint waits for the disk twice, which a long input should do only now and then.
            let log_pages = if turn.pace == Pace::Reading { 15_000 } else { 1000 };
            connection.pragma_update(None, "wal_autocheckpoint", log_pages)?;
            connection.execute_batch("COMMIT")?;
        }
        Ok(self.progress.ingested)
    }
}

impl Drop for FileWriter {
    fn drop(&mut self) {
        let connection = self.file.connection();
        if !connection.is_autocommit() {
            // If this fails, SQLite rolls back when the file is next opened.
            let _ = connection.execute_batch("ROLLBACK");
        }
    }
}

pub(super) fn bookmark(
    connection: &Connection,
    source: &str,
    path: &str,
) -> Result<Option<(Bookmark, Resumption)>, Error> {
    let sql = "SELECT done_bytes, read_bytes, checksum, database, made_micros, log, position, first_hash, events
               FROM bookmarks JOIN sources ON id = source WHERE (name, path) = (?, ?)";
    let read = |row: &rusqlite::Row<'_>| {
        let bookmark = Bookmark {
            done_bytes: row.get::<_, Option<i64>>(0)?.map(i64::unsigned_abs),
            read_bytes: row.get::<_, i64>(1)?.unsigned_abs(),
            check: row.get(2)?,
            database: row.get(3)?,
            made: UnixMicros(row.get(4)?),
        };
        let place = row.get::<_, Option<i64>>(5)?.zip(row.get::<_, Option<i64>>(6)?);
        let resumption = Resumption {
            place: place
                .map(|(log, position)| LedgerPosition { log, position: position.unsigned_abs() }),
            first_hash: row.get(7)?,
            events: row.get::<_, i64>(8)?.unsigned_abs(),
        };
        Ok((bookmark, resumption))
    };
    Ok(connection.query_row(sql, [source, path], read).optional()?)
}
