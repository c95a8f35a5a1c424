//! A histogram whose buckets are narrow enough for percentiles within 1%.

/// 64 buckets to each doubling: the middle of one is within 0.79% of any value in it.
const PRECISION_BITS: u32 = 6;
/// Past this many buckets, an array is faster than a search and not much larger.
const MAX_SPARSE: usize = 24;
/// An array grows by whole doublings, so that it is seldom moved.
const GROWTH: usize = 1 << PRECISION_BITS;

/// Counts by log-linear bucket. Values below 128 have a bucket each. Stores hold bucket numbers,
/// so the numbering never changes.
#[derive(Clone, Debug)]
pub struct Sketch(Buckets);

#[derive(Clone, Debug)]
enum Buckets {
    /// In order of bucket.
    Sparse(Vec<(u16, u64)>),
    Dense {
        first: u16,
        counts: Box<[u64]>,
    },
}

impl Default for Sketch {
    fn default() -> Self {
        Self(Buckets::Sparse(Vec::new()))
    }
}

impl Sketch {
    pub const LAST_BUCKET: u16 = Self::bucket_of(u64::MAX);

    /// `buckets` must be in order, and each there once.
    pub fn from_sorted(buckets: Vec<(u16, u64)>) -> Self {
        Self(Buckets::Sparse(buckets))
    }

    #[inline]
    pub const fn bucket_of(value: u64) -> u16 {
        let shift = (value | 1).ilog2().saturating_sub(PRECISION_BITS);
        ((shift << PRECISION_BITS) as u64 + (value >> shift)) as u16
    }

    /// The value that stands for all those of a bucket.
    pub fn middle_of(bucket: u16) -> u64 {
        let bucket = u32::from(bucket.min(Self::LAST_BUCKET));
        let shift = (bucket >> PRECISION_BITS).saturating_sub(1);
        (u64::from(bucket - (shift << PRECISION_BITS)) << shift) + ((1 << shift) >> 1)
    }

    #[inline]
    pub fn add(&mut self, bucket: u16, count: u64) {
        if let Buckets::Dense { first, counts } = &mut self.0
            && let Some(slot) =
                counts.get_mut(usize::from(bucket).wrapping_sub(usize::from(*first)))
        {
            *slot = slot.saturating_add(count);
        } else {
            self.add_outside_array(bucket, count);
        }
    }

    fn add_outside_array(&mut self, bucket: u16, count: u64) {
        if let Buckets::Sparse(buckets) = &mut self.0 {
            match buckets.binary_search_by_key(&bucket, |&(bucket, _)| bucket) {
                Ok(at) => return buckets[at].1 = buckets[at].1.saturating_add(count),
                Err(at) if buckets.len() < MAX_SPARSE => {
                    return buckets.insert(at, (bucket, count));
                }
                Err(_) => {}
            }
        }
        let (low, high) = match &self.0 {
            Buckets::Sparse(buckets) => (buckets[0].0, buckets[buckets.len() - 1].0),
            Buckets::Dense { first, counts } => (*first, first + (counts.len() - 1) as u16),
        };
        let (low, high) = (low.min(bucket), high.max(bucket));
        let first = usize::from(low) / GROWTH * GROWTH;
        let mut counts =
            vec![0; (usize::from(high) + 1).next_multiple_of(GROWTH) - first].into_boxed_slice();
        match &self.0 {
            Buckets::Sparse(buckets) => {
                buckets.iter().for_each(|&(at, count)| counts[usize::from(at) - first] = count)
            }
            Buckets::Dense { first: old, counts: known } => {
                counts[usize::from(*old) - first..][..known.len()].copy_from_slice(known)
            }
        }
        counts[usize::from(bucket) - first] = count;
        self.0 = Buckets::Dense { first: first as u16, counts };
    }

    /// The buckets that hold anything, in order, with their counts.
    pub fn buckets(&self) -> impl Iterator<Item = (u16, u64)> {
        let (sparse, first, dense): (&[_], _, &[_]) = match &self.0 {
            Buckets::Sparse(buckets) => (buckets, 0, &[]),
            Buckets::Dense { first, counts } => (&[], *first, counts),
        };
        let dense = dense.iter().enumerate().map(move |(at, &count)| (first + at as u16, count));
        sparse.iter().copied().chain(dense).filter(|&(_, count)| count > 0)
    }
}

impl PartialEq for Sketch {
    fn eq(&self, other: &Self) -> bool {
        self.buckets().eq(other.buckets())
    }
}

impl Eq for Sketch {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bucket_numbers_never_change() {
        let values = [0, 1, 127, 128, 129, 130, 255, 256, 1_000_000_000, u64::MAX];
        assert_eq!(values.map(Sketch::bucket_of), [0, 1, 127, 128, 128, 129, 191, 192, 1591, 3775]);
    }

    #[test]
    fn the_middle_of_a_bucket_lies_in_it() {
        for bucket in 0..=Sketch::LAST_BUCKET {
            assert_eq!(Sketch::bucket_of(Sketch::middle_of(bucket)), bucket);
        }
    }
}
