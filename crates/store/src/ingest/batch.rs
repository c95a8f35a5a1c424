//! The events that wait to be written. They are kept one by one, since only the writer, in its
//! turn, knows which of them are new.

use std::cell::Cell;
use std::ops::Range;

use foldhash::HashMap;
use slowlens_core::{ClassId, Client, Event, Metric, Rank, Stats, Tags, UnixMicros};
use slowlens_fingerprint::{may_hold_password, redact_fingerprint};
use xxhash_rust::xxh3::xxh3_64;

use super::ledger::EventMark;
use super::samples::{BatchSamples, SampleBars, SampleOffer};
use crate::client::StoredClient;

const MAX_EVENTS: usize = 100_000;
const MAX_VALUES: usize = 1_000_000;
const MAX_CLASSES: usize = 20_000;
const MAX_TEXT_BYTES: usize = 32 << 20;
const MAX_KNOWN_CLIENTS: usize = 100_000;

#[derive(Default)]
pub(crate) struct EventBatch {
    pub(super) redacts: bool,
    entries: Vec<BatchEntry>,
    /// One for each entry that is an event, in order.
    marks: Vec<EventMark>,
    values: Vec<(Metric, u64)>,
    classes: Vec<BatchClass>,
    class_places: HashMap<ClassId, u32>,
    fingerprint_bytes: usize,
    clients: KnownClients,
    samples: BatchSamples,
}

/// Its class and client are places in the batch's own lists.
pub(crate) struct BatchEntry {
    pub(crate) class: u32,
    pub(crate) client: u32,
    pub(crate) seconds: Option<i64>,
    pub(crate) figures: EntryFigures,
}

pub(crate) enum EntryFigures {
    /// Its metrics, and how many events it stands for.
    Event(Range<u32>, u32),
    Totals(Box<Stats>),
}

pub(crate) struct BatchClass {
    pub(crate) id: ClassId,
    pub(crate) fingerprint: Box<[u8]>,
    may_hold_password: bool,
}

/// The clients of the input.
#[derive(Default)]
struct KnownClients {
    /// By a hash that is as wide as a class id.
    places: HashMap<u64, ClientPlace>,
    list: Vec<KnownClient>,
    key: Vec<u8>,
}

#[derive(Clone, Copy)]
pub(super) struct ClientPlace {
    pub(super) place: u32,
    /// Of the client that has only its database and user. The hash is the same in every batch.
    pub(super) account: u32,
    pub(super) account_hash: u64,
}

pub(crate) struct KnownClient {
    pub(crate) client: StoredClient,
    /// Its number, once a store that numbers clients has given it one.
    pub(crate) number: Cell<Option<u32>>,
}

impl EventBatch {
    #[inline]
    pub(super) fn add(
        &mut self,
        event: &Event<'_>,
        totals: Option<&Stats>,
        weight: u32,
        sequence: u64,
        bars: &mut SampleBars,
    ) {
        let class = *self.class_places.entry(event.class).or_insert_with(|| {
            self.fingerprint_bytes += event.fingerprint.len();
            let (id, fingerprint) = (event.class, event.fingerprint);
            self.classes.push(BatchClass {
                id,
                fingerprint: if self.redacts {
                    redacted_fingerprint(event)
                } else {
                    fingerprint.into()
                },
                may_hold_password: may_hold_password(fingerprint),
            });
            self.classes.len() as u32 - 1
        });
        let client = match self.redacts {
            true => self
                .clients
                .place(Client { user: None, host: None, ..event.client }, &Tags::default()),
            false => self.clients.place(event.client, &Tags::of(event.sql)),
        };
        let figures = match totals {
            Some(totals) => EntryFigures::Totals(Box::new(totals.clone())),
            None => {
                self.marks
                    .push(EventMark::of(event, self.classes[class as usize].may_hold_password));
                let start = self.values.len() as u32;
                self.values.extend_from_slice(event.metrics);
                EntryFigures::Event(start..self.values.len() as u32, weight)
            }
        };
        self.entries.push(BatchEntry {
            class,
            client: client.place,
            seconds: event.start.map(UnixMicros::seconds),
            figures,
        });
        let rank = Rank::of(event, sequence);
        let ranks = [rank, rank.drawn(event, weight)];
        self.samples.offer((event, ranks), (class, client), bars);
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.entries.len() >= MAX_EVENTS
            || self.values.len() >= MAX_VALUES
            || self.classes.len() >= MAX_CLASSES
            || self.fingerprint_bytes + self.samples.bytes() >= MAX_TEXT_BYTES
    }

    pub(super) fn marks(&self) -> &[EventMark] {
        &self.marks
    }

    pub(super) fn entries(&self) -> &[BatchEntry] {
        &self.entries
    }

    /// How many events it has, without those that came summed.
    pub(crate) fn events(&self) -> u64 {
        self.marks.len() as u64
    }

    pub(crate) fn classes(&self) -> &[BatchClass] {
        &self.classes
    }

    pub(crate) fn clients(&self) -> &[KnownClient] {
        &self.clients.list
    }

    #[inline]
    pub(crate) fn metrics(&self, range: &Range<u32>) -> &[(Metric, u64)] {
        &self.values[range.start as usize..range.end as usize]
    }

    /// The kept events that are not older than `expired_seconds`, in order of slot.
    pub(crate) fn samples(&self, expired_seconds: i64) -> Vec<SampleOffer<'_>> {
        self.samples.candidates(expired_seconds, self.redacts)
    }

    pub(super) fn clear(&mut self) {
        self.entries.clear();
        self.marks.clear();
        self.values.clear();
        self.classes.clear();
        self.class_places.clear();
        self.samples.clear();
        self.fingerprint_bytes = 0;
        if self.clients.list.len() >= MAX_KNOWN_CLIENTS {
            self.clients = KnownClients::default();
        }
    }
}

fn redacted_fingerprint(event: &Event<'_>) -> Box<[u8]> {
    let sql = (!event.truncated).then(|| String::from_utf8_lossy(event.sql));
    redact_fingerprint(&String::from_utf8_lossy(event.fingerprint), sql.as_deref())
        .into_bytes()
        .into()
}

impl KnownClients {
    #[inline]
    fn place(&mut self, client: Client<'_>, tags: &Tags) -> ClientPlace {
        self.key.clear();
        for name in [client.database, client.user, client.host].map(Option::unwrap_or_default) {
            self.key.extend_from_slice(&(name.len() as u32).to_le_bytes());
            self.key.extend_from_slice(name);
        }
        self.key.extend_from_slice(tags.as_text().as_bytes());
        let hash = xxh3_64(&self.key);
        if let Some(&place) = self.places.get(&hash) {
            return place;
        }
        let is_account = client.host.is_none() && *tags == Tags::default();
        let account =
            (!is_account).then(|| self.place(Client { host: None, ..client }, &Tags::default()));
        let place = self.list.len() as u32;
        self.list.push(KnownClient {
            client: StoredClient::new(client, tags.clone()),
            number: Cell::new(None),
        });
        let own = ClientPlace { place, account: place, account_hash: hash };
        *self.places.entry(hash).or_insert(ClientPlace { place, ..account.unwrap_or(own) })
    }
}
