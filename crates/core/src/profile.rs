//! Everything that is counted for one row of a digest.

use crate::names::Tally;
use crate::{Client, KeptEvent, Latencies, NameId, NameTable, Stats, Timeline};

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

impl Profile {
    #[inline]
    pub(crate) fn count_client(&mut self, client: PerDimension<Option<NameId>>, count: u64) {
        let tallies = &mut self.clients;
        for (tally, id) in [
            (&mut tallies.database, client.database),
            (&mut tallies.user, client.user),
            (&mut tallies.host, client.host),
        ] {
            if let Some(id) = id {
                tally.add(id, count);
            }
        }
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
    #[inline]
    pub(crate) fn ids(&mut self, client: Client<'_>) -> PerDimension<Option<NameId>> {
        PerDimension {
            database: client.database.map(|name| self.database.id(name)),
            user: client.user.map(|name| self.user.id(name)),
            host: client.host.map(|name| self.host.id(name)),
        }
    }
}
