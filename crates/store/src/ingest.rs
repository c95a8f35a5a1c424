//! Adds one log to the store, in one transaction.

use foldhash::{HashMap, HashSet};
use rusqlite::{OptionalExtension, params};
use slowlens_core::{
    ClassId, Event, Notice, Point, Rank, Sink, Slowest, Stats, TotalsSink, UnixMicros,
};

use crate::Error;
use crate::dictionary::Dictionary;
use crate::progress::Progress;
use crate::slice::{ClientIds, Slice};
use crate::transaction::Transaction;

/// What is held in memory before it is written out.
const MAX_PENDING: usize = 20_000;
const MAX_PENDING_SAMPLE_BYTES: usize = 32 << 20;
const MAX_KNOWN_CLASSES: usize = 200_000;

/// A sink for the events of one log. Dropping it leaves the store as it was.
pub struct Ingest<'a> {
    transaction: Transaction<'a>,
    source: u32,
    names: Dictionary,
    progress: Progress,
    first_sequence: u64,
    added: u64,
    known_classes: HashSet<ClassId>,
    slices: HashMap<SliceKey, Slice>,
    samples: HashMap<SampleKey, Slowest>,
    sample_bytes: usize,
    failure: Option<Error>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ingested {
    pub added: u64,
    /// Events that an earlier ingest of the same log had stored.
    pub known: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct SliceKey {
    minute_seconds: Option<i64>,
    class: ClassId,
    client: ClientIds,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct SampleKey {
    class: ClassId,
    day: i64,
    database: u32,
    user: u32,
}

impl<'a> Ingest<'a> {
    pub(crate) fn new(transaction: Transaction<'a>, source: &str) -> Result<Self, Error> {
        let mut names = Dictionary::load(&transaction)?;
        let source = names.id(&transaction, Some(source.as_bytes()))?;
        let stored: i64 =
            transaction
                .query_row("SELECT coalesce(sum(events), 0) FROM logs", [], |row| row.get(0))?;
        Ok(Self {
            transaction,
            source,
            names,
            progress: Progress::new(source),
            first_sequence: stored.cast_unsigned() + 1,
            added: 0,
            known_classes: HashSet::default(),
            slices: HashMap::default(),
            samples: HashMap::default(),
            sample_bytes: 0,
            failure: None,
        })
    }

    /// Commits the figures together with the log's position and notices.
    pub fn finish(mut self, notices: &[Notice]) -> Result<Ingested, Error> {
        if let Some(failure) = self.failure {
            return Err(failure);
        }
        self.write_slices()?;
        self.write_samples()?;
        self.progress.save(&self.transaction, notices)?;
        self.transaction.commit()?;
        Ok(Ingested { added: self.added, known: self.progress.known_events() })
    }

    /// With `totals`, the event is only their sample, and they belong to no minute.
    fn add(&mut self, event: &Event<'_>, totals: Option<&Stats>) -> Result<(), Error> {
        if totals.is_none() && !self.progress.is_new(&self.transaction, event)? {
            return Ok(());
        }
        let class = event.class;
        if self.known_classes.insert(class) {
            (self.transaction.prepare_cached("INSERT OR IGNORE INTO classes VALUES (?, ?)")?)
                .execute(params![
                    class.0.cast_signed(),
                    String::from_utf8_lossy(event.fingerprint)
                ])?;
        }
        let mut id = |name| self.names.id(&self.transaction, name);
        let client @ [database, user, _] =
            [id(event.client.database)?, id(event.client.user)?, id(event.client.host)?];
        let seconds = event.start.map(UnixMicros::seconds);
        let rank = Rank::of(event, self.first_sequence + self.added);
        self.added += 1;

        let minute_seconds =
            seconds.filter(|_| totals.is_none()).map(|seconds| seconds - seconds.rem_euclid(60));
        let slice = self.slices.entry(SliceKey { minute_seconds, class, client }).or_default();
        if let Some(totals) = totals {
            slice.stats.merge(totals);
            slice.stats.seen = None;
        } else {
            slice.stats.add(event);
            Point::of(rank).into_iter().for_each(|point| slice.seconds.add(point, 1));
        }
        let day = seconds.unwrap_or(0).div_euclid(86_400);
        self.sample_bytes += self
            .samples
            .entry(SampleKey { class, day, database, user })
            .or_default()
            .offer(event, rank);

        if self.slices.len() >= MAX_PENDING {
            self.write_slices()?;
        }
        if self.samples.len() >= MAX_PENDING || self.sample_bytes >= MAX_PENDING_SAMPLE_BYTES {
            self.write_samples()?;
        }
        if self.known_classes.len() >= MAX_KNOWN_CLASSES {
            self.known_classes.clear();
        }
        Ok(())
    }

    fn write_slices(&mut self) -> Result<(), Error> {
        let mut slices: Vec<_> = self.slices.iter().map(|(&key, slice)| (key, slice)).collect();
        slices.sort_unstable_by_key(|&(key, _)| key);
        let mut insert =
            self.transaction.prepare_cached("INSERT INTO minutes VALUES (?, ?, ?, ?, ?, ?)")?;
        let (mut bytes, mut metric_ids) = (Vec::new(), Vec::new());
        for row in slices
            .chunk_by(|(a, _), (b, _)| (a.minute_seconds, a.class) == (b.minute_seconds, b.class))
        {
            bytes.clear();
            for (key, slice) in row {
                metric_ids.clear();
                for (metric, _) in slice.stats.metrics() {
                    metric_ids
                        .push(self.names.id(&self.transaction, Some(metric.name().as_bytes()))?);
                }
                slice.encode(key.client, &metric_ids, &mut bytes);
            }
            let events =
                row.iter().fold(0, |sum: u64, (_, slice)| sum.saturating_add(slice.stats.count));
            let nanos = row
                .iter()
                .filter_map(|(_, slice)| slice.stats.query_nanos())
                .reduce(u128::saturating_add);
            let (key, _) = row[0];
            insert.execute(params![
                key.minute_seconds,
                self.source,
                key.class.0.cast_signed(),
                i64::try_from(events).unwrap_or(i64::MAX),
                nanos.map(|nanos| i64::try_from(nanos).unwrap_or(i64::MAX)),
                bytes,
            ])?;
        }
        self.slices.clear();
        Ok(())
    }

    fn write_samples(&mut self) -> Result<(), Error> {
        let mut select = self.transaction.prepare_cached(
            "SELECT start_micros, query_nanos, sequence FROM samples
             WHERE (class, source, day, database, user) = (?, ?, ?, ?, ?)",
        )?;
        let mut replace = self
            .transaction
            .prepare_cached("REPLACE INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        for (key, slowest) in self.samples.drain() {
            let Some(sample) = slowest.sample() else { continue };
            let class = key.class.0.cast_signed();
            let stored = select
                .query_row(params![class, self.source, key.day, key.database, key.user], read_rank)
                .optional()?;
            if stored.is_none_or(|stored| sample.rank.beats(&stored)) {
                replace.execute(params![
                    class,
                    self.source,
                    key.day,
                    key.database,
                    key.user,
                    self.names.id(&self.transaction, sample.client().host)?,
                    sample.rank.start.map(|start| start.0),
                    sample.rank.query_nanos.map(u64::cast_signed),
                    sample.rank.sequence.cast_signed(),
                    sample.truncated,
                    sample.sql,
                ])?;
            }
        }
        self.sample_bytes = 0;
        Ok(())
    }
}

/// Reads a row that starts with `start_micros, query_nanos, sequence`.
pub(crate) fn read_rank(row: &rusqlite::Row<'_>) -> rusqlite::Result<Rank> {
    Ok(Rank {
        start: row.get::<_, Option<i64>>(0)?.map(UnixMicros),
        query_nanos: row.get::<_, Option<i64>>(1)?.map(i64::cast_unsigned),
        sequence: row.get::<_, i64>(2)?.cast_unsigned(),
    })
}

impl Sink for Ingest<'_> {
    fn event(&mut self, event: &Event<'_>) {
        if self.failure.is_none() {
            self.failure = self.add(event, None).err();
        }
    }

    fn wants_more(&self) -> bool {
        self.failure.is_none()
    }
}

impl TotalsSink for Ingest<'_> {
    fn totals(&mut self, sample: &Event<'_>, stats: &Stats) {
        if self.failure.is_none() {
            self.failure = self.add(sample, Some(stats)).err();
        }
    }
}
