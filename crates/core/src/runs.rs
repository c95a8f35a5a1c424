//! Finds runs of one-row statements on a connection, the mark of a loop in the application (N+1).
//!
//! Each event from the [`MIN_RUN`]th of a run on gets its position as a metric. So runs add up,
//! filter and store like any other figure.

use foldhash::HashMap;
use slowlens_fingerprint::{batched, outer_tokens};

use crate::{ClassId, Event, Metric, Shard, Sink, Sketch, Stats, TotalsSink};

pub const MIN_RUN: u64 = 5;
/// A loop sends its next statement at once. A longer pause is a poll, or another request.
const MAX_PAUSE_MICROS: i64 = 1_000_000;
/// The lookup of a row's few children is the same mistake as the lookup of one row.
const MAX_ROWS_SENT: u64 = 20;
/// Connections that share a slot only break each other's runs.
const SLOTS: usize = 4096;
const MAX_KNOWN_CLASSES: usize = 10_000;

/// Passes events on to another sink.
pub struct Runs<S> {
    pub sink: S,
    slots: Box<[OpenRun]>,
    can_batch: HashMap<ClassId, bool>,
    metrics: Vec<(Metric, u64)>,
}

#[derive(Clone, Copy)]
struct OpenRun {
    connection: u64,
    class: ClassId,
    length: u64,
    end_micros: i64,
}

/// The runs of one class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunLengths {
    pub runs: u64,
    pub events: u64,
    pub longest: u64,
}

impl<S> Runs<S> {
    pub fn new(sink: S) -> Self {
        let empty = OpenRun { connection: 0, class: ClassId(0), length: 0, end_micros: 0 };
        Self {
            sink,
            slots: [empty; SLOTS].into(),
            can_batch: HashMap::default(),
            metrics: Vec::new(),
        }
    }

    /// The event's position in its run, if that is long enough to count.
    #[inline]
    fn position(&mut self, event: &Event<'_>) -> Option<u64> {
        let connection = event.client.connection?;
        // Drivers prepare and close a statement around each execution.
        if event.fingerprint.starts_with(b"administrator command") {
            return None;
        }
        let slot = &mut self.slots[connection as usize % SLOTS];
        let start = event.start.map_or(0, |start| start.0);
        let goes_on = (slot.connection, slot.class) == (connection, event.class)
            && start.saturating_sub(slot.end_micros) <= MAX_PAUSE_MICROS
            && event.metric(Metric::ROWS_SENT).is_none_or(|rows| rows <= MAX_ROWS_SENT);
        let micros = event.metric(Metric::QUERY_TIME).unwrap_or(0) / 1000;
        let length = if goes_on { slot.length + 1 } else { 1 };
        let end_micros = start.saturating_add_unsigned(micros);
        *slot = OpenRun { connection, class: event.class, length, end_micros };
        if length < MIN_RUN {
            return None;
        }
        if self.can_batch.len() >= MAX_KNOWN_CLASSES {
            self.can_batch.clear();
        }
        let can_batch = *(self.can_batch.entry(event.class))
            .or_insert_with(|| batched(&String::from_utf8_lossy(event.fingerprint)).is_some());
        if !can_batch || !event.fingerprint.starts_with(b"select") && has_more_rows(event.sql) {
            slot.length = 0;
            return None;
        }
        Some(length)
    }
}

/// The fingerprint is the same for any number of rows, and MySQL does not log that number.
fn has_more_rows(sql: &[u8]) -> bool {
    let mut follows_row = false;
    (outer_tokens(sql).take_while(|token| !token.is("duplicate")))
        .any(|token| std::mem::replace(&mut follows_row, token.is(")")) && token.is(","))
}

impl<S: Sink> Sink for Runs<S> {
    #[inline]
    fn event(&mut self, event: &Event<'_>) {
        let Some(position) = self.position(event) else { return self.sink.event(event) };
        event.metrics.clone_into(&mut self.metrics);
        self.metrics.push((Metric::RUN_POSITION, position));
        self.sink.event(&Event { metrics: &self.metrics, ..*event });
    }

    /// With events missing between them, nothing shows a run.
    fn scaled(&mut self, event: &Event<'_>, weight: u32) {
        self.sink.scaled(event, weight);
    }

    fn wants_more(&self) -> bool {
        self.sink.wants_more()
    }

    fn shard(&mut self, thread: usize) -> Option<Shard> {
        self.sink.shard(thread)
    }
}

impl<S: TotalsSink> TotalsSink for Runs<S> {
    fn totals(&mut self, sample: &Event<'_>, stats: &Stats) {
        self.sink.totals(sample, stats);
    }
}

impl RunLengths {
    pub(crate) fn of(stats: &Stats) -> Option<Self> {
        let positions = stats.get(Metric::RUN_POSITION)?;
        let first = Sketch::bucket_of(MIN_RUN);
        // A window of time may open in the middle of the only run.
        let runs =
            positions.buckets().find(|&(bucket, _)| bucket == first).map_or(1, |(_, runs)| runs);
        let events = positions.count.saturating_add(runs.saturating_mul(MIN_RUN - 1));
        Some(Self { runs, events: events.min(stats.count), longest: positions.max()? })
    }
}
