#![allow(dead_code, reason = "each test file uses its own part of this")]

use std::sync::atomic::{AtomicU32, Ordering};

use slowlens_core::{
    Aggregator, Blocker, Client, Digest, Event, Metric, NameDigits, Notice, Origin, PileUp,
    Selection, Sink, UnixMicros,
};
use slowlens_fingerprint::Fingerprinter;
use slowlens_store::{Error, Ingested, Store};

#[derive(Clone, Debug, Default)]
pub struct Made {
    pub table: u8,
    pub client: [Option<&'static str>; 3],
    pub route: Option<&'static str>,
    pub start: Option<i64>,
    pub metrics: [Option<u64>; 2],
}

/// The URL of a database that no other test uses, on one of the servers of `scripts/with-servers`.
pub fn new_database(server: &str, options: &str) -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let server = std::env::var(format!("SLOWLENS_TEST_{server}"))
        .expect("run this under scripts/with-servers");
    format!(
        "{server}/test_{}_{}{options}",
        std::process::id(),
        COUNT.fetch_add(1, Ordering::Relaxed)
    )
}

pub fn feed(events: &[Made], digits: NameDigits, sink: &mut impl Sink) {
    let mut fingerprinter = Fingerprinter::new(digits);
    for (at, made) in events.iter().enumerate() {
        let comment = made.route.map(|route| format!(" /*route='{route}'*/")).unwrap_or_default();
        let sql = format!("SELECT {} FROM t{}{comment}", made.metrics[1].unwrap_or(0), made.table);
        let fingerprint = fingerprinter.fingerprint(sql.as_bytes());
        let [database, user, host] = made.client.map(|name| name.map(str::as_bytes));
        let metrics = [Metric::QUERY_TIME, Metric::ROWS_SENT].into_iter().zip(made.metrics);
        sink.event(&Event {
            origin: Origin { offset_bytes: at as u64, ..Origin::default() },
            class: fingerprint.id,
            fingerprint: fingerprint.text,
            sql: sql.as_bytes(),
            truncated: false,
            start: made.start.map(UnixMicros),
            client: Client { database, user, host, connection: None },
            metrics: &metrics
                .filter_map(|(metric, value)| Some((metric, value?)))
                .collect::<Vec<_>>(),
        });
    }
}

pub fn notice() -> Notice {
    Notice { skipped: 1, ..Notice::new("damaged", "skipped 1") }
}

pub fn ingest(store: &mut Store, source: &str, events: &[Made]) -> Result<Ingested, Error> {
    let mut ingest = store.ingest(source)?;
    feed(events, NameDigits::Keep, &mut ingest);
    ingest.finish(&[notice()])
}

pub fn selection(options: &[(&str, &str)]) -> Selection {
    let mut selection = Selection::default();
    options.iter().for_each(|(name, value)| selection.set(name, value).unwrap());
    selection
}

pub fn direct(events: &[Made], selection: &Selection) -> Digest {
    let mut aggregator = Aggregator::new(selection);
    feed(events, selection.digits, &mut aggregator);
    aggregator.finish(vec![notice()]).unwrap()
}

/// From the first second to the last.
pub fn pile_up([start, end]: [i64; 2], connection: u64, waiting: u64) -> PileUp {
    let blocker = Blocker {
        connection,
        waiting,
        likely: true,
        user: Some("it's \\'); --".to_owned()),
        statements: vec![r#"UPDATE t SET a = '"kind":"é"'"#.to_owned()],
        classes: vec![format!("{connection:016x}")],
        ..Blocker::default()
    };
    PileUp { start: UnixMicros::from_seconds(start), end: UnixMicros::from_seconds(end), blocker }
}

/// One event every 50 seconds.
pub fn steady(count: i64) -> Vec<Made> {
    (0..count)
        .map(|at| Made {
            start: Some(at * 50_000_000),
            metrics: [Some(7), None],
            ..Made::default()
        })
        .collect()
}
