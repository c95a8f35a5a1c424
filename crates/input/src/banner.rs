//! The three lines that a server writes whenever it opens its log.

use memchr::memmem;

use crate::decimal::integer;

/// Which end of a statement the log's times give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimeMeaning {
    Start,
    End,
}

/// Reads the first line, `mysqld, Version: 8.4.2 (…). started with:`, for what `SET timestamp` means.
pub(crate) fn version_line(line: &[u8]) -> Option<TimeMeaning> {
    const MARK: &[u8] = b", Version: ";
    let start = line.strip_suffix(b"started with:")?;
    let version = &start[memmem::find(start, MARK)? + MARK.len()..];
    let mut numbers =
        version.split(|byte| !byte.is_ascii_digit()).map(|number| integer(number).unwrap_or(0));
    let release = [(); 3].map(|()| numbers.next().unwrap_or(0));
    let is_start = release >= [8, 0, 14] || memmem::find(version, b"MariaDB").is_some();
    Some(if is_start { TimeMeaning::Start } else { TimeMeaning::End })
}

/// The line with the port, or the one with the column titles of a general log.
pub(crate) fn is_further_line(line: &[u8]) -> bool {
    line.get(..9).is_some_and(|start| start.eq_ignore_ascii_case(b"tcp port:"))
        || line.starts_with(b"Time") && line.ends_with(b"Argument")
}
