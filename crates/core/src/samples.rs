//! Several samples of one class: typical ones, and those of each database.
//!
//! Each event draws a lot, and the lowest lot in each of a few lanes is kept. So every event is as
//! likely to be kept as any other, and the winners of hours or servers merge into those of the whole.

use std::cmp::Reverse;

use crate::{ClassId, Rank, Sample};

/// A class has up to this many typical samples, and so has each of its databases.
pub const TYPICAL_SAMPLES: usize = 4;
/// A server can have a database for each customer. The lowest hashes of their names choose among
/// them, which does not depend on the order of events either.
const MAX_DATABASES: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Samples {
    /// Of all databases together. Each stands for as many events as any other.
    pub typical: Vec<Sample>,
    /// Some of the databases, or all if they are few, from the one with the slowest event on. Empty if there is only one.
    pub by_database: Vec<DatabaseSamples>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DatabaseSamples {
    /// It names the database.
    pub slowest: Sample,
    pub typical: Vec<Sample>,
}

/// Chooses the [`Samples`] of one class. `T` is an event, or the place where a store has it.
pub struct Sampler<T> {
    all: Winners<T>,
    /// In order of hash.
    databases: Vec<(ClassId, Winners<T>)>,
}

/// One for each lane, and then the slowest.
type Winners<T> = [Option<(Rank, T)>; TYPICAL_SAMPLES + 1];

impl<T> Default for Sampler<T> {
    fn default() -> Self {
        Self { all: Default::default(), databases: Vec::new() }
    }
}

impl<T> Sampler<T> {
    /// Offers an event with each of its ranks. `keep` is called for each place that it wins.
    #[inline]
    pub fn offer<const N: usize>(
        &mut self,
        database: &[u8],
        ranks: [Rank; N],
        mut keep: impl FnMut() -> T,
    ) {
        let mut wins = |winners: &mut Winners<T>, rank: Rank| {
            let winner = &mut winners[rank.lane().unwrap_or(TYPICAL_SAMPLES)];
            let wins = winner.as_ref().is_none_or(|(held, _)| rank.beats(held));
            if wins {
                *winner = Some((rank, keep()));
            }
            wins
        };
        let place = self.place_of(ClassId::of(database));
        for rank in ranks {
            // What loses in its own database loses among all.
            if place.is_none_or(|at| wins(&mut self.databases[at].1, rank)) && rank.is_drawn {
                wins(&mut self.all, rank);
            }
        }
    }

    /// `None` for a database that has no samples of its own.
    #[inline]
    fn place_of(&mut self, database: ClassId) -> Option<usize> {
        match self.databases.binary_search_by_key(&database, |(hash, _)| *hash) {
            Ok(at) => Some(at),
            Err(MAX_DATABASES) => None,
            Err(at) => {
                self.databases.truncate(MAX_DATABASES - 1);
                self.databases.reserve_exact(1);
                self.databases.insert(at, (database, Default::default()));
                Some(at)
            }
        }
    }

    /// `None` while a lane is empty, or if the events are of several databases.
    pub(crate) fn highest_lot(&self) -> Option<u64> {
        let mut lanes = self.all[..TYPICAL_SAMPLES].iter();
        let highest = lanes.try_fold(0, |most, lane| Some(lane.as_ref()?.0.sequence.max(most)));
        highest.filter(|_| self.databases.len() == 1)
    }

    pub fn kept(&self) -> impl Iterator<Item = &T> {
        let all = self.databases.iter().map(|(_, winners)| winners).chain([&self.all]);
        all.flatten().flatten().map(|(_, kept)| kept)
    }

    pub fn finish(&self, sample: impl Fn(&T) -> Option<Sample>) -> Samples {
        let sample = |(rank, kept): &(Rank, T)| Some(Sample { rank: *rank, ..sample(kept)? });
        let typical = |winners: &Winners<T>| {
            winners[..TYPICAL_SAMPLES].iter().flatten().filter_map(sample).collect()
        };
        let of_database = |(_, winners): &(_, Winners<T>)| {
            let slowest = sample(winners[TYPICAL_SAMPLES].as_ref()?)?;
            Some(DatabaseSamples { slowest, typical: typical(winners) })
        };
        let databases = if self.databases.len() > 1 { &self.databases[..] } else { &[] };
        let mut by_database: Vec<_> = databases.iter().filter_map(of_database).collect();
        by_database.sort_by_key(|samples| Reverse(samples.slowest.rank.query_nanos));
        Samples { typical: typical(&self.all), by_database }
    }
}
