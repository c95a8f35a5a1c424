//! A row of `mysql.slow_log` or `mysql.general_log`, from whatever export, and the event that it is.

use jiff::tz::TimeZone;
use slowlens_core::{Client, Execution, Metric, Recorder, Remark, Unit, UnixMicros};
use slowlens_fingerprint::ADMIN_COMMAND;

use crate::LogTime;
use crate::account::{named, user_and_host};
use crate::general::{LoggedCommand, Logins, is_logged_twice};

/// The columns that hold figures.
pub const METRICS: [Metric; 5] = [
    Metric::QUERY_TIME,
    Metric::LOCK_TIME,
    Metric::ROWS_SENT,
    Metric::ROWS_EXAMINED,
    Metric::ROWS_AFFECTED,
];

const NO_TEXT: Remark = Remark {
    kind: "no_text",
    skips: true,
    nouns: ["row", "rows"],
    message: "skipped {count} whose SQL the client left out for being a BLOB, {places}; \
              export CONVERT(sql_text USING utf8mb4) AS sql_text",
};

/// `T` is bytes, lent or owned. What is unknown is empty.
#[derive(Debug, Default)]
pub struct LogRow<T> {
    pub sql: T,
    pub truncated: bool,
    pub time: Option<LogTime>,
    /// Despite its name, MySQL's `start_time` is the end. MariaDB's is the start.
    pub time_is_end: bool,
    /// Like `app[app] @ web [10.0.0.7]`.
    pub account: T,
    pub database: T,
    pub connection: Option<u64>,
    /// Only a general log has it.
    pub command: Option<T>,
    /// In the order of [`METRICS`].
    pub figures: [Option<u64>; METRICS.len()],
    pub offset_bytes: u64,
}

pub struct RowRecorder {
    zone: TimeZone,
    logins: Logins,
    metrics: Vec<(Metric, u64)>,
}

impl RowRecorder {
    pub fn new(zone: TimeZone) -> Self {
        Self { zone, logins: Logins::default(), metrics: Vec::new() }
    }

    pub fn record(&mut self, row: &LogRow<impl AsRef<[u8]>>, recorder: &mut Recorder<'_>) {
        let LogRow { truncated, connection, offset_bytes, .. } = *row;
        let text = row.sql.as_ref().trim_ascii();
        if matches!(text, b"" | b"NULL" | b"\\N") && row.command.is_none() {
            return recorder.remarks.add(&Remark::DAMAGED, offset_bytes);
        }
        if matches!(text, b"..." | b"BLOB") || text.starts_with(b"[BLOB") {
            return recorder.remarks.add(&NO_TEXT, offset_bytes);
        }
        // The `mysql` client prints a BLOB as `0x…` on a terminal, and so do many others.
        let decoded = text.strip_prefix(b"0x").and_then(|digits| hex::decode(digits).ok());
        let mut sql = decoded.as_deref().unwrap_or(text);
        self.metrics.clear();
        self.metrics
            .extend(METRICS.into_iter().zip(row.figures).filter_map(|(a, b)| Some((a, b?))));

        let admin_command;
        let mut database = named(row.database.as_ref());
        if let Some(command) = &row.command {
            let command = LoggedCommand::named(command.as_ref());
            if command != Some(LoggedCommand::Statement) || is_logged_twice(sql) {
                if let Some((id, command)) = connection.zip(command) {
                    self.logins.follow(id, command, sql);
                }
                return;
            }
            database = connection.and_then(|id| self.logins.client(id, sql).database);
        } else if LoggedCommand::named(sql).is_some() {
            // As in the log file, these repeat the row counts of the statement before.
            self.metrics.retain(|(metric, _)| metric.unit() == Unit::Seconds);
            admin_command = [ADMIN_COMMAND, sql].concat();
            sql = &admin_command;
        }
        let account = row.account.as_ref();
        let [user, host] = user_and_host(account)
            .unwrap_or([0..account.len(), 0..0])
            .map(|part| named(&account[part]));
        let lead_nanos = if row.time_is_end { row.figures[0].unwrap_or(0) } else { 0 };
        let time = row.time.and_then(|time| time.in_zone(&self.zone));
        let start = time.map(|time| UnixMicros(time.0 - (lead_nanos / 1000).cast_signed()));
        let client = Client { database, user, host, connection };
        let execution = Execution { sql, truncated, start, client, metrics: &self.metrics };
        recorder.record(&execution, offset_bytes);
    }
}
