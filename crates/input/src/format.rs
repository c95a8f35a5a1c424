//! Tells the kinds of log apart by their first bytes.

use crate::{binlog, general, slow, table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Slow,
    General,
    /// An export of `mysql.slow_log` or `mysql.general_log`.
    Table,
    /// The text that `mysqlbinlog` prints.
    Binlog,
    Capture,
}

impl Format {
    /// The first line that belongs to a kind of text log decides, since later ones may be SQL that
    /// quotes another kind. The banner does not: it is the same in slow and general logs.
    pub fn of_text(head: &[u8]) -> Option<Self> {
        head.split(|&byte| matches!(byte, b'\n' | 0)).find_map(|line| {
            let tests: [(Self, fn(&[u8]) -> bool); 4] = [
                (Self::Slow, slow::recognises),
                (Self::General, general::recognises),
                (Self::Binlog, binlog::recognises),
                (Self::Table, table::recognises),
            ];
            tests.into_iter().find(|(_, recognises)| recognises(line)).map(|(format, _)| format)
        })
    }

    /// Like `slow log`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Slow => "slow log",
            Self::General => "general log",
            Self::Table => "log table export",
            Self::Binlog => "binary log text",
            Self::Capture => "packet capture",
        }
    }
}
