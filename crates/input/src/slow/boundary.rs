//! Where an entry starts, judging by the lines alone.

use memchr::{memchr, memchr_iter, memrchr, memrchr_iter};

use super::header::{self, QUERY_TIME, TIME, USER_HOST};
use crate::clock::LogTime;
use crate::text::{NeedMore, Text};

/// TiDB and Percona Server write some dozens of lines.
const MAX_HEADER_LINES: usize = 200;

/// Whether a header can start with this line. MariaDB leaves out `# Time` within one second, the
/// short format starts at `# Query_time`, and other tools leave out what they do not know.
#[inline]
pub(super) fn is_first_line(line: &[u8]) -> bool {
    const FIRST_WORDS: [&[u8]; 6] =
        [TIME, USER_HOST, QUERY_TIME, b"# Thread_id:", b"# Schema:", b"# Client:"];
    FIRST_WORDS.iter().any(|word| line.starts_with(word))
}

/// The start of the first entry after `from`, or the end of the input. Quotes are not looked at.
///
/// `statement` is where the statement being read starts. If its entry has a `SET timestamp` line,
/// so will the next, which tells a header from comments that a client copied out of a log.
#[inline]
pub(super) fn next_entry_start(
    text: Text<'_>,
    statement: usize,
    from: usize,
    has_timestamp: bool,
) -> Result<usize, NeedMore> {
    let mut at = from;
    while let Some(distance) = memchr(b'#', &text.bytes[at..]) {
        at += distance;
        if at == statement || matches!(text.bytes[at - 1], b'\n' | 0) {
            let is_closed = text.bytes[statement..at].trim_ascii_end().ends_with(b";");
            if if is_closed {
                starts_header(text, at)?
            } else {
                starts_whole_header(text, at, has_timestamp)?
            } {
                return Ok(at);
            }
        }
        at += 1;
    }
    text.end()
}

/// After a `;` little proof is needed, so that a damaged header does not join the entry before it.
#[inline]
fn starts_header(text: Text<'_>, at: usize) -> Result<bool, NeedMore> {
    let line = text.line(at)?;
    if !is_first_line(line.text) {
        return Ok(false);
    }
    Ok(matches!(text.byte(line.end)?, None | Some(b'#'))
        || line
            .text
            .strip_prefix(TIME)
            .is_none_or(|time| LogTime::parse(time.trim_ascii_start()).is_some()))
}

fn starts_whole_header(text: Text<'_>, at: usize, needs_timestamp: bool) -> Result<bool, NeedMore> {
    let mut line = text.line(at)?;
    if !is_first_line(line.text) {
        return Ok(false);
    }
    let mut has_query_time = false;
    for _ in 0..MAX_HEADER_LINES {
        if !line.text.starts_with(b"#") || line.text.starts_with(header::WARNING) {
            let has_context = line.text.starts_with(header::WARNING)
                || header::used_database(line.text).is_some()
                || header::set_timestamp(line.text).is_some();
            return Ok(has_query_time && (has_context || !needs_timestamp));
        }
        has_query_time |= line.text.starts_with(QUERY_TIME);
        line = text.line(line.end)?;
    }
    Ok(false)
}

pub(super) fn last_entry_start(bytes: &[u8]) -> Option<usize> {
    memrchr_iter(b'#', bytes).find(|&at| {
        let mut line_ends = memchr_iter(b'\n', &bytes[at..]);
        let before = bytes[..at].trim_ascii_end();
        let last_line = || &before[memrchr(b'\n', before).map_or(0, |end| end + 1)..];
        at > 0
            && bytes[at - 1] == b'\n'
            && is_first_line(&bytes[at..])
            && line_ends.nth(1).is_some()
            && (before.ends_with(b";") || !last_line().starts_with(b"#"))
    })
}
