//! Pile-ups, which are kept beside the figures.

use slowlens_core::{ClassId, Selection, UnixMicros};
use slowlens_store::{Pruning, Store};

use crate::Kind;
use crate::common::{ingest, pile_up, selection, steady};
use crate::figures::time;

pub fn a_pile_up_is_replaced_chosen_ranked_and_expired(kind: Kind) {
    const DAY: i64 = 86_400;
    let [mut store, mut sampler] = kind.stores();
    let all = [
        ("one", pile_up([100, 130], 1, 9)),
        ("two", pile_up([DAY + 50, DAY + 90], 2, 4)),
        ("two", pile_up([100, 110], 1, 4)),
        ("one", pile_up([100, 100], 3, 2)),
    ];
    std::thread::scope(|scope| {
        scope.spawn(|| ingest(&mut store, "one", &steady(100)).unwrap());
        sampler.keep_pile_up("one", &pile_up([100, 105], 1, 3)).unwrap();
        all[1..].iter().for_each(|(source, kept)| sampler.keep_pile_up(source, kept).unwrap());
    });
    let version = store.version().unwrap();
    sampler.keep_pile_up("one", &all[0].1).unwrap();
    assert_ne!(store.version().unwrap(), version);

    let check = |store: &Store, selection: Selection, limit, listed: &[usize], count| {
        let found = store.pile_ups(&selection, limit).unwrap();
        let listed = listed.iter().map(|&at| (all[at].0.to_owned(), all[at].1.clone()));
        assert_eq!((found.worst, found.count), (listed.collect(), count));
    };
    check(&store, selection(&[]), 9, &[0, 1, 2, 3], 4);
    check(&store, selection(&[]), 2, &[0, 1], 4);
    check(&store, selection(&[("source", "two")]), 9, &[1, 2], 2);
    check(&store, selection(&[("since", &time(130)), ("until", &time(DAY + 50))]), 9, &[0], 1);
    check(&store, selection(&[("since", &time(131))]), 9, &[1], 1);
    // That source has no events, and is a source all the same.
    assert_eq!(store.digest(&selection(&[("source", "two")])).unwrap().total.stats.count, 0);
    assert_eq!(store.digest(&selection(&[("source", "one,two")])).unwrap().total.stats.count, 100);
    let mut of_class = selection(&[]);
    of_class.filter.classes = vec![ClassId(2), ClassId(3)];
    check(&store, of_class, 9, &[1, 3], 2);

    let at = |seconds| Some(UnixMicros::from_seconds(seconds));
    let pruning =
        Pruning { roll_up_before: at(2 * DAY), expire_before: at(DAY), is_dry_run: false };
    store.prune(pruning).unwrap();
    check(&store, selection(&[]), 9, &[1], 1);
    check(&store, selection(&[("since", &time(DAY + 91))]), 9, &[], 0);
}
