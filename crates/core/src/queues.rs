//! Finds statements that queued on a table, which a log's `Lock_time` often leaves out.
//!
//! The sign is that they took far longer than their rows explain, and ended together. Each such event
//! gets its wait and the time of its release as metrics, so queues add up, filter and store like any
//! other figure. The first to end can be told only by those that follow it, so events are held back
//! for a moment after a suspect. Their order never changes.

mod burst;
mod held;
mod queued;
mod suspect;

use std::collections::VecDeque;

use self::burst::{Bursts, Membership};
use self::held::HeldEvent;
pub use self::queued::{Queued, TableLocker};
use self::suspect::{Statements, Suspect};
use crate::{Event, Metric, Shard, Sink, Stats, TotalsSink};

/// Those that a release frees are logged side by side, so a lone suspect soon shows to be one.
const MAX_HELD_FOR_SUSPECT: usize = 256;
const MAX_HELD: usize = 4096;
const MAX_HELD_BYTES: usize = 16 << 20;

/// Passes events on to another sink. [`Self::flush`] must follow the last.
pub struct Queues<S> {
    sink: S,
    statements: Statements,
    bursts: Bursts,
    held: VecDeque<(HeldEvent, Option<Membership>)>,
    held_bytes: usize,
    /// Their buffers are used again.
    spare: Vec<HeldEvent>,
}

impl<S: Sink> Queues<S> {
    pub fn new(sink: S) -> Self {
        let (statements, bursts, held, held_bytes, spare) = Default::default();
        Self { sink, statements, bursts, held, held_bytes, spare }
    }

    /// How many events the sink has not had yet.
    pub fn held(&self) -> u64 {
        self.held.len() as u64
    }

    pub fn sink(&self) -> &S {
        &self.sink
    }

    /// Judges the events that are held by what is known now, and passes them on.
    pub fn flush(&mut self) -> &mut S {
        while !self.held.is_empty() {
            self.pass_first();
        }
        &mut self.sink
    }

    pub fn into_sink(mut self) -> S {
        self.flush();
        self.sink
    }

    #[inline(never)]
    fn take(&mut self, event: &Event<'_>, weight: u32) {
        if let Some(now) = suspect::end_micros(event) {
            while self.is_first_due(Some(now)) {
                self.pass_first();
            }
        }
        // With events missing around it, nothing shows what ended with one that is scaled.
        let suspect = if weight == 1 { Suspect::of(event, &mut self.statements) } else { None };
        let membership = suspect.map(|suspect| self.bursts.add(suspect));
        if membership.is_none() && self.held.is_empty() {
            return pass(&mut self.sink, event, weight);
        }
        let mut copy = self.spare.pop().unwrap_or_default();
        copy.keep(event, weight);
        self.held_bytes += copy.bytes();
        self.held.push_back((copy, membership));
        while self.is_first_due(None) {
            self.pass_first();
        }
    }

    fn is_first_due(&self, now_micros: Option<i64>) -> bool {
        let Some((_, membership)) = self.held.front() else { return false };
        let Some(doubt) = membership.as_ref().and_then(|member| self.bursts.doubt(member)) else {
            return true;
        };
        let most = if doubt.is_likely { MAX_HELD } else { MAX_HELD_FOR_SUSPECT };
        now_micros.is_some_and(|now| now > doubt.until_micros)
            || self.held.len() > most
            || self.held_bytes > MAX_HELD_BYTES
    }

    fn pass_first(&mut self) {
        let Some((mut held, membership)) = self.held.pop_front() else { return };
        self.held_bytes -= held.bytes();
        if let Some(release) = membership.and_then(|member| self.bursts.release(&member)) {
            held.add_metric(Metric::RELEASED_AT, release.seconds);
            held.add_metric(Metric::QUEUE_TABLES, release.tables);
            if let Some(nanos) = release.waited_nanos {
                held.add_metric(Metric::QUEUED_TIME, nanos);
            }
        }
        pass(&mut self.sink, &held.event(), held.weight);
        if held.is_small() {
            self.spare.push(held);
        }
    }
}

fn pass(sink: &mut impl Sink, event: &Event<'_>, weight: u32) {
    if weight == 1 { sink.event(event) } else { sink.scaled(event, weight) }
}

impl<S: Sink> Sink for Queues<S> {
    #[inline]
    fn event(&mut self, event: &Event<'_>) {
        if self.held.is_empty() && !Suspect::is_slow(event) {
            return self.sink.event(event);
        }
        self.take(event, 1);
    }

    fn scaled(&mut self, event: &Event<'_>, weight: u32) {
        self.take(event, weight);
    }

    fn wants_more(&self) -> bool {
        self.sink.wants_more()
    }

    fn shard(&mut self, thread: usize) -> Option<Shard> {
        self.sink.shard(thread)
    }
}

impl<S: TotalsSink> TotalsSink for Queues<S> {
    fn totals(&mut self, sample: &Event<'_>, stats: &Stats) {
        self.flush().totals(sample, stats);
    }
}
