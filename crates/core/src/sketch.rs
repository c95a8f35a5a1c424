//! A histogram whose buckets are narrow enough for percentiles within 1%.

use crate::counts::Counts;

/// 64 buckets to each doubling: the middle of one is within 0.79% of any value in it.
const PRECISION_BITS: u32 = 6;

/// Counts by log-linear bucket. Values below 128 have a bucket each. Stores hold bucket numbers,
/// so the numbering never changes.
#[derive(Clone, Debug, Default)]
pub struct Sketch(Counts);

impl Sketch {
    pub const LAST_BUCKET: u16 = Self::bucket_of(u64::MAX);

    /// `buckets` must be in order, and each there once.
    pub fn from_sorted(buckets: Vec<(u16, u64)>) -> Self {
        let list: Vec<_> =
            buckets.into_iter().map(|(bucket, count)| (bucket.into(), count)).collect();
        Self(Counts::Sparse(list.into()))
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

    #[inline(always)]
    pub fn add(&mut self, bucket: u16, count: u64) {
        self.0.add(bucket.into(), count);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.0.merge(&other.0);
    }

    /// The buckets that hold anything, in order, with their counts.
    #[inline]
    pub fn buckets(&self) -> impl Iterator<Item = (u16, u64)> {
        self.0.iter().map(|(bucket, count)| (bucket as u16, count))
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
