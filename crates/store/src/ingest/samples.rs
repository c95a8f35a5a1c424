//! The slowest events of a batch. Offering a stored event again changes nothing, so they need not
//! wait to hear which events are new.

use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, params};
use slowlens_core::{Event, Rank, Slowest};

use super::batch::KnownClients;
use crate::read::read_rank;
use crate::{DAY, Error, HOUR};

#[derive(Default)]
pub(super) struct Samples {
    /// With the place of the sample's client.
    slowest: HashMap<Slot, (Slowest, u32)>,
    bytes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Slot {
    /// `None` for the sample of an hour, which is of any account.
    account: Option<u32>,
    start_seconds: i64,
    class: u32,
}

impl Samples {
    /// The class, the account and the client are places in the batch's lists.
    #[inline]
    pub(super) fn offer(
        &mut self,
        event: &Event<'_>,
        rank: Rank,
        [class, account, client]: [u32; 3],
    ) {
        let day = Slot {
            account: Some(account),
            start_seconds: event.start.map_or(0, |start| start.floor(DAY)),
            class,
        };
        let hour = event.start.map(|start| Slot {
            account: None,
            start_seconds: start.floor(HOUR),
            class,
        });
        for slot in hour.into_iter().chain([day]) {
            let (slowest, sender) = self.slowest.entry(slot).or_default();
            self.bytes += slowest.offer(event, rank);
            if slowest.rank() == Some(rank) {
                *sender = client;
            }
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes + self.slowest.len() * size_of::<(Slot, Slowest)>()
    }

    /// `numbers` has the store's number of each class that has new events.
    pub(super) fn write(
        &mut self,
        connection: &Connection,
        source: i64,
        numbers: &[Option<i64>],
        clients: &mut KnownClients,
        expired_seconds: i64,
        redacts: bool,
    ) -> Result<(), Error> {
        let mut select = connection.prepare_cached(
            "SELECT start_micros, query_nanos, sequence, statement FROM samples
             WHERE (span_seconds, start_seconds, class, source, account) = (?, ?, ?, ?, ?)",
        )?;
        let mut write_sample = connection
            .prepare_cached("REPLACE INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        let mut write_text =
            connection.prepare_cached("REPLACE INTO statements VALUES (?, ?, ?)")?;
        let mut samples: Vec<_> = self.slowest.drain().collect();
        samples.sort_unstable_by_key(|&(slot, _)| slot);
        self.bytes = 0;
        for (slot, (slowest, client)) in samples {
            let (Some(class), Some(rank)) = (numbers[slot.class as usize], slowest.rank()) else {
                continue;
            };
            if rank.start.is_some_and(|start| start.seconds() < expired_seconds) {
                continue;
            }
            let (span, account) = match slot.account {
                Some(account) => (DAY, clients.id(connection, account)?),
                None => (HOUR, 0),
            };
            let key = params![span, slot.start_seconds, class, source, account];
            let stored = select
                .query_row(key, |row| Ok((read_rank(row)?, row.get::<_, i64>(3)?)))
                .optional()?;
            if stored.is_some_and(|(stored, _)| !rank.beats(&stored)) {
                continue;
            }
            let Some(sample) = slowest.sample() else { continue };
            let sql = if redacts { slowlens_fingerprint::redact(&sample.sql) } else { sample.sql };
            let statement =
                write_text.insert(params![stored.map(|(_, id)| id), sample.truncated, sql])?;
            let (start, nanos) =
                (rank.start.map(|start| start.0), rank.query_nanos.map(u64::cast_signed));
            let rest = params![
                clients.id(connection, client)?,
                start,
                nanos,
                rank.sequence.cast_signed(),
                statement
            ];
            write_sample.execute(&[key, rest].concat()[..])?;
        }
        Ok(())
    }
}
