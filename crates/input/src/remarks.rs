//! Counts what a reader had to skip or interpret, for one notice per kind.

use std::collections::BTreeMap;

use slowlens_core::Notice;

/// A notice names this many places, and counts the rest.
const MAX_OFFSETS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remark {
    /// A record that cannot be read.
    Damaged,
    /// A record whose end is missing.
    Cut,
    /// Lines that are no part of any record.
    ForeignText,
    Hole,
    /// The server logged one in so many.
    Sampled(u64),
    Throttled,
    RoutineBody,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Remarks(BTreeMap<Remark, Cases>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Cases {
    count: u64,
    offsets: Vec<u64>,
}

impl Remarks {
    pub fn add(&mut self, remark: Remark, offset_bytes: u64) {
        let cases = self.0.entry(remark).or_default();
        cases.count += 1;
        if cases.offsets.len() < MAX_OFFSETS {
            cases.offsets.push(offset_bytes);
        }
    }

    pub fn notices(&self) -> Vec<Notice> {
        self.0.iter().map(|(remark, cases)| remark.notice(cases)).collect()
    }
}

impl Remark {
    fn notice(self, cases: &Cases) -> Notice {
        let counted = |one: &str, many: &str| {
            format!("{} {}", cases.count, if cases.count == 1 { one } else { many })
        };
        let places = cases.places();
        let (kind, message) = match self {
            Self::Damaged => (
                "damaged",
                format!("skipped {} {places}", counted("damaged entry", "damaged entries")),
            ),
            Self::Cut => (
                "cut",
                format!(
                    "skipped {} cut short {places}",
                    counted("entry that is", "entries that are")
                ),
            ),
            Self::ForeignText => (
                "foreign_text",
                format!(
                    "ignored {} not part of the log {places}",
                    counted("stretch of text that is", "stretches of text that are")
                ),
            ),
            Self::Hole => (
                "hole",
                format!(
                    "ignored {} of NUL bytes {places}, as rotation by copytruncate or a crash leaves them",
                    counted("run", "runs")
                ),
            ),
            Self::Sampled(rate) => (
                "sampled",
                format!(
                    "the server was logging 1 in {rate} (log_slow_rate_limit) for {}; the figures are those of the log, \
                     not scaled up, since the slowest queries are logged every time",
                    counted("entry", "entries")
                ),
            ),
            Self::Throttled => (
                "throttled",
                format!(
                    "log_throttle_queries_not_using_indexes hid some queries; the class `throttle` has {} with their summed time",
                    counted("entry", "entries")
                ),
            ),
            Self::RoutineBody => (
                "routine_body",
                format!(
                    "{} inside stored routines; their time and rows count once, for the statement that called them. \
                     --order-by routine_query_time ranks them by their own",
                    counted("statement ran", "statements ran")
                ),
            ),
        };
        let skipped = if matches!(self, Self::Damaged | Self::Cut) { cases.count } else { 0 };
        Notice {
            skipped,
            offset_bytes: cases.offsets.first().copied(),
            ..Notice::new(kind, message)
        }
    }
}

impl Cases {
    fn places(&self) -> String {
        let offsets = self.offsets.iter().map(u64::to_string).collect::<Vec<_>>().join(", ");
        match self.count {
            1 => format!("at byte {offsets}"),
            count if count > self.offsets.len() as u64 => format!("at bytes {offsets} and later"),
            _ => format!("at bytes {offsets}"),
        }
    }
}
