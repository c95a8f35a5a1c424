//! The slow log of MySQL, MariaDB, Percona Server and TiDB.

mod batch;
mod boundary;
mod context;
mod fields;
mod header;
mod parser;
mod statement;

pub use context::SlowLogContext;
pub use parser::SlowLogParser;

use self::header::{QUERY_TIME, TIME, USER_HOST};
use crate::clock::LogTime;

/// Whether a line is part of an entry's header.
pub(crate) fn recognises(line: &[u8]) -> bool {
    line.starts_with(QUERY_TIME)
        || line.starts_with(USER_HOST)
        || line
            .strip_prefix(TIME)
            .is_some_and(|time| LogTime::parse(time.trim_ascii_start()).is_some())
}
