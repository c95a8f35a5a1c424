//! Keeps memory flat when a log has no end of classes, by folding the light ones into one.

use std::cmp::Reverse;

use super::{Aggregator, Key};
use crate::profile::Profile;

pub(super) const MAX_GROUPS: usize = 50_000;
const MAX_TEXT_BYTES: usize = 256 << 20;
const FILTER_WORDS: usize = 1 << 19;

/// The sum of the groups that were let go.
pub(super) struct Folded {
    pub(super) profile: Profile,
    /// A Bloom filter of their classes, to tell when one comes back without its earlier events.
    classes: Vec<u64>,
}

impl Folded {
    pub(super) fn may_hold(&self, key: Key) -> bool {
        let (word, bits) = filter_bits(key);
        self.classes[word] & bits == bits
    }
}

fn filter_bits(key: Key) -> (usize, u64) {
    let hash = key.class.map_or(0, |class| class.0);
    (
        hash as usize % FILTER_WORDS,
        1 << (hash >> 58) | 1 << (hash >> 52 & 63) | 1 << (hash >> 46 & 63),
    )
}

impl Aggregator {
    #[inline]
    pub(super) fn enforce_cap(&mut self) {
        while self.groups.len() > MAX_GROUPS || self.text_bytes > MAX_TEXT_BYTES {
            self.fold_light_groups();
        }
    }

    /// Keeps the quarter of the groups with the most time, and of the rest as many with the most
    /// events: a class that is frequent now may be heavy later.
    #[cold]
    fn fold_light_groups(&mut self) {
        let step_seconds = self.step_seconds();
        let mut weights: Vec<_> = (self.groups.iter())
            .map(|(&key, group)| {
                (group.profile.stats.query_nanos(), group.profile.stats.count, key)
            })
            .collect();
        let quarter = weights.len() / 4;
        weights.select_nth_unstable_by_key(quarter, |&weight| Reverse(weight));
        weights[quarter..].select_nth_unstable_by_key(quarter, |&(nanos, count, key)| {
            Reverse((count, nanos, key))
        });

        let folded = (self.folded).get_or_insert_with(|| Folded {
            profile: Profile::default(),
            classes: vec![0; FILTER_WORDS],
        });
        for &(_, _, key) in &weights[2 * quarter..] {
            let Some(group) = self.groups.remove(&key) else { continue };
            self.text_bytes = self
                .text_bytes
                .saturating_sub(group.fingerprint.len() + group.profile.slowest.bytes());
            folded.profile.merge_figures(&group.profile, step_seconds);
            let (word, bits) = filter_bits(key);
            folded.classes[word] |= bits;
        }
    }
}
