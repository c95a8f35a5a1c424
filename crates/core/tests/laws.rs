use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use slowlens_core::{Point, Summary, Timeline};

/// Runs of equal values matter: a summary keeps no sketch until it meets a second value.
fn values() -> impl Strategy<Value = Vec<u64>> {
    let value = (any::<u64>(), 8..64_u32).prop_map(|(bits, shift)| bits >> shift);
    prop_oneof![
        prop::collection::vec(value, 1..300),
        prop::collection::vec(0..3_u64, 1..6),
        (0..3_u64, 1..6_usize).prop_map(|(value, count)| vec![value; count]),
    ]
}

fn summary(values: &[u64]) -> Summary {
    let mut summary = Summary::of(values[0]);
    values[1..].iter().for_each(|&value| summary.add(value));
    summary
}

fn merged(mut a: Summary, b: &Summary) -> Summary {
    a.merge(b);
    a
}

fn timeline(seconds: &[i64], step: i64) -> Timeline {
    let mut timeline = Timeline::default();
    for &start_seconds in seconds {
        timeline.add(
            Point { start_seconds, count: 1, query_nanos: start_seconds.unsigned_abs() },
            step,
        );
    }
    timeline
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn merging_parts_equals_adding_the_whole(a in values(), b in values()) {
        prop_assert_eq!(merged(summary(&a), &summary(&b)), summary(&[a, b].concat()));
    }

    #[test]
    fn merging_is_commutative_and_associative(a in values(), b in values(), c in values()) {
        let [a, b, c] = [a, b, c].map(|values| summary(&values));
        prop_assert_eq!(merged(a.clone(), &b), merged(b.clone(), &a));
        prop_assert_eq!(merged(merged(a.clone(), &b), &c), merged(a, &merged(b, &c)));
    }

    #[test]
    fn figures_are_exact_and_percentiles_within_one_percent(mut values in values()) {
        let summary = summary(&values);
        values.sort_unstable();
        prop_assert_eq!(summary.sum, values.iter().map(|&value| u128::from(value)).sum::<u128>());
        prop_assert_eq!((summary.min(), summary.max()), (values.first().copied(), values.last().copied()));
        for percent in [50, 95, 99] {
            let truth = values[(values.len() * percent).div_ceil(100) - 1];
            let found = summary.percentile(percent as u8).unwrap();
            prop_assert!(found.abs_diff(truth) <= truth / 100, "p{} is {}, not {}", percent, found, truth);
        }
    }

    #[test]
    fn timelines_merge_into_any_longer_step(a in prop::collection::vec(-500..500_i64, 0..50), b in prop::collection::vec(-500..500_i64, 0..50)) {
        let mut merged = timeline(&b, 60);
        merged.merge(&timeline(&a, 10), 60);
        prop_assert_eq!(merged, timeline(&[a, b].concat(), 60));
    }
}

#[test]
fn a_small_spread_around_a_large_mean_survives() {
    let values = [2, 4, 4, 4, 5, 5, 7, 9].map(|value| value + 1_000_000_000_000_000);
    assert_eq!(summary(&values).stddev(), Some(2.0));
    assert_eq!(summary(&[1, 2]).stddev(), Some(0.5));
}

#[test]
fn totals_without_a_spread_give_no_percentiles() {
    let both = merged(summary(&[1, 2]), &Summary { count: 2, sum: 7, spread: None });
    assert_eq!((both.count, both.mean(), both.percentile(50), both.max()), (4, 2.5, None, None));
    let single = Summary::of_total(1, 7, Some((7, 7)));
    assert_eq!((single.max(), single.percentile(50), single.stddev()), (Some(7), None, None));
}
