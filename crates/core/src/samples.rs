//! Several samples of one class: typical ones, and those of each database.
//!
//! Each event draws a lot, and the lowest lot in each of a few lanes is kept. So every event is as
//! likely to be kept as any other, and the winners of hours or servers merge into those of the whole.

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
    /// Some of the databases, or all if they are few, in order of name.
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
    /// `keep` is called for each place that the event wins.
    #[inline]
    pub fn offer(&mut self, database: &[u8], rank: Rank, mut keep: impl FnMut() -> T) {
        let mut offer = |winners: &mut Winners<T>| {
            let winner = &mut winners[rank.lane().unwrap_or(TYPICAL_SAMPLES)];
            if winner.as_ref().is_none_or(|(held, _)| rank.beats(held)) {
                *winner = Some((rank, keep()));
            }
        };
        if rank.is_drawn {
            offer(&mut self.all);
        }
        let hash = ClassId::of(database);
        match self.databases.binary_search_by_key(&hash, |(hash, _)| *hash) {
            Ok(at) => offer(&mut self.databases[at].1),
            Err(MAX_DATABASES) => {}
            Err(at) => {
                self.databases.truncate(MAX_DATABASES - 1);
                self.databases.insert(at, (hash, Default::default()));
                offer(&mut self.databases[at].1);
            }
        }
    }

    pub fn kept(&self) -> impl Iterator<Item = &T> {
        let all = self.databases.iter().map(|(_, winners)| winners).chain([&self.all]);
        all.flatten().flatten().map(|(_, kept)| kept)
    }

    pub fn finish(&self, sample: impl Fn(&T) -> Option<Sample>) -> Samples {
        let typical = |winners: &Winners<T>| {
            let lanes = winners[..TYPICAL_SAMPLES].iter().flatten();
            lanes.filter_map(|(_, kept)| sample(kept)).collect()
        };
        let of_database = |(_, winners): &(_, Winners<T>)| {
            let slowest = sample(&winners[TYPICAL_SAMPLES].as_ref()?.1)?;
            Some(DatabaseSamples { slowest, typical: typical(winners) })
        };
        let mut by_database: Vec<_> = self.databases.iter().filter_map(of_database).collect();
        by_database.sort_by(|a, b| a.slowest.database.cmp(&b.slowest.database));
        Samples { typical: typical(&self.all), by_database }
    }
}
