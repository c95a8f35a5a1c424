//! The passes that take out comments and values.

use memchr::{memchr, memmem};

use super::{rewrite, run_end, whole_word_at};

/// Also those inside strings. One that runs to the end of a line stays if it holds a quote.
pub(super) fn without_comments(sql: &[u8]) -> Vec<u8> {
    let last_close = memmem::rfind(sql, b"*/").unwrap_or(0);
    let text = rewrite(sql, |at| match sql[at..] {
        [b'/', b'*', first, ..] if first != b'!' && at + 3 <= last_close => {
            memmem::find(&sql[at + 3..], b"*/").map(|length| (at + 5 + length, &b""[..]))
        }
        _ => None,
    });
    let mut stop = 0;
    rewrite(&text, |at| {
        if at < stop || !matches!(text[at..], [b'#', ..] | [b'-', b'-', ..]) {
            return None;
        }
        stop = run_end(&text, at, |byte| !b"'\"\r\n".contains(&byte));
        (!matches!(text.get(stop), Some(b'\'' | b'"'))).then_some((stop, b""))
    })
}

/// In lower case, with single spaces.
pub(super) fn without_values(sql: &[u8]) -> Vec<u8> {
    let text =
        rewrite(sql, |at| matches!(sql[at..], [b'\\', b'\'' | b'"', ..]).then_some((at + 2, b"")));
    let text = without_numbers(&without_strings(&without_strings(&text, b'"'), b'\''));
    let text = text.trim_ascii_start();
    let text = text.strip_suffix(b"\n").unwrap_or(text).to_ascii_lowercase();
    rewrite(&text, |at| match text[at] {
        b' ' if !text.get(at + 1).is_some_and(u8::is_ascii_whitespace) => None,
        byte if byte.is_ascii_whitespace() => Some((super::spaces_end(&text, at), b" ")),
        _ => whole_word_at(&text, at, "null").map(|end| (end, &b"?"[..])),
    })
}

fn without_strings(text: &[u8], quote: u8) -> Vec<u8> {
    rewrite(text, |at| {
        let length = (text[at] == quote).then(|| memchr(quote, &text[at + 1..]))??;
        Some((at + length + 2, b"?"))
    })
}

/// A number starts at any digit or sign, and takes in what may be hex. So does a mark before it.
fn without_numbers(sql: &[u8]) -> Vec<u8> {
    let is_mark = |byte| matches!(byte, b'x' | b'b' | b'.' | b'+' | b'-');
    let text = rewrite(sql, |at| {
        let end = match sql[at] {
            b'0'..=b'9' | b'+' | b'-' => {
                run_end(sql, at, |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f') || is_mark(byte))
            }
            _ => whole_word_at(sql, at, "true").or_else(|| whole_word_at(sql, at, "false"))?,
        };
        Some((end, b"?"))
    });
    rewrite(&text, |at| {
        (is_mark(text[at]) && text.get(at + 1) == Some(&b'?')).then_some((at + 2, b"?"))
    })
}
