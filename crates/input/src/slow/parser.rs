//! Splits a chunk into entries and fingerprints them.

use memchr::{memmem, memrchr};
use slowlens_core::{Metric, NameDigits, Remark, Sink};
use slowlens_fingerprint::{ADMIN_COMMAND, Fingerprinter};

use super::SlowLogContext;
use super::batch::{ParsedChunk, SlowLogEntry, SlowLogItem, StatementEnd};
use super::boundary::{is_first_line, last_entry_start};
use super::fields::HeaderFields;
use super::header::{Header, Rest, TIME, USER_HOST, set_timestamp, used_database};
use super::statement::{Finder, FoundStatement};
use crate::filler::Filler;
use crate::text::{NeedMore, Text};

/// What it keeps between chunks changes its speed and never its result.
pub struct SlowLogParser {
    fingerprinter: Fingerprinter,
    fields: HeaderFields,
    batch: ParsedChunk,
}

impl crate::ChunkParser for SlowLogParser {
    type Context = SlowLogContext;
    type Parsed = ParsedChunk;

    fn new(digits: NameDigits) -> Self {
        Self {
            fingerprinter: Fingerprinter::new(digits),
            fields: HeaderFields::default(),
            batch: ParsedChunk::default(),
        }
    }

    fn last_entry_start(bytes: &[u8]) -> Option<usize> {
        last_entry_start(bytes)
    }

    fn parse(&mut self, bytes: &[u8], stop: usize, is_complete: bool) -> usize {
        let text = Text { bytes, is_complete };
        self.batch.clear();
        let mut at = 0;
        while at < stop {
            let step = if is_first_line(&bytes[at..]) {
                self.entry(text, at)
            } else {
                self.filler(text, at)
            };
            let Ok(next) = step else { break };
            at = next;
        }
        at
    }

    fn parsed(&mut self) -> &mut ParsedChunk {
        &mut self.batch
    }

    fn emit(
        parsed: &ParsedChunk,
        context: &mut SlowLogContext,
        bytes: &[u8],
        offset_bytes: u64,
        sink: &mut dyn Sink,
    ) {
        context.emit(parsed, bytes, offset_bytes, sink);
    }

    fn statement_start(&mut self, bytes: &[u8]) -> Option<usize> {
        let text = is_first_line(bytes).then_some(Text { bytes, is_complete: false })?;
        match Header::default().read(text, 0, &mut self.fields, &mut Vec::new()).ok()? {
            Rest::Statement { start, .. } => Some(start),
            Rest::Header(_) => None,
        }
    }

    fn ends_whole(bytes: &[u8]) -> bool {
        let mut lines =
            bytes.trim_ascii_end().rsplit(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
        let [last, before] = [(); 2].map(|()| lines.next().unwrap_or_default());
        // The lines that come before a statement end with `;` too.
        let is_context = set_timestamp(last).is_some() || used_database(last).is_some();
        bytes.ends_with(b"\n")
            && last.ends_with(b";")
            && (!is_context || set_timestamp(before).is_some())
    }
}

impl SlowLogParser {
    fn filler(&mut self, text: Text<'_>, at: usize) -> Result<usize, NeedMore> {
        let (filler, end) = Filler::read(text, at)?;
        // A run of foreign lines counts once, so it is kept once.
        let repeats = matches!(
            (filler, self.batch.items.last()),
            (Some(Filler::ForeignLine), Some((_, SlowLogItem::Filler(Filler::ForeignLine))))
        );
        if !repeats {
            self.batch.items.extend(filler.map(|filler| (at, SlowLogItem::Filler(filler))));
        }
        Ok(end)
    }

    #[inline]
    fn entry(&mut self, text: Text<'_>, offset: usize) -> Result<usize, NeedMore> {
        let batch = &mut self.batch;
        let (mut header, first_metric) = (Header::default(), batch.metrics.len());
        let (start, use_line) =
            match header.read(text, offset, &mut self.fields, &mut batch.metrics)? {
                Rest::Statement { start, use_line } => (start, use_line),
                Rest::Header(next) => {
                    batch.items.push((
                        offset,
                        SlowLogItem::Skipped { remark: &Remark::CUT, used: header.used },
                    ));
                    return Ok(next);
                }
            };
        let finder = Finder {
            text,
            start,
            has_timestamp: header.timestamp.is_some(),
            may_be_malformed_at: if header.is_mariadb { header.timestamp } else { None },
        };
        let mut statement = finder.first_guess()?;
        let is_last = text.is_complete && statement.next == text.bytes.len();
        let mut fingerprint = self.fingerprinter.fingerprint(&text.bytes[statement.sql.clone()]);
        if !Finder::is_plain(&statement, &fingerprint) {
            let guessed = statement.sql.clone();
            statement = finder.second_look(statement)?;
            if let Some(sql) = use_line
                && statement.sql.is_empty()
            {
                let ending = if finder.has_timestamp {
                    StatementEnd::Semicolon
                } else {
                    StatementEnd::UseLine
                };
                if finder.has_timestamp {
                    // The client's USE may have failed. If not, the server writes its own.
                    header.used = 0..0;
                }
                statement = FoundStatement { sql, ending, ..statement };
            }
            // TiDB adds the values of a prepared statement, unquoted, after its text.
            if header.is_tidb
                && let Some(at) = memmem::find(&text.bytes[statement.sql.clone()], b" [arguments: ")
            {
                statement.sql.end = statement.sql.start + at;
            }
            if statement.sql != guessed {
                fingerprint = self.fingerprinter.fingerprint(&text.bytes[statement.sql.clone()]);
            }
        }

        let FoundStatement { sql, ending, next } = statement;
        let is_whole = ending == StatementEnd::Semicolon;
        if sql.is_empty() && !is_whole || header.is_damaged {
            let is_cut = ending == StatementEnd::Cut || sql.is_empty() && !is_whole;
            let remark = if is_cut { &Remark::CUT } else { &Remark::DAMAGED };
            batch.items.push((offset, SlowLogItem::Skipped { remark, used: header.used }));
            return Ok(next);
        }
        if text.bytes[sql.clone()].starts_with(ADMIN_COMMAND) {
            drop_stale_counters(&mut batch.metrics, first_metric);
        }
        let classed = batch.keep(sql.clone(), &fingerprint);
        let may_count_cut = !is_whole && !is_last && finder.has_timestamp;
        let as_truncated = may_count_cut.then(|| {
            let kept = without_next_header(&text.bytes[sql.clone()]);
            batch.keep(
                sql.start..sql.start + kept.len(),
                &self.fingerprinter.fingerprint_start(kept),
            )
        });
        let metrics = first_metric..batch.metrics.len();
        let entry = SlowLogEntry {
            header,
            statement: classed,
            ending,
            metrics,
            as_truncated: as_truncated.map(Box::new),
        };
        batch.items.push((offset, SlowLogItem::Entry(entry)));
        Ok(next)
    }
}

/// Where a log was cut in mid-line, the next entry starts in that line.
fn without_next_header(sql: &[u8]) -> &[u8] {
    let line = memrchr(b'\n', sql).unwrap_or(0);
    let header = [TIME, USER_HOST].iter().find_map(|start| memmem::rfind(&sql[line..], start));
    &sql[..header.map_or(sql.len(), |at| line + at)]
}

/// An administrator command repeats the row counts of the connection's previous statement.
fn drop_stale_counters(metrics: &mut Vec<(Metric, u64)>, first: usize) {
    metrics.extract_if(first.., |(metric, _)| metric.name().starts_with("rows_")).for_each(drop);
}
