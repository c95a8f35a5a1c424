//! Times in which sessions queued behind one blocker.

use std::ops::Range;

use slowlens_core::{PileUp, Selection, UnixMicros};

use crate::window::{Horizon, Window};
use crate::{Error, Store};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeptPileUps {
    /// Each with its source. The most sessions waiting first, then the longest, then the latest.
    pub worst: Vec<(String, PileUp)>,
    /// All that the selection has, listed or not.
    pub count: u64,
}

/// A pile-up as both kinds of store hold it.
pub(crate) struct PileUpRow {
    pub(crate) source: String,
    pub(crate) start_seconds: i64,
    pub(crate) end_seconds: i64,
    /// As JSON.
    pub(crate) blocker: String,
}

impl Store {
    /// Replaces the one with the same source, start and blocking connection. A store of format 1 is
    /// migrated first.
    pub fn keep_pile_up(&mut self, source: &str, pile_up: &PileUp) -> Result<(), Error> {
        self.backend.keep_pile_ups(&[(source.to_owned(), pile_up.clone())])
    }

    /// Up to `limit` of those that overlap the selection's times, on its sources, and if it lists
    /// classes, in which one of those waited. Its other filters are about events, and do not apply.
    pub fn pile_ups(&self, selection: &Selection, limit: usize) -> Result<KeptPileUps, Error> {
        self.backend.pile_ups(selection, limit)
    }
}

impl PileUpRow {
    pub(crate) fn new(source: &str, pile_up: &PileUp) -> Result<Self, Error> {
        Ok(Self {
            source: source.to_owned(),
            start_seconds: pile_up.start.seconds(),
            end_seconds: pile_up.end.seconds(),
            blocker: serde_json::to_string(&pile_up.blocker).map_err(std::io::Error::from)?,
        })
    }

    pub(crate) fn parse(self) -> Result<(String, PileUp), Error> {
        let pile_up = PileUp {
            start: UnixMicros::from_seconds(self.start_seconds),
            end: UnixMicros::from_seconds(self.end_seconds),
            blocker: serde_json::from_str(&self.blocker).map_err(|_| Error::Damaged)?,
        };
        Ok((self.source, pile_up))
    }
}

/// The seconds that a pile-up must overlap. Pile-ups are never rolled up, so these are never widened.
pub(crate) fn asked_seconds(selection: &Selection) -> Range<i64> {
    Window::new(selection, Horizon::default()).seconds
}
