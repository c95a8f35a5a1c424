//! The typical samples of a class, and those of its databases.

use std::collections::HashMap;

use slowlens_core::{
    Aggregator, ClassId, Client, Digest, Event, KeptEvent, Metric, Origin, Rank, Sampler,
    Selection, Sink, TYPICAL_SAMPLES, UnixMicros,
};

/// The offset, the class, the SQL, the database and the query time. All are in one second.
type Call = (u64, u64, String, String, u64);

fn digest(calls: impl IntoIterator<Item = Call>) -> Digest {
    let mut selection = Selection { has_samples: true, ..Selection::default() };
    selection.set("limit", "all").unwrap();
    let mut aggregator = Aggregator::new(&selection);
    for call in calls {
        let weight = if call.3 == "one in nine" { 9 } else { 1 };
        with_event(&call, |event| aggregator.scaled(event, weight));
    }
    aggregator.finish(Vec::new()).unwrap()
}

fn with_event((offset_bytes, class, sql, database, nanos): &Call, take: impl FnOnce(&Event<'_>)) {
    let (database, connection) = (Some(database.as_bytes()), Some(offset_bytes % 5));
    take(&Event {
        class: ClassId(*class),
        fingerprint: b"select ?",
        sql: sql.as_bytes(),
        truncated: false,
        start: Some(UnixMicros::from_seconds(100)),
        client: Client { database, connection, ..Client::default() },
        metrics: &[(Metric::QUERY_TIME, *nanos)],
        origin: Origin { offset_bytes: *offset_bytes, ..Origin::default() },
    });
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
        let [small, large] = &row.samples.by_database[..] else { panic!("{row:?}") };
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
fn the_samples_are_those_of_a_sampler_that_is_offered_every_event() {
    // Thousands of classes of a call or two, and busy ones: of one database, of two, and of many.
    let call = |at: u64| {
        let mixed = at.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24;
        let (class, database) = match mixed % 8 {
            0 => (0, 0),
            1 => (1, u64::from(at > 40_000)),
            2 => (2, mixed % 101),
            _ => (mixed % 30_011 + 3, u64::from(mixed.is_multiple_of(7))),
        };
        (at, class, format!("SELECT {at}"), format!("db{database}"), mixed % 10_007)
    };
    let mut samplers = HashMap::<_, Sampler<_>>::new();
    for (sequence, call) in (1..).zip((0..80_000).map(call)) {
        with_event(&call, |event| {
            let (rank, mut kept) = (Rank::of(event, sequence), KeptEvent::default());
            kept.offer(event, rank);
            let sampler = samplers.entry(event.class).or_default();
            sampler.offer(call.3.as_bytes(), [rank, rank.drawn(event, 1)], || kept.sample());
        });
    }
    let digest = digest((0..80_000).map(call));
    assert_eq!(digest.rows.len(), samplers.len());
    for row in digest.rows {
        assert_eq!(row.samples, samplers[&row.id].finish(Clone::clone), "{}", row.id);
    }
}

#[test]
fn classes_that_are_folded_away_take_their_samples_with_them() {
    let sql = format!("SELECT '{}'", "x".repeat(1000));
    let digest = digest((0..200_000).map(|at| (at, at, sql.clone(), "db".into(), at)));
    assert_eq!(Vec::from_iter(digest.notices.iter().map(|notice| &*notice.kind)), ["class_cap"]);
    assert!(digest.rows.iter().all(|row| row.samples.typical.len() == 1));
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
    let digest = digest((0..1000).map(|at| (at, at / 2, sql.clone(), "db".into(), 1000 - at)));
    assert_eq!((digest.classes, digest.other), (500, None));
    assert_eq!(digest.notices[0].kind, "sample_cap");
    assert_eq!(digest.rows[0].samples.typical.len(), 1);
    assert!(digest.rows.iter().any(|row| row.samples.typical.is_empty()));
}
