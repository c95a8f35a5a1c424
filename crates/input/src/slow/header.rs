//! Reads the lines of an entry that come before its statement.

use std::ops::Range;

use memchr::{memchr, memmem};
use slowlens_core::{Metric, UnixMicros};
use slowlens_fingerprint::ADMIN_COMMAND;

use super::fields::HeaderFields;
use crate::account::user_and_host;
use crate::clock::LogTime;
use crate::decimal::{Decimal, scaled};
use crate::text::{Line, NeedMore, Text};

pub(super) const TIME: &[u8] = b"# Time:";
pub(super) const USER_HOST: &[u8] = b"# User@Host:";
pub(super) const QUERY_TIME: &[u8] = b"# Query_time:";
pub(super) const WARNING: &[u8] = b"# Warning";

/// MariaDB cuts each warning at 512 bytes, and logs at most 1,000.
const MAX_WARNING_BYTES: usize = 1 << 20;

/// Text is given as ranges of the chunk, and an empty one means that the log gives none.
#[derive(Default)]
pub(super) struct Header {
    pub(super) time: Option<LogTime>,
    pub(super) timestamp: Option<UnixMicros>,
    pub(super) user: Range<usize>,
    pub(super) host: Range<usize>,
    /// The `Schema` field, which unlike `use` can say that there is no database.
    pub(super) schema: Option<Range<usize>>,
    /// The database of the `use` line, quoted as it stands.
    pub(super) used: Range<usize>,
    pub(super) connection: u64,
    pub(super) rate_limit: u64,
    pub(super) is_mariadb: bool,
    pub(super) is_tidb: bool,
    pub(super) in_routine: bool,
    pub(super) has_unread_time: bool,
    pub(super) is_damaged: bool,
}

/// What follows a header.
pub(super) enum Rest {
    Statement {
        start: usize,
        /// The `use` line, if it is the last one read: it is the statement if no other follows.
        use_line: Option<Range<usize>>,
    },
    /// Another header, where this one should have gone on.
    Header(usize),
}

impl Header {
    #[inline]
    pub(super) fn read(
        &mut self,
        text: Text<'_>,
        start: usize,
        fields: &mut HeaderFields,
        metrics: &mut Vec<(Metric, u64)>,
    ) -> Result<Rest, NeedMore> {
        fields.start_header();
        let (mut has_time, mut has_user, mut has_query_time) = (false, false, false);
        let mut at = start;
        while matches!(text.byte(at)?, Some(b'#' | b'\r' | b'\n')) {
            let line = text.line(at)?;
            if line.text.starts_with(TIME) {
                if std::mem::replace(&mut has_time, true) || has_query_time {
                    return Ok(Rest::Header(at));
                }
                self.read_time(line);
            } else if line.text.starts_with(USER_HOST) {
                if std::mem::replace(&mut has_user, true) {
                    return Ok(Rest::Header(at));
                }
                self.read_client(line, 0);
            } else if line.text.starts_with(QUERY_TIME)
                && std::mem::replace(&mut has_query_time, true)
            {
                return Ok(Rest::Header(at));
            } else if line.text.starts_with(ADMIN_COMMAND) {
                break;
            } else if line.text.starts_with(WARNING) && self.is_mariadb {
                at = end_of_warnings(text, line)?;
                break;
            } else if !line.text.starts_with(b"# explain:") {
                fields.read(line, self, metrics);
            }
            at = line.end;
        }
        self.read_context(text, at)
    }

    /// The `use` and `SET timestamp` lines. The server writes each at most once; a second is the
    /// client's own statement.
    #[inline]
    fn read_context(&mut self, text: Text<'_>, mut at: usize) -> Result<Rest, NeedMore> {
        let (mut has_set, mut use_line) = (false, None);
        loop {
            let wanted = match text.byte(at)? {
                Some(b'u' | b'U') => {
                    self.used.is_empty()
                        && text.byte(at + 1)?.is_some_and(|byte| byte | 0x20 == b's')
                }
                Some(b'S') => !has_set && text.byte(at + 2)? == Some(b'T'),
                _ => false,
            };
            let Some(line) = wanted.then(|| text.line(at)).transpose()? else { break };
            if let Some(timestamp) = set_timestamp(line.text) {
                (self.timestamp, has_set, use_line) = (timestamp, true, None);
            } else if let Some(name) = used_database(line.text) {
                self.used = at + name.start..at + name.end;
                use_line = Some(at..at + line.text.len() - 1);
            } else {
                break;
            }
            at = line.end;
        }
        Ok(Rest::Statement { start: at, use_line })
    }

    #[inline]
    fn read_time(&mut self, line: Line<'_>) {
        let time = LogTime::parse(line.text[TIME.len()..].trim_ascii_start());
        (self.time, self.has_unread_time) = (time.map(|(time, _)| time), time.is_none());
        // Old replicas write the user on the same line.
        if time.is_none_or(|(_, length)| TIME.len() + length + USER_HOST.len() < line.text.len())
            && let Some(at) = memmem::find(line.text, USER_HOST)
        {
            self.read_client(line, at);
        }
    }

    #[inline]
    fn read_client(&mut self, line: Line<'_>, at: usize) {
        let start = at + USER_HOST.len();
        if let Some(parts) = user_and_host(&line.text[start..]) {
            [self.user, self.host] =
                parts.map(|part| line.start + start + part.start..line.start + start + part.end);
        }
        // MySQL ends the line with `Id:    12`.
        let digits =
            line.text.iter().rev().take(19).take_while(|byte| byte.is_ascii_digit()).count();
        let (before, id) = line.text.split_at(line.text.len() - digits);
        if before.trim_ascii_end().ends_with(b"Id:") {
            self.connection = id.iter().fold(0, |id, digit| id * 10 + u64::from(digit - b'0'));
        }
    }
}

/// A warning can quote a value with line breaks, so only the context lines mark the end.
fn end_of_warnings(text: Text<'_>, first: Line<'_>) -> Result<usize, NeedMore> {
    let mut previous = first;
    loop {
        let line = text.line(previous.end)?;
        if set_timestamp(line.text).is_some() {
            return Ok(if used_database(previous.text).is_some() {
                previous.start
            } else {
                line.start
            });
        }
        if line.start == line.end || line.start - first.start > MAX_WARNING_BYTES {
            return Ok(line.start);
        }
        previous = line;
    }
}

/// Where the name stands in `use name;`. MySQL writes it bare, whatever it holds.
#[inline]
pub(super) fn used_database(line: &[u8]) -> Option<Range<usize>> {
    let name = line.get(4..)?.strip_suffix(b";")?;
    (line[..4].eq_ignore_ascii_case(b"use ") && !name.is_empty()).then_some(4..4 + name.len())
}

/// Reads `SET last_insert_id=1,insert_id=2,timestamp=3;`, any part of which may be missing.
#[inline(always)]
pub(super) fn set_timestamp(line: &[u8]) -> Option<Option<UnixMicros>> {
    let mut rest = line.strip_prefix(b"SET ")?.strip_suffix(b";")?;
    while rest.starts_with(b"insert_id=") || rest.starts_with(b"last_insert_id=") {
        let Some(comma) = memchr(b',', rest) else { return Some(None) };
        rest = &rest[comma + 1..];
    }
    let seconds = rest.strip_prefix(b"timestamp=")?;
    match scaled(seconds, 6) {
        (Decimal::Value(micros @ 1..UnixMicros::LATEST), _) => {
            Some(Some(UnixMicros(micros.cast_signed())))
        }
        _ => Some(None),
    }
}
