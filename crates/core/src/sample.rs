//! An event that is kept whole, and what decides which one is.

use std::cmp::Reverse;

use slowlens_fingerprint::mask_passwords;
use slowlens_fingerprint::pt::QueryId;
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use crate::literals::as_text;
use crate::{Client, Event, Metric, TYPICAL_SAMPLES, UnixMicros};

/// Enough for any statement that a person would read or a server would plan differently.
pub const MAX_SAMPLE_BYTES: usize = 256 << 10;

/// A kept event, with its passwords masked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sample {
    pub sql: String,
    pub truncated: bool,
    pub rank: Rank,
    pub database: Option<String>,
    pub user: Option<String>,
    pub host: Option<String>,
}

/// What decides which event is the sample. The greater rank wins: the slowest event, then the
/// earliest, then the first in the log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rank {
    pub query_nanos: Option<u64>,
    pub start: Option<UnixMicros>,
    /// The event's place among all that were read, or its lot if it is drawn.
    pub sequence: u64,
    /// It competes as a typical event, and then the lowest lot wins.
    pub is_drawn: bool,
}

impl Rank {
    #[inline]
    pub fn of(event: &Event<'_>, sequence: u64) -> Self {
        let query_nanos = event.metric(Metric::QUERY_TIME);
        Self { query_nanos, start: event.start, sequence, is_drawn: false }
    }

    /// The same event's rank among the typical ones. The lot is stored, so it leaves out the statement,
    /// which may hold a password. An event that stands for `weight` calls is so many times as likely to win.
    #[inline]
    pub fn drawn(self, event: &Event<'_>, weight: u32) -> Self {
        let start = event.start.map_or(0, |start| start.0.cast_unsigned());
        // Where a log has whole seconds, only their places tell the calls of a busy class apart.
        let offset = if start.is_multiple_of(1_000_000) { event.origin.offset_bytes } else { 0 };
        let parts =
            [start, self.query_nanos.unwrap_or(0), event.client.connection.unwrap_or(0), offset];
        let lot = xxh3_64(parts.map(u64::to_le_bytes).as_flattened()) >> 1;
        Self { sequence: lot / u64::from(weight.max(1)), is_drawn: true, ..self }
    }

    /// A drawn event competes only with those of its lane.
    #[inline]
    pub fn lane(&self) -> Option<usize> {
        self.is_drawn.then_some((self.sequence % TYPICAL_SAMPLES as u64) as usize)
    }

    #[inline]
    pub fn beats(&self, other: &Self) -> bool {
        let key = |rank: &Self| (rank.query_nanos, rank.start.map(Reverse), Reverse(rank.sequence));
        if self.is_drawn { self.sequence < other.sequence } else { key(self) > key(other) }
    }
}

/// Holds the best event so far as it was logged. The only way out is through masking.
#[derive(Clone, Default)]
pub struct KeptEvent {
    rank: Option<Rank>,
    sql: Vec<u8>,
    truncated: bool,
    client: [SmallVec<[u8; 16]>; 3],
}

impl KeptEvent {
    pub(crate) fn of(event: &Event<'_>, rank: Rank) -> Self {
        let mut kept = Self::default();
        kept.keep(event.sql, event.truncated, event.client, rank);
        kept
    }

    /// Keeps the event if it outranks the one held. Returns the bytes of memory that this took.
    #[inline]
    pub fn offer(&mut self, event: &Event<'_>, rank: Rank) -> usize {
        if !self.yields_to(&rank) {
            return 0;
        }
        let held_bytes = self.bytes();
        self.keep(event.sql, event.truncated, event.client, rank);
        self.bytes() - held_bytes
    }

    pub(crate) fn offer_sample(&mut self, sample: &Sample) {
        if self.yields_to(&sample.rank) {
            self.keep(sample.sql.as_bytes(), sample.truncated, sample.client(), sample.rank);
        }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        if other.rank.is_some_and(|rank| self.yields_to(&rank)) {
            self.clone_from(other);
        }
    }

    pub(crate) fn clear(&mut self) {
        self.rank = None;
    }

    pub fn rank(&self) -> Option<Rank> {
        self.rank
    }

    pub(crate) fn database(&self) -> &[u8] {
        &self.client[0]
    }

    pub(crate) fn bytes(&self) -> usize {
        self.sql.capacity()
    }

    pub fn sample(&self) -> Option<Sample> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let [database, user, host] =
            self.client.each_ref().map(|name| (!name.is_empty()).then(|| text(name)));
        let rank = self.rank?;
        let mut sql = as_text(&mask_passwords(&self.sql)).into_owned();
        let truncated = self.truncated || sql.len() > MAX_SAMPLE_BYTES;
        sql.truncate(sql.floor_char_boundary(MAX_SAMPLE_BYTES));
        Some(Sample { sql, truncated, rank, database, user, host })
    }

    #[inline]
    pub(crate) fn yields_to(&self, rank: &Rank) -> bool {
        self.rank.is_none_or(|held| rank.beats(&held))
    }

    fn keep(&mut self, sql: &[u8], truncated: bool, client: Client<'_>, rank: Rank) {
        // The bytes past the limit complete a character that straddles it.
        let kept = &sql[..sql.len().min(MAX_SAMPLE_BYTES + 4)];
        self.sql.clear();
        self.sql.reserve_exact(kept.len());
        self.sql.extend_from_slice(kept);
        self.truncated = truncated || kept.len() < sql.len();
        self.rank = Some(rank);
        for (kept, name) in self.client.iter_mut().zip([client.database, client.user, client.host])
        {
            kept.clear();
            kept.extend_from_slice(name.unwrap_or_default());
        }
    }
}

impl Sample {
    /// The Query ID that pt-query-digest gives it.
    pub fn pt_query_id(&self) -> String {
        QueryId::of_statement(self.sql.as_bytes()).to_string()
    }

    pub fn client(&self) -> Client<'_> {
        let [database, user, host] =
            [&self.database, &self.user, &self.host].map(|name| name.as_deref().map(str::as_bytes));
        Client { database, user, host, connection: None }
    }
}
