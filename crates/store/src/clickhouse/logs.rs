//! The hashes of a source's stored events.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashSet;

use super::claim::Claim;
use super::database::{UNDATED_DAY, day};
use super::sql::any;
use super::stamped::StampedRows;
use super::wire::Put;
use crate::Error;
use crate::ingest::{EventMark, LedgerPosition, Logs, PART_EVENTS, times};

/// An input that repeats a log needs one part after another.
const PARTS_PER_READ: usize = 200;

/// What a writer knows of the logs. It is true for as long as the writer's claim holds.
#[derive(Default)]
pub(super) struct KnownParts {
    /// By where each starts.
    parts: BTreeMap<LedgerPosition, Vec<u32>>,
    /// Places at which nothing is stored.
    ends: HashSet<LedgerPosition>,
    rows: StampedRows,
}

pub(super) struct ServerLogs<'a> {
    pub(super) claim: &'a Claim,
    pub(super) known: &'a mut KnownParts,
    /// The greatest id of a log, in the head to come.
    pub(super) last_log: &'a mut i64,
}

impl KnownParts {
    pub(super) fn add(
        &mut self,
        claim: &Claim,
        start: LedgerPosition,
        seconds: Option<(i64, i64)>,
        hashes: &[u32],
    ) {
        let day = seconds.map_or(UNDATED_DAY, |(_, last)| day(last));
        let events = (hashes.len() as u64, hashes);
        (
            claim.source,
            claim.stamp(),
            day,
            start.log,
            start.position,
            seconds.unwrap_or_default(),
            events,
        )
            .put(self.rows.add(claim, day, day.into()));
    }

    /// Keeps only the last part of each log, where the next batch will go on.
    pub(super) fn flush(&mut self, claim: &Claim) -> Result<(), Error> {
        let Self { parts, ends, rows } = self;
        parts.retain(|start, hashes| ends.contains(&after(*start, hashes.len())));
        rows.flush(claim, "log_parts", "day")
    }

    fn find(&self, place: LedgerPosition) -> Option<&[u32]> {
        let (start, hashes) =
            self.parts.range(..=place).next_back().filter(|(start, _)| start.log == place.log)?;
        hashes.get((place.position - start.position) as usize..).filter(|rest| !rest.is_empty())
    }
}

impl Logs for ServerLogs<'_> {
    fn parts_near(
        &mut self,
        seconds: Option<(i64, i64)>,
        or_undated: bool,
    ) -> Result<Vec<(i64, Range<u64>)>, Error> {
        let dated = seconds.map(|(first, last)| {
            format!("day >= {} AND day < {UNDATED_DAY} AND last_seconds >= {first} AND first_seconds <= {last}", day(first))
        });
        let (database, times) = (
            &self.claim.database,
            any(dated.into_iter().chain(or_undated.then(|| format!("day = {UNDATED_DAY}")))),
        );
        let parts = database.select::<(i64, u64, u64)>(&format!(
            "SELECT log_id, first_event, events FROM {database}.log_parts WHERE {} AND {times} ORDER BY log_id, first_event",
            self.claim.rows()
        ))?;
        Ok(parts.into_iter().map(|(log, first, events)| (log, first..first + events)).collect())
    }

    fn hashes_from(&mut self, place: LedgerPosition) -> Result<&[u32], Error> {
        if self.known.find(place).is_none() && !self.known.ends.contains(&place) {
            let (database, LedgerPosition { log, position }) = (&self.claim.database, place);
            let firsts = position.saturating_sub(PART_EVENTS)
                ..position + PART_EVENTS * PARTS_PER_READ as u64;
            let parts = database.select::<(u64, Vec<u32>)>(&format!(
                "SELECT first_event, hashes FROM {database}.log_parts
                 WHERE {} AND log_id = {log} AND first_event >= {} AND first_event < {}",
                self.claim.rows(),
                firsts.start,
                firsts.end
            ))?;
            self.known.parts.extend(
                parts
                    .into_iter()
                    .map(|(position, hashes)| (LedgerPosition { log, position }, hashes)),
            );
            self.known.ends.extend(self.known.find(place).is_none().then_some(place));
        }
        Ok(self.known.find(place).unwrap_or_default())
    }

    fn append(
        &mut self,
        cursor: Option<LedgerPosition>,
        marks: &[EventMark],
    ) -> Result<LedgerPosition, Error> {
        let start = match cursor {
            Some(end @ LedgerPosition { log, position: position @ 1.. })
                if self.hashes_from(LedgerPosition { log, position: position - 1 })?.len() == 1
                    && self.hashes_from(end)?.is_empty() =>
            {
                end
            }
            _ => {
                *self.last_log += 1;
                LedgerPosition { log: *self.last_log, position: 0 }
            }
        };
        let mut next = start;
        for part in marks.chunks(PART_EVENTS as usize) {
            let hashes: Vec<_> = part.iter().map(|mark| mark.hash).collect();
            self.known.add(self.claim, next, times(part), &hashes);
            self.known.parts.insert(next, hashes);
            next = after(next, part.len());
        }
        self.known.ends.retain(|end| end.log != start.log);
        self.known.ends.insert(next);
        Ok(start)
    }
}

fn after(start: LedgerPosition, events: usize) -> LedgerPosition {
    LedgerPosition { position: start.position + events as u64, ..start }
}
