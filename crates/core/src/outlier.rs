//! Which servers stand out among those that carry a class.

use serde::Serialize;

use crate::{Change, Metric, Observed, Stats, Summary};

/// Servers differ in hardware and traffic, so a sure difference is not yet worth a look.
const MIN_SLOWER_RATIO: f64 = 2.0;
const MIN_BUSIER_RATIO: f64 = 3.0;

/// Against the median of the other servers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Outlier {
    Slower { ratio: f64 },
    Busier { ratio: f64 },
}

impl Outlier {
    /// The verdict on each, from their figures of one class in one period.
    pub fn among(all: &[&Stats]) -> Vec<Option<Self>> {
        let mut verdicts = vec![None; all.len()];
        // Of two servers, one is usually the primary, and busier by design.
        let calls = |stats: &Stats| (all.len() > 2).then_some(stats.count as f64);
        for (at, ratio) in standing_out(all, calls, Change::Busier, MIN_BUSIER_RATIO) {
            verdicts[at] = Some(Self::Busier { ratio });
        }
        let mean = |stats: &Stats| stats.get(Metric::QUERY_TIME).map(Summary::mean);
        for (at, ratio) in standing_out(all, mean, Change::Slower, MIN_SLOWER_RATIO) {
            verdicts[at] = Some(Self::Slower { ratio });
        }
        verdicts
    }
}

/// Those whose ratio is large, if the test of a diff takes it for more than chance.
fn standing_out(
    all: &[&Stats],
    figure: impl Fn(&Stats) -> Option<f64>,
    change: Change,
    min_ratio: f64,
) -> Vec<(usize, f64)> {
    let mut sorted: Vec<_> =
        all.iter().enumerate().filter_map(|(at, stats)| Some((at, figure(stats)?))).collect();
    sorted.sort_by(|a, b| a.1.total_cmp(&b.1));
    // For each of those above it, this is the upper median of the others.
    let [(median, usual), above @ ..] = &sorted[sorted.len().saturating_sub(1) / 2..] else {
        return Vec::new();
    };
    let period = |at: usize| Observed { stats: all[at], seconds: 1.0 };
    let ratios = above.iter().map(|&(at, figure)| (at, figure / usual));
    ratios
        .filter(|&(at, ratio)| {
            ratio.is_finite()
                && ratio >= min_ratio
                && Change::between(period(*median), period(at)) == change
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each server is its calls, and the milliseconds that its times start at.
    fn verdicts(servers: &[(u64, u64)]) -> Vec<Option<Outlier>> {
        let stats = |&(calls, millis): &(u64, u64)| {
            let mut stats = Stats::default();
            (0..calls).for_each(|call| {
                stats.add(None, &[(Metric::QUERY_TIME, millis * 100_000 * (10 + call % 10))])
            });
            stats
        };
        Outlier::among(&servers.iter().map(stats).collect::<Vec<_>>().iter().collect::<Vec<_>>())
    }

    #[test]
    fn a_slow_server_and_a_busy_one_stand_out_from_the_median() {
        let found = verdicts(&[(500, 10), (500, 40), (2000, 10), (500, 10), (500, 12)]);
        assert_eq!(
            found,
            [
                None,
                Some(Outlier::Slower { ratio: 4.0 }),
                Some(Outlier::Busier { ratio: 4.0 }),
                None,
                None
            ]
        );
    }

    #[test]
    fn a_single_slow_call_or_the_busier_of_two_does_not() {
        assert_eq!(verdicts(&[(500, 10), (500, 10), (1, 25)]), [None; 3]);
        assert_eq!(verdicts(&[(500, 10), (5000, 10)]), [None; 2]);
        assert_eq!(verdicts(&[]), []);
    }
}
