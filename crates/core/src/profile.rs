//! Everything that is counted for one row of a digest.

use crate::names::Tally;
use crate::{
    Client, KeptEvent, Latencies, Metric, NameId, NameTable, Point, Stats, Summary, Timeline,
    UnixMicros,
};

#[derive(Clone, Default)]
pub(crate) struct Profile {
    pub(crate) stats: Stats,
    pub(crate) timeline: Timeline,
    pub(crate) clients: PerDimension<Tally>,
    pub(crate) slowest: KeptEvent,
    pub(crate) latencies: Latencies,
    /// Some of its events may have been folded away at the cap on classes.
    pub(crate) partial: bool,
}

/// One thing each for databases, users and hosts.
#[derive(Clone, Copy, Default)]
pub(crate) struct PerDimension<T> {
    pub(crate) database: T,
    pub(crate) user: T,
    pub(crate) host: T,
}

/// What a profile counts of an event, beside its metrics.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub(crate) names: PerDimension<Option<NameId>>,
    pub(crate) start: Option<UnixMicros>,
    /// How many events it stands for.
    pub(crate) weight: u32,
}

impl Profile {
    #[inline(always)]
    pub(crate) fn add(&mut self, call: Call, metrics: &[(Metric, u64)], step_seconds: i64) {
        let Call { names, start, weight } = call;
        self.count_client(names, weight.into());
        self.stats.add_scaled(start, metrics, weight);
        if let Some(start) = start {
            self.timeline.add(Point::of(start, metrics).scaled(weight.into()), step_seconds);
        }
    }

    pub(crate) fn add_latency(&mut self, call: Call, metrics: &[(Metric, u64)], step_seconds: i64) {
        let time = metrics.iter().find(|(metric, _)| *metric == Metric::QUERY_TIME);
        if let Some((start, &(_, nanos))) = call.start.zip(time) {
            self.latencies.add(start, &Summary::repeated(nanos, call.weight.into()), step_seconds);
        }
    }

    #[inline(always)]
    pub(crate) fn count_client(&mut self, client: PerDimension<Option<NameId>>, count: u64) {
        self.clients.database.add(client.database, count);
        self.clients.user.add(client.user, count);
        self.clients.host.add(client.host, count);
    }

    /// Forgets everything, and keeps the memory that every class needs.
    pub(crate) fn clear(&mut self) {
        self.stats.clear();
        self.slowest.clear();
        (self.timeline, self.clients, self.latencies, self.partial) = Default::default();
    }

    /// Merges all but the sample and the latencies, which most merged rows do not show.
    pub(crate) fn merge_figures(&mut self, other: &Self, step_seconds: i64) {
        self.stats.merge(&other.stats);
        self.timeline.merge(&other.timeline, step_seconds);
        self.clients.database.merge(&other.clients.database);
        self.clients.user.merge(&other.clients.user);
        self.clients.host.merge(&other.clients.host);
    }
}

impl PerDimension<NameTable> {
    #[inline(always)]
    pub(crate) fn ids(&mut self, client: Client<'_>) -> PerDimension<Option<NameId>> {
        PerDimension {
            database: client.database.map(|name| self.database.id(name)),
            user: client.user.map(|name| self.user.id(name)),
            host: client.host.map(|name| self.host.id(name)),
        }
    }
}
