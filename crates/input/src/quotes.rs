//! Tells an entry that is quoted inside a statement from one that follows an unclosed quote.

use memchr::{memmem, memrchr};
use slowlens_fingerprint::{Escapes, comment_end, is_word_byte, quoted_end};

use crate::text::{NeedMore, Text};

/// How far past the seeming start of an entry the quote is looked for that would enclose it.
const MAX_CROSSING_BYTES: usize = 4 << 20;

/// Where the quote or comment that opens at `open`, in the statement that starts at `start`, closes,
/// if it does so past `next` in the way that real SQL would. In a log, the next quote after one that
/// was never closed is the opening quote of a later string, and so is followed by that string's text.
pub(crate) fn believable_close(
    text: Text<'_>,
    start: usize,
    open: usize,
    next: usize,
) -> Result<Option<usize>, NeedMore> {
    let bytes = text.bytes;
    let word = bytes[start..open].rsplit(|&byte| !is_word_byte(byte)).next().unwrap_or_default();
    let is_prefix = matches!(word, [] | [b'_', ..] | [b'n' | b'N']);
    if bytes[open] == b'`' || bytes[open] != b'/' && !is_prefix {
        return Ok(None);
    }
    let in_reach = &bytes[..bytes.len().min(next + MAX_CROSSING_BYTES)];
    let close = match bytes[open] {
        b'/' => comment_end(in_reach, open),
        _ => quoted_end(in_reach, open, Escapes::Backslash),
    };
    let Some(close) = close.filter(|&close| close < in_reach.len()) else {
        return if in_reach.len() == next + MAX_CROSSING_BYTES {
            Ok(None)
        } else {
            text.end().map(|_| None)
        };
    };
    let follows_well = match bytes[open] {
        b'/' => memmem::find(&bytes[open + 2..close], b"/*").is_none(),
        _ => matches!(bytes[close], b' ' | b'\t' | b'\r' | b'\n' | b',' | b')' | b';'),
    };
    // Clients send a failing statement again, and two open quotes make a pair.
    let last_line = &bytes[memrchr(b'\n', &bytes[..close]).map_or(0, |at| at + 1)..close];
    let is_sent_again =
        open - start > 8 && memmem::find(last_line, &bytes[start..open.min(start + 24)]).is_some();
    Ok((follows_well && !is_sent_again).then_some(close))
}
