//! Reads `account[login] @ name [address]`, as slow logs and log tables name a client.

use std::ops::Range;

use slowlens_fingerprint::next_of;

/// Where the user and the host stand in `text`. Any part may be empty.
#[inline(always)]
pub(crate) fn user_and_host(text: &[u8]) -> Option<[Range<usize>; 2]> {
    let mut separator = next_of(text, 1, b'@', b'@');
    while text.get(separator.checked_sub(1)?..=separator)? != b" @" {
        separator = next_of(text, separator + 1, b'@', b'@');
    }
    Some([
        first_or_bracketed(text, 0..separator),
        first_or_bracketed(text, separator + 1..text.len()),
    ])
}

/// Of `first [second]`, the first if there is one.
#[inline(always)]
fn first_or_bracketed(whole: &[u8], part: Range<usize>) -> Range<usize> {
    let text = &whole[part.clone()];
    let open = next_of(whole, part.start, b'[', b'[').min(part.end) - part.start;
    let first = text[..open].trim_ascii_end();
    let (start, end) = match first.trim_ascii_start().len() {
        0 if open < text.len() => match next_of(text, open, b']', b']') {
            close if close < text.len() => (open + 1, close),
            _ => (open + 1, open + 1),
        },
        length => (first.len() - length, first.len()),
    };
    part.start + start..part.start + end
}

/// A database's name without the backticks that MariaDB and `mysqlbinlog` put around it.
#[inline]
pub(crate) fn unquote_into(name: &[u8], unquoted: &mut Vec<u8>) {
    unquoted.clear();
    if let [b'`', quoted @ .., b'`'] = name {
        let mut is_first_of_two = false;
        unquoted.extend(quoted.iter().filter(|&&byte| {
            is_first_of_two = byte == b'`' && !is_first_of_two;
            !is_first_of_two
        }));
    } else {
        unquoted.extend_from_slice(name);
    }
}

/// A name, unless it is empty.
#[inline]
pub(crate) fn named(name: &[u8]) -> Option<&[u8]> {
    (!name.is_empty()).then_some(name)
}
