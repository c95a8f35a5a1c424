//! One look at a server's sessions and locks, as plain data.

use std::collections::{BTreeMap, BTreeSet};

use slowlens_core::{ClassId, LockKind, UnixMicros};
use slowlens_fingerprint::{Fingerprinter, mask_passwords, outer_tokens, tables};

#[derive(Clone, Debug)]
pub struct Observation {
    /// By the server's clock.
    pub time: UnixMicros,
    /// By connection id. Id 0 stands for a prepared XA transaction, which has outlived its connection.
    pub sessions: BTreeMap<u64, ClientSession>,
    pub row_waits: Vec<RowWait>,
    /// Empty where the server does not show them.
    pub metadata_locks: Vec<MetadataLock>,
    /// Since the server started.
    pub deadlocks: Option<u64>,
    pub blind_spots: BTreeSet<BlindSpot>,
}

#[derive(Clone, Debug, Default)]
pub struct ClientSession {
    pub user: Option<String>,
    pub host: Option<String>,
    pub database: Option<String>,
    /// For how long it has run its statement, or been idle.
    pub seconds: u64,
    /// The process list's words, like `Waiting for table metadata lock`.
    pub state: String,
    /// `None` while it is idle.
    pub statement: Option<Statement>,
    pub transaction: Option<Transaction>,
    /// Its latest statements, the oldest first. They are asked only of sessions that others wait for.
    pub history: Vec<String>,
}

/// A running statement, with its passwords masked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    pub sql: String,
    pub truncated: bool,
    pub class: ClassId,
    pub fingerprint: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Transaction {
    /// InnoDB's. It tells one connection's transactions apart.
    pub id: String,
    pub seconds: u64,
    pub rows_changed: u64,
    pub rows_locked: u64,
    /// For how long it has waited for a row lock, if it does.
    pub waited_seconds: Option<u64>,
    pub is_rolling_back: bool,
}

/// The server's word that one connection waits for another's row lock.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowWait {
    pub waiter: u64,
    pub holder: u64,
    /// Like `shop.wallet`.
    pub table: Option<String>,
    /// The server gave a transaction id that several connections share.
    pub is_likely: bool,
}

/// A row of `performance_schema.metadata_locks`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MetadataLock {
    pub connection: u64,
    /// Like `TABLE` or `GLOBAL`.
    pub scope: String,
    /// Like `shop.wallet`, and empty for the whole server.
    pub name: String,
    /// Like `SHARED_READ`.
    pub mode: String,
    pub is_granted: bool,
}

/// Something that the server or the account would not show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BlindSpot {
    /// Without PROCESS or performance_schema, only the account's own sessions are listed.
    OtherAccounts,
    /// Without PROCESS there are no transactions, so a wait for a row looks like work.
    Transactions,
    /// The account may not read performance_schema.
    PerformanceSchemaDenied,
    PerformanceSchemaOff,
    MetadataLocksOff,
    HistoryOff,
    /// To ask who holds the rows would have held the server up.
    TooManyWaits,
}

impl BlindSpot {
    /// The server's options that remove all blind spots but those of the account.
    pub const OPTIONS: [&str; 4] = [
        "performance_schema = ON",
        "performance_schema_instrument = 'wait/lock/metadata/sql/mdl=ON'",
        "performance_schema_consumer_events_statements_current = ON",
        "performance_schema_consumer_events_statements_history = ON",
    ];

    /// The statement that removes it. There is none where that takes a restart, or nothing helps.
    pub fn remedy(self, account: &str) -> Option<String> {
        Some(match self {
            Self::OtherAccounts | Self::Transactions => format!("GRANT PROCESS ON *.* TO {account}"),
            Self::PerformanceSchemaDenied => format!("GRANT SELECT ON performance_schema.* TO {account}"),
            Self::PerformanceSchemaOff | Self::TooManyWaits => return None,
            Self::MetadataLocksOff => "UPDATE performance_schema.setup_instruments SET ENABLED = 'YES' WHERE NAME = 'wait/lock/metadata/sql/mdl'".into(),
            Self::HistoryOff => "UPDATE performance_schema.setup_consumers SET ENABLED = 'YES' WHERE NAME IN ('events_statements_current', 'events_statements_history')".into(),
        })
    }
}

impl Observation {
    /// Of a server with no sessions.
    pub fn at(time: UnixMicros) -> Self {
        let (sessions, row_waits, metadata_locks, blind_spots) = Default::default();
        Self { time, sessions, row_waits, metadata_locks, deadlocks: None, blind_spots }
    }
}

impl ClientSession {
    pub fn waits_for(&self) -> Option<LockKind> {
        self.statement.as_ref()?;
        if self.transaction.as_ref().is_some_and(|it| it.waited_seconds.is_some()) {
            return Some(LockKind::RowLock);
        }
        match self.state.strip_prefix("Waiting for ") {
            Some("table level lock" | "table flush") => Some(LockKind::TableLock),
            Some("global read lock" | "commit lock" | "backup lock") => {
                Some(LockKind::MetadataLock)
            }
            Some(lock) if lock.ends_with("metadata lock") => Some(LockKind::MetadataLock),
            _ => (self.state == "User lock").then_some(LockKind::MetadataLock),
        }
    }

    /// A statement may have worked for some of its time before it met a lock.
    pub(crate) fn waited_seconds(&self) -> u64 {
        self.transaction.as_ref().and_then(|it| it.waited_seconds).unwrap_or(self.seconds)
    }

    /// Those of its running statement.
    pub(crate) fn tables(&self) -> Vec<String> {
        self.statement.as_ref().map(|it| self.tables_in(&it.sql)).unwrap_or_default()
    }

    pub(crate) fn tables_in(&self, sql: &str) -> Vec<String> {
        let named = tables(sql.as_bytes()).into_iter();
        named
            .map(|name| match name.database.as_ref().or(self.database.as_ref()) {
                Some(database) => format!("{database}.{}", name.table),
                None => name.table,
            })
            .collect()
    }

    /// The part of its history whose locks it may still hold, and its running statement.
    pub fn ran(&self) -> Vec<&str> {
        let words = |sql: &str| {
            let tokens = outer_tokens(sql.as_bytes()).take(2);
            let words = tokens.map(|token| String::from_utf8_lossy(token.text).to_lowercase());
            words.collect::<Vec<_>>().join(" ")
        };
        let start = self.history.iter().enumerate().rev().find_map(|(at, sql)| {
            match words(sql).split_once(' ').unwrap_or((&words(sql), "")) {
                ("rollback", "to") => None,
                ("commit" | "rollback" | "begin" | "unlock", _)
                | ("start", "transaction")
                | ("set", "autocommit") => Some(at + 1),
                ("lock" | "flush", _) => Some(at),
                _ => None,
            }
        });
        // With no transaction, earlier statements have let go of their locks.
        let all = if self.transaction.is_some() && !self.is_alone() { 0 } else { usize::MAX };
        let start = match start {
            Some(at) if all == 0 || self.history.get(at).is_some_and(|sql| takes_tables(sql)) => at,
            _ => all,
        };
        let earlier = self.history.iter().skip(start).map(String::as_str);
        earlier.chain(self.statement.iter().map(|it| &*it.sql)).collect()
    }

    /// Whether its transaction began with its running statement.
    pub(crate) fn is_alone(&self) -> bool {
        self.statement.is_some()
            && self.transaction.as_ref().is_none_or(|it| it.seconds <= self.seconds + 1)
    }
}

fn takes_tables(sql: &str) -> bool {
    outer_tokens(sql.as_bytes()).next().is_some_and(|first| first.is_any(&["lock", "flush"]))
}

impl Statement {
    pub fn new(sql: &str, truncated: bool, fingerprinter: &mut Fingerprinter) -> Self {
        let fingerprint = if truncated {
            fingerprinter.fingerprint_start(sql.as_bytes())
        } else {
            fingerprinter.fingerprint(sql.as_bytes())
        };
        Self {
            class: fingerprint.id,
            fingerprint: String::from_utf8_lossy(fingerprint.text).into_owned(),
            sql: String::from_utf8_lossy(&mask_passwords(sql.as_bytes())).into_owned(),
            truncated,
        }
    }

    pub fn verb(&self) -> &str {
        self.fingerprint.split(' ').next().unwrap_or_default()
    }

    /// Whether it needs a table to itself, so that all who come later queue behind it.
    pub(crate) fn is_exclusive(&self) -> bool {
        ["alter", "create", "drop", "rename", "truncate", "optimize", "repair", "lock", "flush"]
            .contains(&self.verb())
    }
}
