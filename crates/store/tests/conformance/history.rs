//! Pruning, comparing, and what people say.

use slowlens_core::{Bookmark, NameDigits, ReviewState, UnixMicros};
use slowlens_store::{Error, Pruning};

use crate::Kind;
use crate::common::{Made, direct, feed, ingest, selection, steady};
use crate::figures::{time, without_samples};

pub fn pruning_keeps_hours_then_nothing_and_old_logs_do_not_come_back(kind: Kind) {
    const DAY: i64 = 86_400;
    let (mut store, events) = (kind.store(), steady(3 * DAY / 50));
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
    // Replicas drop their partitions in their own time.
    assert!(
        kind == Kind::Replicas || pruned.bytes_after < pruned.bytes_before * 4 / 5,
        "{pruned:?}"
    );
    let again = ingest(&mut store, "one", &events).unwrap();
    assert_eq!((again.added, again.known, again.expired), (0, 3456, 1728));
    let kept = direct(&events[1728..], &selection(&[]));
    assert_eq!(store.first_and_last(&selection(&[])).unwrap(), kept.total.stats.seen);
    assert_eq!(without_samples(store.digest(&selection(&[])).unwrap()), without_samples(kept));

    let hour = store
        .digest(&selection(&[("since", &time(DAY + 70)), ("until", &time(DAY + 80))]))
        .unwrap();
    assert_eq!((hour.total.stats.count, hour.axis.unwrap().step_seconds), (72, 60));
    assert!(hour.notices.iter().any(|notice| notice.kind == "whole_hours"));
    assert!(matches!(store.digest(&selection(&[("host", "a")])), Err(Error::HostsPruned(_))));
    assert!(store.digest(&selection(&[("host", "a"), ("since", &time(2 * DAY))])).is_ok());
}

pub fn a_follower_goes_on_through_a_prune_and_from_its_bookmark(kind: Kind) {
    let ([mut store, mut other], events) = (kind.stores(), steady(4000));
    let bookmark = Bookmark {
        done_bytes: Some(7),
        read_bytes: 9,
        check: 3,
        database: b"\xff".to_vec(),
        made: UnixMicros(5),
    };
    let mut follower = store.ingest("one").unwrap();
    feed(&events[..30], NameDigits::Keep, &mut follower);
    follower.commit(&[], None).unwrap();
    other
        .prune(Pruning {
            roll_up_before: Some(UnixMicros::from_seconds(86_400)),
            ..Pruning::default()
        })
        .unwrap();
    feed(&events[30..60], NameDigits::Keep, &mut follower);
    follower.commit(&[], Some(("/log", &bookmark))).unwrap();
    drop(follower);
    other
        .prune(Pruning {
            roll_up_before: Some(UnixMicros::from_seconds(86_400)),
            ..Pruning::default()
        })
        .unwrap();

    assert_eq!(
        (other.bookmark("one", "/log").unwrap(), other.bookmark("two", "/log").unwrap()),
        (Some(bookmark), None)
    );
    let mut follower = other.ingest("one").unwrap();
    follower.resume("/log").unwrap();
    feed(&events[60..], NameDigits::Keep, &mut follower);
    assert_eq!(follower.finish(&[]).unwrap().added, 3940);
    assert_eq!(ingest(&mut store, "one", &events).unwrap().added, 0);
    assert_eq!(
        store.digest(&selection(&[])).unwrap().total,
        direct(&events, &selection(&[])).total
    );
}

pub fn annotations_mark_the_sides_of_a_comparison(kind: Kind) {
    let (mut store, at) = (kind.store(), UnixMicros::from_seconds);
    assert_eq!(
        (store.newest_event().unwrap(), store.digest(&selection(&[])).unwrap().rows.len()),
        (None, 0)
    );
    ingest(&mut store, "one", &steady(6000)).unwrap();
    let version = store.version().unwrap();
    let [late, early, again] = [(9000, "it's \\'); --"), (5000, "first"), (9000, "it's \\'); --")]
        .map(|(seconds, text)| store.annotate(at(seconds), text).unwrap());
    assert_eq!((late.id, early.id, &again), (1, 2, &late));
    assert_eq!(store.annotations().unwrap(), [early, late.clone()]);
    assert_ne!(store.version().unwrap(), version);

    let sides = store.around(at(9000), None, &selection(&[])).unwrap();
    assert_eq!(sides.windows, [at(5000)..at(9000), at(9000)..at(95_351)]);
    assert_eq!(sides.digests.map(|digest| digest.total.stats.count), [80, 1728]);
    assert_eq!([2, 2].map(|id| store.remove_annotation(id).unwrap()), [true, false]);
    assert_eq!(store.around(at(9000), None, &selection(&[])).unwrap().windows[0], at(0)..at(9000));
    assert_eq!(store.annotate(at(5000), "first").unwrap().id, 3);
    assert_eq!(store.newest_event().unwrap(), Some(at(299_950)));
}

pub fn a_reviewed_class_is_hidden_until_it_regresses(kind: Kind) {
    let (mut store, mut events) = (kind.store(), steady(400));
    events[200..].iter_mut().for_each(|event| event.metrics[0] = Some(7_000_000_000));
    ingest(&mut store, "one", &events[..200]).unwrap();
    let class = store.digest(&selection(&[])).unwrap().rows[0].id;
    let unreviewed = |store: &slowlens_store::Store| {
        store.digest(&selection(&[("unreviewed", "1")])).unwrap().rows
    };
    store.review(class, false, Some("it's known")).unwrap();
    assert_eq!(unreviewed(&store), []);

    ingest(&mut store, "one", &events).unwrap();
    let review = unreviewed(&store).remove(0).review.unwrap();
    assert_eq!((review.state, &*review.note), (ReviewState::Regressed, "it's known"));
    store.review(class, true, None).unwrap();
    assert_eq!(
        (unreviewed(&store), &*store.reviews().unwrap()[&class].note),
        (vec![], "it's known")
    );
    assert_eq!([(); 2].map(|()| store.clear_review(class).unwrap()), [true, false]);
    assert_eq!(unreviewed(&store)[0].review, None);
}

pub fn a_class_keeps_its_advice_and_its_slowest_samples(kind: Kind) {
    let made = |hour: i64, rows| Made {
        start: Some(hour * 3_600_000_000),
        metrics: [Some(hour as u64), Some(rows)],
        ..Made::default()
    };
    let mut store = kind.store();
    ingest(&mut store, "one", &[made(1, 10), made(2, 20), made(3, 30), made(4, 30), made(5, 50)])
        .unwrap();
    let samples = store.samples(&selection(&[("until", &time(18_000))]), 2).unwrap();
    assert_eq!(
        samples.iter().map(|sample| &*sample.sql).collect::<Vec<_>>(),
        ["SELECT 30 FROM t0", "SELECT 20 FROM t0"]
    );

    let class = store.digest(&selection(&[])).unwrap().rows[0].id;
    ["old", "new"]
        .into_iter()
        .for_each(|json| store.keep_advice(&[(class, json.to_owned())]).unwrap());
    let kept = store.advice(&[class]).unwrap().remove(&class).unwrap();
    assert_eq!(
        kept.iter().map(|advice| (&*advice.json, advice.as_of)).collect::<Vec<_>>(),
        ["old", "new"].map(|json| (json, Some(UnixMicros::from_seconds(18_000))))
    );
}
