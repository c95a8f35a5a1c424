//! What can go wrong with a store.

use rusqlite::ErrorCode;
use slowlens_core::UnknownMetric;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it does not exist")]
    Missing,
    #[error("it is not a slowlens store")]
    Foreign,
    #[error("it has format version {0}, which is newer than this slowlens")]
    Newer(i64),
    #[error("it is damaged")]
    Damaged,
    #[error("another process has been writing to it for too long")]
    Busy,
    #[error("the disk is full")]
    Full,
    #[error("a stored log starts with the same event as this one, but goes on differently")]
    Diverged,
    #[error("it has no source `{name}`; its sources are: {}", .known.join(", "))]
    UnknownSource { name: String, known: Vec<String> },
    #[error(transparent)]
    UnknownMetric(#[from] UnknownMetric),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("SQLite reports: {0}")]
    Sqlite(String),
}

impl Error {
    /// Whether the selection is at fault, and not the store.
    pub fn is_bad_selection(&self) -> bool {
        matches!(self, Self::UnknownMetric(_) | Self::UnknownSource { .. })
    }

    pub fn hint(&self) -> Option<&'static str> {
        Some(match self {
            Self::Missing => "`slowlens ingest slow.log` creates a store",
            Self::Foreign => {
                "--store names a file that `slowlens ingest` made; a log is given without that flag"
            }
            Self::Newer(_) => "upgrade slowlens",
            Self::Damaged => "restore it from a backup, or ingest the logs into a new store",
            Self::Busy => "try again once the other ingest has ended",
            Self::Full => "free some space and ingest again; nothing of this input was stored",
            Self::Diverged => {
                "nothing of this input was stored; give it a name of its own with --source"
            }
            _ => return None,
        })
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => Self::Foreign,
            Some(ErrorCode::DatabaseCorrupt) => Self::Damaged,
            Some(ErrorCode::DatabaseBusy) => Self::Busy,
            Some(ErrorCode::DiskFull) => Self::Full,
            _ => Self::Sqlite(error.to_string()),
        }
    }
}

impl From<rusqlite::types::FromSqlError> for Error {
    fn from(_: rusqlite::types::FromSqlError) -> Self {
        Self::Damaged
    }
}
