//! The general log of MySQL and MariaDB. It has every statement, and no timings.

mod command;
mod connections;
mod context;
mod parser;
mod prefix;

pub(crate) use command::LoggedCommand;
pub(crate) use connections::Logins;
pub use context::GeneralLogContext;
pub use parser::GeneralLogParser;

/// Whether a line starts a record.
pub(crate) fn recognises(line: &[u8]) -> bool {
    prefix::RecordPrefix::read(line).is_some()
}

/// The SQL statement `EXECUTE` is followed by a record of what it ran, which is the one that counts.
#[inline]
pub(crate) fn is_logged_twice(sql: &[u8]) -> bool {
    sql.get(..8).is_some_and(|start| start.eq_ignore_ascii_case(b"execute "))
}
