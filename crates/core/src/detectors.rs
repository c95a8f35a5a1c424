//! All that looks for patterns in events, in front of another sink.

use crate::{Event, Queues, Runs, Shard, Sink, Stats, TotalsSink};

/// It is not generic, so that its code is compiled here, where a release is optimised fully.
pub struct Detectors<'a>(Runs<Queues<&'a mut (dyn TotalsSink + Send)>>);

impl<'a> Detectors<'a> {
    pub fn new(sink: &'a mut (dyn TotalsSink + Send)) -> Self {
        Self(Runs::new(Queues::new(sink)))
    }

    /// Must follow the last event.
    pub fn flush(&mut self) {
        self.0.sink.flush();
    }
}

impl Sink for Detectors<'_> {
    fn event(&mut self, event: &Event<'_>) {
        self.0.event(event);
    }

    fn scaled(&mut self, event: &Event<'_>, weight: u32) {
        self.0.scaled(event, weight);
    }

    fn wants_more(&self) -> bool {
        self.0.wants_more()
    }

    fn shard(&mut self, thread: usize) -> Option<Shard> {
        self.0.shard(thread)
    }
}

impl TotalsSink for Detectors<'_> {
    fn totals(&mut self, sample: &Event<'_>, stats: &Stats) {
        self.0.totals(sample, stats);
    }
}
