//! Tells the new events of an input from those that are stored.
//!
//! The store keeps a short hash of every event, in the order of its log. An input is laid along
//! those sequences: it may repeat a log, go on from one, start in the middle of one, or join several.
//! Order matters, because a busy server writes the very same entry twice.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use slowlens_core::{Event, Metric, UnixMicros};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::Error;

/// The hashes of a part fit one page of a SQLite file.
pub(crate) const PART_EVENTS: u64 = 1000;
const MAX_LINE_BYTES: usize = 4096;
/// So many hashes in a row are not equal by chance.
const SURE_RUN: usize = 4;
/// A run is not followed further than this to decide where an input belongs.
const MAX_TRIED_RUN: usize = 20_000;
const MAX_PLACES_PER_HASH: usize = 16;

/// What is kept of an event to know it again.
#[derive(Clone, Copy)]
pub(crate) struct EventMark {
    pub(crate) hash: u32,
    pub(crate) start: Option<UnixMicros>,
    is_timed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct LedgerPosition {
    pub(crate) log: i64,
    pub(crate) position: u64,
}

#[derive(Clone, Default)]
pub(super) struct Ledger {
    /// Where the input's next event stands, if it goes on as a stored log does.
    cursor: Option<LedgerPosition>,
    /// The stored events that the input has matched or added. Meeting one again is a repeat within
    /// the input, and counts.
    covered: HashMap<i64, Vec<Range<u64>>>,
}

/// The stored hashes of one source, in parts of up to [`PART_EVENTS`].
pub(crate) trait Logs {
    /// The parts that may have events from the first to the last of these seconds, or with no time,
    /// in order: each log with the positions in it.
    fn parts_near(
        &mut self,
        seconds: Option<(i64, i64)>,
        or_undated: bool,
    ) -> Result<Vec<(i64, Range<u64>)>, Error>;
    /// From this place to the end of its part. Empty if nothing is there.
    fn hashes_from(&mut self, place: LedgerPosition) -> Result<&[u32], Error>;
    /// Adds marks at the cursor if that is the end of its log, or else as a new log. Returns where they start.
    fn append(
        &mut self,
        cursor: Option<LedgerPosition>,
        marks: &[EventMark],
    ) -> Result<LedgerPosition, Error>;
}

impl EventMark {
    /// Leaves out what depends on how the log was read, like the class and the database, and all
    /// SQL past the first line, since a log that is being written may end at any line.
    #[inline]
    pub(super) fn of(event: &Event<'_>, may_hold_password: bool) -> Self {
        let start = &event.sql[..event.sql.len().min(MAX_LINE_BYTES)];
        let line = start[..memchr::memchr(b'\n', start).unwrap_or(start.len())].trim_ascii_end();
        let line = line.strip_suffix(b";").unwrap_or(line);
        let [time, lock, rows] = [Metric::QUERY_TIME, Metric::LOCK_TIME, Metric::ROWS_EXAMINED]
            .map(|metric| event.metric(metric));
        let figures = [
            event.start.map(|start| start.0.cast_unsigned()),
            event.client.connection,
            time,
            lock,
            rows,
        ];
        // A password could be guessed from a hash.
        let seed = if may_hold_password { line.len() as u64 } else { xxh3_64(line) };
        let hash = xxh3_64_with_seed(
            figures.map(|figure| figure.unwrap_or(0).to_le_bytes()).as_flattened(),
            seed,
        );
        Self { hash: hash as u32, start: event.start, is_timed: time.is_some() }
    }
}

impl Ledger {
    pub(super) fn resume(&mut self, place: LedgerPosition) {
        self.advance(LedgerPosition { position: 0, ..place }, place.position);
    }

    pub(super) fn cursor(&self) -> Option<LedgerPosition> {
        self.cursor
    }

    /// Says of each mark whether it is new, and stores those that are.
    pub(super) fn sort_out(
        &mut self,
        logs: &mut impl Logs,
        marks: &[EventMark],
        is_last: bool,
    ) -> Result<Vec<bool>, Error> {
        let (mut is_new, mut places) = (Vec::with_capacity(marks.len()), None);
        loop {
            if let Some(cursor) = self.cursor {
                let known = run(logs, cursor, &marks[is_new.len()..])?;
                self.advance(cursor, known as u64);
                is_new.resize(is_new.len() + known, false);
            }
            let rest = &marks[is_new.len()..];
            if rest.is_empty() {
                return Ok(is_new);
            }
            let places = match &mut places {
                Some(places) => places,
                None => places.insert(self.places_of(logs, rest)?),
            };
            let next = self.next_known(logs, places, rest, is_last)?;
            let new = &rest[..next.map_or(rest.len(), |(at, _)| at)];
            if !new.is_empty() {
                let start = logs.append(self.cursor, new)?;
                self.advance(start, new.len() as u64);
                is_new.resize(is_new.len() + new.len(), true);
            }
            self.cursor = next.map(|(_, place)| place).or(self.cursor);
        }
    }

    fn advance(&mut self, from: LedgerPosition, events: u64) {
        let end = from.position + events;
        let ranges = self.covered.entry(from.log).or_default();
        match ranges.last_mut() {
            Some(last) if last.end == from.position => last.end = end,
            _ => ranges.push(from.position..end),
        }
        self.cursor = Some(LedgerPosition { position: end, ..from });
    }

    fn covers(&self, log: i64, positions: Range<u64>) -> bool {
        let mut ranges = self.covered.get(&log).into_iter().flatten();
        ranges.any(|range| range.start <= positions.start && positions.end <= range.end)
    }

    /// Where the hashes of these marks stand, in the logs of the same time.
    fn places_of(
        &self,
        logs: &mut impl Logs,
        marks: &[EventMark],
    ) -> Result<HashMap<u32, Vec<LedgerPosition>>, Error> {
        let has_undated = marks.iter().any(|mark| mark.start.is_none());
        let (mut places, mut wanted) = (HashMap::<u32, Vec<LedgerPosition>>::default(), None);
        for (log, positions) in logs.parts_near(times(marks), has_undated)? {
            if self.covers(log, positions.clone()) {
                continue;
            }
            let wanted = wanted
                .get_or_insert_with(|| marks.iter().map(|mark| mark.hash).collect::<HashSet<_>>());
            let hashes = logs.hashes_from(LedgerPosition { log, position: positions.start })?;
            for (position, &hash) in positions.zip(hashes) {
                if wanted.contains(&hash) && !self.covers(log, position..position + 1) {
                    let places = places.entry(hash).or_default();
                    places.extend(
                        (places.len() < MAX_PLACES_PER_HASH)
                            .then_some(LedgerPosition { log, position }),
                    );
                }
            }
        }
        Ok(places)
    }

    /// The first mark from which the input goes on as a stored log does.
    fn next_known(
        &self,
        logs: &mut impl Logs,
        places: &HashMap<u32, Vec<LedgerPosition>>,
        marks: &[EventMark],
        is_last: bool,
    ) -> Result<Option<(usize, LedgerPosition)>, Error> {
        let (mut at, mut best) = (0, None);
        while at < marks.len() && !places.is_empty() {
            let (rest, mut longest) = (&marks[at..marks.len().min(at + MAX_TRIED_RUN)], 0);
            for &place in places.get(&rest[0].hash).into_iter().flatten() {
                if self.covers(place.log, place.position..place.position + 1) {
                    continue;
                }
                let run = &rest[..run(logs, place, rest)?];
                let ends_input = is_last && at + run.len() == marks.len();
                let end = LedgerPosition { position: place.position + run.len() as u64, ..place };
                let ends_log = logs.hashes_from(end)?.is_empty();
                let is_same = place.position == 0 || is_proof(run, ends_input, ends_log);
                if is_same && best.is_none_or(|(length, _)| run.len() > length) {
                    best = Some((run.len(), place));
                }
                longest = longest.max(run.len());
            }
            if let Some((1.., place)) = best {
                return Ok(Some((at, place)));
            }
            // What did not prove a long run will not prove a part of it.
            at += longest.max(1);
        }
        Ok(None)
    }
}

/// Whether a run of equal hashes in the middle of a log is the same events. With whole seconds and
/// no timings, a loop writes equal entries on both sides of a rotation.
fn is_proof(run: &[EventMark], ends_input: bool, ends_log: bool) -> bool {
    let Some(first) = run.first() else { return false };
    let is_long = run.len() >= SURE_RUN;
    let has_own_time = first.start.is_some_and(|start| start.0 % 1_000_000 != 0)
        || run.iter().any(|mark| mark.start != first.start);
    has_own_time && (is_long || ends_input || ends_log)
        || first.is_timed
            && (ends_input || is_long && run.iter().any(|mark| mark.hash != first.hash))
}

/// The first and the last second of the marks that have one.
pub(crate) fn times(marks: &[EventMark]) -> Option<(i64, i64)> {
    let seconds = || marks.iter().filter_map(|mark| mark.start).map(UnixMicros::seconds);
    seconds().min().zip(seconds().max())
}

/// How many of the marks are stored, in order, from this place on.
fn run(logs: &mut impl Logs, from: LedgerPosition, marks: &[EventMark]) -> Result<usize, Error> {
    let mut known = 0;
    while known < marks.len() {
        let stored =
            logs.hashes_from(LedgerPosition { position: from.position + known as u64, ..from })?;
        let same = stored
            .iter()
            .zip(&marks[known..])
            .take_while(|&(&hash, mark)| hash == mark.hash)
            .count();
        known += same;
        if same == 0 || same < stored.len() {
            break;
        }
    }
    Ok(known)
}
