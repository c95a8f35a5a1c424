//! Tells the kinds of log apart by their first bytes.

use crate::{binlog, general, slow, table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogFormat {
    Slow,
    General,
    /// An export of `mysql.slow_log` or `mysql.general_log`.
    Table,
    /// The text that `mysqlbinlog` prints.
    Binlog,
    Capture,
    /// Plain SQL, which is no log.
    Statements,
}

impl LogFormat {
    /// The first line that belongs to a kind of text log decides, since later ones may be SQL that
    /// quotes another kind. The banner does not: it is the same in slow and general logs.
    pub fn of_text(head: &[u8]) -> Option<Self> {
        let texts = [Self::Slow, Self::General, Self::Binlog, Self::Table];
        let mut lines = head.split(|&byte| matches!(byte, b'\n' | 0));
        lines.find_map(|line| texts.into_iter().find(|format| format.has_line(line)))
    }

    fn has_line(self, line: &[u8]) -> bool {
        match self {
            Self::Slow => slow::recognises(line),
            Self::General => general::recognises(line),
            Self::Binlog => binlog::recognises(line),
            Self::Table => table::recognises(line),
            Self::Capture | Self::Statements => false,
        }
    }

    /// Like `slow log`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Slow => "slow log",
            Self::General => "general log",
            Self::Table => "log table export",
            Self::Binlog => "binary log text",
            Self::Capture => "packet capture",
            Self::Statements => "list of statements",
        }
    }
}
