#![allow(dead_code, reason = "each test file uses its own part of this")]

use std::num::NonZero;

use jiff::tz::TimeZone;
use slowlens_core::{Event, Notice, Sink};
use slowlens_pipeline::{Pipeline, ReadOptions};

#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    pub sql: String,
    pub fingerprint: String,
    pub truncated: bool,
    /// `user@host/database`
    pub client: String,
    pub start: String,
    /// `name=value`, in the units that users see.
    pub metrics: String,
}

#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    pub events: Vec<Seen>,
    pub notices: Vec<Notice>,
    pub error: Option<String>,
}

impl Sink for Outcome {
    fn event(&mut self, event: &Event<'_>) {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let [user, host, database] = [event.client.user, event.client.host, event.client.database]
            .map(|name| text(name.unwrap_or_default()));
        let metrics = event.metrics.iter().map(|(metric, value)| {
            format!("{}={}", metric.name(), metric.unit().scale(*value as f64))
        });
        self.events.push(Seen {
            sql: text(event.sql),
            fingerprint: text(event.fingerprint),
            truncated: event.truncated,
            client: format!("{user}@{host}/{database}"),
            start: event.start.map(|start| start.timestamp().to_string()).unwrap_or_default(),
            metrics: metrics.collect::<Vec<_>>().join(" "),
        });
    }
}

/// Times without a zone are read as two hours ahead of UTC.
pub fn read_in(log: &[u8], chunk_bytes: usize, threads: usize) -> Outcome {
    let zone = TimeZone::fixed(jiff::tz::offset(2));
    let options = ReadOptions {
        threads: NonZero::new(threads).unwrap(),
        chunk_bytes,
        zone,
        ..ReadOptions::default()
    };
    let mut outcome = Outcome::default();
    match Pipeline::new(options).read(log, &mut outcome) {
        Ok(read) => outcome.notices = read.notices,
        Err(error) => outcome.error = Some(error.to_string()),
    }
    outcome
}

/// Reads a log whole, in tiny chunks and on several threads, which must all agree.
#[track_caller]
pub fn read(log: impl AsRef<[u8]>) -> Outcome {
    let whole = read_in(log.as_ref(), 1 << 20, 1);
    for (chunk_bytes, threads) in [(1, 1), (7, 2), (150, 3)] {
        assert_eq!(
            read_in(log.as_ref(), chunk_bytes, threads),
            whole,
            "in chunks of {chunk_bytes}"
        );
    }
    whole
}

impl Outcome {
    pub fn each(&self, part: fn(&Seen) -> &String) -> Vec<&str> {
        self.events.iter().map(|event| part(event).as_str()).collect()
    }

    /// Checks the statements, and the kinds of the notices.
    #[track_caller]
    pub fn check(&self, statements: &[&str], kinds: &[&str]) {
        assert_eq!(self.error, None);
        assert_eq!(self.each(|event| &event.sql), statements);
        assert_eq!(self.notices.iter().map(|notice| &notice.kind).collect::<Vec<_>>(), kinds);
    }
}
