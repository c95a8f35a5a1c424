//! Captures that servers wrote, the same ones transformed, and conversations built byte by byte.

mod files;
mod limits;
mod network;
mod prepared;
mod protocol;
mod talk;
mod wire;

use std::collections::BTreeMap;
use std::io::BufReader;

use proptest::test_runner::{Config, RngSeed};
use slowlens_capture::{CaptureError, CaptureOptions};
use slowlens_core::{ClassId, Event, NameDigits, Recorder, Sink};

/// Every kind of connection whose statements can be read, but for the one of 17 MB.
const FIXTURES: [&str; 9] = [
    "mariadb-cli.pcap",
    "mariadb-prepared-jdbc-pipelined.pcap",
    "mysql84-cli-attributes.pcap",
    "mysql84-prepared-node.pcap",
    "mysql84-segmented.pcap",
    "mysql84-zlib.pcap",
    "mysql96-cli-rsa-login.pcap",
    "mysql96-prepared-jdbc-cursor.pcap",
    "mysql96-zstd.pcap",
];

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../fixtures/capture/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(3306), failure_persistence: None, ..Config::default() }
}

#[derive(Clone, Debug, PartialEq)]
struct Seen {
    sql: String,
    class: ClassId,
    /// As `user@host/database`.
    client: String,
    start_micros: Option<i64>,
    metrics: BTreeMap<&'static str, u64>,
}

#[derive(Debug, Default, PartialEq)]
struct Found {
    events: Vec<Seen>,
    notices: Vec<String>,
}

impl Sink for Found {
    fn event(&mut self, event: &Event<'_>) {
        let [user, host, database] = [event.client.user, event.client.host, event.client.database]
            .map(|name| String::from_utf8_lossy(name.unwrap_or_default()));
        self.events.push(Seen {
            sql: String::from_utf8_lossy(event.sql).into_owned(),
            class: event.class,
            client: format!("{user}@{host}/{database}"),
            start_micros: event.start.map(|start| start.0),
            metrics: event.metrics.iter().map(|(metric, value)| (metric.name(), *value)).collect(),
        });
    }
}

impl Found {
    fn statements(&self) -> Vec<&str> {
        self.events.iter().map(|event| event.sql.as_str()).collect()
    }

    fn metric(&self, name: &str) -> Vec<Option<u64>> {
        self.events.iter().map(|event| event.metrics.get(name).copied()).collect()
    }

    /// Events of different connections may change places when one waits for a packet.
    fn sorted(mut self) -> Self {
        self.events.sort_by_key(|event| (event.start_micros, event.sql.clone()));
        self
    }
}

fn try_read(bytes: &[u8], port: Option<u16>, read_bytes: usize) -> Result<Found, CaptureError> {
    let mut found = Found::default();
    let mut recorder = Recorder::new(NameDigits::Keep, &mut found);
    let options = CaptureOptions { port, zone: jiff::tz::TimeZone::UTC };
    let mut input = BufReader::with_capacity(read_bytes, bytes);
    slowlens_capture::read(&mut input, &options, &mut recorder)?;
    let notices = recorder.remarks.notices();
    found.notices = notices.iter().map(|notice| notice.kind.to_string()).collect();
    Ok(found)
}

/// Reads without being told the port.
fn read(bytes: &[u8]) -> Found {
    assert!(slowlens_capture::recognises(bytes));
    try_read(bytes, None, 1 << 16).unwrap()
}
