//! Reads the `Name: value` pairs of header lines.

use foldhash::HashMap;
use slowlens_core::{Metric, Unit};

use super::header::Header;
use crate::decimal::{Decimal, scaled};
use crate::text::Line;

/// Names past this many are forgotten and learnt again.
const MAX_FIELDS: usize = 2048;
const MAX_NAME_BYTES: usize = 64;

/// Remembers each name and the one that came after it. A server writes the same names in the same
/// order in nearly every entry, so one comparison usually settles what a field is.
#[derive(Default)]
pub(super) struct HeaderFields {
    known: Vec<HeaderField>,
    by_name: HashMap<Box<[u8]>, usize>,
    last: usize,
    /// Counts headers, to tell when one names a field twice.
    headers: u64,
}

struct HeaderField {
    /// With its colon.
    name: Box<[u8]>,
    /// The first sixteen bytes of the name, and the bits that they take.
    head: u128,
    head_mask: u128,
    meaning: Meaning,
    next: usize,
    last_header: u64,
}

#[derive(Clone, Copy)]
enum Meaning {
    /// With the decimal places that make the logged number a kept one.
    Metric(Metric, u32),
    /// MariaDB spells it `QC_hit`, and Percona Server `QC_Hit`.
    MariaDbCacheHit(Metric),
    ErrorCode(Metric),
    RateLimit(Metric),
    Connection,
    Database,
    Routine,
    /// TiDB's first field.
    Transaction,
    /// `name@address`, from TiDB before version 4.
    User,
    /// SQL or a plan, in which anything can look like a field.
    RestOfLine,
    /// Names, digests and ids: numbers that do not add up.
    Ignored,
}

impl HeaderFields {
    pub(super) fn start_header(&mut self) {
        self.headers += 1;
    }

    /// Reads a line that starts with `#`, up to the first thing in it that is no field.
    #[inline]
    pub(super) fn read(
        &mut self,
        line: Line<'_>,
        header: &mut Header,
        metrics: &mut Vec<(Metric, u64)>,
    ) {
        let mut at = skip_spaces(line.text, 1);
        while at < line.text.len() {
            let Some(index) = self.find(&line.text[at..]) else { return };
            let field = &mut self.known[index];
            let is_repeat = std::mem::replace(&mut field.last_header, self.headers) == self.headers;
            at = skip_spaces(line.text, at + field.name.len());
            let meaning = if is_repeat { Meaning::Ignored } else { field.meaning };
            at += read_value(meaning, &line.text[at..], line.start + at, header, metrics);
            at = skip_spaces(line.text, at);
        }
    }

    #[inline(always)]
    fn find(&mut self, text: &[u8]) -> Option<usize> {
        let guess = self.known.get(self.last).map(|last| last.next);
        self.last = match guess {
            Some(guess) if self.known[guess].starts(text) => guess,
            _ => self.look_up(&text[..name_length(text)?]),
        };
        Some(self.last)
    }

    fn look_up(&mut self, name: &[u8]) -> usize {
        if self.known.len() >= MAX_FIELDS {
            *self = Self { headers: self.headers, ..Self::default() };
        }
        let index = self.by_name.get(name).copied().unwrap_or_else(|| {
            let meaning = Meaning::of(&String::from_utf8_lossy(&name[..name.len() - 1]));
            self.known.push(HeaderField::new(name, meaning));
            self.by_name.insert(name.into(), self.known.len() - 1);
            self.known.len() - 1
        });
        self.known[self.last].next = index;
        index
    }
}

impl HeaderField {
    fn new(name: &[u8], meaning: Meaning) -> Self {
        let (mut head, length) = ([0; 16], name.len().min(16));
        head[..length].copy_from_slice(&name[..length]);
        let (head, head_mask) = (u128::from_le_bytes(head), u128::MAX >> (128 - 8 * length));
        Self { name: name.into(), head, head_mask, meaning, next: 0, last_header: 0 }
    }

    /// Most names are short enough to be compared as one number.
    #[inline(always)]
    fn starts(&self, text: &[u8]) -> bool {
        match text.first_chunk() {
            Some(&head) if self.name.len() <= 16 => {
                u128::from_le_bytes(head) & self.head_mask == self.head
            }
            _ => text.starts_with(&self.name),
        }
    }
}

impl Meaning {
    fn of(name: &str) -> Self {
        let lower = name.to_ascii_lowercase();
        let meaning = match lower.as_str() {
            "thread_id" | "conn_id" | "id" => return Self::Connection,
            "schema" | "db" => return Self::Database,
            "stored_routine" => return Self::Routine,
            "txn_start_ts" => return Self::Transaction,
            "user" => return Self::User,
            "plan" | "binary_plan" | "prev_stmt" | "stats" | "warnings" => return Self::RestOfLine,
            "start" | "end" | "client" => return Self::Ignored,
            _ if ["_id", "_ts", "_type", "digest", "_addr"]
                .iter()
                .any(|end| lower.ends_with(end)) =>
            {
                return Self::Ignored;
            }
            "qc_hit" if name == "QC_hit" => Self::MariaDbCacheHit,
            "errno" | "last_errno" => Self::ErrorCode,
            "log_slow_rate_limit" => Self::RateLimit,
            // MariaDB gives these two in milliseconds.
            "pages_read_time" | "engine_time" => |metric| Self::Metric(metric, 6),
            _ => |metric: Metric| Self::Metric(metric, metric.unit().decimals()),
        };
        Metric::named(name).map_or(Self::Ignored, meaning)
    }
}

/// Takes the value that `text` starts with, and returns its length.
#[inline(always)]
fn read_value(
    meaning: Meaning,
    text: &[u8],
    offset: usize,
    header: &mut Header,
    metrics: &mut Vec<(Metric, u64)>,
) -> usize {
    let places = match meaning {
        Meaning::Metric(_, places) => places,
        Meaning::RestOfLine => return text.len(),
        Meaning::Database
        | Meaning::Routine
        | Meaning::Transaction
        | Meaning::User
        | Meaning::Ignored => {
            let length = text_length(text);
            match meaning {
                Meaning::Database => header.schema = Some(offset..offset + length),
                Meaning::Routine => header.in_routine = true,
                // TiDB leaves its DB field out where there is none.
                Meaning::Transaction => (header.is_tidb, header.schema) = (true, Some(0..0)),
                Meaning::User => {
                    let at = memchr::memrchr(b'@', &text[..length]).unwrap_or(length);
                    (header.user, header.host) =
                        (offset..offset + at, offset + length.min(at + 1)..offset + length);
                }
                _ => {}
            }
            return length;
        }
        _ => 0,
    };
    let (number, length) = scaled(text, places);
    let value = match (number, &text[..length]) {
        (Decimal::Value(value), _) => value,
        (_, b"No" | b"false") => 0,
        (_, b"Yes" | b"true") => 10_u64.pow(places),
        _ => {
            if let Meaning::Metric(metric, _) = meaning {
                let is_in_every_log =
                    [Metric::LOCK_TIME, Metric::ROWS_SENT, Metric::ROWS_EXAMINED].contains(&metric);
                header.is_damaged |= metric == Metric::QUERY_TIME
                    || is_in_every_log && number == Decimal::NotANumber;
            }
            return text_length(text);
        }
    };
    match meaning {
        Meaning::Metric(metric, _) => {
            metrics.push((metric, if metric.unit() == Unit::Flag { value.min(1) } else { value }))
        }
        Meaning::MariaDbCacheHit(metric) => {
            header.is_mariadb = true;
            metrics.push((metric, value));
        }
        Meaning::ErrorCode(metric) => {
            metrics.extend([(metric, value), (Metric::ERRORS, u64::from(value != 0))])
        }
        Meaning::RateLimit(metric) => {
            header.rate_limit = value;
            metrics.push((metric, value));
        }
        _ => header.connection = value,
    }
    length
}

#[inline(always)]
fn skip_spaces(text: &[u8], mut at: usize) -> usize {
    while matches!(text.get(at), Some(b' ' | b'\t')) {
        at += 1;
    }
    at
}

/// The length of the field name that `text` starts with, colon included.
fn name_length(text: &[u8]) -> Option<usize> {
    let length = text
        .iter()
        .take(MAX_NAME_BYTES)
        .position(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_')?;
    (text[0].is_ascii_alphabetic() && text[length] == b':').then_some(length + 1)
}

/// A value that is text may be empty or hold spaces, so it runs up to the next field.
fn text_length(text: &[u8]) -> usize {
    let starts_field = |at: usize| {
        name_length(&text[at..])
            .is_some_and(|length| text.get(at + length).is_none_or(|&byte| byte == b' '))
    };
    let word_starts = [0].into_iter().chain(memchr::memchr_iter(b' ', text).map(|at| at + 1));
    let end = word_starts
        .filter(|&at| at < text.len())
        .find(|&at| starts_field(at))
        .unwrap_or(text.len());
    text[..end].trim_ascii_end().len()
}
