//! Every event counts once, in whatever form it comes again.

use slowlens_core::NameDigits;
use slowlens_store::{Error, Store};

use crate::Kind;
use crate::common::{self, Made, direct, feed, ingest, selection, steady};
use crate::figures::without_sequence;

fn count(store: &Store) -> u64 {
    store.digest(&selection(&[])).unwrap().total.stats.count
}

/// Each input comes with the number of its events that are new. A second round adds nothing.
#[track_caller]
fn check(kind: Kind, inputs: &[(&[Made], u64)]) {
    let mut store = kind.store();
    let added = |store: &mut Store| {
        inputs
            .iter()
            .map(|(events, _)| ingest(store, "one", events).unwrap().added)
            .collect::<Vec<_>>()
    };
    let expected: Vec<_> = inputs.iter().map(|&(_, new)| new).collect();
    assert_eq!(added(&mut store), expected);
    assert_eq!(added(&mut store), vec![0; inputs.len()]);
    assert_eq!(count(&store), expected.iter().sum::<u64>());
}

pub fn a_log_may_grow_shrink_start_later_or_be_joined_to_another(kind: Kind) {
    let log = steady(3000);
    check(kind, &[(&log[..5], 5), (&log[..2500], 2495), (&log[..2], 0), (&log, 500)]);
    check(kind, &[(&log[..2000], 2000), (&log[1500..], 1000), (&log[2999..], 0), (&log[7..8], 0)]);
    check(kind, &[(&log[2000..], 1000), (&log[..1000], 1000), (&log, 1000)]);
    check(kind, &[(&[&log[2000..], &log[..1000]].concat(), 2000), (&log[..1000], 0)]);
}

pub fn a_copy_that_lost_or_changed_an_entry_adds_only_what_differs(kind: Kind) {
    let (log, mut changed) = (steady(40), steady(40));
    changed[20].metrics[0] = Some(8);
    check(kind, &[(&[&log[..10], &log[11..]].concat(), 39), (&log, 1), (&changed, 1)]);
}

pub fn equal_entries_all_count(kind: Kind) {
    for (start, time) in [(Some(0), Some(7)), (Some(0), None), (None, Some(7))] {
        let log = vec![Made { start, metrics: [time, None], ..Made::default() }; 2500];
        check(kind, &[(&log[..1200], 1200), (&log, 1300)]);
    }
}

pub fn a_loop_in_a_log_without_timings_counts_on_both_sides_of_a_rotation(kind: Kind) {
    let made =
        |table, seconds: i64| Made { table, start: Some(seconds * 1_000_000), ..Made::default() };
    let turns = |seconds| (0..20).map(move |at| made(at % 5, seconds));
    let [old, new] = [0, 1].map(|first| turns(first).chain(turns(first + 1)).collect::<Vec<_>>());
    check(kind, &[(&old, 40), (&new, 40)]);
}

pub fn each_source_has_its_own_logs(kind: Kind) {
    let (mut store, log) = (kind.store(), steady(9));
    ingest(&mut store, "one", &log).unwrap();
    assert_eq!(ingest(&mut store, "two", &log[..2]).unwrap().added, 2);
    let count = |options| store.digest(&selection(options)).map(|digest| digest.total.stats.count);
    assert_eq!((count(&[]).unwrap(), count(&[("source", "two")]).unwrap()), (11, 2));
    assert!(matches!(count(&[("source", "three")]), Err(Error::UnknownSource { .. })));
}

pub fn two_ingests_of_one_log_may_overtake_each_other(kind: Kind) {
    let ([reader, mut a, mut b], log) = (kind.stores(), steady(60));
    let mut ingests = [(a.ingest("one").unwrap(), 0), (b.ingest("one").unwrap(), 0)];
    for (turn, end) in [1, 7, 8, 30, 29, 31, 60, 60].into_iter().enumerate() {
        let (ingest, done) = &mut ingests[turn % 2];
        feed(&log[std::mem::replace(done, end)..end], NameDigits::Keep, ingest);
        ingest.commit(&[common::notice()], None).unwrap();
    }
    assert_eq!(
        without_sequence(reader.digest(&selection(&[])).unwrap()),
        without_sequence(direct(&log, &selection(&[])))
    );
}

pub fn an_ingest_that_does_not_finish_keeps_whole_batches_or_if_asked_nothing(kind: Kind) {
    let log: Vec<_> =
        (0..110_000).map(|at| Made { start: Some(at * 1000), ..Made::default() }).collect();
    let mut store = kind.store();
    feed(&log, NameDigits::Keep, &mut store.ingest("one").unwrap().all_or_nothing());
    assert_eq!(count(&store), 0);
    feed(&log, NameDigits::Keep, &mut store.ingest("one").unwrap());
    assert_eq!(count(&store), 100_000);
    assert_eq!(ingest(&mut store, "one", &log).unwrap().added, 10_000);
}
