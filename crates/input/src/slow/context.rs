//! Turns entries into events, adding what they inherit from earlier entries.

use std::ops::Range;

use foldhash::HashMap;
use jiff::tz::TimeZone;
use slowlens_core::{Client, Event, Metric, Origin, Remark, Remarks, Sink, UnixMicros};

use super::batch::{ParsedChunk, SlowLogEntry, SlowLogItem, StatementEnd};
use super::header::Header;
use crate::account::{named, unquote_into};
use crate::banner::TimeMeaning;
use crate::clock::LogTime;
use crate::filler::{Filler, Gaps};

/// Routines whose CALL was never logged would otherwise be remembered for ever.
const MAX_OPEN_ROUTINES: usize = 10_000;

/// Percona Server logs every slower query, whatever the rate that it marks it with. The log does not
/// show this limit, which is higher only if long_query_time and slow_query_log_always_write_time are.
const ALWAYS_LOGGED_NANOS: u64 = 1_000_000_000;
/// No server allows more.
const MAX_RATE_LIMIT: u64 = 1000;

const SCALED: Remark = Remark {
    kind: "sampled",
    skips: false,
    nouns: ["entry", "entries"],
    message: "the server was logging 1 in {detail} (log_slow_rate_limit) for {count}. Those under a second \
              count that many times, so the figures are estimates; slower ones count once, which is right if \
              long_query_time is under a second or slow_query_log_always_write_time is one",
};
const NOT_SCALED: Remark = Remark {
    message: "the server was logging 1 in {detail} (log_slow_rate_limit) for {count}; the figures are \
              those of the log, not scaled up",
    ..SCALED
};
const UNREAD_TIME: Remark = Remark {
    kind: "unreadable_time",
    skips: false,
    nouns: ["entry has", "entries have"],
    message: "{count} a `# Time` that is not like 2026-01-15T09:00:00Z or 260115 9:00:00, {places}; such an entry counts without a time",
};
const THROTTLED: Remark = Remark {
    kind: "throttled",
    skips: false,
    nouns: ["entry", "entries"],
    message: "log_throttle_queries_not_using_indexes hid some queries; the class `throttle` has \
              {count} with their summed time",
};
const ROUTINE_BODY: Remark = Remark {
    kind: "routine_body",
    skips: false,
    nouns: ["statement", "statements"],
    message: "{count} ran inside stored routines; their time and rows count once, for the statement \
              that called them. --order-by routine_query_time ranks them by their own",
};

const NO_CALLER: Remark = Remark {
    kind: "routine_without_caller",
    skips: false,
    nouns: ["run of a stored routine has", "runs of stored routines have"],
    message: "{count} no caller in the log, {places}, as with a scheduled event; their time is in \
              routine_query_time alone, and in no total",
};

/// After this many entries that all end with `;`, one that does not is cut.
const ENTRIES_FOR_A_HABIT: u64 = 10;

/// One for each log.
pub struct SlowLogContext {
    zone: TimeZone,
    /// The server writes `use` when the database differs from that of the entry before, whichever
    /// connection that came from.
    database: Vec<u8>,
    /// The last `# Time` in the old form, which is written only when the second changes.
    last_time: Option<LogTime>,
    banner_stamp: Option<TimeMeaning>,
    habits: Option<Habits>,
    /// The time that a routine had taken at its last statement, and that statement's offset, by connection.
    routine_nanos: HashMap<u64, (u64, u64)>,
    routine_metrics: Vec<(Metric, u64)>,
    gaps: Gaps,
    /// A garbled line splits a header in two, and the second half looks like an entry of its own.
    follows_half_header: bool,
    scales: bool,
}

/// What all entries so far have had. A tool may leave any of it out, but a server does not stop.
#[derive(Clone, Copy)]
struct Habits {
    entries: u64,
    semicolon: bool,
    timestamp: bool,
    query_time: bool,
}

impl crate::LogContext for SlowLogContext {
    fn seems_foreign(&self) -> bool {
        self.gaps.seems_foreign()
    }

    fn database(&self) -> Option<&[u8]> {
        Some(&self.database)
    }

    fn remarks(&self) -> &Remarks {
        &self.gaps.remarks
    }

    fn finish(&mut self) -> Remarks {
        self.give_up_on_callers();
        self.gaps.finish()
    }
}

impl SlowLogContext {
    pub fn new(zone: TimeZone) -> Self {
        Self {
            zone,
            database: Vec::new(),
            last_time: None,
            banner_stamp: None,
            habits: None,
            routine_nanos: HashMap::default(),
            routine_metrics: Vec::new(),
            gaps: Gaps::default(),
            follows_half_header: false,
            scales: true,
        }
    }

    /// If the log may grow, a last entry that may be unfinished is left for a later reading.
    pub fn growing(mut self, may_grow: bool) -> Self {
        self.gaps.may_grow = may_grow;
        self
    }

    /// Whether an entry of a sampled log counts for those that the server left out.
    pub fn scaling(self, scales: bool) -> Self {
        Self { scales, ..self }
    }

    /// For a log that is taken up in its middle.
    pub fn in_database(self, database: &[u8]) -> Self {
        Self { database: database.to_vec(), ..self }
    }

    pub(super) fn emit(
        &mut self,
        batch: &ParsedChunk,
        bytes: &[u8],
        offset_bytes: u64,
        sink: &mut dyn Sink,
    ) {
        for (at, item) in &batch.items {
            let offset = offset_bytes + *at as u64;
            match item {
                SlowLogItem::Entry(entry) => self.entry(entry, batch, bytes, (*at, offset), sink),
                SlowLogItem::Skipped { remark, used } => {
                    self.change_database(&bytes[used.clone()]);
                    self.gaps.skip(remark, offset);
                }
                SlowLogItem::Filler(Filler::Banner(stamp)) => self.banner_stamp = Some(*stamp),
                SlowLogItem::Filler(filler) => self.gaps.add(*filler, offset),
            }
        }
    }

    /// Takes the name from a `use` line, if there is one.
    #[inline]
    fn change_database(&mut self, name: &[u8]) {
        if !name.is_empty() {
            unquote_into(name, &mut self.database);
        }
    }

    #[inline]
    fn entry(
        &mut self,
        entry: &SlowLogEntry,
        batch: &ParsedChunk,
        bytes: &[u8],
        (at, offset): (usize, u64),
        sink: &mut dyn Sink,
    ) {
        let header = &entry.header;
        self.change_database(&bytes[header.used.clone()]);
        let mut metrics = &batch.metrics[entry.metrics.clone()];
        let query_nanos = metrics
            .iter()
            .find(|(metric, _)| *metric == Metric::QUERY_TIME)
            .map(|&(_, nanos)| nanos);
        if std::mem::take(&mut self.follows_half_header)
            && header.time.is_none()
            && header.user.is_empty()
        {
            return;
        }
        let (statement, truncated) =
            match (self.judge(entry, query_nanos.is_some()), &entry.as_truncated) {
                (None, _) => {
                    self.gaps.end();
                    (&entry.statement, false)
                }
                (Some(remark), Some(start)) if *remark == Remark::CUT && query_nanos.is_some() => {
                    self.gaps.keep_cut(offset);
                    (&**start, true)
                }
                (Some(remark), _) => {
                    self.gaps.skip(remark, offset);
                    self.follows_half_header =
                        query_nanos.is_none() && entry.ending == StatementEnd::NextEntry;
                    return;
                }
            };
        let fingerprint = &batch.fingerprints[statement.fingerprint.clone()];
        if header.has_unread_time && header.timestamp.is_none() {
            self.gaps.remarks.add(&UNREAD_TIME, offset);
            self.last_time = None;
        }
        let mut weight = 1;
        if header.rate_limit > 1 {
            let is_scaled =
                self.scales && query_nanos.is_some_and(|nanos| nanos < ALWAYS_LOGGED_NANOS);
            if is_scaled {
                weight = header.rate_limit.min(MAX_RATE_LIMIT) as u32;
            }
            let remark = if self.scales { &SCALED } else { &NOT_SCALED };
            self.gaps.remarks.add_with_detail(remark, offset, header.rate_limit);
        }
        if fingerprint.starts_with(b"throttle :") {
            self.gaps.remarks.add(&THROTTLED, offset);
        }
        let start = self.start(header, query_nanos.unwrap_or(0));
        if header.is_mariadb && header.in_routine {
            self.gaps.remarks.add(&ROUTINE_BODY, offset);
            self.keep_out_of_totals(header.connection, metrics, offset);
            metrics = &self.routine_metrics;
        } else if !self.routine_nanos.is_empty() {
            self.routine_nanos.remove(&header.connection);
        }

        let name = |range: &Range<usize>| named(&bytes[range.clone()]);
        let database = match &header.schema {
            Some(schema) if !schema.is_empty() || header.used.is_empty() => name(schema),
            _ => named(&self.database),
        };
        let event = Event {
            class: statement.class,
            fingerprint,
            sql: &bytes[statement.sql.clone()],
            truncated,
            start,
            client: Client {
                database,
                user: name(&header.user),
                host: name(&header.host),
                connection: Some(header.connection).filter(|&id| id != 0),
            },
            metrics,
            origin: Origin { offset_bytes: offset, header: &bytes[at..statement.sql.start] },
        };
        if weight == 1 { sink.event(&event) } else { sink.scaled(&event, weight) }
    }

    /// Why the entry must be skipped, if it breaks a habit that only damage would break.
    #[inline]
    fn judge(&mut self, entry: &SlowLogEntry, query_time: bool) -> Option<&'static Remark> {
        let timestamp = entry.header.timestamp.is_some();
        let is_cut = match (entry.ending, self.habits) {
            (StatementEnd::Semicolon, _) => false,
            (StatementEnd::Cut, _) => true,
            (StatementEnd::MidLine | StatementEnd::UseLine, None) if self.gaps.may_grow => true,
            (StatementEnd::LastLine, None) if self.gaps.may_grow => timestamp,
            (StatementEnd::NextEntry, habits) => habits.is_some_and(|habits| {
                habits.entries >= ENTRIES_FOR_A_HABIT
                    && habits.semicolon
                    && habits.timestamp
                    && timestamp
            }),
            (StatementEnd::MidLine, habits) => habits.map_or(timestamp, |habits| habits.semicolon),
            (StatementEnd::LastLine, habits) => {
                habits.is_some_and(|habits| habits.semicolon && habits.timestamp && timestamp)
            }
            (StatementEnd::UseLine, habits) => habits.is_some_and(|habits| habits.timestamp),
        };
        if is_cut {
            return Some(&Remark::CUT);
        }
        if !query_time && self.habits.is_some_and(|habits| habits.query_time) {
            return Some(&Remark::DAMAGED);
        }
        let habits = self.habits.get_or_insert(Habits {
            entries: 0,
            semicolon: true,
            timestamp: true,
            query_time,
        });
        habits.semicolon &= matches!(entry.ending, StatementEnd::Semicolon | StatementEnd::UseLine);
        habits.timestamp &= timestamp;
        habits.entries += 1;
        None
    }

    #[inline]
    fn start(&mut self, header: &Header, query_nanos: u64) -> Option<UnixMicros> {
        let micros = (query_nanos / 1000).cast_signed();
        // This is the end, to the microsecond, and a client's own SET timestamp does not move it.
        if let Some(LogTime::Exact(end)) = header.time {
            return Some(UnixMicros(end.0 - micros));
        }
        self.last_time = header.time.or(self.last_time);
        let time = header.timestamp.or_else(|| self.last_time?.in_zone(&self.zone))?;
        let stamp = match self.banner_stamp {
            _ if header.is_mariadb => TimeMeaning::Start,
            Some(stamp) if header.timestamp.is_some() => stamp,
            // Apart from MariaDB, only MySQL before 5.7 has the old form of `# Time`.
            _ if self.last_time.is_some() => TimeMeaning::End,
            _ => TimeMeaning::Start,
        };
        Some(match stamp {
            TimeMeaning::Start => time,
            // An end that is cut to the second may well lie in the same second as the start.
            TimeMeaning::End if time.0 % 1_000_000 == 0 => {
                UnixMicros(time.0 - micros / 1_000_000 * 1_000_000)
            }
            TimeMeaning::End => UnixMicros(time.0 - micros),
        })
    }

    fn give_up_on_callers(&mut self) {
        let mut offsets: Vec<_> =
            self.routine_nanos.drain().map(|(_, (_, offset))| offset).collect();
        offsets.sort_unstable();
        offsets.into_iter().for_each(|offset| self.gaps.remarks.add(&NO_CALLER, offset));
    }

    /// MariaDB logs a routine's statements and then the CALL with their totals, and times each
    /// statement from the start of the CALL. See fixtures/slow/mariadb-slow-procedure-body.log.
    fn keep_out_of_totals(&mut self, connection: u64, metrics: &[(Metric, u64)], offset: u64) {
        if self.routine_nanos.len() >= MAX_OPEN_ROUTINES {
            self.give_up_on_callers();
        }
        self.routine_metrics.clear();
        for &(metric, value) in metrics {
            let (metric, value) = match metric.name() {
                "query_time" => {
                    let before = self
                        .routine_nanos
                        .insert(connection, (value, offset))
                        .map(|(nanos, _)| nanos)
                        .filter(|&before| before <= value);
                    (Metric::ROUTINE_QUERY_TIME, value - before.unwrap_or(0))
                }
                "rows_examined" => (Metric::ROUTINE_ROWS_EXAMINED, value),
                "rows_sent" => (Metric::ROUTINE_ROWS_SENT, value),
                _ => continue,
            };
            self.routine_metrics.push((metric, value));
        }
    }
}
