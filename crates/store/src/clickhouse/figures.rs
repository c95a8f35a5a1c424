//! Writes rows of `figures` under a stamp, and keeps count of them in the head that will commit them.

use slowlens_core::{Stats, Timeline};

use super::claim::Claim;
use super::database::{UNDATED_DAY, day};
use super::head::{Backlog, SourceHead};
use super::metrics::MetricWriter;
use super::stamped::StampedRows;
use super::texts::{ClientIds, TextWriter};
use super::wire::{Put, put_array};
use crate::{Error, HOUR};

/// The spans of rows, beside hours and days.
pub(super) const UNDATED: i64 = 0;
pub(super) const SECOND: i64 = 1;
/// The class of the rollups that hold all classes together, by host.
pub(super) const ALL_CLASSES: u64 = 0;
const MAX_WAITING_BYTES: usize = 32 << 20;

/// A row of one second has these in its plain columns, and leaves the arrays empty.
pub(super) const STEPS: [&str; 3] = [
    "if(span = 1, [start_seconds], steps)",
    "if(span = 1, [events], step_events)",
    "if(span = 1, [query_nanos], step_nanos)",
];
pub(super) const NAME_COUNTS: &str = "sumMap(if(span <= 1, [database_id, user_id, host_id], names), \
                                      if(span <= 1, [events, events, events], name_events))";

#[derive(Default)]
pub(super) struct FigureWriter {
    pub(super) texts: TextWriter,
    metrics: MetricWriter,
    rows: StampedRows,
}

/// The events of one class and client.
pub(super) struct FigureRow<'a> {
    /// With the id that it has when folded.
    pub(super) class: [u64; 2],
    pub(super) client: &'a ClientIds,
    pub(super) stats: &'a Stats,
}

impl FigureWriter {
    pub(super) fn add_second(
        &mut self,
        claim: &Claim,
        head: &mut SourceHead,
        start: Option<i64>,
        row: FigureRow<'_>,
    ) -> Result<(), Error> {
        head.events = head.events.saturating_add(row.stats.count);
        let bytes = match start {
            Some(start) => {
                Backlog::add(
                    &mut head.fresh,
                    Backlog { from_stamp: claim.stamp(), rows: 1, seconds: start..start + 1 },
                );
                head.include((start, start));
                // A late row must not lie in a partition that `prune` drops, until it is rolled up.
                let day = day(start.max(claim.horizon.minutes_from_seconds));
                self.put(claim, (SECOND, day, start), (0, 0), row)
            }
            None => {
                head.undated = head.undated.saturating_add(row.stats.count);
                self.put(claim, (UNDATED, UNDATED_DAY, 0), (0, 0), row)
            }
        };
        // The five arrays of steps and names.
        bytes.extend([0; 5]);
        self.flush_if_full(claim)
    }

    /// `names` has the events of each database, user and host. The caller adds the hour to the backlogs.
    pub(super) fn add_hour(
        &mut self,
        claim: &Claim,
        start: i64,
        row: FigureRow<'_>,
        timeline: &Timeline,
        names: &[(u64, u64)],
    ) -> Result<(), Error> {
        let offsets = row.stats.seen.map(|(first, last)| {
            ((first.seconds() - start) as u32, (last.seconds() - start) as u32)
        });
        let (bytes, points) = (
            self.put(claim, (HOUR, day(start), start), offsets.unwrap_or_default(), row),
            timeline.points(),
        );
        put_array(points.iter().map(|point| point.start_seconds), bytes);
        put_array(points.iter().map(|point| point.count), bytes);
        put_array(points.iter().map(|point| point.query_nanos), bytes);
        put_array(names.iter().map(|&(id, _)| id), bytes);
        put_array(names.iter().map(|&(_, events)| events), bytes);
        self.flush_if_full(claim)
    }

    fn put(
        &mut self,
        claim: &Claim,
        (span, day, start): (i64, i32, i64),
        offsets: (u32, u32),
        row: FigureRow<'_>,
    ) -> &mut Vec<u8> {
        let FigureRow { class: [class, folded], client, stats } = row;
        let (layout, summaries) = self.metrics.arrange(stats, &mut self.texts);
        let query_nanos = u64::try_from(stats.query_nanos().unwrap_or(0)).unwrap_or(u64::MAX);
        let bytes = self.rows.add(claim, day, start);
        (claim.source, claim.stamp(), span as u32, day, start, class, folded).put(bytes);
        (client, layout, stats.count, query_nanos, offsets).put(bytes);
        self.metrics.put(&summaries, bytes);
        bytes
    }

    fn flush_if_full(&mut self, claim: &Claim) -> Result<(), Error> {
        if self.rows.bytes() >= MAX_WAITING_BYTES { self.flush(claim) } else { Ok(()) }
    }

    pub(super) fn flush(&mut self, claim: &Claim) -> Result<(), Error> {
        self.texts.flush(&claim.database)?;
        self.rows.flush(claim, "figures", "start_seconds")
    }
}

impl Put for ClientIds {
    fn put(&self, bytes: &mut Vec<u8>) {
        let [database, user, host] = self.names;
        (database, user, host, &self.tag_names[..], &self.tag_values[..]).put(bytes);
    }
}
