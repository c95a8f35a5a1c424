//! The typical samples of a class, and those of its databases.

use slowlens_core::{
    Aggregator, ClassId, Client, Digest, Event, Metric, Origin, Selection, Sink, TYPICAL_SAMPLES,
    UnixMicros,
};

/// The offset, the class, the SQL, the database and the query time. All are in one second.
type Call = (u64, u64, String, String, u64);

fn digest(calls: impl IntoIterator<Item = Call>) -> Digest {
    let mut selection = Selection { has_samples: true, ..Selection::default() };
    selection.set("limit", "all").unwrap();
    let mut aggregator = Aggregator::new(&selection);
    for (offset_bytes, class, sql, database, nanos) in calls {
        let event = Event {
            class: ClassId(class),
            fingerprint: b"select ?",
            sql: sql.as_bytes(),
            truncated: false,
            start: Some(UnixMicros::from_seconds(100)),
            client: Client { database: Some(database.as_bytes()), ..Client::default() },
            metrics: &[(Metric::QUERY_TIME, nanos)],
            origin: Origin { offset_bytes, ..Origin::default() },
        };
        aggregator.scaled(&event, if database == "one in nine" { 9 } else { 1 });
    }
    aggregator.finish(Vec::new()).unwrap()
}

#[test]
fn a_call_is_as_likely_to_be_typical_as_any_other() {
    // Of each class, a tenth is slow, comes first, and has no two calls alike.
    let calls = (0..100_000).map(|at| match at % 200 {
        0..20 => (at, at / 200, format!("SELECT {at}"), "small".into(), 1000 + at),
        _ => (at, at / 200, "SELECT 0".into(), "large".into(), 1),
    });
    let digest = digest(calls);
    let typical: Vec<_> = digest.rows.iter().flat_map(|row| &row.samples.typical).collect();
    assert_eq!(typical.len(), 500 * TYPICAL_SAMPLES);
    let slow = typical.iter().filter(|sample| sample.sql != "SELECT 0").count();
    assert!((160..240).contains(&slow), "{slow} of 2,000");
    for row in &digest.rows {
        let [large, small] = &row.samples.by_database[..] else { panic!("{row:?}") };
        assert_eq!(Some(&small.slowest), row.sample.as_ref());
        assert!(large.typical.len() == TYPICAL_SAMPLES && !small.typical.is_empty());
        assert!(small.typical.iter().all(|sample| sample.database.as_deref() == Some("small")));
    }
}

#[test]
fn an_event_of_a_sampled_log_is_drawn_for_all_the_calls_that_it_stands_for() {
    let database = |at| if at % 2 == 0 { "all" } else { "one in nine" }.to_owned();
    let digest = digest((0..100_000).map(|at| (at, at / 200, "SELECT 0".into(), database(at), 1)));
    let typical = digest.rows.iter().flat_map(|row| &row.samples.typical);
    let unscaled = typical.filter(|sample| sample.database.as_deref() == Some("all")).count();
    assert!((160..240).contains(&unscaled), "{unscaled} of 2,000");
}

#[test]
fn every_tenant_is_named_and_the_order_of_events_does_not_matter() {
    let calls =
        || (0..5000).map(|at| (at, 1, format!("SELECT {at}"), format!("tenant{}", at % 500), at));
    let [forwards, backwards] = [digest(calls()), digest(calls().rev())].map(|mut digest| {
        let mut row = digest.rows.remove(0);
        row.samples.by_database.iter_mut().for_each(|samples| samples.slowest.rank.sequence = 0);
        row
    });
    assert_eq!(forwards.samples, backwards.samples);
    assert_eq!(forwards.samples.by_database.len(), 8);
    assert_eq!(forwards.figures.databases.len(), 500);
    assert!(forwards.figures.databases.iter().all(|&(_, calls)| calls == 10));
}

#[test]
fn passwords_are_masked_in_every_sample() {
    let call = |at| (at, 1, "ALTER USER a IDENTIFIED BY 'hunter2'".to_owned(), "db".into(), at);
    let samples = format!("{:?}", digest((0..20).map(call)).rows[0].samples);
    assert!(samples.contains("IDENTIFIED BY") && !samples.contains("hunter2"), "{samples}");
}

#[test]
fn at_their_cap_light_classes_lose_their_samples_and_no_figure() {
    let sql = format!("SELECT '{}'", "x".repeat(200_000));
    let digest = digest((0..300).map(|at| (at, at, sql.clone(), "db".into(), 1000 - at)));
    assert_eq!((digest.classes, digest.other), (300, None));
    assert_eq!(digest.notices[0].kind, "sample_cap");
    assert_eq!(digest.rows[0].samples.typical.len(), 1);
    assert!(digest.rows.iter().any(|row| row.samples.typical.is_empty()));
}
