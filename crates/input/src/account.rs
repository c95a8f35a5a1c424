//! Reads `account[login] @ name [address]`, as slow logs and log tables name a client.

use std::ops::Range;

use memchr::{memchr, memchr_iter};

/// Where the user and the host stand in `text`. Any part may be empty.
#[inline]
pub(crate) fn user_and_host(text: &[u8]) -> Option<[Range<usize>; 2]> {
    let separator = memchr_iter(b'@', text).find(|&at| at > 0 && text[at - 1] == b' ')?;
    Some([
        first_or_bracketed(text, 0..separator),
        first_or_bracketed(text, separator + 1..text.len()),
    ])
}

/// Of `first [second]`, the first if there is one.
#[inline]
fn first_or_bracketed(whole: &[u8], part: Range<usize>) -> Range<usize> {
    let text = &whole[part.clone()];
    let open = text.iter().position(|&byte| byte == b'[').unwrap_or(text.len());
    let first = text[..open].trim_ascii_end();
    let (start, end) = match first.trim_ascii_start().len() {
        0 if open < text.len() => (open + 1, open + memchr(b']', &text[open..]).unwrap_or(1)),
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
