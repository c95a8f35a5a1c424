//! Splits a chunk into records and fingerprints their statements.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr_iter};
use slowlens_core::{ClassId, NameDigits, Sink};
use slowlens_fingerprint::{
    Fingerprint, Fingerprinter, next_line_break, split_statements, unclosed_in,
};

use super::prefix::RecordPrefix;
use super::{GeneralLogContext, LoggedCommand};
use crate::banner;
use crate::clock::LogTime;
use crate::filler::{Filler, RDS_NOTICE};
use crate::quotes::believable_close;
use crate::text::{NeedMore, Text};

/// A prefix is far shorter. Lines are not searched to their end just to read it.
const MAX_PREFIX_BYTES: usize = 96;
const HOLE: [u8; 16] = [0; 16];

pub struct GeneralLogParser {
    fingerprinter: Fingerprinter,
    parsed: ParsedRecords,
    /// The prefix that ended the last record, with its place, so that it is read only once.
    ahead: Option<(usize, RecordPrefix)>,
}

#[derive(Default)]
pub struct ParsedRecords {
    items: Vec<(usize, GeneralLogItem)>,
    fingerprints: Vec<u8>,
}

pub(super) enum GeneralLogItem {
    Statement(GeneralStatement),
    /// Any other command, with its argument.
    LoggedCommand(RecordPrefix, Range<usize>),
    Cut,
    Filler(Filler),
}

pub(super) struct GeneralStatement {
    pub(super) prefix: RecordPrefix,
    pub(super) sql: Range<usize>,
    pub(super) class: ClassId,
    pub(super) fingerprint: Range<usize>,
    /// The input ends without the line break that the server writes.
    pub(super) may_be_cut: bool,
}

impl crate::ChunkParser for GeneralLogParser {
    type Context = GeneralLogContext;
    type Parsed = ParsedRecords;

    fn new(digits: NameDigits) -> Self {
        Self {
            fingerprinter: Fingerprinter::new(digits),
            parsed: ParsedRecords::default(),
            ahead: None,
        }
    }

    fn last_entry_start(bytes: &[u8]) -> Option<usize> {
        let mut line_ends = memrchr_iter(b'\n', bytes);
        let mut end = line_ends.next()?;
        line_ends.map(|before| before + 1).find(|&start| {
            let line = &bytes[start..std::mem::replace(&mut end, start - 1)];
            start + MAX_PREFIX_BYTES <= bytes.len() && RecordPrefix::read(line).is_some()
        })
    }

    fn parse(&mut self, bytes: &[u8], stop: usize, is_complete: bool) -> usize {
        let text = Text { bytes, is_complete };
        self.parsed.items.clear();
        self.parsed.fingerprints.clear();
        self.ahead = None;
        let mut at = 0;
        while at < stop {
            let Ok(next) = self.item(text, at) else { break };
            at = next;
        }
        at
    }

    fn parsed(&mut self) -> &mut ParsedRecords {
        &mut self.parsed
    }

    fn emit(
        parsed: &ParsedRecords,
        context: &mut GeneralLogContext,
        bytes: &[u8],
        offset_bytes: u64,
        sink: &mut dyn Sink,
    ) {
        for (at, item) in &parsed.items {
            context.take(item, bytes, &parsed.fingerprints, offset_bytes + *at as u64, sink);
        }
    }

    fn ends_whole(bytes: &[u8]) -> bool {
        bytes.ends_with(b"\n")
    }

    fn statement_start(&mut self, bytes: &[u8]) -> Option<usize> {
        prefix_at(Text { bytes, is_complete: true }, 0).ok()?.map(|prefix| prefix.length)
    }
}

impl GeneralLogParser {
    #[inline]
    fn item(&mut self, text: Text<'_>, at: usize) -> Result<usize, NeedMore> {
        let prefix = match self.ahead {
            Some((place, prefix)) if place == at => Some(prefix),
            _ => prefix_at(text, at)?,
        };
        let Some(prefix) = prefix else {
            let (filler, end) = Filler::read(text, at)?;
            let filler = timed_line(line_start(text, at)?).or(filler);
            let is_cut = end == text.bytes.len() && is_start_of_prefix(&text.bytes[at..]);
            self.parsed.items.extend(
                if is_cut { Some(GeneralLogItem::Cut) } else { filler.map(GeneralLogItem::Filler) }
                    .map(|item| (at, item)),
            );
            return Ok(end);
        };
        let start = at + prefix.length;
        let (mut next, following) = next_boundary(text, start, &prefix)?;
        self.ahead = following.map(|prefix| (next, prefix));
        let trimmed = |next: usize| start..start + text.bytes[start..next].trim_ascii_end().len();
        if prefix.command != LoggedCommand::Statement {
            // A prepared statement's text can quote a record too.
            if memchr(b'\'', &text.bytes[start..next]).is_some() {
                next = past_quoted_records(text, start, next, &prefix)?;
            }
            self.parsed.items.push((at, GeneralLogItem::LoggedCommand(prefix, trimmed(next))));
            return Ok(next);
        }
        let mut fingerprint = self.fingerprinter.fingerprint(&text.bytes[trimmed(next)]);
        if fingerprint.unclosed.is_some() {
            next = past_quoted_records(text, start, next, &prefix)?;
            fingerprint = self.fingerprinter.fingerprint(&text.bytes[trimmed(next)]);
        }
        // SQL has a colon only in `:=` and after a label, but times and the banner have them.
        let has = |byte| fingerprint.has_rare_byte && fingerprint.text.contains(&byte);
        let (has_colon, has_semicolon, has_hole) = (has(b':'), has(b';'), has(0));
        if (fingerprint.unclosed.is_some() || has_colon)
            && let Some(resume) = interruption(&text.bytes[start..next])
        {
            self.parsed.items.push((at, GeneralLogItem::Cut));
            return Ok(start + resume);
        }
        let (sql, may_be_cut) = (trimmed(next), text.bytes[next - 1] != b'\n');
        let is_cut = may_be_cut && (sql.is_empty() || fingerprint.unclosed.is_some());
        if is_cut || is_before_notice(text, next)? || has_hole {
            self.parsed.items.push((at, GeneralLogItem::Cut));
            return Ok(next);
        }
        let mut add = |sql, fingerprint: Fingerprint<'_>| {
            let (class, first) = (fingerprint.id, self.parsed.fingerprints.len());
            self.parsed.fingerprints.extend_from_slice(fingerprint.text);
            let fingerprint = first..self.parsed.fingerprints.len();
            let statement = GeneralStatement { prefix, sql, class, fingerprint, may_be_cut };
            self.parsed.items.push((at, GeneralLogItem::Statement(statement)));
        };
        if !has_semicolon {
            add(sql, fingerprint);
        } else {
            // MariaDB logs several statements that were sent together as one record.
            for part in split_statements(&text.bytes[sql]) {
                let sql = start + part.start..start + part.end;
                add(sql.clone(), self.fingerprinter.fingerprint(&text.bytes[sql]));
            }
        }
        Ok(next)
    }
}

/// The first bytes of the line at `at`, without its line break.
#[inline]
fn line_start(text: Text<'_>, at: usize) -> Result<&[u8], NeedMore> {
    let start = &text.bytes[at..text.bytes.len().min(at + MAX_PREFIX_BYTES)];
    match next_line_break(start, 0) {
        length if length < start.len() || length == MAX_PREFIX_BYTES => Ok(&start[..length]),
        _ => text.end().map(|_| start),
    }
}

#[inline(never)]
fn prefix_at(text: Text<'_>, at: usize) -> Result<Option<RecordPrefix>, NeedMore> {
    line_start(text, at).map(RecordPrefix::read)
}

/// The start of the first line after `from` that does not continue the record, quotes aside, and
/// its prefix if it has one.
#[inline(always)]
fn next_boundary(
    text: Text<'_>,
    from: usize,
    own: &RecordPrefix,
) -> Result<(usize, Option<RecordPrefix>), NeedMore> {
    let mut at = text.line(from)?.end;
    while text.byte(at)?.is_some() {
        let start = line_start(text, at)?;
        let prefix = RecordPrefix::read(start);
        if prefix.is_some_and(|prefix| prefix.time.is_some() || !own.is_always_timed()) {
            return Ok((at, prefix));
        }
        if start.starts_with(&HOLE) {
            break;
        }
        let line = text.line(at)?;
        let is_cut_prefix = line.end == text.bytes.len() && is_start_of_prefix(&text.bytes[at..]);
        if timed_line(start).is_some()
            || is_cut_prefix
            || banner::version_line(line.text).is_some()
            || line.text.ends_with(RDS_NOTICE)
        {
            break;
        }
        at = line.end;
    }
    Ok((at, None))
}

/// What a line is that starts with a time and is no record: a record that is garbled, or a line of
/// the error log, which in a container goes to the same stream.
fn timed_line(start: &[u8]) -> Option<Filler> {
    let (_, length) = LogTime::parse(start)?;
    match &start[length..] {
        [b'\t', ..] => Some(Filler::Remnant),
        rest => memchr(b'[', rest).filter(|&at| at < 24).map(|_| Filler::ForeignLine),
    }
}

/// Moves the end of a statement past any records that stand inside its strings or comments.
fn past_quoted_records(
    text: Text<'_>,
    start: usize,
    guess: usize,
    own: &RecordPrefix,
) -> Result<usize, NeedMore> {
    let (mut from, mut next) = (start, guess);
    loop {
        let Some(open) = unclosed_in(&text.bytes[from..next]) else { return Ok(next) };
        let Some(close) = believable_close(text, start, from + open, next)? else {
            return Ok(guess);
        };
        (from, next) = (close, next_boundary(text, close, own)?.0);
    }
}

/// Where reading goes on, if a banner or a record starts in the middle of the statement's line, as
/// after a crash or where a cut file was joined to another.
fn interruption(sql: &[u8]) -> Option<usize> {
    // The lengths of a time in UTC and of one with an offset.
    const TIME_BYTES: [usize; 2] = [27, 32];
    let line = sql.split_inclusive(|&byte| byte == b'\n').next()?;
    let mut starts = memchr_iter(b'\t', line)
        .flat_map(|tab| TIME_BYTES.into_iter().filter_map(move |length| tab.checked_sub(length)));
    let record = starts
        .find(|&at| RecordPrefix::read(&line[at..]).is_some_and(|prefix| prefix.is_always_timed()));
    record.or_else(|| banner::version_line(line.trim_ascii_end()).map(|_| sql.len()))
}

/// Whether RDS's notice stands where the statement should have gone on.
#[inline]
fn is_before_notice(text: Text<'_>, next: usize) -> Result<bool, NeedMore> {
    Ok(matches!(text.byte(next)?, Some(b' ' | b'[')) && text.line(next)?.text.ends_with(RDS_NOTICE))
}

/// Whether the last bytes of the input are a record that is cut before its command has ended.
fn is_start_of_prefix(rest: &[u8]) -> bool {
    let is_time = rest.len() >= 2
        && rest.iter().take(4).all(u8::is_ascii_digit)
        && rest.get(4).is_none_or(|&byte| byte == b'-' || byte.is_ascii_digit());
    let is_blank =
        rest.starts_with(b"\t\t") && rest.trim_ascii_start().first().is_none_or(u8::is_ascii_digit);
    (is_time || is_blank) && rest.len() < 56 && !rest.contains(&b'\n')
}
