//! The text that `mysqlbinlog` and `mariadb-binlog` print. It has the writes, and no users.

use std::io::{self, BufRead};

use jiff::tz::TimeZone;
use memchr::memmem;
use slowlens_core::{Client, Execution, Metric, Recorder, Remark, SqlBuffer, UnixMicros};
use slowlens_fingerprint::{Lexer, unclosed_in};

use crate::account::{named, unquote_into};
use crate::clock::LogTime;
use crate::decimal::{Decimal, scaled};
use crate::lines::{LinePiece, LineReader};

const DELIMITER: &[u8] = b"/*!*/;";

const NO_SQL: Remark = Remark {
    kind: "row_events",
    skips: true,
    nouns: ["change in row format", "changes in row format"],
    message: "skipped {count} that came without SQL, {places}; set binlog_rows_query_log_events (MySQL) or \
              binlog_annotate_row_events (MariaDB), and run mysqlbinlog with -vv",
};

/// Whether a line is the heading of a binary log event.
pub(crate) fn recognises(line: &[u8]) -> bool {
    heading(line).is_some()
}

/// Returns whether there was any event of a binary log.
pub fn read(
    input: &mut dyn BufRead,
    zone: &TimeZone,
    recorder: &mut Recorder<'_>,
) -> io::Result<bool> {
    let mut reader = BinlogReader {
        zone,
        recorder,
        state: BinlogState::Outside,
        database: Vec::new(),
        sql: SqlBuffer::default(),
        start: None,
        metrics: Vec::new(),
        offset_bytes: 0,
        rows_have_sql: false,
        has_event: false,
    };
    let mut lines = LineReader::new(input);
    while reader.recorder.wants_more()
        && let Some(piece) = lines.next()?
    {
        reader.take(&piece);
    }
    reader.abandon();
    Ok(reader.has_event)
}

struct BinlogReader<'a, 'r> {
    zone: &'a TimeZone,
    recorder: &'a mut Recorder<'r>,
    state: BinlogState,
    /// As in a slow log, `use` is printed only when it changes.
    database: Vec<u8>,
    sql: SqlBuffer,
    start: Option<UnixMicros>,
    metrics: Vec<(Metric, u64)>,
    offset_bytes: u64,
    /// Whether the row events that follow belong to a statement that was printed.
    rows_have_sql: bool,
    has_event: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum BinlogState {
    Outside,
    /// In the lines that restore a statement's session.
    QueryContext,
    Query,
    /// In the comment that holds the SQL of row events.
    Annotation,
    /// The table of the row events gives that SQL its database.
    AwaitingTable,
}

impl BinlogReader<'_, '_> {
    fn take(&mut self, piece: &LinePiece<'_>) {
        let line = piece.bytes.trim_ascii_end();
        let is_position =
            line.strip_prefix(b"# at ").is_some_and(|at| at.iter().all(u8::is_ascii_digit));
        match (self.state, piece.starts_line, heading(line)) {
            (BinlogState::Query, ..) | (BinlogState::Annotation, false, _) => {
                self.add_sql(piece.bytes)
            }
            (_, false, _) => {}
            (_, _, Some((time, description))) => {
                self.start_event(time, description, piece.offset_bytes)
            }
            (BinlogState::Annotation, ..) if is_position => self.state = BinlogState::AwaitingTable,
            (BinlogState::Annotation, ..) => {
                let prefixes: [&[u8]; 3] = [b"#Q> ", b"# ", b""];
                self.sql.extend(
                    prefixes
                        .iter()
                        .find_map(|prefix| piece.bytes.strip_prefix(*prefix))
                        .unwrap_or_default(),
                );
            }
            (BinlogState::QueryContext, ..) => {
                if !self.take_context(line) {
                    self.state = BinlogState::Query;
                    self.add_sql(piece.bytes);
                }
            }
            (BinlogState::Outside | BinlogState::AwaitingTable, ..) => {}
        }
    }

    fn start_event(&mut self, time: LogTime, description: &[u8], offset_bytes: u64) {
        self.has_event = true;
        let starts =
            |names: &[&str]| names.iter().any(|name| description.starts_with(name.as_bytes()));
        if self.state == BinlogState::AwaitingTable && starts(&["Table_map"]) {
            let mut database = Vec::new();
            let name = Lexer::new(description).nth(2).map(|name| name.text);
            unquote_into(name.unwrap_or_default(), &mut database);
            return self.record_annotation(&database);
        }
        self.abandon();
        if starts(&["Query", "Execute_load_query"]) {
            self.start_statement(BinlogState::QueryContext, time, offset_bytes);
            self.rows_have_sql = false;
            let field = |name: &[u8], places| match scaled(
                &description[memmem::find(description, name)? + name.len()..],
                places,
            )
            .0
            {
                Decimal::Value(value) => Some(value),
                _ => None,
            };
            // In whole seconds, and on a replica with its lag included, so it is no query time.
            // Where clocks disagree it is negative, and is printed as some four billion.
            self.metrics.extend(
                field(b"exec_time=", 9)
                    .filter(|nanos| nanos / 1_000_000_000 < 1 << 31)
                    .map(|nanos| (Metric::EXEC_TIME, nanos)),
            );
            self.metrics.extend(field(b"error_code=", 0).map(|code| (Metric::ERRORS, code.min(1))));
        } else if starts(&["Rows_query", "Annotate_rows"]) {
            self.start_statement(BinlogState::Annotation, time, offset_bytes);
            self.rows_have_sql = true;
        } else if memmem::find(description, b"STMT_END_F").is_some()
            && !std::mem::take(&mut self.rows_have_sql)
        {
            self.recorder.remarks.add(&NO_SQL, offset_bytes);
        }
    }

    fn start_statement(&mut self, state: BinlogState, time: LogTime, offset_bytes: u64) {
        (self.state, self.start, self.offset_bytes) =
            (state, time.in_zone(self.zone), offset_bytes);
        self.sql.clear();
        self.metrics.clear();
    }

    /// Returns whether the line was one of those that come before the statement.
    fn take_context(&mut self, line: &[u8]) -> bool {
        let Some(line) = line.strip_suffix(DELIMITER) else { return line.is_empty() };
        if let Some(name) = line.strip_prefix(b"use ") {
            unquote_into(name, &mut self.database);
        } else if let Some(seconds) = line.strip_prefix(b"SET TIMESTAMP=") {
            // Unlike the heading's, this time has no zone to be wrong about.
            if let (Decimal::Value(micros @ ..UnixMicros::LATEST), _) = scaled(seconds, 6) {
                self.start = Some(UnixMicros(micros.cast_signed()));
            }
        } else {
            return line.starts_with(b"SET @@")
                || line.starts_with(b"/*!")
                || line.starts_with(b"/*M!");
        }
        true
    }

    fn add_sql(&mut self, bytes: &[u8]) {
        self.sql.extend(bytes);
        let (BinlogState::Query, Some(sql)) =
            (&self.state, self.sql.as_bytes().trim_ascii_end().strip_suffix(DELIMITER))
        else {
            return;
        };
        self.state = BinlogState::Outside;
        // The server writes these itself, around every change.
        if !matches!(sql.trim_ascii(), b"BEGIN" | b"COMMIT") {
            let client = Client { database: named(&self.database), ..Client::default() };
            let execution = Execution {
                sql: sql.trim_ascii(),
                start: self.start,
                client,
                metrics: &self.metrics,
                truncated: false,
            };
            self.recorder.record(&execution, self.offset_bytes);
        }
    }

    fn record_annotation(&mut self, database: &[u8]) {
        self.state = BinlogState::Outside;
        let sql = self.sql.as_bytes().trim_ascii();
        // mysqlbinlog prints this SQL only up to its first NUL byte.
        let truncated = unclosed_in(sql).is_some();
        let client = Client { database: named(database), ..Client::default() };
        let execution = Execution { sql, truncated, start: self.start, client, metrics: &[] };
        self.recorder.record(&execution, self.offset_bytes);
    }

    /// Ends whatever is open, where it should have ended by itself.
    fn abandon(&mut self) {
        match std::mem::replace(&mut self.state, BinlogState::Outside) {
            BinlogState::Outside => {}
            BinlogState::AwaitingTable => self.record_annotation(b""),
            _ => self.recorder.remarks.add(&Remark::CUT, self.offset_bytes),
        }
    }
}

/// Reads `#260115  9:00:00 server id 1  end_log_pos 593 CRC32 0x8fdec4f0 <TAB>Query …`.
fn heading(line: &[u8]) -> Option<(LogTime, &[u8])> {
    let line = line.strip_prefix(b"#")?;
    let (time, length) = LogTime::parse(line)?;
    let rest = line[length..].strip_prefix(b" server id ")?;
    let is_position = |word: &[u8]| {
        matches!(word, [] | [b'0'..=b'9', ..] | b"end_log_pos" | b"log_pos" | b"CRC32")
    };
    let position = rest.split(u8::is_ascii_whitespace).take_while(|word| is_position(word));
    Some((time, rest.get(position.map(|word| word.len() + 1).sum::<usize>()..).unwrap_or_default()))
}
