//! What only a SQLite store has: its views, and a file that may be something else.

mod common;

use std::fs;

use common::{feed, ingest, pile_up, selection, steady};
use slowlens_core::{NameDigits, UnixMicros};
use slowlens_store::{Error, Pruning, Store};

#[test]
fn the_views_agree_with_the_digest() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    let (mut store, events) = (Store::open_or_create(&path.as_path().into()).unwrap(), steady(300));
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
fn both_sides_of_a_comparison_come_from_the_file_that_was_opened() {
    let folder = tempfile::tempdir().unwrap();
    let [path, other] = [("store", 300), ("other", 200)].map(|(name, events)| {
        let path = folder.path().join(name);
        ingest(&mut Store::open_or_create(&path.as_path().into()).unwrap(), "one", &steady(events))
            .unwrap();
        path
    });
    let store = Store::open(&path.as_path().into()).unwrap();
    let counts = || {
        let sides = store.around(UnixMicros::from_seconds(5000), None, &selection(&[])).unwrap();
        sides.digests.map(|digest| digest.total.stats.count)
    };
    assert_eq!(counts(), [100, 200]);
    fs::rename(other, &path).unwrap();
    assert_eq!(counts(), [100, 200]);
}

#[test]
fn a_file_that_is_no_store_of_this_version_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let [newer, foreign, text, holed, cut] =
        ["newer", "foreign", "text", "holed", "cut"].map(|name| folder.path().join(name));
    drop(Store::open_or_create(&newer.as_path().into()).unwrap());
    rusqlite::Connection::open(&newer).unwrap().pragma_update(None, "user_version", 99).unwrap();
    rusqlite::Connection::open(&foreign).unwrap().execute_batch("CREATE TABLE t (a)").unwrap();
    fs::write(&text, "# Query_time: 1\nSELECT 1;\n").unwrap();
    let byte = folder.path().join("byte");
    fs::write(&byte, "x").unwrap();
    ingest(&mut Store::open_or_create(&holed.as_path().into()).unwrap(), "one", &steady(5000))
        .unwrap();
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
        assert!(
            Store::open_or_create(&path.as_path().into())
                .err()
                .unwrap()
                .to_string()
                .contains(cause)
        );
        assert_eq!(fs::read(path).unwrap(), before);
    }
    assert!(matches!(
        Store::open(&folder.path().join("missing").as_path().into()),
        Err(Error::Missing)
    ));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(&newer.metadata().unwrap().permissions()) & 0o777,
        0o600
    );
}

#[test]
fn format_1_is_read_untouched_and_migrated_once_by_writers_that_race() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    let released = include_bytes!("../../../fixtures/store/v1.sqlite");
    fs::write(&path, released).unwrap();
    let (address, all) = (path.as_path().into(), selection(&[]));
    let before = Store::open(&address).unwrap().digest(&all).unwrap();
    let reader = Store::open(&address).unwrap();
    assert_eq!(reader.pile_ups(&all, 9).unwrap().count, 0);
    assert!(fs::read(&path).unwrap() == released);

    let start = std::sync::Barrier::new(4);
    std::thread::scope(|scope| {
        for connection in 1..=4 {
            let (address, start) = (&address, &start);
            scope.spawn(move || {
                start.wait();
                let mut store = Store::open_or_create(address).unwrap();
                store.keep_pile_up("demo", &pile_up([100, 130], connection, 5)).unwrap();
            });
        }
    });
    assert_eq!(reader.pile_ups(&all, 9).unwrap().count, 4);
    assert_eq!(reader.digest(&all).unwrap(), before);

    let connection = rusqlite::Connection::open(&path).unwrap();
    let text = |sql: &str| connection.query_row(sql, [], |row| row.get::<_, String>(0)).unwrap();
    assert_eq!(
        text(
            "SELECT concat_ws(' ', user_version, time, end_time, source, kind, waiting, likely, classes, blocker ->> 'idle')
             FROM pile_ups, pragma_user_version WHERE connection = 2"
        ),
        "2 100 130 demo row_lock 5 1 0000000000000002 0"
    );
    let expire_before = Some(UnixMicros::from_seconds(86_400));
    let pruning = Pruning { expire_before, ..Pruning::default() };
    Store::open_to_write(&address).unwrap().prune(pruning).unwrap();
    assert_eq!(text("SELECT count(*) || ' left' FROM pile_ups"), "0 left");
}
