//! The names that servers log protocol commands under.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LoggedCommand {
    /// `Query`, and `Execute` of a prepared statement, which is logged with its values.
    Statement,
    /// `Connect` and `Change user`.
    Login,
    InitDb,
    Quit,
    Other,
}

/// A name comes before any other that it starts with.
#[rustfmt::skip]
const OTHERS: [&str; 31] = [
    "Prepare", "Close stmt", "Reset stmt", "Ping", "Statistics", "Field List", "Reset Connection",
    "Reset connection", "Long Data", "Fetch", "Set option", "Bulk_execute", "Refresh", "Processlist", "Kill",
    "Debug", "Shutdown", "Sleep", "Create DB", "Drop DB", "Time", "Delayed insert", "Binlog Dump GTID",
    "Binlog Dump", "Table Dump", "Connect Out", "Register Slave", "Register Replica", "Daemon", "clone", "Error",
];

impl LoggedCommand {
    /// The command whose name `text` starts with, and the length of that name.
    #[inline]
    pub(crate) fn read(text: &[u8]) -> Option<(Self, usize)> {
        match text {
            [b'Q', b'u', b'e', b'r', b'y', ..] => Some((Self::Statement, 5)),
            _ => Self::read_other(text),
        }
    }

    fn read_other(text: &[u8]) -> Option<(Self, usize)> {
        let frequent = [("Execute", Self::Statement)];
        let rest = [
            ("Connect", Self::Login),
            ("Change user", Self::Login),
            ("Init DB", Self::InitDb),
            ("Quit", Self::Quit),
        ];
        let mut all = frequent
            .into_iter()
            .chain(OTHERS.into_iter().map(|name| (name, Self::Other)))
            .chain(rest);
        all.find(|(name, _)| text.starts_with(name.as_bytes()))
            .map(|(name, command)| (command, name.len()))
    }

    /// The command that has exactly this name.
    pub(crate) fn named(name: &[u8]) -> Option<Self> {
        Self::read(name).filter(|&(_, length)| length == name.len()).map(|(command, _)| command)
    }
}
