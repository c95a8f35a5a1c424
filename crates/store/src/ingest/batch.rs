//! The events that wait to be written. They are kept one by one, since only under the write lock
//! is it known which of them are new.

use std::ops::Range;

use foldhash::HashMap;
use rusqlite::{Connection, params};
use slowlens_core::{ClassId, Client, Event, Metric, Rank, Stats, Tags, UnixMicros};
use slowlens_fingerprint::{may_hold_password, redact_fingerprint};

use super::Ingested;
use super::ledger::Mark;
use super::samples::Samples;
use crate::catalog::{Layouts, StoredClient, add_class};
use crate::codec::seal;
use crate::slice::{Columns, Second};
use crate::state::State;
use crate::{Error, MINUTE};

const MAX_EVENTS: usize = 100_000;
const MAX_VALUES: usize = 1_000_000;
const MAX_CLASSES: usize = 20_000;
const MAX_TEXT_BYTES: usize = 32 << 20;
const MAX_KNOWN_CLIENTS: usize = 100_000;
/// Up to this many events of one second and client take less room singly than summed.
const MAX_SINGLES: usize = 6;

#[derive(Default)]
pub(super) struct Batch {
    pub(super) redacts: bool,
    entries: Vec<Entry>,
    /// One for each entry that is an event, in order.
    marks: Vec<Mark>,
    values: Vec<(Metric, u64)>,
    classes: Vec<Class>,
    class_places: HashMap<ClassId, u32>,
    fingerprint_bytes: usize,
    pub(super) clients: KnownClients,
    samples: Samples,
}

/// Its class and client are places in the batch's own lists.
struct Entry {
    class: u32,
    client: u32,
    seconds: Option<i64>,
    figures: Figures,
}

enum Figures {
    Event(Range<u32>),
    Totals(Box<Stats>),
}

struct Class {
    id: ClassId,
    fingerprint: Box<[u8]>,
    may_hold_password: bool,
}

/// The clients of the input, with their numbers in the store once they have any.
#[derive(Default)]
pub(super) struct KnownClients {
    places: HashMap<Box<[u8]>, u32>,
    list: Vec<KnownClient>,
    key: Vec<u8>,
}

struct KnownClient {
    client: StoredClient,
    /// The place of the client that has only its database and user.
    account: u32,
    id: Option<u32>,
}

impl Batch {
    #[inline]
    pub(super) fn add(&mut self, event: &Event<'_>, totals: Option<&Stats>, sequence: u64) {
        let class = *self.class_places.entry(event.class).or_insert_with(|| {
            self.fingerprint_bytes += event.fingerprint.len();
            let (id, fingerprint) = (event.class, event.fingerprint);
            self.classes.push(Class {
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
            Some(totals) => Figures::Totals(Box::new(totals.clone())),
            None => {
                self.marks.push(Mark::of(event, self.classes[class as usize].may_hold_password));
                let start = self.values.len() as u32;
                self.values.extend_from_slice(event.metrics);
                Figures::Event(start..self.values.len() as u32)
            }
        };
        self.entries.push(Entry {
            class,
            client,
            seconds: event.start.map(UnixMicros::seconds),
            figures,
        });
        let account = self.clients.list[client as usize].account;
        self.samples.offer(event, Rank::of(event, sequence), [class, account, client]);
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.entries.len() >= MAX_EVENTS
            || self.values.len() >= MAX_VALUES
            || self.classes.len() >= MAX_CLASSES
            || self.fingerprint_bytes + self.samples.bytes() >= MAX_TEXT_BYTES
    }

    pub(super) fn marks(&self) -> &[Mark] {
        &self.marks
    }

    /// Writes the events that are new, and empties the batch. `is_new` has a verdict for each mark.
    pub(super) fn write(
        &mut self,
        connection: &Connection,
        source: i64,
        is_new: &[bool],
        ingested: &mut Ingested,
    ) -> Result<(), Error> {
        let expired_seconds = State::load(connection)?.expired_seconds;
        let mut is_new = is_new.iter();
        self.entries.retain(|entry| {
            let (events, is_new) = match &entry.figures {
                Figures::Event(_) => (1, is_new.next() == Some(&true)),
                Figures::Totals(stats) => (stats.count, true),
            };
            let is_expired = entry.seconds.is_some_and(|seconds| seconds < expired_seconds);
            *match (is_expired, is_new) {
                (true, _) => &mut ingested.expired,
                (_, true) => &mut ingested.added,
                _ => &mut ingested.known,
            } += events;
            is_new && !is_expired
        });
        let mut numbers = vec![None; self.classes.len()];
        for entry in &self.entries {
            let (number, class) =
                (&mut numbers[entry.class as usize], &self.classes[entry.class as usize]);
            if number.is_none() {
                *number = Some(add_class(connection, class.id, &class.fingerprint)?);
            }
        }
        self.write_minutes(connection, source, &numbers)?;
        self.samples.write(
            connection,
            source,
            &numbers,
            &mut self.clients,
            expired_seconds,
            self.redacts,
        )?;

        self.entries.clear();
        self.marks.clear();
        self.values.clear();
        self.classes.clear();
        self.class_places.clear();
        self.fingerprint_bytes = 0;
        if self.clients.list.len() >= MAX_KNOWN_CLIENTS {
            self.clients = KnownClients::default();
        }
        Ok(())
    }

    fn write_minutes(
        &mut self,
        connection: &Connection,
        source: i64,
        numbers: &[Option<i64>],
    ) -> Result<(), Error> {
        let row_of = |entry: &Entry| {
            (entry.seconds.map(|seconds| seconds.div_euclid(MINUTE)), numbers[entry.class as usize])
        };
        self.entries.sort_by_cached_key(|entry| (row_of(entry), entry.seconds, entry.client));
        let mut insert = connection
            .prepare_cached("INSERT INTO minutes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        let mut writer = RowWriter {
            connection,
            layouts: Layouts::load(connection)?,
            layout: Vec::new(),
            bytes: Vec::new(),
        };
        for row in self.entries.chunk_by(|a, b| row_of(a) == row_of(b)) {
            let mut columns = Columns::default();
            writer.bytes.clear();
            for slice in row.chunk_by(|a, b| (a.seconds, a.client) == (b.seconds, b.client)) {
                writer.write(
                    slice,
                    self.clients.id(connection, slice[0].client)?,
                    &self.values,
                    &mut columns,
                )?;
            }
            seal(&mut writer.bytes);
            let ((minute, class), [events, nanos, examined, sent]) =
                (row_of(&row[0]), columns.values());
            insert.execute(params![
                minute.map(|minute| minute * MINUTE),
                class,
                source,
                events,
                nanos,
                examined,
                sent,
                writer.bytes
            ])?;
        }
        Ok(())
    }
}

fn redacted_fingerprint(event: &Event<'_>) -> Box<[u8]> {
    let sql = (!event.truncated).then(|| String::from_utf8_lossy(event.sql));
    redact_fingerprint(&String::from_utf8_lossy(event.fingerprint), sql.as_deref())
        .into_bytes()
        .into()
}

struct RowWriter<'a> {
    connection: &'a Connection,
    layouts: Layouts,
    layout: Vec<Metric>,
    bytes: Vec<u8>,
}

impl RowWriter<'_> {
    /// Appends the entries of one second and client.
    fn write(
        &mut self,
        entries: &[Entry],
        client: u32,
        values: &[(Metric, u64)],
        columns: &mut Columns,
    ) -> Result<(), Error> {
        let second = entries[0].seconds.unwrap_or(0).rem_euclid(MINUTE) as u32;
        let mut stats = Stats::default();
        for entry in entries {
            match &entry.figures {
                Figures::Totals(totals) => stats.merge(totals),
                Figures::Event(range) => {
                    let metrics = &values[range.start as usize..range.end as usize];
                    if entries.len() > MAX_SINGLES {
                        stats.add(None, metrics);
                        continue;
                    }
                    let layout = self.layouts.id(
                        self.connection,
                        metrics.iter().map(|&(metric, _)| metric),
                        &mut self.layout,
                    )?;
                    Second::write_single(&mut self.bytes, [client, second, layout], metrics);
                    columns.add(1, metrics.iter().map(|&(metric, value)| (metric, value.into())));
                }
            }
        }
        if stats.count > 0 {
            let layout = self.layouts.id(
                self.connection,
                stats.metrics().map(|(metric, _)| metric),
                &mut self.layout,
            )?;
            Second::write_several(&mut self.bytes, [client, second, layout], &stats);
            columns.add_stats(&stats);
        }
        Ok(())
    }
}

impl KnownClients {
    #[inline]
    fn place(&mut self, client: Client<'_>, tags: &Tags) -> u32 {
        self.key.clear();
        for name in [client.database, client.user, client.host].map(Option::unwrap_or_default) {
            self.key.extend_from_slice(&(name.len() as u32).to_le_bytes());
            self.key.extend_from_slice(name);
        }
        self.key.extend_from_slice(tags.as_text().as_bytes());
        if let Some(&place) = self.places.get(&self.key[..]) {
            return place;
        }
        let key = self.key[..].into();
        let is_account = client.host.is_none() && *tags == Tags::default();
        let account =
            (!is_account).then(|| self.place(Client { host: None, ..client }, &Tags::default()));
        let place = self.list.len() as u32;
        self.list.push(KnownClient {
            client: StoredClient::new(client, tags.clone()),
            account: account.unwrap_or(place),
            id: None,
        });
        self.places.insert(key, place);
        place
    }

    /// The store's number for the client at this place.
    #[inline]
    pub(super) fn id(&mut self, connection: &Connection, place: u32) -> Result<u32, Error> {
        let known = &mut self.list[place as usize];
        match known.id {
            Some(id) => Ok(id),
            None => Ok(*known.id.insert(known.client.id(connection)?)),
        }
    }
}
