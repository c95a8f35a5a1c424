//! Finds the end of a statement. The server escapes nothing, so this takes some judgement.
//!
//! Nearly always the statement ends with `;` just before the next header, with all its quotes
//! closed. The rest of this file is for the other cases: foreign lines after the `;`, a header that
//! is really inside a string, and a statement that is cut short.

use std::ops::Range;

use memchr::{memchr3, memmem};
use slowlens_core::UnixMicros;
use slowlens_fingerprint::{ADMIN_COMMAND, Fingerprint, Lexer};

use super::batch::StatementEnd;
use super::boundary::next_entry_start;
use super::header::{TIME, USER_HOST, set_timestamp};
use crate::banner;
use crate::filler::RDS_NOTICE;
use crate::quotes::believable_close;
use crate::text::{NeedMore, Text};

pub(super) struct FoundStatement {
    /// Without the `;` that the server adds.
    pub(super) sql: Range<usize>,
    pub(super) ending: StatementEnd,
    /// Where reading goes on.
    pub(super) next: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Finder<'a> {
    pub(super) text: Text<'a>,
    pub(super) start: usize,
    pub(super) has_timestamp: bool,
    /// The entry's time, if its server logs statements that fail to parse.
    pub(super) may_be_malformed_at: Option<UnixMicros>,
}

impl Finder<'_> {
    /// Takes everything up to the next header for the statement.
    #[inline]
    pub(super) fn first_guess(&self) -> Result<FoundStatement, NeedMore> {
        if self.text.byte(self.start)? == Some(b'#') {
            let line = self.text.line(self.start)?;
            if line.text.starts_with(ADMIN_COMMAND) {
                return Ok(self.up_to(line.end));
            }
        }
        Ok(self.up_to(next_entry_start(self.text, self.start, self.start, self.has_timestamp)?))
    }

    /// Whether a guess, with this fingerprint, needs no second look.
    #[inline]
    pub(super) fn is_plain(guess: &FoundStatement, fingerprint: &Fingerprint<'_>) -> bool {
        guess.ending == StatementEnd::Semicolon
            && fingerprint.unclosed.is_none()
            && (!fingerprint.has_rare_byte || memchr3(b';', 0, b'[', fingerprint.text).is_none())
    }

    pub(super) fn second_look(&self, guess: FoundStatement) -> Result<FoundStatement, NeedMore> {
        if let Some(at) = memmem::find(&self.text.bytes[self.start..guess.next], RDS_NOTICE) {
            let before = self.up_to(self.start + at);
            // Inside a string, the notice is on a line of its own only if RDS put it there.
            if self.text.bytes[before.sql.end..before.next].contains(&b'\n')
                || before.sql.is_empty()
            {
                let is_whole = before.ending == StatementEnd::Semicolon
                    && matches!(self.scan(before.sql.clone()), Scan::Closed);
                return Ok(FoundStatement {
                    ending: if is_whole { StatementEnd::Semicolon } else { StatementEnd::Cut },
                    ..before
                });
            }
        }
        let mut next = guess.next;
        let mut from = self.start;
        loop {
            match self.scan(from..next) {
                Scan::EndsAt(end) => return Ok(self.up_to(end)),
                Scan::Hole(at) => {
                    return Ok(FoundStatement { ending: StatementEnd::Cut, ..self.up_to(at) });
                }
                Scan::Closed
                    if from == self.start || self.up_to(next).ending == StatementEnd::Semicolon =>
                {
                    return Ok(self.without_trailer(self.up_to(next)));
                }
                Scan::Closed => break,
                Scan::Open(open) => {
                    let Some(close) = believable_close(self.text, self.start, open, next)? else {
                        break;
                    };
                    if self.has_later_entry(next..close) {
                        break;
                    }
                    (from, next) = (
                        close,
                        next_entry_start(self.text, self.start, close, self.has_timestamp)?,
                    );
                }
            }
        }
        // MariaDB logs statements that fail to parse, and under NO_BACKSLASH_ESCAPES a string can
        // look open. See fixtures/slow/mariadb-slow-unbalanced-quote.log.
        Ok(self.without_trailer(guess))
    }

    #[inline]
    fn up_to(&self, next: usize) -> FoundStatement {
        let bytes = self.text.bytes;
        let whole = bytes[self.start..next].trim_ascii_end();
        let start = self.start + whole.len() - whole.trim_ascii_start().len();
        let ending = match whole.last() {
            Some(b';') => StatementEnd::Semicolon,
            _ if next < bytes.len() || !self.text.is_complete => StatementEnd::NextEntry,
            _ if bytes.ends_with(b"\n") => StatementEnd::LastLine,
            _ => StatementEnd::MidLine,
        };
        let end = self.start + whole.len() - usize::from(ending == StatementEnd::Semicolon);
        FoundStatement { sql: start..end, ending, next }
    }

    /// Lexes part of the statement, looking for a `;` after which the lines are not its own.
    fn scan(&self, range: Range<usize>) -> Scan {
        let part = &self.text.bytes[range.clone()];
        // A remnant of another entry ends with `;` too, and gives itself away by its context line.
        let last_remnant =
            if self.has_timestamp { memmem::rfind(part, b"SET timestamp=") } else { None };
        let mut lexer = Lexer::new(part);
        for token in lexer.by_ref() {
            if token.text == b"\0" {
                return Scan::Hole(range.start + token.start);
            }
            if let (b";", [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..]) =
                (token.text, &part[token.end()..])
                && (rest.starts_with(b"\0") || last_remnant.is_some_and(|at| at > token.start))
            {
                return Scan::EndsAt(range.end - rest.len());
            }
        }
        lexer.unclosed().map_or(Scan::Closed, |open| Scan::Open(range.start + open))
    }

    /// Two malformed statements can pair their quotes, but a log that is quoted lies in the past.
    fn has_later_entry(&self, range: Range<usize>) -> bool {
        let lines = self.text.bytes[range].split(|&byte| byte == b'\n');
        let mut times = lines.filter_map(|line| set_timestamp(line.trim_ascii_end()).flatten());
        self.may_be_malformed_at.is_some_and(|own| times.any(|time| time >= own))
    }

    /// Gives back what follows a statement that seemed to lack its `;`: a banner, or foreign lines.
    fn without_trailer(&self, guess: FoundStatement) -> FoundStatement {
        if guess.ending == StatementEnd::Semicolon {
            return guess;
        }
        let (mut end, mut closed_at, mut broken_at) = (self.start, None, None);
        for line in self.text.bytes[self.start..guess.next].split_inclusive(|&byte| byte == b'\n') {
            let text = line.trim_ascii_end();
            let holds_header = [TIME, USER_HOST]
                .iter()
                .any(|word| memmem::find(text, word).is_some_and(|at| at > 0));
            if banner::version_line(text).is_some() || text.starts_with(b"\0") {
                broken_at = Some(end);
                break;
            }
            end += line.len();
            if text.ends_with(b";") {
                closed_at = Some(end);
            } else if holds_header && end == guess.next {
                broken_at = Some(end);
            }
        }
        let closed = closed_at.map(|end| self.up_to(end)).filter(|closed| {
            let is_followed_by_text = !self.text.bytes[closed.next..end].trim_ascii().is_empty();
            // Where a tool leaves the `;` out, one at the end of a line belongs to a routine's body.
            !is_followed_by_text
                || self.has_timestamp && matches!(self.scan(closed.sql.clone()), Scan::Closed)
        });
        match (closed, broken_at) {
            (Some(closed), _) => closed,
            (None, Some(end)) => FoundStatement { ending: StatementEnd::Cut, ..self.up_to(end) },
            (None, None) => guess,
        }
    }
}

enum Scan {
    Closed,
    /// A quote or comment opens here and does not close.
    Open(usize),
    EndsAt(usize),
    Hole(usize),
}
