//! What a source has committed. ClickHouse has no transactions, so every row carries the stamp of the
//! write that made it, and counts only once the source's head has reached that stamp.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use slowlens_core::{Bookmark, ClassId, Notice, UnixMicros};

use crate::DAY;
use crate::ingest::{InputNotices, Resumption};
use crate::window::Horizon;

/// The source under which all others are summed, and whose head has the store's horizon.
pub(super) const FLEET: u64 = 0;
/// A head is written with every commit, so it keeps the notices of only this many inputs.
const MAX_READINGS: usize = 50;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct SourceHead {
    pub(super) name: String,
    /// The writer's epoch in the upper half, and the number of its write in the lower.
    pub(super) stamp: u64,
    /// Whether the writer has promised to write no more.
    pub(super) is_closed: bool,
    pub(super) made_micros: i64,
    /// Earlier stamps that were never committed, each with the second at which it was given up.
    /// Their rows may still arrive, and never count.
    pub(super) voids: BTreeMap<u64, i64>,
    pub(super) events: u64,
    pub(super) undated: u64,
    /// The seconds of the first and the last event.
    pub(super) seen: Option<(i64, i64)>,
    /// The greatest id of a log.
    pub(super) logs: i64,
    /// The seconds that are in no hour yet, and the hours that are in no day.
    pub(super) fresh: Option<Backlog>,
    pub(super) hours: Option<Backlog>,
    /// The hours of each stamp after `shared_stamp`, which the fleet may lack.
    pub(super) unshared: Vec<Backlog>,
    pub(super) shared_stamp: u64,
    /// A source has one of its own if it was copied from a pruned file.
    pub(super) horizon: Horizon,
    pub(super) bookmarks: BTreeMap<String, (Bookmark, Resumption)>,
    /// Each with the time at which it was kept.
    pub(super) readings: Vec<(i64, InputNotices)>,
    /// Of the fleet: the stamp up to which it has the hours of each source.
    pub(super) covered: BTreeMap<u64, u64>,
    /// Of the fleet: by each day's start, which versions of its rows count.
    pub(super) days: BTreeMap<i64, FleetDay>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct FleetDay {
    /// The one stamp of its rows of a day.
    pub(super) stamp: u64,
    /// The first stamp of its rows of an hour, and how many stamps have such rows.
    pub(super) hours_from_stamp: u64,
    pub(super) pieces: u32,
}

/// All rows of one span from a stamp on.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Backlog {
    pub(super) from_stamp: u64,
    pub(super) rows: u64,
    /// They all start in these.
    pub(super) seconds: Range<i64>,
}

pub(super) fn source_id(name: &str) -> u64 {
    ClassId::of(name.as_bytes()).0.max(FLEET + 1)
}

impl SourceHead {
    /// A reading replaces those of the same input that it includes.
    pub(super) fn keep_reading(&mut self, reading: InputNotices) {
        self.readings.retain(|(_, kept)| !reading.includes(kept) && kept.events.end > 0);
        let is_known = self
            .readings
            .iter()
            .any(|(_, kept)| kept.includes(&reading) && kept.events.end > reading.events.start);
        if !is_known && !reading.notices.is_empty() {
            self.readings.push((UnixMicros::now().0, reading));
            self.readings.drain(..self.readings.len().saturating_sub(MAX_READINGS));
        }
    }

    /// Each with the time at which it was kept.
    pub(super) fn notices_since(&self, seconds: i64) -> impl Iterator<Item = (i64, &Notice)> {
        let readings = self.readings.iter();
        readings
            .filter(move |(_, reading)| reading.last_seconds.is_none_or(|last| last >= seconds))
            .flat_map(|(made, reading)| reading.notices.iter().map(|notice| (*made, notice)))
    }

    /// Those of which no more rows can be on their way.
    pub(super) fn old_voids(&self) -> impl Iterator<Item = u64> {
        let yesterday = UnixMicros::now().seconds() - DAY;
        self.voids.iter().filter(move |&(_, &seconds)| seconds < yesterday).map(|(&stamp, _)| stamp)
    }

    pub(super) fn include(&mut self, (first, last): (i64, i64)) {
        self.seen =
            Some(self.seen.map_or((first, last), |seen| (seen.0.min(first), seen.1.max(last))));
    }

    pub(super) fn add_hours(&mut self, hours: Backlog) {
        Backlog::add(&mut self.hours, hours.clone());
        self.unshared.push(hours);
    }
}

impl Backlog {
    pub(super) fn add(sum: &mut Option<Self>, more: Self) {
        *sum = Some(match sum.take() {
            Some(Self { from_stamp, rows, seconds }) => Self {
                from_stamp: from_stamp.min(more.from_stamp),
                rows: rows + more.rows,
                seconds: seconds.start.min(more.seconds.start)..seconds.end.max(more.seconds.end),
            },
            None => more,
        });
    }
}
