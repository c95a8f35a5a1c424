mod common;

use std::fs;

use common::{Made, direct, feed, ingest, selection, steady, store};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use slowlens_core::{Digest, NameDigits, Selection, UnixMicros};
use slowlens_store::{Error, Pruning, Store};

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

fn without_samples(mut digest: Digest) -> Digest {
    digest.rows.iter_mut().for_each(|row| row.sample = None);
    digest.notices.retain(|notice| notice.kind != "damaged");
    digest
}

/// A store numbers the events of all its inputs in one sequence.
fn without_sequence(mut digest: Digest) -> Digest {
    digest
        .rows
        .iter_mut()
        .flat_map(|row| &mut row.sample)
        .for_each(|sample| sample.rank.sequence = 0);
    digest
}

fn time(seconds: i64) -> String {
    UnixMicros::from_seconds(seconds).timestamp().to_string()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_store_gives_the_digest_that_the_events_give(
        events in events(),
        first in any::<prop::sample::Index>(),
        [since, until] in [0..100_i64, 0..100_i64],
    ) {
        // The first part is rolled up, and the rest is left fresh, as a follower leaves it.
        let mut store = store();
        ingest(&mut store, "one", &events[..=first.index(events.len())]).unwrap();
        let mut follower = store.ingest("one").unwrap();
        feed(&events, NameDigits::Keep, &mut follower);
        follower.commit(&[common::notice()], None).unwrap();
        drop(follower);

        let span = events.iter().filter_map(|event| event.start).max().unwrap_or(0).max(0) / 1_000_000;
        let [since, until] = [span * since / 200 - span / 5, span / 3 + span * until / 100 + 1].map(time);
        for _ in ["fresh", "rolled up"] {
            for options in [
                &[][..],
                &[("database", "a"), ("user", "b"), ("limit", "1")],
                &[("group-by", "table")],
                &[("group-by", "user"), ("match", "t[12]")],
                &[("fold-numbers", "true")],
            ] {
                let [stored, read] = [store.digest(&selection(options)).unwrap(), direct(&events, &selection(options))];
prop_assert_eq!(without_sequence(stored), without_sequence(read));
            }
            let detailed = Selection { has_latencies: true, ..selection(&[]) };
            prop_assert_eq!(without_sequence(store.digest(&detailed).unwrap()), without_sequence(direct(&events, &detailed)));
            // Not every event that could be a sample is kept, so here only the figures need agree.
            for options in [
                &[("since", &*since), ("until", &until)][..],
                &[("since", &since), ("host", "a")],
                &[("until", &until), ("group-by", "host")],
                &[("group-by", "host"), ("user", "a")],
                &[("group-by", "tag:route")],
                &[("tag", "route=a")],
            ] {
                let stored = store.digest(&selection(options)).unwrap();
                prop_assert!(options.iter().any(|(name, _)| *name == "group-by") || stored.rows.iter().all(|row| row.sample.is_some()));
                prop_assert_eq!(without_samples(stored), without_samples(direct(&events, &selection(options))), "{:?}", options);
            }
            ingest(&mut store, "one", &events).unwrap();
        }
    }
}

#[test]
fn pruning_keeps_hours_then_nothing_and_old_logs_do_not_come_back() {
    const DAY: i64 = 86_400;
    let (mut store, events) = (store(), steady(3 * DAY / 50));
    ingest(&mut store, "one", &events).unwrap();
    let at = |seconds| Some(UnixMicros::from_seconds(seconds));
    let pruning =
        Pruning { roll_up_before: at(2 * DAY + 5), expire_before: at(DAY + 5), is_dry_run: true };
    let planned = store.prune(pruning).unwrap();
    assert_eq!(
        [planned.expired, planned.rolled_up],
        [at(DAY).zip(Some(1728)), at(2 * DAY).zip(Some(1728))]
    );
    assert_eq!(store.digest(&selection(&[])).unwrap().total.stats.count, 5184);

    let pruned = store.prune(Pruning { is_dry_run: false, ..pruning }).unwrap();
    assert!(pruned.bytes_after < pruned.bytes_before * 4 / 5, "{pruned:?}");
    let again = ingest(&mut store, "one", &events).unwrap();
    assert_eq!((again.added, again.known, again.expired), (0, 3456, 1728));
    let kept = direct(&events[1728..], &selection(&[]));
    assert_eq!(without_samples(store.digest(&selection(&[])).unwrap()), without_samples(kept));

    let hour = store
        .digest(&selection(&[("since", &time(DAY + 70)), ("until", &time(DAY + 80))]))
        .unwrap();
    assert_eq!((hour.total.stats.count, hour.axis.unwrap().step_seconds), (72, 60));
    assert!(hour.notices.iter().any(|notice| notice.kind == "whole_hours"));
    assert!(matches!(store.digest(&selection(&[("host", "a")])), Err(Error::HostsPruned(_))));
    assert!(store.digest(&selection(&[("host", "a"), ("since", &time(2 * DAY))])).is_ok());
}

#[test]
fn the_views_agree_with_the_digest() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    let (mut store, events) = (Store::open_or_create(&path).unwrap(), steady(300));
    ingest(&mut store, "one", &events[..200]).unwrap();
    let mut follower = store.ingest("one").unwrap();
    feed(&events, NameDigits::Keep, &mut follower);
    follower.commit(&[], None).unwrap();
    for view in ["class_minutes", "class_hours", "class_totals"] {
        let sql = format!(
            "SELECT sum(events), round(sum(query_seconds) * 1e9), max(fingerprint) FROM {view}"
        );
        let found: (i64, f64, String) = rusqlite::Connection::open(&path)
            .unwrap()
            .query_row(&sql, [], |row| row.try_into())
            .unwrap();
        assert_eq!(found, (300, 2100.0, "select ? from t0".to_owned()), "{view}");
    }
}

#[test]
fn a_file_that_is_no_store_of_this_version_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let [newer, foreign, text, holed, cut] =
        ["newer", "foreign", "text", "holed", "cut"].map(|name| folder.path().join(name));
    drop(Store::open_or_create(&newer).unwrap());
    rusqlite::Connection::open(&newer).unwrap().pragma_update(None, "user_version", 99).unwrap();
    rusqlite::Connection::open(&foreign).unwrap().execute_batch("CREATE TABLE t (a)").unwrap();
    fs::write(&text, "# Query_time: 1\nSELECT 1;\n").unwrap();
    let byte = folder.path().join("byte");
    fs::write(&byte, "x").unwrap();
    ingest(&mut Store::open_or_create(&holed).unwrap(), "one", &steady(5000)).unwrap();
    let mut bytes = fs::read(&holed).unwrap();
    let middle = bytes.len() / 8192 * 4096;
    fs::write(&cut, &bytes[..middle]).unwrap();
    bytes[middle..middle + 8192].fill(0x5a);
    fs::write(&holed, bytes).unwrap();

    for (path, cause) in [
        (&byte, "not a slowlens store"),
        (&holed, "damaged"),
        (&cut, "damaged"),
        (&newer, "version 99"),
        (&foreign, "not a slowlens store"),
        (&text, "not a slowlens store"),
    ] {
        let before = fs::read(path).unwrap();
        assert!(Store::open_or_create(path).err().unwrap().to_string().contains(cause));
        assert_eq!(fs::read(path).unwrap(), before);
    }
    assert!(matches!(Store::open(&folder.path().join("missing")), Err(Error::Missing)));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(&newer.metadata().unwrap().permissions()) & 0o777,
        0o600
    );
}
