//! A store gives the digest that its events give.

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use slowlens_core::{Digest, NameDigits, Selection, Stats, TotalsSink, UnixMicros};
use slowlens_store::{Pruning, Store};

use crate::Kind;
use crate::common::{Made, direct, feed, ingest, notice, selection, steady};

/// Over seconds, hours or days, so that each length of row is read.
fn events() -> impl Strategy<Value = Vec<Made>> {
    let events = |span: i64| {
        let name = || prop::sample::select(vec![None, Some("a"), Some("b")]);
        let value = || prop::option::weighted(0.9, prop_oneof![0..3_u64, 0..1_000_000_000_000_u64]);
        let start = prop::option::weighted(0.9, -span / 4..span)
            .prop_map(|start| start.map(|seconds| seconds * 1_000_000));
        let made = (0..3_u8, [name(), name(), name()], start, [value(), value()], 1..12_usize);
        let made = made.prop_map(|(table, client, start, metrics, repeats)| {
            vec![
                Made { table, client, start, metrics, route: client[2].and(client[0]) };
                repeats.saturating_sub(4).max(1)
            ]
        });
        prop::collection::vec(made, 1..200).prop_map(|events| events.concat())
    };
    prop::sample::select(vec![200, 20_000, 400_000]).prop_flat_map(events)
}

pub fn without_samples(mut digest: Digest) -> Digest {
    digest.rows.iter_mut().for_each(|row| (row.sample, row.example) = (None, None));
    digest.notices.retain(|notice| notice.kind != "damaged");
    digest
}

/// A store numbers the events of all its inputs in one sequence.
pub fn without_sequence(mut digest: Digest) -> Digest {
    for row in digest.rows.iter_mut().chain(&mut digest.heaviest) {
        let of_databases = row.samples.by_database.iter_mut().map(|samples| &mut samples.slowest);
        of_databases.chain(&mut row.sample).for_each(|sample| sample.rank.sequence = 0);
    }
    digest
}

pub fn time(seconds: i64) -> String {
    UnixMicros::from_seconds(seconds).timestamp().to_string()
}

pub fn the_store_gives_the_digest_that_the_events_give(kind: Kind) {
    let cases = if kind == Kind::Sqlite { 40 } else { 4 };
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let inputs = (events(), any::<prop::sample::Index>(), [0..100_i64, 0..100_i64]);
    let result = TestRunner::new(config).run(&inputs, |(events, first, [since, until])| {
        // The first part is rolled up, and the rest is left fresh, as a follower leaves it.
        let mut store = kind.store();
        ingest(&mut store, "one", &events[..=first.index(events.len())]).unwrap();
        let mut follower = store.ingest("one").unwrap();
        feed(&events, NameDigits::Keep, &mut follower);
        follower.commit(&[notice()], None).unwrap();
        drop(follower);

        let span =
            events.iter().filter_map(|event| event.start).max().unwrap_or(0).max(0) / 1_000_000;
        let window = [span * since / 200 - span / 5, span / 3 + span * until / 100 + 1].map(time);
        compare(&store, &events, &window);
        ingest(&mut store, "one", &events).unwrap();
        compare(&store, &events, &window);
        Ok(())
    });
    assert!(result.is_ok(), "the message of the first panic says how");
}

fn statistics(digest: &Digest) -> Vec<(&str, &Stats)> {
    let rows = digest.rows.iter().map(|row| (&*row.name, &row.figures.stats));
    rows.chain([("", &digest.total.stats)]).collect()
}

fn compare(store: &Store, events: &[Made], [since, until]: &[String; 2]) {
    for options in [
        &[][..],
        &[("database", "a"), ("user", "b"), ("limit", "1")],
        &[("group-by", "table")],
        &[("group-by", "user"), ("match", "t[12]")],
        &[("group-by", "database"), ("limit", "1"), ("offset", "1")],
        &[("fold-numbers", "true")],
        &[("table", "a.t1")],
        &[("table", ".t?"), ("fold-numbers", "true"), ("group-by", "user")],
        &[("table", "nothing")],
    ] {
        let selection = Selection { has_samples: true, ..selection(options) };
        let [stored, read] = [store.digest(&selection).unwrap(), direct(events, &selection)];
        assert_eq!(without_sequence(stored), without_sequence(read), "{options:?}");
    }
    let detailed = Selection { has_latencies: true, ..selection(&[("limit", "2")]) };
    assert_eq!(
        without_sequence(store.digest(&detailed).unwrap()),
        without_sequence(direct(events, &detailed))
    );
    // Not every event that could be a sample is kept, so here only the figures need agree.
    for options in [
        &[("since", &**since), ("until", until)][..],
        &[("since", since), ("host", "a")],
        &[("until", until), ("group-by", "host")],
        &[("group-by", "host"), ("user", "a")],
        &[("group-by", "tag:route")],
        &[("tag", "route=a")],
    ] {
        let stored = store.digest(&selection(options)).unwrap();
        if options[0].0 != "group-by" {
            assert_eq!(store.first_and_last(&selection(options)).unwrap(), stored.total.stats.seen);
        }
        for row in &stored.rows {
            let is_class = options.iter().all(|(name, _)| *name != "group-by");
            assert!(!is_class || row.sample.is_some() != row.example.is_some());
            let start = row.sample.as_ref().and_then(|sample| sample.rank.start);
            let seen = row.figures.stats.seen;
            assert!(
                start.is_none_or(|at| seen.is_some_and(|(first, last)| first <= at && at <= last))
            );
        }
        let lean = Selection { has_breakdowns: false, ..selection(options) };
        assert_eq!(statistics(&store.digest(&lean).unwrap()), statistics(&stored), "{options:?}");
        assert_eq!(
            without_samples(stored),
            without_samples(direct(events, &selection(options))),
            "{options:?}"
        );
    }
}

pub fn samples_are_the_best_of_all_batches(kind: Kind) {
    let mut events = steady(220_000);
    for (at, event) in (0_u64..).zip(&mut events) {
        event.start = Some(at.cast_signed() * 90_001);
        event.metrics[0] = Some(at * 7919 % 100_003 / 50);
        event.client[0] = Some(["a", "b", "c"][at as usize % 7 % 3]);
    }
    let (mut store, selection) = (kind.store(), Selection { has_samples: true, ..selection(&[]) });
    ingest(&mut store, "one", &events).unwrap();
    let [stored, read] = [store.digest(&selection).unwrap(), direct(&events, &selection)]
        .map(|digest| without_sequence(digest).rows.remove(0));
    assert_eq!(read.samples.by_database.len(), 3);
    assert_eq!((stored.sample, stored.samples), (read.sample, read.samples));
}

/// Many classes whose times span all magnitudes, with some that lack a metric and some that tie.
pub fn varied(count: u64, seed: u64) -> Vec<Made> {
    let made = |at: u64| {
        let mixed = (at + seed * count).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20;
        let table = (mixed % 60) as u8;
        let time = if table < 6 { 5000 } else { (mixed >> 8) % (3 << (table / 2)) };
        let names = [None, Some("a"), Some("it's \\ `b`")];
        Made {
            table,
            client: [7, 11, 13].map(|shift| names[(mixed >> shift) as usize % 3]),
            start: Some((at * 200_000 / count + seed) as i64 * 1_000_000),
            metrics: [
                (table != 6).then_some(time),
                (!table.is_multiple_of(5)).then_some(mixed % 300),
            ],
            ..Made::default()
        }
    };
    (0..count).map(made).collect()
}

pub fn every_order_limit_and_search_lists_the_same_rows(kind: Kind) {
    let (mut store, events) = (kind.store(), varied(3000, 0));
    ingest(&mut store, "one", &events).unwrap();
    let row = direct(&events, &selection(&[])).rows.remove(7);
    let (id, sample) = (row.id.to_string(), row.sample.unwrap());
    let (pt_id, sql) = (sample.pt_query_id(), sample.sql);
    let orders = [
        "count",
        "p50",
        "p95",
        "p99",
        "mean",
        "min",
        "max",
        "rows_sent",
        "rows_sent:p95",
        "rows_sent:min",
    ];
    let orders = orders.into_iter().flat_map(|order| {
        [vec![("order-by", order), ("limit", "59")], vec![("order-by", order), ("limit", "3")]]
    });
    for options in orders.chain([
        vec![("limit", "90%")],
        vec![("limit", "0")],
        vec![("limit", "all"), ("offset", "58")],
        vec![("search", "t1"), ("offset", "2"), ("limit", "3")],
        vec![("search", &id)],
        vec![("search", &pt_id)],
        vec![("search", &sql)],
        vec![("class", &id), ("user", "it's \\ `b`")],
        vec![("match", "^nothing")],
        vec![("group-by", "user"), ("order-by", "p99"), ("limit", "2")],
        vec![("group-by", "database"), ("search", "none")],
    ]) {
        let selection = Selection { has_heaviest: true, ..selection(&options) };
        let [stored, read] = [store.digest(&selection).unwrap(), direct(&events, &selection)];
        let ranks = |digest: &Digest| {
            digest.rows.iter().map(|row| (row.rank, row.name.clone())).collect::<Vec<_>>()
        };
        assert_eq!(ranks(&stored), ranks(&read), "{options:?}");
        assert_eq!(without_sequence(stored), without_sequence(read), "{options:?}");
    }
    assert!(
        store
            .digest(&selection(&[("order-by", "nothing"), ("limit", "1")]))
            .unwrap_err()
            .is_bad_selection()
    );
}

/// A server sums the sources often enough to renew its hours, and has yet to sum the last two.
pub fn a_fleet_has_the_percentiles_of_its_logs_read_together(kind: Kind) {
    let (mut store, logs) =
        (kind.store(), (0..11).map(|seed| varied(1000, seed)).collect::<Vec<_>>());
    for (number, log) in logs.iter().enumerate() {
        ingest(&mut store, &format!("db{number}"), log).unwrap();
        // This removes nothing, and has a server bring its sums of all sources up to date.
        if number < 9 {
            store.prune(Pruning::default()).unwrap();
        }
    }
    let [since, until] = [40_000, 190_000].map(time);
    for options in [
        &[("order-by", "p99")][..],
        &[("since", &since), ("until", &until)],
        &[("group-by", "host")],
        &[("user", "a")],
    ] {
        let selection = Selection { has_latencies: options.len() > 1, ..selection(options) };
        assert_eq!(
            without_samples(store.digest(&selection).unwrap()),
            without_samples(direct(&logs.concat(), &selection)),
            "{options:?}"
        );
    }
    let by_source = store
        .digest(&selection(&[("group-by", "source"), ("source", "db3,db4"), ("limit", "1")]))
        .unwrap();
    let own = direct(&logs[by_source.rows[0].name[2..].parse::<usize>().unwrap()], &selection(&[]));
    assert_eq!(
        (&by_source.rows[0].figures, by_source.other.unwrap().figures.stats.count),
        (&own.total, 1000)
    );
    assert_eq!(store.names().unwrap().users, ["a", "it's \\ `b`"]);
}

pub fn sums_outgrow_64_bits_and_totals_have_no_percentiles(kind: Kind) {
    struct Totals<'a, T>(&'a mut T);
    impl<T: TotalsSink> slowlens_core::Sink for Totals<'_, T> {
        fn event(&mut self, event: &slowlens_core::Event<'_>) {
            let mut stats = Stats::default();
            stats.count = 1 << 40;
            stats.merge_metric(
                event.metrics[0].0,
                slowlens_core::Summary::of_total(1 << 40, 1 << 60, None),
            );
            self.0.totals(event, &stats);
        }
    }
    let (mut store, mut events) = (kind.store(), steady(6));
    events.iter_mut().for_each(|event| event.metrics[1] = Some(u64::MAX / 2));
    ingest(&mut store, "one", &events[..3]).unwrap();
    assert_eq!(
        store.digest(&selection(&[])).unwrap().total,
        direct(&events[..3], &selection(&[])).total
    );

    let mut polls = store.ingest("polled").unwrap();
    feed(&events, NameDigits::Keep, &mut Totals(&mut polls));
    polls.finish(&[]).unwrap();
    let stats =
        store.digest(&selection(&[("order-by", "p95"), ("limit", "0")])).unwrap().total.stats;
    let times = stats.get(slowlens_core::Metric::QUERY_TIME).unwrap();
    assert_eq!(
        (stats.count, times.sum, times.percentile(95)),
        ((6 << 40) + 3, (6 << 60) + 21, None)
    );
}
