//! What only a SQLite store has: its views, and a file that may be something else.

mod common;

use std::fs;

use common::{feed, ingest, steady};
use slowlens_core::NameDigits;
use slowlens_store::{Error, Store};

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
