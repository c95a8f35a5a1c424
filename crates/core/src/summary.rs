//! The statistics of one metric over many events.

use crate::Sketch;

/// Integers in the metric's kept unit. Means and percentiles are derived on reading.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    pub count: u64,
    pub sum: u128,
    /// `None` once any part came from a source that gives only totals.
    pub spread: Option<Spread>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spread {
    pub min: u64,
    pub max: u64,
    /// `u128::MAX` if only the extremes are known, and the sketch is then of no use either.
    pub sum_of_squares: u128,
    /// Empty for as long as all values are equal, as they are for most metrics of most classes.
    pub sketch: Sketch,
}

impl Summary {
    pub fn of(value: u64) -> Self {
        Self::repeated(value, 1)
    }

    pub fn repeated(value: u64, count: u64) -> Self {
        let sum = u128::from(value) * u128::from(count);
        let sum_of_squares = sum.saturating_mul(value.into());
        Self {
            count,
            sum,
            spread: Some(Spread {
                min: value,
                max: value,
                sum_of_squares,
                sketch: Sketch::default(),
            }),
        }
    }

    /// Of values of which only the total and perhaps the extremes are known.
    pub fn of_total(count: u64, sum: u128, extremes: Option<(u64, u64)>) -> Self {
        let spread = extremes.map(|(min, max)| Spread {
            min,
            max,
            sum_of_squares: u128::MAX,
            sketch: Sketch::default(),
        });
        Self { count, sum, spread }
    }

    /// Of values that are all in the sketch, even if they are equal.
    pub fn of_buckets(count: u64, sum: u128, mut spread: Spread) -> Self {
        if spread.min == spread.max {
            spread.sketch = Sketch::default();
        }
        Self { count, sum, spread: Some(spread) }
    }

    #[inline]
    pub fn add(&mut self, value: u64) {
        if let Some(spread) = &mut self.spread {
            spread.include(value, value, self.count);
            spread.sum_of_squares =
                spread.sum_of_squares.saturating_add(u128::from(value) * u128::from(value));
            if spread.min != spread.max {
                spread.sketch.add(Sketch::bucket_of(value), 1);
            }
        }
        self.count = self.count.saturating_add(1);
        self.sum = self.sum.saturating_add(value.into());
    }

    /// Order does not matter, so minutes, inputs and servers combine the same way.
    pub fn merge(&mut self, other: &Self) {
        if let (Some(spread), Some(theirs)) = (&mut self.spread, &other.spread) {
            spread.include(theirs.min, theirs.max, self.count);
            spread.sum_of_squares = spread.sum_of_squares.saturating_add(theirs.sum_of_squares);
            if theirs.min != theirs.max {
                spread.sketch.merge(&theirs.sketch);
            } else if spread.min != spread.max {
                spread.sketch.add(Sketch::bucket_of(theirs.min), other.count);
            }
        } else {
            self.spread = None;
        }
        self.count = self.count.saturating_add(other.count);
        self.sum = self.sum.saturating_add(other.sum);
    }

    pub fn min(&self) -> Option<u64> {
        self.spread.as_ref().map(|spread| spread.min)
    }

    pub fn max(&self) -> Option<u64> {
        self.spread.as_ref().map(|spread| spread.max)
    }

    pub fn mean(&self) -> f64 {
        self.sum as f64 / self.count.max(1) as f64
    }

    /// The spread, unless it holds no more than the extremes.
    fn whole_spread(&self) -> Option<&Spread> {
        self.spread.as_ref().filter(|spread| spread.sum_of_squares < u128::MAX)
    }

    /// False where a server gave only totals.
    pub fn has_buckets(&self) -> bool {
        self.whole_spread().is_some()
    }

    /// How many values lie in each bucket of the sketch, in order.
    pub fn buckets(&self) -> impl Iterator<Item = (u16, u64)> {
        self.whole_spread().into_iter().flat_map(|spread| {
            let only =
                (spread.min == spread.max).then(|| (Sketch::bucket_of(spread.min), self.count));
            spread.sketch.buckets().chain(only)
        })
    }

    /// The standard deviation of the population.
    pub fn stddev(&self) -> Option<f64> {
        let squares = self.whole_spread()?.sum_of_squares;
        // Taking the whole part of the mean out in integers keeps a small spread from cancelling away.
        let count = u128::from(self.count.max(1));
        let (whole, rest) = (self.sum / count, self.sum % count);
        let deviations = squares.checked_sub(whole.checked_mul(self.sum.checked_add(rest)?)?)?;
        let fraction = rest as f64 / count as f64;
        Some((deviations as f64 / count as f64 - fraction * fraction).max(0.0).sqrt())
    }

    /// The nearest-rank percentile, within 1%.
    pub fn percentile(&self, percent: u8) -> Option<u64> {
        let spread = self.whole_spread()?;
        let rank = (u128::from(self.count) * u128::from(percent)).div_ceil(100);
        if rank <= 1 {
            return Some(spread.min);
        }
        let mut passed = 0;
        let found = spread.sketch.buckets().find(|&(_, count)| {
            passed += u128::from(count);
            passed >= rank
        });
        Some(match found {
            Some((bucket, _)) if rank < self.count.into() => {
                four_digits(Sketch::middle_of(bucket)).max(spread.min).min(spread.max)
            }
            _ => spread.max,
        })
    }
}

impl Spread {
    /// Widens the range. If that ends a run of `count` equal values, they enter the sketch now.
    #[inline]
    fn include(&mut self, min: u64, max: u64, count: u64) {
        if min < self.min || max > self.max {
            if self.min == self.max {
                self.sketch.add(Sketch::bucket_of(self.min), count);
            }
            self.min = self.min.min(min);
            self.max = self.max.max(max);
        }
    }
}

/// More digits would claim a precision that the sketch lacks.
fn four_digits(value: u64) -> u64 {
    let unit = 10_u64.pow((value | 1).ilog10().saturating_sub(3));
    value.saturating_add(unit / 2) / unit * unit
}
