//! One execution of a statement, as readers hand it on.

use crate::{ClassId, Metric, Shard, Stats, UnixMicros};

/// One execution. It borrows the read buffer, so it is gone after the next refill.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    pub class: ClassId,
    pub fingerprint: &'a [u8],
    /// As logged, passwords included. Only [`crate::KeptEvent`] may keep it.
    pub sql: &'a [u8],
    /// The log holds only the start of the statement.
    pub truncated: bool,
    pub start: Option<UnixMicros>,
    pub client: Client<'a>,
    /// What the log gives, each metric at most once. Unknown is not zero.
    pub metrics: &'a [(Metric, u64)],
    pub origin: Origin<'a>,
}

/// Where an event stands in its input.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin<'a> {
    /// After any unpacking.
    pub offset_bytes: u64,
    /// The lines before the statement, in a slow log.
    pub header: &'a [u8],
}

/// Who sent a statement, and to which database.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Client<'a> {
    pub database: Option<&'a [u8]>,
    pub user: Option<&'a [u8]>,
    pub host: Option<&'a [u8]>,
    /// Tells the connections that are open at one time apart.
    pub connection: Option<u64>,
}

impl Event<'_> {
    #[inline]
    pub fn metric(&self, wanted: Metric) -> Option<u64> {
        self.metrics.iter().find(|(metric, _)| *metric == wanted).map(|&(_, value)| value)
    }
}

/// Takes events in the order of the log.
pub trait Sink {
    fn event(&mut self, event: &Event<'_>);

    /// An event that stands for `weight` like it, of which the server logged only this one.
    fn scaled(&mut self, event: &Event<'_>, weight: u32) {
        (0..weight).for_each(|_| self.event(event));
    }

    /// False once the sink has failed, so that the rest of the input is not read for nothing.
    fn wants_more(&self) -> bool {
        true
    }

    /// The work on the events so far that needs no order, for this thread to do after its turn.
    fn shard(&mut self, _thread: usize) -> Option<Shard> {
        None
    }
}

/// Also takes events that a server has summed.
pub trait TotalsSink: Sink {
    /// `sample` is one of the events. It gives the class and the client of all, and is not counted again.
    fn totals(&mut self, sample: &Event<'_>, stats: &Stats);
}

impl<S: Sink + ?Sized> Sink for &mut S {
    #[inline]
    fn event(&mut self, event: &Event<'_>) {
        (**self).event(event);
    }

    fn scaled(&mut self, event: &Event<'_>, weight: u32) {
        (**self).scaled(event, weight);
    }

    fn wants_more(&self) -> bool {
        (**self).wants_more()
    }

    fn shard(&mut self, thread: usize) -> Option<Shard> {
        (**self).shard(thread)
    }
}

impl<S: TotalsSink + ?Sized> TotalsSink for &mut S {
    fn totals(&mut self, sample: &Event<'_>, stats: &Stats) {
        (**self).totals(sample, stats);
    }
}
