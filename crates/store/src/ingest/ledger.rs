//! Tells the new events of an input from those that are stored.
//!
//! The store keeps a short hash of every event, in the order of its log. An input is laid along
//! those sequences: it may repeat a log, go on from one, start in the middle of one, or join several.
//! Order matters, because a busy server writes the very same entry twice.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use rusqlite::{Connection, OptionalExtension, params};
use slowlens_core::{Event, Metric, UnixMicros};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::Error;

/// The hashes of a part fit one page of the file.
const PART_EVENTS: u64 = 1000;
const MAX_LINE_BYTES: usize = 4096;
/// So many hashes in a row are not equal by chance.
const SURE_RUN: usize = 4;
/// A run is not followed further than this to decide where an input belongs.
const MAX_TRIED_RUN: usize = 20_000;
const MAX_PLACES_PER_HASH: usize = 16;

/// What is kept of an event to know it again.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub(super) hash: u32,
    pub(super) start: Option<UnixMicros>,
    is_timed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub(super) log: i64,
    pub(super) position: u64,
}

#[derive(Default)]
pub(super) struct Ledger {
    /// Where the input's next event stands, if it goes on as a stored log does.
    cursor: Option<Place>,
    /// The stored events that the input has matched or added. Meeting one again is a repeat within
    /// the input, and counts.
    covered: HashMap<i64, Vec<Range<u64>>>,
}

/// Reads and writes the stored hashes of one source.
struct Logs<'a> {
    connection: &'a Connection,
    source: i64,
    /// The log and the number of the part that was read last, and its hashes.
    part: Option<((i64, u64), Vec<u32>)>,
}

impl Mark {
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
    pub(super) fn resume(&mut self, place: Place) {
        self.advance(Place { position: 0, ..place }, place.position);
    }

    pub(super) fn cursor(&self) -> Option<Place> {
        self.cursor
    }

    /// Says of each mark whether it is new, and stores those that are.
    pub(super) fn sort_out(
        &mut self,
        connection: &Connection,
        source: i64,
        marks: &[Mark],
        is_last: bool,
    ) -> Result<Vec<bool>, Error> {
        let mut logs = Logs { connection, source, part: None };
        let (mut is_new, mut places) = (Vec::with_capacity(marks.len()), None);
        loop {
            if let Some(cursor) = self.cursor {
                let known = logs.run(cursor, &marks[is_new.len()..])?;
                self.advance(cursor, known as u64);
                is_new.resize(is_new.len() + known, false);
            }
            let rest = &marks[is_new.len()..];
            if rest.is_empty() {
                return Ok(is_new);
            }
            let places = match &mut places {
                Some(places) => places,
                None => places.insert(self.places_of(&logs, rest)?),
            };
            let next = self.next_known(&mut logs, places, rest, is_last)?;
            let new = &rest[..next.map_or(rest.len(), |(at, _)| at)];
            if !new.is_empty() {
                let start = logs.append(self.cursor, new)?;
                self.advance(start, new.len() as u64);
                is_new.resize(is_new.len() + new.len(), true);
            }
            self.cursor = next.map(|(_, place)| place).or(self.cursor);
        }
    }

    fn advance(&mut self, from: Place, events: u64) {
        let end = from.position + events;
        let ranges = self.covered.entry(from.log).or_default();
        match ranges.last_mut() {
            Some(last) if last.end == from.position => last.end = end,
            _ => ranges.push(from.position..end),
        }
        self.cursor = Some(Place { position: end, ..from });
    }

    fn covers(&self, log: i64, positions: Range<u64>) -> bool {
        let mut ranges = self.covered.get(&log).into_iter().flatten();
        ranges.any(|range| range.start <= positions.start && positions.end <= range.end)
    }

    /// Where the hashes of these marks stand, in the logs of the same time.
    fn places_of(
        &self,
        logs: &Logs<'_>,
        marks: &[Mark],
    ) -> Result<HashMap<u32, Vec<Place>>, Error> {
        let (first, last) = times(marks);
        let has_undated = marks.iter().any(|mark| mark.start.is_none());
        let mut select = logs.connection.prepare_cached(
            "SELECT log, number, events FROM (
                 SELECT log, number FROM log_parts WHERE source = ?1 AND last_seconds >= ?2 AND first_seconds <= ?3
                 UNION ALL SELECT log, number FROM log_parts WHERE ?4 AND source = ?1 AND last_seconds IS NULL
             ) JOIN logs ON id = log ORDER BY log, number",
        )?;
        let (mut places, mut wanted) = (HashMap::<u32, Vec<Place>>::default(), None);
        for row in select
            .query_map(params![logs.source, first, last, has_undated], |row| row.try_into())?
        {
            let (log, number, events): (i64, u32, i64) = row?;
            let start = u64::from(number) * PART_EVENTS;
            if self.covers(log, start..events.unsigned_abs().min(start + PART_EVENTS)) {
                continue;
            }
            let wanted = wanted
                .get_or_insert_with(|| marks.iter().map(|mark| mark.hash).collect::<HashSet<_>>());
            for (position, hash) in (start..).zip(logs.hashes(log, number.into())?) {
                if wanted.contains(&hash) && !self.covers(log, position..position + 1) {
                    let places = places.entry(hash).or_default();
                    places.extend(
                        (places.len() < MAX_PLACES_PER_HASH).then_some(Place { log, position }),
                    );
                }
            }
        }
        Ok(places)
    }

    /// The first mark from which the input goes on as a stored log does.
    fn next_known(
        &self,
        logs: &mut Logs<'_>,
        places: &HashMap<u32, Vec<Place>>,
        marks: &[Mark],
        is_last: bool,
    ) -> Result<Option<(usize, Place)>, Error> {
        let (mut at, mut best) = (0, None);
        while at < marks.len() && !places.is_empty() {
            let (rest, mut longest) = (&marks[at..marks.len().min(at + MAX_TRIED_RUN)], 0);
            for &place in places.get(&rest[0].hash).into_iter().flatten() {
                if self.covers(place.log, place.position..place.position + 1) {
                    continue;
                }
                let run = &rest[..logs.run(place, rest)?];
                let ends_input = is_last && at + run.len() == marks.len();
                let ends_log = logs
                    .hash_at(Place { position: place.position + run.len() as u64, ..place })?
                    .is_none();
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
fn is_proof(run: &[Mark], ends_input: bool, ends_log: bool) -> bool {
    let Some(first) = run.first() else { return false };
    let is_long = run.len() >= SURE_RUN;
    let has_own_time = first.start.is_some_and(|start| start.0 % 1_000_000 != 0)
        || run.iter().any(|mark| mark.start != first.start);
    has_own_time && (is_long || ends_input || ends_log)
        || first.is_timed
            && (ends_input || is_long && run.iter().any(|mark| mark.hash != first.hash))
}

fn times(marks: &[Mark]) -> (Option<i64>, Option<i64>) {
    let seconds = || marks.iter().filter_map(|mark| mark.start).map(UnixMicros::seconds);
    (seconds().min(), seconds().max())
}

impl Logs<'_> {
    /// How many of the marks are stored, in order, from this place on.
    fn run(&mut self, from: Place, marks: &[Mark]) -> Result<usize, Error> {
        for (at, mark) in marks.iter().enumerate() {
            if self.hash_at(Place { position: from.position + at as u64, ..from })?
                != Some(mark.hash)
            {
                return Ok(at);
            }
        }
        Ok(marks.len())
    }

    fn hash_at(&mut self, place: Place) -> Result<Option<u32>, Error> {
        let key = (place.log, place.position / PART_EVENTS);
        let (_, hashes) = match self.part.take() {
            Some(part) if part.0 == key => self.part.insert(part),
            _ => self.part.insert((key, self.hashes(key.0, key.1)?)),
        };
        Ok(hashes.get((place.position % PART_EVENTS) as usize).copied())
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

    /// Adds marks at the cursor if that is the end of its log, or else as a new log. Returns where they start.
    fn append(&mut self, cursor: Option<Place>, mut marks: &[Mark]) -> Result<Place, Error> {
        let (connection, events) = (self.connection, marks.len() as i64);
        let mut grow = connection
            .prepare_cached("UPDATE logs SET events = events + ? WHERE (id, events) = (?, ?)")?;
        let start = match cursor {
            Some(end @ Place { log, position })
                if self.hash_at(Place { log, position: position.saturating_sub(1) })?.is_some()
                    && grow.execute([events, log, position.cast_signed()])? == 1 =>
            {
                end
            }
            _ => Place {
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
            let (first, last) = times(part);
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
