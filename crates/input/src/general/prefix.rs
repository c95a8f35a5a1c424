//! The start of a record's first line: a time or blanks, the connection, and the command.

use super::LoggedCommand;
use crate::clock::LogTime;
use crate::decimal::integer;

#[derive(Clone, Copy)]
pub(super) struct RecordPrefix {
    /// MariaDB and old MySQL write it only when the second changes.
    pub(super) time: Option<LogTime>,
    pub(super) connection: u64,
    pub(super) command: LoggedCommand,
    /// Where the command's argument starts.
    pub(super) length: usize,
}

impl RecordPrefix {
    #[inline(always)]
    pub(super) fn read(line: &[u8]) -> Option<Self> {
        let (time, time_length) = match line {
            // Editors and ticket systems turn the tabs into spaces.
            [b'\t', b'\t', ..] | [b' ', b' ', b' ', b' ', b' ', b' ', b' ', b' ', ..] => (None, 0),
            [b'0'..=b'9', ..] => LogTime::parse(line).map(|(time, length)| (Some(time), length))?,
            _ => return None,
        };
        let rest = line[time_length..].trim_ascii_start();
        let (digits, rest) = rest.split_at(rest.iter().position(|byte| !byte.is_ascii_digit())?);
        let rest = rest.strip_prefix(b" ")?;
        let (command, name_length) = LoggedCommand::read(rest)?;
        let rest = &rest[name_length..];
        let argument = match rest {
            [b'\t', argument @ ..] => argument,
            [] | [b'\r'] | [b' ', b' ', ..] => rest.trim_ascii_start(),
            [b' ', ..] if time.is_some() || name_length > 6 => rest.trim_ascii_start(),
            _ => return None,
        };
        Some(Self {
            time,
            connection: integer(digits)?,
            command,
            length: line.len() - argument.len(),
        })
    }

    /// MySQL 5.7 and later write a time with its zone on every record.
    pub(super) fn is_always_timed(&self) -> bool {
        matches!(self.time, Some(LogTime::Exact(_)))
    }
}
