//! What can go wrong with a store.

use rusqlite::{ErrorCode, ffi};
use slowlens_core::{ClassId, UnixMicros, UnknownMetric};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it does not exist")]
    Missing,
    #[error("it is not a slowlens store")]
    Foreign,
    #[error("the database has tables that are not those of a slowlens store")]
    ForeignDatabase,
    #[error("it has format version {0}, which is newer than this slowlens")]
    Newer(i64),
    #[error("it has format version 1, which holds no pile-ups, and migrating it failed: {0}")]
    NotMigrated(String),
    #[error("it is damaged")]
    Damaged,
    #[error("another process has been writing to it for too long")]
    Busy,
    #[error("the disk is full")]
    Full,
    #[error("this user may only read it")]
    ReadOnly,
    #[error("it was written to while it was read")]
    Changed,
    #[error("SQLite cannot use its file: {0}")]
    Unwritable(String),
    #[error("the store has no annotation to compare around")]
    NoAnnotation,
    #[error("`{0}` is not a time, and names no single annotation")]
    UnknownMoment(String),
    /// With the words for where, like `before 2026-01-15T09:00:00Z`.
    #[error("the store has no events {0}")]
    NoEvents(String),
    #[error("the store has no class {0}")]
    UnknownClass(ClassId),
    #[error("`prune` has left no figures of a class by host before {}", .0.timestamp())]
    HostsPruned(UnixMicros),
    #[error("the store has no source `{name}`; its sources are: {}", some_of(.known))]
    UnknownSource { name: String, known: Vec<String> },
    #[error(transparent)]
    UnknownMetric(#[from] UnknownMetric),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("SQLite reports: {0}")]
    Sqlite(String),
    #[error("{0}")]
    BadUrl(&'static str),
    #[error("cannot read {what}: {cause}")]
    Unreadable { what: &'static str, cause: String },
    #[error("ClickHouse does not answer: {0}")]
    Unreachable(String),
    #[error("TLS failed: {0}")]
    Tls(String),
    #[error("what answers there is not ClickHouse's HTTP port")]
    NotClickHouse,
    #[error("ClickHouse refuses the user or the password")]
    Credentials,
    #[error("ClickHouse reports: {message}")]
    ClickHouse { message: String, hint: Option<&'static str>, is_transient: bool },
    #[error("ClickHouse does not show all the rows that it has accepted")]
    NotShown,
    #[error(
        "the user may not change settings, and ClickHouse could cut answers short under its {0}"
    )]
    Profile(String),
    #[error("{0}")]
    Cluster(String),
    #[error("another process is writing to the same source")]
    Overtaken,
    #[error("the server failed during an input that had to be stored whole")]
    Incomplete,
    #[error("a copy goes from a SQLite file to a ClickHouse URL")]
    CopyDirection,
    #[error("the request was given up")]
    Interrupted,
}

impl Error {
    /// Whether the selection is at fault, and not the store.
    pub fn is_bad_selection(&self) -> bool {
        matches!(
            self,
            Self::UnknownMetric(_)
                | Self::UnknownSource { .. }
                | Self::HostsPruned(_)
                | Self::NoAnnotation
                | Self::UnknownMoment(_)
        )
    }

    /// Whether the same work may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::Unreachable(_)
                | Self::Overtaken
                | Self::NotShown
                | Self::ClickHouse { is_transient: true, .. }
        )
    }

    pub fn hint(&self) -> Option<&'static str> {
        Some(match self {
            Self::Missing => "`slowlens ingest slow.log` creates a store",
            Self::Foreign => {
                "--store names a file that `slowlens ingest` made; a log is given without that flag"
            }
            Self::Newer(_) => "upgrade slowlens",
            Self::NotMigrated(_) => {
                "run one `slowlens ingest` as a user who may create tables; see \"Upgrading\" in docs/reference/clickhouse.md"
            }
            Self::Damaged => "restore it from a backup, or ingest the logs into a new store",
            Self::Busy => "try again once the other ingest has ended",
            Self::Full => "make room, and run the command again; nothing will count twice",
            Self::ReadOnly => "run the command as the file's owner",
            Self::Changed => "run the command again",
            Self::Unwritable(_) => {
                "check the free space, and the permissions of the file, its folder, and any -wal and -shm beside it; \
                 then run the command again, and nothing will count twice"
            }
            Self::NoAnnotation => "give a time with --at, or mark one with `slowlens annotate`",
            Self::UnknownMoment(_) => "`slowlens annotate --list` shows the annotations",
            Self::NoEvents(_) => {
                "a diff needs events on both sides; check the time and the filters"
            }
            Self::UnknownClass(_) => "`slowlens digest --store` shows the ids",
            Self::HostsPruned(_) => "give that time with --since, or leave the hosts out",
            Self::ForeignDatabase => "name a database that is new or empty",
            Self::BadUrl(_) => "a store is a file, or clickhouse://USER@HOST:8123/DATABASE",
            Self::Unreachable(_) | Self::Incomplete => {
                "check the address and the server, and run the command again; nothing will count twice"
            }
            Self::Tls(_) => "use the server's https_port; `?ca=FILE` names a private authority",
            Self::NotClickHouse => {
                "use the server's http_port, usually 8123, or clickhouses:// with its https_port"
            }
            Self::Credentials => {
                "give them in the URL, in CLICKHOUSE_USER and CLICKHOUSE_PASSWORD, or with `?password_file=FILE`"
            }
            Self::ClickHouse { hint, .. } => return *hint,
            Self::NotShown => {
                "check for a replica that lags and for failed asynchronous inserts, and run the command again; nothing will count twice"
            }
            Self::Profile(_) => "take that out of the user's profile, or set readonly=2 there",
            Self::Overtaken => "give each server its own --source, and run the command again",
            _ => return None,
        })
    }
}

/// A fleet has too many sources for one line.
fn some_of(names: &[String]) -> String {
    const MAX_NAMED: usize = 20;
    let more = if names.len() > MAX_NAMED { ", ..." } else { "" };
    names[..names.len().min(MAX_NAMED)].join(", ") + more
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let extended_code = error.sqlite_error().map(|error| error.extended_code.get());
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => Self::Foreign,
            Some(ErrorCode::DatabaseCorrupt) => Self::Damaged,
            Some(ErrorCode::DatabaseBusy) => Self::Busy,
            Some(ErrorCode::DiskFull) => Self::Full,
            // The index of the write-ahead log is the first thing to grow, and has an error of its own.
            _ if extended_code == Some(ffi::SQLITE_IOERR_SHMSIZE) => Self::Full,
            Some(ErrorCode::SystemIoFailure | ErrorCode::ReadOnly | ErrorCode::CannotOpen) => {
                Self::Unwritable(error.to_string())
            }
            // Our own queries find the rows and the types that they expect in any whole store.
            None => Self::Damaged,
            _ => Self::Sqlite(error.to_string()),
        }
    }
}

impl From<rusqlite::types::FromSqlError> for Error {
    fn from(_: rusqlite::types::FromSqlError) -> Self {
        Self::Damaged
    }
}
