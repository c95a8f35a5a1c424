//! Reads a store with no write-ahead log, and so with no locks.
//!
//! Even a reader makes SQLite create that log. One who may not write the store cannot delete it again,
//! and the store's owner cannot write to it. In a read-only folder or on a full disk it cannot be made.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags};

use crate::Error;

/// A file as it was at a moment when it held the whole store.
pub(super) struct AtRest {
    pub(super) path: PathBuf,
    state: (u64, SystemTime),
}

impl AtRest {
    /// `None` while a part of the store is in the log, which its writer has then made.
    pub(super) fn of(path: &Path) -> Result<Option<Self>, Error> {
        // The log lies beside the file that a link leads to.
        let path = path.canonicalize()?;
        let file = Self { state: state(&path)?, path };
        Ok(file.is_whole().then_some(file))
    }

    pub(super) fn connect(&self) -> Result<Connection, Error> {
        let path = percent_encode(self.path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        Ok(Connection::open_with_flags(format!("file:{path}?immutable=1"), flags)?)
    }

    pub(super) fn is_unchanged(&self) -> bool {
        state(&self.path).is_ok_and(|state| state == self.state)
    }

    pub(super) fn is_whole(&self) -> bool {
        let mut log = self.path.clone().into_os_string();
        log.push("-wal");
        !Path::new(&log).metadata().is_ok_and(|log| log.len() > 0)
    }
}

fn state(path: &Path) -> std::io::Result<(u64, SystemTime)> {
    let file = path.metadata()?;
    Ok((file.len(), file.modified()?))
}
