//! How often each of some small numbers occurred: the buckets of a sketch, or the ids of names.

use smallvec::SmallVec;

/// An array needs no search, and is used once one in this many of its slots has a count.
const MAX_SLOTS_PER_COUNT: usize = 32;

#[derive(Clone, Debug)]
pub(crate) enum Counts {
    /// In order of number.
    Sparse(SmallVec<[(u32, u64); 1]>),
    /// Narrow counts keep more classes in the processor's cache. One that outgrows them makes all sparse again.
    Dense { first: u32, slots: Box<[u32]> },
}

impl Default for Counts {
    fn default() -> Self {
        Self::Sparse(SmallVec::new())
    }
}

impl Counts {
    #[inline(always)]
    pub(crate) fn add(&mut self, number: u32, count: u64) {
        if let Self::Dense { first, slots } = self
            && let Some(slot) = slots.get_mut(number.wrapping_sub(*first) as usize)
            && let Ok(sum) = u32::try_from(count.saturating_add((*slot).into()))
        {
            *slot = sum;
        } else if let Self::Sparse(list) = self
            && let [(only, sum)] = &mut list[..]
            && *only == number
        {
            *sum = sum.saturating_add(count);
        } else {
            self.add_to_list(number, count);
        }
    }

    fn add_to_list(&mut self, number: u32, count: u64) {
        let Self::Sparse(list) = self else {
            *self = Self::Sparse(self.iter().collect());
            return self.add_to_list(number, count);
        };
        match list.binary_search_by_key(&number, |&(number, _)| number) {
            Ok(at) => list[at].1 = list[at].1.saturating_add(count),
            Err(at) => {
                list.insert(at, (number, count));
                if let Some(dense) = Self::dense(list) {
                    *self = dense;
                }
            }
        }
    }

    /// `None` unless an array suits the list.
    fn dense(list: &[(u32, u64)]) -> Option<Self> {
        let &[(low, _), .., (high, _)] = list else { return None };
        if (high - low) as usize > MAX_SLOTS_PER_COUNT * list.len() {
            return None;
        }
        // With room on both sides, it is seldom made anew.
        let room = (high - low) / 4 + 4;
        let first = low.saturating_sub(room);
        let mut slots = vec![0; (high - first) as usize + room as usize].into_boxed_slice();
        for &(number, count) in list {
            slots[(number - first) as usize] = count.try_into().ok()?;
        }
        Some(Self::Dense { first, slots })
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(number, count)| self.add(number, count));
    }

    /// The numbers that occurred, in order, with their counts.
    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = (u32, u64)> {
        let (list, first, slots): (&[_], _, &[_]) = match self {
            Self::Sparse(list) => (list, 0, &[]),
            Self::Dense { first, slots } => (&[], *first, slots),
        };
        let slots =
            slots.iter().enumerate().map(move |(at, &count)| (first + at as u32, count.into()));
        list.iter().copied().chain(slots).filter(|&(_, count)| count > 0)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn it_counts_as_a_map_does(
            added in prop::collection::vec(
                (
                    prop_oneof![20 => 0..40_u32, 20 => 500..900_u32, 1 => 0..100_000_u32],
                    prop_oneof![100 => 1..9_u64, 2 => Just(u64::from(u32::MAX) - 3), 1 => Just(u64::MAX)],
                ),
                0..120,
            )
        ) {
            let (mut counts, mut map) = (Counts::default(), BTreeMap::<u32, u64>::new());
            for (number, count) in added {
                counts.add(number, count);
                let sum = map.entry(number).or_default();
                *sum = sum.saturating_add(count);
            }
            prop_assert_eq!(Vec::from_iter(counts.iter()), Vec::from_iter(map));
        }
    }
}
