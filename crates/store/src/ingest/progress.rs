//! How far a writer has come in its input.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use slowlens_core::{Notice, UnixMicros};

use super::batch::{BatchEntry, EntryFigures, EventBatch};
use super::ledger::{Ledger, LedgerPosition, Logs};
use super::{Ingested, Pace};
use crate::Error;

#[derive(Clone, Default)]
pub(crate) struct IngestProgress {
    ledger: Ledger,
    /// The hash of the input's first event, under which its notices are kept.
    pub(crate) first_hash: Option<u32>,
    /// How many events of the input were read by earlier runs, and how many with those of this one.
    pub(crate) resumed_events: u64,
    pub(crate) events: u64,
    pub(crate) last_seconds: Option<i64>,
    pub(crate) ingested: Ingested,
}

/// What is kept with a bookmark, so that a later run goes on as this one would.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Resumption {
    pub(crate) place: Option<LedgerPosition>,
    pub(crate) first_hash: Option<u32>,
    pub(crate) events: u64,
}

/// The notices about some events of the input that starts with `first_hash`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct InputNotices {
    pub(crate) first_hash: u32,
    pub(crate) events: Range<u64>,
    pub(crate) last_seconds: Option<i64>,
    pub(crate) notices: Vec<Notice>,
}

impl InputNotices {
    pub(crate) fn includes(&self, other: &Self) -> bool {
        self.first_hash == other.first_hash
            && self.events.start <= other.events.start
            && other.events.end <= self.events.end
    }
}

impl IngestProgress {
    pub(crate) fn reading(&self, notices: &[Notice]) -> InputNotices {
        InputNotices {
            first_hash: self.first_hash.unwrap_or(0),
            events: self.resumed_events..self.events,
            last_seconds: self.last_seconds,
            notices: notices.to_vec(),
        }
    }

    pub(crate) fn resume(&mut self, Resumption { place, first_hash, events }: Resumption) {
        place.into_iter().for_each(|place| self.ledger.resume(place));
        (self.first_hash, self.events, self.resumed_events) = (first_hash, events, events);
    }

    pub(crate) fn resumption(&self) -> Resumption {
        Resumption { place: self.ledger.cursor(), first_hash: self.first_hash, events: self.events }
    }

    /// Counts the batch in, adds its new hashes to `logs`, and returns the entries to store.
    pub(crate) fn sort_out<'a>(
        &mut self,
        batch: &'a EventBatch,
        logs: &mut impl Logs,
        pace: Pace,
        expired_seconds: i64,
    ) -> Result<Vec<&'a BatchEntry>, Error> {
        let marks = batch.marks();
        let seconds = marks.iter().map(|mark| mark.start.map(UnixMicros::seconds));
        self.last_seconds = seconds.fold(self.last_seconds, Option::max);
        self.first_hash = self.first_hash.or(marks.first().map(|mark| mark.hash));
        self.events += marks.len() as u64;

        let mut is_new = self.ledger.sort_out(logs, marks, pace == Pace::Last)?.into_iter();
        let kept = batch.entries().iter().filter(|entry| {
            let (events, is_new) = match &entry.figures {
                EntryFigures::Event(_, weight) => (u64::from(*weight), is_new.next() == Some(true)),
                EntryFigures::Totals(stats) => (stats.count, true),
            };
            let is_expired = entry.seconds.is_some_and(|seconds| seconds < expired_seconds);
            *match (is_expired, is_new) {
                (true, _) => &mut self.ingested.expired,
                (_, true) => &mut self.ingested.added,
                _ => &mut self.ingested.known,
            } += events;
            is_new && !is_expired
        });
        Ok(kept.collect())
    }
}
