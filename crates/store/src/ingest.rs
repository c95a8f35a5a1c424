//! Adds one input to the store, a batch of events at a time. Other ingests take turns with this one
//! between batches.

mod batch;
mod ledger;
mod progress;
mod samples;

use std::marker::PhantomData;
use std::mem;
use std::thread::{self, JoinHandle};

use slowlens_core::{Bookmark, Event, Notice, Sink, Stats, TotalsSink};

pub(crate) use self::batch::{BatchEntry, EntryFigures, EventBatch};
pub(crate) use self::ledger::{EventMark, LedgerPosition, Logs, PART_EVENTS, times};
pub(crate) use self::progress::{IngestProgress, InputNotices, Resumption};
use self::samples::SampleBars;
pub(crate) use self::samples::{SampleOffer, is_drawn, stored_spans};
use crate::backend::InputWriter;
use crate::{Error, Store};

/// A sink for the events of one input. What it has not committed is lost when it is dropped, and
/// is added by the next ingest of that input.
pub struct Ingest<'a> {
    /// The writer may be in a transaction on the store's connection.
    store: PhantomData<&'a mut Store>,
    batch: EventBatch,
    bars: SampleBars,
    /// One of these two is there: a full batch is written on a thread while the next one fills.
    idle: Option<(Box<dyn InputWriter>, EventBatch)>,
    busy: Option<JoinHandle<Written>>,
    /// Whether all batches wait for [`Self::finish`] in one transaction.
    is_atomic: bool,
    first_sequence: u64,
    events: u64,
    failure: Option<Error>,
}

/// The writer, the batch that it has emptied, and how that went.
type Written = (Box<dyn InputWriter>, EventBatch, Result<Ingested, Error>);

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

/// What goes with a batch.
#[derive(Clone, Copy)]
pub(crate) struct WriteOptions<'a> {
    pub(crate) pace: Pace,
    pub(crate) commits: bool,
    pub(crate) notices: Option<&'a [Notice]>,
    /// With the path that it is of.
    pub(crate) bookmark: Option<(&'a str, &'a Bookmark)>,
}

/// Readers take fresh rows one by one, so a follower rolls them up soon. A long input is quicker
/// with large steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    Following,
    Reading,
    Last,
}

impl Store {
    /// Starts adding one input.
    pub fn ingest(&mut self, source: &str) -> Result<Ingest<'_>, Error> {
        let writer = self.backend.writer(source)?;
        Ok(Ingest {
            store: PhantomData,
            batch: EventBatch::default(),
            bars: SampleBars::default(),
            first_sequence: writer.first_sequence(),
            idle: Some((writer, EventBatch::default())),
            busy: None,
            is_atomic: false,
            events: 0,
            failure: None,
        })
    }

    /// Where a follower of this path stood when it last committed.
    pub fn bookmark(&self, source: &str, path: &str) -> Result<Option<Bookmark>, Error> {
        self.backend.bookmark(source, path)
    }
}

impl Ingest<'_> {
    /// Stores nothing before [`Self::finish`]. In SQLite, other writers wait until then.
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
        self.write(WriteOptions { pace: Pace::Following, commits: true, notices, bookmark })
    }

    /// Ends the input.
    pub fn finish(mut self, notices: &[Notice]) -> Result<Ingested, Error> {
        self.write(WriteOptions {
            pace: Pace::Last,
            commits: true,
            notices: Some(notices),
            bookmark: None,
        })
    }

    fn write(&mut self, turn: WriteOptions<'_>) -> Result<Ingested, Error> {
        // A follower's batches are small, and its memory should be too.
        self.bars = SampleBars::default();
        self.await_writer();
        self.failure.take().map_or(Ok(()), Err)?;
        let (writer, _) = self.idle.as_mut().expect("the writer is back");
        writer.write(&self.batch, turn).inspect(|_| self.batch.clear())
    }

    #[inline]
    fn add(&mut self, event: &Event<'_>, totals: Option<&Stats>, weight: u32) {
        if self.failure.is_none() {
            self.events += 1;
            self.batch.add(
                event,
                totals,
                weight,
                self.first_sequence + self.events,
                &mut self.bars,
            );
            if self.batch.is_full() {
                self.write_meanwhile();
            }
        }
    }

    fn write_meanwhile(&mut self) {
        // Events that were stored before may not be written as samples, and must then bar no others.
        if self.await_writer().is_none_or(|ingested| ingested.known > 0) {
            self.bars = SampleBars::default();
        }
        let Some((mut writer, empty)) = self.idle.take_if(|_| self.failure.is_none()) else {
            return;
        };
        let (mut full, commits) = (mem::replace(&mut self.batch, empty), !self.is_atomic);
        self.busy = Some(thread::spawn(move || {
            let turn = WriteOptions { pace: Pace::Reading, commits, notices: None, bookmark: None };
            let result = writer.write(&full, turn);
            full.clear();
            (writer, full, result)
        }));
    }

    /// The counts so far, if a batch was being written and all went well.
    fn await_writer(&mut self) -> Option<Ingested> {
        let (writer, batch, result) =
            self.busy.take()?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        self.idle = Some((writer, batch));
        result.map_err(|error| self.failure = Some(error)).ok()
    }
}

impl Sink for Ingest<'_> {
    fn event(&mut self, event: &Event<'_>) {
        self.add(event, None, 1);
    }

    fn scaled(&mut self, event: &Event<'_>, weight: u32) {
        self.add(event, None, weight);
    }

    fn wants_more(&self) -> bool {
        self.failure.is_none()
    }
}

/// Totals count at the start of their sample, and for no time if that has none. They have no
/// hashes, so they count as often as they are given.
impl TotalsSink for Ingest<'_> {
    fn totals(&mut self, sample: &Event<'_>, stats: &Stats) {
        self.add(sample, Some(stats), 1);
    }
}

impl Drop for Ingest<'_> {
    fn drop(&mut self) {
        self.await_writer();
    }
}
