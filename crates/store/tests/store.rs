use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use slowlens_core::{
    Aggregator, Client, Digest, Event, Metric, NameDigits, Notice, Selection, Sink, UnixMicros,
};
use slowlens_fingerprint::Fingerprinter;
use slowlens_store::{Error, Ingested, Store};

#[derive(Clone, Debug)]
struct Made {
    table: u8,
    client: [Option<&'static str>; 3],
    start: Option<i64>,
    metrics: [Option<u64>; 2],
}

fn feed(events: &[Made], digits: NameDigits, sink: &mut impl Sink) {
    let mut fingerprinter = Fingerprinter::new(digits);
    for (number, made) in events.iter().enumerate() {
        let sql = format!("SELECT {number} FROM t{}", made.table);
        let fingerprint = fingerprinter.fingerprint(sql.as_bytes());
        let [database, user, host] = made.client.map(|name| name.map(str::as_bytes));
        let metrics = [Metric::QUERY_TIME, Metric::ROWS_SENT].into_iter().zip(made.metrics);
        sink.event(&Event {
            class: fingerprint.id,
            fingerprint: fingerprint.text,
            sql: sql.as_bytes(),
            truncated: false,
            start: made.start.map(UnixMicros),
            client: Client { database, user, host },
            metrics: &metrics
                .filter_map(|(metric, value)| Some((metric, value?)))
                .collect::<Vec<_>>(),
        });
    }
}

fn ingest(store: &mut Store, source: &str, events: &[Made]) -> Result<Ingested, Error> {
    let mut ingest = store.ingest(source)?;
    feed(events, NameDigits::Keep, &mut ingest);
    ingest.finish(&[Notice { skipped: 1, ..Notice::new("damaged", "skipped 1") }])
}

fn selection(options: &[(&str, &str)]) -> Selection {
    let mut selection = Selection::default();
    options.iter().for_each(|(name, value)| selection.set(name, value).unwrap());
    selection
}

fn direct(events: &[Made], selection: &Selection) -> Digest {
    let mut aggregator = Aggregator::new(selection);
    feed(events, selection.digits, &mut aggregator);
    aggregator.finish(vec![Notice { skipped: 1, ..Notice::new("damaged", "skipped 1") }]).unwrap()
}

fn events() -> impl Strategy<Value = Vec<Made>> {
    let name = || prop::sample::select(vec![None, Some("a"), Some("b")]);
    let value = || prop::option::weighted(0.9, prop_oneof![0..3_u64, 0..1_000_000_000_000_u64]);
    let start = prop::option::weighted(0.9, -60_000_000..240_000_000_i64);
    let made = (0..3_u8, [name(), name(), name()], start, [value(), value()]);
    prop::collection::vec(
        made.prop_map(|(table, client, start, metrics)| Made { table, client, start, metrics }),
        1..400,
    )
}

fn steady(count: i64) -> Vec<Made> {
    (0..count)
        .map(|at| Made {
            table: 0,
            client: [None; 3],
            start: Some(at * 50_000_000),
            metrics: [Some(7), None],
        })
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_store_gives_the_digest_that_the_events_give(events in events(), first in any::<prop::sample::Index>()) {
        let mut store = Store::temporary().unwrap();
        ingest(&mut store, "one", &events[..=first.index(events.len())]).unwrap();
        ingest(&mut store, "one", &events).unwrap();
        for options in [
            &[][..],
            &[("database", "a"), ("user", "b"), ("limit", "1")],
            &[("group-by", "table")],
            &[("group-by", "user"), ("match", "t[12]")],
            &[("fold-numbers", "true")],
        ] {
            prop_assert_eq!(store.digest(&selection(options)).unwrap(), direct(&events, &selection(options)));
        }
        // Samples are kept by day, database and user, so here only the figures need agree.
        let narrow = selection(&[("since", "1970-01-01T00:01:00Z"), ("until", "1970-01-01T00:03:00Z"), ("host", "a")]);
        let (mut stored, mut read) = (store.digest(&narrow).unwrap(), direct(&events, &narrow));
        for row in stored.rows.iter_mut().chain(&mut read.rows) {
            prop_assert!(row.sample.take().is_some());
        }
        prop_assert_eq!(stored, read);
    }
}

#[test]
fn a_log_too_long_to_hold_in_memory_is_stored_whole() {
    let (mut store, events) = (Store::temporary().unwrap(), steady(30_000));
    ingest(&mut store, "one", &events).unwrap();
    assert_eq!(store.digest(&selection(&[])).unwrap(), direct(&events, &selection(&[])));
}

#[test]
fn ingesting_again_adds_only_what_is_new() {
    let (mut store, mut events) = (Store::temporary().unwrap(), steady(9));
    assert_eq!(ingest(&mut store, "one", &events[..5]).unwrap(), Ingested { added: 5, known: 0 });
    assert_eq!(ingest(&mut store, "one", &events).unwrap(), Ingested { added: 4, known: 5 });
    assert_eq!(ingest(&mut store, "one", &events[..2]).unwrap(), Ingested { added: 0, known: 2 });
    assert_eq!(ingest(&mut store, "two", &events[..2]).unwrap(), Ingested { added: 2, known: 0 });
    events[3].metrics[0] = Some(8);
    assert!(matches!(ingest(&mut store, "one", &events), Err(Error::Diverged)));

    let count = |options| store.digest(&selection(options)).map(|digest| digest.total.stats.count);
    assert_eq!((count(&[]).unwrap(), count(&[("source", "two")]).unwrap()), (11, 2));
    assert!(matches!(count(&[("source", "three")]), Err(Error::UnknownSource { .. })));
}

#[test]
fn an_ingest_that_does_not_finish_stores_nothing() {
    let mut store = Store::temporary().unwrap();
    feed(&steady(30_000), NameDigits::Keep, &mut store.ingest("one").unwrap());
    assert_eq!(store.digest(&selection(&[])).unwrap().total.stats.count, 0);
}

#[test]
fn a_file_that_is_no_store_of_this_version_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let [newer, foreign, text] = ["newer", "foreign", "text"].map(|name| folder.path().join(name));
    drop(Store::open_or_create(&newer).unwrap());
    rusqlite::Connection::open(&newer).unwrap().pragma_update(None, "user_version", 99).unwrap();
    rusqlite::Connection::open(&foreign).unwrap().execute_batch("CREATE TABLE t (a)").unwrap();
    fs::write(&text, "# Query_time: 1\nSELECT 1;\n").unwrap();

    for (path, cause) in [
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
