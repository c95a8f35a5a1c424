//! Turns the rows of a log table into events.

use jiff::tz::TimeZone;
use slowlens_core::{Client, Execution, Metric, Recorder, Remark, Unit, UnixMicros};
use slowlens_fingerprint::ADMIN_COMMAND;

use super::Columns;
use crate::account::{named, user_and_host};
use crate::clock::LogTime;
use crate::decimal::{Decimal, integer, scaled};
use crate::general::{Command, Connections, is_logged_twice};

const METRICS: [Metric; 5] = [
    Metric::QUERY_TIME,
    Metric::LOCK_TIME,
    Metric::ROWS_SENT,
    Metric::ROWS_EXAMINED,
    Metric::ROWS_AFFECTED,
];

const BAD_FIGURE: Remark = Remark {
    kind: "damaged_figure",
    skips: true,
    nouns: ["row", "rows"],
    message: "skipped {count} with a figure that is neither a plain number nor a duration like 00:00:01.5, {places}; \
              export the table again, without passing it through a spreadsheet",
};
const BAD_TIME: Remark = Remark {
    kind: "unreadable_time",
    skips: false,
    nouns: ["row has", "rows have"],
    message: "{count} a time that is not like 2026-01-15 09:00:00, {places}, and so count without one",
};
const NO_TEXT: Remark = Remark {
    kind: "no_text",
    skips: true,
    nouns: ["row", "rows"],
    message: "skipped {count} whose SQL the client left out for being a BLOB, {places}; \
              export CONVERT(sql_text USING utf8mb4) AS sql_text",
};

/// Gives the field of a row at a position.
type Fields<'f, 'a> = &'f dyn Fn(usize) -> &'a [u8];

pub struct Rows {
    zone: TimeZone,
    width: usize,
    sql: usize,
    time: Option<usize>,
    client: Option<usize>,
    database: Option<usize>,
    connection: Option<usize>,
    command: Option<usize>,
    truncated: Option<usize>,
    figures: Vec<(Metric, usize)>,
    is_general_log: bool,
    /// Despite its name, MySQL's `start_time` is the end. MariaDB's is the start.
    time_is_end: bool,
    connections: Connections,
    metrics: Vec<(Metric, u64)>,
    text: Vec<u8>,
}

impl Rows {
    pub fn new(columns: Columns, zone: TimeZone) -> Self {
        let at = |name| columns.position(name);
        Self {
            zone,
            width: columns.width(),
            sql: at("sql_text").or(at("argument")).unwrap_or(0),
            time: at("start_time").or(at("event_time")),
            client: at("user_host"),
            database: at("db"),
            connection: at("thread_id"),
            command: at("command_type"),
            truncated: at("truncated"),
            figures: METRICS
                .into_iter()
                .filter_map(|metric| Some((metric, at(metric.name())?)))
                .collect(),
            is_general_log: at("sql_text").is_none(),
            time_is_end: at("last_insert_id").is_some() && at("rows_affected").is_none(),
            connections: Connections::default(),
            metrics: Vec::new(),
            text: Vec::new(),
        }
    }

    pub(super) fn width(&self) -> usize {
        self.width
    }

    /// `offset_bytes` is what notices call the row's place.
    pub fn take(&mut self, fields: Fields<'_, '_>, offset_bytes: u64, recorder: &mut Recorder<'_>) {
        let field = |at: Option<usize>| known(at.map(fields).unwrap_or_default());
        let mut sql = fields(self.sql).trim_ascii();
        // A header, also one that comes again where exports were joined.
        if Columns::names_the_sql(sql) {
            return;
        }
        if known(sql).is_empty() && !self.is_general_log {
            return recorder.remarks.add(&Remark::DAMAGED, offset_bytes);
        }
        if matches!(sql, b"..." | b"BLOB") || sql.starts_with(b"[BLOB") {
            return recorder.remarks.add(&NO_TEXT, offset_bytes);
        }
        self.metrics.clear();
        for &(metric, at) in &self.figures {
            match known(fields(at)) {
                [] => {}
                text => match figure(text, metric.unit()) {
                    Decimal::Value(value) => self.metrics.push((metric, value)),
                    Decimal::OutOfRange if metric != Metric::QUERY_TIME => {}
                    _ => return recorder.remarks.add(&BAD_FIGURE, offset_bytes),
                },
            }
        }
        let start = self.start(field(self.time));
        if start.is_none() && !field(self.time).is_empty() {
            recorder.remarks.add(&BAD_TIME, offset_bytes);
        }

        if from_hex(sql, &mut self.text) {
            sql = &self.text;
        }
        let admin_command;
        let mut database = named(field(self.database));
        let connection = integer(field(self.connection));
        if self.is_general_log {
            let command = self
                .command
                .map_or(Some(Command::Statement), |at| Command::named(known(fields(at))));
            if command != Some(Command::Statement) || is_logged_twice(sql) {
                return connection
                    .zip(command)
                    .map_or((), |(id, command)| self.connections.follow(id, command, sql));
            }
            database = connection.and_then(|id| self.connections.client(id, sql).database);
        } else if Command::named(sql).is_some() {
            // As in the log file, these repeat the row counts of the statement before.
            self.metrics.retain(|(metric, _)| metric.unit() == Unit::Seconds);
            admin_command = [ADMIN_COMMAND, sql].concat();
            sql = &admin_command;
        }
        let account = field(self.client);
        let [user, host] = user_and_host(account)
            .unwrap_or([0..account.len(), 0..0])
            .map(|part| named(&account[part]));
        let truncated = field(self.truncated) == b"1";
        recorder.record(
            &Execution {
                sql,
                truncated,
                start,
                client: Client { database, user, host, connection },
                metrics: &self.metrics,
            },
            offset_bytes,
        );
    }

    fn start(&self, text: &[u8]) -> Option<UnixMicros> {
        let (time, length) = LogTime::parse(text)?;
        let time = match (time, text[length..].trim_ascii()) {
            (LogTime::Local(_), b"UTC") => time.in_zone(&TimeZone::UTC)?,
            (_, b"") => time.in_zone(&self.zone)?,
            _ => return None,
        };
        let query_nanos = self
            .metrics
            .first()
            .filter(|(metric, _)| *metric == Metric::QUERY_TIME && self.time_is_end);
        Some(UnixMicros(time.0 - query_nanos.map_or(0, |&(_, nanos)| (nanos / 1000).cast_signed())))
    }
}

/// Empty for SQL's NULL.
fn known(field: &[u8]) -> &[u8] {
    match field.trim_ascii() {
        b"NULL" | b"\\N" => b"",
        text => text,
    }
}

/// A plain number, or for a duration also `[D days ]HH:MM:SS[.ffffff]`.
fn figure(text: &[u8], unit: Unit) -> Decimal {
    let whole = |text: &[u8]| match scaled(text, unit.decimals()) {
        (number, length) if length == text.len() => number,
        _ => Decimal::NotANumber,
    };
    let clock = || {
        let mut words = text.rsplit(|&byte| byte == b' ');
        let mut parts = words.next()?.rsplit(|&byte| byte == b':');
        let Decimal::Value(nanos) = whole(parts.next()?) else { return None };
        let (minutes, hours) = (integer(parts.next()?)?, integer(parts.next()?)?);
        let days = match words.next() {
            Some(b"days" | b"day,") => integer(words.next()?)?,
            Some(_) => return None,
            None => 0,
        };
        let seconds = ((u128::from(days) * 24 + u128::from(hours)) * 60 + u128::from(minutes)) * 60;
        u64::try_from(seconds * 1_000_000_000 + u128::from(nanos))
            .ok()
            .filter(|_| parts.next().is_none())
    };
    match unit {
        Unit::Seconds if text.contains(&b':') => {
            clock().map_or(Decimal::NotANumber, Decimal::Value)
        }
        // A fraction of a row is a thousands separator that cannot be told from a decimal point.
        Unit::Count if text.contains(&b'.') && !text.ends_with(b".0") => Decimal::NotANumber,
        _ => whole(text),
    }
}

/// The `mysql` client prints a BLOB as `0x…` on a terminal, and so do many others.
fn from_hex(text: &[u8], bytes: &mut Vec<u8>) -> bool {
    let Some(digits) =
        text.strip_prefix(b"0x").filter(|digits| digits.iter().all(u8::is_ascii_hexdigit))
    else {
        return false;
    };
    let digit = |digit: u8| char::from(digit).to_digit(16).unwrap_or(0) as u8;
    bytes.clear();
    bytes.extend(digits.chunks_exact(2).map(|pair| digit(pair[0]) << 4 | digit(pair[1])));
    true
}
