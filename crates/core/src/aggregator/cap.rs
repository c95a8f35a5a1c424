//! Keeps memory flat when a log has no end of classes, by folding the light ones into one.

use std::cmp::Reverse;

use super::singles::Single;
use super::{Aggregator, Group, GroupKey};
use crate::Metric;
use crate::profile::{Call, Profile};

pub(super) const MAX_GROUPS: usize = 50_000;
const MAX_TEXT_BYTES: usize = 256 << 20;
/// A group with more text than this gives its memory back.
const MAX_SPARE_TEXT_BYTES: usize = 1024;
const FILTER_WORDS: usize = 1 << 19;

/// The sum of the groups that were let go.
pub(super) struct Folded {
    pub(super) profile: Profile,
    /// A Bloom filter of their classes, to tell when one comes back without its earlier events.
    classes: Vec<u64>,
    /// Emptied groups. Where nearly every event makes a group, allocation would take most of the time.
    #[expect(clippy::vec_box, reason = "they go back into the table as they are")]
    spare: Vec<Box<Group>>,
}

impl Folded {
    #[inline]
    pub(super) fn new_group(&mut self, key: GroupKey) -> Box<Group> {
        let (word, bits) = filter_bits(key);
        let mut group = self.spare.pop().unwrap_or_default();
        group.profile.partial = self.classes[word] & bits == bits;
        group
    }

    fn take(&mut self, key: GroupKey, mut group: Box<Group>, step_seconds: i64) {
        self.profile.merge_figures(&group.profile, step_seconds);
        let (word, bits) = filter_bits(key);
        self.classes[word] |= bits;
        if group.text_bytes() <= MAX_SPARE_TEXT_BYTES {
            group.fingerprint.clear();
            group.profile.clear();
            (group.drawn, group.weighed) = Default::default();
            self.spare.push(group);
        }
    }

    fn take_single(&mut self, single: &Single, metrics: &[(Metric, u64)], step_seconds: i64) {
        let call = Call { names: single.sender.names, start: single.rank.start, weight: 1 };
        self.profile.add(call, metrics, step_seconds);
    }
}

fn filter_bits(key: GroupKey) -> (usize, u64) {
    let hash = key.class.map_or(0, |class| class.0);
    (
        hash as usize % FILTER_WORDS,
        1 << (hash >> 58) | 1 << (hash >> 52 & 63) | 1 << (hash >> 46 & 63),
    )
}

impl Aggregator {
    #[inline]
    pub(super) fn enforce_cap(&mut self) {
        while self.groups.len() + self.singles.places.len() > MAX_GROUPS
            || self.text_bytes > MAX_TEXT_BYTES
        {
            self.fold_light_groups();
        }
        if self.sampling.is_over_cap() {
            self.drop_light_samples();
        }
    }

    /// Keeps the quarter of the groups with the most time, and of the rest as many with the most
    /// events: a class that is frequent now may be heavy later.
    #[cold]
    fn fold_light_groups(&mut self) {
        self.collect_shards();
        let step_seconds = self.step_seconds();
        let groups = self.groups.iter_mut().map(|(&key, group)| {
            let stats = &group.profile.stats;
            if group.weighed.0 != stats.count {
                group.weighed = (stats.count, stats.query_nanos());
            }
            (group.weighed.1, stats.count, key)
        });
        let singles = self
            .singles
            .waiting()
            .map(|single| (single.rank.query_nanos.map(u128::from), 1, single.key));
        let mut weights: Vec<_> = groups.chain(singles).collect();
        let quarter = weights.len() / 4;
        weights.select_nth_unstable_by_key(quarter, |&weight| Reverse(weight));
        weights[quarter..].select_nth_unstable_by_key(quarter, |&(nanos, count, key)| {
            Reverse((count, nanos, key))
        });

        weights[..2 * quarter].iter().for_each(|&(_, _, key)| _ = self.make_group(key));

        let folded = (self.folded).get_or_insert_with(|| Folded {
            profile: Profile::default(),
            classes: vec![0; FILTER_WORDS],
            spare: Vec::new(),
        });
        // Out of the table first: with no work between them, the processor overlaps the searches.
        let light: Vec<_> = (weights[2 * quarter..].iter())
            .filter_map(|(_, _, key)| self.groups.remove_entry(key))
            .collect();
        for (key, group) in light {
            self.text_bytes = self.text_bytes.saturating_sub(group.text_bytes());
            folded.take(key, group, step_seconds);
        }
        for single in self.singles.waiting() {
            folded.take_single(single, self.singles.metrics(single), step_seconds);
        }
        // Apart from other work, the processor overlaps these reads too.
        for (word, bits) in self.singles.waiting().map(|single| filter_bits(single.key)) {
            folded.classes[word] |= bits;
        }
        self.singles.clear();
    }
}
