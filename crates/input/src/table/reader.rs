//! Reads the fields of a log table's rows, as text has them.

use jiff::tz::TimeZone;
use slowlens_core::{Metric, Recorder, Remark, Unit};

use super::{LogColumns, LogRow, METRICS, RowRecorder};
use crate::LogTime;
use crate::decimal::{Decimal, integer, scaled};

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
    message: "{count} a time that is not like 2026-01-15 09:00:00, {places}; such a row counts without one",
};

pub struct TableReader {
    sql: usize,
    time: Option<usize>,
    account: Option<usize>,
    database: Option<usize>,
    connection: Option<usize>,
    command: Option<usize>,
    truncated: Option<usize>,
    figures: [Option<usize>; METRICS.len()],
    is_general_log: bool,
    time_is_end: bool,
    rows: RowRecorder,
}

impl TableReader {
    pub fn new(columns: &LogColumns, zone: TimeZone) -> Self {
        let at = |name| columns.position(name);
        Self {
            sql: at("sql_text").or(at("argument")).unwrap_or(0),
            time: at("start_time").or(at("event_time")),
            account: at("user_host"),
            database: at("db"),
            connection: at("thread_id"),
            command: at("command_type"),
            truncated: at("truncated"),
            figures: METRICS.map(|metric| at(metric.name())),
            is_general_log: at("sql_text").is_none(),
            time_is_end: at("last_insert_id").is_some() && at("rows_affected").is_none(),
            rows: RowRecorder::new(zone),
        }
    }

    /// `fields` gives the field at a position. `offset_bytes` is what notices call the row's place.
    pub fn take<'a>(
        &mut self,
        fields: impl Fn(usize) -> &'a [u8],
        offset_bytes: u64,
        recorder: &mut Recorder<'_>,
    ) {
        let field = |at: Option<usize>| known(at.map(&fields).unwrap_or_default());
        // A header, also one that comes again where exports were joined.
        if LogColumns::names_the_sql(field(Some(self.sql))) {
            return;
        }
        let Some(figures) = figures(self.figures.map(field)) else {
            return recorder.remarks.add(&BAD_FIGURE, offset_bytes);
        };
        let time = time(field(self.time));
        if time.is_none() && !field(self.time).is_empty() && !field(Some(self.sql)).is_empty() {
            recorder.remarks.add(&BAD_TIME, offset_bytes);
        }
        let command = if self.command.is_some() { field(self.command) } else { b"Query" };
        let row = LogRow {
            sql: fields(self.sql),
            truncated: field(self.truncated) == b"1",
            time,
            time_is_end: self.time_is_end,
            account: field(self.account),
            database: field(self.database),
            connection: integer(field(self.connection)),
            command: self.is_general_log.then_some(command),
            figures,
            offset_bytes,
        };
        self.rows.record(&row, recorder);
    }
}

fn time(text: &[u8]) -> Option<LogTime> {
    let (time, length) = LogTime::parse(text)?;
    match (time, text[length..].trim_ascii()) {
        (LogTime::Local(_), b"UTC") => time.in_zone(&TimeZone::UTC).map(LogTime::Exact),
        (_, b"") => Some(time),
        _ => None,
    }
}

/// Reads the fields of [`METRICS`]. `None` if one is no number.
pub fn figures(fields: [&[u8]; METRICS.len()]) -> Option<[Option<u64>; METRICS.len()]> {
    let mut figures = [None; METRICS.len()];
    for (at, metric) in METRICS.into_iter().enumerate().filter(|&(at, _)| !fields[at].is_empty()) {
        match figure(fields[at], metric.unit()) {
            Decimal::Value(value) => figures[at] = Some(value),
            Decimal::OutOfRange if metric != Metric::QUERY_TIME => {}
            _ => return None,
        }
    }
    Some(figures)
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
        let nanos = u64::try_from(seconds * 1_000_000_000 + u128::from(nanos)).ok()?;
        parts.next().is_none().then_some(nanos)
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
