//! Adds events up by one `--group-by` attribute.

use std::collections::BTreeMap;

use foldhash::HashMap;
use slowlens_core::{KeptEvent, Metric, Notice, Rank, Sample, Stats, Summary};
use slowlens_fingerprint::pt;
use slowlens_fingerprint::{redact, tables};

use crate::distill::distill;
use crate::record::{Attribute, LogClock};
use crate::{PtEvent, PtOrder};

/// Past either, events of new classes count in the totals alone.
const MAX_CLASSES: usize = 100_000;
const MAX_TEXT_BYTES: usize = 512 << 20;

pub struct PtGrouping {
    pub attribute: String,
    pub(crate) order: PtOrder,
    pub(crate) total: PtClass,
    pub(crate) classes: HashMap<Vec<u8>, PtClass>,
    text_bytes: usize,
    unclassed: u64,
}

#[derive(Default)]
pub struct PtClass {
    pub(crate) stats: Stats,
    pub(crate) clocks: Option<(LogClock, LogClock)>,
    /// Events by the power of ten of their time, from 1 µs to 10 s and more.
    pub(crate) histogram: [u64; 8],
    /// Events by attribute and value.
    pub(crate) texts: BTreeMap<String, BTreeMap<Vec<u8>, u64>>,
    worst: KeptEvent,
    pub(crate) worst_place: LogOffset,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct LogOffset {
    pub(crate) position: u64,
    pub(crate) clock: Option<LogClock>,
    pub(crate) query_nanos: u64,
}

impl PtGrouping {
    pub fn new(attribute: &str, order: PtOrder) -> Self {
        let (total, classes) = Default::default();
        Self { attribute: attribute.to_owned(), order, total, classes, text_bytes: 0, unclassed: 0 }
    }

    pub fn is_by_fingerprint(&self) -> bool {
        self.attribute == "fingerprint"
    }

    pub fn add(&mut self, record: &PtEvent<'_>) {
        match self.attribute.as_str() {
            "fingerprint" => self.add_to(record.fingerprint(), record),
            "distill" => self.add_to(distill(record.event.sql).as_bytes(), record),
            "tables" => {
                let current = record.event.client.database.map(String::from_utf8_lossy);
                for name in tables(record.event.sql) {
                    let database = name.database.as_deref().or(current.as_deref());
                    let prefix = database.map(|name| format!("{name}.")).unwrap_or_default();
                    self.add_to((prefix + &name.table).as_bytes(), record);
                }
            }
            name => match record.get(name) {
                Attribute::Undefined => {}
                value => self.add_to(&value.text(), record),
            },
        }
    }

    fn add_to(&mut self, key: &[u8], record: &PtEvent<'_>) {
        self.total.count(record);
        if !self.classes.contains_key(key)
            && self.classes.len() < MAX_CLASSES
            && self.text_bytes < MAX_TEXT_BYTES
        {
            self.text_bytes += key.len();
            self.classes.insert(key.to_vec(), PtClass::default());
        }
        let Some(class) = self.classes.get_mut(key) else { return self.unclassed += 1 };
        class.count(record);
        class.count_texts(record);
        let weight = record.metric(&self.order.attribute).or_else(|| record.metric("Query_time"));
        // Of equal events, the last is the sample.
        let rank = Rank {
            query_nanos: weight.map(|(_, kept)| kept),
            start: None,
            sequence: u64::MAX - class.stats.count,
            is_drawn: false,
        };
        self.text_bytes += class.worst.offer(&record.event, rank);
        if class.worst.rank() == Some(rank) {
            class.worst_place = LogOffset {
                position: record.position(),
                clock: record.clock,
                query_nanos: record.query_nanos(),
            };
        }
    }

    pub fn notices(&self, had_events: bool) -> Vec<Notice> {
        let mut notices = Vec::new();
        if self.unclassed > 0 {
            let message = format!(
                "there are more classes than fit in memory, so {} events count only in the totals and in MISC",
                self.unclassed
            );
            notices.push(Notice::new("class_cap", message));
        }
        if had_events && self.classes.is_empty() {
            let message = format!("no event has the --group-by attribute {}", self.attribute);
            notices.push(Notice::new("no_attribute", message));
        } else if had_events && self.total.metric(&self.order.attribute).is_none() {
            let message = format!(
                "no event has the --order-by attribute {}, so Query_time:sum is used",
                self.order.attribute
            );
            notices.push(Notice::new("no_attribute", message));
        }
        notices
    }

    /// How a class is named in outputs. A fingerprint can keep part of a badly quoted password, so
    /// it is made again from the masked sample.
    pub(crate) fn name(&self, key: &[u8], sample: &Sample) -> String {
        match self.attribute.as_str() {
            "arg" => sample.sql.clone(),
            "fingerprint" if sample.sql.contains("<secret>") => fingerprint_of(&sample.sql),
            _ => String::from_utf8_lossy(key).into_owned(),
        }
    }

    /// Likewise without any value.
    pub(crate) fn anonymous_name(&self, name: &str, sample: &Sample) -> String {
        match self.attribute.as_str() {
            "arg" => redact(&sample.sql),
            "fingerprint" => Some(fingerprint_of(&redact(&sample.sql)))
                .filter(|redacted| redacted.trim() != name.trim())
                .unwrap_or_else(|| name.to_owned()),
            _ => name.to_owned(),
        }
    }
}

fn fingerprint_of(sql: &str) -> String {
    String::from_utf8_lossy(&pt::fingerprint(sql.as_bytes())).into_owned()
}

impl PtClass {
    fn count(&mut self, record: &PtEvent<'_>) {
        self.stats.add(None, &record.metrics);
        if let Some(clock) = record.clock {
            let (first, last) = self.clocks.unwrap_or((clock, clock));
            self.clocks = Some((first.min(clock), last.max(clock)));
        }
        let micros = record.query_nanos() / 1000;
        if let Some(power) = micros.checked_ilog10() {
            self.histogram[power.min(7) as usize] += 1;
        }
    }

    fn count_texts(&mut self, record: &PtEvent<'_>) {
        for (name, text) in record.texts() {
            match self.texts.get_mut(name).and_then(|counts| counts.get_mut(text)) {
                Some(count) => *count += 1,
                None => drop(self.texts.entry(name.to_owned()).or_default().insert(text.into(), 1)),
            }
        }
    }

    pub(crate) fn metric(&self, name: &str) -> Option<(Metric, &Summary)> {
        self.stats.metrics().find(|&(metric, _)| crate::record::names(name, metric))
    }

    pub(crate) fn seconds(&self) -> f64 {
        self.stats.query_nanos().unwrap_or(0) as f64 / 1e9
    }

    pub(crate) fn sample(&self) -> Option<Sample> {
        self.worst.sample()
    }

    /// The first and the last of an attribute's values in the order of the alphabet.
    pub(crate) fn text_range(&self, name: &str) -> Option<[String; 2]> {
        let (_, counts) = self.texts.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        let ends = [counts.first_key_value()?.0, counts.last_key_value()?.0];
        Some(ends.map(|text| String::from_utf8_lossy(text).into_owned()))
    }
}
