//! Adds one input to the store, a batch of events at a time. The write lock is held only while a
//! batch is written, so other ingests take turns with this one.

mod batch;
mod ledger;
mod samples;
mod writer;

use std::mem;
use std::thread::{self, JoinHandle};

use rusqlite::{Connection, OptionalExtension};
use slowlens_core::{Bookmark, Event, Notice, Sink, Stats, TotalsSink, UnixMicros};

use self::batch::Batch;
use self::writer::{Turn, Writer};
use crate::state::State;
use crate::{Error, Store};

/// Readers take fresh rows one by one, so a follower keeps them few. A long input is quicker with
/// large steps.
const FRESH_ROWS_FOLLOWING: i64 = 10_000;
const FRESH_ROWS_READING: i64 = 100_000;

/// A sink for the events of one input. What it has not committed is lost when it is dropped, and
/// is added by the next ingest of that input.
pub struct Ingest<'a> {
    /// Where the writer's connection goes back to.
    home: &'a mut Connection,
    batch: Batch,
    /// One of these two is there: a full batch is written on a thread while the next one fills.
    idle: Option<(Writer, Batch)>,
    busy: Option<JoinHandle<Written>>,
    /// Whether all batches wait for [`Self::finish`] in one transaction.
    is_atomic: bool,
    first_sequence: u64,
    events: u64,
    failure: Option<Error>,
}

/// The writer, the batch that it has emptied, and how that went.
type Written = (Writer, Batch, Result<(), Error>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ingested {
    pub added: u64,
    /// Events that an earlier ingest had stored.
    pub known: u64,
    /// Events of a time that `prune` has expired.
    pub expired: u64,
}

impl std::ops::Add for Ingested {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            added: self.added + other.added,
            known: self.known + other.known,
            expired: self.expired + other.expired,
        }
    }
}

impl Store {
    /// Starts adding one input.
    pub fn ingest(&mut self, source: &str) -> Result<Ingest<'_>, Error> {
        let first_sequence = State::load(&self.connection)?.events_read;
        let connection = mem::replace(&mut self.connection, Connection::open_in_memory()?);
        Ok(Ingest {
            home: &mut self.connection,
            batch: Batch::default(),
            idle: Some((Writer::new(connection, source), Batch::default())),
            busy: None,
            is_atomic: false,
            first_sequence,
            events: 0,
            failure: None,
        })
    }

    /// Where a follower of this path stood when it last committed.
    pub fn bookmark(&self, source: &str, path: &str) -> Result<Option<Bookmark>, Error> {
        let sql = "SELECT done_bytes, read_bytes, checksum, database, made_micros
                   FROM bookmarks JOIN sources ON id = source WHERE (name, path) = (?, ?)";
        let read = |row: &rusqlite::Row<'_>| {
            Ok(Bookmark {
                done_bytes: row.get::<_, Option<i64>>(0)?.map(i64::unsigned_abs),
                read_bytes: row.get::<_, i64>(1)?.unsigned_abs(),
                check: row.get(2)?,
                database: row.get(3)?,
                made: UnixMicros(row.get(4)?),
            })
        };
        Ok(self.connection.query_row(sql, [source, path], read).optional()?)
    }
}

impl Ingest<'_> {
    /// Stores nothing before [`Self::finish`]. Other writers wait until then.
    pub fn all_or_nothing(mut self) -> Self {
        self.is_atomic = true;
        self
    }

    /// Keeps literals, comments, users and hosts out of the store.
    pub fn redacting(mut self, redacts: bool) -> Self {
        self.batch.redacts = redacts;
        self.idle.iter_mut().for_each(|(_, batch)| batch.redacts = redacts);
        self
    }

    /// How many events it was given.
    pub fn events(&self) -> u64 {
        self.events
    }

    /// Says that the events to come are those that follow the bookmark of this path.
    pub fn resume(&mut self, path: &str) -> Result<(), Error> {
        self.idle.as_mut().map_or(Ok(()), |(writer, _)| writer.resume(path))
    }

    /// Makes the events so far visible, with the notices so far and the bookmark of a followed path.
    pub fn commit(
        &mut self,
        notices: &[Notice],
        bookmark: Option<(&str, &Bookmark)>,
    ) -> Result<Ingested, Error> {
        let notices = Some(notices);
        self.write(Turn {
            max_fresh_rows: FRESH_ROWS_FOLLOWING,
            is_last: false,
            commits: true,
            notices,
            bookmark,
        })
    }

    /// Ends the input.
    pub fn finish(mut self, notices: &[Notice]) -> Result<Ingested, Error> {
        self.write(Turn {
            max_fresh_rows: 1,
            is_last: true,
            commits: true,
            notices: Some(notices),
            bookmark: None,
        })
    }

    fn write(&mut self, turn: Turn<'_>) -> Result<Ingested, Error> {
        self.await_writer();
        self.failure.take().map_or(Ok(()), Err)?;
        let (writer, _) = self.idle.as_mut().expect("the writer is back");
        writer.write(&mut self.batch, turn).map(|()| writer.ingested)
    }

    #[inline]
    fn add(&mut self, event: &Event<'_>, totals: Option<&Stats>) {
        if self.failure.is_none() {
            self.events += 1;
            self.batch.add(event, totals, self.first_sequence + self.events);
            if self.batch.is_full() {
                self.write_meanwhile();
            }
        }
    }

    fn write_meanwhile(&mut self) {
        self.await_writer();
        let Some((mut writer, empty)) = self.idle.take_if(|_| self.failure.is_none()) else {
            return;
        };
        let (mut full, commits) = (mem::replace(&mut self.batch, empty), !self.is_atomic);
        self.busy = Some(thread::spawn(move || {
            let turn = Turn {
                max_fresh_rows: FRESH_ROWS_READING,
                is_last: false,
                commits,
                notices: None,
                bookmark: None,
            };
            let result = writer.write(&mut full, turn);
            (writer, full, result)
        }));
    }

    fn await_writer(&mut self) {
        if let Some(busy) = self.busy.take() {
            let (writer, batch, result) =
                busy.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            (self.idle, self.failure) = (Some((writer, batch)), result.err());
        }
    }
}

impl Sink for Ingest<'_> {
    #[inline]
    fn event(&mut self, event: &Event<'_>) {
        self.add(event, None);
    }

    fn wants_more(&self) -> bool {
        self.failure.is_none()
    }
}

/// Totals count at the start of their sample, and for no time if that has none. They have no
/// hashes, so they count as often as they are given.
impl TotalsSink for Ingest<'_> {
    fn totals(&mut self, sample: &Event<'_>, stats: &Stats) {
        self.add(sample, Some(stats));
    }
}

impl Drop for Ingest<'_> {
    fn drop(&mut self) {
        self.await_writer();
        let Some((Writer { connection, .. }, _)) = self.idle.take() else { return };
        if !connection.is_autocommit() {
            // If this fails, SQLite rolls back when the file is next opened.
            let _ = connection.execute_batch("ROLLBACK");
        }
        *self.home = connection;
    }
}
