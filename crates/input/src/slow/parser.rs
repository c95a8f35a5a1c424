//! Splits a chunk into entries and fingerprints them.

use memchr::memchr2;
use slowlens_core::{Metric, NameDigits, Remark};
use slowlens_fingerprint::{ADMIN_COMMAND, Fingerprinter};

use super::banner;
use super::batch::{Batch, Ending, Entry, Item};
use super::boundary::is_first_line;
use super::fields::Fields;
use super::header::{Header, Rest};
use super::statement::{Finder, Statement};
use super::text::{NeedMore, Text};

/// One for each thread. What it keeps between chunks changes its speed and never its result.
pub struct Parser {
    fingerprinter: Fingerprinter,
    fields: Fields,
}

impl Parser {
    pub fn new(digits: NameDigits) -> Self {
        Self { fingerprinter: Fingerprinter::new(digits), fields: Fields::default() }
    }

    /// Replaces `batch` with what starts before `stop`, and returns where the next thing starts.
    /// That is short of `stop` if the last entry cannot be judged without more bytes.
    /// `is_complete` says that the input ends with `bytes`.
    pub fn parse(
        &mut self,
        bytes: &[u8],
        stop: usize,
        is_complete: bool,
        batch: &mut Batch,
    ) -> usize {
        let text = Text { bytes, is_complete };
        batch.clear();
        let mut at = 0;
        while at < stop {
            let step = if is_first_line(&bytes[at..]) {
                self.entry(text, at, batch)
            } else {
                filler(text, at, batch)
            };
            match step {
                Ok(next) => at = next,
                Err(NeedMore) => break,
            }
        }
        at
    }

    #[inline]
    fn entry(
        &mut self,
        text: Text<'_>,
        offset: usize,
        batch: &mut Batch,
    ) -> Result<usize, NeedMore> {
        let (mut header, first_metric) = (Header::default(), batch.metrics.len());
        let (start, use_line) =
            match header.read(text, offset, &mut self.fields, &mut batch.metrics)? {
                Rest::Statement { start, use_line } => (start, use_line),
                Rest::Header(next) => {
                    batch
                        .items
                        .push((offset, Item::Skipped { remark: &Remark::CUT, used: header.used }));
                    return Ok(next);
                }
            };
        let finder = Finder { text, start, has_timestamp: header.timestamp.is_some() };
        let mut statement = finder.first_guess()?;
        let mut fingerprint = self.fingerprinter.fingerprint(&text.bytes[statement.sql.clone()]);
        if !Finder::is_plain(&statement, &fingerprint) {
            let guessed = statement.sql.clone();
            statement = finder.second_look(statement)?;
            if let Some(sql) = use_line.filter(|_| statement.sql.is_empty()) {
                let ending = if finder.has_timestamp { Ending::Semicolon } else { Ending::UseLine };
                if finder.has_timestamp {
                    // The client's USE may have failed. If not, the server writes its own.
                    header.used = 0..0;
                }
                statement = Statement { sql, ending: Some(ending), ..statement };
            }
            if statement.sql != guessed {
                fingerprint = self.fingerprinter.fingerprint(&text.bytes[statement.sql.clone()]);
            }
        }

        let Statement { sql, ending, next } = statement;
        let item = match ending.filter(|&ending| !sql.is_empty() || ending == Ending::Semicolon) {
            None => Item::Skipped { remark: &Remark::CUT, used: header.used },
            Some(_) if header.is_damaged => {
                Item::Skipped { remark: &Remark::DAMAGED, used: header.used }
            }
            Some(ending) => {
                if text.bytes[sql.clone()].starts_with(ADMIN_COMMAND) {
                    drop_stale_counters(&mut batch.metrics, first_metric);
                }
                let first_byte = batch.fingerprints.len();
                batch.fingerprints.extend_from_slice(fingerprint.text);
                Item::Entry(Entry {
                    header,
                    sql,
                    ending,
                    class: fingerprint.id,
                    fingerprint: first_byte..batch.fingerprints.len(),
                    metrics: first_metric..batch.metrics.len(),
                })
            }
        };
        batch.items.push((offset, item));
        Ok(next)
    }
}

/// An administrator command repeats the row counts of the connection's previous statement.
fn drop_stale_counters(metrics: &mut Vec<(Metric, u64)>, first: usize) {
    metrics.extract_if(first.., |(metric, _)| metric.name().starts_with("rows_")).for_each(drop);
}

/// Takes one line, or one run of NUL bytes, that belongs to no entry.
fn filler(text: Text<'_>, at: usize, batch: &mut Batch) -> Result<usize, NeedMore> {
    let rest = &text.bytes[at..];
    if rest[0] == 0 {
        batch.add_filler(at, Item::Hole);
        return Ok(at + rest.iter().position(|&byte| byte != 0).unwrap_or(rest.len()));
    }
    let end = match memchr2(b'\n', 0, rest) {
        Some(length) => at + length + usize::from(rest[length] == b'\n'),
        None => text.end()?,
    };
    let line = text.bytes[at..end].trim_ascii();
    if let Some(stamp) = banner::version_line(line) {
        batch.add_filler(at, Item::Banner(stamp));
    } else if line.ends_with(b";")
        || line.starts_with(b"#") && end == text.bytes.len() && !text.bytes.ends_with(b"\n")
    {
        batch.add_filler(at, Item::Remnant);
    } else if !line.is_empty() && !banner::is_further_line(line) {
        batch.add_filler(at, Item::ForeignLine);
    }
    Ok(end)
}
