//! Sessions that queued behind one, and the session at the root of the queue.

use serde::{Deserialize, Serialize};

use crate::UnixMicros;

/// A time in which sessions waited for one blocker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PileUp {
    /// A whole second. With the source and the blocker's connection, it tells pile-ups apart.
    pub start: UnixMicros,
    /// The last second in which it was seen.
    pub end: UnixMicros,
    /// As it was when the most sessions waited.
    pub blocker: Blocker,
}

/// A session that others wait for, and that waits for no one. Stores keep it in its serde form.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Blocker {
    pub connection: u64,
    /// Of the lock that it holds itself.
    pub kind: LockKind,
    /// All sessions behind it, directly or through others.
    pub waiting: u64,
    /// It runs no statement.
    pub idle: bool,
    /// Absent if it has no open transaction, or the server does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transaction_seconds: Option<u64>,
    /// The server does not show who holds the lock, and this session is one that could.
    pub likely: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// On which it holds the locks that others wait for, like `shop.wallet`.
    pub tables: Vec<String>,
    /// What its transaction ran, as far as the server still knows, the oldest first. Passwords are masked.
    pub statements: Vec<String>,
    /// The ids of the classes that wait.
    pub classes: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LockKind {
    #[default]
    RowLock,
    /// Also the global read lock and named locks, which the server keeps in the same way.
    MetadataLock,
    /// Of an engine that locks whole tables, or a flush that waits for a table to be closed.
    TableLock,
}

impl Blocker {
    /// Like `4711 (billing@10.0.0.7)`.
    pub fn name(&self) -> String {
        let account: Vec<_> = [&self.user, &self.host].into_iter().flatten().cloned().collect();
        if account.is_empty() {
            return self.connection.to_string();
        }
        format!("{} ({})", self.connection, account.join("@"))
    }

    /// Leaves out literals, comments, the user and the host.
    pub fn redact(&mut self) {
        (self.user, self.host) = (None, None);
        self.statements.iter_mut().for_each(|sql| *sql = slowlens_fingerprint::redact(sql));
    }
}

impl LockKind {
    /// As in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::RowLock => "row_lock",
            Self::MetadataLock => "metadata_lock",
            Self::TableLock => "table_lock",
        }
    }

    /// What a session holds.
    pub fn words(self) -> &'static str {
        match self {
            Self::RowLock => "row locks",
            Self::MetadataLock => "a metadata lock",
            Self::TableLock => "a table lock",
        }
    }
}
