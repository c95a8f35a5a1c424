//! Takes whole groups from a store that filters, merges and ranks by itself.

use super::{Aggregator, Sender};
use crate::profile::{PerDimension, Profile};
use crate::{ClassId, Figures, GroupBy, Sample, Summary, UnixMicros};

/// Events of one group. A group can come in several such parts.
#[derive(Default)]
pub struct Merged {
    pub figures: Figures,
    /// The query times of each step of [`crate::Latencies`].
    pub latencies: Vec<(UnixMicros, Summary)>,
    /// With whether it passes the filter.
    pub sample: Option<(Sample, bool)>,
}

/// Where the groups that were handed over stand among all.
pub struct Ranking {
    /// The rows to list, in order, each with its rank.
    pub listed: Vec<(usize, ClassId)>,
    pub rows: u64,
    /// How many rows pass the search.
    pub matches: usize,
    /// How many classes there would be with the digits of names folded.
    pub folded_classes: u64,
}

impl Aggregator {
    /// `name` is that of the group, and under a grouping by table that of the database. `class`
    /// matters only where groups are classes or tables.
    pub fn add_merged(&mut self, class: (ClassId, &[u8]), name: Option<&str>, merged: &Merged) {
        let part = self.profile_of(&merged.figures);
        let names = match self.selection.group_by {
            GroupBy::Class => None,
            GroupBy::Table | GroupBy::Database => Some(&mut self.names.database),
            GroupBy::User => Some(&mut self.names.user),
            GroupBy::Host => Some(&mut self.names.host),
            GroupBy::Source | GroupBy::Tag(_) => Some(&mut self.labels),
        };
        let group = names.zip(name).map(|(names, name)| names.id(name.as_bytes()));
        let step_seconds = self.step_seconds();
        let sender = Sender { names: PerDimension::default(), group };
        let profile = self.profile(class, sender);
        profile.merge_figures(&part, step_seconds);
        for (start, times) in &merged.latencies {
            profile.latencies.add(*start, times, step_seconds);
        }
        if let Some((sample, is_inside)) = &merged.sample {
            self.add_sample(self.key(class.0, sender), sample, *is_inside);
        }
    }

    /// Takes the store's word for the ranks. `kept_back` is the sum of the groups that it did not
    /// hand over, and comes after those that it did.
    pub fn rank_as(&mut self, ranking: Ranking, kept_back: Option<&Figures>) {
        self.kept_back = kept_back.map(|figures| self.profile_of(figures));
        self.ranking = Some(ranking);
    }

    /// Where groups are not classes, they do not tell how many of those there are.
    pub fn count_classes(&mut self, classes: u64) {
        self.counted_classes = Some(classes);
    }

    /// Fixes the chart's axis, which must cover all that will be added.
    pub fn with_seen(mut self, seen: Option<(UnixMicros, UnixMicros)>) -> Self {
        seen.into_iter().flat_map(<[_; 2]>::from).for_each(|time| self.cover(time));
        self
    }

    fn profile_of(&mut self, figures: &Figures) -> Profile {
        let Figures { stats, timeline, databases, users, hosts } = figures;
        let mut profile =
            Profile { stats: stats.clone(), timeline: timeline.clone(), ..Profile::default() };
        let (tallies, names) = (&mut profile.clients, &mut self.names);
        for (tally, names, counts) in [
            (&mut tallies.database, &mut names.database, databases),
            (&mut tallies.user, &mut names.user, users),
            (&mut tallies.host, &mut names.host, hosts),
        ] {
            counts
                .iter()
                .for_each(|(name, events)| tally.add(Some(names.id(name.as_bytes())), *events));
        }
        profile
    }
}
